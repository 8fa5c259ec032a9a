"""What a method is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fastes.arrays import Floats
from fastes.checks import as_numbers, whole_number
from fastes.data.panel import Panel
from fastes.results import Outcome

MOST_PERIODS = 3  # A day, a week and a year.


@dataclass(frozen=True)
class Request:
    horizon: int
    levels: list[float]
    periods: list[int]  # Rising; empty if the dates are to tell.
    n_jobs: int | None
    window: int | None = None  # Of the moving average, as are the weights.
    weights: Any = None

    @property
    def period(self) -> int | None:
        """For methods with one season: the shortest."""
        return self.periods[0] if self.periods else None

    def blank(self, count: int) -> Floats:
        return np.full((1 + 2 * len(self.levels), count, self.horizon), np.nan)


Method: TypeAlias = Callable[[Panel, Request], Outcome]


def as_periods(period: Any) -> list[int]:
    if period is None:
        return []
    periods = sorted({whole_number("period", each) for each in as_numbers("period", period).tolist()})
    if not 1 <= len(periods) <= MOST_PERIODS:
        raise ValueError(f"period takes 1 to {MOST_PERIODS} lengths, such as 12 or [24, 168], not {period!r}.")
    return periods[1:] if periods[0] == 1 and len(periods) > 1 else periods


def reasons(*cases: tuple[Any, str]) -> np.ndarray:
    """For each series, the text of the first case that holds for it, else ""."""
    texts = np.array([*(text for _, text in cases), ""], object)
    return texts[np.argmax([*(holds for holds, _ in cases), np.ones_like(cases[0][0])], axis=0)]
