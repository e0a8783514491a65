"""The recorder: agents act on a shared run, and each action is recorded as it happens."""

from dig_tag.live.activation import Activation, current
from dig_tag.live.items import Event, Evidence, Feedback, Version
from dig_tag.live.provenance_tools import ProvenanceTools
from dig_tag.live.recorder import Options, Recorder
from dig_tag.live.team_tools import TeamTools
from dig_tag.live.tool_decorator import tool

__all__ = [
    "Activation",
    "Event",
    "Evidence",
    "Feedback",
    "Options",
    "ProvenanceTools",
    "Recorder",
    "TeamTools",
    "Version",
    "current",
    "tool",
]
