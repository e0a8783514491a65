"""Determine the result or failure of a call, an agent or a job."""

from dig_tag.loaders.spans import messages
from dig_tag.loaders.spans.conventions import CONTROL_FLOW_EXCEPTION_PATTERN
from dig_tag.loaders.spans.span import read_text
from dig_tag.loaders.spans.step import SpanStep
from dig_tag.loaders.spans.structure import TraceJob
from dig_tag.model.records import Call, Event, Failure, Object
from dig_tag.model.times import NANOSECONDS_PER_SECOND

_MAX_CLOCK_SKEW_NS = NANOSECONDS_PER_SECOND


def is_agent_running(agent: SpanStep) -> bool:
    span = agent.span
    return (
        span.end is None
        and span.start is not None
        and span.error is None
        and not agent.output_payload
    )


def get_step_failure(step: SpanStep) -> Failure | None:
    message = step.span.error
    if message is None and not step.facts:
        return None
    error_type, message = step.facts.get("error_type"), step.facts.get("failed", message)
    if message is None and error_type is None:
        return None
    for event in step.span.events:
        if event.name == "exception":
            error_type = event.attributes.get("exception.type") or error_type
            message = message or read_text(event.attributes.get("exception.message"))
    failure = Failure(type=read_text(error_type) or "Error", message=message or "")
    is_control_flow = any(
        map(CONTROL_FLOW_EXCEPTION_PATTERN.match, (failure.type, failure.message))
    )
    return None if is_control_flow else failure


def ensure_returned_events(call: Call) -> list[Event]:
    if call.returned is None:
        call.returned = []
    return call.returned


def ensure_output_event(call: Call) -> Event:
    events = ensure_returned_events(call)
    if not events:
        events.append(Event(id=f"{call.id}/out", payload={}, at=call.ended_at or call.at))
    return events[-1]


def resolve_result_event(agent: SpanStep, call: Call, job: TraceJob | None) -> Event:
    """Return the result event of `agent`: the output of `call`, unless the spans contain more."""
    events = ensure_returned_events(call)
    # An event with an `origin` is a delegated job's prompt, not the call's output.
    last_output = events[-1] if events and events[-1].origin is None else None
    last_payload = last_output.payload if last_output else {}
    payload: Object = agent.output_payload or last_payload
    if (
        job
        and job.result_payload
        and job.result_payload.get("text") not in (None, payload.get("text"))
    ):
        payload = job.result_payload | ({"said": agent.output} if agent.output_payload else {})
    if job and job.tool and job.tool.output is not None:
        tool_payload = messages.build_message_payload(job.tool.output, "assistant")
        if not agent.output_payload and (call.kind != "model" or not last_payload):
            payload = tool_payload
        elif tool_payload != {"text": payload.get("text")}:
            payload = payload | {"returned": job.tool.output}
    if "text" not in payload and call.kind == "model" and "text" in last_payload:
        payload = {"text": last_payload["text"]} | payload
    if last_output and payload in (last_payload, {"text": last_payload.get("text")}):
        return last_output
    event_id = f"{agent.span.id}/result"
    events.append(Event(id=event_id, payload=payload, origin="agent", at=agent.span.end))
    return events[-1]


def is_job_awaited(job: TraceJob) -> bool:
    """Return whether the caller was still running when `job` ended."""
    caller = job.tool or job.caller
    caller_end = caller and not caller.inferred and caller.span.end
    return not caller_end or (job.last_agent.span.end or 0) <= caller_end + _MAX_CLOCK_SKEW_NS
