"""What a method is: `fit(panel, options)` gives a `Fitted` of plain arrays, whose `predict` gives a `Distribution`.

`fit` sees the whole panel. It may learn from all the series together before it cuts them into tasks.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastes.base.arguments import Numbers
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import as_numbers, whole_number
from fastes.base.errors import invalid, option, option_value
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.results.anomalies import NO_ANOMALIES, Anomalies
from fastes.results.distribution import Distribution
from fastes.results.season import find_season

MOST_PERIODS = 3  # A day, a week and a year.


@dataclass(frozen=True)
class Options:
    """What a method is asked for. Its own settings are bound to it beforehand."""

    horizon: int  # The furthest step that will be predicted.
    periods: list[int]  # Rising; empty if the dates are to tell.
    n_jobs: int | None
    needs_one_step: bool = False  # Whether every series' one-step predictions will be asked for too.

    @property
    def period(self) -> int | None:
        """For methods with one season: the shortest."""
        return self.periods[0] if self.periods else None


class Explained(NamedTuple):
    """Beside a panel's values: a history that is a smooth baseline times `multipliers`."""

    values: Floats  # NaN where the user excluded a row.
    multipliers: Floats


class Fitted(ABC):
    """What a method learned from a panel."""

    @abstractmethod
    def predict(self, future: Future) -> Distribution: ...

    @abstractmethod
    def one_step(self, chosen: Mask) -> Floats:
        """One-step predictions beside the panel's values, for at least these series. NaN where there is none."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Columns of the summary, or single values for them.

        A "reason" that is not empty marks a fallback, and a "doubt" a doubtful forecast.
        """

    def baseline(self, future: Future) -> Distribution | None:
        """The prediction without regressors, holidays or events, if it has any."""
        return None

    def season(self, future: Future) -> Floats:
        """What the season adds to the baseline's level, by series and step."""
        return find_season(lambda steps: self.predict(Future(steps)).mean, self.details()["period"], future.horizon)

    def effect_columns(self, ahead: bool = False) -> tuple[dict[str, Any], Ints]:
        """The columns of `Forecast.effects`, and the series of each row. `ahead` keeps only those in the horizon."""
        numbers = {name: np.empty(0) for name in ("size", "lo-95", "hi-95")}
        return {"effect": np.empty(0, object), **numbers, "kind": np.empty(0, object)}, np.empty(0, np.int64)

    def contributions(self, future: Future) -> dict[Hashable, Floats]:
        """What each driver adds to the baseline, by series and step."""
        return {}

    def past_contributions(self) -> dict[Hashable, Floats]:
        """What each driver added in the past, beside the panel's values."""
        return {}

    def anomalies(self) -> Anomalies:
        """The values that the method gave little or no weight."""
        return NO_ANOMALIES

    def explained(self) -> Explained | None:
        """What the drivers and the calendar account for in the history, if they were taken out of it."""
        return None

    def in_transition(self, horizon: int) -> Mask | np.bool_:
        """The series whose launch or end the user has announced, so that their history is no measure of them."""
        return np.False_


@dataclass(frozen=True)
class Wrapper(Fitted):
    """Built on another method's result, which answers for all that it does not change."""

    inner: Fitted

    def predict(self, future: Future) -> Distribution:
        return self.inner.predict(future)

    def one_step(self, chosen: Mask) -> Floats:
        return self.inner.one_step(chosen)

    def details(self) -> dict[str, Any]:
        return self.inner.details()

    def season(self, future: Future) -> Floats:
        return self.inner.season(future)

    def anomalies(self) -> Anomalies:
        return self.inner.anomalies()

    def explained(self) -> Explained | None:
        return self.inner.explained()


Method: TypeAlias = Callable[[Panel, Options], Fitted]


def up_to(horizon: int, values: Floats) -> Floats:
    """The first steps of what a method worked out for the horizon in its options."""
    if horizon > values.shape[-1]:
        raise ValueError(f"The method was fitted for {values.shape[-1]} steps, not {horizon}. Fit it again.")
    return values[..., :horizon]


def as_periods(period: Numbers | None) -> list[int]:
    if period is None:
        return []
    periods = sorted({whole_number("period", each) for each in as_numbers("period", period).tolist()})
    if not 1 <= len(periods) <= MOST_PERIODS:
        raise invalid(
            "period", f"takes 1 to {MOST_PERIODS} lengths, such as 12 or {option_value([24, 168])}, not {period!r}."
        )
    return periods[1:] if periods[0] == 1 and len(periods) > 1 else periods


def required_periods(panel: Panel, options: Options) -> Ints:
    """For a method that must know the season. A series whose dates do not tell it fails."""
    periods = panel.periods(options.period)
    panel.failures.add(
        panel.failures.among(periods == 0), f"has no dates to tell its season. Pass {option('period', ...)}."
    )
    return periods


def fit_under_name(name: str, method: Method, panel: Panel, options: Options) -> Fitted:
    return Named(method(panel, options), name)


@dataclass(frozen=True)
class Named(Wrapper):
    name: str

    def details(self) -> dict[str, Any]:
        return {"method": self.name, **self.inner.details()}
