"""Triage hands a customer to billing, which hands them on to refunds."""

from agents import function_tool
from programs.openai_helpers import GroundTruthHooks, create_agent
from scripted_api import make_tool_call


@function_tool
def find_charges(order: str) -> str:
    """List the charges for an order."""
    return f"Order {order} was charged 40 EUR twice."


async def run_team(api, truth):
    refunds = create_agent("refunds", api.add_script("The second charge of 40 EUR is refunded."))
    billing = create_agent(
        "billing",
        api.add_script(
            make_tool_call("find_charges", order="A17"), make_tool_call("transfer_to_refunds")
        ),
        tools=[find_charges],
        handoffs=[refunds],
    )
    triage = create_agent(
        "triage", api.add_script(make_tool_call("transfer_to_billing")), handoffs=[billing, refunds]
    )
    await GroundTruthHooks(truth).run_agent(triage, "I was charged twice for order A17.")
