"""For each kind of finding, a run that has the fault and a similar run that does not.

The runs are loaded once for the module, so no test here may use `store`, which deletes them.
"""

import pytest

from benchmarks.scenario_builder import ScenarioBuilder
from dig_tag.store.readers.findings import list_finding_kinds

TIMEOUT_ERROR = {"type": "Timeout", "message": "no reply"}
CASES = {}


def register_case(kind, severity):
    """Register a function that builds a run with or without the fault, and returns a finding id."""

    def add_case(build_run):
        CASES[build_run.__name__.removeprefix("build_")] = kind, severity, build_run

    return add_case


@register_case("unread_message", "warning")
def build_unread_message(builder: ScenarioBuilder, faulty):
    event = builder.call_model("Use the new schema", "bob")
    if not faulty:
        builder.start_activation("bob")
    return event


@register_case("relay_loop", "warning")
def build_relay_loop(builder: ScenarioBuilder, faulty):
    event = builder.call_model("Not mine", "bob")
    builder.start_activation("bob")
    builder.send_event(event, "ann")
    builder.start_activation("ann")
    builder.send_event(event, "bob" if faulty else "cat")
    return event


@register_case("duplicated_call", "warning")
def build_duplicated_call(builder: ScenarioBuilder, faulty):
    builder.call_tool("search", "Paris", {"q": "capital"})
    builder.start_activation("bob")
    builder.call_tool("search", "Paris" if faulty else "Lyon", {"q": "capital"})
    return builder.records[-1]["id"]


@register_case("duplicated_task", "warning")
def build_duplicated_task(builder: ScenarioBuilder, faulty):
    builder.update_task(
        builder.open_task("Find sources"), {"status": "done" if faulty else "failed"}
    )
    builder.start_activation("bob")
    builder.update_task(second := builder.open_task("find sources "), "three sources")
    return f"task-{second}"


@register_case("repeated_failure", "warning")
def build_repeated_failure(builder: ScenarioBuilder, faulty):
    return [
        builder.add_call("fetch", {"page": 1 if faulty else n}, error=TIMEOUT_ERROR)
        for n in range(3)
    ][-1]


@register_case("deadlock", "error")
def build_delegation_cycle(builder: ScenarioBuilder, faulty):
    builder.call_model("You do it", "bob", kind="delegation")
    builder.start_activation("bob")
    builder.call_model("You do it", "cat", kind="delegation")
    builder.start_activation("cat")
    builder.call_model("You do it", "ann", kind="delegation")
    if not faulty:
        builder.start_activation("ann")
        builder.call_model("Here", "cat", kind="reply")
    return "cat"


@register_case("deadlock", "error")
def build_mutually_unread_messages(builder: ScenarioBuilder, faulty):
    builder.start_activation("bob")
    builder.resume_activation("ann")
    builder.call_model("After you", "bob")
    builder.resume_activation("bob") if faulty else builder.start_activation("bob")
    builder.call_model("No, after you", "ann")
    return "bob"


@register_case("deadlock", "error")
def build_all_agents_waiting(builder: ScenarioBuilder, faulty):
    builder.open_task("Report")
    builder.call_tool("wait")
    builder.start_activation("bob")
    builder.call_tool("wait" if faulty else "search")
    return "ann"


@register_case("ignored_result", "warning")
def build_ignored_result(builder: ScenarioBuilder, faulty):
    task = builder.open_task("Report")
    builder.start_activation("bob")
    event = builder.call_model("The total is wrong", "ann", kind="reply")
    builder.resume_activation("ann") if faulty else builder.start_activation("ann")
    builder.close_task(task)
    return event


@register_case("unfinished_activation", "warning")
def build_unfinished_activation(builder: ScenarioBuilder, faulty):
    return builder.open_activations.pop("ann") if faulty else None


@register_case("failed_activation", "error")
def build_failed_activation(builder: ScenarioBuilder, faulty):
    builder.add_call("fetch", error=TIMEOUT_ERROR)
    builder.end_activation("ann", error=TIMEOUT_ERROR if faulty else None)
    return builder.activation_id


@register_case("closed_without_evidence", "info")
def build_close_without_evidence(builder: ScenarioBuilder, faulty):
    task = builder.open_task("Report")
    if not faulty:
        builder.attach_verdict(task, "pass")
    builder.close_task(task)
    return f"task-{task}"


@register_case("closed_with_failed_evidence", "error")
def build_close_after_failed_review(builder: ScenarioBuilder, faulty):
    draft = builder.update_task(task := builder.open_task("Report"), "draft")
    failed = builder.attach_verdict(draft, "fail")
    if not faulty:
        builder.attach_verdict(builder.update_task(draft, "better"), "pass", source="another")
    builder.close_task(task)
    return failed


@register_case("closed_with_failed_evidence", "error")
def build_close_after_failed_test(builder: ScenarioBuilder, faulty):
    failed = builder.run_tests(task := builder.open_task("Write a test"), "fail")
    builder.close_task(task)
    if not faulty:
        builder.run_tests(builder.open_task("Make it pass"), "pass")
    return failed


