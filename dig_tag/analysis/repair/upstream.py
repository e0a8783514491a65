"""The calls that could have caused a fault, and the signals that link each one to it."""

from collections import defaultdict
from collections.abc import Iterable

from dig_tag.analysis.repair.faults import Fault
from dig_tag.analysis.repair.history import LinkedCall, RunHistory
from dig_tag.analysis.repair.values import extract_distinctive_values, iterate_leaf_values
from dig_tag.store.readers.rows import VersionSummary

# For each call, the names of its signals (see weights.py), each with the detail for its reason.
type SignalsByCall = dict[LinkedCall, dict[str, str]]

_MAX_VALUES = 24
_SIGNAL_BY_OP: dict[str | None, str] = {
    "update": "revised_version",
    "edit": "revised_version",
    "join": "joined_versions",
}
# The signal that a task action gets for each signal of a preceding call in its activation.
_INHERITED_SIGNALS = {
    "introduced_value": "used_unsourced_value",
    "fetched_value": "used_fetched_value",
    "disputed_value": "disputed_value",
}


def find_suspects(history: RunHistory, fault: Fault) -> SignalsByCall:
    """Return the suspects in the order of the run.

    If tasks or files declare what the fault depends on, calls without a signal are excluded.
    """
    signals: SignalsByCall = defaultdict(dict)
    lineage = _list_lineage(history, fault.version) if fault.version else []
    _add_version_signals(history, lineage, signals)
    _add_checked_write_signals(history, fault, signals)
    has_declared_links = bool(signals)
    calls = _list_ancestor_calls(history, [*signals, *filter(None, [fault.call])])
    if fault.check and fault.check.kind:  # The command only detected the fault.
        calls = [call for call in calls if call is not fault.call]
    _add_value_signals(history, fault, calls, signals)
    if fault.call and fault.kind == "event":
        signals[fault.call]["returned_event"] = ""
    _add_input_signals(history, fault, calls, signals, has_declared_links)
    if has_declared_links:
        _add_inherited_signals(calls, signals)
        return {call: signals[call] for call in calls if call in signals}
    tasks = {version.task for version in lineage}

    def is_for_lineage(call: LinkedCall) -> bool:
        return not (tasks and call.task) or call.task in tasks

    calls = [call for call in calls if call in signals or is_for_lineage(call)]
    for call in calls:
        if call.writes and is_for_lineage(call):
            signals[call]["wrote_task_file"] = call.writes[0]
    return {call: signals[call] for call in calls}


def _list_lineage(history: RunHistory, root: VersionSummary) -> list[VersionSummary]:
    """Return `root` and every version that it was made from, newest first."""
    ids, lineage = {root.id}, []
    for version in reversed(history.versions.values()):
        if version.id in ids:
            lineage.append(version)
            ids.update(version.inputs)
    return lineage


def _add_version_signals(
    history: RunHistory, lineage: list[VersionSummary], signals: SignalsByCall
) -> None:
    """A fault lies after the last check that passed, and at or before the first that failed."""
    verdicts: dict[str | None, str] = {}
    for check in history.evidence:
        if check.verdict in ("pass", "fail") and verdicts.get(check.version) != "fail":
            verdicts[check.version] = check.verdict
    unverified = {version.id for version in lineage[:1]}  # No passed check before the fault.
    for version in lineage:
        if version.id in unverified:
            unverified.update(id for id in version.inputs if verdicts.get(id) != "pass")
    after_failure, first_failures = set(), set()
    for version in reversed(lineage):
        if version.id in unverified:
            if any(id in after_failure for id in version.inputs):
                after_failure.add(version.id)
            elif verdicts.get(version.id) == "fail":
                after_failure.add(version.id)
                first_failures.add(version.id)
    candidates = set(first_failures or unverified)
    for version in lineage:
        if version.id in candidates:
            candidates.update(id for id in version.inputs if id in unverified)
        call = history.find_call(version.call)
        if call is None or version.inferred or call in signals:
            continue
        name = _SIGNAL_BY_OP.get(version.op, "defined_task")
        signals[call][name] = f'{version.id} of "{version.name}"'
        if version.id in first_failures:
            signals[call]["first_failed_version"] = version.id
        if version.id not in unverified:
            signals[call]["passed_check"] = ""
        elif version.id in candidates:
            signals[call]["unchecked"] = ""


