"""Compare the traces of the programs in examples/frameworks with their ground truth.

The models were scripted, so these tests check the integration and not any model's quality.
"""

import json
from pathlib import Path

import pytest

from dig_tag.loaders.source import Source
from dig_tag.loaders.spans.formats import LOADERS
from examples.frameworks.scoring import score_program
from tests.loaders.spans.helpers import SpanGraph

FIXTURE_DIRECTORY = Path(__file__).parent
PROGRAM_DIRECTORY = FIXTURE_DIRECTORY.parents[2] / "examples/frameworks/programs"
TRACE_NAMES = sorted(
    path.name.removesuffix(".json.gz") for path in FIXTURE_DIRECTORY.glob("*.json.gz")
)
parametrize_traces = pytest.mark.parametrize("name", TRACE_NAMES)


def read_ground_truth(name):
    return json.loads((FIXTURE_DIRECTORY / f"{name}.truth.json").read_text())


def load_main_trace(name):
    """Return the largest trace. Some frameworks also emit a trace for each agent they create."""
    traces = LOADERS[0].load(Source.from_path(FIXTURE_DIRECTORY / f"{name}.json.gz"))
    return max(traces, key=lambda trace: len(trace.spans))


@pytest.fixture(scope="module")
def loaded_store(shared_store):
    runs = shared_store.ingest(*FIXTURE_DIRECTORY.glob("*.json.gz")).run
    assert set(runs) == {
        trace for name in TRACE_NAMES for trace in read_ground_truth(name)["traces"]
    }
    return shared_store


def test_every_program_has_traces():
    programs = {
        path.stem for path in PROGRAM_DIRECTORY.glob("*.py") if not path.stem.endswith("_helpers")
    }
    assert programs == {name.partition(".")[0] for name in TRACE_NAMES} != set()


@parametrize_traces
def test_graph_matches_the_ground_truth(loaded_store, name):
    for category, result in score_program(loaded_store, read_ground_truth(name)).items():
        assert result.actual == result.expected, category


@parametrize_traces
def test_why_gives_the_request_and_the_answer(loaded_store, name):
    texts = {action: text for _, action, text in read_ground_truth(name)["actions"]}
    explanation = loaded_store.why(load_main_trace(name).trace_id)
    assert (explanation.goal, explanation.state["answer"]) == (texts["asked"], texts["answered"])


@parametrize_traces
def test_no_call_is_lost_duplicated_or_failed(name):
    view, truth = SpanGraph(load_main_trace(name).spans), read_ground_truth(name)
    kinds = [call.kind for call in view.calls.values()]
    assert kinds.count("model") == len(truth["usage"])
    assert len(kinds) - kinds.count("model") == truth["tool_calls"]
    assert not [node.id for node in (view.calls | view.activations).values() if node.error]
    assert view.run.outcome is None


@parametrize_traces
def test_partial_traces_load(name):
    spans = sorted(load_main_trace(name).spans, key=lambda span: span.end)
    sizes = range(1, len(spans), 1 + len(spans) // 8)
    tokens = [SpanGraph(spans[:size]).run.tokens_in for size in sizes]
    assert tokens == sorted(tokens)
    assert tokens[-1] <= sum(tokens_in for tokens_in, _ in read_ground_truth(name)["usage"])


def test_langgraph_transfer_result_is_text():
    view = SpanGraph(load_main_trace("langgraph_supervisor.openinference").spans)
    [transfer] = [call for call in view.calls.values() if call.tool == "transfer_to_analyst"]
    assert view.payloads[f"{transfer.id}/out"]["text"] == "Successfully transferred to analyst"
