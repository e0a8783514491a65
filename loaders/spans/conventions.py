"""The attribute names of each convention. To support another one, add its names to these tables.

The tables cover the OpenTelemetry GenAI conventions, OpenInference, OpenLLMetry, Monocle, and the
attributes of Google ADK, Pydantic AI, the Vercel AI SDK, Langfuse, MLflow and LangSmith.
"""

import re
from typing import cast

from dig_tag.loaders.spans.step import StepRole


def _build_role_table(**values_by_role: str) -> dict[str, StepRole]:
    return {
        value: cast(StepRole, role)
        for role, values in values_by_role.items()
        for value in values.split()
    }


_VENDOR_ROLES = _build_role_table(
    agent="agent",
    model="llm chat_model generation embedding",
    tool="tool retriever reranker",
    evaluation="evaluator guardrail",
)

# The attributes that state a span's kind, with values in lower case. The first match is used.
ROLES_BY_KIND_KEY: dict[str, dict[str, StepRole]] = {
    # A preliminary copy of its parent.
    "logfire.span_type": _build_role_table(other="pending_span"),
    "gen_ai.operation.name": _build_role_table(
        agent="invoke_agent",
        model="chat text_completion generate_content embeddings call_llm",
        tool="execute_tool retrieval agent_handoff handoff",
        other="create_agent invoke_workflow",
    ),
    "openinference.span.kind": _VENDOR_ROLES,
    "traceloop.span.kind": _build_role_table(agent="agent", tool="tool handoff"),
    "ioa_observe.span.kind": _build_role_table(agent="agent", tool="tool"),
    "llm.request.type": _build_role_table(model="chat completion embedding"),
    "span.type": _build_role_table(  # Monocle
        agent="agentic.invocation",
        model="inference inference.framework embedding",
        tool="agentic.tool.invocation agentic.mcp.invocation agentic.delegation retrieval",
    ),
    "ai.operationId": _build_role_table(
        model="ai.generatetext.dogenerate ai.streamtext.dostream ai.generateobject.dogenerate "
        "ai.streamobject.dostream",
        tool="ai.toolcall",
    ),
    "mlflow.spanType": _VENDOR_ROLES,
    "langfuse.observation.type": _VENDOR_ROLES,
    "langsmith.span.kind": _VENDOR_ROLES,
}

# The role of a span whose attributes state none, by the first word of the span name.
ROLES_BY_NAME_PREFIX = _build_role_table(agent="invoke_agent agent_run", tool="execute_tool")

_ENTITY_NAME_KEYS = ("entity.1.name", "traceloop.entity.name", "ioa_observe.entity.name")
AGENT_NAME_KEYS = ("dig_tag.agent.name", "gen_ai.agent.name", "agent.name", "agent_name")
NAME_KEYS: dict[StepRole, tuple[str, ...]] = {
    "agent": (*AGENT_NAME_KEYS, "graph.node.name", "graph.node.id", *_ENTITY_NAME_KEYS),
    "tool": ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", *_ENTITY_NAME_KEYS),
    "model": (
        *("gen_ai.request.model", "llm.model_name", "gen_ai.response.model", "entity.2.name"),
        *("langfuse.observation.model.name", "mlflow.llm.model", "embedding.model_name"),
    ),
    "evaluation": ("gen_ai.evaluation.name",),
    "other": (),
}

