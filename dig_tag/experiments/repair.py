"""The `repair` experiment: retries guided by `recheck` against unguided ones, at an equal budget.

Three parts each pass through four workers, one of which introduces an unrecorded fault. Some
intermediate versions are checked, and a check can miss the fault. The joined result fails its test.
"""

from statistics import fmean
from typing import NamedTuple

from dig_tag.analysis.repair.recheck import recheck_run
from dig_tag.experiments.context import ExperimentContext
from dig_tag.live import Version

PART_COUNT, STAGE_COUNT = 3, 4
CHECK_PROBABILITY = 0.4  # That a version is checked.
DETECTION_PROBABILITY = 0.8  # That a check of a faulty version fails.
REPAIR_PROBABILITY = 0.9  # That redoing the faulty step repairs the result.
REDO_BUDGET = 3  # The number of redone steps at which the summary figures are taken.
WORKERS = [f"worker-{part}-{stage}" for stage in range(STAGE_COUNT) for part in range(PART_COUNT)]
STRATEGIES = ("recheck", "random order", "latest first")


class FailedRun(NamedTuple):
    run_id: str
    result: Version
    faulty_worker: str


def run_repair_experiment(context: ExperimentContext) -> None:
    for seed in context.iterate_seeds(max(context.seed_count, 4)):
        failures = {
            name: _simulate_failed_run(context, seed, f"{seed}-{index}")
            for index, name in enumerate(STRATEGIES)
        }
        context.ingest_recorded_runs()
        suspects = recheck_run(context.db, failures["recheck"].run_id, None, 100)["suspects"]
        orders = (
            list(
                dict.fromkeys(
                    suspect["agent"] for suspect in suspects if suspect["agent"] in WORKERS
                )
            ),
            context.create_rng(seed, "order").sample(WORKERS, len(WORKERS)),
            WORKERS[::-1],
        )
        for index, (failure, order) in enumerate(zip(failures.values(), orders, strict=True)):
            _simulate_repair(context, seed, f"{seed}-{index}", failure, order)
        context.ingest_recorded_runs()
        for strategy, failure in failures.items():
            [summary] = context.query_run("runs", failure.run_id)
            calls = context.query_run("calls", failure.run_id)
            redo_count = sum(call["tool"] == "redo" for call in calls)
            repaired = summary["outcome"] == "success"
            context.add_row(
                "repair", seed=seed, strategy=strategy, redone=redo_count, mended=repaired
            )
    repair_rates = {
        strategy: [
            float(row["mended"] and row["redone"] <= REDO_BUDGET)
            for row in context.get_rows("repair")
            if row["strategy"] == strategy
        ]
        for strategy in STRATEGIES
    }
    figure = f"share mended with {REDO_BUDGET} of {len(WORKERS)} steps redone"
    guided_rates = repair_rates.pop("recheck")
    for strategy, rates in repair_rates.items():
        context.add_figure(f"{figure}, {strategy}", round(fmean(rates), 3))
    context.add_comparison(f"{figure}, recheck", guided_rates, max(repair_rates.values(), key=sum))


def _simulate_failed_run(context: ExperimentContext, seed: int, name: str) -> FailedRun:
    rng = context.create_rng(seed)
    faulty_worker, is_faulty = rng.choice(WORKERS), [False] * PART_COUNT
    with context.record_run(name, ["lead", "checker", *WORKERS]) as run:
        with run.activation("lead") as lead:
            parts = lead.split(
                lead.open("Build it"), [f"Part {index}" for index in range(PART_COUNT)]
            )
            lead.send(parts[0], WORKERS[:PART_COUNT], "delegation")
        for index, worker in enumerate(WORKERS):
            part, is_checked = index % PART_COUNT, rng.random() < CHECK_PROBABILITY
            is_faulty[part] |= worker == faulty_worker
            successor = WORKERS[index + PART_COUNT] if index + PART_COUNT < len(WORKERS) else "lead"
            with run.activation(worker) as activation:
                parts[part] = activation.update(parts[part], {"result": f"the work of {worker}"})
                activation.send(parts[part], [successor, "checker"][: 1 + is_checked])
            if is_checked:
                with run.activation("checker") as activation:
                    detected = is_faulty[part] and rng.random() < DETECTION_PROBABILITY
                    activation.attach(parts[part], verdict="fail" if detected else "pass")
        with run.activation("lead") as lead:
            result = lead.join(parts, "Build it")
        run.evidence(result, source="test", verdict="fail")
    return FailedRun(run.id, result, faulty_worker)


def _simulate_repair(
    context: ExperimentContext, seed: int, name: str, failure: FailedRun, order: list[str]
) -> None:
    """Redo one step at a time until the test passes. All strategies share one random draw."""
    is_repairable = context.create_rng(seed, "luck").random() < REPAIR_PROBABILITY
    repaired, result = False, failure.result
    with context.record_run(name, []) as run:
        for worker in order:
            with run.activation(worker) as activation:
                activation.call("redo")
                result = activation.update(result, {"result": f"redone by {worker}"})
            repaired = is_repairable and worker == failure.faulty_worker
            run.evidence(result, source="test", verdict="pass" if repaired else "fail")
            if repaired:
                break
        run.outcome("success" if repaired else "failure")
