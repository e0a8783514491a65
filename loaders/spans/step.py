"""A classified span: its role in the run, independent of any attribute convention."""

from typing import Any, Literal

from msgspec import Struct

from dig_tag.loaders.spans.span import Attributes, Span
from dig_tag.model.records import Usage

# "other" spans, such as chains and HTTP requests, only connect the tree.
type StepRole = Literal["agent", "model", "tool", "evaluation", "other"]
CALL_ROLES = ("model", "tool")


class SpanStep(Struct, eq=False):
    span: Span
    role: StepRole
    name: str  # The agent, model or tool name. Empty for an unnamed agent.
    input: Any = None
    output: Any = None
    usage: Usage | None = None
    metadata: Attributes = {}
    # Optional values, under the keys of `conventions.FACT_KEYS`, and these derived entries:
    #   "about": the step that an evaluation links to
    #   "declared", "task": the declaration that a call makes, and the task that a step works for
    #   "evaluated": the span has evaluation events
    #   "judging": the step is inside an evaluation
    #   "kind": the kind of a tool call, if it is not "environment"
    #   "linked": the span's links to spans outside the trace
    #   "name_from_span": the agent's name is not from an attribute
    #   "predecessors": the LangGraph nodes that ran before this one
    facts: Attributes = {}
    output_payload: Attributes = {}  # `output` as an event payload.
    flags: list[str] = []
    inferred: bool = False  # True if the trace has no span for this step.

    parent: SpanStep | None = None
    children: list[SpanStep] = []
    owner: SpanStep | None = None  # The nearest ancestor that is an agent.
    enclosing_tool: SpanStep | None = None  # The nearest tool call between this step and `owner`.
    missing_parent_id: str | None = None  # The id of the absent parent of this subtree's root.
    # Sort keys, as (timestamp, sequence number). They are consistent with the tree even if the
    # spans' clocks are not.
    start_key: tuple[int, int] = (0, 0)
    end_key: tuple[int, int] = (0, 0)

    @property
    def operation(self) -> object:
        return self.span.attributes.get("gen_ai.operation.name")

    def merge_duplicate(self, duplicate: SpanStep) -> None:
        """Take the content and usage of `duplicate`, a descendant for the same operation."""
        self.input = duplicate.input if self.input is None else self.input
        self.output = duplicate.output if self.output is None else self.output
        self.usage = duplicate.usage or self.usage
        duplicate.metadata |= self.metadata
        self.metadata = duplicate.metadata
        self.facts = duplicate.facts | self.facts
        duplicate.role, duplicate.usage = "other", None
        duplicate.facts = {}


def create_inferred_step(
    related_step: SpanStep, id: str, role: StepRole, name: str, timestamp_ns: int | None
) -> SpanStep:
    """Create a step that has no span, in the trace and service of `related_step`."""
    span = Span(
        related_step.span.trace_id,
        id,
        start=timestamp_ns,
        end=timestamp_ns,
        service=related_step.span.service,
    )
    return SpanStep(
        span, role, name, inferred=True, missing_parent_id=related_step.missing_parent_id
    )
