"""The `domains` experiment: one planner, worker and reviewer policy in four task domains."""

from typing import NamedTuple

from dig_tag.analysis.structure.diff import STRUCTURE_ASPECTS, diff_runs
from dig_tag.experiments.context import ExperimentContext


class TaskDomain(NamedTuple):
    goal: str
    subtasks: list[str]
    tools: list[str]
    check: str


DOMAINS = {
    "survey": TaskDomain(
        "Survey agent memory", ["Papers", "Systems"], ["search", "read"], "citations"
    ),
    "software": TaskDomain("Add a cache", ["Store", "Evict"], ["read", "patch", "build"], "tests"),
    "analysis": TaskDomain("Explain the churn", ["Cohorts", "Causes"], ["sql"], "totals"),
    "proof": TaskDomain("Prove the bound", ["Base case", "Step"], ["tactic", "simplify"], "kernel"),
}


def run_domains_experiment(context: ExperimentContext) -> None:
    run_ids = {name: _simulate_team(context, name, domain) for name, domain in DOMAINS.items()}
    survey_run_id = run_ids.pop("survey")
    control_run_id = _simulate_team(context, "control", DOMAINS["survey"], revision_count=0)
    context.ingest_recorded_runs()
    for name, run in run_ids.items():
        context.add_figure(
            f"differences in structure, survey and {name}",
            _count_differences(context, survey_run_id, run, name),
            0,
        )
    difference_count = _count_differences(context, survey_run_id, control_run_id, "control")
    context.add_figure(
        "the same, against a policy with no revision",
        difference_count,
        "some",
        difference_count > 0,
    )


def _count_differences(
    context: ExperimentContext, first_run_id: str, second_run_id: str, name: str
) -> int:
    rows = diff_runs(context.db, first_run_id, second_run_id).to_dicts()
    for row in rows:
        context.add_row("domains", against=name, **row)
    return sum(row["aspect"] in STRUCTURE_ASPECTS and not row["same"] for row in rows)


def _simulate_team(
    context: ExperimentContext, name: str, domain: TaskDomain, revision_count: int = 1
) -> str:
    with context.record_run(name, ["planner", "worker", "reviewer"]) as run:
        run.inject(domain.goal, to="planner", origin="user")
        with run.activation("planner") as planner:
            subtasks = planner.split(planner.open(domain.goal), domain.subtasks)
            planner.send(subtasks[0], "worker", "delegation")
        for remaining in range(revision_count, -1, -1):
            with run.activation("worker") as worker:
                for index, subtask in enumerate(subtasks):
                    for tool in domain.tools:
                        worker.call(tool, {"about": subtask.goal}, f"{tool} on {subtask.goal}")
                    subtasks[index] = worker.update(
                        subtask, {"result": f"{subtask.goal}, {remaining} to go"}
                    )
                    worker.send(subtasks[index], "reviewer")
            with run.activation("reviewer") as reviewer:
                for subtask in subtasks:
                    check = {"check": domain.check}
                    review = reviewer.attach(
                        subtask, check, verdict="fail" if remaining else "pass"
                    )
                    reviewer.send(review, "worker" if remaining else "planner")
        with run.activation("planner") as planner:
            planner.close(planner.join(subtasks, domain.goal, {"status": "completed"}))
    return run.id
