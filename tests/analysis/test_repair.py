import re

import pytest

from benchmarks.scenario_builder import ScenarioBuilder
from dig_tag.analysis.repair.values import build_pattern
from dig_tag.errors import BadInput, NotFound
from dig_tag.model.values import serialize_json


def get_tainted(result):
    return {(row["kind"], row["id"]) for row in result["tainted"]}


@pytest.fixture
def report_story(store, tmp_path):
    """Three parts are joined, and the result fails its review. One part had passed a check."""
    builder = ScenarioBuilder("report", "lead", "ann", "bob", "cat", "dan", prompt="Report on 2024")
    builder.start_activation("lead")
    parts = builder.split_task(builder.open_task("Report"), "Costs", "Sales", "Staff")
    builder.unrelated_task = builder.open_task("Book a room")
    builder.call_model("Go", "ann", "bob", "cat", "dan")
    builder.part_versions = {}
    for agent, part, figure in zip(("ann", "bob", "cat"), parts, (310, 12450, 77), strict=True):
        builder.start_activation(agent)
        if agent != "bob":
            builder.call_tool("lookup", f"It is {figure}")
        builder.write_file(f"{agent}.md", f"We have {figure}")
        builder.part_versions[agent] = builder.update_task(part, {"figure": figure})
        builder.call_model("Finished", "lead")
    builder.attach_verdict(builder.part_versions["ann"], "pass")
    builder.start_activation("dan")
    builder.update_task(builder.unrelated_task, "Room 404")
    builder.call_model("Booked room 404", "lead")
    builder.start_activation("lead")
    builder.joined = builder.join_tasks(
        builder.part_versions.values(), "Costs 310, sales 12,450 and staff 77"
    )
    builder.failed_check = builder.attach_verdict(builder.joined, "fail", "The sales are wrong")
    builder.final_version = builder.update_task(
        builder.joined, "Published: costs 310, sales 12,450"
    )
    builder.write_file("report.md")
    store.ingest(builder.save_records(tmp_path))
    return builder


def test_suspects_follow_lineage_checks_and_values(store, report_story):
    result = store.recheck("report")
    assert result["start"] == [{"kind": "evidence", "id": report_story.failed_check}]
    agents = [suspect["agent"] for suspect in result["suspects"]]
    assert agents[:2] == ["bob", "cat"]
    assert "dan" not in agents
    assert agents[-1] == "ann"
    assert "12450" in result["suspects"][0]["reason"].replace(",", "")


def test_taint_excludes_siblings_and_other_tasks(store, report_story):
    assert get_tainted(store.recheck("report", report_story.part_versions["bob"])) == {
        *(
            ("version", report_story.joined),
            ("version", report_story.final_version),
            ("evidence", report_story.failed_check),
        ),
        *(("resource", "bob.md"), ("resource", "report.md"), ("agent", "bob"), ("agent", "lead")),
    }


def test_taint_of_an_event_follows_files_and_messages(store, tmp_path):
    builder = ScenarioBuilder("event", "ann", "bob", "cat", "dan")
    builder.start_activation("ann")
    builder.write_file("before.md")
    wrong_event = builder.call_tool("search", "Sydney")
    builder.write_file("facts.md")
    builder.start_activation("bob")
    builder.read_file("facts.md")
    builder.call_model("It is Sydney", "cat")
    builder.start_activation("cat")
    version = builder.open_task("Visit Sydney")
    builder.start_activation("dan")
    builder.read_file("before.md")
    store.ingest(builder.save_records(tmp_path))
    result = store.recheck("event", wrong_event)
    assert result["suspects"][0]["tool"] == "search"
    agents = {("agent", name) for name in ("ann", "bob", "cat")}
    assert get_tainted(result) == {("resource", "facts.md"), ("version", version), *agents}


def test_a_failing_test_ranks_writes_since_its_last_pass_first(store, tmp_path):
    builder = ScenarioBuilder("code", "main")
    builder.start_activation("main")
    builder.write_file("old.py")
    builder.run_tests(task := builder.open_task("Fix"), "pass")
    unnamed, named = builder.write_file("util.py"), builder.write_file("src/parse.py")
    builder.run_tests(task, "fail", "parse.py:3: KeyError")
    later = builder.write_file("later.py")
    store.ingest(builder.save_records(tmp_path))
    calls = [suspect["call"] for suspect in store.recheck("code")["suspects"]]
    assert calls[:2] == [named, unnamed]
    assert later not in calls


