"""The blend's seasonal patterns: classical seasonal indices, shrunk towards zero as far as they look like noise.

They are taken from the series without its jumps. A phase that has never sold may be closed.
"""

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.smoothing.decomposition import centred_average, fill_gaps, fit_line, seasonal_indices
from fastes.smoothing.recursion import next_phase

JUMP = 4.0  # Mean absolute surprises, from which a surprise begins to count as a jump. At twice that, all of it does.
FEWEST = 6  # Values that it takes to tell a jump.
CLOSED_ODDS = 0.002  # That a phase is closed, before the data is seen.
NEAR_ZERO, AS_ZERO = 0.15, 0.001  # Under these shares of the usual, a value counts partly as zero, and wholly.
SHRINKAGE = 0.8  # The share of the indices' noise that is shrunk away. The weights discount the rest.
LONG = 40  # From weeks in a year on, neighbouring phases are alike.
SMOOTHING_PARTS = 24  # A long season is also smoothed over a 24th of its length, or at least over seven steps.


@inlined
def find_open(y: Floats, period: int, is_open: Floats, means: Floats) -> float:
    """For each step, the chance that its phase ever sells. Also each phase's mean size; returns that of the open."""
    sales = chances = total = 0.0
    for phase in range(period):
        size, sold, known = 0.0, 0, 0
        for t in range(phase, len(y), period):
            size, sold, known = size + greatest(abs(y[t]), 0.0), sold + (abs(y[t]) > AS_ZERO), known + (y[t] == y[t])
        means[phase], is_open[phase], selling = size / greatest(known, 1), known, least(size / NEAR_ZERO, 1.0)
        sales, chances, total = sales + sold * selling, chances + known * selling, total + size
    silence = log(1 - sales / (chances + 0.25))
    for phase in range(period):
        known = is_open[phase]
        idle = greatest(1 - means[phase] * known / NEAR_ZERO, 0.0) * (known > 1)
        closed = CLOSED_ODDS / (CLOSED_ODDS + exp(known * silence)) if idle else 0.0
        is_open[phase] = 1 - idle * least(greatest(1.04 * closed - 0.02, 0.0), 1.0)
    for t in range(period, len(is_open)):
        is_open[t] = is_open[t - period]
    return total / greatest(chances, 1.0)


@inlined
def find_surprises(z: Floats, period: int, surprises: Floats) -> None:
    """Each change less the usual one at its phase: the mean without the extremes. Of two, zero is a third."""
    for phase in range(1, period + 1):
        total, count, lowest, highest = 0.0, 0, np.inf, -np.inf
        for t in range(phase, len(z), period):
            change = z[t] - z[t - 1]
            if change == change:
                total, count = total + change, count + 1
                lowest, highest = least(change, lowest), greatest(change, highest)
        usual = (total - lowest - highest) / (count - 2) if count > 2 else least(greatest(lowest, 0.0), highest)
        for t in range(phase, len(z), period):
            surprises[t] = z[t] - z[t - 1] - usual


@subroutine
def mean_size(surprises: Floats, limit: float) -> float:
    """Of those that are not zero. Their weight falls from the limit on, and is gone at twice that."""
    total, count, steepness = 0.0, 1e-9, 1 / limit
    for surprise in surprises:
        size = greatest(abs(surprise), 0.0)
        weight = least(greatest(2 - size * steepness, 0.0), 1.0) * (size > 1e-13)
        total, count = total + weight * size, count + weight
    return total / greatest(count, 1.0)


@subroutine
def remove_jumps(z: Floats, period: int, smooth: Floats) -> tuple[float, float, float]:
    """Fill `smooth`. Returns the usual size of a surprise, how lately it jumped, from 0 to 1, and the jumps' sum."""
    find_surprises(z, period, smooth)
    surprises, lately, jumped, total = smooth[1 : len(z)], 0.0, 0.0, 0.0
    for surprise in surprises:
        total += greatest(abs(surprise), 0.0)
    usual = mean_size(surprises, JUMP * mean_size(surprises, total / 3 if len(z) >= FEWEST else np.inf))
    limit = JUMP * usual + 1e-12 if len(z) >= FEWEST else np.inf
    smooth[0] = z[0]
    for t in range(1, len(z)):
        if abs(smooth[t]) > limit:
            share = least(abs(smooth[t]) / limit - 1, 1.0)
            jumped, lately = jumped + share * smooth[t], greatest(share * 3 / (2 + len(z) - t), lately)
        smooth[t] = z[t] - jumped
    return usual, lately, jumped


@subroutine
def shrink(indices: Floats, noise: float) -> float:
    """Scale centred indices by the share of their variance that is not noise, and return that share."""
    variance = 0.0
    for value in indices:
        variance += value * value / len(indices)
    share = 1 - noise / variance if variance > noise else 0.0
    for phase in range(len(indices)):
        indices[phase] *= share
    return share


@inlined
def remove_season(z: Floats, period: int, pattern: Floats, work: Floats) -> tuple[float, float]:
    """Move a season out of `z` and into `pattern`, which runs on into the future.

    Returns the degrees of freedom that it took, and its variance.
    """
    n, half = len(z), period // 2
    filled, trend, indices = work[:n], work[n : 2 * n], work[2 * n : 2 * n + period]
    fill_gaps(z, period, filled)
    centred_average(filled, period, trend)
    slope = fit_line(trend)[1]
    for k in range(1, half + 1):
        trend[half - k], trend[n - half - 1 + k] = trend[half] - k * slope, trend[n - half - 1] + k * slope
    seasonal_indices(z, trend, period, False, indices)

    squares, products, before, count, phase = 1e-300, 0.0, 0.0, 0, 0
    for t in range(n):
        if z[t] == z[t]:
            residual = z[t] - trend[t] - indices[phase]
            squares, products, before, count = squares + residual**2, products + residual * before, residual, count + 1
        phase = next_phase(phase, period)
    noise = SHRINKAGE * squares / greatest(count - period, 1) * period / count

    reach, smooth, freedom = greatest(period // (2 * SMOOTHING_PARTS), 3) if period > LONG else 0, filled[:period], 0.0
    width, correlation = 2 * reach + 1, greatest(products / squares, 0.0)
    # Neighbouring phases average their noise away, unless they share it, as hours share the weather.
    smooth_noise = noise * (1 + (width - 1) * correlation**2) / width if reach else 0.0
    if reach:
        total = 0.0
        for phase in range(-reach, reach + 1):
            total += indices[phase]
        for phase in range(period):
            smooth[phase] = total / width
            total += indices[(phase + reach + 1) % period] - indices[phase - reach]
        for phase in range(period):
            indices[phase] -= smooth[phase]
        freedom = shrink(smooth, smooth_noise) * period / width
    freedom += shrink(indices, noise - smooth_noise) * (period - (period / width if reach else 1))

    variance = 0.0
    for phase in range(period):
        value = indices[phase] + smooth[phase] if reach else indices[phase]
        variance += value * value / period
        for t in range(phase, len(pattern), period):
            pattern[t] += value
            if t < n:
                z[t] -= value
    return freedom, variance
