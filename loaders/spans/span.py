"""The format-independent `Span`, and the conversions of its ids, times and values."""

import base64
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from dig_tag.model import times
from dig_tag.model.values import MAX_DEPTH, escape_surrogates, serialize_json

Attributes = dict[str, Any]
# Indexed by the value of OTLP's SpanKind enum.
SPAN_KINDS = ("internal", "internal", "server", "client", "producer", "consumer")
MAX_ID_LENGTH = 200
MAX_VALUE_DEPTH = MAX_DEPTH - 40  # Records nest a value inside a few more levels.
# The exceptions that a reader raises on JSON with an unexpected structure.
MALFORMED_INPUT_ERRORS = (
    ValueError,
    TypeError,
    AttributeError,
    LookupError,
    OverflowError,
    RecursionError,
)

_decode_json = msgspec.json.decode
_HEX_ID = re.compile(r"(?:0x)?([0-9a-f]+)", re.IGNORECASE)
_BASE64_ID_BY_SIZE = {
    8: re.compile(r"[\w+/-]{11}=", re.ASCII),
    16: re.compile(r"[\w+/-]{22}==", re.ASCII),
}


class SpanEvent(Struct, array_like=True, gc=False):
    name: str
    at: int | None = None
    attributes: Attributes = {}


class SpanLink(Struct, array_like=True, gc=False):
    trace_id: str
    id: str


class Span(Struct, omit_defaults=True, gc=False):
    """One span, as the readers return it and as the store keeps it.

    The field names and their order are the stored MessagePack encoding, and must not change. Ids
    are lower-case hex if possible, and otherwise the source's text. Times are nanoseconds since the
    epoch.
    """

    trace_id: str
    id: str
    parent: str | None = None
    name: str = ""
    kind: str = "internal"
    start: int | None = None
    end: int | None = None
    attributes: Attributes = {}
    events: list[SpanEvent] = []
    links: list[SpanLink] = []
    error: str | None = None  # The status message of a failed span, which may be empty.
    service: str | None = None
    project: str | None = None


class SpanSet(Struct):
    """The spans of one trace that one source contains."""

    trace_id: str
    format: str
    spans: list[Span]


class SpanBatch(NamedTuple):
    """The spans that were read, and an error message for each span that was rejected."""

    spans: list[Span]
    rejected: list[str]

    def merge_batch(self, other: SpanBatch) -> None:
        self.spans.extend(other.spans)
        self.rejected.extend(other.rejected)

    def read_span(self, name: object, parse_span: Callable[[], Span]) -> None:
        """Append the result of `parse_span`, or a rejection if span `name` is malformed."""
        try:
            self.spans.append(parse_span())
        except MALFORMED_INPUT_ERRORS as error:
            self.rejected.append(f"span {name!r:.80}: {describe_parse_error(error)}")


