"""Creating pydantic-ai toolsets for the MCP servers that a suite or a command names."""

import os
import shlex
from pathlib import Path
from typing import Any

from fastmcp.client.transports import StdioTransport
from pydantic_ai.mcp import MCPToolset

from dig_tag.errors import BadInput

INIT_TIMEOUT_SECONDS = 60  # A server can take longer to start than pydantic-ai's default of 5 s.


def create_mcp_toolset(name: str, settings: dict[str, Any], working_directory: Path) -> Any:
    """`settings` holds `url` and `headers`, or `command`, `args` and `env`.

    `$NAME` in `headers` and `env` is replaced by that environment variable's value.
    """

    def expand_variables(setting: str) -> dict[str, str]:
        values = settings.get(setting) or {}
        return {key: os.path.expandvars(str(value)) for key, value in values.items()}

    if "url" in settings:
        url, headers = str(settings["url"]), expand_variables("headers")
        return MCPToolset(url, id=name, headers=headers, init_timeout=INIT_TIMEOUT_SECONDS)
    if "command" not in settings:
        raise BadInput(f"the MCP server {name} needs a `command` or a `url`")
    transport = StdioTransport(
        str(settings["command"]),
        [str(argument) for argument in settings.get("args") or ()],
        expand_variables("env"),
        str(working_directory),
        keep_alive=False,
    )
    return MCPToolset(transport, id=name, init_timeout=INIT_TIMEOUT_SECONDS)


def parse_mcp_target(target: str) -> Any:
    """Return the toolset for `target`, which is a URL or a command line."""
    try:
        command, *args = shlex.split(target)
    except ValueError:
        raise BadInput(f"an MCP server is a URL or a command line, not {target!r}") from None
    is_url = target.startswith(("http://", "https://"))
    settings: dict[str, Any] = {"url": target} if is_url else {"command": command, "args": args}
    return create_mcp_toolset(command, settings, Path())
