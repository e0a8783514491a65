"""Timestamps of transcript lines."""

import io

import pytest

from dig_tag.errors import BadInput
from dig_tag.loaders import Source
from dig_tag.loaders.sessions.lines import TranscriptLine
from dig_tag.model import times


def parse_line_timestamp(timestamp):
    source = Source("session.jsonl", io.BytesIO())
    return TranscriptLine({"timestamp": timestamp}, 1, source, None).parse_timestamp()


@pytest.mark.parametrize(
    "timestamp", ["2026-03-02T09:07:59.012Z", "2026-03-02T09:07:59.012345+01:00", 1772442479.5]
)
def test_timestamp_equals_that_of_the_general_parser(timestamp):
    assert parse_line_timestamp(timestamp) == times.parse_time(timestamp)


@pytest.mark.parametrize("timestamp", ["2026-13-02T09:07:59.012Z", "2026-03-02T09:07:60.012Z"])
def test_invalid_timestamp_is_rejected(timestamp):
    with pytest.raises(BadInput, match=r"line 1: .* is not an ISO 8601 time"):
        parse_line_timestamp(timestamp)
