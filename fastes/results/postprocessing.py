"""The last steps of every forecast, which turn a method's distribution into columns.

`Limits` clips the distribution and rounds counts. `RequestedQuantiles` then reads from it the point forecast, the
bounds of the intervals and the quantiles that the user asked for. A `Prediction` is a fitted method after both.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from fastes.base.arguments import Numbers
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import as_numbers, check_size
from fastes.base.errors import invalid, option, option_value
from fastes.data.covariates import Future
from fastes.data.failures import Failures
from fastes.data.panel import Panel, join_columns
from fastes.results.distribution import Clipped, Distribution
from fastes.results.method import Fitted

# The name of a bound's or a quantile's column, such as forecast-lo-80.
QUANTILE_COLUMN = re.compile(r"(?P<method>.+)-(?P<side>lo|hi|q)-(?P<percent>[\d.]+(?:e-\d+)?)")


@dataclass(frozen=True)
class Limits:
    """The `lower=` and `upper=` of a forecast."""

    lower: float | None = None  # None is zero for the series that have a floor there, and no limit for the others.
    upper: float | None = None

    @classmethod
    def of(cls, lower: float | None, upper: float | None) -> "Limits":
        for name, value, impossible in ("lower", lower, np.inf), ("upper", upper, -np.inf):
            is_number = isinstance(value, Real) and not isinstance(value, bool) and not np.isnan(float(value))
            if value is not None and (not is_number or value == impossible):
                raise invalid(name, f"must be a number, not {value!r}.")
        if lower is not None and upper is not None and lower > upper:
            raise invalid("lower", f"must not be above {option('upper')}, but {lower} is above {upper}.")
        return cls(None if lower is None else float(lower), None if upper is None else float(upper))

    def on(self, distribution: Distribution, panel: Panel) -> "Limited":
        """Clip a distribution to the limits, and round it for series of counts. This comes after any effects."""
        ceiling = np.inf if self.upper is None else self.upper
        if self.lower is None:
            lower = np.where(panel.floors_at_zero() & (ceiling >= 0), 0, -np.inf)
        else:
            lower = np.full(len(panel), self.lower)
        whole = distribution.suits_counts & (lower >= 0) & (np.ceil(lower) <= ceiling)
        if whole.any():
            whole &= panel.whole_numbers()
        upper = None if self.upper is None else np.full((len(panel), 1), self.upper)
        return Limited(distribution, lower[:, None], upper, whole=whole)


@dataclass(frozen=True, kw_only=True)
class Limited(Clipped):
    """A distribution that `Limits` has clipped and rounded."""

    whole: Mask  # The series whose quantiles and paths, but not their mean, are whole numbers.

    @property
    def unrounded(self) -> Clipped:
        return Clipped(self.inner, self.lower, self.upper)

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return round_counts(super().quantiles(probabilities), self.whole[:, None], self.lower, self.upper)

    def paths(self, shocks: Floats) -> Floats:
        return round_counts(super().paths(shocks), self.whole[:, None], self.lower, self.upper)


def round_counts(values: Floats, whole: Mask, lower: Floats, upper: Floats | None) -> Floats:
    """Where `whole`, replace each value in place by the nearest whole number within the limits."""
    if not whole.any():
        return values
    np.rint(values, out=values, where=True if whole.all() else whole)
    if upper is None and (np.ceil(lower) == lower).all():
        return values
    return np.clip(values, np.ceil(lower), None if upper is None else np.floor(upper), out=values, where=whole)


@dataclass(frozen=True)
class RequestedQuantiles:
    """The `level=` and `quantiles=` of a forecast. Its length is the number of columns, with the point forecast."""

    levels: list[float]  # In per cent.
    quantiles: list[float]

    @classmethod
    def of(cls, level: Numbers | None, quantiles: Numbers | None) -> "RequestedQuantiles":
        levels, probabilities = _distinct_numbers("level", level), _distinct_numbers("quantiles", quantiles)
        if not all(1 <= each < 100 for each in levels):
            raise invalid(
                "level", f"is in per cent, from 1 to under 100, such as {option_value((80, 95))}; got {level!r}."
            )
        if not all(0 < each < 1 for each in probabilities):
            raise invalid(
                "quantiles", f"must lie between 0 and 1, such as {option_value([0.1, 0.5, 0.9])}, not {quantiles!r}."
            )
        return cls(levels, probabilities)

    def __len__(self) -> int:
        return 1 + 2 * len(self.levels) + len(self.quantiles)

    @property
    def probabilities(self) -> list[float]:
        return [0.5 + side * level / 200 for level in self.levels for side in (-1, 1)] + self.quantiles

    def names(self, name: str) -> list[str]:
        """The column names for a method of this name: its point forecast, then one for each of `probabilities`."""
        bounds = [f"{name}-{side}-{level:.10g}" for level in self.levels for side in ("lo", "hi")]
        return [name, *bounds, *(f"{name}-q-{100 * each:.12g}" for each in self.quantiles)]

    def check_size(self, series: int, horizon: int) -> None:
        check_size("The forecast", series * horizon * (2 + len(self)), "Forecast fewer series or steps at a time.")

    def read(self, distribution: Distribution, failures: Failures) -> list[Floats]:
        """A (series, step) array for each of `names`. A series whose forecast overflows fails, and gets NaN."""
        mean, quantiles = distribution.mean.copy(), distribution.quantiles(self.probabilities)
        overflowed = failures.among(~np.isfinite(mean).all(axis=1))
        failures.add(overflowed, "has a forecast that is not finite. Use a damped or an additive model.")
        if not failures.ok.all():
            mean[~failures.ok] = quantiles[:, ~failures.ok] = np.nan
        return [mean, *quantiles]


def _distinct_numbers(name: str, numbers: Numbers | None) -> list[float]:
    return [] if numbers is None else list(dict.fromkeys(as_numbers(name, numbers).tolist()))


INTERVAL_95 = RequestedQuantiles([95], []).probabilities


@dataclass(frozen=True)
class Prediction:
    """What a forecast, or one window of a backtest, is assembled from."""

    panel: Panel
    fitted: Fitted
    future: Future
    limits: Limits
    distribution: Limited
    requested: RequestedQuantiles
    columns: list[Floats]  # As `requested` reads them.

    @classmethod
    def of(
        cls, panel: Panel, fitted: Fitted, horizon: int, requested: RequestedQuantiles, limits: Limits
    ) -> "Prediction":
        future = panel.future(horizon)
        distribution = limits.on(fitted.predict(future), panel)
        return cls(panel, fitted, future, limits, distribution, requested, requested.read(distribution, panel.failures))


def paths_table(panel: Panel, series: Ints, futures: Floats) -> pd.DataFrame:
    """Simulated paths as a long table. The axes of `futures` are these series, the paths and the steps."""
    _, paths, horizon = futures.shape
    each = series.repeat(paths)
    dates = panel.calendar[each].dates(panel.lengths[each], np.full(len(each), horizon))
    columns = join_columns({panel.names.time: dates}, {"path": np.tile(np.arange(paths).repeat(horizon), len(series))})
    return panel.labelled(join_columns(columns, {panel.names.target: futures.ravel()}), each.repeat(horizon))
