"""A desk hands off to a lead, who asks two agents at once; one of them hands off in turn."""

from programs.openai_helpers import GroundTruthHooks, create_agent
from scripted_api import make_tool_call


async def run_team(api, truth):
    hooks = GroundTruthHooks(truth)
    dba = create_agent("Database Expert", api.add_script("An index was dropped on Monday."))
    logs = create_agent(
        "Log Reader", api.add_script(make_tool_call("transfer_to_database_expert")), handoffs=[dba]
    )
    metrics = create_agent("Metrics Reader", api.add_script("Latency tripled on Monday at 09:00."))
    parallel_calls = make_tool_call("logs", input="Read the error logs.") + make_tool_call(
        "metrics", input="Check latency."
    )
    lead = create_agent(
        "Incident Lead",
        api.add_script(parallel_calls, make_tool_call("transfer_to_desk")),
        tools=[hooks.create_agent_tool(logs, "logs"), hooks.create_agent_tool(metrics, "metrics")],
    )
    script = api.add_script(
        make_tool_call("transfer_to_incident_lead"), "An index is missing; we are on it."
    )
    lead.handoffs = [desk := create_agent("Desk", script, handoffs=[lead])]
    await hooks.run_agent(desk, "Why is the shop slow?")
