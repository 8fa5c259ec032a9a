"""The kernels that add series up, by group."""

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel


@kernel
def add_histories(
    values: Floats, starts: Ints, counts: Ints, places: Ints, totals: Floats, volumes: Floats, guessed: Floats
) -> None:
    """Add each series to `totals` from its place on, and its absolute values to `volumes`.

    The last known value stands in for a missing one, and its size is added to `guessed` too.
    """
    for series in range(len(starts)):
        last = 0.0
        for t in range(counts[series]):
            value, place = values[starts[series] + t], places[series] + t
            last = value if value == value else last
            totals[place] += last
            volumes[place] += abs(last)
            guessed[place] += abs(last) * (value != value)


@kernel
def add_rows(rows: Floats, groups: Ints, sums: Floats) -> None:
    """Add each row to its group's. A group of -1 is none."""
    for row in range(len(rows)):
        if groups[row] >= 0:
            source, target = rows[row], sums[groups[row]]
            for k in range(len(source)):
                target[k] += source[k]
