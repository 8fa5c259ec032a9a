"""The scale of each series' history, and whether a forecast leaves it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask

PACE = 2  # A forecast may move this many times as fast as a line that crosses the history's range.
WIDEST = 5  # A bound may lie this many times as far out as a forecast.


@dataclass(frozen=True)
class Scale:
    """A row for each series. An empty one has NaN, which nothing leaves."""

    lowest: Floats
    highest: Floats
    lengths: Ints

    @classmethod
    def of(cls, values: Floats, offsets: Ints) -> "Scale":
        lengths = np.diff(offsets)
        lowest, highest = np.full((2, len(lengths)), np.nan)
        starts = offsets[:-1][lengths > 0]
        lowest[lengths > 0], highest[lengths > 0] = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        return cls(lowest, highest, lengths)

    def __getitem__(self, rows: Ints | slice) -> "Scale":
        return Scale(self.lowest[rows], self.highest[rows], self.lengths[rows])

    def limits(self, horizon: int, reach: float = 1) -> tuple[Floats, Floats]:
        """By series and step, the history's range widened by itself, and further as time goes on.

        The range of a series that hardly moves counts as half its size.
        """
        size = np.maximum(np.abs(self.lowest), np.abs(self.highest))
        span = np.maximum(self.highest - self.lowest, size / 2)
        margin = reach * span[:, None] * (1 + PACE * np.arange(1, horizon + 1) / np.maximum(self.lengths, 1)[:, None])
        return self.lowest[:, None] - margin, self.highest[:, None] + margin

    def is_left_by(self, points: Floats, bounds: Sequence[Floats] | Floats) -> Mask:
        """Which series have a point forecast or a bound that is beyond its limits, or NaN."""
        low, high = self.limits(points.shape[1])
        inside = (low <= points) & (points <= high)
        low, high = self.limits(points.shape[1], WIDEST)
        for values in bounds:
            inside &= (low <= values) & (values <= high)
        return ~inside.all(axis=1) & (self.lengths > 0)
