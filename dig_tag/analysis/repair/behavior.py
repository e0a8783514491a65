"""Signals from the text and the outcome of a call. They need no declared task or check."""

import re
from collections import Counter

from dig_tag.analysis.repair.history import LinkedCall, RunHistory
from dig_tag.analysis.repair.upstream import SignalsByCall
from dig_tag.analysis.repair.values import unescape_json

_MAX_TEXT_LENGTH = 6000
_CODE_EXECUTION_TOOL = "execute_code"  # In a chat, it runs code that another agent wrote.
_EARLY_ACTIVATION_COUNT = 3
# If any call has one of these signals, the order of the calls is not used.
_LINEAGE_SIGNALS = frozenset({"revised_version", "joined_versions", "wrote_checked_file"})
_TEXT_SIGNALS = {
    "stated_assumption": re.compile(
        r"\b(?:assum(?:e|ed|ing|ption)|simulat(?:e|ed|ing)|hypothetical|placeholder|mock|synthetic"
        r"|(?:sample|example|dummy) data|made[- ]up|guess|for demonstration)\b"
    ),
    "stated_conclusion": re.compile(
        r"\b(?:therefore|thus|in conclusion|the answer is|final answer)\b"
    ),
    "wrote_code": re.compile(r"```\s?(?:python|py|sh|bash|shell|sql|js|javascript)\b"),
}


def add_behavior_signals(
    history: RunHistory, signals: SignalsByCall, calls: list[LinkedCall]
) -> None:
    """Add to the `signals` of `calls`, which are in the order of the run."""
    texts = history.reader.read_call_texts((call.id for call in calls), _MAX_TEXT_LENGTH)
    outputs = [unescape_json(texts[call.id].result).lower() for call in calls]
    coordinators = {
        call.agent
        for call in history.calls.values()
        if any(send.kind == "delegation" for send in call.sends)
    }
    output_counts, work_calls = Counter(outputs), []
    for call, output, next_call in zip(calls, outputs, [*calls[1:], None], strict=False):
        call_signals = signals[call]
        if call.tool == _CODE_EXECUTION_TOOL:
            call_signals["executed_code"] = ""
            continue
        if call.is_request_statement():
            continue
        if call.failed:
            call_signals["failed"] = call.tool
        if output and output_counts[output] > 1:
            call_signals["repeated_output"] = ""
        if call.kind == "model":
            for name, pattern in _TEXT_SIGNALS.items():
                if match := pattern.search(output):
                    call_signals[name] = match[0]
            if next_call and next_call.failed and not call.failed:
                call_signals["caused_failure"] = next_call.tool
        delegates = call.agent in coordinators or any(s.kind == "handoff" for s in call.sends)
        if call.writes or (output and not delegates):
            call_signals["did_work"] = ""
            work_calls.append(call)
    if not any(_LINEAGE_SIGNALS.intersection(signals[call]) for call in calls):
        last_by_activation = {call.activation: call for call in work_calls}
        _add_order_signals(list(last_by_activation.values()), signals)


def _add_order_signals(calls: list[LinkedCall], signals: SignalsByCall) -> None:
    """Later work depends on earlier work, so the first call with a signal is the likelier cause."""
    if not calls:
        return
    for call in calls[:_EARLY_ACTIVATION_COUNT]:
        signals[call]["early_work"] = ""
    signals[calls[0]]["first_work"] = signals[calls[-1]]["last_work"] = ""
    activation_counts = Counter(call.agent for call in calls)
    for call in calls:
        if activation_counts[call.agent] * 2 > len(calls):
            signals[call]["majority_agent"] = ""
    for name in ("caused_failure", "introduced_value", "fetched_value", "stated_conclusion"):
        if first := next((call for call in calls if name in signals[call]), None):
            signals[first][f"first_{name}"] = ""
