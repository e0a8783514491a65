"""Helpers for the LangGraph programs."""

from itertools import pairwise

from langchain_openai import ChatOpenAI


def create_model(script):
    return ChatOpenAI(model="scripted", **script)


async def run_sequential_graph(graph, request, truth):
    """Run a graph whose nodes run one at a time, and record their order from its update stream."""
    turns = []
    async for update in graph.astream({"messages": [("user", request)]}, stream_mode="updates"):
        turns += update.items()
    truth.record_request(turns[0][0], request)
    for (sender, _), (recipient, _) in pairwise(turns):
        truth.record_handoff(sender, recipient)
    last_node, state = turns[-1]
    truth.record_answer(last_node, state["messages"][-1].content)
