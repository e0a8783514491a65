"""A planner delegates to a flight finder and then to a hotel finder."""

from programs.pydantic_helpers import add_delegation_tool, create_agent, run_agent
from scripted_api import make_tool_call


def fares(to: str) -> str:
    """Look up the fares to a city."""
    return f"{to}: 90 EUR at 07:10, 140 EUR at 12:30"


async def run_team(api, truth):
    flights = create_agent(
        "flights",
        api.add_script(make_tool_call("fares", to="Rome"), "The 07:10 costs 90 EUR."),
        tools=[fares],
    )
    hotels = create_agent("hotels", api.add_script("Hotel Aurora costs 110 EUR."))
    planner = create_agent(
        "planner",
        api.add_script(
            make_tool_call("find_flight", job="Find the cheapest flight to Rome."),
            make_tool_call("find_hotel", job="Find a room in Rome for one night."),
            "Take the 07:10 and stay at Hotel Aurora: 200 EUR in all.",
        ),
    )
    add_delegation_tool(planner, "find_flight", flights, truth)
    add_delegation_tool(planner, "find_hotel", hotels, truth)
    await run_agent(planner, "Plan a cheap night in Rome.", truth)
