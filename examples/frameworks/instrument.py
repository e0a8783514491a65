"""Enable each framework's common instrumentations, and disable its own trace upload.

`run_one.py` calls `instrument_FRAMEWORK_INSTRUMENTATION` after it sets the tracer provider.
The imports are lazy, so a run loads only the instrumentation that it uses.
"""

import os

from opentelemetry import trace
lazy import langsmith
lazy from openinference.instrumentation.autogen_agentchat import AutogenAgentChatInstrumentor
lazy from openinference.instrumentation.langchain import (
    LangChainInstrumentor as OpenInferenceLangChain,
)
lazy from openinference.instrumentation.openai_agents import (
    OpenAIAgentsInstrumentor as OpenInferenceAgents,
)
lazy from openinference.instrumentation.pydantic_ai import OpenInferenceSpanProcessor
lazy from opentelemetry.instrumentation.genai.langchain import (
    LangChainInstrumentor as GenAILangChain,
)
lazy from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
lazy from opentelemetry.instrumentation.genai.openai_agents import (
    OpenAIAgentsInstrumentor as GenAIAgents,
)
lazy from opentelemetry.instrumentation.langchain import (
    LangchainInstrumentor as OpenLLMetryLangChain,
)
lazy from opentelemetry.instrumentation.openai_agents import (
    OpenAIAgentsInstrumentor as OpenLLMetryAgents,
)
lazy from pydantic_ai import Agent


def _enable_content_capture() -> None:
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"


def instrument_openai_openinference() -> None:
    OpenInferenceAgents().instrument(exclusive_processor=True)


def instrument_openai_openllmetry() -> None:
    OpenLLMetryAgents(replace_existing_processors=True).instrument()


def instrument_openai_genai() -> None:
    _enable_content_capture()
    GenAIAgents().instrument(disable_openai_trace_export=True)
    OpenAIInstrumentor().instrument()


def instrument_langgraph_openinference() -> None:
    langsmith.configure(enabled=False)
    OpenInferenceLangChain().instrument()


def instrument_langgraph_openllmetry() -> None:
    langsmith.configure(enabled=False)
    OpenLLMetryLangChain().instrument()


def instrument_langgraph_genai() -> None:
    langsmith.configure(enabled=False)
    _enable_content_capture()
    GenAILangChain().instrument()


def instrument_autogen_openinference() -> None:
    AutogenAgentChatInstrumentor().instrument()


def instrument_autogen_genai() -> None:
    """AutoGen emits agent and tool spans itself. The OpenAI client adds the model spans."""
    _enable_content_capture()
    OpenAIInstrumentor().instrument()


def instrument_pydantic_genai() -> None:
    Agent.instrument_all()


def instrument_pydantic_openinference() -> None:
    trace.get_tracer_provider().add_span_processor(OpenInferenceSpanProcessor())
    instrument_pydantic_genai()
