"""The part of a series that the blend learns from: recent, after the product's launch, and without lone spikes."""

import numpy as np

from fastes.arrays import Floats
from fastes.kernels.compiling import shared
from fastes.kernels.lanes import greatest, least

SPIKE = 10.0  # Times the usual change, or eleven standard deviations of normal noise.
SPIKE_NEARBY = 4.0  # Times the changes just around it, so that fast growth is no spike.
FEWEST = 6  # Points that it takes to tell what is usual.
MOST_SPIKES = 3  # More than that are part of the series.


@shared
def find_start(y: Floats, memory: int) -> int:
    """Skip what lies over `memory` values back, and leading zeros beyond the longest later run of zeros."""
    start, known = len(y), 0
    while start > 0 and known < memory:
        start -= 1
        known += y[start] == y[start]
    launch, sales, run, longest = start, 0, 0, 0
    for t in range(start, len(y)):
        if abs(y[t]) > 0:
            launch, sales, run = launch if sales else t, sales + 1, 0
        elif sales and y[t] == 0:
            run += 1
            longest = max(longest, run)
    start = max(start, launch - longest) if sales > 1 else start  # One sale is no launch.
    while y[start] != y[start]:
        start += 1
    return start


@shared
def usual_change(y: Floats, lag: int) -> float:
    """The mean size of the changes over `lag` steps. Standing still, as intermittent demand does, is not counted."""
    total, count = 0.0, 0
    for t in range(lag, len(y)):
        change = abs(y[t] - y[t - lag])
        total, count = total + greatest(change, 0.0), count + (change > 0)
    return total / count if count else 0.0


@shared
def protrusion(y: Floats, t: int, lag: int) -> float:
    """How far a value lies outside the range of those `lag` steps to either side; NaN if neither is known."""
    before, after = y[t - lag] if t >= lag else np.nan, y[t + lag] if t + lag < len(y) else np.nan
    before = before if before == before else after
    return max(y[t] - greatest(after, before), least(after, before) - y[t])


@shared
def drop_spikes(y: Floats, period: int) -> int:
    """Turn into NaN each value that lies far outside its neighbours, unless much of that recurs one season away."""
    for dropped in range(MOST_SPIKES):
        spike, excess = 0, 0.0
        for t in range(len(y)):
            beside = protrusion(y, t, 1)
            if beside > excess:
                across = least(protrusion(y, t, period), beside)
                if across > max(excess, beside / 2):
                    spike, excess = t, across
        value, y[spike] = y[spike], np.nan
        usual, seasonal = usual_change(y, 1), usual_change(y, period)
        nearby = usual_change(y[max(spike - 3, 0) : spike + 4], 1)
        bar = SPIKE * seasonal if seasonal < usual else greatest(SPIKE * usual, SPIKE_NEARBY * nearby)
        lone_sale = usual == 0 and excess == value
        if len(y) - dropped < FEWEST or lone_sale or excess <= greatest(bar, 1e-9 * abs(value)):
            y[spike] = value
            return dropped
    return MOST_SPIKES
