"""The demo, and `why` and `show` as commands."""

from pathlib import Path

from dig_tag import demo
from tests.oracle import write_records
from tests.runs import build_simple_run


def test_demo_lineage_evidence_warnings_and_id_resolution(store):
    explanation = store.demo()
    assert (explanation.version, explanation.op, explanation.agent) == ("q9", "join", "lead")
    assert [step.version for step in explanation.steps] == "q9 q7 q4 q2 q8 q5 q3 q1".split()  # noqa: SIM905
    assert [(item.evidence, item.verdict, item.standing) for item in explanation.evidence] == [
        ("approval", "pass", "outdated"),
        ("first-test", "fail", "outdated"),
        ("second-test", "pass", "current"),
    ]
    assert [(warning.kind, warning.ids) for warning in explanation.warnings] == [
        ("outdated", ["approval"]),
        ("open", ["credit-notes"]),
        ("unread", ["credit-notes"]),
    ]
    assert store.ingest(demo.DEMO_PATH)["status"].tolist() == ["unchanged"]

    expected_versions = {
        "fix": "q7",  # a task
        "first-test": "q4",  # evidence
        "old-code": "q4",  # an event
        "c36": "q9",  # a call
        "h5": "q6",  # an activation
        "a1": "q1",  # an action
        "notice.md": "q8",
        "./billing/totals.py": "q7",
        "3f9c2ab": "q9",
    }
    assert {id: store.why("demo", id).version for id in expected_versions} == expected_versions
    assert store.why("demo", "q6").steps[0].branched
    assert store.why("demo", "q4").warnings[0].ids == ["q7"]


def test_the_manual_shows_what_the_demo_prints(store):
    page = (Path(__file__).parents[2] / "docs/why.md").read_text(encoding="utf-8")
    assert f"$ dig-tag why demo\n{store.demo()}\n```" in page


def test_demo_does_not_replace_a_user_run_with_the_same_id(store, tmp_path):
    store.ingest(write_records(tmp_path / "own.jsonl", build_simple_run()), run="demo")
    assert store.demo().run == store.demo().run == "dig-tag-demo"
    assert store.why("demo").goal == "Report"


def test_demo_why_and_show_commands(cli):
    assert "dig-tag ingest ~/.claude/projects" in cli("demo").stdout
    assert cli("why", "last", "notice", "--json").json["lineage"] == ["q5", "q3", "q1"]
    overview = cli("show", "demo", "--json").json
    assert (overview["summary"]["outcome"], len(overview["agents"]), len(overview["tasks"])) == (
        "success",
        5,
        5,
    )
    assert "has no task" in cli("why", "demo", "nothing", status=1).stderr


def test_show_lists_the_first_rows_and_counts_the_rest(store, tmp_path):
    write_calls = [
        {
            "record": "call",
            "activation": "h1",
            "tool": "save",
            "writes": [f"f{n:02}"],
            "flags": ["odd"],
        }
        for n in range(40)
    ]
    store.ingest(write_records(tmp_path / "run.jsonl", build_simple_run(*write_calls)), run="r")
    overview = store.show("r")
    assert len(overview.written) == 40
    assert "f14" in str(overview)
    assert "f15" not in str(overview)
    assert "… and 25 more: dig-tag query resources run=r\n" in str(overview)
    assert "! odd (call h1.1 and 39 more)" in str(overview)
