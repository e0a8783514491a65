"""The versioned library of agents, teams, rules and skills. Nothing here calls a model."""
