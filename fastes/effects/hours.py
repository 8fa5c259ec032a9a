"""Forecast data finer than days twice, and take the mean: as it is, and with each time of day as a daily series.

The first view knows how the last hours went. The second knows that a morning is most like the mornings before it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, offsets_of, ranges
from fastes.data.covariates import Future
from fastes.data.failures import Failures
from fastes.data.panel import Panel
from fastes.effects.timelines import DAY
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Fitted, Method, Options, Wrapper, up_to

FEWEST_DAYS, MOST_DAYS = 21, 182
MOST_TIMES = 96  # In a day.


def with_daily_view(method: Method, panel: Panel, options: Options) -> Fitted:
    fitted, calendar = method(panel, options), panel.calendar
    if not calendar.has_dates or not (is_finer := calendar.seconds() < DAY).any():
        return fitted
    times = calendar.periods()
    is_daily = (calendar.seconds() * times == DAY) & (times == (options.period or times))
    suits = is_finer & is_daily & (times <= MOST_TIMES) & (panel.lengths >= FEWEST_DAYS * times)
    if not len(series := np.flatnonzero(suits & panel.failures.ok)):
        return fitted
    times, steps = times[series, None], np.arange(options.horizon)
    means, deviations = np.full((2, len(panel), options.horizon), np.nan)
    for count in np.unique(times).tolist():  # Each alone, since a method's answer may hang on the horizon.
        own, days = series[times[:, 0] == count], -(-options.horizon // count)
        daily = _by_time_of_day(panel, own, count)
        found = method(daily, Options(days, [7], options.n_jobs)).predict(Future(days))
        cells = np.arange(len(own))[:, None] * count + steps % count, steps // count
        means[own], deviations[own] = found.mean[cells], found.deviations[cells]
    return WithDailyView(fitted, means, deviations)


def _by_time_of_day(panel: Panel, series: Ints, times: int) -> Panel:
    """So many daily series for each of these. The first goes on with the first step to be forecast."""
    owners, days = series.repeat(times), np.minimum(panel.lengths[series] // times, MOST_DAYS).repeat(times)
    firsts = panel.lengths[owners] - days * times + np.tile(np.arange(times), len(series))
    values = panel.values[(panel.offsets[owners] + firsts).repeat(days) + times * ranges(0, days)]
    calendar, none = panel.calendar[owners].shifted(firsts), np.zeros_like(days)
    calendar.rules["step"] *= times
    ids = pd.DataFrame(index=range(len(days)))
    return Panel(values, offsets_of(days), calendar, ids, panel.names, Failures(ids), none, None).window(none, days)


@dataclass(frozen=True)
class HalfWay(Mapped):
    """Moved and scaled half way to these means and deviations, where they are known."""

    other_means: Floats
    other_deviations: Floats

    @cached_property
    @np.errstate(all="ignore")
    def moves(self) -> tuple[Floats, Floats]:
        shifts, growth = self.other_means - self.inner.mean, self.other_deviations / self.inner.deviations - 1
        return np.where(np.isfinite(shifts), shifts / 2, 0), np.where(np.isfinite(growth), growth / 2, 0)

    def apply(self, values: Floats) -> Floats:
        shifts, growth = self.moves
        return values + shifts + growth * (values - self.inner.mean)


@dataclass(frozen=True)
class WithDailyView(Wrapper):
    means: Floats  # By series and step; NaN for a series that has no such view.
    deviations: Floats

    def predict(self, future: Future) -> Distribution:
        return HalfWay(
            self.inner.predict(future), up_to(future.horizon, self.means), up_to(future.horizon, self.deviations)
        )
