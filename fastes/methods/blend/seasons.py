"""The blend's seasonal patterns: classical seasonal indices, shrunk towards zero as far as they look like noise."""

from fastes.base.arrays import Floats
from fastes.jit.compiling import single_use, subroutine
from fastes.jit.lanes import greatest
from fastes.smoothing.decomposition import centred_average, fill_gaps, fit_line, seasonal_indices
from fastes.smoothing.recursion import next_phase

SHRINKAGE = 0.8  # The share of the indices' noise that is shrunk away. The weights discount the rest.
LONG = 40  # From weeks in a year on, neighbouring phases are alike.
SMOOTHING_PARTS = 24  # A long season is also smoothed over a 24th of its length, or at least over seven steps.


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


@single_use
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
