"""The weight and the reason of each signal. A suspect's reasons are listed in this order."""

from typing import NamedTuple


class SignalDefinition(NamedTuple):
    weight: float
    reason: str = ""  # `{}` is replaced with the signal's detail.


_UNSOURCED = "first to state {}, which no user or tool had supplied"

# Signals from declared tasks, files and checks. Their weights are set to outrank the fitted ones.
DECLARED_SIGNALS = {
    "revised_version": SignalDefinition(3, "made {}"),
    "joined_versions": SignalDefinition(1, "joined parts into {}"),
    "defined_task": SignalDefinition(0, "set out {}"),
    "wrote_checked_file": SignalDefinition(3, "wrote {}"),
    "wrote_task_file": SignalDefinition(2, "wrote {}"),
    "wrote_input_file": SignalDefinition(6, "wrote {}"),
    "returned_input": SignalDefinition(4, "its result was an input of {}"),
    "returned_event": SignalDefinition(3, "returned this event"),
    "file_in_output": SignalDefinition(4, "the failing output names {}"),
    "disputed_value": SignalDefinition(4, "is the source of {}, which the failed check names"),
    "used_unsourced_value": SignalDefinition(2, _UNSOURCED),
    "used_fetched_value": SignalDefinition(1, "brought in {}"),
    "ignored_failure": SignalDefinition(3, "went on although its {} call had failed"),
    "first_failed_version": SignalDefinition(1, "{} is the earliest version to fail a check"),
    "unchecked": SignalDefinition(5, "no check passed between that and the fault"),
    "passed_check": SignalDefinition(-8, "but a check has passed since"),
    "failed": SignalDefinition(1, "its {} call failed"),
}

# Weights fitted to the Who&When runs; `python -m benchmarks.recheck` prints them.
FITTED_SIGNALS = {
    "introduced_value": SignalDefinition(0.4, _UNSOURCED),
    "first_introduced_value": SignalDefinition(0.4),
    "introduced_number": SignalDefinition(0.5),
    "fetched_value": SignalDefinition(0.4, "first to return {}"),
    "first_fetched_value": SignalDefinition(0.6),
    "caused_failure": SignalDefinition(0.4, "the {} call that followed it failed"),
    "first_caused_failure": SignalDefinition(0.4),
    "stated_assumption": SignalDefinition(0.4, 'may rest on a guess ("{}")'),
    "wrote_code": SignalDefinition(0.5, "wrote code"),
    "stated_conclusion": SignalDefinition(0.5, "drew a conclusion"),
    "first_stated_conclusion": SignalDefinition(0.4),
    "early_work": SignalDefinition(0.8, "early work, on which the rest builds"),
    "first_work": SignalDefinition(-0.4),
    "last_work": SignalDefinition(0.3, "the last work before the fault"),
    "majority_agent": SignalDefinition(0.1),
    "did_work": SignalDefinition(0.9),
    "repeated_output": SignalDefinition(-0.7),
    "executed_code": SignalDefinition(-0.5, "ran another agent's code"),
}
