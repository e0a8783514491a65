"""The `convergence` and `phases` experiments: eight agents pass a token at random.

The paper's routing tables are not public, so the tables here are this project's own.
"""

from collections import Counter
from itertools import accumulate
from statistics import fmean

from dig_tag.analysis.structure.topology import compute_phases
from dig_tag.experiments.context import ExperimentContext
from dig_tag.experiments.teams import count_deliveries

type RoutingTable = dict[str, dict[str, float]]  # Probabilities by sender and recipient.
type AgentPair = tuple[str, str]

AGENTS = list("ABCDEFGH")
CONVERGENCE_ROUTES: RoutingTable = {
    "A": {"B": 0.7, "C": 0.3},
    "B": {"C": 0.4, "D": 0.6},
    "C": {"E": 0.5, "F": 0.5},
    "D": {"E": 0.3, "G": 0.7},
    "E": {"F": 0.6, "H": 0.4},
    "F": {"A": 0.3, "G": 0.7},
    "G": {"B": 0.4, "H": 0.6},
    "H": {"A": 0.7, "D": 0.3},
}
CHECKPOINTS = [10, 25, 50, 100, 200, 300, 400, 500, 600]
# 10, 14 and 9 edges, of which 24 are distinct, as in the paper.
REGIMES: dict[str, RoutingTable] = {
    "tree": {
        "A": {"B": 0.5, "C": 0.5},
        "B": {"D": 0.5, "E": 0.5},
        "C": {"F": 0.5, "G": 0.5},
        **{leaf: {"H": 1} for leaf in "DEFG"},
    },
    "cluster": {
        "A": {"B": 1},
        "B": {"C": 0.6, "D": 0.4},
        "C": {"A": 0.4, "D": 0.6},
        "D": {"A": 0.7, "E": 0.3},
        "E": {"F": 1},
        "F": {"G": 0.6, "H": 0.4},
        "G": {"E": 0.4, "H": 0.6},
        "H": {"A": 0.3, "E": 0.7},
    },
    "gated": {
        "A": {"C": 1},
        "C": {"F": 0.5, "G": 0.5},
        "F": {"B": 1},
        "G": {"B": 1},
        "B": {"A": 0.4, "E": 0.6},
        "E": {"A": 0.95, "H": 0.05},
    },
}
REGIME_STEP_COUNTS = {"tree": 140, "cluster": 220, "gated": 165}
_BOUNDARY_TOLERANCE_STEPS = 5


def run_convergence_experiment(context: ExperimentContext) -> None:
    matching_seed_count = 0
    for seed in context.iterate_seeds():
        run_id, deliveries = _simulate_random_walk(
            context, str(seed), [(CONVERGENCE_ROUTES, CHECKPOINTS[-1])]
        )
        context.ingest_recorded_runs()
        observed_counts: Counter[AgentPair] = Counter()
        counts_match = True
        for phase in compute_phases(context.db, run_id, CHECKPOINTS).to_dicts():
            observed_counts += count_deliveries(phase["edges"])
            counts_match &= observed_counts == Counter(deliveries[: phase["end"]])
            context.add_row(
                "deviation",
                seed=seed,
                steps=phase["end"],
                deviation=_compute_deviation(observed_counts),
            )
        matching_seed_count += counts_match and observed_counts.total() == len(deliveries)
    context.add_figure(
        "seeds whose stored counts equal the simulator's throughout",
        matching_seed_count,
        context.seed_count,
    )
    for steps in CHECKPOINTS:
        mean = fmean(
            row["deviation"] for row in context.get_rows("deviation") if row["steps"] == steps
        )
        paper = {10: 0.70, 600: 0.09}.get(steps)
        context.add_figure(f"mean deviation at {steps} steps", round(mean, 3), paper=paper)


