"""Traces from real frameworks. They are not in the repository, so these tests may be skipped."""

from pathlib import Path

import pytest

from dig_tag import loaders
from tests.loaders.spans.helpers import SpanGraph

TRACES_DIRECTORY = Path(__file__).parents[4] / "shared" / "traces"
pytestmark = pytest.mark.skipif(
    not TRACES_DIRECTORY.is_dir(), reason="the published traces are absent"
)

RESEARCH_PIPELINE_EDGES = "planner>classifier classifier>analyst analyst>reviewer reviewer>writer"
# For each file pattern: the tool span count, and the edges ("a>b", or "a<>b" for both directions).
EXPECTED_BY_PATTERN = {
    "jaeger/kagent/helm_3.json": (1, ""),
    "langfuse/frameworks/agno*": (1, ""),
    "langfuse/frameworks/autogen*": (0, ""),
    "langfuse/frameworks/crewai*": (0, ""),
    "langfuse/frameworks/google*": (1, ""),
    "langfuse/frameworks/langgraph*": (1, ""),
    "langfuse/frameworks/openai*": (1, ""),
    "langfuse/langgraph-research/*": (5, RESEARCH_PIPELINE_EDGES),
    "langsmith/*/*albums*": (3, ""),
    "langsmith/*/*popular*": (3, ""),
    "langsmith/*/*top*": (3, ""),
    "mlflow/*/tr-006*": (6, RESEARCH_PIPELINE_EDGES),
    "mlflow/*/tr-bcc*": (5, RESEARCH_PIPELINE_EDGES),
    "mlflow/*/tr-f08*": (5, RESEARCH_PIPELINE_EDGES),
    "otel-spans/any-agent/AGNO*": (2, ""),
    "otel-spans/any-agent/LANGCHAIN*": (2, ""),
    "otel-spans/any-agent/OPENAI*": (2, ""),
    "otel-spans/any-agent/TINY*": (3, ""),
    # One trace of this file is a single span, which is shown as a call.
    "otel-spans/agntcy*/*": (2, "supervisor>researcher researcher>supervisor"),
    "otel-spans/monocle/*adk*": (2, "supervisor<>flight_assistant supervisor<>hotel_assistant"),
    "otel-spans/monocle/*crewai*": (2, "Hotel>Flight Hotel>Travel Flight>Travel"),
    "otel-spans/monocle/*langgraph*": (
        4,
        "supervisor<>flight_assistant supervisor<>hotel_assistant",
    ),
    "otel-spans/openllmetry*/*": (5, ""),
    "otel-spans/strands-evals/adk*": (1, ""),
    "otel-spans/strands-evals/claude*": (
        6,
        "ClaudeAgentSDK.query<>research-specialist ClaudeAgentSDK.query<>math-specialist",
    ),
    "otel-spans/strands-evals/*genai*": (
        5,
        "coordinator<>research_specialist coordinator<>math_specialist",
    ),
    "otel-spans/strands-evals/*adot*": (2, "coordinator>math_specialist"),
    "otel-spans/strands-evals/smol*": (2, ""),
    "otlp/openinference/rag*": (1, ""),
    "otlp/openinference/smol*": (0, ""),
    "otlp/strands/*": (4, ""),
}


def load_graphs(pattern):
    [path] = TRACES_DIRECTORY.glob(pattern)
    source = loaders.Source.from_path(path)
    loader = loaders.detect_loader(source)
    assert loader.format == pattern.partition("/")[0]
    graphs = [
        SpanGraph(span_set.spans, span_set.trace_id, span_set.format)
        for span_set in loader.load(source)
    ]
    assert not source.warnings
    return graphs


@pytest.mark.parametrize("pattern", EXPECTED_BY_PATTERN)
def test_tool_calls_and_edges(pattern):
    tool_count, edges = EXPECTED_BY_PATTERN[pattern]
    expected = set()
    for edge in edges.split():
        sender, recipient = edge.replace("<", "").split(">")
        expected |= (
            {(sender, recipient), (recipient, sender)} if "<" in edge else {(sender, recipient)}
        )
    graphs = load_graphs(pattern)
    assert sum(len(view.tools) for view in graphs) == tool_count
    assert {
        (sender.split()[0], recipient.split()[0])
        for view in graphs
        for sender, recipient, _ in view.edges
    } == expected


def test_call_without_a_span_is_inferred():
    [view] = load_graphs("otel-spans/monocle/*langgraph*")
    [call] = [call for call in view.calls.values() if call.tool == "CurrencyConversion"]
    assert call.inferred
    assert view.payloads[f"{call.id}/out"] == {"text": "Currency A2A Client not initialized"}


@pytest.mark.parametrize(
    "pattern, totals",  # From each file's own summary.
    [
        ("mlflow/*/tr-f08*", (3310, 315)),
        ("otlp/strands/*", (5954, 801)),
        ("otel-spans/*/smol*", (6256, 163)),
    ],
)
def test_token_totals(pattern, totals):
    run = load_graphs(pattern)[0].run
    assert (run.tokens_in, run.tokens_out) == totals
