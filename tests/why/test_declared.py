"""`why` on runs that declare their tasks, and on runs that have none."""

import json

import pytest
from rich.cells import cell_len

from benchmarks import workloads
from dig_tag.analysis.why.model import CollapsedSteps, LineageStep
from dig_tag.errors import NotFound
from tests.oracle import HEADER, write_records
from tests.runs import build_call_record, build_simple_run, build_update_chain

SPEC = {"spec": {"goal": "Part"}}
PASSED = {"check": "test", "command": "make test", "passed": True}


@pytest.fixture
def explain_records(store, tmp_path):
    def ingest_and_explain(records, id=None, **options):
        store.ingest(write_records(tmp_path / "run.jsonl", records), run="r")
        return store.why("r", id, **options)

    return ingest_and_explain


def get_warning_kinds(explanation):
    return [warning.kind for warning in explanation.warnings]


def build_write_call(*paths):
    return build_call_record("save") | {"writes": list(paths)}


@pytest.mark.parametrize(
    ("change", "standing"),
    [
        (build_call_record("update", task="q2", state={"status": "done", "text": "a"}), "current"),
        (
            build_call_record("update", task="q2", state={"status": "draft", "text": "b"}),
            "outdated",
        ),
        (build_call_record("edit", task="q2", spec={"goal": "Longer report"}), "outdated"),
        (build_call_record("observe"), "exact"),
    ],
)
def test_a_revision_outdates_evidence_and_a_status_does_not(explain_records, change, standing):
    draft = build_call_record("update", task="q1", state={"status": "draft", "text": "a"})
    explanation = explain_records(
        build_simple_run(draft, build_call_record("attach", target="q2", payload=PASSED), change)
    )
    assert [item.standing for item in explanation.evidence] == [standing]
    assert get_warning_kinds(explanation) == ["outdated"] * (standing == "outdated")
    assert ("[older version" in str(explanation)) == (standing == "outdated")


def test_a_later_write_outdates_a_check_until_it_is_run_again(explain_records):
    check = build_call_record("attach", target="q1", payload=PASSED)
    finish = build_call_record("split", task="q1", parts=[SPEC, SPEC])
    explanation = explain_records(
        build_simple_run(build_write_call("a.py"), check, build_write_call("a.py"), finish), "q2"
    )
    assert (explanation.evidence[0].written_since, get_warning_kinds(explanation)) == (
        ["a.py"],
        ["outdated"],
    )


def test_equal_evidence_counts_from_its_last_attachment(explain_records):
    check = build_call_record("attach", target="q1", payload=PASSED)
    finish = build_call_record("split", task="q1", parts=[SPEC, SPEC])
    explanation = explain_records(
        build_simple_run(check, build_write_call("a.py"), check, finish), "q2"
    )
    assert ([item.standing for item in explanation.evidence], get_warning_kinds(explanation)) == (
        ["current"],
        [],
    )


def test_a_failure_is_a_warning_until_a_check_passes(explain_records, store):
    failed = build_call_record("attach", target="q1", payload={"passed": False}, source="ci")
    assert get_warning_kinds(
        explain_records(
            build_simple_run(failed, build_call_record("update", task="q1", state="fixed"))
        )
    ) == ["failing"]
    store.annotate("r", "q2", verdict="pass", source="ci")
    assert get_warning_kinds(store.why("r")) == []


def test_a_long_chain_is_collapsed_with_a_count_of_omitted_versions(explain_records, store):
    records = [*build_update_chain(150), build_call_record("attach", target="q70", payload=PASSED)]
    explanation = explain_records(records)
    shown = [step.version for step in explanation.steps if isinstance(step, LineageStep)]
    collapsed_count = sum(
        step.left_out for step in explanation.steps if isinstance(step, CollapsedSteps)
    )
    assert {"q151", "q70", "q1"} <= set(shown)
    assert len(shown) + collapsed_count == len(explanation.lineage) + 1 == 151
    assert "68 versions left out, q69 back to q2" in str(explanation)
    assert len(store.why("r", detail=True).steps) == 151


