"""What a history says of its series' future values: their scale, and whether they can be negative or fractional.

Forecasts that leave the scale are in doubt. The other two decide whether they are clipped at zero, and rounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Real
from fastes.jit.compiling import jitable, kernel

PACE = 2  # A forecast may move this many times as fast as a line that crosses the history's range.
WIDEST = 5  # A bound may lie this many times as far out as a forecast.
MOST_RETURNS = 0.02  # As a share of the absolute total.
STEPS_PER_RETURN = 10  # Beyond the first return, there may be one in so many steps.
NEGATIVE_SPELL = 3  # So many negatives in a row are no returns.
DESCENT = 4  # Nor is a last value that is reached by so many falls in a row.

EXTREME = 300  # A binary exponent, of either sign, beyond which squares are taken in another unit.


def units_for(exponents: np.ndarray) -> Floats | None:
    """For sizes with these binary exponents: 1, or a power of two near an extreme one. None if none is extreme."""
    is_extreme = np.isfinite(exponents) & (np.abs(exponents) > EXTREME)
    return 2.0 ** np.where(is_extreme, np.round(exponents).clip(-1070, 1023), 0) if is_extreme.any() else None


@dataclass(frozen=True)
class Scale:
    """A row for each series. An empty one has NaN, which nothing leaves."""

    lowest: Floats
    highest: Floats
    lengths: Ints

    @classmethod
    def of(cls, values: Floats, offsets: Ints) -> "Scale":
        lengths = offsets[1:] - offsets[:-1]
        (lowest, highest), filled = np.full((2, len(lengths)), np.nan), lengths.nonzero()
        starts = offsets[filled]
        lowest[filled], highest[filled] = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        return cls(lowest, highest, lengths)

    def __getitem__(self, rows: Ints | slice) -> "Scale":
        return Scale(self.lowest[rows], self.highest[rows], self.lengths[rows])

    def limits(self, horizon: int, reach: float = 1) -> tuple[Floats, Floats]:
        """By series and step, the history's range widened by itself, and further as time goes on."""
        margin = _margin(self._spans()[:, None], np.maximum(self.lengths, 1)[:, None], np.arange(1, horizon + 1), reach)
        return self.lowest[:, None] - margin, self.highest[:, None] + margin

    def is_left_by(self, points: Floats, bounds: Sequence[Floats] | Floats) -> Mask:
        """Which series have a point forecast or a bound that is beyond its limits, or NaN."""
        left, rows = np.zeros(len(points), bool), (self.lowest, self.highest, self._spans(), self.lengths)
        _mark_leavers(*rows, points, 1, left=left)
        for values in bounds:
            _mark_leavers(*rows, values, WIDEST, left=left)
        return left

    def _spans(self) -> Floats:
        """The range of a series that hardly moves counts as half its size."""
        return np.maximum(self.highest - self.lowest, np.maximum(-self.lowest, self.highest) / 2)


@jitable
def _margin(span: Real, length: Real, step: Real, reach: float) -> Real:
    return reach * span * (1 + PACE * step / length)


@kernel
def _mark_leavers(
    lowest: Floats, highest: Floats, spans: Floats, lengths: Ints, values: Floats, reach: int, left: Mask
) -> None:
    for row in range(len(values)):
        for step in range(values.shape[1] if lengths[row] else 0):
            margin = _margin(spans[row], lengths[row], step + 1, reach)
            if not lowest[row] - margin <= values[row, step] <= highest[row] + margin:
                left[row] = True


@kernel
def find_floors(values: Floats, offsets: Ints, floors: Mask) -> None:
    """Whether each series' negative values, if it has any, look like returns: small, few, apart, and no trend's end."""
    for series in range(len(floors)):
        negative, absolute, last = 0.0, 0.0, np.nan
        count = spell = longest = falls = 0
        for t in range(offsets[series], offsets[series + 1]):
            y = values[t]
            if y == y:
                spell, falls = (spell + 1) * (y < 0), (falls + 1) * (y < last)
                negative, absolute, last = negative - y * (y < 0), absolute + abs(y), y
                count, longest = count + (y < 0), longest + (spell > longest)
        ends_below = spell >= 2 or (spell == 1 and falls >= DESCENT)
        are_few = (count - 1) * STEPS_PER_RETURN <= offsets[series + 1] - offsets[series] and longest < NEGATIVE_SPELL
        floors[series] = negative <= MOST_RETURNS * absolute and are_few and not ends_below


@kernel
def find_whole(values: Floats, offsets: Ints, whole: Mask) -> None:
    """Whether each series has only whole numbers."""
    for series in range(len(whole)):
        t, end = offsets[series], offsets[series + 1]
        while t < end and not np.floor(values[t]) < values[t]:
            t += 1
        whole[series] = t == end
