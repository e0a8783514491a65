"""A planner fans out to three parallel reviewers, and a writer joins their findings."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from programs.langgraph_helpers import create_model


class ReviewState(TypedDict):
    question: str
    notes: Annotated[list[tuple[str, str]], operator.add]  # author and text
    answer: str


async def run_team(api, truth):
    findings = {
        "legal": "The lease allows a move from March.",
        "finance": "The move saves 8% a year.",
        "people": "Most staff would commute less.",
    }

    graph = StateGraph(ReviewState)

    def add_agent_node(name, reply, source_nodes):
        async def run_node(state: ReviewState):
            notes = [note for note in state["notes"] if note[0] in source_nodes]
            for author, _ in notes:
                truth.record_handoff(author, name)
            prompt = "\n".join([state["question"], *(text for _, text in notes)])
            answer = (await create_model(api.add_script(reply)).ainvoke(prompt)).content
            return {"answer": answer} if name == "writer" else {"notes": [(name, answer)]}

        # The GenAI instrumentation gives a node a span only if it has an `agent_name`.
        graph.add_node(name, run_node, metadata={"agent_name": name})

    add_agent_node("planner", "Check the lease, the cost and the commute.", [])
    add_agent_node("writer", "Yes: move in March.", findings)
    graph.add_edge(START, "planner")
    for name, finding in findings.items():
        add_agent_node(name, finding, ["planner"])
        graph.add_edge("planner", name)
    graph.add_edge(list(findings), "writer")

    truth.record_request("planner", question := "Should we move the office?")
    state = await graph.compile().ainvoke({"question": question, "notes": []})
    truth.record_answer("writer", state["answer"])
