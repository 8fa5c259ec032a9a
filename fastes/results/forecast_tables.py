"""The tables of a forecast: all of `fastes.Forecast` but its plot and its report, which are drawn from these."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from types import EllipsisType
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath, Numbers, Seed, Table
from fastes.base.arrays import Ints
from fastes.base.checks import as_generator, check_size, whole_number
from fastes.base.display import Printable, pluralise
from fastes.data.failures import first_reason
from fastes.data.groups import Columns, Grouping, sum_groups
from fastes.data.panel import join_columns
from fastes.data.scale import Scale
from fastes.results.postprocessing import Prediction, RequestedQuantiles, paths_table
from fastes.results.spans import Steps, spans_of
from fastes.results.totals import RecentErrors, safe_unit, sum_across_series, totals_table

if TYPE_CHECKING:
    from fastes.results.review.previous import Previous

# The reasons for a status of "doubtful".
GIVES_NAN = "Its model gives NaN. Use an additive one."
TOO_FEW = "It has too few values to tell how wide an interval should be."
RUNS_AWAY = "Its forecast or a bound leaves the scale of its history. Check the data, or try another method."


class ForecastTables(Printable):
    """The base of `Forecast`: a fitted method's prediction, within its limits and labelled with ids and dates."""

    def __init__(self, prediction: Prediction, period: int | None, hierarchy: Sequence[list[Hashable]] = ()) -> None:
        panel, requested = prediction.panel, prediction.requested
        baseline = prediction.fitted.baseline(prediction.future)
        self._baseline = None if baseline is None else prediction.limits.on(baseline, panel)
        self.prediction = prediction
        self.panel, self._fitted, self._future = panel, prediction.fitted, prediction.future
        self._distribution, self._requested, self._columns = prediction.distribution, requested, prediction.columns
        self.levels, self.horizon = requested.levels, self._columns[0].shape[1]
        self.hierarchy = list(hierarchy)  # The columns of each level that was reconciled, the grand total first.
        self.period = period  # The one given, if any.
        columns = {name: each.ravel() for name, each in zip(requested.names("forecast"), self._columns, strict=True)}
        if self._baseline:
            columns["baseline"] = np.where(panel.failures.ok[:, None], self._baseline.mean, np.nan).ravel()
        self.table: pd.DataFrame = panel.dated(columns, panel.lengths, np.full(len(panel), self.horizon))

    @property
    def id_columns(self) -> list[Hashable]:
        """The names of the tables' id columns; none for a lone series without an id."""
        return [] if self.panel.ids is None else list(self.panel.ids)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each series: its status, what was done for it, and why."""
        details = dict(self._fitted.details())
        doubts = self._doubts()
        doubts = np.where(doubts == "", details.pop("doubt", ""), doubts)
        status = self.panel.failures.status_columns(details.pop("reason", ""), doubts)
        return self.panel.labelled({**status, **details, "absent": self.panel.absent.copy()})

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The size of each regressor, holiday and event in each series, with a 95% interval."""
        return self.panel.labelled(*self._fitted.effect_columns())

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """For each row of `table`: the `level` and the `season`, which add up to the baseline, then each driver.

        The level includes the trend. A driver's column is what it adds on top of the drivers before it. Without drivers
        the baseline is the forecast. If the data has a column "level" or "season", ours start with "baseline-".
        """
        panel, baseline = self.panel, self._baseline or self._distribution
        level = baseline.apply(baseline.inner.mean - self._fitted.season(self._future) * ~panel.ended[:, None])
        drivers = self._fitted.contributions(self._future)
        prefix = "baseline-" if {"level", "season"} & {*drivers, *self.id_columns, panel.names.time} else ""
        parts = {f"{prefix}level": level, f"{prefix}season": baseline.mean - level, **drivers}
        columns = {name: np.where(panel.failures.ok[:, None], each, np.nan).ravel() for name, each in parts.items()}
        return panel.dated(columns, panel.lengths, np.full(len(panel), self.horizon))

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """The history beside its one-step predictions, and their errors."""
        return self.fitted_of(np.arange(len(self.panel)))

    def fitted_of(self, numbers: Sequence[int] | Ints) -> pd.DataFrame:
        """`fitted`, for just the series in these rows of the summary."""
        panel, chosen = self.panel, self.panel.numbered(numbers)
        rows = np.repeat(chosen, panel.lengths)
        values, fitted = panel.values[rows], self._fitted.one_step(chosen)[rows]
        columns = join_columns({panel.names.target: values}, {"fitted": fitted, "residual": values - fitted})
        return panel.dated(columns, counts=panel.lengths * chosen)

    def total(
        self,
        steps: Steps | None = None,
        every: int | str | None = None,
        by: Columns = None,
        *,
        level: Numbers | EllipsisType | None = ...,
        quantiles: Numbers | None = None,
    ) -> pd.DataFrame:
        """Sums over steps, from `start` to `end`, with intervals that allow for autocorrelated errors.

        steps: the first so many, or a Series of lead times by id. By default the whole horizon.
        every: a sum for each block of so many steps, or for each "day", "week", "month", "quarter" or "year".
        by: id or group columns to sum within; [] for the grand total. By default each series by itself.
        level, quantiles: as in `forecast`. If neither is passed, the result's own.
        """
        if level is ... and quantiles is None:
            requested = self._requested
        else:
            requested = RequestedQuantiles.of(None if level is ... else level, quantiles)
        panel, distribution = self.panel, self._distribution
        if by is not None:
            grouping = Grouping.of(panel, by)
            panel = sum_groups(self.panel, grouping)
            distribution = sum_across_series(self.panel, distribution, self._recent_errors, grouping)
        return totals_table(panel, distribution, spans_of(panel, self.horizon, steps, every), requested)

    def simulate(self, paths: int = 1, seed: Seed = None) -> pd.DataFrame:
        """Possible futures, a row per series, path and step. A failed series has none."""
        if not self._distribution.has_spread:
            raise ValueError("A function gives no distribution to draw paths from. Use a named method.")
        series, paths = np.flatnonzero(self.panel.failures.ok), whole_number("paths", paths)
        check_size("The simulation", 4 * len(self.panel) * paths * self.horizon, "Ask for fewer paths.")
        shocks = np.zeros((len(self.panel), paths, self.horizon))
        shocks[series] = as_generator(seed).standard_normal((len(series), paths, self.horizon))
        return paths_table(self.panel, series, self._distribution.paths(shocks.swapaxes(0, 1)).swapaxes(0, 1)[series])

    def exceptions(self, previous: "ForecastTables | Previous | Table | FilePath | None" = None) -> pd.DataFrame:
        """What a planner should look at: the ids, a `flag`, a sentence of `detail`, and `impact`, the largest first.

        `impact` is the volume at stake over the horizon. A row about the whole table has no ids.
        previous: an earlier forecast, its table or its saved file, to find large changes and vanished series.
        """
        from fastes.results.review.table import exceptions_table  # A plain forecast need not load it.

        return exceptions_table(self.panel, self._fitted, self._distribution, self.summary, self.period, previous)

    @cached_property
    def _recent_errors(self) -> RecentErrors:
        return RecentErrors.of(self.panel, self._fitted, safe_unit(self._columns[0]))

    def _doubts(self) -> np.ndarray:
        """For each series, why its forecast should not be used as it stands, or "" if it can be."""
        mean, *quantiles = self._columns if self._distribution.has_spread else self._columns[:1]
        has_nan, is_narrow = np.zeros((2, len(mean)), bool)
        for probability, values in zip(self._requested.probabilities, quantiles, strict=False):
            has_nan |= np.isnan(values).any(axis=1)
            is_narrow |= np.isclose(values[:, 0], mean[:, 0], rtol=1e-9, atol=0) & (probability != 0.5)
        scale = Scale.of(self.panel.values, self.panel.offsets)
        runs_away = scale.is_left_by(mean, quantiles) & ~self._fitted.in_transition(self.horizon)
        if self._baseline and runs_away.any():  # A promotion may well beat all records.
            bounds = self._baseline.quantiles(self._requested.probabilities)[: len(quantiles)]
            runs_away &= scale.is_left_by(self._baseline.mean, bounds)
        return first_reason(
            (has_nan, GIVES_NAN),
            (runs_away, RUNS_AWAY),
            (is_narrow & (self.panel.counts() <= 2) & ~self._fitted.in_transition(self.horizon), TOO_FEW),
        )

    def _sections(self) -> list[str | pd.DataFrame]:
        heading = f"Forecast of {pluralise(len(self.panel), 'series')}, {pluralise(self.horizon, 'step')} ahead"
        statuses = self.summary["status"].value_counts().drop("ok", errors="ignore")
        notes = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        return [heading + f" ({notes}: see .summary)" * bool(notes), self.table]
