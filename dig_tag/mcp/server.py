"""The team and provenance tools as an MCP server over standard input and output."""

import logging
import os
import secrets
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import dig_tag
from dig_tag.errors import BadInput, DigTagError
from dig_tag.live.callable_tool import CallableTool
from dig_tag.live.provenance_tools import ProvenanceTools
from dig_tag.live.recorder import Recorder
from dig_tag.live.team_tools import TeamTools
from dig_tag.model.values import compute_short_hash, escape_surrogates
lazy from dig_tag.api import Store

MAX_ERROR_LENGTH = 2000
INSTRUCTIONS = (
    "You are {agent!r}, in a team of agents that shares one task graph. Begin with `observe` and "
    "`inbox`. A task (k1) has immutable versions (q1), and every change gives a new one, so name "
    "the latest. Claim a task with `update`, `attach` test results or reviews to the version they "
    "are about, `close` it when it is done, and tell others with `send`."
)

log = logging.getLogger("dig_tag")


class AgentConnection:
    """One agent's store and recorder, each opened on first use."""

    def __init__(self, run: str | None, agent: str | None, teammates: Sequence[str]) -> None:
        directory = Path.cwd()
        self.run = (
            run
            or f"{escape_surrogates(directory.name)}-team-{compute_short_hash(str(directory), 6)}"
        )
        self.agent = agent or f"agent-{secrets.token_hex(3)}"
        self._options: Any = {
            "project": escape_surrogates(str(directory)),
            "agents": [self.agent, *teammates],
        }
        self._store: Store | None = None
        self._recorder: Recorder | None = None
        self._lock = threading.RLock()
        self.team = TeamTools(self.get_recorder, self.agent)

    def get_store(self) -> Store:
        with self._lock:
            self._store = self._store or dig_tag.connect()
            return self._store

    def get_recorder(self) -> Recorder:
        with self._lock:
            self._recorder = self._recorder or self.get_store().record(self.run, **self._options)
            return self._recorder

    def get_default_run(self) -> str:
        return self.run if self._recorder else "last"

    def leave_run(self) -> None:
        if self._lock.acquire(timeout=2):  # Waits for a concurrent get_recorder().
            self._lock.release()
        try:
            with ExitStack() as stack:
                for resource in (self._store, self._recorder):
                    stack.enter_context(resource or nullcontext())
                self.team.end_activation()
        except DigTagError as error:
            log.warning("could not leave run %s: %s", self.run, error)


def serve_stdio(
    run: str | None, agent: str | None, teammates: Sequence[str], read_only: bool
) -> None:
    """Serve until the client closes standard input or sends SIGINT or SIGTERM."""
    connection = AgentConnection(run, agent, teammates)
    tools = list(
        ProvenanceTools(connection.get_store, (lambda: run) if run else connection.get_default_run)
    )
    if read_only:
        server = build_server(tools)
    else:
        server = build_server(
            [*connection.team, *tools], INSTRUCTIONS.format(agent=connection.agent)
        )
    # Connect in the background: starting Neo4j can exceed a client's handshake timeout. A named
    # agent joins its run immediately, so that others can send to it.
    connect = connection.get_recorder if agent and not read_only else connection.get_store
    connect_thread = threading.Thread(target=_try_connect, args=[connect], daemon=True)
    connect_thread.start()

    def shut_down() -> None:
        connection.leave_run()
        os._exit(0)  # The SDK's reader thread would otherwise block on standard input.

    async def run_server() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: threading.Thread(target=shut_down).start())
    try:
        anyio.run(run_server)
    finally:
        connect_thread.join()
        connection.leave_run()


def build_server(tools: Sequence[CallableTool], instructions: str | None = None) -> Server[Any]:
    tool_by_name = {tool.name: tool for tool in tools}

    async def list_tools(context: object, request: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe_tool(tool) for tool in tools])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if call.name not in tool_by_name:
                raise BadInput(f"there is no tool {call.name!r}; use {', '.join(tool_by_name)}")
            invoke = tool_by_name[call.name].call_or_raise
            text, is_error = await anyio.to_thread.run_sync(invoke, call.arguments or {}), False
        except DigTagError as error:
            text, is_error = escape_surrogates(str(error))[:MAX_ERROR_LENGTH], True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    return Server(
        "dig-tag",
        version=version("dig-tag"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _describe_tool(tool: CallableTool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


def _try_connect(connect: Callable[[], object]) -> None:
    with suppress(DigTagError):  # The first tool call retries and reports the error.
        connect()