def describe_parse_error(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"nested more than {MAX_DEPTH} levels deep"
    return str(error) if isinstance(error, ValueError) else "a field has the wrong type"


def get_first_value(item: dict[str, Any], *keys: str) -> Any:
    """Return the value of the first of `keys` that is not None in `item`."""
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def group_spans_by_trace(spans: Iterable[Span], format: str) -> list[SpanSet]:
    traces: dict[str, list[Span]] = {}
    for span in spans:
        traces.setdefault(span.trace_id, []).append(span)
    return [SpanSet(trace_id, format, trace_spans) for trace_id, trace_spans in traces.items()]


def read_id(value: object, byte_count: int) -> str | None:
    """Normalise an id of `byte_count` bytes from hex, base64 or an integer to lower-case hex.

    Other text is kept, and an empty or all-zero id gives None.
    """
    if isinstance(value, int) and not isinstance(value, bool):
        value = f"0x{value % 256**byte_count if value < 0 else value:x}"
    if value is None:
        return None
    if not isinstance(value, str) or len(value) > MAX_ID_LENGTH:
        raise ValueError(
            f"invalid id {value!r:.40}: expected an integer or {MAX_ID_LENGTH} characters at most"
        )
    text = value.strip()
    is_decimal = text.isascii() and text.isdecimal()
    if is_decimal and len(text) > 2 * byte_count and int(text) < 256**byte_count:
        text = f"0x{int(text):x}"  # Too long for hex, so it is a quoted decimal integer.
    if hex_match := _HEX_ID.fullmatch(text):
        # Jaeger ids and integers omit leading zeros.
        is_unpadded = text[:2].lower() == "0x" or len(text) >= byte_count
        text = hex_match[1].lower().zfill(2 * byte_count if is_unpadded else 0)
        return text if text.strip("0") or not is_unpadded else None
    if _BASE64_ID_BY_SIZE[byte_count].fullmatch(text):
        # Ids use either the standard alphabet (MLflow) or the URL-safe one.
        raw = base64.b64decode(text.replace("-", "+").replace("_", "/"))
        return raw.hex() if any(raw) else None
    # Derived ids use "/" as the separator after a span id.
    return escape_surrogates(text).replace("/", "%2F") or None


def require_ids(trace_id: object, span_id: object) -> tuple[str, str]:
    normalised_trace_id, normalised_span_id = read_id(trace_id, 16), read_id(span_id, 8)
    if normalised_trace_id is None or normalised_span_id is None:
        raise ValueError(f"no {'trace' if normalised_trace_id is None else 'span'} id")
    return normalised_trace_id, normalised_span_id


def read_time(value: object, unit_ns: int | None = None) -> int | None:
    """Convert ISO 8601 text, or a count of `unit_ns` since the epoch, to nanoseconds.

    If `unit_ns` is None, it is inferred from the magnitude of `value`.
    """
    if isinstance(value, str) and value.strip():
        try:
            value = int(value)
        except ValueError:
            try:
                value = float(value)
            except ValueError:
                return times.parse_iso_time(str(value).upper().removesuffix(" UTC"))
    if not value or isinstance(value, str):
        return None
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"invalid timestamp {value!r:.40}")
    if unit_ns is None:
        unit_ns = next((unit for unit in (10**9, 10**6, 10**3) if value * unit < 10**20), 1)
    whole_units = math.floor(value)
    timestamp_ns = whole_units * unit_ns + round((value - whole_units) * unit_ns)
    return timestamp_ns if 0 < timestamp_ns < 2**63 else None


def read_kind(value: object) -> str:
    """Convert OTLP's enum value, or a name such as `SPAN_KIND_CLIENT` or `SpanKind.CLIENT`."""
    if isinstance(value, int) and 0 <= value < len(SPAN_KINDS):
        return SPAN_KINDS[value]
    name = re.split(r"[._]", str(value).lower())[-1]
    return name if name in SPAN_KINDS else "internal"


def read_text(value: object) -> str:
    return (
        ""
        if value is None
        else escape_surrogates(value)
        if isinstance(value, str)
        else serialize_json(value)
    )


def make_storable(value: Any, depth: int = 0) -> Any:
    """Replace each part of `value` that JSON or MessagePack cannot encode by its JSON text."""
    if isinstance(value, str):
        return escape_surrogates(value)
    if isinstance(value, dict | list):
        if depth >= MAX_VALUE_DEPTH:
            return serialize_json(value)
        if isinstance(value, list):
            return [make_storable(item, depth + 1) for item in value]
        return {
            escape_surrogates(key): make_storable(item, depth + 1) for key, item in value.items()
        }
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    return serialize_json(value) if isinstance(value, float) and not math.isfinite(value) else value


def decode_json_text(value: Any, allow_scalars: bool = False) -> Any:
    """Decode `value` if it is the JSON text of an object or array, and otherwise return it."""
    if type(value) is not str or not (allow_scalars or value.startswith(("{", "["))):
        return value
    try:
        decoded, limit = _decode_json(value), MAX_VALUE_DEPTH
        may_exceed_depth = len(value) > 2 * limit and value.count("{") + value.count("[") > limit
        return make_storable(decoded) if may_exceed_depth else decoded
    except ValueError, RecursionError:
        return value
