"""A task's tools: the user's functions and MCP servers, and the built-in `read_attachment`."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic_ai import Tool as FunctionTool

from dig_tag.errors import BadInput
from dig_tag.evolution.common.documents import read_text
from dig_tag.evolution.runtime.action_schemas import ActionSchema, inline_definitions
from dig_tag.evolution.tasks import SourceTask
from dig_tag.model.records import BUILT_IN_TOOLS

MAX_RESULT_CHARACTERS = 20_000  # Sent to the model. The run stores the whole result.
_RESERVED_NAMES = {
    *BUILT_IN_TOOLS,
    *("assign", "review", "finish", "hand_off", "load_skill", "message"),
}


@dataclass
class TaskTool:
    schema: ActionSchema
    call: Callable[[Any], Awaitable[Any]]


async def open_tools(source_task: SourceTask, stack: AsyncExitStack) -> dict[str, TaskTool]:
    """Return the task's tools by name. Its environment and MCP servers close with `stack`."""
    source, task = source_task
    providers = list(source.tools)
    if source.environment:
        environment = source.environment(task)
        if hasattr(environment, "__aenter__"):
            providers += await stack.enter_async_context(environment) or ()
        else:
            providers += stack.enter_context(environment) or ()
    if task.file:
        providers.append(_create_attachment_reader(task.file))
    tools: dict[str, TaskTool] = {}
    for provider in providers:
        is_toolset = hasattr(provider, "list_tools")
        provided = (
            await _open_toolset(provider, stack) if is_toolset else [_wrap_function(provider)]
        )
        for tool in provided:
            if (name := tool.schema.name) in tools or name in _RESERVED_NAMES:
                raise BadInput(f"the tool name {name!r} in {source.name} is in use; rename it")
            tools[name] = tool
    return tools


@lru_cache(256)
def _wrap_function(function: Callable[..., Any]) -> TaskTool:
    tool = FunctionTool[None](function, takes_ctx=False)
    function_schema: Any = tool.function_schema
    schema = ActionSchema(
        tool.name,
        tool.description or "",
        inline_definitions(function_schema.json_schema),
        function_schema.validator.validate_python,
    )
    return TaskTool(schema, partial(function_schema.call, ctx=None))


async def _open_toolset(toolset: Any, stack: AsyncExitStack) -> list[TaskTool]:
    await stack.enter_async_context(toolset)
    return [
        TaskTool(
            ActionSchema(tool.name, tool.description or "", inline_definitions(tool.input_schema)),
            partial(toolset.direct_call_tool, tool.name),
        )
        for tool in await toolset.list_tools()
    ]


def _create_attachment_reader(path: Path) -> Callable[[int], dict[str, Any]]:
    def read_attachment(start: int = 0) -> dict[str, Any]:
        """Read the task's attached file as text, from a character position."""
        text = read_text(path)
        return {"text": text[start : start + MAX_RESULT_CHARACTERS // 2], "length": len(text)}

    return read_attachment
