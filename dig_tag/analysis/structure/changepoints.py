"""Finding where routing changes, by Bayesian change-point detection.

A sender's baseline is its routing probabilities over the whole run. In a phase, each sender mixture
follows its baseline or has its own probabilities, drawn from a Dirichlet distribution around it.
A phase's score is the log Bayes factor of that model against the baseline, and each boundary must
add more to the score than its description length. Seeded binary segmentation (Kovács, Bühlmann, Li
and Munk) proposes boundaries in O(n log² n), and a local search then moves or drops each one.
"""

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dig_tag.store.readers.rows import DeliveryStep

type IntArray = NDArray[np.intp]
type FloatArray = NDArray[np.float64]

# Equally likely Dirichlet concentrations, from "always one recipient" to "nearly the baseline".
_CONCENTRATIONS = np.array([[0.5], [3.0], [20.0]])
_MIN_RECURRENCES = 3  # For a set of recipients to be one choice, and for routing to be stationary.
_MIN_SEGMENT_LENGTH = 12  # Observations in a seeded interval; sends beside a change of senders.
_MAX_REFINEMENT_PASSES = 8


class RoutingDecision(NamedTuple):
    step: int
    sender: str
    recipients: frozenset[str]


class ChoiceObservation(NamedTuple):
    step: int
    chooser: str | None
    choice: Hashable
    weight: float = 1.0


def find_boundaries(steps: Sequence[DeliveryStep]) -> list[int]:
    """Return the indexes of the steps at which a new phase starts."""
    sends = _group_sends(steps)
    starts = []
    for first, end in pairwise([0, *_find_sender_changes(sends), len(sends)]):
        if part := sends[first:end]:
            starts += [part[0].step, *_find_routing_changes(part)]
    return starts[1:]


def _group_sends(steps: Sequence[DeliveryStep]) -> list[RoutingDecision]:
    """Consecutive sends to distinct agents from one activation or event are one decision."""
    sends: list[RoutingDecision] = []

    def add_sends(indices: Iterable[int], fields: list[str]) -> None:
        field, *finer_fields = fields
        for _, same in groupby(indices, lambda i: (steps[i].sender, getattr(steps[i], field) or i)):
            group = list(same)
            recipients = frozenset(steps[index].recipient for index in group)
            if finer_fields and len(recipients) < len(group):
                add_sends(group, finer_fields)
            else:
                sends.append(RoutingDecision(group[0], steps[group[0]].sender, recipients))

    add_sends(range(len(steps)), ["activation", "event", "call"])
    return sends


def _find_sender_changes(sends: list[RoutingDecision]) -> list[int]:
    """Return the indexes at which one set of senders replaces another; routing cannot show it."""
    last = {send.sender: index for index, send in enumerate(sends)}
    future_routes = Counter(send[1:] for send in sends)
    past_routes: set[Hashable] = set()
    cuts, last_send_index = [0], 0
    for index, send in enumerate(sends):
        before, after = index - cuts[-1], len(sends) - index
        is_stationary = before >= _MIN_RECURRENCES * len(
            past_routes
        ) and after >= _MIN_RECURRENCES * len(future_routes)
        if last_send_index < index and is_stationary and min(before, after) >= _MIN_SEGMENT_LENGTH:
            cuts.append(index)
            past_routes.clear()
        last_send_index = max(last_send_index, last[send.sender])
        past_routes.add(route := send[1:])
        future_routes[route] -= 1
        if not future_routes[route]:
            del future_routes[route]
    return cuts[1:]


def _build_observations(sends: list[RoutingDecision]) -> Iterable[ChoiceObservation]:
    """Each send has a total weight of 1, so that a broadcast is not many independent choices."""
    seen = Counter(send[1:] for send in sends)
    contacted: dict[str, set[frozenset[str]]] = {}  # By sender, since it last received a send.
    previous = None
    for step, sender, recipients in sends:
        if seen[sender, recipients] >= _MIN_RECURRENCES:
            yield ChoiceObservation(step, sender, recipients)
        else:
            for member in sorted(recipients):
                yield ChoiceObservation(step, sender, frozenset([member]), 1 / len(recipients))
        # The sender usually follows from the previous recipient, so only an unprompted repeat is
        # informative. Such repeats come in bursts, hence the lower weight.
        if recipients in contacted.setdefault(sender, set()) and previous != (sender, recipients):
            yield ChoiceObservation(step, None, sender, 0.5)
        contacted[sender].add(recipients)
        previous = sender, recipients
        for member in recipients:
            contacted.pop(member, None)