def test_a_check_that_later_passed_is_not_a_default_fault(store, tmp_path):
    builder = ScenarioBuilder("fixed", "ann")
    builder.start_activation("ann")
    builder.attach_verdict(
        draft := builder.update_task(builder.open_task("Report"), "draft"), "fail"
    )
    builder.attach_verdict(final := builder.update_task(draft, "final"), "pass")
    store.ingest(builder.save_records(tmp_path))
    assert store.recheck("fixed")["start"] == [{"kind": "version", "id": final}]
    note = store.annotate("fixed", verdict="fail", source="ci")
    result = store.recheck("fixed")
    assert result["start"] == [{"kind": "evidence", "id": note}]
    assert result["suspects"][0]["agent"] == "ann"


def test_source_id_is_the_index_in_a_message_list(store, tmp_path):
    messages = [
        ("user", "How many moons has Mars?"),
        ("planner", "Ask the astronomer."),
        ("astronomer", "Let us assume that it has 14."),
        ("writer", "Mars has 14 moons."),
    ]
    path = tmp_path / "chat.json"
    path.write_text(
        serialize_json([{"role": "user", "name": n, "content": text} for n, text in messages])
    )
    store.ingest(path, run="chat")
    first = store.recheck("chat")["suspects"][0]
    assert (first["agent"], first["source_id"]) == ("astronomer", "2")


def test_empty_run_unknown_id_and_blank_text(store, tmp_path):
    store.ingest(ScenarioBuilder("idle", "ann").save_records(tmp_path))
    assert store.recheck("idle")["suspects"] == []
    assert store.trace("idle", "work")["reached_result"] is False
    with pytest.raises(NotFound, match="no evidence, version"):
        store.recheck("idle", "q9")
    with pytest.raises(NotFound, match="does not occur"):
        store.trace("idle", "wor")
    with pytest.raises(BadInput):
        store.trace("idle", " ")


def test_trace_distinguishes_supplied_from_unsourced_values(store, report_story):
    looked_up, unsourced, dropped = (
        store.trace("report", text) for text in ("310", "12,450", "404")
    )
    assert (looked_up["supplied_by"], looked_up["origin"]["tool"]) == ("tool", "lookup")
    assert [hop["tool"] for hop in looked_up["chain"]] == ["lookup", "update", "join", "update"]
    assert (unsourced["supplied"], unsourced["origin"]["agent"]) == (False, "bob")
    assert unsourced["reached_result"]
    assert not dropped["reached_result"]
    assert (dropped["last"]["agent"], dropped["last"]["tool"]) == ("dan", "send")
    assert store.trace("report", "2024")["supplied_by"] == "user"


def test_trace_follows_a_file_and_a_relay(store, tmp_path):
    builder = ScenarioBuilder("relay", "ann", "bob", "cat", "dan")
    builder.start_activation("ann")
    builder.write_file("rate.txt", "rate 83.5")
    builder.start_activation("bob")
    event = builder.read_file("rate.txt", "rate 83.5")
    builder.send_event(event, "cat")
    builder.start_activation("cat")
    builder.send_event(event, "dan")
    builder.start_activation("dan")
    builder.call_model("The rate is 83.5.")
    store.ingest(builder.save_records(tmp_path))
    result = store.trace("relay", "83.5")
    assert [(hop["agent"], hop["how"], hop["resource"]) for hop in result["chain"]] == [
        *(("ann", "wrote", "rate.txt"), ("bob", "read", "rate.txt")),
        *(("bob", "sent", None), ("cat", "sent", None), ("dan", "said", None)),
    ]
    assert not result["supplied"]
    assert result["confirmed"] is None


@pytest.mark.parametrize(
    ("query", "text", "matches"),
    [
        ("12,450 INR", "about **12450** inr.", True),
        ("12450", "is\n12,450.00", True),
        ("450", "12,450", False),
        ("12", "12.5 or 112 or 3.12", False),
        ("2", "[1,2,3]", True),
        ("rate", "accurate", False),
        ('say "hi" (a+b)', 'Say "hi"\n(a+b)', True),
        ("C:\\new\\é.py", "in C:\\new\\É.py", True),
    ],
)
def test_values_match_whole_and_in_any_format(query, text, matches):
    pattern, encoded = build_pattern(query), serialize_json({"text": text}).lower()
    assert bool(pattern.literal in encoded and re.search(pattern.regex, encoded)) == matches


def test_trace_finds_an_unsourced_price_in_a_real_trace(store, shared):
    store.ingest(shared / "traces/otel-spans/monocle/test_langgraph_multi_agent.json")
    result = store.trace("last", "12,450 INR")
    assert (result["supplied"], result["reached_result"]) == (False, True)
    assert [hop["agent"] for hop in result["chain"]] == ["hotel_assistant", "supervisor"]


def test_recheck_and_trace_commands(cli, report_story):
    assert "1. bob, update" in cli("recheck", "report").stdout
    assert "No tool or user supplied it" in cli("trace", "report", "12450").stdout
    assert "q9" in cli("recheck", "report", "q9", "--json", status=1).stderr
