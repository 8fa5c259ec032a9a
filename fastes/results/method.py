"""What a method is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from fastes.base.arrays import Ints
from fastes.base.checks import as_numbers, whole_number
from fastes.data.panel import Panel
from fastes.results.forecast import Outcome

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


Method: TypeAlias = Callable[[Panel, Request], Outcome]


def as_periods(period: Any) -> list[int]:
    if period is None:
        return []
    periods = sorted({whole_number("period", each) for each in as_numbers("period", period).tolist()})
    if not 1 <= len(periods) <= MOST_PERIODS:
        raise ValueError(f"period takes 1 to {MOST_PERIODS} lengths, such as 12 or [24, 168], not {period!r}.")
    return periods[1:] if periods[0] == 1 and len(periods) > 1 else periods


def required_periods(panel: Panel, request: Request) -> Ints:
    """For a method that must know the season. A series whose dates do not tell it fails."""
    periods = panel.periods(request.period)
    panel.failures.add(panel.failures.among(periods == 0), "has no dates to tell its season. Pass period=.")
    return periods