def run_phases_experiment(context: ExperimentContext) -> None:
    *true_boundaries, step_count = accumulate(REGIME_STEP_COUNTS.values())
    exact_count = detected_count = no_false_alarm_count = 0
    distinct_edge_counts = []
    for seed in context.iterate_seeds():
        run_id, deliveries = _simulate_random_walk(
            context, str(seed), [(REGIMES[name], n) for name, n in REGIME_STEP_COUNTS.items()]
        )
        stationary_regime = list(REGIMES)[seed % len(REGIMES)]
        stationary_run_id, _ = _simulate_random_walk(
            context, f"{seed}-stationary", [(REGIMES[stationary_regime], step_count)]
        )
        context.ingest_recorded_runs()
        given_phases = compute_phases(context.db, run_id, true_boundaries).to_dicts()
        stored_counts = [count_deliveries(phase["edges"]) for phase in given_phases]
        exact_count += stored_counts == [
            Counter(deliveries[phase["start"] : phase["end"]]) for phase in given_phases
        ]
        distinct_edge_counts.append(len(set().union(*stored_counts)))
        for regime, edges in zip(REGIMES, stored_counts, strict=True):
            context.add_row("phase_edges", seed=seed, regime=regime, edges=len(edges))
        detected, false_alarms = (
            [phase["start"] for phase in compute_phases(context.db, id).to_dicts()[1:]]
            for id in (run_id, stationary_run_id)
        )
        context.add_row(
            "boundaries",
            seed=seed,
            found=detected,
            stationary=stationary_regime,
            false=false_alarms,
        )
        within_tolerance = (
            abs(a - b) <= _BOUNDARY_TOLERANCE_STEPS
            for a, b in zip(detected, true_boundaries, strict=True)
        )
        detected_count += len(detected) == len(true_boundaries) and all(within_tolerance)
        no_false_alarm_count += not false_alarms
    context.add_figure(
        "seeds in which each phase has exactly the edges that fired",
        exact_count,
        context.seed_count,
    )
    for (regime, routes), paper in zip(REGIMES.items(), (10, 14, 8), strict=True):
        mean = fmean(
            row["edges"] for row in context.get_rows("phase_edges") if row["regime"] == regime
        )
        defined_edge_count = sum(map(len, routes.values()))
        context.add_figure(
            f"mean {regime} edges, of {defined_edge_count}", round(mean, 2), paper=paper
        )
    context.add_figure(
        "mean distinct edges, of 24", round(fmean(distinct_edge_counts), 2), paper=23
    )
    for figure, success_count in (
        (
            f"share of seeds with both boundaries found within {_BOUNDARY_TOLERANCE_STEPS} steps",
            detected_count,
        ),
        ("share of stationary runs with none found", no_false_alarm_count),
    ):
        share = success_count / context.seed_count
        context.add_figure(figure, round(share, 3), "at least 0.95", share >= 0.95)


def _simulate_random_walk(
    context: ExperimentContext, name: str, schedule: list[tuple[RoutingTable, int]]
) -> tuple[str, list[AgentPair]]:
    """Return the run's id and deliveries. The first agent sends if the holder has no route."""
    rng, holder, deliveries = context.create_rng(name), AGENTS[0], []
    with context.record_run(name, AGENTS) as run:
        token = run.inject("Pass this on", to=holder)
        for routes, steps in schedule:
            for _ in range(steps):
                sender = holder if holder in routes else AGENTS[0]
                [holder] = rng.choices(list(routes[sender]), list(routes[sender].values()))
                with run.activation(sender) as activation:
                    activation.send(token, holder)
                deliveries.append((sender, holder))
    return run.id, deliveries


def _compute_deviation(observed_counts: Counter[AgentPair]) -> float:
    """Return the largest absolute difference between a routing probability and its frequency."""
    errors = []
    for sender, probabilities in CONVERGENCE_ROUTES.items():
        send_count = sum(observed_counts[sender, recipient] for recipient in probabilities) or 1
        for recipient, probability in probabilities.items():
            errors.append(abs(probability - observed_counts[sender, recipient] / send_count))
    return max(errors)
