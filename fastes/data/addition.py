"""The kernels behind sums of series. They stand apart from `groups`, which imports pandas."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel
from fastes.jit.lanes import least


@kernel
def add_histories(
    values: Floats,
    starts: Ints,
    counts: Ints,
    late: Ints,
    places: Ints,
    totals: Floats,
    volumes: Floats,
    guessed: Floats,
) -> None:
    """Add each series to `totals` from its place on, and its absolute values to `volumes`.

    The last known value stands in for a missing one, and for `late` more at the end. Its size is added to `guessed`.
    """
    for series in range(len(starts)):
        last = 0.0
        for t in range(counts[series] + late[series]):
            value, place = values[starts[series] + t] if t < counts[series] else np.nan, places[series] + t
            last = value if value == value else last
            totals[place] += last
            volumes[place] += abs(last)
            guessed[place] += abs(last) * (value != value)


@kernel
def add_launch_levels(
    values: Floats, starts: Ints, counts: Ints, launches: Ints, sum_starts: Ints, places: Ints, totals: Floats
) -> None:
    """From the start of each series' sum up to its own, add the mean of its first `launches` steps."""
    for series in range(len(starts)):
        total, known = 0.0, 0
        for value in values[starts[series] : starts[series] + least(launches[series], counts[series])]:
            if value == value:
                total, known = total + value, known + 1
        for place in range(sum_starts[series], places[series] if known else 0):
            totals[place] += total / known


@kernel
def find_longest_gaps(values: Floats, starts: Ints, ends: Ints, gaps: Ints) -> None:
    """The most missing values in a row that each series has."""
    for series in range(len(starts)):
        run = longest = 0
        for t in range(starts[series], ends[series]):
            run = (run + 1) * (values[t] != values[t])
            longest += run > longest
        gaps[series] = longest


def sums_by(groups: Ints, count: int, rows: np.ndarray) -> Floats:
    """The total of each of `count` groups' rows. `groups` is as in `add_rows`, or is one level of that."""
    sums = np.zeros((count, rows.shape[1]))
    add_rows(np.asarray(rows, float), np.atleast_2d(groups), sums=sums)
    return sums


@kernel
def add_rows(rows: Floats, groups: Ints, sums: Floats) -> None:
    """Add each row to its groups' rows. `groups` is by level and row, with -1 for none."""
    for row in range(len(rows)):
        for level in range(len(groups)):
            group = groups[level, row]
            for k in range(rows.shape[1] if group >= 0 else 0):
                sums[group, k] += rows[row, k]


@kernel
def spread_rows(sums: Floats, groups: Ints, rows: Floats) -> None:
    """The other way: add each group's row to those of its members."""
    for row in range(len(rows)):
        for level in range(len(groups)):
            group = groups[level, row]
            for k in range(rows.shape[1] if group >= 0 else 0):
                rows[row, k] += sums[group, k]
