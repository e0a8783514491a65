"""The server's configuration: dig-tag's defaults, the user's overrides and the ports."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from dig_tag.errors import BadInput
from dig_tag.server.browser_content import CONTENT_DIRECTORY
from dig_tag.server.jars import get_neo4j_version
from dig_tag.server.layout import HOST, HomeLayout, Ports, read_optional_text
from dig_tag.server.tuning import DEFAULT_SETTINGS, JVM_FLAGS, NO_BROADCAST_SETTINGS

# Neo4j's launch script, which dig-tag does not use, turns these settings into JVM flags.
HEAP_FLAGS = {"server.memory.heap.initial_size": "-Xms", "server.memory.heap.max_size": "-Xmx"}
JVM_FLAG_SETTING = "server.jvm.additional"
# Overriding one of these would expose the server, or hide the server or its data from dig-tag.
RESERVED_SETTINGS = (
    *NO_BROADCAST_SETTINGS,
    "server.default_listen_address",
    "server.default_advertised_address",
    "server.bolt.listen_address",
    "server.bolt.advertised_address",
    "server.bolt.enabled",
    "server.http.listen_address",
    "server.http.advertised_address",
    "server.http.enabled",
    "server.directories.data",
    "server.directories.transaction.logs.root",
    "initial.dbms.default_database",
)


class ServerConfig(NamedTuple):
    text: str
    jvm_flags: list[str]


def build_config(layout: HomeLayout, ports: Ports) -> ServerConfig:
    settings = DEFAULT_SETTINGS | _build_browser_settings(ports) | _build_address_settings(ports)
    user_flags = []
    for name, value in _read_user_settings(layout.user_config_file):
        if name == JVM_FLAG_SETTING:
            user_flags.append(value)
        else:
            settings[name] = value
    heap_flags = [flag + settings[name] for name, flag in HEAP_FLAGS.items() if name in settings]
    text = _format_header() + format_settings(settings)
    return ServerConfig(text, [*JVM_FLAGS, *heap_flags, *user_flags])


def is_config_current(layout: HomeLayout) -> bool:
    """Whether the latest launch in this home was of the current Neo4j version."""
    return read_optional_text(layout.config_file).startswith(_format_header())


def format_settings(settings: Mapping[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in settings.items())


def _format_header() -> str:
    return (
        f"# For Neo4j {get_neo4j_version()}. Rewritten at every start; "
        "put your own settings in ../../neo4j.conf.\n"
    )


def _build_address_settings(ports: Ports) -> dict[str, str]:
    return {"server.default_listen_address": HOST} | {
        f"server.{connector}.{kind}_address": f"{HOST}:{port}"
        for connector, port in ports._asdict().items()
        for kind in ("listen", "advertised")
    }


def _build_browser_settings(ports: Ports) -> dict[str, str]:
    # Without this policy Browser loads third-party scripts, even with telemetry off.
    policy = (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; object-src 'none'; frame-ancestors 'none'; "
        f"connect-src 'self' ws://{HOST}:{ports.bolt}"
    )
    return {
        "dbms.security.http_static_content_security_policy_header": policy,
        "browser.remote_content_hostname_whitelist": HOST,
        "browser.post_connect_cmd": f"play {ports.browser_url}{CONTENT_DIRECTORY}/tour.html",
    }


def _read_user_settings(path: Path) -> list[tuple[str, str]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return []
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    settings = []
    for line_number, line in enumerate(text.splitlines(), 1):
        name, separator, value = (part.strip() for part in line.partition("="))
        if not line.strip() or name.startswith("#"):
            continue
        if not (name and separator):
            raise BadInput(f"{path}, line {line_number}: expected NAME=VALUE.")
        if name in RESERVED_SETTINGS:
            raise BadInput(
                f"{path}, line {line_number}: dig-tag sets {name} itself. Remove the line, "
                "or run your own server and set NEO4J_URI."
            )
        settings.append((name, value))
    return settings