class ChoiceSequence:
    """A sequence of observations, which can score any of its segments."""

    def __init__(self, observations: Iterable[ChoiceObservation]) -> None:
        steps, choosers, choices, weights = zip(*observations, strict=True)
        self.step, self.weight = np.array(steps), np.array(weights)
        self.chooser = _encode_categories(choosers)
        self.choice = _encode_categories(zip(choosers, choices, strict=True))
        chosen = np.bincount(self.choice, self.weight)[self.choice]
        self.baseline = chosen / np.bincount(self.chooser, self.weight)[self.chooser]
        self.size = len(steps)

    def compute_scores(self, order: IntArray, segment: IntArray) -> FloatArray:
        """Return the score of each observation's segment up to and including it, in `order`."""
        weight, baseline = self.weight[order], self.baseline[order]
        by_choice = _GroupIndex(segment * self.size + self.choice[order])
        by_chooser = _GroupIndex(segment * self.size + self.chooser[order])
        chosen, opportunities = (
            by_choice.compute_running_sums(weight) - weight,
            by_chooser.compute_running_sums(weight) - weight,
        )
        odds = (_CONCENTRATIONS + chosen / baseline) / (_CONCENTRATIONS + opportunities)
        log_factors = by_chooser.compute_running_sums(weight * np.log(odds))
        log_scale = np.maximum(log_factors.max(axis=0), 0)
        mixture = log_scale + np.log(
            (np.exp(log_factors - log_scale).mean(axis=0) + np.exp(-log_scale)) / 2
        )
        return _GroupIndex(segment).compute_running_sums(by_chooser.compute_increments(mixture))

    def compute_gains(self, edges: Sequence[int]) -> FloatArray:
        """Return the score that a cut before each observation adds. `edges` bound the segments."""
        order, lengths = np.arange(edges[0], edges[-1]), np.diff(edges)
        segment = np.repeat(np.arange(len(lengths)), lengths)
        prefix_scores = self.compute_scores(order, segment)
        suffix_scores = self.compute_scores(order[::-1], segment[::-1])[::-1]
        starts = np.array(edges[:-1]) - edges[0]
        gain: FloatArray = (
            np.roll(prefix_scores, 1) + suffix_scores - suffix_scores[starts][segment]
        )
        gain[starts] = gain[self.step[order] == self.step[order - 1]] = -np.inf
        return gain

    def estimate_dispersion(self, edges: Sequence[int]) -> float:
        """Return the variance inflation due to choosers that repeat choices within a segment."""
        segment = np.repeat(np.arange(len(edges) - 1), np.diff(edges)) * self.size
        by_chooser = _GroupIndex(segment + self.chooser)
        chance = (
            _count_duplicates(segment + self.choice)
            / _count_duplicates(segment + self.chooser).clip(1)
        )[by_chooser.order]
        repeated = np.diff(self.choice[by_chooser.order], prepend=-1) == 0
        excess, max_excess = ((x - chance)[~by_chooser.is_group_start].sum() for x in (repeated, 1))
        correlation = min(max(excess - math.sqrt(max_excess), 0) / (max_excess or 1), 0.9)
        return float((1 + correlation) / (1 - correlation))


