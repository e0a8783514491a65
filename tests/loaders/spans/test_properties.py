"""Random traces, including malformed ones, give valid records that are independent of order."""

import copy
import json
import random

import msgspec
import pytest

from dig_tag.loaders.spans import conventions
from dig_tag.loaders.spans.mapping import build_span_records
from dig_tag.loaders.spans.span import Span, SpanEvent, SpanLink
from tests.loaders.spans.helpers import (
    TRACE_ID,
    SpanGraph,
    make_agent_span,
    make_message,
    make_model_span,
    make_span,
    make_tool_span,
)

NAMES = ["A", "B", "C", "tools", "agent", ""]
TOOLS = ["look", "send", "open", "transfer_to_A", "transfer_to_B", "ask_C", "write_todos"]
VALUES = [None, "", "A", "B", 0, -3, 1.5, True, "[", "[]", "{}", [[]], {"role": 1}, "x" * 1200]
VALUES += ["[" * 300 + "]" * 300, [{"type": []}], {"messages": [{"role": "tool", "content": 1}]}]
KEYS = sorted(
    {
        key
        for table in (conventions.FACT_KEYS, conventions.NAME_KEYS)
        for keys in table.values()
        for key in keys
    }
    | {
        key.replace("s.", "s.0") if key.endswith(".") else key
        for table in (conventions.INPUT_KEYS, conventions.OUTPUT_KEYS)
        for keys in table.values()
        for key in keys
    }
    | {*conventions.ROLES_BY_KIND_KEY, *conventions.INPUT_TOKEN_KEYS, *conventions.CALL_ID_KEYS}
)


def make_random_span(rng, index, size):
    def choose_text():
        return rng.choice([None, "yes", "a sentence long enough to be quoted"])

    parent = rng.choice([None, str(rng.randrange(size + 2)), *[str(rng.randrange(index or 1))] * 8])
    position = str(index), parent, *(rng.choice([None, *range(12)]) for _ in range(2))
    name, tool_name = rng.choice(NAMES), rng.choice(TOOLS)
    todos = {"todos": [{"content": name, "status": rng.choice(["in_progress", "completed"])}]}
    tool_request = [
        make_message(
            "assistant", {"type": "tool_call", "id": str(rng.randrange(4)), "name": tool_name}
        )
    ]
    node = json.dumps({"langgraph_node": name, "langgraph_step": rng.randrange(4)})
    declaration = {
        "dig_tag.task.op": rng.choice(["open", "open", "update", "split", "join", "close", "edit"]),
        "dig_tag.task.id": rng.choice("xyz"),
        "dig_tag.task.state": index,
        "dig_tag.task.parts": [rng.choice("xyz")],
        "dig_tag.task.inputs": [rng.choice("xyz")],
    }
    result = rng.choice(
        [
            *[make_agent_span(*position, name, choose_text(), choose_text())] * 3,
            make_model_span(*position, choose_text(), rng.choice([choose_text(), tool_request])),
            *[make_tool_span(*position, tool_name, todos, choose_text())] * 2,
            make_span(*position),
            make_span(*position, {"metadata": node}, name=name),
            make_span(*position, {"gen_ai.evaluation.name": name}),
        ]
    )
    result.kind, result.service = rng.choice(["internal", "client"]), rng.choice([None, "s", "A"])
    mutations = [
        lambda: result.attributes.update(declaration),
        lambda: result.attributes.update({rng.choice(KEYS): rng.choice(VALUES) for _ in range(4)}),
        lambda: result.attributes.update({"graph.node.parent_id": rng.choice(NAMES)}),
        lambda: result.events.append(SpanEvent("declared", result.end, declaration)),
        lambda: result.links.append(SpanLink(TRACE_ID, str(rng.randrange(size + 1)))),
        lambda: setattr(result, "error", "broke"),
    ]
    for mutate in mutations:
        if rng.random() < 0.12:
            mutate()
    return result


def assert_order_independence(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 25)
    spans = [make_random_span(rng, index, size) for index in range(size)]
    spans.append(make_random_span(rng, 0, size))  # A second version of span 0.
    original = copy.deepcopy(spans)
    records = SpanGraph(spans).records
    assert spans == original
    shuffled = spans + rng.choices(spans, k=size)
    rng.shuffle(shuffled)
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(shuffled), type=list[Span])
    assert build_span_records(TRACE_ID, "otlp", stored) == records


@pytest.mark.parametrize("block", range(4))
def test_order_and_duplication_do_not_change_the_records(block):
    for seed in range(block * 150, (block + 1) * 150):
        assert_order_independence(seed)
