"""The `skills` experiment: routing learned from stored runs against uniform routing."""

import math
from collections.abc import Mapping
from statistics import fmean

from dig_tag.analysis.policy.decisions import build_decision_table
from dig_tag.analysis.policy.recommend import recommend_agents
from dig_tag.experiments.context import ExperimentContext

TASK_KINDS = ["code", "data", "prose", "proof"]
AGENTS_BY_ROLE = {
    "work": [f"worker-{n}" for n in range(1, 5)],
    "review": [f"reviewer-{n}" for n in range(1, 4)],
}
_ACCURACY_RANGES = {"work": (0.2, 0.9), "review": (0.5, 0.95)}

type Accuracies = Mapping[tuple[str, str], float]  # By agent and task kind.
type RoutingPolicy = Mapping[tuple[str, str], list[str]]  # Candidates by role and task kind.


def run_skills_experiment(context: ExperimentContext) -> None:
    training_task_count, test_task_count = (80, 40) if context.quick else (160, 80)
    uniform = {
        (role, kind): agents for role, agents in AGENTS_BY_ROLE.items() for kind in TASK_KINDS
    }
    for seed in context.iterate_seeds(math.ceil(context.seed_count / 5)):
        rng = context.create_rng(seed)
        accuracies = {
            (agent, kind): rng.uniform(*_ACCURACY_RANGES[role])
            for (role, kind), agents in uniform.items()
            for agent in agents
        }
        training_run_id = _simulate_tasks(
            context, f"{seed}-past", accuracies, uniform, training_task_count
        )
        learned: dict[tuple[str, str], list[str]] = {}
        for role in AGENTS_BY_ROLE:
            for row in recommend_agents(context.db, [training_run_id], None, role, None).to_dicts():
                learned.setdefault((role, row["task_kind"]), [row["agent"]])
        for name, policy in (("uniform", uniform), ("learned", learned)):
            run_id = _simulate_tasks(context, f"{seed}-{name}", accuracies, policy, test_task_count)
            decision_rows = build_decision_table(context.db, [run_id]).to_dicts()
            for role in AGENTS_BY_ROLE:
                rate = fmean(row["success"] for row in decision_rows if row["role"] == role)
                context.add_row("skills", seed=seed, routing=name, role=role, success=rate)
    rates = context.get_rows("skills")
    for role, figure in (("work", "tasks done right"), ("review", "reviews that were right")):
        uniform_rates, learned_rates = (
            [row["success"] for row in rates if (row["routing"], row["role"]) == (name, role)]
            for name in ("uniform", "learned")
        )
        context.add_figure(f"{figure}, uniform routing", round(fmean(uniform_rates), 3))
        context.add_comparison(f"{figure}, learned routing", learned_rates, uniform_rates)


def _simulate_tasks(
    context: ExperimentContext,
    name: str,
    accuracies: Accuracies,
    policy: RoutingPolicy,
    task_count: int,
) -> str:
    """Store a run in which each task is done, reviewed, and then tested for the ground truth."""
    rng = context.create_rng(name)
    with context.record_run(
        name, ["planner", *AGENTS_BY_ROLE["work"], *AGENTS_BY_ROLE["review"]]
    ) as run:
        for index in range(task_count):
            kind = TASK_KINDS[index % len(TASK_KINDS)]
            worker, reviewer = (rng.choice(policy[role, kind]) for role in AGENTS_BY_ROLE)
            is_correct = rng.random() < accuracies[worker, kind]
            approved = is_correct == (rng.random() < accuracies[reviewer, kind])
            with run.activation("planner") as activation:
                activation.send(
                    task := activation.open(f"Task {index}", kind=kind), worker, "delegation"
                )
            with run.activation(worker) as activation:
                activation.send(task := activation.update(task, {"status": "completed"}), reviewer)
            with run.activation(reviewer) as activation:
                activation.attach(task, verdict="pass" if approved else "fail")
            run.evidence(task, source="test", verdict="pass" if is_correct else "fail")
    context.ingest_recorded_runs()
    return run.id
