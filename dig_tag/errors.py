"""The errors that dig-tag raises on purpose. Each message names the cause and the remedy."""


class DigTagError(Exception):
    """A failure that the user can act on."""


class BadInput(DigTagError):
    """A file or a request cannot be read."""


class Rejected(DigTagError):
    """A record breaks a rule of the model."""


class NotFound(DigTagError):
    """The requested run, id or query does not exist."""


class Conflict(DigTagError):
    """The change conflicts with the stored data."""


class Unavailable(DigTagError):
    """Neo4j cannot be started or reached."""