def _add_checked_write_signals(history: RunHistory, fault: Fault, signals: SignalsByCall) -> None:
    """A command checks all files, so suspect the writes between its last pass and next failure."""
    check = fault.check
    if check is None or check.kind in (None, "reaction"):
        return
    earlier = [c for c in history.evidence if c.kind == check.kind and c.seq < check.seq]
    pass_seq = max((c.seq for c in earlier if c.verdict == "pass"), default=-1)
    failure_seqs = (c.seq for c in earlier if c.seq > pass_seq and c.verdict == "fail")
    failure_seq = min(failure_seqs, default=check.seq)
    output = " ".join(iterate_leaf_values(fault.content))
    for call in history.calls.values():
        files = [name for name in call.writes if ":" not in name and name[:1] not in "/~"]
        if files and call.seq <= check.seq:
            signals[call]["wrote_checked_file"] = files[0]
            if call.seq <= pass_seq:
                signals[call]["passed_check"] = ""
            elif call.seq <= failure_seq:
                signals[call]["unchecked"] = ""
            if mentioned := [name for name in files if name.rpartition("/")[2] in output]:
                signals[call]["file_in_output"] = mentioned[0]


def _list_ancestor_calls(history: RunHistory, roots: Iterable[LinkedCall]) -> list[LinkedCall]:
    """Return `roots`, and every call whose result or write could have reached one of them."""
    reached_calls, reached_activations, ancestors = set(roots), set[str](), []
    for call in reversed(history.calls.values()):
        if call in reached_calls or call.activation in reached_activations:
            ancestors.append(call)
            reached_calls.update(writer for _, writer in call.read_sources)
            stack = [call.activation]
            while stack:
                if (activation := stack.pop()) not in reached_activations:
                    reached_activations.add(activation)
                    reached_calls.update(history.list_input_producers(activation))
                    stack += history.activations[activation].continues
    return ancestors[::-1]


def _add_value_signals(
    history: RunHistory, fault: Fault, calls: list[LinkedCall], signals: SignalsByCall
) -> None:
    """Find the first call to mention each number and name in the fault's content."""
    values = extract_distinctive_values(fault.content, _MAX_VALUES)
    check_payload = fault.content[:1] if fault.check else []
    disputed = {value.regex for value in extract_distinctive_values(check_payload, _MAX_VALUES)}
    known: set[int] = set()  # Indexes into `values`.
    fields_by_call: dict[str, dict[int, str]] = defaultdict(dict)
    for mention in history.reader.find_mentions(values):
        if mention.field == "injected":
            known.update(mention.pattern_indexes)
            continue
        for index in mention.pattern_indexes:
            if fields_by_call[mention.owner].get(index) != "args":
                fields_by_call[mention.owner][index] = mention.field
    for call in calls:
        new = {i: field for i, field in fields_by_call.get(call.id, {}).items() if i not in known}
        known.update(new)
        if new and not call.is_request_statement():
            is_fetched = call.kind == "environment" and "args" not in new.values()
            quoted = ", ".join(f'"{values[index].text}"' for index in sorted(new)[:3])
            signals[call]["fetched_value" if is_fetched else "introduced_value"] = quoted
            if cited := [values[index].text for index in new if values[index].regex in disputed]:
                signals[call]["disputed_value"] = f'"{cited[0]}"'
            if not is_fetched and any(values[index].text[0].isdigit() for index in new):
                signals[call]["introduced_number"] = ""


def _add_input_signals(
    history: RunHistory,
    fault: Fault,
    calls: list[LinkedCall],
    signals: SignalsByCall,
    has_declared_links: bool,
) -> None:
    """Suspect the calls that supplied files and events to activations that are already suspect."""
    suspect_seqs = {c.activation: c.seq for c in calls if c is fault.call or c in signals}
    end_seqs = {
        activation: seq
        for activation, seq in suspect_seqs.items()
        if not any(
            "passed_check" in signals.get(call, ())
            for call in history.calls_by_activation[activation]
        )
    }
    for call in calls:
        if call.seq <= end_seqs.get(call.activation, -1):
            for resource, writer in call.read_sources:
                is_external = writer.activation != call.activation
                if is_external and "wrote_checked_file" not in signals.get(writer, ()):
                    signals[writer]["wrote_input_file"] = f"{resource}, which {call.agent} read"
    if has_declared_links:
        # If an activation made versions, the lineage already shows whether its work was used.
        with_versions = {call.activation for call in history.calls.values() if call.versions}
        for activation in end_seqs:
            for producer in history.list_input_producers(activation):
                if producer.activation not in with_versions:
                    signals[producer]["returned_input"] = history.activations[activation].agent


def _add_inherited_signals(calls: list[LinkedCall], signals: SignalsByCall) -> None:
    """A task action inherits signals from the calls that precede it in its activation."""
    pending_by_activation: dict[str, dict[str, str]] = defaultdict(dict)
    for call in calls:
        call_signals, pending = signals.get(call, {}), pending_by_activation[call.activation]
        for name, inherited_name in _INHERITED_SIGNALS.items():
            if name in call_signals:
                pending.setdefault(inherited_name, call_signals[name])
        if call.failed:
            pending["ignored_failure"] = call.tool
        elif pending.get("ignored_failure") == call.tool:
            del pending["ignored_failure"]
        if any(not version.inferred for version in call.versions):
            if call_signals:
                call_signals |= pending
            pending.clear()
