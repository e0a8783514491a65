"""Helpers for the Pydantic AI programs. Each delegating tool records the ground truth."""

from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def create_agent(name, script, **options):
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(**script))
    return Agent(model, name=name, instructions=f"You are {name}.", **options)


def add_delegation_tool(caller, tool_name, callee, truth):
    @caller.tool(name=tool_name, description=f"Ask {callee.name}.")
    async def delegate_job(context: RunContext, job: str) -> str:
        truth.record_delegation(caller.name, callee.name, job)
        result = await callee.run(job, usage=context.usage)
        truth.record_reply(callee.name, caller.name, result.output)
        return result.output


async def run_agent(agent, request, truth):
    truth.record_request(agent.name, request)
    truth.record_answer(agent.name, (await agent.run(request)).output)
