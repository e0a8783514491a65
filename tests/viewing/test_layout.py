"""The report's time axis and rows, which need no database."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dig_tag.model.times import NANOSECONDS_PER_SECOND
from dig_tag.report.scene import pack_intervals
from dig_tag.report.time_axis import TimeAxis


def create_axis(*seconds):
    return TimeAxis(
        {
            (index, 0): second if second is None else second * NANOSECONDS_PER_SECOND
            for index, second in enumerate(seconds)
        }
    )


def test_long_gap_becomes_an_axis_break():
    axis = create_axis(*range(20), *range(86_400, 86_420))
    [(start, end, seconds)] = axis.to_dict([])["breaks"]
    assert (start, end, seconds) == (axis.x[19, 0], axis.x[20, 0], 86_381)
    assert end - start < 0.1


def test_axis_without_timestamps_is_evenly_spaced():
    axis = create_axis(None, 5, None, None, None)
    assert not axis.is_timed
    assert [axis.x[index, 0] for index in range(5)] == pytest.approx([0, 0.25, 0.5, 0.75, 1])


def test_record_without_a_timestamp_follows_all_earlier_records():
    axis = create_axis(1, 9, 4, None, 12)
    assert sorted(range(5), key=lambda index: axis.x[index, 0]) == [0, 2, 1, 3, 4]


@given(st.lists(st.none() | st.integers(0, 10**9), max_size=30))
def test_every_logical_time_has_a_distinct_x(seconds):
    xs = list(create_axis(*seconds).x.values())
    assert len(set(xs)) == len(seconds)
    assert all(0 <= x <= 1 for x in xs)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 10)), max_size=20))
def test_intervals_are_packed_without_overlap_on_the_fewest_levels(pairs):
    intervals = {str(index): (start, start + length) for index, (start, length) in enumerate(pairs)}
    levels = pack_intervals(intervals)
    for a, b in combinations(intervals, 2):
        assert (
            levels[a] != levels[b]
            or intervals[a][1] < intervals[b][0]
            or intervals[b][1] < intervals[a][0]
        )
    max_overlap = max(
        sum(start <= x <= end for start, end in intervals.values()) for x in range(61)
    )
    assert len(set(levels.values())) == max_overlap
