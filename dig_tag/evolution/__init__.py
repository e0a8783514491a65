"""EvoTeam: teams, rules and skills that evolve. See `store.library()` and `store.evolver()`.

The modules at this level are the public interface. Each subpackage imports only those before it:
`common`, `library`, `runtime`, `evaluation`, `reflection`, `demo`.
"""
