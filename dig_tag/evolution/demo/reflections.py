"""How the simulated model classifies tasks and reflects. Some proposals exercise the guards."""

from collections.abc import Callable
from typing import NamedTuple

from dig_tag.evolution.common.validation import JsonObject


class TeamRequirement(NamedTuple):
    name: str
    abilities: tuple[str, ...]  # Keywords in the profiles of suitable agents.
    keyword: str  # A keyword in the description of a suitable team.
    description: str


_LOOKUP = TeamRequirement(
    "lookup", ("Finds",), "single fact", "One member looks up a single fact; nothing is divided."
)
_GATHER = TeamRequirement(
    "gather and combine",
    ("Finds", "Calculates"),
    "combines",
    "One member gathers many figures, and another combines them by calculation.",
)
_MEASURE = TeamRequirement(
    "measure and check",
    ("Operates", "Checks"),
    "instrument",
    "An operator reads an instrument; a second pair of eyes converts and verifies the result.",
)

# The rule that is proposed when the evaluator's feedback contains the key.
_RULES_BY_FEEDBACK: dict[str, JsonObject] = {
    "later figure": {"instruction": "Report your first finding and finish.", "fields": ["pages"]},
    "left out": {"instruction": "Read every page before you report.", "fields": ["pages"]},
    "unit": {
        "instruction": "Pass on the reading together with its unit.",
        "fields": ["figure", "unit"],
        "verification": "Convert from the stated unit.",
    },
}


def classify_task(task: str) -> TeamRequirement:
    return _MEASURE if "gauge" in task else _LOOKUP if "price" in task else _GATHER


def find_agent(ability: str, profiles: dict[str, str]) -> str | None:
    return next((name for name, profile in profiles.items() if ability in profile), None)


def _judge_team(prompt: JsonObject) -> JsonObject:
    requirement = classify_task(prompt["task"])
    cites = [turn["id"] for turn in prompt["turns"][1:3]]
    lacked_role = "Nobody here" in str(prompt.get("checks")) and prompt["outcome"] == "failure"
    if "provisional" in prompt["team"] and not lacked_role:
        team = {"name": requirement.name, "description": requirement.description, "cites": cites}
        return team | {"action": "admit", "reason": "The roster covered the work as it divided."}
    if "members" in prompt["team"] and lacked_role:
        new_member = find_agent(requirement.abilities[-1], prompt["agents"])
        members = [*prompt["team"]["members"], new_member]
        reason = "The chairman had nobody for the second half of the work."
        return {"action": "revise", "members": members, "cites": cites, "reason": reason}
    return {"action": "leave"}


def _judge_rules(prompt: JsonObject) -> JsonObject:
    handoff = prompt["handoffs"][1]  # The first member's handoff.
    pair = {"sender": handoff["sender"], "recipient": handoff["recipient"]}
    rule_id = next((id for id, rule in prompt["rules"].items() if pair.items() <= rule.items()), "")
    proposal = pair | {"cites": [handoff["id"]], "trigger": "You have findings to pass on."}
    feedback = prompt["checks"][-1]["said"]
    for phrase, rule in _RULES_BY_FEEDBACK.items():
        if phrase in feedback and (phrase == "unit") == (handoff["kind"] == "handoff"):
            reason = f"The evaluator's complaint ({phrase}) goes back to this handoff."
            action = "refine" if rule_id else "create"
            decision = {"action": action, "rule": rule_id, "reason": reason}
            return {"lessons": [proposal | rule | decision]}
    proposal |= {"action": "create", "reason": "It worked."}
    # One digit of the answer selects the runs that propose a leaked answer or a duplicate.
    if prompt["outcome"] == "success" and prompt["answer"][1] == "1":
        return {"lessons": [proposal | {"instruction": f"Expect about {prompt['answer']}."}]}
    if prompt["outcome"] == "success" and prompt["answer"][1] == "2" and rule_id:
        duplicate = "Always " + prompt["rules"][rule_id]["instruction"].lower()
        return {"lessons": [proposal | {"instruction": duplicate}]}
    return {"lessons": []}


def _judge_agent(prompt: JsonObject) -> JsonObject:
    failed_calls = [call["id"] for call in prompt["calls"] if "lower case" in call.get("error", "")]
    skill = {
        "skill": "archive search",
        "description": "How to search the archive.",
        "procedure": "Write the topic in lower case.",
        "reason": "A search failed over a capital letter.",
    }
    return skill | {"action": "add", "cites": failed_calls} if failed_calls else {"action": "leave"}


REFLECTORS_BY_ACTION: dict[str, Callable[[JsonObject], JsonObject]] = {
    "judge_team": _judge_team,
    "judge_rules": _judge_rules,
    "judge_agent": _judge_agent,
}
