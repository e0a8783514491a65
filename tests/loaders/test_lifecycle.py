"""The request, job and reply lifecycle, through the interface that third-party loaders use."""

import pytest

from dig_tag.loaders.builder import append_result_event
from dig_tag.loaders.lifecycle import JobDelegation, LifecycleBuilder
from dig_tag.model import nodes, rules
from dig_tag.model.records import SCHEMA, Failure, Header
from dig_tag.model.values import decode_value


class LifecycleScenario:
    """A lead that has been given the request `Ship`, and an idle worker."""

    def __init__(self):
        # In the native format, the rules reject an invalid effect instead of flagging it.
        self.run = LifecycleBuilder(Header(schema=SCHEMA))
        self.lead = self.run.context("lead", "lead")
        self.worker = self.run.context("worker", "worker")
        self.run.add_request("request", "Ship", self.lead)

    def add_call(self, context, tool="model", **args):
        call = context.call(f"call{len(self.run.records)}", tool, kind="environment", args=args)
        context.apply_task_tool(call)
        return call

    def delegate_job(self, **options):
        call = self.add_call(self.lead)
        event = append_result_event(call, "job", {"text": "Test"})
        self.lead.delegate_jobs(call, [JobDelegation(self.worker, "Test", event)], **options)
        self.worker.receive(event)
        return call

    def finish_job(self, *args, **options):
        call = self.add_call(self.worker)
        self.worker.finish_job(call, *args, **options)
        return call

    def answer_request(self, answer, **options):
        call = self.add_call(self.lead)
        self.lead.answer_request(call, answer, **options)
        return call

    def get_states(self):
        versions = rules.build("run", self.run.records).list_nodes(nodes.TaskVersion)
        return {decode_value(version.goal): decode_value(version.state) for version in versions}


@pytest.fixture(name="scenario")
def create_scenario():
    return LifecycleScenario()


def list_effects(call):
    return [effect.tool for effect in call.effects]


def test_only_the_assignee_opens_its_request(scenario):
    assert list_effects(scenario.add_call(scenario.worker)) == []
    call = scenario.add_call(scenario.lead)
    assert (list_effects(call), call.task) == (["open"], "request")
    assert scenario.get_states() == {"Ship": {"status": "asked"}}


def test_any_context_opens_an_unassigned_request(scenario):
    scenario.run.add_request("shared", "Review")
    assert list_effects(scenario.add_call(scenario.worker)) == ["open"]
    assert scenario.get_states() == {"Review": {"status": "asked"}}


@pytest.mark.parametrize(("ends_turn", "expected_status"), [(False, "answered"), (True, "asked")])
def test_an_answer_applies_to_the_requests_of_its_turn(scenario, ends_turn, expected_status):
    if ends_turn:
        scenario.lead.end_turn()
    scenario.run.add_request("second", "Tag", scenario.lead)
    scenario.answer_request("Done")
    states = scenario.get_states()
    assert (states["Ship"]["status"], states["Tag"]["status"]) == (expected_status, "answered")


def test_a_failed_request_has_an_error_and_no_answer(scenario):
    scenario.answer_request("Partial", error=Failure(type="Timeout"))
    assert scenario.get_states() == {"Ship": {"status": "failed", "error": "Timeout"}}


@pytest.mark.parametrize(
    ("status", "expected_effects", "expected_answer_effect"),
    [
        ("completed", ["update", "close"], "join"),
        ("failed", ["update"], "join"),
        ("cancelled", ["update", "close"], "update"),
    ],
)
def test_the_job_status_decides_closing_and_joining(
    scenario, status, expected_effects, expected_answer_effect
):
    assert list_effects(scenario.delegate_job()) == ["open", "send", "split"]
    assert list_effects(scenario.finish_job("Log", status)) == expected_effects
    assert list_effects(scenario.answer_request("Done")) == [expected_answer_effect]
    assert scenario.get_states()["Test"] == {"status": status, "owner": "worker", "result": "Log"}


def test_an_error_replaces_the_job_result(scenario):
    scenario.delegate_job()
    scenario.finish_job("Log", error=Failure(message="Crash"))
    expected = {"status": "failed", "owner": "worker", "error": "Crash"}
    assert scenario.get_states()["Test"] == expected


def test_a_repeated_or_empty_result_is_not_joined_again(scenario):
    scenario.delegate_job()
    scenario.finish_job("Passed")
    scenario.answer_request("Done")
    assert list_effects(scenario.finish_job("Passed")) == []
    assert list_effects(scenario.finish_job("")) == []
    assert list_effects(scenario.answer_request("Still done")) == ["update"]


def test_a_loader_can_select_the_jobs_to_join(scenario):
    scenario.delegate_job(join_results=False)
    scenario.finish_job("Passed")
    assert list_effects(scenario.answer_request("Done")) == ["update"]
    assert list_effects(scenario.answer_request("Done", parts=[scenario.worker.job])) == ["join"]


@pytest.mark.parametrize(("group", "expected_effect"), [("worker", "join"), (None, "update")])
def test_a_job_result_joins_the_todos_of_its_group(scenario, group, expected_effect):
    scenario.worker.subtask_group = group
    scenario.delegate_job()
    scenario.add_call(scenario.worker, "TodoWrite", todos=[{"content": "Run", "status": "done"}])
    assert list_effects(scenario.finish_job("Passed")) == [expected_effect, "close"]


def test_a_todo_assigned_as_a_job_keeps_its_status(scenario):
    scenario.add_call(scenario.lead, "TaskCreate", subject="Lint", owner="worker")
    scenario.worker.assign_job(scenario.run.todos.find_owned_todo("worker"), "lead")
    scenario.finish_job("Clean")
    expected = {"status": "pending", "owner": "worker", "result": "Clean"}
    assert scenario.get_states()["Lint"] == expected


def test_a_new_request_does_not_continue_the_todo_of_an_answered_one(scenario):
    scenario.add_call(scenario.lead, "TodoWrite", todos=[{"content": "Run", "status": "active"}])
    assert scenario.answer_request("Done").task.endswith("/todo1")
    scenario.run.add_request("second", "Tag", scenario.lead)
    scenario.lead.select_task()
    assert scenario.add_call(scenario.lead).task == "second"


def test_a_context_with_no_assignment_adds_no_effects(scenario):
    call = scenario.finish_job("Nothing")
    scenario.worker.report_progress(call, {"step": 1})
    scenario.worker.answer_request(call, "Nothing")
    scenario.worker.send_reply(call, append_result_event(call, "out", {"text": "Nothing"}))
    assert list_effects(call) == []