# Content attributes. A key that ends in "." is the prefix of a list flattened into indexed
# attributes. The first key that a span has is used, and the others are dropped as duplicates.
_GENERIC_INPUT_KEYS = (
    *("input.value", "traceloop.entity.input", "ioa_observe.entity.input", "mlflow.spanInputs"),
    *("langfuse.observation.input", "gen_ai.task.input", "langfuse.trace.input"),
)
_GENERIC_OUTPUT_KEYS = (
    *("output.value", "traceloop.entity.output", "ioa_observe.entity.output", "mlflow.spanOutputs"),
    *("langfuse.observation.output", "gen_ai.task.output", "gen_ai.output"),
    "langfuse.trace.output",
)
_PROMPT_KEYS = ("gen_ai.input.messages", "llm.input_messages.", "gen_ai.prompt.", "gen_ai.prompt")
_COMPLETION_KEYS = (
    "gen_ai.output.messages",
    "llm.output_messages.",
    "gen_ai.completion.",
    "gen_ai.completion",
)
_ARGUMENT_KEYS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.args",
    "tool_arguments",
    "ai.toolCall.args",
)
_RESULT_KEYS = (
    "gen_ai.tool.call.result",
    "tool_response",
    "ai.toolCall.result",
    "retrieval.documents.",
)
_ADK_PREFIX = "gcp.vertex.agent."
INPUT_KEYS: dict[StepRole, tuple[str, ...]] = {
    "model": (
        *_PROMPT_KEYS,
        f"{_ADK_PREFIX}llm_request",
        "ai.prompt.messages",
        *_GENERIC_INPUT_KEYS,
    ),
    "tool": (
        *_ARGUMENT_KEYS,
        f"{_ADK_PREFIX}tool_call_args",
        *_GENERIC_INPUT_KEYS,
        "gen_ai.input.messages",
    ),
    "agent": (_PROMPT_KEYS[0], *_GENERIC_INPUT_KEYS, *_PROMPT_KEYS[1:], "pydantic_ai.all_messages"),
    "evaluation": _GENERIC_INPUT_KEYS,
    "other": (_PROMPT_KEYS[0], *_GENERIC_INPUT_KEYS, "ai.prompt"),
}
OUTPUT_KEYS: dict[StepRole, tuple[str, ...]] = {
    "model": (
        *_COMPLETION_KEYS,
        f"{_ADK_PREFIX}llm_response",
        "ai.response.text",
        *_GENERIC_OUTPUT_KEYS,
    ),
    "tool": (
        *_RESULT_KEYS,
        f"{_ADK_PREFIX}tool_response",
        *_GENERIC_OUTPUT_KEYS,
        "gen_ai.output.messages",
    ),
    "agent": (_COMPLETION_KEYS[0], "final_result", *_GENERIC_OUTPUT_KEYS, *_COMPLETION_KEYS[1:]),
    "evaluation": _GENERIC_OUTPUT_KEYS,
    "other": (_COMPLETION_KEYS[0], *_GENERIC_OUTPUT_KEYS, "ai.response.text"),
}

INPUT_TOKEN_KEYS = (
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
)
OUTPUT_TOKEN_KEYS = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    "llm.token_count.completion",
)

