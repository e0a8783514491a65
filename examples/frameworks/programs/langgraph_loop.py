"""A coder and a reviewer loop until the reviewer approves, and then a releaser finishes."""

from langgraph.graph import START, MessagesState, StateGraph
from programs.langgraph_helpers import create_model, run_sequential_graph


async def run_team(api, truth):
    graph = StateGraph(MessagesState)

    def add_agent_node(name, *replies):
        llm = create_model(api.add_script(*replies))

        def run_node(state: MessagesState):
            return {"messages": [llm.invoke(state["messages"])]}

        graph.add_node(name, run_node, metadata={"agent_name": name})

    def route_review(state: MessagesState):
        return "releaser" if state["messages"][-1].content == "LGTM" else "coder"

    add_agent_node("coder", "def half(n): return n // 2", "def half(n): return n / 2")
    add_agent_node("reviewer", "That rounds odd numbers down.", "LGTM")
    add_agent_node("releaser", "Released half() in 1.1.")
    graph.add_edge(START, "coder").add_edge("coder", "reviewer")
    graph.add_conditional_edges("reviewer", route_review)
    await run_sequential_graph(graph.compile(name="review"), "Write half(n).", truth)
