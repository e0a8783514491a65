"""Generated OpenTelemetry traces of a team that delegates, with the expected delegation counts."""

import json
import random
import time
from collections import Counter

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks.workloads import generate_text

DELEGATES = {
    "lead": ("analyst", "engineer", "author"),
    "analyst": ("librarian",),
    "engineer": ("tester", "critic"),
    "author": ("critic", "librarian"),
}


class GeneratedTraces:
    """Spans in the GenAI conventions, each with about 650 bytes of content."""

    def __init__(self, trace_count, spans_per_trace=50, seed=0):
        self.rng, self.delegations, self.spans = random.Random(seed), Counter(), []
        start_ns = time.time_ns() - 6 * 3600 * 10**9
        for index in range(trace_count):  # About four traces overlap at any time.
            self.trace_id, self.now_ns = (
                self.rng.randbytes(16),
                start_ns + index * spans_per_trace * 50_000_000,
            )
            self._add_agent_spans("lead", b"", spans_per_trace)
        self.spans.sort(key=lambda span: span.end_time_unix_nano)  # The order of an SDK's export.

    def encode_requests(self, batch_size=512):
        return [
            encode_request(self.spans[i : i + batch_size])
            for i in range(0, len(self.spans), batch_size)
        ]

    def _add_agent_spans(self, name, parent, span_budget):
        span = self._start_span("invoke_agent", name, parent, {"gen_ai.agent.name": name})
        remaining = span_budget - 1
        while remaining > 0:
            usage = {"input_tokens": self.rng.randint(200, 3000), "output_tokens": 100}
            attributes = {f"gen_ai.usage.{key}": value for key, value in usage.items()}
            attributes |= {"gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4o-mini"}
            self._end_span(self._start_span("chat", "gpt-4o-mini", span.span_id, attributes))
            remaining -= 1
            if remaining > 5 and name in DELEGATES and self.rng.random() < 0.7:
                delegate, delegate_budget = (
                    self.rng.choice(DELEGATES[name]),
                    self.rng.randint(4, min(14, remaining - 2)),
                )
                tool = self._start_tool_span("delegate", span)
                self._add_agent_spans(delegate, tool.span_id, delegate_budget)
                self._end_span(tool)
                self.delegations[name, delegate] += 1
                remaining -= delegate_budget + 1
            elif remaining > 1:
                self._end_span(
                    self._start_tool_span(self.rng.choice(("search", "read", "calculate")), span)
                )
                remaining -= 1
        self._end_span(span)

    def _start_tool_span(self, name, parent):
        attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": self.rng.randbytes(8).hex()}
        return self._start_span("execute_tool", name, parent.span_id, attributes)

    def _start_span(self, operation, name, parent, attributes):
        input_text, output_text = (
            generate_text(self.rng, self.rng.randint(n, 3 * n)) for n in (220, 110)
        )
        if operation == "execute_tool":
            content = {
                "tool.call.arguments": {"request": input_text},
                "tool.call.result": {"text": output_text},
            }
        else:
            content = {
                "input.messages": build_messages("user", input_text),
                "output.messages": build_messages("assistant", output_text),
            }
        attributes |= {f"gen_ai.{key}": json.dumps(value) for key, value in content.items()}
        self.now_ns += 1_000_000
        span = Span(trace_id=self.trace_id, span_id=self.rng.randbytes(8), parent_span_id=parent)
        span.name, span.start_time_unix_nano = f"{operation} {name}", self.now_ns
        for key, value in (attributes | {"gen_ai.operation.name": operation}).items():
            field = "int_value" if isinstance(value, int) else "string_value"
            span.attributes.add(key=key, value={field: value})
        return span

    def _end_span(self, span):
        self.now_ns += self.rng.randint(20, 400) * 1_000_000
        span.end_time_unix_nano = self.now_ns
        self.spans.append(span)


def build_messages(role, text):
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


def encode_request(spans):
    message = ExportTraceServiceRequest()
    group = message.resource_spans.add()
    group.resource.attributes.add(key="service.name", value={"string_value": "team"})
    group.scope_spans.add().spans.extend(spans)
    return message.SerializeToString()
