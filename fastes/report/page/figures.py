"""The page's numbers at each aggregation level: the forecast, the parts that explain it, and what it is compared with.

Parts and comparisons are found for the series, and a sum adds up those of its series as it adds up their forecasts.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.base.display import pluralise
from fastes.data.addition import sums_by
from fastes.data.calendars.calendar import STEP_NAMES
from fastes.data.groups import Grouping, Timeline, count_late_steps, sum_groups
from fastes.data.panel import Panel
from fastes.report.page.encoding import DAY
from fastes.results.forecast_tables import ForecastTables
from fastes.results.totals import steps_from_table_end, take_steps

MOST_DRIVERS = 5  # Each has a colour.
OTHER_DRIVERS = "Other drivers"


class Past(NamedTuple):
    """The past steps that a forecast is compared with: the same a year earlier if possible, else the last ones."""

    lag: int
    name: str
    step: str  # What a step is called, such as "week".

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> "Past":
        calendar, step, year = panel.calendar[np.flatnonzero(panel.failures.ok)], "step", 0
        seconds = calendar.seconds()
        if calendar.has_dates and (seconds == seconds[0]).all():
            step, period = STEP_NAMES.get(int(seconds[0]), step), int(calendar.periods()[0])
            if seconds[0] == DAY:
                year = 52 * period  # So that weekdays match.
            elif seconds[0] > DAY and (period > 1 or step == "year"):
                year = period
        if 0 < year <= np.median(panel.lengths[panel.failures.ok]):
            return cls(year, "A year earlier", step)
        return cls(horizon, f"Last {pluralise(horizon, step) if horizon > 1 else step}", step)

    def values(self, panel: Panel, horizon: int) -> Floats:
        """By series and coming step. NaN outside a series' history, and for one that has ended, which has no like."""
        steps = panel.lengths[:, None] - self.lag + np.arange(horizon)
        is_known = (steps >= panel.calendar.rules["skip_at"][:, None]) & ~panel.ended[:, None]
        is_known[:, self.lag :] = False
        return np.where(is_known, panel.values.take(panel.offsets[:-1, None] + steps, mode="clip"), np.nan)


class Comparison(NamedTuple):
    """Like for like: by member and step, the sums over just the series that have both a forecast and a reference."""

    then: Floats
    now: Floats
    series: Floats  # How many those are.

    @classmethod
    def of(cls, reference: Floats, forecast: Floats) -> "Comparison":
        both = ~np.isnan(reference + forecast)
        return cls(np.where(both, reference, 0), np.where(both, forecast, 0), both * 1.0)


class Explanation(NamedTuple):
    """A forecast is the sum of its `parts`: the level, the season, each driver, and what the limits added or cut."""

    drivers: list[Hashable]
    parts: list[Floats]  # By member and step.
    past: list[Floats]  # What each driver added, aligned with the values of the history.

    @classmethod
    def of(cls, result: ForecastTables) -> "Explanation":
        columns = result.contributions.iloc[:, len(result.id_columns) + 1 :]
        level, season, *added = (_by_step(column, result.horizon) for _, column in columns.items())
        drivers, past = list(columns)[2:], list(result.prediction.fitted.past_contributions().values())
        if len(drivers) > MOST_DRIVERS:
            order = np.argsort([-np.nansum(np.abs(each)) for each in added], kind="stable")
            largest, others = np.split(order, [MOST_DRIVERS - 1])
            drivers = [*(drivers[k] for k in largest), OTHER_DRIVERS]
            added, past = (
                [*(each[k] for k in largest), np.sum([each[k] for k in others], axis=0)] for each in (added, past)
            )
        forecast = _by_step(result.table["forecast"], result.horizon)
        limits = forecast - level - season - sum(added)
        limits[np.abs(limits) <= 1e-9 * (np.abs(level) + np.abs(forecast))] = 0
        return cls(drivers, [level, season, *added, limits], past)


@dataclass(frozen=True)
class Level:
    """The numbers of one aggregation level. Its members, sums or series, are the series of `panel`."""

    by: list[Hashable]
    panel: Panel
    of_series: Ints  # The member to which each of the result's series belongs.
    examples: Ints  # A series of each member.
    steps: dict[str, Floats]  # For each column of the forecast, by member and step.
    totals: dict[str, Floats]  # The same over the whole horizon, by member.
    explanation: Explanation
    comparisons: list[Comparison]

    @classmethod
    def of_all_series(cls, result: ForecastTables, columns: list[str], references: list[Floats]) -> "Level":
        each = np.arange(len(result.panel))
        steps, totals = _column_arrays(result.table, result.total(), columns)
        comparisons = [Comparison.of(reference, steps["forecast"]) for reference in references]
        return cls(result.id_columns, result.panel, each, each, steps, totals, Explanation.of(result), comparisons)

    def summed(self, result: ForecastTables, by: list[Hashable]) -> "Level":
        """A level of sums, from that of the series."""
        panel, grouping, timeline = self.panel, Grouping.of(self.panel, by), Timeline.of(self.panel)
        own_steps = steps_from_table_end(panel, timeline.lags, count_late_steps(panel, timeline) > 0, result.horizon)
        groups = np.where(panel.failures.ok, grouping.of_series, -1)

        def add(by_step: Floats) -> Floats:
            return sums_by(groups, len(grouping), take_steps(by_step, own_steps))

        drivers, parts, past = self.explanation
        past = [sum_groups(replace(panel, values=each), grouping).values for each in past]
        return Level(
            by,
            sum_groups(panel, grouping),
            grouping.of_series,
            np.unique(grouping.of_series, return_index=True)[1],
            *_column_arrays(result.total(by=by, every=1), result.total(by=by), list(self.steps)),
            Explanation(drivers, [add(part) for part in parts], past),
            [Comparison(*map(add, comparison)) for comparison in self.comparisons],
        )

    def __len__(self) -> int:
        return len(self.panel)

    def sizes(self) -> Floats:
        """Each member's mean absolute forecast; 0 if it failed."""
        return np.nan_to_num(np.abs(self.steps["forecast"]).mean(axis=1))

    def add_up(self, by_series: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_series, by_series, len(self)).astype(by_series.dtype)

    def is_constant(self, codes: Ints) -> bool:
        """Whether each member has one value in this column, as a region has one state."""
        return bool((codes == codes[self.examples][self.of_series]).all())


def _by_step(column: pd.Series, horizon: int) -> Floats:
    return column.to_numpy(float).reshape(-1, horizon)


def _column_arrays(
    steps: pd.DataFrame, totals: pd.DataFrame, columns: list[str]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    return (
        {name: _by_step(steps[name], len(steps) // len(totals)) for name in columns},
        {name: totals[name].to_numpy(float) for name in columns},
    )
