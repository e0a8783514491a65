"""A group chat in which a model picks each speaker."""

from autogen_agentchat.conditions import TextMentionTermination
from autogen_agentchat.teams import SelectorGroupChat
from programs.autogen_helpers import create_agent, create_model, run_group_chat


async def run_team(api, truth):
    members = [
        create_agent(
            "chef", api.add_script("Risotto for twelve.", "Then lentil stew.", "Stew it is. DONE")
        ),
        create_agent("buyer", api.add_script("Saffron is over our budget.", "OK")),
        create_agent("dietitian", api.add_script("Lentils suit every guest's diet.")),
    ]
    speaker_script = api.add_script("chef", "buyer", "chef", "dietitian", "buyer", "chef")
    termination = TextMentionTermination("DONE")
    team = SelectorGroupChat(
        members, create_model(speaker_script), termination_condition=termination
    )
    await run_group_chat(team, members, "Choose a dish for Saturday.", truth)
