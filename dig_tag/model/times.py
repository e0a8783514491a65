"""Times as sources spell them, to and from exact nanoseconds since the epoch."""

import math
import re
from datetime import UTC, datetime, timedelta

from dig_tag.errors import BadInput

NANOSECONDS_PER_SECOND = 10**9

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS_BY_UNIT = {
    name: seconds
    for names, seconds in (
        ("s sec second seconds", 1),
        ("min minute minutes", 60),
        ("h hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for name in names.split()
}
_FRACTION = re.compile(r"(?<=\d\d)[.,](\d+)")


def from_seconds(seconds: float) -> int:
    if not abs(seconds) < 2**63 / NANOSECONDS_PER_SECOND - 1:  # written so that NaN fails too
        raise ValueError(f"{seconds} is not a time in seconds since the epoch")
    whole = math.floor(seconds)
    return whole * NANOSECONDS_PER_SECOND + round((seconds - whole) * NANOSECONDS_PER_SECOND)


def parse_iso_time(text: str) -> int:
    """An ISO 8601 time, to the nanosecond. One without an offset is UTC."""
    moment = datetime.fromisoformat(text.strip().upper())
    moment = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC)
    fraction = _FRACTION.search(text)
    nanoseconds = int(fraction[1][:9].ljust(9, "0")) if fraction else 0
    return from_seconds((moment - _EPOCH) // timedelta(seconds=1)) + nanoseconds


def parse_time(value: object) -> int:
    """ISO 8601 text, or seconds since the epoch."""
    if isinstance(value, str):
        return parse_iso_time(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return from_seconds(value)
    raise ValueError(f"{value!r} is not a time")


def parse_time_or_age(text: str) -> int:
    """As a person types it: an age such as `7d`, or ISO 8601, local unless it says otherwise."""
    if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", text.strip().lower()):
        amount, unit = float(age[1]), age[2]
        if unit == "m":
            raise BadInput(
                f"the unit of {text!r} is ambiguous; write {amount:g}min for minutes, "
                f"or {amount * 30:g}d for months of 30 days"
            )
        if unit not in _SECONDS_BY_UNIT:
            raise BadInput(f"the unit of {text!r} is not one of s, min, h, d and w")
        return from_seconds(datetime.now(UTC).timestamp() - amount * _SECONDS_BY_UNIT[unit])
    return from_seconds(datetime.fromisoformat(text.strip().upper()).timestamp())


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time // 1000)


def format_iso_time(time: int) -> str:
    seconds, nanoseconds = divmod(time, NANOSECONDS_PER_SECOND)
    fraction = f".{nanoseconds:09}".rstrip("0").rstrip(".")
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}{fraction}Z"
