"""A lead gives one analyst two jobs at once, and for one of them the analyst asks a clerk."""

from programs.pydantic_helpers import add_delegation_tool, create_agent, run_agent
from scripted_api import make_tool_call


def choose_analyst_reply(request):
    if "2024" in request:
        return "2024 brought 3.1 million."
    if "ledger says" in request:
        return "2025 brought 3.9 million."
    return make_tool_call("ask_clerk", job="Fetch the latest ledger.")


async def run_team(api, truth):
    clerk = create_agent("clerk", api.add_script("The ledger says 3.9 million."))
    analyst = create_agent(
        "analyst", api.add_script(choose_analyst_reply, choose_analyst_reply, choose_analyst_reply)
    )
    parallel_calls = make_tool_call("analyse", job="Total 2024.") + make_tool_call(
        "analyse", job="Total 2025."
    )
    lead = create_agent("lead", api.add_script(parallel_calls, "Revenue grew by 0.8 million."))
    add_delegation_tool(lead, "analyse", analyst, truth)
    add_delegation_tool(analyst, "ask_clerk", clerk, truth)
    await run_agent(lead, "How much did revenue grow?", truth)
