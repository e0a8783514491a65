from pathlib import Path

from dig_tag import cypher
from dig_tag.store.restricted_queries import iterate_operators


def test_no_live_statement_has_a_scan_or_join_in_its_plan(store):
    with store.record("r") as run, run.activation("ana") as ana:
        ana.send(ana.open("goal"), "ana")
    names = {path.stem for path in (Path(cypher.__file__).parent / "live").glob("*.cypher")}
    for name in sorted(names - {"event", "plugins"}):
        text = f"EXPLAIN {cypher.load_statement(f'live/{name}')}"
        plan = store.db.execute_write(lambda tx, text=text: tx.run_cypher(text, {}).consume().plan)
        assert [op for op in iterate_operators(plan) if "Scan" in op or "Join" in op] == [], name
