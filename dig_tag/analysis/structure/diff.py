"""The differences between two runs, or between two groups of runs."""

import math
from collections import Counter
from statistics import fmean, variance
from typing import Any

from dig_tag.analysis.structure.patterns import classify_patterns
from dig_tag.analysis.structure.selection import resolve_run_group
from dig_tag.model.values import compute_short_hash
from dig_tag.store.database import Database
from dig_tag.store.queries import Table
from dig_tag.store.readers.deliveries import read_created_agents, read_steps_by_run
from dig_tag.store.readers.rows import ActionRow, DeliveryStep
from dig_tag.store.readers.whole_runs import RunProfile, read_run_profiles

STRUCTURE_ASPECTS = ("agents", "edges", "pattern", "tasks")
_OPTIONAL_ASPECTS = ("score", "cost")  # A run without a value is excluded, not counted as 0.
_ASPECTS = (*STRUCTURE_ASPECTS, "failures", *_OPTIONAL_ASPECTS)
COLUMNS = ["aspect", "item", "a", "b", "change", "error", "same"]

type Metrics = dict[tuple[str, str], float]  # By aspect and item.


def diff_runs(db: Database, a: str, b: str) -> Table:
    """The columns `a` and `b` are means per run, and `error` is the standard error of `change`."""
    groups = [_read_metrics(db, resolve_run_group(db, name)) for name in (a, b)]
    samples: dict[tuple[str, str], tuple[list[float], list[float]]] = {}
    for group_index, group in enumerate(groups):
        for metrics in group:
            for key, value in metrics.items():
                samples.setdefault(key, ([], []))[group_index].append(value)
    rows = []
    for aspect, item in sorted(samples, key=lambda key: (_ASPECTS.index(key[0]), key[1])):
        if aspect not in _OPTIONAL_ASPECTS:
            for sample, group in zip(samples[aspect, item], groups, strict=True):
                sample += [0] * (len(group) - len(sample))
        rows.append([aspect, item, *_compare_samples(*samples[aspect, item])])
    return Table(COLUMNS, rows)


def _compare_samples(a: list[float], b: list[float]) -> list[Any]:
    mean_a, mean_b = (
        sample[0] if len(sample) == 1 else fmean(sample) if sample else None for sample in (a, b)
    )
    if mean_a is None or mean_b is None:
        return [mean_a, mean_b, None, None, False]
    error = None
    if len(a) > 1 and len(b) > 1:
        error = math.sqrt(variance(a) / len(a) + variance(b) / len(b))
    same = math.isclose(mean_a, mean_b)
    return [mean_a, mean_b, 0 if same else mean_b - mean_a, error, same]


def _read_metrics(db: Database, runs: list[str]) -> list[Metrics]:
    steps, created = read_steps_by_run(db, runs), read_created_agents(db, runs)
    return [
        _compute_metrics(profile, steps.get(profile.run_id, []), created)
        for profile in read_run_profiles(db, runs)
    ]


def _compute_metrics(profile: RunProfile, steps: list[DeliveryStep], created: set[str]) -> Metrics:
    metrics: Metrics = {(row.aspect, row.item): row.value for row in profile.measures}
    metrics |= Counter(("edges", f"{step.sender} -> {step.recipient}") for step in steps)
    metrics |= {("pattern", name): 1 for name in classify_patterns(steps, created).values()}
    metrics |= Counter(("tasks", _label_action(action)) for action in profile.actions)
    if profile.actions:
        metrics["tasks", f"shape {_hash_version_graph(profile.actions)}"] = 1
    return metrics


def _label_action(action: ActionRow) -> str:
    if action.op == "split":
        return f"split into {len(action.outputs)}"
    return f"join of {len(action.inputs)}" if action.op == "join" else action.op


def _hash_version_graph(actions: list[ActionRow]) -> str:
    """The hash ignores ids, texts and the order of parallel work."""
    hashes: dict[str, str] = {}
    for action in actions:
        input_hashes = sorted(hashes.get(version, "") for version in action.inputs)
        output_hash = compute_short_hash([action.op, len(action.outputs), input_hashes], 16)
        hashes |= dict.fromkeys(action.outputs, output_hash)
    return compute_short_hash(sorted(hashes.values()), 8)
