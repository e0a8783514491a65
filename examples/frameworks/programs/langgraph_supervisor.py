"""A supervisor passes control to two workers in turn, and each passes it back."""

from langchain.agents import create_agent
from langgraph_supervisor import create_supervisor
from programs.langgraph_helpers import create_model, run_sequential_graph
from scripted_api import make_tool_call


def headcount(office: str) -> int:
    """Look up how many people work in an office."""
    return {"Oslo": 120, "Lima": 45}[office]


async def run_team(api, truth):
    lookups = make_tool_call("headcount", office="Oslo") + make_tool_call(
        "headcount", office="Lima"
    )
    researcher = create_agent(
        create_model(api.add_script(lookups, "Oslo has 120 people and Lima has 45.")),
        [headcount],
        name="researcher",
    )
    analyst = create_agent(create_model(api.add_script("120 and 45 make 165.")), name="analyst")
    script = api.add_script(
        make_tool_call("transfer_to_researcher"),
        make_tool_call("transfer_to_analyst"),
        "We employ 165 people.",
    )
    team = create_supervisor([researcher, analyst], model=create_model(script)).compile()
    await run_sequential_graph(team, "How many people do we employ in Oslo and Lima?", truth)