def test_repeated_split_and_join_shows_each_version_once_at_constant_depth(store, tmp_path):
    store.ingest(workloads.generate_team_run("team", 1200).write_records(tmp_path / "team.jsonl"))
    explanation = store.why("team", detail=True)
    lineage = store.query("lineage", run="team", version=explanation.version)["version"]
    assert sorted(step.version for step in explanation.steps[1:]) == sorted(lineage)
    assert max(len(step.lane) for step in explanation.steps) == 1
    assert len(str(store.why("team")).splitlines()) < 120


def test_every_conformance_version_is_explained_as_expected(store, shared):
    for path in sorted(shared.glob("conformance/0[3-7]*.expected.json")):
        [run] = store.ingest(str(path).replace(".expected", ""))["run"]
        for version, expected in json.loads(path.read_text(encoding="utf-8"))["versions"].items():
            explanation = store.why(run, version)
            assert sorted(explanation.lineage) == expected["lineage"]
            attribution = (explanation.op, explanation.activation, explanation.agent)
            assert attribution == (expected["tool"], expected["activation"], expected["agent"])
            exact = [item.evidence for item in explanation.evidence if item.version == version]
            assert sorted(exact) == expected["evidence"]
            assert max(map(cell_len, explanation.render_text(80).splitlines())) <= 80


def test_without_tasks_the_last_event_is_explained_from_its_ancestry(explain_records):
    def build_activation(agent, activation, text):
        return [
            {"record": "start", "agent": agent},
            build_call_record("think", activation)
            | {"returned": [{"id": text, "payload": {"text": text}}]},
        ]

    explanation = explain_records(
        [
            HEADER,
            *({"record": "agent", "name": name} for name in ("ann", "bob", "idle")),
            *build_activation("ann", "h1", "idea"),
            build_call_record("send", event="idea", to=["bob"]),
            *build_activation("idle", "h2", "aside"),
            *build_activation("bob", "h3", "verdict"),
        ]
    )
    assert (explanation.version, explanation.event, explanation.agent) == (None, "verdict", "bob")
    assert [(entry.agent, entry.said) for entry in explanation.trail] == [
        ("bob", "verdict"),
        ("ann", "idea"),
    ]
    assert 'gave   "idea"' in str(explanation)
    assert [(item.event, item.sender) for item in explanation.received] == [("idea", "ann")]


def test_an_empty_run_has_no_result(explain_records, store):
    assert "no result to explain" in str(explain_records([HEADER]))
    assert "0 agents" in str(store.show("r"))


def test_only_long_ids_can_be_abbreviated(explain_records, store):
    def build_open_call(id):
        return build_call_record("open", **SPEC) | {"made": {"versions": [{"id": id}]}}

    records = build_simple_run(
        build_open_call("0123456789abcdef"),
        build_open_call("0123999999999999"),
        build_open_call("q1000"),
    )
    assert explain_records(records, "01234").version == "0123456789abcdef"
    with pytest.raises(NotFound, match="id prefix '0123' is ambiguous"):
        store.why("r", "0123")
    for unknown in ("q100", "", "turn-1"):
        with pytest.raises(NotFound, match="has no task, version"):
            store.why("r", unknown)


def test_html_and_control_characters_are_escaped(explain_records, store):
    goal = "<script>\x1b[2J" + "文" * 200
    explanation = explain_records(
        build_simple_run(build_call_record("edit", task="q1", spec={"goal": goal}), title=goal)
    )
    for result in (explanation, store.show("r")):
        assert "\x1b" not in str(result)
        assert "<script>" not in result._repr_html_()
        lines = [
            line for line in result.render_text(80).splitlines() if not line.startswith("Source")
        ]
        assert max(map(cell_len, lines)) <= 80
    assert explanation.to_dict()["goal"] == goal
