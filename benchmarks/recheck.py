"""Measure the accuracy of `recheck` on injected faults and on the Who&When failures.

Run: python -m benchmarks.recheck [DIRECTORY], where DIRECTORY holds Who&When's JSON files. Those
runs and their labels are by Zhang, Yin, Zhang, Liu, Han, Zhang, Li, Wang, Wang, Chen, Wu and their
annotators (ICML 2025, arXiv:2505.00212; github.com/ag2ai/Agents_Failure_Attribution).
"""

import json
import random
import sys
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy

from benchmarks import planted
from benchmarks.measure import check_at_least, open_configured_store, print_metrics
from benchmarks.scenario_builder import ScenarioBuilder
from dig_tag.analysis.repair import faults, recheck
from dig_tag.analysis.repair.history import RunHistory
from dig_tag.analysis.repair.weights import FITTED_SIGNALS
from dig_tag.store.readers.run import RunReader

WHO_AND_WHEN = Path(__file__).parents[2] / "shared/traces/who-and-when"
RUNS_PER_SCENARIO = 100
FOLD_COUNT, SHUFFLE_COUNT, RIDGE_PENALTY = 5, 10, 3.0
TARGETS = {"agent": 0.65, "step": 0.35, "step_in_three": 0.70}
SIGNAL_NAMES = list(FITTED_SIGNALS)


class LabelledFailure(NamedTuple):
    agent: str
    step: str
    signals: dict
    baseline_predictions: list  # (agent, step) pairs


def score_injected_faults(store, directory, scenario, run_count=RUNS_PER_SCENARIO):
    scenarios: list[tuple[ScenarioBuilder, str]] = [
        planted.build_faulty_run(scenario, seed) for seed in range(run_count)
    ]
    store.ingest(*(builder.save_records(directory) for builder, _ in scenarios))
    ranks, baseline_ranks, activation_counts = [], [], []
    for builder, faulty_activation in scenarios:
        suspects = [row["activation"] for row in store.recheck(builder.run)["suspects"]]
        starts = [record for record in reversed(builder.records) if record["record"] == "start"]
        workers = [start["id"] for start in starts if start["agent"] in planted.WORKERS]
        ranks.append(
            suspects.index(faulty_activation) if faulty_activation in suspects else len(starts)
        )
        baseline_ranks.append(workers.index(faulty_activation))
        activation_counts.append(len(starts))
    return {
        "first": mean(rank == 0 for rank in ranks),
        "in_three": mean(rank < 3 for rank in ranks),
        "latest_worker_first": mean(rank == 0 for rank in baseline_ranks),
        "latest_worker_in_three": mean(rank < 3 for rank in baseline_ranks),
        "activations": mean(activation_counts),
    }


def load_labelled_failures(store, directory):
    """Ingest the labelled runs. The loader omits the labels, so they are read from the files."""

    def read_signals(tx, run):
        history = RunHistory(RunReader(tx, run))
        return recheck.collect_signals(history, faults.find_default_faults(history))

    cases = []
    for path in sorted(directory.rglob("*.json")):
        data = json.loads(path.read_text(encoding="utf-8"))
        if isinstance(data, dict) and "mistake_step" in data:
            [run] = store.ingest(path)["run"]
            signals = store.db.execute_read(lambda tx, run=run: read_signals(tx, run))
            step, baseline_predictions = (
                str(data["mistake_step"]),
                list_worker_turns(data["history"]),
            )
            cases.append(
                LabelledFailure(data["mistake_agent"], step, signals, baseline_predictions)
            )
    return cases


def list_worker_turns(history):
    """Return the baseline ranking: all turns except the user's, orchestrator's and terminal's."""
    turns = [(turn.get("name") or turn["role"], str(index)) for index, turn in enumerate(history)]
    return [
        turn
        for turn in turns
        if not turn[0].startswith(("human", "Orchestrator", "Computer_terminal"))
    ]


def fit_weights(cases):
    """Fit a conditional logit over each run's suspects, by Newton's method."""
    choices = []
    for case in cases:
        chosen = [step.describe_location()["source_id"] == case.step for step in case.signals]
        features = [[name in signals for name in SIGNAL_NAMES] for signals in case.signals.values()]
        fixed = [
            recheck.score_signals(signals.keys() - SIGNAL_NAMES)
            for signals in case.signals.values()
        ]
        if any(chosen):
            choices.append((numpy.array(features, float), numpy.array(fixed), chosen))
    weights = numpy.zeros(len(SIGNAL_NAMES))
    for _ in range(8):
        gradient, hessian = -RIDGE_PENALTY * weights, RIDGE_PENALTY * numpy.eye(len(SIGNAL_NAMES))
        for features, fixed, chosen in choices:
            probabilities = numpy.exp(features @ weights + fixed)
            probabilities /= probabilities.sum()
            expected = probabilities @ features
            gradient += features[chosen].mean(axis=0) - expected
            hessian += (features.T * probabilities) @ features - numpy.outer(expected, expected)
        weights += numpy.linalg.solve(hessian, gradient)
    return dict(zip(SIGNAL_NAMES, weights.tolist(), strict=True))


def predict_steps(case, fitted):
    locations = (
        step.describe_location()
        for step in recheck.rank_suspects(case.signals, recheck.WEIGHTS | fitted)
    )
    return [(location["agent"], location["source_id"]) for location in locations]


def compute_accuracy(predictions):
    """Return the exact-match rates of (case, ranking) pairs."""
    return {
        "agent": mean(
            case.agent in [agent for agent, _ in ranking[:1]] for case, ranking in predictions
        ),
        "step": mean(
            case.step in [step for _, step in ranking[:1]] for case, ranking in predictions
        ),
        "step_in_three": mean(
            case.step in [step for _, step in ranking[:3]] for case, ranking in predictions
        ),
    }


def cross_validate(cases):
    predictions = []
    for seed in range(SHUFFLE_COUNT):
        order = random.Random(seed).sample(cases, len(cases))
        for fold in range(FOLD_COUNT):
            fitted = fit_weights(
                [case for index, case in enumerate(order) if index % FOLD_COUNT != fold]
            )
            predictions += [(case, predict_steps(case, fitted)) for case in order[fold::FOLD_COUNT]]
    return compute_accuracy(predictions)


def score_who_and_when(cases):
    return {
        "runs": len(cases),
        "cross_validated": {
            name: check_at_least(value, TARGETS[name])
            for name, value in cross_validate(cases).items()
        },
        "shipped_weights": compute_accuracy([(case, predict_steps(case, {})) for case in cases]),
        "first_worker_turns": compute_accuracy(
            [(case, case.baseline_predictions) for case in cases]
        ),
        "first_worker_turns_after_the_opening": compute_accuracy(
            [
                (case, [turn for turn in case.baseline_predictions if turn[1] != "0"])
                for case in cases
            ]
        ),
        "fitted_weights": {name: round(weight, 1) for name, weight in fit_weights(cases).items()},
    }


def main():
    data_directory = Path(sys.argv[1]) if sys.argv[1:] else WHO_AND_WHEN
    with open_configured_store() as (store, directory):
        metrics = {
            name: score_injected_faults(store, directory, name) for name in planted.SCENARIOS
        }
        cases = load_labelled_failures(store, data_directory)
    labelled_metrics = (
        score_who_and_when(cases)
        if cases
        else f"not measured: no labelled runs in {data_directory}"
    )
    print_metrics({"planted": metrics, "who_and_when": labelled_metrics})


if __name__ == "__main__":
    main()
