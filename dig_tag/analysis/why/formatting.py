"""Formatting one step, input, work summary or piece of evidence as a string."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from dig_tag.analysis.printing import (
    format_count,
    format_inline,
    format_list,
    format_location,
    join_fields,
    quote_text,
    truncate_text,
)
from dig_tag.analysis.why.model import (
    AssessedEvidence,
    Attribution,
    CollapsedSteps,
    LineageStep,
    ReceivedEvent,
    WorkSummary,
)

_VERDICT_MARKERS = {"pass": "✓ pass", "fail": "✗ fail", "unknown": "? unclear", None: "• note"}
_VERDICT_WORDS: dict[str | None, str] = {"pass": "passed", "fail": "failed"}
_WEB_TOOLS = {
    ("fetch", "fetches"): re.compile(r"^(web_?)?fetch(_?url)?$", re.IGNORECASE),
    ("web search", "web searches"): re.compile(r"^web_?search", re.IGNORECASE),
}
_MARKDOWN_SYNTAX = re.compile(  # Headings, fences, bold and links.
    r"^#{1,6} |^```\w*$|\*\*([^\s/*][^*\n]*)\*\*|(?<![\w\]])\[([^][\n]+)\]\([^()\s]*/[^()\s]*\)",
    re.MULTILINE,
)
_MAX_PATH_LENGTH = 30
_SHORT_ID = re.compile(r"[^/]{1,14}")
_UNLABELLED_KEYS = ("status", "answer", "result", "text", "summary")


def format_quotation(value: Any, width: int) -> str:
    """Quote prose without its Markdown syntax. JSON is not quoted."""
    if not isinstance(value, str):
        return truncate_text(value, width)
    text = _MARKDOWN_SYNTAX.sub(r"\1\2", value[:4000]).strip()
    return quote_text(text, width) if text and text[0] != "{" else truncate_text(text, width)


def format_state(value: Any) -> str:
    """Format a state or payload as `key: value` pairs."""
    if not isinstance(value, dict) or not value:
        return format_inline(value)
    return join_fields([_format_state_field(key, item) for key, item in value.items()])


def _format_state_field(key: str, value: Any) -> str:
    if key in _UNLABELLED_KEYS and isinstance(value, str):
        return format_inline(value)
    text = "null" if value is None else format_inline(value, 500) or '""'
    return f"{key}: {text}"


def format_step(step: LineageStep, detail: bool) -> str:
    if step.op is None:
        return f"{step.version} was given to the run"
    inputs = format_list(step.inputs, len(step.inputs) if detail else 4)
    operation = f"{step.version} = {step.op.upper()} {inputs}".rstrip()
    if step.branched:
        operation += " (a branch)"
    attribution = [step.agent, f"activation {step.activation}", f"call {step.call}"]
    return join_fields([operation, *attribution, format_location(step.file, step.line)])


def format_collapsed_steps(steps: CollapsedSteps) -> str:
    ops = ", ".join(f"{number:,} {op.upper()}" for op, number in steps.ops.items())
    span = steps.newest if steps.left_out == 1 else f"{steps.newest} back to {steps.oldest}"
    return f"{format_count(steps.left_out, 'version')} left out, {span} ({ops})"


def format_inputs(attribution: Attribution, width: int, detail: bool) -> str:
    """Format the newest inputs of an activation, and refer to the others."""
    shown = attribution.received if detail else attribution.received[-2:]
    text_width = 62 if detail else min(62, width - 28)
    phrases = [_format_input(event, text_width, detail) for event in shown]
    if omitted_count := len(attribution.received) - len(shown):
        phrases.append(format_count(omitted_count, "more event"))
    if attribution.continues:
        phrases.append(f"all that {format_list(attribution.continues)} had")
    return "; ".join(phrases)


def summarize_inputs(attribution: Attribution, agents: list[str], width: int) -> str:
    """Like `format_inputs`, but only count the events from `agents`, which are shown elsewhere."""
    senders = [event.sender for event in attribution.received if event.sender in agents]
    external = [event for event in attribution.received if event.sender not in agents]
    phrases = [
        f"{format_count(len(senders), 'event')} from {format_list(senders)}" if senders else "",
        format_inputs(replace(attribution, received=external), width, detail=False),
    ]
    return "; ".join(filter(None, phrases))


def _shorten_path(path: str) -> str:
    if len(path) <= _MAX_PATH_LENGTH or "/" not in path:
        return path
    return "…/" + path.rpartition("/")[2]


def _format_input(event: ReceivedEvent, width: int, detail: bool) -> str:
    is_task_state = event.origin == "tag" and event.text.startswith("{")
    text = "task state" if is_task_state else format_quotation(event.text, width)
    id = f" ({event.event})" if detail or _SHORT_ID.fullmatch(event.event) else ""
    return f"{text} from {event.sender}{id}"


def format_writes(resources: list[str], max_items: int, brief: bool = False) -> str:
    commits = [name.removeprefix("commit:")[:7] for name in resources if name.startswith("commit:")]
    files = [name for name in resources if not name.startswith("commit:")]
    short_paths = [_shorten_path(name) for name in files]
    if brief and len(set(short_paths)) == len(set(files)):
        files = short_paths
    phrases = [f"wrote {format_list(files, max_items)}"] if files else []
    if commits:
        noun = "commits" if len(commits) > 1 else "commit"
        phrases.append(f"{noun} {format_list(commits, max(max_items, 3))}")
    return "; ".join(phrases)


def format_write_counts(resources: list[str]) -> str:
    kinds = Counter("commit" if name.startswith("commit:") else "file" for name in resources)
    return ", ".join(format_count(kinds[kind], kind) for kind in ("file", "commit") if kinds[kind])


def format_work(
    work: WorkSummary, evidence: list[AssessedEvidence], max_items: int, brief: bool
) -> str:
    """With `brief`, paths are shortened, and tools are listed only if there is nothing else."""
    phrases = [format_writes(work.wrote, max_items, brief), *_format_last_checks(evidence)]
    tools, failure_count = Counter(work.tools), sum(work.failed.values())
    for nouns, pattern in _WEB_TOOLS.items():
        if names := [name for name in tools if pattern.search(name)]:
            web_failures = sum(work.failed.get(name, 0) for name in names)
            failure_count -= web_failures
            phrase = format_count(sum(tools.pop(name) for name in names), *nouns)
            phrases.append(f"{phrase}, {web_failures} failed" if web_failures else phrase)
    if tools and not (brief and any(phrases)):
        labels = (
            truncate_text(name, 40) + (f" ({number:,})" if number > 1 else "")
            for name, number in tools.most_common()
        )
        phrases.append(f"called {format_list(labels, max_items)}")
    if failure_count:
        phrases.append(f"{format_count(failure_count, 'call')} failed")
    return "; ".join(filter(None, phrases))


def _format_last_checks(evidence: list[AssessedEvidence]) -> list[str]:
    verdicts = {
        format_inline(kind): item.verdict
        for item in evidence
        if (kind := item.get_payload_field("check"))
    }
    return [f"{kind} {_VERDICT_WORDS.get(v, 'unclear')}" for kind, v in verdicts.items()]


def format_evidence(
    evidence: AssessedEvidence, version: str | None, width: int, detail: bool
) -> tuple[str, str]:
    """Return a verdict marker and a description. `version` is mentioned unless it is None."""
    marker = _VERDICT_MARKERS.get(evidence.verdict, _VERDICT_MARKERS[None])
    text_width = 400 if detail else width - 24
    if reaction := evidence.get_payload_field("reaction"):
        marker, tool = "✗ user", evidence.get_payload_field("tool")
        text = format_inline(reaction) + (f" {format_inline(tool)}" if tool else "")
    elif command := evidence.get_payload_field("command"):
        summary = truncate_text(evidence.get_payload_field("summary"), 400 if detail else 60)
        text = f"`{truncate_text(command, text_width)}`" + (f": {summary}" if summary else "")
    else:
        payload = truncate_text(format_state(evidence.payload), text_width)
        text = truncate_text(evidence.source, 40) + (f": {payload}" if payload else "")
    notes = [
        evidence.agent if evidence.agent != evidence.source else None,
        format_location(evidence.file, evidence.line),
        version and f"on {version}",
        "on the run" if evidence.version is None else None,
        evidence.when and f"run for {evidence.when} work",
        evidence.evidence if detail else None,
    ]
    if any(notes):
        text += f" ({', '.join(filter(None, notes))})"
    if evidence.changed_in:
        text += f" [older version: {evidence.changed_in} differs]"
    elif files := evidence.written_since:
        more = " and more" if len(files) > 1 else ""
        text += f" [older version: {_shorten_path(files[0])}{more} written since]"
    return f"{marker} ", text
