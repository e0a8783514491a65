"""Confidence intervals for a mean score."""

import math
from collections.abc import Sequence
from random import Random
from statistics import NormalDist, fmean, quantiles

_Z_95 = NormalDist().inv_cdf(0.975)
_BOOTSTRAP_RESAMPLES = 2000


def compute_confidence_interval(scores: Sequence[float]) -> tuple[float | None, float | None]:
    """Return the 95% interval: Wilson's for scores of 0 or 1, else a percentile bootstrap."""
    n = len(scores)
    if n and set(scores) <= {0, 1}:
        p, z_squared = fmean(scores), _Z_95**2
        center, scale = p + z_squared / (2 * n), 1 + z_squared / n
        margin = _Z_95 * math.sqrt(p * (1 - p) / n + z_squared / (4 * n * n))
        return max(0, (center - margin) / scale), min(1, (center + margin) / scale)
    if n < 2:
        return None, None
    rng = Random(0)
    means = [fmean(rng.choices(scores, k=n)) for _ in range(_BOOTSTRAP_RESAMPLES)]
    cut_points = quantiles(means, n=40)
    return cut_points[0], cut_points[-1]
