"""A series summed into cells, one to each slot of the year that it passes: a day, a week or a month.

`year` finds its pattern in the cells' departures from a moving year's mean.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.effects.workspace import TINY
from fastes.jit.compiling import subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least

MEMORY = 0.85  # What is left of a year's weight one year later.

SLOT = np.dtype(
    [
        ("weight", "f8"),  # Sums over the years: of their weights,
        ("weight_squares", "f8"),
        ("total", "f8"),  # and of their weighted values.
        ("total_squares", "f8"),
        ("years", "f8"),  # How many of equal weight would tell as much.
        ("off_share", "f8"),  # Out of season, its share of the season's mean. Otherwise 0.
        ("is_peak", "?"),
        ("taken", "f8"),  # From the present layer into the pattern.
        ("pattern", "f8"),
    ],
    align=True,
)


class Cells(NamedTuple):
    """A value for each cell, unless noted."""

    seen: Floats
    exposure: Floats
    expected: Floats
    kept: Floats  # 0 for a shock.
    departures: Floats
    weights: Floats
    layer: Floats
    coarser: Floats
    running_values: Floats  # Sums of the cells before each, and of all.
    running_weights: Floats
    slots: Ints  # Unsigned, which makes them quicker to index with.
    by_slot: Records


def make_cells(length: int, slots: int) -> Cells:
    floats = *np.zeros((8, length)), *np.zeros((2, length + 1))
    return Cells._make([*floats, np.zeros(length, np.uint64), np.zeros(slots, SLOT)])


@subroutine
def sum_into_cells(y: Floats, exposure: Floats, slots: Ints, pool: Floats, cells: Cells) -> int:
    """With the pool's year in the exposure. Returns the number of cells."""
    count = 0
    for t in range(len(y)):
        if not t or slots[t] != slots[t - 1]:
            cells.seen[count], cells.exposure[count], cells.kept[count] = 0.0, 0.0, 1.0
            cells.slots[count] = slots[t]
            count += 1
        cells.seen[count - 1] += y[t]
        cells.exposure[count - 1] += exposure[t] * pool[slots[t]]
    return count


@subroutine
def accumulate(cells: Cells, count: int, values: Floats, weights: Floats, weighted: bool) -> None:
    top = bottom = 0.0
    for c in range(count):
        top += values[c] * weights[c] if weighted else values[c]
        bottom += weights[c]
        cells.running_values[c + 1], cells.running_weights[c + 1] = top, bottom


@subroutine
def window_means(cells: Cells, count: int, reach: int, out: Floats) -> None:
    """From the running sums: the mean over the cells within `reach` of each."""
    top, bottom = cells.running_values, cells.running_weights
    for c in range(count):
        first, last = np.uint64(greatest(c - reach, 0)), np.uint64(least(c + reach + 1, count))
        out[c] = (top[last] - top[first]) / (bottom[last] - bottom[first] + 1e-9)


@subroutine
def find_level(cells: Cells, count: int, year: int, typical: float, level: Floats) -> None:
    """From the running sums: the mean of the year around each cell. Near the ends, it keeps the nearest year's pace."""
    top, bottom, half, spare = cells.running_values, cells.running_weights, year // 2, count - year
    for first in range(spare + 1):
        seen, exposure = top[first + year] - top[first], bottom[first + year] - bottom[first]
        level[first + half] = (seen + 1e-9 * top[count]) / (exposure + 1e-9 * bottom[count] + TINY)
    base = least(spare, year)
    for end, inwards, cells_beyond in (half, 1, half), (half + spare, -1, year - half - 1):
        ratio = (level[end] + 0.1 * typical) / (level[end + inwards * base] + 0.1 * typical)
        pace = exp(log(ratio) / (base + 0.05 * year))
        for k in range(1, cells_beyond + 1):
            level[end - inwards * k] = level[end - inwards * (k - 1)] * pace


@subroutine
def find_departures(cells: Cells, count: int, year: int) -> None:
    """And their weights, which are less for old cells, for those with few rows, and while the series sold little."""
    accumulate(cells, count, cells.seen, cells.exposure, False)
    exposure, level = cells.running_weights[count], cells.layer
    typical, usual_exposure = cells.running_values[count] / (exposure + TINY) + TINY, exposure / count + TINY
    find_level(cells, count, year, typical, level)
    recency, fade = 1.0, exp(log(MEMORY) / year)
    for c in range(count - 1, -1, -1):
        expected = cells.expected[c] = cells.exposure[c] * level[c]
        cells.departures[c] = cells.seen[c] / expected - 1 if expected > 0 else 0.0
        fullness = least(cells.exposure[c] / usual_exposure, 1.0)
        cells.weights[c] = recency * cells.kept[c] * fullness * level[c] / (level[c] + 0.2 * typical)
        recency *= fade


@subroutine
def compare_years(cells: Cells, count: int, values: Floats) -> float:
    """Fill the sums of `by_slot`, and return the variance among the years at one slot."""
    for slot in cells.by_slot:
        slot["weight"] = slot["weight_squares"] = slot["total"] = slot["total_squares"] = 0.0
    squares = freedom = 0.0
    for c in range(count):
        slot, weight = cells.by_slot[cells.slots[c]], cells.weights[c]
        part = weight * values[c]
        slot["weight"] += weight
        slot["weight_squares"] += weight * weight
        slot["total"] += part
        slot["total_squares"] += part * part
        squares += part * values[c]
    for slot in cells.by_slot:
        if slot["weight"] > 0:
            squares -= slot["total"] * slot["total"] / slot["weight"]
            freedom += slot["weight"] - slot["weight_squares"] / slot["weight"]
    return greatest(squares, 0.0) / freedom if freedom > 1e-9 else np.inf