# Optional values, copied to `SpanStep.facts`. Those in METADATA_FACTS also stay in the metadata.
FACT_KEYS: dict[str, tuple[str, ...]] = {
    "cached": (
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        *("llm.token_count.prompt_details.cache_read", "gen_ai.usage.details.cache_read_tokens"),
    ),
    "cache_written": (
        *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
        *("gen_ai.usage.cache_write_input_tokens", "llm.token_count.prompt_details.cache_write"),
    ),
    "usage": ("langfuse.observation.usage_details", "mlflow.chat.tokenUsage"),
    "cost": (
        *("gen_ai.usage.cost", "llm.cost.total", "operation.cost", "mlflow.llm.cost"),
        "langfuse.observation.cost_details",
    ),
    "cost_in": ("gen_ai.usage.input_cost", "llm.cost.prompt"),
    "cost_out": ("gen_ai.usage.output_cost", "llm.cost.completion"),
    "conversation": ("gen_ai.conversation.id", "session.id", "langfuse.session.id"),
    "handoff_to": (
        *("gen_ai.transfer.target.name", "gen_ai.agent.handoff.to_agent"),
        *("gen_ai.agent.handoff.to.agent.name", "gen_ai.agent.handoff.to.agent.id"),
        *("gen_ai.agent.handoff.to", "gen_ai.agent.handoff.target", "gen_ai.handoff.to_agent"),
        *("gen_ai.handoff.to", "gen_ai.handoff.target_agent", "entity.1.to_agent"),
        "to_agent",
    ),
    "handoff_from": (
        *("gen_ai.agent.handoff.from_agent", "gen_ai.agent.handoff.from.agent.name"),
        *("gen_ai.agent.handoff.from.agent.id", "gen_ai.agent.handoff.from"),
        *("gen_ai.agent.handoff_parent", "gen_ai.handoff.from_agent", "gen_ai.handoff.from"),
        *("gen_ai.handoff.source_agent", "graph.node.parent_id", "entity.1.from_agent"),
        "from_agent",
    ),
    "graph_id": ("graph.node.id",),
    "workflow_nodes": ("gen_ai.workflow.nodes",),
    "agent_id": ("gen_ai.agent.id",),
    "metadata": ("metadata", "langfuse.observation.metadata"),
    **{
        fact: tuple(
            f"{prefix}.langgraph_{fact}"
            for prefix in (
                *("traceloop.association.properties", "ioa_observe.association.properties"),
                *("langfuse.observation.metadata", "langsmith.metadata", "metadata"),
            )
        )
        for fact in ("node", "step", "triggers")
    },
    "error_type": ("error.type",),
    "title": ("langfuse.trace.name",),
}
METADATA_FACTS = frozenset(
    {"cache_written", "metadata", "agent_id", "workflow_nodes", "node", "step"}
)
CALL_ID_KEYS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")

TASK_PREFIX = "dig_tag.task."
EVIDENCE_PREFIX = "dig_tag.evidence."

# Attributes that duplicate a record field, and are dropped from the metadata.
REDUNDANT_KEYS = frozenset(
    {"input.mime_type", "output.mime_type", "gen_ai.usage.total_tokens", "llm.usage.total_tokens"}
    | {"llm.token_count.total", "mlflow.traceRequestId", "entity.count", "logfire.json_schema"}
    | {"gen_ai.event.start_time", "gen_ai.event.end_time", f"{_ADK_PREFIX}llm_request"}
    | {f"{_ADK_PREFIX}llm_response"}
)

# Extracts the agent or tool name from a span name: "invoke_agent writer", "search.tool".
SPAN_NAME_PATTERN = re.compile(
    r"(?:(?:invoke_agent|agent_run|agent run|execute_tool|execute_task|running tool:?)(?:\s+|$))?"
    r"(?:\[(.*)\]|(.*?)(?:\.(?:agent|tool|task|workflow))?)",
    re.DOTALL,
)
# The name of a handoff tool: "transfer_to_writer", "handoff to writer".
TRANSFER_TOOL_PATTERN = re.compile(
    r"(?:transfer|hand_?off)[_ ](?:back[_ ])?to[_ ](.+)", re.IGNORECASE
)
TRANSFER_TARGET_ARGUMENTS = ("agent_name", "agent", "target")  # Arguments of "transfer_to_agent".
# Exceptions that LangGraph raises for control flow. They are not failures.
CONTROL_FLOW_EXCEPTION_PATTERN = re.compile(r"(?:[\w.]+\.)?(?:ParentCommand|GraphInterrupt)\b")
# LangGraph's wrapper functions and graphs, which some tracers report as agents.
WRAPPER_AGENT_NAMES = frozenset({"LangGraph", "call_agent"})
# Spans of AutoGen's runtime. Their links connect its queues and managers, not agents.
AUTOGEN_RUNTIME_PATTERN = re.compile(r"autogen (?:send|publish|process|receive|intercept|ack)\b")
# An AutoGen agent's chat turn. Its predecessor attribute is the previous speaker, not a handoff.
AUTOGEN_TURN_SUFFIX = ".on_messages_stream"
# A span that is reported as an agent, but only runs other agents.
WORKFLOW_NAME_PATTERN = re.compile(r"workflow|runner\.run", re.IGNORECASE)
