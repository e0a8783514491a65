"""The ranked suspects upstream of a fault, and what is tainted downstream of it."""

from collections.abc import Iterable, Mapping
from typing import Any

from dig_tag.analysis.repair.behavior import add_behavior_signals
from dig_tag.analysis.repair.downstream import find_tainted
from dig_tag.analysis.repair.faults import Fault, find_default_faults, resolve_fault
from dig_tag.analysis.repair.history import LinkedCall, RunHistory
from dig_tag.analysis.repair.upstream import SignalsByCall, find_suspects
from dig_tag.analysis.repair.weights import DECLARED_SIGNALS, FITTED_SIGNALS
from dig_tag.errors import BadInput
from dig_tag.store.database import Database
from dig_tag.store.readers.run import RunReader

SIGNALS = DECLARED_SIGNALS | FITTED_SIGNALS
WEIGHTS = {name: signal.weight for name, signal in SIGNALS.items()}
_MAX_CANDIDATES = 400  # The number of calls whose texts are read.
_MAX_REASONS = 4


def recheck_run(db: Database, run: str, id: str | None, limit: int) -> dict[str, Any]:
    if limit < 1:
        raise BadInput(f"`limit` must be at least 1, not {limit}")
    return db.execute_read(lambda tx: _build_report(RunHistory(RunReader(tx, run)), id, limit))


def _build_report(history: RunHistory, id: str | None, limit: int) -> dict[str, Any]:
    faults = find_default_faults(history) if id is None else [resolve_fault(history, id)]
    signals = collect_signals(history, faults)
    suspects = rank_suspects(signals)[:limit]
    return {
        "run": history.run,
        "start": [{"kind": fault.kind, "id": fault.id} for fault in faults],
        "suspects": [_describe_suspect(call, signals[call]) for call in suspects],
        "tainted": find_tainted(history, faults),
    }


def collect_signals(history: RunHistory, faults: list[Fault]) -> SignalsByCall:
    """Return the suspects of `faults` with their signals, in the order of the run."""
    signals: SignalsByCall = {}
    for fault in faults:
        for call, new_signals in find_suspects(history, fault).items():
            if call not in signals or score_signals(new_signals) > score_signals(signals[call]):
                signals[call] = new_signals
    ranked = sorted(signals, key=lambda call: (-score_signals(signals[call]), call.seq))
    candidates = sorted(ranked[:_MAX_CANDIDATES], key=lambda call: call.seq)
    add_behavior_signals(history, signals, candidates)
    return {call: signals[call] for call in candidates}


def score_signals(signals: Iterable[str], weights: Mapping[str, float] = WEIGHTS) -> float:
    return sum(weights.get(name, 0) for name in signals)


def rank_suspects(
    signals: SignalsByCall, weights: Mapping[str, float] = WEIGHTS
) -> list[LinkedCall]:
    """Keep the top call for each activation and written file. The earlier call wins a tie."""
    best: dict[tuple[str, ...], LinkedCall] = {}
    for call in sorted(signals, key=lambda call: -score_signals(signals[call], weights)):
        best.setdefault((call.activation, *call.writes[:1]), call)
    return list(best.values())


def _describe_suspect(call: LinkedCall, signals: Mapping[str, str]) -> dict[str, Any]:
    reasons = dict.fromkeys(
        signal.reason.format(signals[name])
        for name, signal in SIGNALS.items()
        if name in signals and signal.reason
    )
    reason = "; ".join(list(reasons)[:_MAX_REASONS])
    return call.describe_location() | {
        "score": round(score_signals(signals), 2),
        "reason": reason or "its result was available to the faulty step",
    }
