"""An assistant has two agents as tools, and calls both at once."""

from langchain.agents import create_agent
from langchain_core.tools import tool
from programs.langgraph_helpers import create_model
from scripted_api import make_tool_call


def free_slots(day: str) -> str:
    """List a day's free hours."""
    return f"{day}: 10:00, 15:00"


async def run_team(api, truth):
    def create_agent_tool(name, agent):
        @tool(name, description=f"Ask {agent.name}.")
        async def delegate_job(job: str) -> str:
            truth.record_delegation("assistant", agent.name, job)
            state = await agent.ainvoke({"messages": [("user", job)]})
            truth.record_reply(agent.name, "assistant", result := state["messages"][-1].content)
            return result

        return delegate_job

    script = api.add_script(make_tool_call("free_slots", day="Friday"), "Booked Friday at 10:00.")
    calendar = create_agent(create_model(script), [free_slots], name="calendar_agent")
    mailer = create_agent(create_model(api.add_script("The agenda was sent.")), name="mailer")
    parallel_calls = make_tool_call("schedule", job="Book Friday.") + make_tool_call(
        "send_mail", job="Send Ana the agenda."
    )
    assistant = create_agent(
        create_model(
            api.add_script(
                parallel_calls, "You meet Ana on Friday at 10:00, and she has the agenda."
            )
        ),
        [create_agent_tool("schedule", calendar), create_agent_tool("send_mail", mailer)],
        name="assistant",
    )
    truth.record_request("assistant", request := "Set up a meeting with Ana.")
    state = await assistant.ainvoke({"messages": [("user", request)]})
    truth.record_answer("assistant", state["messages"][-1].content)
