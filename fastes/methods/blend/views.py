"""The blend's views of one series: as it is, without its season in two ways, and in logs without its season.

A view that suits the series less and less fades out, so that none comes or goes at once.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records, Singles
from fastes.data.runs import copy
from fastes.data.scale import MOST_RETURNS
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.methods.blend.seasons import AS_ZERO, NEAR_ZERO, find_open, remove_jumps, remove_season
from fastes.results.anomalies import LONGEST_RUN, ramp
from fastes.smoothing.decomposition import fit_line, has_two_seasons
from fastes.smoothing.recursion import next_phase

PLAIN, ADDITIVE, RATIO, LOGS = range(VIEWS := 4)
FEW_ZEROS, MANY_ZEROS = 0.05, 0.16  # Shares between which logs fade out, as they would forecast the median.
LOG_OFFSET = 0.1  # Of the mean, or less after a fall: added before taking logs of a series with zeros.
SMALL_INDEX = 0.05  # A step with this seasonal index says nothing about the level, and one with four times it says all.
FAR_STEP = 0.7, 1.5  # In logs. The noise changes with so large a step, and only logs can tell jumps from a slope.
MOST_WEIGHT = 3.0  # Of an old error, from a time when the series was smaller.

VIEW = np.dtype(
    [
        ("suitability", "f8"),  # From 0, for a view that does not suit this series, to 1.
        ("period", "i8"),  # Of the season that may change.
        ("fitted_slope", "f8"),
        ("end_to_end_slope", "f8"),
        ("change", "f8"),  # The usual size of a step.
        ("offset", "f8"),  # Added before taking logs.
        ("centre", "f8"),  # Taken off for the candidates.
        ("freedom", "f8"),  # The degrees of freedom of its seasons,
        ("strength", "f8"),  # and their variance.
        ("lately_jumped", "f8"),
        ("jumped", "f8"),  # The sum of the jumps.
    ]
)


class Views(NamedTuple):
    """By view and step."""

    rows: Records
    values: Floats
    weights: Floats
    units: Floats
    patterns: Floats  # The seasons taken out, on through the horizon. For RATIO they are indices.
    open: Floats  # By step alone: the chance that its phase ever sells.
    sold: Floats  # By step alone: 0 for a zero, rising to 1 for a value well above zero.
    centred: Singles  # By step alone: one view's values less its centre.
    work: Floats


def make_views(length: int, horizon: int) -> Views:
    values, weights, units, patterns = np.empty((4, VIEWS, length + horizon))
    is_open, sold = np.empty((2, length + horizon))
    centred, work = np.empty(length, np.float32), np.empty(5 * length)
    return Views(np.zeros(VIEWS, VIEW), values, weights, units, patterns, is_open, sold, centred, work)


@inlined
def centre_view(values: Floats, row: Record, centred: Singles) -> None:
    last = len(values) - 1
    while values[last] != values[last]:
        last -= 1
    row["centre"] = centre = values[last]
    for t in range(len(values)):
        centred[t] = values[t] - centre


@inlined
def take_plain(scaled: Floats, weights: Floats, period: int, horizon: int, views: Views) -> tuple[float, ...]:
    """Fill in the plain view, with the level in place of closed steps.

    Returns the count of zeros, with a few values near zero among them; that of all values; the share of the volume
    that is negative; and the last level.
    """
    phase_sizes, phase, zeros, nearly, known = views.work, 0, 0.0, 0.0, 1e-12
    negative, volume = 0.0, 1e-300
    level = find_open(scaled, period, views.open[: len(scaled) + horizon], phase_sizes)
    level = level if views.open[0] < 1 else scaled[0]
    for t in range(len(scaled)):
        is_open = views.open[t]
        value = views.values[PLAIN, t] = scaled[t] + (1 - is_open) * level
        views.weights[PLAIN, t], views.sold[t] = weights[t] * is_open, 0.0
        if value == value:
            near_zero = NEAR_ZERO * abs(level) * least(phase_sizes[phase], 1.0)
            views.sold[t] = sold = least(abs(value) / (near_zero + 1e-300), 1.0)
            is_zero = sold < AS_ZERO / NEAR_ZERO
            zeros, nearly = zeros + is_zero * is_open, nearly + (not is_zero) * (1 - sold) * is_open
            known, negative, volume = known + is_open, negative + greatest(-value, 0.0), volume + abs(value)
            level += 0.2 * is_open * (value - level)
        phase = next_phase(phase, period)
    return zeros + least(nearly, LONGEST_RUN), known, negative / volume, level


@inlined
def weigh_steps(y: Floats, period: int, zeros: float, weights: Floats) -> float:
    """Old errors are scaled to the series' present size, which is returned.

    The size says less about the noise where there are many zeros, and nothing where the values lie around zero.
    """
    above = below = 0.0
    for value in y:
        above, below = above + greatest(value, 0.0), below + greatest(-value, 0.0)
    floor = zeros + 16 * least(above, below) / len(y) + 1e-12
    window, total, count = least(greatest(period, 4), len(y)), 0.0, 0
    for t in range(len(y)):
        total, count = total + greatest(abs(y[t]), 0.0), count + (y[t] == y[t])
        if t >= window:
            total, count = total - greatest(abs(y[t - window]), 0.0), count - (y[t - window] == y[t - window])
        weights[t] = greatest(total, 0.0) / count + floor if count else weights[t - 1] if t else 1.0
    present = weights[len(y) - 1]
    for t in range(len(y) - 1, -1, -1):
        weights[t] = (
            least(present / weights[greatest(t, window - 1)], MOST_WEIGHT) if t >= window - 1 else weights[t + 1]
        )
    return present - floor + 1e-12


@subroutine
def deseasonalise(z: Floats, periods: Ints, longest: int, row: Record, pattern: Floats, work: Floats) -> None:
    """Take the seasons out of `z` and into `pattern`, and describe what is left."""
    n, smooth = len(z), work[: len(z)]
    row["change"], row["lately_jumped"], row["jumped"] = remove_jumps(z, longest, smooth)
    row["freedom"] = row["strength"] = 0.0
    for t in range(len(pattern)):
        pattern[t] = 0.0
    for period in periods:
        if has_two_seasons(n, period):
            freedom, variance = remove_season(smooth, period, pattern, work[n:])
            row["freedom"], row["strength"] = row["freedom"] + freedom, row["strength"] + variance
    first, last = 0, n - 1
    while smooth[first] != smooth[first]:
        first += 1
    while smooth[last] != smooth[last]:
        last -= 1
    row["fitted_slope"] = fit_line(smooth)[1]
    row["end_to_end_slope"] = (smooth[last] - smooth[first]) / greatest(last - first, 1)
    for t in range(n):
        z[t] -= pattern[t]


@subroutine
def describe_like(source: Record, row: Record, period: int) -> None:
    row["period"], row["change"], row["offset"] = period, source["change"], 0.0
    row["fitted_slope"], row["end_to_end_slope"] = source["fitted_slope"], source["end_to_end_slope"]


@inlined
def take_ratios(n: int, horizon: int, mean: float, views: Views) -> None:
    """Its indices are those of the logs, as far as that view is present."""
    patterns, in_logs = views.patterns, views.rows[LOGS]["suitability"]
    for t in range(n + horizon):
        patterns[RATIO, t] = (1 - in_logs) * greatest(1 + patterns[ADDITIVE, t] / mean, 0.0)
    for t in range(n + horizon if in_logs else 0):
        patterns[RATIO, t] += in_logs * exp(patterns[LOGS, t])
    for t in range(n):
        index = patterns[RATIO, t]
        views.values[RATIO, t] = views.values[PLAIN, t] / greatest(index, SMALL_INDEX)
        views.weights[RATIO, t] = views.weights[PLAIN, t] * ramp(index, SMALL_INDEX, 4 * SMALL_INDEX)
        views.units[RATIO, t] = views.units[PLAIN, t] * index


@subroutine
def find_views(scaled: Floats, weights: Floats, periods: Ints, horizon: int, views: Views) -> tuple[float, float]:
    """`periods` rise, and may be padded with zeros. Returns the series' present size, and its share of zeros."""
    n, rows, values, units, patterns = len(scaled), views.rows, views.values, views.units, views.patterns
    plain, additive, logs, y = rows[PLAIN], rows[ADDITIVE], rows[LOGS], values[PLAIN, : len(scaled)]
    shortest = longest = 1
    for period in periods:
        if has_two_seasons(n, period):
            shortest, longest = period if shortest == 1 else shortest, period
    zeros, known, negative, level = take_plain(scaled, weights, longest, horizon, views)
    size = weigh_steps(y, longest, zeros / known, units[PLAIN])
    for t in range(n + horizon):
        patterns[PLAIN, t] = 0.0

    positive = ramp(negative, MOST_RETURNS, 0.0)
    logs["suitability"] = ramp(zeros / known, MANY_ZEROS, FEW_ZEROS) * positive
    # A long season may be noise, so one view goes without.
    own_periods = periods[: 1 if logs["suitability"] else len(periods)]
    copy(y, values[ADDITIVE])
    copy(units[PLAIN, :n], units[ADDITIVE])
    deseasonalise(values[ADDITIVE, :n], own_periods, longest, additive, patterns[ADDITIVE, : n + horizon], views.work)
    plain["suitability"], additive["suitability"] = 1.0, least(additive["freedom"], 1.0)
    additive["period"] = logs["period"] = shortest
    logs["offset"] = LOG_OFFSET * least(zeros + (negative > 0), 1.0) * least(3 * greatest(level, 0.0) + 1e-3, 1.0)

    if logs["suitability"]:
        for t in range(n):
            raised = (0.0 if y[t] < 0 else y[t]) + logs["offset"]  # A return counts as no sale.
            values[LOGS, t], units[LOGS, t] = log(raised), units[PLAIN, t] * raised
        deseasonalise(values[LOGS, :n], periods, longest, logs, patterns[LOGS, : n + horizon], views.work)
        share = ramp(abs(logs["jumped"]), FAR_STEP[0], FAR_STEP[1]) * logs["suitability"]
        share *= ramp(abs(additive["jumped"]), 0.0, 0.2)  # A line from near zero jumps in logs alone.
        additive["fitted_slope"] += share * (logs["fitted_slope"] * size - additive["fitted_slope"])
        additive["end_to_end_slope"] += share * (logs["end_to_end_slope"] * size - additive["end_to_end_slope"])

    describe_like(additive, plain, shortest)
    describe_like(additive, rows[RATIO], longest)
    rows[RATIO]["suitability"] = additive["suitability"] * positive
    if rows[RATIO]["suitability"]:
        take_ratios(n, horizon, n / known, views)
    return size, zeros / known
