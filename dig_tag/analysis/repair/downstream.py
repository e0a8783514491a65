"""Taint propagation: what was derived from a fault.

Taint follows declared use: task inputs, a read of a tainted write, and an event into the activation
that first receives it. It does not follow a context into later activations, because that would
taint all later work.
"""

from bisect import bisect_left

from dig_tag.analysis.repair.faults import Fault
from dig_tag.analysis.repair.history import LinkedCall, RunHistory
from dig_tag.store.readers.rows import MAX_SEQ, ActivationSummary

_TAINTED_KINDS = ("version", "evidence", "resource", "agent")


def find_tainted(history: RunHistory, faults: list[Fault]) -> list[dict[str, str]]:
    propagator = _TaintPropagator(history)
    for fault in faults:
        propagator.add_fault(fault)
    propagator.propagate_taint({fault.id for fault in faults if fault.check})
    fault_keys = {(fault.kind, fault.id) for fault in faults}
    return [
        {"kind": kind, "id": id, "reason": reason}
        for kind, reasons in propagator.reasons.items()
        for id, reason in reasons.items()
        if (kind, id) not in fault_keys
    ]


class _TaintPropagator:
    """Taint is full or partial.

    Everything that a fully tainted activation does later is tainted. Partial taint comes from a
    version, and so affects a task action only if that version is one of its inputs.
    """

    def __init__(self, history: RunHistory) -> None:
        self._history = history
        self.reasons: dict[str, dict[str, str]] = {kind: {} for kind in _TAINTED_KINDS}
        self._versions = self.reasons["version"]
        self._events: set[str] = set()
        self._writers: set[LinkedCall] = set()
        self._task_start_seqs: dict[str, int] = {}  # Work for a task is tainted from this `seq`.
        self._visited_activations: set[str] = set()
        # These three map a tainted call or activation to whether its taint is full.
        self._fault_calls: dict[LinkedCall, bool] = {}
        self._calls: dict[str, bool] = {}
        self._activations: dict[str, bool] = {}

    def add_fault(self, fault: Fault) -> None:
        if fault.version:
            self._versions[fault.version.id] = f"{fault.id} is about it"
            self._task_start_seqs[fault.version.task] = fault.call.seq if fault.call else 0
        if fault.kind == "event":
            self._events.add(fault.id)
        if fault.call and not (fault.check and fault.check.kind):
            self._fault_calls[fault.call] = fault.version is None

    def propagate_taint(self, failed_checks: set[str]) -> None:
        for call in self._history.calls.values():
            self._visit_activation(call.parent)
            self._visit_call(call)
        for activation in self._history.activations.values():  # Some have made no call.
            self._visit_activation(activation)
        for evidence in self._history.evidence:
            if evidence.version in self._versions and evidence.id not in failed_checks:
                self.reasons["evidence"][evidence.id] = f"about {evidence.version}"

    def _visit_activation(self, activation: ActivationSummary) -> None:
        if activation.id in self._visited_activations:
            return
        self._visited_activations.add(activation.id)
        for row in activation.inputs:
            if row.event in self._events or row.call in self._calls:
                is_full = self._calls.get(row.call or "", True)
                self._taint_activation(activation, is_full, f"took in {row.event}")

    def _visit_call(self, call: LinkedCall) -> None:
        for resource, writer in call.read_sources:
            if writer in self._writers:
                self._taint_activation(call.parent, True, f"read {resource}")
        is_full = self._activations.get(call.activation)
        for version in call.versions:
            if source := next((id for id in version.inputs if id in self._versions), None):
                self._versions.setdefault(version.id, f"made from {source}")
            elif is_full:
                self._versions.setdefault(version.id, f"made by {call.agent} from tainted input")
            else:
                continue
            self._task_start_seqs.setdefault(version.task, call.seq)
            if not version.inferred:
                self._taint_preceding_writes(call)
            self._taint_activation(call.parent, False, f"made {version.id}")
        if call in self._fault_calls:
            if call.versions and not call.versions[0].inferred:
                self._taint_preceding_writes(call)
            self._taint_activation(call.parent, self._fault_calls[call], "made the faulty result")
        if is_tainted := call.activation in self._activations:
            self._calls[call.id] = self._activations[call.activation]
        if call.writes and (
            is_tainted or call.seq >= self._task_start_seqs.get(call.task or "", MAX_SEQ)
        ):
            self._taint_writes(call)

    def _taint_activation(self, activation: ActivationSummary, is_full: bool, reason: str) -> None:
        self._activations[activation.id] = self._activations.get(activation.id) or is_full
        self.reasons["agent"].setdefault(activation.agent, reason)

    def _taint_preceding_writes(self, action: LinkedCall) -> None:
        """The writes since the activation's previous version belong to the version of `action`."""
        calls = self._history.calls_by_activation[action.activation]
        for index in reversed(range(bisect_left(calls, action.seq, key=lambda call: call.seq))):
            if calls[index].versions:
                break
            self._taint_writes(calls[index])

    def _taint_writes(self, call: LinkedCall) -> None:
        self._writers.add(call)
        for resource in call.writes:
            self.reasons["resource"].setdefault(resource, f"written by {call.agent} in {call.id}")
