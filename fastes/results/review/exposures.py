"""Exposures: beside each value, how much its step should sell for each unit of the level.

They hold the known effects and the weekdays. An exposure of 0 marks a step that tells nothing: missing, closed, or
accounted for already. A value is judged as `y / exposure`, and several as the sum of one over the sum of the other.
"""

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import subroutine

CLOSED = 0.15  # A step that should sell less than this share of the usual is as good as closed.
CYCLES_KEPT = 26  # Weeks from which the weekdays' indices are taken.


@subroutine
def level_of(y: Floats, exposures: Floats, first: int, last: int) -> float:
    """From step `first` up to `last`. NaN if none of them tells anything."""
    total = exposure = 0.0
    for t in range(max(first, 0), last):
        if exposures[t] > 0:
            total, exposure = total + y[t], exposure + exposures[t]
    return total / exposure


@subroutine
def mean_exposure(exposures: Floats, first: int, last: int) -> float:
    total = count = 0.0
    for t in range(max(first, 0), last):
        total, count = total + exposures[t], count + (exposures[t] > 0)
    return total / count


@subroutine
def apply_week(y: Floats, week: int, end: int, exposures: Floats) -> None:
    """Multiply by the seasonal indices of a short cycle, as they were before step `end`."""
    first = max(end - CYCLES_KEPT * week, 0)
    level = level_of(y, exposures, first, end)
    for phase in range(first, first + week):
        total = exposure = 0.0
        for t in range(phase, end, week):
            if exposures[t] > 0:
                total, exposure = total + y[t], exposure + exposures[t]
        index = total / exposure / level
        for t in range(phase % week, len(y), week):
            exposures[t] = exposures[t] * index if index > CLOSED else 0.0


@subroutine
def apply_year(y: Floats, exposures: Floats, lag: int, first: int, seasonal: Floats) -> None:
    """From step `first`, exposures that also follow the values of `lag` steps before. They are 0 where it sold none."""
    for t in range(max(first, 0), len(y)):
        is_known = t >= lag and exposures[t - lag] > 0 and y[t - lag] > 0
        seasonal[t] = exposures[t] * y[t - lag] / exposures[t - lag] if is_known else 0.0


@subroutine
def mean_of(y: Floats, first: int, last: int) -> float:
    """Of the known values, whatever their exposure."""
    total = count = 0.0
    for t in range(max(first, 0), min(last, len(y))):
        if not np.isnan(y[t]):
            total, count = total + y[t], count + 1
    return total / count
