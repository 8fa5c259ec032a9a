"""Put a table's rows in order, and look over the values of each series, in single passes."""

from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import inlined, kernel

FALLS, REPEATS, RISES, EVEN = range(4)  # A date falls; one repeats; all rise; all rise by one step.


@inlined
def copy(source: Floats, target: Floats) -> None:
    """An assignment to a slice would compile a far larger loop."""
    for k in range(len(source)):
        target[k] = source[k]


@kernel
def counting_sort(rows: Ints, keys: Ints, slots: Ints, order: Ints) -> None:
    """Sort `rows` by `keys[row]`, keeping the order of equals. `slots[key]` is where that key's rows begin."""
    for row in rows:
        order[slots[keys[row]]] = row
        slots[keys[row]] += 1


@kernel
def find_orders(ticks: Ints, starts: Ints, ends: Ints, orders: Ints) -> None:
    """Per series, the first of FALLS, REPEATS, RISES and EVEN that describes its dates."""
    for series in range(len(starts)):
        dates, repeats, falls, uneven = ticks[starts[series] : ends[series]], False, False, 0
        for row in range(len(dates) - 1):
            repeats |= dates[row + 1] == dates[row]
            falls |= dates[row + 1] < dates[row]
            uneven |= dates[row + 1] - dates[row] - dates[1] + dates[0]
        orders[series] = FALLS if falls else REPEATS if repeats else RISES if uneven else EVEN


@kernel
def copy_runs(source: Floats, starts: Ints, counts: Ints, places: Ints, target: Floats) -> None:
    for run in range(len(starts)):
        copy(source[starts[run] : starts[run] + counts[run]], target[places[run] :])


@kernel
def first_outside(values: Floats, starts: Ints, ends: Ints, low: float, high: float, places: Ints) -> None:
    """Per series, the place of its first value that is at most `low` or at least `high`; its length if none is."""
    for series in range(len(starts)):
        y = values[starts[series] : ends[series]]
        found = len(y) > 0 and (y[0] <= low or y[0] >= high)
        for t in range(0 if found else len(y)):
            found |= (y[t] <= low) | (y[t] >= high)  # With no way out, this loop runs on vectors.
        place = 0 if found else len(y)
        while place < len(y) and not (y[place] <= low or y[place] >= high):
            place += 1
        places[series] = place


@kernel
def trim_missing(values: Floats, starts: Ints, ends: Ints) -> None:
    """Move each series' start and end inwards, past any missing values."""
    for series in range(len(starts)):
        while starts[series] < ends[series] and np.isnan(values[starts[series]]):
            starts[series] += 1
        while starts[series] < ends[series] and np.isnan(values[ends[series] - 1]):
            ends[series] -= 1


def find_first(values: Floats, starts: Ints, ends: Ints, low: float, high: float) -> Ints:
    places = np.empty(len(starts), np.int64)
    first_outside(values, starts, ends, float(low), float(high), places=places)
    return places


def gather(values: Floats, starts: Ints, counts: Ints) -> Floats:
    """The runs `values[start : start + count]`, joined."""
    joined = np.empty(counts.sum())
    copy_runs(values, starts, counts, np.cumsum(counts) - counts, target=joined)
    return joined


def end_to_end(values: Any, starts: Ints, counts: Ints) -> Any:
    """The same for any eight-byte numbers, as a read-only view if the runs already follow one another."""
    if (starts[1:] != starts[:-1] + counts[:-1]).any():
        return gather(values.view(float), starts, counts).view(values.dtype)
    view = values[starts[0] : starts[-1] + counts[-1]]
    view.setflags(write=False)
    return view
