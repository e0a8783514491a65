"""Helpers for the AutoGen programs. Each agent's model context gives the messages it received."""

from autogen_agentchat.agents import AssistantAgent
from autogen_core.models import UserMessage
from autogen_ext.models.openai import OpenAIChatCompletionClient
from opentelemetry import trace

MODEL_CAPABILITIES = {"vision": False, "function_calling": True, "json_output": False}


def create_model(script):
    info = MODEL_CAPABILITIES | {"structured_output": False, "family": "unknown"}
    return OpenAIChatCompletionClient(model="scripted", model_info=info, **script)


def create_agent(name, script, **options):
    return AssistantAgent(name, create_model(script), system_message=f"You are {name}.", **options)


async def run_task(team, request, truth):
    # Without an enclosing span, each message of AutoGen's runtime would start its own trace.
    with trace.get_tracer(__name__).start_as_current_span("chat"):
        result = await team.run(task=request)
    truth.record_request(result.messages[1].source, request)
    truth.record_answer(result.messages[-1].source, result.messages[-1].content)
    return result.messages


async def run_group_chat(team, members, request, truth):
    await run_task(team, request, truth)
    for member in members:
        for message in await member.model_context.get_messages():
            if isinstance(message, UserMessage) and message.source != "user":
                truth.record_message(message.source, member.name)
