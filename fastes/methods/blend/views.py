"""The blend's views of one series: as it is, without its season in two ways, and in logs without its season."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.data.runs import copy
from fastes.jit.compiling import single_use, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.methods.blend.jumps import remove_jumps
from fastes.methods.blend.seasons import remove_season
from fastes.smoothing.decomposition import fit_line, has_two_seasons

PLAIN, ADDITIVE, RATIO, LOGS = range(VIEWS := 4)
FEW_ZEROS = 0.1  # With more, demand is intermittent, and logs would forecast its median of zero.
LOG_SHIFT = 0.1  # Of the mean: added before taking logs of a series with zeros.
HIDDEN = 0.1  # A step with a smaller seasonal index says too little about the level.
CHANCE = 0.002  # That a phase with no sale in any season is open all the same.
FAR_STEP = 3.0  # The noise changes with so large a step, and only in logs can jumps still be told from a slope.
MOST_WEIGHT = 3.0  # Of an old error, from a time when the series was smaller.

VIEW = np.dtype(
    [
        ("period", "i8"),  # Of the season that may change; 0 for a view that this series lacks.
        ("fitted_slope", "f8"),
        ("end_to_end_slope", "f8"),
        ("change", "f8"),  # The usual size of a step.
        ("shift", "f8"),  # Added before taking logs.
        ("freedom", "f8"),  # The degrees of freedom of its seasons,
        ("strength", "f8"),  # and their variance.
        ("last_jump", "i8"),
        ("jumped", "f8"),  # The sum of the jumps.
    ]
)


class Views(NamedTuple):
    """By view and step."""

    rows: Records
    values: Floats
    units: Floats
    patterns: Floats  # The seasons taken out, on through the horizon. For RATIO they are indices.
    open: Floats  # By step alone: 0 where the season has never sold.
    work: Floats


def make_views(length: int, horizon: int) -> Views:
    values, units, patterns = np.empty((3, VIEWS, length + horizon))
    return Views(np.zeros(VIEWS, VIEW), values, units, patterns, np.empty(length + horizon), np.empty(5 * length))


@single_use
def find_closed(y: Floats, period: int, is_open: Floats) -> None:
    """Mark the phases that have never sold, if the others sell too regularly for that to be chance."""
    sales = chances = 0
    for phase in range(period):
        sold = known = 0
        for t in range(phase, len(y), period):
            sold, known = sold + (abs(y[t]) > 0), known + (y[t] == y[t])
        is_open[phase] = -known if not sold else 1.0
        sales, chances = sales + sold, chances + known * (sold > 0)
    silence = log(1 - sales / (chances + 0.5))
    for phase in range(period):
        is_open[phase] = 0.0 if is_open[phase] < -1 and -is_open[phase] * silence < log(CHANCE) else 1.0
    for t in range(period, len(is_open)):
        is_open[t] = is_open[t - period]


@single_use
def weigh_steps(y: Floats, period: int, zeros: float, weights: Floats) -> float:
    """Old errors are scaled to the series' present size, which is returned."""
    window, total, count = least(greatest(period, 4), len(y)), 0.0, 0
    for t in range(len(y)):
        total, count = total + greatest(abs(y[t]), 0.0), count + (y[t] == y[t])
        if t >= window:
            total, count = total - greatest(abs(y[t - window]), 0.0), count - (y[t - window] == y[t - window])
        weights[t] = greatest(total, 0.0) / count + zeros + 1e-12 if count else weights[t - 1] if t else 1.0
    present = weights[len(y) - 1]
    for t in range(len(y) - 1, -1, -1):
        weights[t] = (
            least(present / weights[greatest(t, window - 1)], MOST_WEIGHT) if t >= window - 1 else weights[t + 1]
        )
    return present


@subroutine
def adjust(z: Floats, periods: Ints, longest: int, row: Record, pattern: Floats, work: Floats) -> None:
    """Take the seasons out of `z` and into `pattern`, and describe what is left."""
    n, smooth = len(z), work[: len(z)]
    row["change"], row["last_jump"], row["jumped"] = remove_jumps(z, longest, smooth)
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
    row["period"], row["change"], row["shift"] = period, source["change"], 0.0
    row["fitted_slope"], row["end_to_end_slope"] = source["fitted_slope"], source["end_to_end_slope"]


@subroutine
def find_views(scaled: Floats, periods: Ints, horizon: int, views: Views) -> tuple[float, float]:
    """`periods` rise, and may be padded with zeros. Returns the series' present size, and its share of zeros."""
    n, rows, values, units, patterns = len(scaled), views.rows, views.values, views.units, views.patterns
    shortest = longest = 1
    for period in periods:
        if has_two_seasons(n, period):
            shortest, longest = period if shortest == 1 else shortest, period
    find_closed(scaled, longest, views.open[: n + horizon])
    y, known, zeros, lowest = values[PLAIN, :n], 0, 0, np.inf
    for t in range(n):
        y[t] = scaled[t] if views.open[t] else np.nan
        known, zeros, lowest = known + (y[t] == y[t]), zeros + (y[t] == 0), least(y[t], lowest)
    size = weigh_steps(y, longest, zeros / known, units[PLAIN])

    has_logs, shift = lowest >= 0 and zeros < FEW_ZEROS * known, LOG_SHIFT if zeros else 0.0
    own_periods = periods[: 1 if has_logs else len(periods)]  # A long season may be noise, so one view goes without.
    copy(y, values[ADDITIVE])
    copy(units[PLAIN, :n], units[ADDITIVE])
    adjust(values[ADDITIVE, :n], own_periods, longest, rows[ADDITIVE], patterns[ADDITIVE, : n + horizon], views.work)
    is_seasonal = rows[ADDITIVE]["strength"] > 1e-20
    rows[ADDITIVE]["period"] = shortest * is_seasonal
    for t in range(n + horizon):
        patterns[PLAIN, t] = 0.0

    rows[LOGS]["period"], rows[LOGS]["shift"] = shortest * has_logs, shift
    if has_logs:
        for t in range(n):
            values[LOGS, t], units[LOGS, t] = log(y[t] + shift), units[PLAIN, t] * (y[t] + shift)
        adjust(values[LOGS, :n], periods, longest, rows[LOGS], patterns[LOGS, : n + horizon], views.work)
        if rows[ADDITIVE]["last_jump"] and abs(rows[LOGS]["jumped"]) > log(FAR_STEP):
            rows[ADDITIVE]["fitted_slope"] = rows[LOGS]["fitted_slope"] * size
            rows[ADDITIVE]["end_to_end_slope"] = rows[LOGS]["end_to_end_slope"] * size

    describe_like(rows[ADDITIVE], rows[PLAIN], shortest)
    describe_like(rows[ADDITIVE], rows[RATIO], longest * (is_seasonal and lowest >= 0))
    indices, counted = patterns[RATIO], 0
    for t in range(n + horizon if rows[RATIO]["period"] else 0):
        indices[t] = exp(patterns[LOGS, t]) if has_logs else greatest(1 + patterns[ADDITIVE, t] * known / n, 0.0)
    for t in range(n if rows[RATIO]["period"] else 0):
        values[RATIO, t] = y[t] / indices[t] if indices[t] > HIDDEN else np.nan
        units[RATIO, t] = units[PLAIN, t] * indices[t]
        counted += values[RATIO, t] == values[RATIO, t]
    rows[RATIO]["period"] *= 2 * counted > known
    return size - zeros / known, zeros / known
