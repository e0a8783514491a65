"""Read LangSmith runs: rows, trees with `child_runs`, or `post` and `patch` operations."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from dig_tag.loaders.spans.span import (
    Span,
    SpanBatch,
    get_first_value,
    read_id,
    read_text,
    read_time,
    require_ids,
)
from dig_tag.loaders.spans.vendors import create_score_span, drop_empty_attributes
from dig_tag.model.values import serialize_json

_RUN_LIST_KEYS = ("runs", "child_runs", "post", "patch")


def is_langsmith_document(document: dict[str, Any]) -> bool:
    return (_is_feedback(document) and "trace_id" in document) or any(
        ("run_type" in run or "dotted_order" in run)
        and get_first_value(run, "id", "run_id") is not None
        for run in [document, *_get_nested_runs(document)[:1]]
    )


def _is_feedback(row: dict[str, Any]) -> bool:
    return "key" in row and "run_id" in row


def _get_nested_runs(item: dict[str, Any]) -> list[dict[str, Any]]:
    run_lists = [item[key] for key in _RUN_LIST_KEYS if isinstance(item.get(key), list)]
    return [run for runs in run_lists for run in runs if isinstance(run, dict)]


def read_documents(documents: Iterable[dict[str, Any]], batch: SpanBatch) -> None:
    runs: dict[str, dict[str, Any]] = {}
    rows = list(documents)
    for row in rows:
        rows += _get_nested_runs(row)
    for row in sorted(rows, key=lambda row: row.get("operation") == "patch"):
        if _is_feedback(row):
            continue
        if (run_id := get_first_value(row, "id", "run_id")) is not None or not _get_nested_runs(
            row
        ):
            fields = {key: value for key, value in row.items() if value is not None}
            runs.setdefault(serialize_json(run_id or len(runs)), {}).update(fields)
    for run in runs.values():
        batch.read_span(run.get("name"), partial(_read_run, run))
    trace_ids_by_run = {span.id: span.trace_id for span in batch.spans}
    feedback_keys = set()
    for row in rows:
        if _is_feedback(row):
            batch.read_span(row["key"], partial(_read_feedback, row, trace_ids_by_run))
            feedback_keys.add(serialize_json([row["run_id"], row["key"]]))
    for run in runs.values():  # A run row contains only the averages of its feedback.
        run_id, stats = get_first_value(run, "id", "run_id"), run.get("feedback_stats")
        for key in stats if isinstance(stats, dict) else ():
            if serialize_json([run_id, key]) not in feedback_keys:
                batch.read_span(key, partial(_read_feedback_average, run, key, trace_ids_by_run))


def _read_run(run: dict[str, Any]) -> Span:
    run_id, parent = get_first_value(run, "id", "run_id"), run.get("parent_run_id")
    # `dotted_order` starts with the root run's timestamp and id.
    root_id = read_text(run.get("dotted_order")).partition(".")[0].partition("Z")[2]
    extra = run.get("extra") or {}
    metadata = extra.get("metadata") or run.get("metadata") or {}
    token_details = run.get("prompt_token_details") or {}
    attributes = {
        "langsmith.span.kind": read_text(run.get("run_type")).lower() or "chain",
        "input.value": run.get("inputs"),
        "output.value": run.get("outputs"),
        "gen_ai.request.model": metadata.get("ls_model_name"),
        "gen_ai.usage.input_tokens": run.get("prompt_tokens") or None,
        "gen_ai.usage.output_tokens": run.get("completion_tokens") or None,
        "gen_ai.usage.cache_read.input_tokens": token_details.get("cache_read") or None,
        "gen_ai.usage.cost": run.get("total_cost"),
        "gen_ai.tool.call.id": extra.get("tool_call_id"),
        "session.id": get_first_value(metadata, "session_id", "thread_id", "conversation_id"),
        # The SDK copies its own settings from the environment into every run.
        "metadata": {
            key: value for key, value in metadata.items() if not key.startswith("LANGSMITH_")
        },
    }
    return Span(
        *require_ids(run.get("trace_id") or root_id or (None if parent else run_id), run_id),
        parent=read_id(parent, 8),
        name=read_text(run.get("name")),
        start=read_time(run.get("start_time")),
        end=read_time(run.get("end_time")),
        attributes=drop_empty_attributes(attributes),
        error=read_text(run.get("error")) or None,
        project=read_text(run.get("session_name") or metadata.get("LANGSMITH_PROJECT")) or None,
    )


def _read_feedback_average(run: dict[str, Any], key: str, trace_ids_by_run: dict[str, str]) -> Span:
    stats = run["feedback_stats"][key]
    row = {
        "run_id": get_first_value(run, "id", "run_id"),
        "key": key,
        "created_at": run.get("end_time"),
    }
    return _read_feedback(
        row | {"score": stats.get("avg"), "value": stats.get("values") or None}, trace_ids_by_run
    )


def _read_feedback(row: dict[str, Any], trace_ids_by_run: dict[str, str]) -> Span:
    trace_id = row.get("trace_id") or trace_ids_by_run.get(read_id(row["run_id"], 8) or "")
    return create_score_span(
        require_ids(trace_id, row["run_id"])[0],
        row.get("id"),
        row["run_id"],
        read_time(row.get("created_at")),
        name=row["key"],
        value=row.get("score"),
        label=row.get("value"),
        explanation=row.get("comment"),
        source=(row.get("feedback_source") or {}).get("type"),
    )
