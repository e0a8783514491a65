"""An editor uses two agents as tools, one after the other."""

from programs.openai_helpers import GroundTruthHooks, create_agent
from scripted_api import make_tool_call


async def run_team(api, truth):
    hooks = GroundTruthHooks(truth)
    researcher = create_agent("researcher", api.add_script("Apollo 11 landed in July 1969."))
    translator = create_agent("translator", api.add_script("Apollo 11 a aluni en juillet 1969."))
    editor = create_agent(
        "editor",
        api.add_script(
            make_tool_call("research", input="Find the date of the first Moon landing."),
            make_tool_call("translate", input="Put into French: Apollo 11 landed in July 1969."),
            "Voici : Apollo 11 a aluni en juillet 1969.",
        ),
        tools=[
            hooks.create_agent_tool(researcher, "research"),
            hooks.create_agent_tool(translator, "translate"),
        ],
    )
    await hooks.run_agent(editor, "Tell me in French when people first landed on the Moon.")
