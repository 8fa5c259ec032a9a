"""Add series to the totals of their pools."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
from fastes.jit.lanes import greatest, least

QUIETEST = 0.1  # No series counts as having less noise than this share of its mean, or it would be the whole pool.


@kernel
def add_to_pools(
    values: Floats,
    multipliers: Floats,
    offsets: Ints,
    series: Ints,
    places: Ints,
    year: int,
    unit: float,
    totals: Floats,
    exposures: Floats,
    sums: Floats,
) -> None:
    """Add each series' values to `totals` from its place on, and what was expected of them to `exposures`.

    That is its regressors' effect times its mean over the surrounding year, which follows an item's rise and fall but
    holds no season. A series counts by how little noise it has, between its first sale and its last: those two are
    sales by definition. One younger than a year counts for less, since its launch could pass for a season.
    """
    for member, place in zip(series, places):  # noqa: B905
        y, effect = values[offsets[member] : offsets[member + 1]], multipliers[offsets[member] :]
        first, end = 0, len(y)
        while first < end and not y[first] > 0:
            first += 1
        while first < end and not y[end - 1] > 0:
            end -= 1
        top = y[first] if first < end else 1.0
        first = least(first + 1, end)
        end = greatest(end - 1, first)
        total = expected = changes = known = 0.0
        last = np.nan
        for t in range(first, end):
            sums[t, 0], sums[t, 1] = total, expected
            if y[t] == y[t]:
                value = greatest(y[t], 0.0) / top
                change, last = value / effect[t] - last, value / effect[t]
                total, expected, known = total + value, expected + effect[t], known + 1
                changes += greatest(change * change, 0.0)
        sums[end, 0], sums[end, 1] = total, expected
        mean, width = total / expected, least(year, end - first)
        weight = (width / year) ** 2 * mean / (changes / (2 * known) + (QUIETEST * unit * mean) ** 2)
        for t in range(first, end if known > 2 and weight < np.inf else 0):
            if y[t] == y[t]:
                begin = least(greatest(t - width // 2, first), end - width)
                level = (sums[begin + width, 0] - sums[begin, 0]) / (sums[begin + width, 1] - sums[begin, 1])
                totals[place + t] += weight * greatest(y[t], 0.0) / top
                exposures[place + t] += weight * level * effect[t]
