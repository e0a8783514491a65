"""A group chat: a writer, a fact checker and a critic take turns for two rounds."""

from autogen_agentchat.conditions import TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from programs.autogen_helpers import create_agent, run_group_chat
from scripted_api import make_tool_call


def height(tower: str) -> str:
    """Look up a tower's height."""
    return f"The {tower} is 330 m tall."


async def run_team(api, truth):
    members = [
        create_agent(
            "writer", api.add_script("Paris from 300 m up.", "All of Paris, from a 330 m tower.")
        ),
        create_agent(
            "checker",
            api.add_script(
                make_tool_call("height", tower="Eiffel Tower"), "It is 330 m.", "That is right."
            ),
            tools=[height],
            reflect_on_tool_use=True,
        ),
        create_agent("critic", api.add_script("Fix the figure and make it grander.", "APPROVED")),
    ]
    team = RoundRobinGroupChat(members, termination_condition=TextMentionTermination("APPROVED"))
    await run_group_chat(team, members, "Write a slogan for the Eiffel Tower.", truth)
