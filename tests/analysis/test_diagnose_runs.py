"""`diagnose` on a correct run, on real sessions, and as a command."""

from benchmarks.scenario_builder import ScenarioBuilder


def test_a_correct_run_has_no_findings(store, tmp_path):
    builder = ScenarioBuilder("correct", "ann", "bob")
    builder.start_activation("ann")
    task = builder.open_task("Report")
    builder.call_model("Write it", "bob", kind="delegation")
    builder.start_activation("bob")
    builder.write_file("report.md")
    builder.attach_verdict(builder.update_task(task, "written"), "pass")
    builder.call_model("Written", "ann", kind="reply")
    builder.start_activation("ann")
    builder.close_task(task)
    store.ingest(builder.save_records(tmp_path))
    assert store.findings("correct").rows == []


def test_known_faults_in_real_sessions(store, shared):
    logs = shared / "traces/claude-code/claude-code-log"
    store.ingest(logs / "team-worktrees", logs / "sound-recorder")
    team = store.findings("ef958aa1").to_dicts()
    serious = [(f["kind"], f["ids"][1], f["line"]) for f in team if f["severity"] != "info"]
    unread = [("alice", 99), ("bob", 102), ("carol", 105)]
    assert serious == [("unread_message", *fields) for fields in unread]
    assert "unchecked_files" in {finding["kind"] for finding in team}
    first = store.findings("7acd37a8").to_dicts()[0]
    assert first["kind"] == "premature_success"
    assert "2 parts were open" in first["message"]
    assert "Edit call had just failed" in first["message"]


def test_diagnose_command(cli, store, tmp_path):
    builder = ScenarioBuilder("truncated", "ann")
    activation = builder.start_activation("ann")
    store.ingest(builder.save_records(tmp_path, finished=False))
    [finding] = cli("diagnose", "last", "--json").json
    assert (finding["kind"], finding["ids"]) == ("unfinished_activation", [activation])
