"""py2neo integration: a connected `Graph`, and a model class per label. Needs `dig-tag[py2neo]`.

The models are read-only, because a write through them would bypass the rules of DIG and TAG.
"""

from typing import Any, ClassVar

from dig_tag.errors import DigTagError, Unavailable
from dig_tag.model.nodes import LABELS
from dig_tag.model.values import ENCODED_FIELDS, decode_value
lazy from dig_tag.api import Store

try:
    from py2neo import Graph
    from py2neo.matching import IS_NOT_NULL, NE
    from py2neo.ogm import Model, Property, RelatedFrom, RelatedTo
except ImportError:
    raise Unavailable("py2neo is not installed; run `pip install 'dig-tag[py2neo]'`") from None


def graph(store: Store) -> Graph:
    """Connect py2neo to a store's database.

    Args:
        store: An open store, whose address and credentials are used.

    Returns:
        A py2neo `Graph`.

    Raises:
        py2neo.errors.ConnectionUnavailable: The server cannot be reached.
    """
    address = store.db.address
    return Graph(address.uri, auth=(address.username, address.password), name=address.database)


class ReadOnlyProperty(Property):
    """A property that rejects assignment, and decodes stored JSON values when read."""

    def __get__(self, instance: Any, owner: type) -> Any:
        value = super().__get__(instance, owner)
        return decode_value(value) if self.key in ENCODED_FIELDS else value

    def __set__(self, instance: Any, value: Any) -> None:
        raise DigTagError(f"{self.key} is read-only; use `store.annotate` or `store.tag`")


class _NodeModel(Model):
    """A subclass gets the fields of the `dig_tag.model.nodes` class with the same name."""

    __primarykey__ = "dig_key"
    dig_key = ReadOnlyProperty()
    match_conditions: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        for name in LABELS[cls.__name__].__struct_fields__:
            if name != "links" and name not in vars(cls):
                setattr(cls, name, ReadOnlyProperty(name))

    @classmethod
    def match(cls, repository: Any, primary_value: Any = None) -> Any:
        """Match dig-tag's nodes only, excluding other data with the same label."""
        return (
            super()
            .match(repository, primary_value)
            .where(dig_key=IS_NOT_NULL(), **cls.match_conditions)
        )


class Run(_NodeModel):
    match_conditions: ClassVar[dict[str, Any]] = {"status": NE("loading")}
    status = ReadOnlyProperty()
    tags = ReadOnlyProperty()
    has_agent = RelatedTo("Agent", "HAS_AGENT")
    has_task = RelatedTo("Task", "HAS_TASK")
    injected = RelatedTo("Event", "INJECTED")
    touched = RelatedTo("Resource", "TOUCHED")
    judged_by = RelatedFrom("Evidence", "ABOUT")


class Agent(_NodeModel):
    run = RelatedFrom("Run", "HAS_AGENT")
    ran = RelatedTo("Activation", "RAN")
    sent_to = RelatedTo("Agent", "SENT_TO")
    unread = RelatedFrom("Event", "PENDING_FOR")


class Activation(_NodeModel):
    ran_by = RelatedFrom("Agent", "RAN")
    made = RelatedTo("Call", "MADE")
    new_inputs = RelatedFrom("Event", "INPUT_TO")
    continues = RelatedTo("Activation", "CONTINUES")


class Call(_NodeModel):
    made_by = RelatedFrom("Activation", "MADE")
    returned = RelatedTo("Event", "RETURNED")
    sent = RelatedTo("Event", "SENT")
    performed = RelatedTo("TaskAction", "PERFORMED")
    attached = RelatedTo("Evidence", "ATTACHED")
    read = RelatedTo("Resource", "READ")
    wrote = RelatedTo("Resource", "WROTE")


class Event(_NodeModel):
    returned_by = RelatedFrom("Call", "RETURNED")
    delivered_to = RelatedTo("Agent", "DELIVERED_TO")
    input_to = RelatedTo("Activation", "INPUT_TO")


class Task(_NodeModel):
    run = RelatedFrom("Run", "HAS_TASK")
    has_version = RelatedTo("TaskVersion", "HAS_VERSION")


class TaskVersion(_NodeModel):
    version_of = RelatedFrom("Task", "HAS_VERSION")
    produced_by = RelatedFrom("TaskAction", "PRODUCED")
    consumed_by = RelatedTo("TaskAction", "CONSUMED_BY")
    judged_by = RelatedFrom("Evidence", "ABOUT")


class TaskAction(_NodeModel):
    performed_by = RelatedFrom("Call", "PERFORMED")
    consumed = RelatedFrom("TaskVersion", "CONSUMED_BY")
    produced = RelatedTo("TaskVersion", "PRODUCED")
    closed = RelatedTo("Task", "CLOSED")


class Evidence(_NodeModel):
    about = RelatedTo("TaskVersion", "ABOUT")
    attached_by = RelatedFrom("Call", "ATTACHED")


class Resource(_NodeModel):
    read_by = RelatedFrom("Call", "READ")
    written_by = RelatedFrom("Call", "WROTE")
