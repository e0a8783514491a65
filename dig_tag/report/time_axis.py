"""The timeline's x axis: a non-linear time scale that widens bursts and shortens long gaps."""

from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any

from dig_tag.model.times import NANOSECONDS_PER_SECOND

type LogicalTime = tuple[int, int]  # A record's `seq`, and an index among that record's effects.
END_INDEX = 2**31  # The effect index of the end of a call or activation.

_LONG_GAP_FACTOR = 8  # A gap is long above this multiple of the 90th percentile.
# Both widths are multiples of the mean gap.
_LONG_GAP_WIDTH = 3
_GAP_PADDING = 0.6  # Added to every gap, so that simultaneous marks do not overlap.


class TimeAxis:
    """Maps logical times to x in [0, 1], evenly spaced if most of them have no timestamp."""

    def __init__(self, timestamps: dict[LogicalTime, int | None]) -> None:
        known = [timestamp for timestamp in timestamps.values() if timestamp is not None]
        self.is_timed = len(set(known)) > 1 and 2 * len(known) >= len(timestamps)
        if self.is_timed:
            filled = _fill_missing_timestamps(timestamps, min(known))
        else:
            filled = dict.fromkeys(timestamps, 0)
        order = sorted(filled, key=lambda time: (filled[time], time))
        self._timestamps = [filled[time] for time in order]

        gaps = [later - earlier for earlier, later in pairwise(self._timestamps)]
        positive_gaps = sorted(gap for gap in gaps if gap) or [1]
        percentile_90 = positive_gaps[(len(positive_gaps) - 1) * 9 // 10]
        threshold = max(_LONG_GAP_FACTOR * percentile_90, 5 * NANOSECONDS_PER_SECOND)
        mean_gap = fmean([gap for gap in gaps if gap <= threshold] or [0]) or 1
        widths = [
            (gap if gap <= threshold else _LONG_GAP_WIDTH * mean_gap) + _GAP_PADDING * mean_gap
            for gap in gaps
        ]
        total = sum(widths) or 1
        self._xs = [round(x / total, 7) for x in accumulate(widths, initial=0.0)][: len(order)]
        self._break_indices = [index for index, gap in enumerate(gaps) if gap > threshold]
        self.x = dict(zip(order, self._xs, strict=True))

    def to_dict(self, call_times: list[LogicalTime]) -> dict[str, Any]:
        """Return the axis as page data.

        A tick is (x, seconds since the start), or (x, call number) on an untimed axis. A break is
        a shortened gap, as (start x, end x, seconds).
        """
        xs, timestamps = self._xs, self._timestamps
        ticks: list[tuple[float, float]]
        if self.is_timed:
            ticks = [
                (x, round((timestamp - timestamps[0]) / NANOSECONDS_PER_SECOND, 3))
                for x, timestamp in zip(xs, timestamps, strict=True)
            ]
        else:
            ticks = [(self.x[time], number) for number, time in enumerate(sorted(call_times), 1)]
        breaks = [
            (
                xs[index],
                xs[index + 1],
                (timestamps[index + 1] - timestamps[index]) / NANOSECONDS_PER_SECOND,
            )
            for index in self._break_indices
        ]
        return {"timed": self.is_timed, "ticks": ticks, "breaks": breaks}


def _fill_missing_timestamps(
    timestamps: dict[LogicalTime, int | None], earliest: int
) -> dict[LogicalTime, int]:
    """Replace each missing timestamp with the latest start timestamp of the preceding records."""
    filled, latest = {}, earliest
    for time in sorted(timestamps):
        timestamp = timestamps[time]
        filled[time] = latest if timestamp is None else timestamp
        if time[1] != END_INDEX:
            latest = max(latest, filled[time])
    return filled
