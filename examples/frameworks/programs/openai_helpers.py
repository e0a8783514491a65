"""Helpers for the OpenAI Agents SDK programs. The SDK's run hooks record the ground truth."""

import json

from agents import Agent, OpenAIResponsesModel, RunHooks, Runner
from openai import AsyncOpenAI


def create_agent(name, script, **options):
    model = OpenAIResponsesModel("scripted", AsyncOpenAI(**script))
    return Agent(name, instructions=f"You are {name}.", model=model, **options)


class GroundTruthHooks(RunHooks):
    def __init__(self, truth):
        self.truth, self.agent_names_by_tool, self.agent_names_by_output = truth, {}, {}

    def create_agent_tool(self, agent, name):
        self.agent_names_by_tool[name] = agent.name
        return agent.as_tool(name, f"Ask {agent.name}.", hooks=self)

    async def run_agent(self, agent, request):
        self.truth.record_request(agent.name, request)
        result = await Runner.run(agent, request, hooks=self)
        self.truth.record_answer(result.last_agent.name, result.final_output)

    async def on_handoff(self, context, from_agent, to_agent):
        self.truth.record_handoff(from_agent.name, to_agent.name)

    async def on_agent_end(self, context, agent, output):
        # After a handoff, this is not the agent that the tool called.
        self.agent_names_by_output[output] = agent.name

    async def on_tool_start(self, context, agent, tool):
        if tool.name in self.agent_names_by_tool:
            job = json.loads(context.tool_arguments)["input"]
            self.truth.record_delegation(agent.name, self.agent_names_by_tool[tool.name], job)

    async def on_tool_end(self, context, agent, tool, result):
        if tool.name in self.agent_names_by_tool:
            self.truth.record_reply(self.agent_names_by_output[result], agent.name, result)
