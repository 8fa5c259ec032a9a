"""What the terms of one series are fitted around: a level smoothed from both sides, a repeating profile, and noise."""

import numpy as np

from fastes.base.arrays import Floats
from fastes.effects.workspace import TINY, Noise, Workspace
from fastes.jit.compiling import subroutine
from fastes.jit.lanes import WIDTH, broadcast, fma, greatest, lane_sum, least, load, sqrt

FLOOR = 0.05  # Of the usual mean, added to each row's: a sale after a long silence is no infinite surprise.
QUIET = 0.3  # Of the usual mean. See `Noise`.
LEAST_NOISE = 1e-5  # Of that floor: an exact pattern is not known without limit.
HIGHEST_CORRELATION = 0.98


@subroutine
def smooth_around(values: Floats, weights: Floats, n: int, span: float, out: Floats, scratch: Floats) -> None:
    """The neighbours' values over their weights, both fading with distance. A row has no say in its own result."""
    for t in range(n):
        out[t], scratch[t] = 0.0, TINY
    keep = 1 - 1 / span
    earlier = earlier_weight = later = later_weight = 0.0
    for t in range(n):  # From both ends at once, since each sum must wait for its last step.
        out[t], scratch[t] = out[t] + earlier, scratch[t] + earlier_weight
        earlier, earlier_weight = fma(earlier, keep, values[t]), fma(earlier_weight, keep, weights[t])
        back = np.uint64(n - 1 - t)
        out[back], scratch[back] = out[back] + later, scratch[back] + later_weight
        later, later_weight = fma(later, keep, values[back]), fma(later_weight, keep, weights[back])
    for t in range(n):
        out[t] /= scratch[t]


@subroutine
def update_profile(space: Workspace, n: int, period: int) -> None:
    """Each phase's values, over what the level and the terms expect of them."""
    seen, expected = space.phase_seen, space.phase_expected
    for phase in range(period):
        seen[phase] = expected[phase] = TINY
    for first in range(0, n, period):
        for phase in range(least(period, n - first)):
            t = np.uint64(first + phase)
            seen[phase] += space.y[t]
            expected[phase] += space.level[t] * space.exposure[t]
    for phase in range(period):
        seen[phase] /= expected[phase]
    for first in range(0, n, period):
        for phase in range(least(period, n - first)):
            space.profile[np.uint64(first + phase)] = seen[phase]


@subroutine
def update_baseline(space: Workspace, n: int, span: float, period: int) -> None:
    """The level, then the profile, then each row's mean."""
    exposure, profile, level, mean = space.exposure, space.profile, space.level, space.mean
    for t in range(n):
        mean[t] = exposure[t] * profile[t]
    smooth_around(space.y, mean, n, span, level, space.scratch)
    if period > 1:
        update_profile(space, n, period)
    for t in range(n):
        mean[t] = level[t] * exposure[t] * profile[t]


@subroutine
def measure_noise(space: Workspace, n: int, unit: float) -> Noise:
    """From the Pearson errors of the rows that have a mean."""
    total = known = broadcast(0.0)
    for at in range(0, n, WIDTH):
        mean = load(space.mean, at)
        total, known = total + mean, known + least(mean * 1e200, 1.0)
    count = greatest(lane_sum(known), 1.0)
    floor = FLOOR * lane_sum(total) / count + TINY

    errors = space.scratch
    for t in range(n + WIDTH):
        errors[t] = (space.y[t] - space.mean[t]) / sqrt(space.mean[t] + floor)
    squares = products = raw_squares = broadcast(0.0)
    for at in range(0, n, WIDTH):
        error, raw = load(errors, at), load(space.y, at) - load(space.mean, at)
        raw_squares = fma(raw, raw, raw_squares)
        squares, products = fma(error, error, squares), fma(error, load(errors, at + 1), products)
    sum_of_squares = lane_sum(squares) + TINY
    dispersion = sum_of_squares / greatest(count - 2, 0.5) + floor * unit * unit * LEAST_NOISE
    correlation = least(greatest(lane_sum(products) / sum_of_squares, 0.0), HIGHEST_CORRELATION)
    busy_dispersion = greatest(lane_sum(raw_squares) / (lane_sum(total) + TINY), dispersion)
    return Noise(dispersion, busy_dispersion, correlation, floor * (QUIET / FLOOR))
