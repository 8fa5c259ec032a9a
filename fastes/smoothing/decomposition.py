"""The two halves of a classical decomposition, for one series: the trend, and the seasonal indices around it."""

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import shared
from fastes.jit.lanes import greatest


@shared
def centred_average(y: Floats, period: int, out: Floats) -> None:
    """The mean of one whole season around each point (2 x period if that is even). NaN unless all of it is known."""
    half, n = period // 2, len(y)
    ends = 0.0 if period % 2 else 0.5
    total, last_gap, until_fresh = 0.0, -1, 0
    for t in range(n):
        out[t] = np.nan
        if y[t] != y[t]:
            last_gap, until_fresh = t, 0
        first = t - 2 * half
        if first <= last_gap:
            continue
        if until_fresh:
            total += y[t] - y[first - 1]
        else:  # A running sum would carry the rounding error of one huge value for ever.
            total, until_fresh = 0.0, period
            for value in y[first : t + 1]:
                total += value
        until_fresh -= 1
        out[t - half] = (total - ends * (y[first] + y[t])) / period


@shared
def seasonal_indices(y: Floats, trend: Floats, period: int, multiplicative: bool, indices: Floats) -> None:
    """The mean of y - trend (or y / trend) at each phase, centred on 0 (or 1). A phase never seen is neutral."""
    mean, seen = 0.0, 0
    for phase in range(period):
        total, count = 0.0, 0
        for t in range(phase, len(y), period):
            rest = y[t] / trend[t] if multiplicative else y[t] - trend[t]
            if rest == rest:
                total, count = total + rest, count + 1
        indices[phase] = total / count if count else np.nan
        if count:
            mean, seen = mean + total / count, seen + 1
    mean /= greatest(seen, 1)
    for phase in range(period):
        if indices[phase] != indices[phase]:
            indices[phase] = 1.0 if multiplicative else 0.0
        else:
            indices[phase] = indices[phase] / mean if multiplicative else indices[phase] - mean


@shared
def is_seen(y: Floats, phase: int, period: int) -> bool:
    """Whether any season has a value at this phase."""
    while phase < len(y) and y[phase] != y[phase]:
        phase += period
    return phase < len(y)