@register_case("task_changed_after_check", "warning")
def build_task_change_after_check(builder: ScenarioBuilder, faulty):
    draft = builder.update_task(builder.open_task("Report"), {"text": "a, b"})
    builder.attach_verdict(draft, "pass")
    return builder.update_task(draft, {"text": "b, a" if faulty else "a, b", "status": "done"})


@register_case("file_changed_after_check", "warning")
def build_file_change_after_check(builder: ScenarioBuilder, faulty):
    builder.write_file("app.py")
    builder.run_tests(task := builder.open_task("Fix"), "pass")
    builder.write_file("app.py")
    if not faulty:
        builder.run_tests(task, "pass")
    return "app.py"


@register_case("unchecked_files", "info")
def build_unchecked_file(builder: ScenarioBuilder, faulty):
    builder.write_file("app.py")
    if not faulty:
        builder.run_tests(builder.open_task("Fix"), "pass")
    return "app.py"


@register_case("premature_success", "error")
def build_close_with_open_part(builder: ScenarioBuilder, faulty):
    one, two = builder.split_task(parent_task := builder.open_task("Report"), "One", "Two")
    builder.close_task(one)
    if not faulty:
        builder.close_task(two)
    builder.close_task(parent_task)
    return f"task-{two}"


@register_case("premature_success", "error")
def build_success_claim_with_failing_test(builder: ScenarioBuilder, faulty):
    failed = builder.run_tests(request := builder.open_task("Fix it", kind="request"), "fail")
    answer = "The fix is complete" + (", and it remains fast." if faulty else ", but a test fails.")
    builder.update_task(request, {"status": "answered", "answer": answer})
    return failed


@register_case("hanging_part", "warning")
def build_hanging_part(builder: ScenarioBuilder, faulty):
    parts = builder.split_task(builder.open_task("Report"), "One", "Two", "Three")
    builder.join_tasks(parts[:2] if faulty else parts)
    return f"task-{parts[2]}"


@register_case("hanging_branch", "warning")
def build_hanging_branch(builder: ScenarioBuilder, faulty):
    task = builder.open_task("Report")
    both = builder.update_task(task, "mine"), builder.update_task(task, "yours")
    if not faulty:
        builder.join_tasks(both)
    return both[1]


@register_case("stale_join", "warning")
def build_stale_join(builder: ScenarioBuilder, faulty):
    one, two = builder.split_task(builder.open_task("Report"), "One", "Two")
    newer = builder.update_task(one, "corrected")
    builder.join_tasks([one if faulty else newer, two])
    return one


@register_case("write_conflict", "warning")
def build_write_without_notification(builder: ScenarioBuilder, faulty):
    builder.call_model("Go", "bob", "cat")
    builder.start_activation("bob")
    builder.write_file("plan.md")
    builder.call_model("Done", "ann")
    if not faulty:  # ann notifies cat of the write.
        builder.start_activation("ann")
        builder.call_model("bob is done", "cat")
    builder.start_activation("cat")
    return builder.write_file("plan.md")


@register_case("write_conflict", "warning")
def build_write_without_read(builder: ScenarioBuilder, faulty):
    builder.write_file("plan.md")
    builder.start_activation("bob")
    builder.read_file("other.md" if faulty else "plan.md")
    return builder.write_file("plan.md")


@register_case("stale_read", "error")
def build_lost_update(builder: ScenarioBuilder, faulty):
    builder.read_file("plan.md")
    builder.start_activation("bob")
    builder.write_file("plan.md")
    builder.resume_activation("ann")
    if not faulty:
        builder.read_file("plan.md")
    return builder.write_file("plan.md")


@register_case("stale_read", "warning")
def build_update_from_stale_read(builder: ScenarioBuilder, faulty):
    task = builder.open_task("Report")
    builder.read_file("data.csv")
    builder.start_activation("bob")
    builder.write_file("data.csv")
    if not faulty:
        builder.call_model("I changed the data", "ann")
    builder.start_activation("ann")
    builder.update_task(task, "the total")
    return "data.csv"


@pytest.fixture(scope="module")
def expected_ids(shared_store, tmp_path_factory):
    directory, ids = tmp_path_factory.mktemp("stories"), {}
    for name, (_, _, build_run) in CASES.items():
        for faulty in (False, True):
            builder = ScenarioBuilder(f"{name}-{faulty}", "ann", "bob", "cat")
            builder.start_activation("ann")
            ids[name] = build_run(builder, faulty)
            builder.save_records(directory)
    shared_store.ingest(directory)
    return ids


def test_every_kind_has_a_case():
    assert {kind for kind, _, _ in CASES.values()} == set(list_finding_kinds())


@pytest.mark.parametrize("name", CASES)
def test_finding_is_reported_only_for_the_faulty_run(shared_store, expected_ids, name):
    kind, severity, _ = CASES[name]
    [finding] = [f for f in shared_store.findings(f"{name}-True").to_dicts() if f["kind"] == kind]
    assert finding["severity"] == severity
    assert expected_ids[name] in finding["ids"]
    assert finding["message"]
    assert shared_store.table(kind, run=f"{name}-False").rows == []


def test_findings_are_sorted_by_severity(shared_store, expected_ids):
    findings = shared_store.diagnose("close_with_open_part-True")
    assert list(findings["severity"]) == ["error", "warning", "info"]
