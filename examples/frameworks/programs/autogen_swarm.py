"""A swarm: a travel agent hands off to a refunder, who hands back."""

from autogen_agentchat.conditions import TextMentionTermination
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.teams import Swarm
from programs.autogen_helpers import create_agent, run_task
from scripted_api import make_tool_call


def refund(flight: str) -> str:
    """Refund a flight."""
    return f"Flight {flight} is refunded."


async def run_team(api, truth):
    script = api.add_script(
        make_tool_call("transfer_to_refunder"), "Your money is on its way. DONE"
    )
    travel = create_agent("travel", script, handoffs=["refunder"])
    script = api.add_script(
        make_tool_call("refund", flight="LH42"), make_tool_call("transfer_to_travel")
    )
    refunder = create_agent(
        "refunder", script, tools=[refund], handoffs=["travel"], max_tool_iterations=2
    )
    team = Swarm([travel, refunder], termination_condition=TextMentionTermination("DONE"))
    for message in await run_task(team, "Refund flight LH42.", truth):
        if isinstance(message, HandoffMessage):
            truth.record_handoff(message.source, message.target)
