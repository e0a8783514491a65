"""Run one program: python run_one.py PROGRAM INSTRUMENTATION [OUTPUT_DIRECTORY]

Spans are sent to OTEL_EXPORTER_OTLP_ENDPOINT, and the ground truth is printed as JSON. Both are
also saved in OUTPUT_DIRECTORY, if it is given.
"""

import asyncio
import gzip
import json
import re
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import instrument
from google.protobuf.json_format import MessageToJson
from ground_truth import GroundTruth
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from scripted_api import ScriptedApi


def run_program(program: str, instrumentation: str, output_directory: str | None = None) -> None:
    provider = TracerProvider(resource=Resource({"service.name": program}))
    trace.set_tracer_provider(provider)
    getattr(instrument, f"instrument_{program.partition('_')[0]}_{instrumentation}")()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    provider.add_span_processor(SimpleSpanProcessor(memory_exporter := InMemorySpanExporter()))

    api, truth = ScriptedApi(), GroundTruth()
    asyncio.run(import_module(f"programs.{program}").run_team(api, truth))
    provider.shutdown()
    if any(api.scripts):
        sys.exit(f"{program} ended with unused script entries: {api.scripts}")

    spans = memory_exporter.get_finished_spans()
    traces = sorted({trace.format_trace_id(span.context.trace_id) for span in spans})
    counts = {"usage": api.usage, "tool_calls": api.tool_call_count}
    report = json.dumps(asdict(truth) | counts | {"traces": traces})
    print(report)
    if output_directory:
        text = MessageToJson(encode_spans(spans), indent=None, use_integers_for_enums=True)
        text = re.sub(r'/[^\s"\\]*/(site-packages|examples|lib/python[\d.]+)/', "", text)
        stem = Path(output_directory, f"{program}.{instrumentation}")
        Path(f"{stem}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        Path(f"{stem}.truth.json").write_text(report + "\n")


if __name__ == "__main__":
    run_program(*sys.argv[1:])
