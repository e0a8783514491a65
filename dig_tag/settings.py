"""Settings from environment variables. Every command imports this, so it must load fast."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

lazy import platformdirs


@dataclass(frozen=True, slots=True)
class Address:
    """The location and credentials of a Neo4j database."""

    uri: str
    username: str = "neo4j"
    password: str = field(default="", repr=False)
    database: str | None = "neo4j"  # None selects the server's home database.
    origin: str = field(default="", compare=False)  # Where the address came from, for errors.

    def describe_location(self) -> str:
        # The driver refuses credentials in a URI, and its error must not print them.
        uri = re.sub(r"(?<=://).*@", "", self.uri)
        database = f", database {self.database!r}" if self.database else ""
        return f"Neo4j at {uri}{database}" + (f" ({self.origin})" if self.origin else "")


def get_home_directory() -> Path:
    """Return the directory of the user's data."""
    if directory := _get_directory_from_environment("DIG_TAG_HOME"):
        return directory
    return platformdirs.user_data_path("dig-tag", appauthor=False)


def get_cache_directory() -> Path:
    """Return the directory of downloads, which all homes share."""
    if directory := _get_directory_from_environment("DIG_TAG_CACHE"):
        return directory
    return platformdirs.user_cache_path("dig-tag", appauthor=False)


def get_maven_mirror_url() -> str | None:
    """Return the URL of the repository to fetch Neo4j from, or None for Maven Central."""
    return os.environ.get("DIG_TAG_MAVEN_URL") or None


def get_configured_address() -> Address | None:
    """Return the address in NEO4J_URI, or None to use the managed server."""
    if not (uri := os.environ.get("NEO4J_URI")):
        return None
    return Address(
        uri,
        os.environ.get("NEO4J_USERNAME") or "neo4j",
        os.environ.get("NEO4J_PASSWORD", ""),
        os.environ.get("NEO4J_DATABASE") or None,
        "from the environment variable NEO4J_URI",
    )


def _get_directory_from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
