"""The loaders of the span formats. Each returns one `SpanSet` for each trace in a source."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dig_tag.errors import BadInput
from dig_tag.loaders.base import Loader, NoRun
from dig_tag.loaders.source import Source
from dig_tag.loaders.spans import flat, jaeger, langfuse, langsmith, mlflow, otlp
from dig_tag.loaders.spans.span import (
    MALFORMED_INPUT_ERRORS,
    SpanBatch,
    SpanSet,
    describe_parse_error,
    group_spans_by_trace,
)

type JsonDocument = dict[str, Any]
_DETECTION_SAMPLE_SIZE = 20  # Documents to inspect. A Collector file may start with logs.


def _detect_format(is_match: Callable[[JsonDocument], bool], source: Source) -> bool:
    sample = zip(range(_DETECTION_SAMPLE_SIZE), source.items, strict=False)
    return any(isinstance(document, dict) and is_match(document) for _, (_, document) in sample)


def _iterate_documents(source: Source) -> Iterator[tuple[int, JsonDocument]]:
    for line, document in source.items:
        if not isinstance(document, dict):
            raise source.error(line, f"expected a JSON object, got {document!r:.40}")
        yield line, document


def _load_documents(
    read_document: Callable[[JsonDocument, SpanBatch], None], format: str, source: Source
) -> list[SpanSet]:
    combined = SpanBatch([], [])
    for line, document in _iterate_documents(source):
        batch = SpanBatch(combined.spans, [])
        try:
            read_document(document, batch)
        except BadInput as error:
            raise source.error(line, error) from None
        except MALFORMED_INPUT_ERRORS as error:
            cause = f"not in the {format} format ({describe_parse_error(error)})"
            raise source.error(line, cause) from None
        combined.rejected.extend(f"line {line}: {reason}" for reason in batch.rejected)
    return _create_span_sets(combined, format, source)


def _create_span_sets(batch: SpanBatch, format: str, source: Source) -> list[SpanSet]:
    if batch.rejected and not batch.spans:
        raise BadInput(f"{source.name}, {batch.rejected[0]}; no span could be read")
    if not batch.spans:
        raise NoRun(f"{source.name}: contains no spans")
    source.warnings += [f"{source.name}, {reason} (skipped)" for reason in batch.rejected]
    return group_spans_by_trace(batch.spans, format)


def _detect_otlp(source: Source) -> bool:
    return otlp.is_protobuf(source.data) or _detect_format(otlp.is_otlp_document, source)


def _load_otlp(source: Source) -> list[SpanSet]:
    if not otlp.is_protobuf(source.data):
        return _load_documents(otlp.read_document, "otlp", source)
    try:
        batch = otlp.read_protobuf_file(source.data)
    except BadInput as error:
        raise BadInput(f"{source.name}: {error}") from None
    return _create_span_sets(batch, "otlp", source)


def _load_langsmith(source: Source) -> list[SpanSet]:
    batch = SpanBatch([], [])
    langsmith.read_documents((document for _, document in _iterate_documents(source)), batch)
    return _create_span_sets(batch, "langsmith", source)


def _create_loader(
    format: str,
    is_match: Callable[[JsonDocument], bool],
    read_document: Callable[[JsonDocument, SpanBatch], None],
) -> Loader:
    return Loader(
        format, partial(_detect_format, is_match), partial(_load_documents, read_document, format)
    )


LOADERS = (
    Loader("otlp", _detect_otlp, _load_otlp),
    _create_loader("jaeger", jaeger.is_jaeger_document, jaeger.read_document),
    _create_loader("mlflow", mlflow.is_mlflow_document, mlflow.read_document),
    _create_loader("langfuse", langfuse.is_langfuse_document, langfuse.read_document),
    Loader("langsmith", partial(_detect_format, langsmith.is_langsmith_document), _load_langsmith),
    _create_loader("otel-spans", flat.is_flat_document, flat.read_document),
)
