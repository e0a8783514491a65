import math
import random
from itertools import accumulate, pairwise

import numpy as np
import pytest

from dig_tag.analysis.structure import changepoints
from dig_tag.analysis.structure.changepoints import (
    ChoiceObservation,
    ChoiceSequence,
    find_boundaries,
)
from dig_tag.store.readers.rows import DeliveryStep

SEEDS = range(6)
MODES = ["any sender", "walk", "broadcast"]
WORKERS = [f"w{n}" for n in range(30)]


def build_steps(turns, one_event=True):
    return [
        DeliveryStep(
            sender,
            recipient,
            activation=f"h{n}",
            event=f"e{n}" if one_event else f"e{n}{recipient}",
        )
        for n, (sender, recipients) in enumerate(turns)
        for recipient in recipients
    ]


def simulate_phases(seed, agents, lengths, mode):
    """Each phase has a random routing table of its own."""
    rng, names, turns, last_recipient = random.Random(seed), WORKERS[:agents], [], WORKERS[0]
    for length in lengths:
        routes = {a: rng.sample([b for b in names if b != a], 2) for a in names}
        for _ in range(length // 2 if mode == "broadcast" else length):
            sender = last_recipient if mode == "walk" else rng.choice(names)
            last_recipient = rng.choice(routes[sender])
            turns.append((sender, routes[sender] if mode == "broadcast" else [last_recipient]))
    return build_steps(turns)


def build_rounds(workers, round_count):
    return [("hub", workers), *((worker, ["hub"]) for worker in workers)] * round_count


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("agents", "lengths"), [(8, [200, 150]), (20, [300, 200, 400, 300, 250])])
def test_number_and_positions_of_boundaries_are_detected(mode, agents, lengths):
    for seed in SEEDS:
        boundaries = find_boundaries(simulate_phases(seed, agents, lengths, mode))
        assert boundaries == pytest.approx(list(accumulate(lengths))[:-1], abs=6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("agents", "length"), [(3, 60), (8, 500), (30, 1500)])
def test_a_stationary_run_has_no_boundaries(mode, agents, length):
    assert [find_boundaries(simulate_phases(s, agents, [length], mode)) for s in SEEDS] == [
        []
    ] * len(SEEDS)


@pytest.mark.parametrize("one_event", [True, False])
def test_rounds_group_chats_and_bursts_are_not_phases(one_event):
    rng = random.Random(0)
    chat = [(a, [b for b in WORKERS[:6] if b != a]) for a in rng.choices(WORKERS[:6], k=150)]
    subteams = [
        turn
        for _ in range(80)
        for turn in build_rounds(rng.choice([WORKERS[:5], WORKERS[5:10]]), 1)
    ]
    bursts = [
        t for _ in range(100) for t in build_rounds([rng.choice(WORKERS[:5])], rng.randint(1, 3))
    ]
    for turns in (build_rounds(WORKERS, 1), build_rounds(WORKERS, 10), chat, subteams, bursts):
        assert find_boundaries(build_steps(turns, one_event)) == []


def test_a_change_of_senders_is_a_boundary():
    assert find_boundaries(
        build_steps([("a", "b"), ("b", "a")] * 25 + [("c", "d"), ("d", "c")] * 25)
    ) == [50]
    rng = random.Random(0)
    scatter = [("hub", [rng.choice(WORKERS[:7])]) for _ in range(100)]
    gather = [(rng.choice(WORKERS[:7]), ["hub"]) for _ in range(100)]
    assert find_boundaries(build_steps(scatter + gather + scatter)) == [100, 200]


def test_very_short_runs_have_no_boundaries():
    assert find_boundaries([]) == find_boundaries(build_steps([("a", "b")])) == []
    assert find_boundaries(build_steps([("a", "b"), ("b", "c"), ("c", "d")])) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_the_search_matches_exhaustive_dynamic_programming(seed):
    steps = simulate_phases(seed, 6, [70, 50, 80], "walk")
    choices = ChoiceSequence(
        ChoiceObservation(n, step.sender, step.recipient) for n, step in enumerate(steps)
    )
    size, penalty = len(steps), math.log(len(steps)) + 2
    score = [
        choices.compute_scores(np.arange(i, size), np.zeros(size - i, int)) for i in range(size)
    ]
    best = [0]
    for end in range(1, size + 1):
        best.append(max(best[i] + score[i][end - i - 1] - penalty for i in range(end)))
    cuts = changepoints.search_cuts(choices, penalty)
    assert sum(score[a][b - a - 1] - penalty for a, b in pairwise(cuts)) == pytest.approx(best[-1])
