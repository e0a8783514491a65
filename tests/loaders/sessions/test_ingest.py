"""Ingestion of coding sessions into Neo4j."""

from tests.loaders.sessions.transcript_builders import (
    build_claude_team,
    build_codex_team,
    write_jsonl,
)


def test_incremental_ingest_equals_a_single_ingest(store, tmp_path):
    team = build_claude_team()
    session = team.write_files(tmp_path)
    store.ingest(session, run="whole")
    for line_count in (8, 13, len(team.lines), 8):
        store.ingest(write_jsonl(session, team.lines[:line_count]), run="grown")
    for query in ("calls", "versions", "topology"):
        grown, whole = (store.query(query, run=run) for run in ("grown", "whole"))
        assert len(whole) and grown.equals(whole)


def test_directory_yields_one_run_for_each_session(store, tmp_path):
    build_claude_team().write_files(tmp_path / "claude")
    for thread in build_codex_team():
        thread.write_files(tmp_path / "codex")
    store.ingest(tmp_path)
    assert sorted(store.query("runs")["format"]) == ["claude-code", "codex"]
    delegations = store.query("delegations")
    assert sorted(delegations["recipient"]) == ["Explore", "Noether", "ann"]
