"""A simulated model: fixed rules that react to phrases in the prompt.

It keeps no state and never sees a task's answer or source, so any improvement after evolution
comes from the library. Its scores say nothing about a real model.
"""

import json
import re
from typing import Any

from pydantic_ai import messages
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

from dig_tag.evolution.common.validation import JsonObject
from dig_tag.evolution.demo.ownership import MODEL_NAME
from dig_tag.evolution.demo.reflections import REFLECTORS_BY_ACTION, classify_task, find_agent
from dig_tag.evolution.demo.world import MILLIBARS_BY_UNIT
from dig_tag.evolution.llm import Llm

type ToolCall = tuple[str, JsonObject]  # The tool's name and arguments.


def simulated() -> Llm:
    """Return the simulated model, with a fictional price."""
    return Llm(FunctionModel(generate_response, model_name=MODEL_NAME), price=(1, 4))


async def generate_response(
    history: list[messages.ModelMessage], info: AgentInfo
) -> messages.ModelResponse:
    requests = (message for message in history if isinstance(message, messages.ModelRequest))
    texts = [str(getattr(part, "content", "")) for request in requests for part in request.parts]
    prompt, *results = map(json.loads, texts)
    calls = _choose_calls({tool.name for tool in info.function_tools}, prompt, results)
    input_length = len(info.instructions or "") + sum(map(len, texts))
    usage = RequestUsage(input_tokens=input_length // 4, output_tokens=len(str(calls)) // 4)
    return messages.ModelResponse([messages.ToolCallPart(*call) for call in calls], usage=usage)


def _choose_calls(tools: set[str], prompt: JsonObject, results: list[JsonObject]) -> list[ToolCall]:
    """`prompt` is the conversation's first message, and `results` are the later ones."""
    for action, reflect in REFLECTORS_BY_ACTION.items():
        if action in tools:
            return [(action, reflect(prompt))]
    requirement = classify_task(prompt["task"])
    if "select_team" in tools:
        teams = prompt["teams"].items()
        matching = (id for id, team in teams if requirement.keyword in team["description"])
        return [("select_team", {"team": next(matching, "none")})]
    if "compose_team" in tools:
        # A second role is recruited only if the task explicitly asks for it.
        role_count = 2 if re.search("Add up|check", prompt["task"]) else 1
        members = [find_agent(a, prompt["agents"]) for a in requirement.abilities[:role_count]]
        return [("compose_team", {"members": members})]
    if "assign" in tools:
        replies = [reply for result in results for reply in result.get("returned", ())]
        return _act_as_chairman(prompt, requirement.abilities, replies)
    return [_act_as_member(tools, prompt, results)]


def _act_as_chairman(
    prompt: JsonObject, abilities: tuple[str, ...], replies: list[JsonObject]
) -> list[ToolCall]:
    first, *others = (find_agent(ability, prompt["roster"]) for ability in abilities)
    second = next(iter(others), None)
    if not replies:
        recruits = [second] if second and "Checks" in abilities else []
        subtask = {"to": first or next(iter(prompt["roster"])), "text": "Get the figures."}
        return [("assign", {"subtasks": [subtask], "recruit": recruits})]
    figures, lacks_role = re.findall(r"\d+", replies[-1]["text"]), others and not second
    note = (
        f"Nobody here {abilities[-1]}." if lacks_role else "" if figures else "It holds no figure."
    )
    review = {
        "subtask": replies[-1]["subtask"],
        "verdict": "fail" if note else "pass",
        "note": note,
    }
    if second and len(figures) > 1:
        subtask = {"to": second, "text": f"Add these up: {', '.join(figures)}"}
        return [("review", review), ("assign", {"subtasks": [subtask]})]
    return [("review", review), ("finish", {"answer": figures[-1] if figures else "unknown"})]


def _act_as_member(tools: set[str], prompt: JsonObject, results: list[JsonObject]) -> ToolCall:
    message = prompt.get("message", {})
    if operands := [int(figure) for figure in re.findall(r"\d+", message.get("text", ""))]:
        unit = message.get("fields", {}).get("unit", "mbar")
        return _report_figures(
            prompt, prompt["chairman"], [sum(operands) * MILLIBARS_BY_UNIT[unit]]
        )
    records = [result["result"] for result in results if isinstance(result.get("result"), dict)]
    subject = prompt["task"].split('"')[1]
    if "read_gauge" in tools:
        if not records:
            return "read_gauge", {"name": subject}
        reading = records[0]
        recipient = find_agent("Checks", prompt.get("teammates", {})) or prompt.get("chairman")
        # A quarter of the readings omit a rule's fields until the handoff is refused.
        omits_fields = reading["figure"] % 4 == 0 and "error" not in results[-1]
        return _report_figures(
            prompt, recipient, [reading["figure"]], {} if omits_fields else reading
        )
    return _search_archive(prompt, results, subject, records)


def _search_archive(
    prompt: JsonObject, results: list[JsonObject], topic: str, pages: list[JsonObject]
) -> ToolCall:
    procedures = [result["procedure"] for result in results if "procedure" in result]
    skill_ids = [id for id, skill in prompt.get("skills", {}).items() if "archive" in str(skill)]
    if len(procedures) < len(skill_ids):
        return "load_skill", {"skill": skill_ids[len(procedures)]}
    _, rule = _find_rule(prompt, prompt.get("chairman"))
    guidance = " ".join([*procedures, rule.get("instruction", "")])
    page_limit = 1 if "first finding" in guidance else 99 if "every page" in guidance else 2
    has_failed = any("error" in result for result in results)
    if not has_failed and len(pages) < page_limit and all(page["more"] for page in pages):
        topic = topic.lower() if "lower case" in guidance else topic
        return "search", {"topic": topic, "page": len(pages) + 1}
    figures = [page["figure"] for page in pages]
    return _report_figures(prompt, prompt.get("chairman"), figures, {"pages": len(pages)})


def _report_figures(
    prompt: JsonObject, recipient: str | None, figures: list[int], values: JsonObject | None = None
) -> ToolCall:
    """`recipient` is None for a single agent. `values` supplies the fields that a rule requires."""
    if recipient is None:
        return "finish", {"answer": str(figures[-1]) if figures else "unknown"}
    rule_id, rule = _find_rule(prompt, recipient)
    fields = {name: (values or {}).get(name) for name in rule.get("fields", ())}
    text = f"Found: {', '.join(map(str, figures))}" if figures else "The search failed."
    return "hand_off", {"to": recipient, "text": text, "rule": rule_id, "fields": fields}


def _find_rule(prompt: JsonObject, recipient: str | None) -> tuple[str, Any]:
    rules = prompt.get("rules", {}).items()
    return next(((id, rule) for id, rule in rules if rule["recipient"] == recipient), ("none", {}))
