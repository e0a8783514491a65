"""The managed Neo4j: a Community server that runs as a background process."""

from dig_tag.server.managed import ManagedServer, ServerStatus

__all__ = ["ManagedServer", "ServerStatus"]