class _GroupIndex:
    """Running totals within each group of equal keys, along the last axis."""

    def __init__(self, keys: IntArray) -> None:
        self.order = np.argsort(keys, kind="stable")
        self.inverse_order = np.empty_like(self.order)
        self.inverse_order[self.order] = np.arange(len(keys))
        self.is_group_start = np.diff(keys[self.order], prepend=-1) != 0
        self.first = np.flatnonzero(self.is_group_start)[np.cumsum(self.is_group_start) - 1]

    def compute_running_sums(self, values: FloatArray) -> FloatArray:
        ordered = values.take(self.order, axis=-1)
        totals = np.cumsum(ordered, axis=-1)
        within: FloatArray = totals - (totals - ordered).take(self.first, axis=-1)
        return within.take(self.inverse_order, axis=-1)

    def compute_increments(self, totals: FloatArray) -> FloatArray:
        ordered = totals[self.order]
        return np.where(self.is_group_start, ordered, np.diff(ordered, prepend=0)).take(
            self.inverse_order
        )


def _count_duplicates(keys: IntArray) -> IntArray:
    """Return, for each key, the number of other keys that equal it."""
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse] - 1


def _encode_categories(items: Iterable[Hashable]) -> IntArray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items])


def _find_routing_changes(sends: list[RoutingDecision]) -> list[int]:
    routing = ChoiceSequence(_build_observations(sends))
    penalty = math.log(len(sends)) + 2
    cuts = search_cuts(routing, penalty)
    for _ in range(2):  # Dropping the cuts that bursts caused raises the dispersion estimate.
        cuts = _refine_cuts(routing, cuts, penalty * routing.estimate_dispersion(cuts))
    # The senders do not decide whether a boundary exists, but they help to locate it.
    speakers = ChoiceSequence(ChoiceObservation(send.step, None, send.sender) for send in sends)
    boundaries: list[int] = []
    for index in range(1, len(cuts) - 1):
        first, end = cuts[index - 1], cuts[index + 1]
        gain = routing.compute_gains([first, end])
        likely = np.flatnonzero(gain >= gain.max() - penalty)
        steps = routing.step[first + likely]
        low, high = np.searchsorted(speakers.step, routing.step[[first, end - 1]])
        odds = (
            gain[likely]
            + speakers.compute_gains([low, high + 1])[speakers.step.searchsorted(steps) - low]
        )
        posterior = np.cumsum(np.exp(odds - odds.max()))
        median = posterior.searchsorted(posterior[-1] / 2)
        cuts[index] = first + int(likely[median])
        boundaries.append(int(steps[median]))
    return boundaries


def search_cuts(choices: ChoiceSequence, penalty: float) -> list[int]:
    """Return cuts, including both ends, that nearly maximise the score minus `penalty` each."""
    cuts = [0, choices.size]
    for _, cut, first, end in sorted(_propose_cuts(choices, penalty / 3), reverse=True):
        if cuts[bisect_left(cuts, first + 1)] >= end:
            insort(cuts, cut)
    return _refine_cuts(choices, cuts, penalty)


def _refine_cuts(choices: ChoiceSequence, cuts: list[int], penalty: float) -> list[int]:
    for _ in range(_MAX_REFINEMENT_PASSES):
        before, cuts = cuts, _optimize_cuts(choices, cuts, penalty)
        if cuts == before:
            break
    return cuts


def _propose_cuts(
    choices: ChoiceSequence, min_gain: float
) -> Iterable[tuple[float, int, int, int]]:
    """Yield the best cut of each interval, in layers of overlapping intervals of halving length."""
    length = size = choices.size
    while length >= _MIN_SEGMENT_LENGTH:
        for shift in (0, length // 2) if length < size else (0,):
            edges = [*range(shift, size, length), size]
            gain = choices.compute_gains(edges)
            best = np.maximum.reduceat(gain, np.array(edges[:-1]) - shift)
            for index in np.flatnonzero(best > min_gain):
                first, end = edges[index], edges[index + 1]
                yield (
                    best[index],
                    first + int(gain[first - shift : end - shift].argmax()),
                    first,
                    end,
                )
        length = (length + 1) // 2


def _optimize_cuts(choices: ChoiceSequence, cuts: list[int], penalty: float) -> list[int]:
    """Move each cut to its best index between its neighbours; drop it if it gains too little."""
    kept = [0]
    for end in cuts[2:]:
        gain = choices.compute_gains([kept[-1], end])
        if gain.max() > penalty:
            kept.append(kept[-1] + int(gain.argmax()))
    return [*kept, choices.size]
