"""Find the few past values of a regressor that lie far from all its others, such as a price of 9999 or of 0."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.effects.survey import CLOSED_SALES
from fastes.jit.compiling import kernel, subroutine
from fastes.jit.lanes import greatest, least

FEW = 0.02  # The share of a column's values other than 0 that may be outliers. One always may.
FEWEST_VALUES = 10  # Other than 0, by which to judge.
GAP = 5.0  # Outliers are over so many times as large as every other value.
TINY_PRICE = 0.125  # Or they are under this share of the mean,
PRICE_RANGE = 5.0  # while the others vary, within this ratio of highest to lowest.


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def without_outliers(values: Floats, column: Floats, offsets: Ints, seen: Records) -> tuple[Floats, Ints]:
    """The column with its outliers missing, and their number by series. Its survey clears most series at a glance."""
    nonzero = seen["known"] - seen["zeros"]
    unsold = seen["zeros"] * ((seen["sales_at_zero"] == 0) & (seen["zeros"] <= CLOSED_SALES))  # Too few to mean closed.
    few = np.maximum(FEW * nonzero, 1 + unsold).astype(np.int64)
    largest = np.maximum(seen["highest"], -seen["lowest"])
    squares = seen["known"] * (seen["variance"] + seen["mean"] ** 2)
    may_be_huge = ~np.isfinite(squares) | (squares <= largest**2 * (few + nonzero / GAP**2))
    may_be_tiny = (seen["lowest"] < TINY_PRICE * seen["mean"]) & (seen["zeros"] <= few)
    may_be_tiny &= seen["highest"] < 2 * PRICE_RANGE * seen["mean"]
    suspects = np.flatnonzero((nonzero >= FEWEST_VALUES) & (nonzero > seen["ones"]) & (may_be_huge | may_be_tiny))
    counts = np.zeros(len(seen), np.int64)
    if not len(suspects):
        return column, counts
    cleaned = column.copy()
    _drop_outliers(values, offsets, suspects, few, largest, column=cleaned, counts=counts)
    return cleaned if counts.any() else column, counts


@kernel
def _drop_outliers(
    values: Floats, offsets: Ints, suspects: Ints, few: Ints, largest: Floats, column: Floats, counts: Ints
) -> None:
    for series in suspects:
        y, x = values[offsets[series] : offsets[series + 1]], column[offsets[series] : offsets[series + 1]]
        huge = _least_huge(y, x, largest[series], few[series])
        total, kept = 0.0, 0
        for t in range(len(y)):
            if y[t] == y[t] and abs(x[t]) < huge:
                total, kept = total + x[t], kept + 1
        tiny = TINY_PRICE * total / greatest(kept, 1)
        if not _is_price_above(y, x, tiny, huge, few[series]):
            tiny = -np.inf
        for t in range(len(y) if huge < np.inf or tiny > -np.inf else 0):
            if abs(x[t]) < np.inf and (abs(x[t]) >= huge or x[t] < tiny):
                x[t] = np.nan
                counts[series] += y[t] == y[t]


@subroutine
def _least_huge(y: Floats, x: Floats, largest: float, few: int) -> float:
    """Walk down from the largest size, to the last gap with only a few values above it. Infinite if there is none."""
    huge, size = np.inf, largest
    while True:
        count, least_near, next_down = 0, size, 0.0
        for t in range(len(y)):
            if y[t] == y[t] and abs(x[t]) < np.inf:
                if GAP * abs(x[t]) >= size:
                    count, least_near = count + 1, least(least_near, abs(x[t]))
                else:
                    next_down = greatest(next_down, abs(x[t]))
            if count > few:
                return huge
        if next_down == 0:
            return huge
        if least_near < size:
            size = least_near
        else:
            huge, size = size, next_down


@subroutine
def _is_price_above(y: Floats, x: Floats, tiny: float, huge: float, few: int) -> bool:
    """Whether only a few values are under `tiny`, and the others under `huge` vary as a price does."""
    count, lowest, highest = 0, np.inf, -np.inf
    for t in range(len(y)):
        if y[t] == y[t] and abs(x[t]) < huge:
            if x[t] < tiny:
                count += 1
            else:
                lowest, highest = least(lowest, x[t]), greatest(highest, x[t])
        if count > few:
            return False
    return count > 0 and 0 < lowest < highest < PRICE_RANGE * lowest
