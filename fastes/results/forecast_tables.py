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
        """A row for each series: its `status` and `reason`, its `method`, what was fitted, and the rows `absent`.

        - `"ok"`: the method ran as asked.
        - `"fallback"`: the series got something simpler.
        - `"doubtful"`: the numbers are the method's own, but they leave the scale of the history, rest on a plan with
          no precedent or on too few values, or hold a NaN.
        - `"failed"`: the forecast is NaN.

        The blend gives the `period` and `points` that it used, the `outliers` that it left out, its mean `alpha`, and
        `trend_weight`, `season_weight` and `log_weight`. `notes` says what was done about awkward drivers,
        `reconciled_by` how far a hierarchy moved the series, and `borrowed` how many steps came from a `like` item.

        Examples
        --------
        >>> fastes.forecast(fastes.datasets.skus(2), 4).summary[["unique_id", "status", "method", "points"]]
          unique_id status method  points
        0     sku_1     ok  blend     156
        1     sku_2     ok  blend     156
        """
        details = dict(self._fitted.details())
        doubts = self._doubts()
        doubts = np.where(doubts == "", details.pop("doubt", ""), doubts)
        status = self.panel.failures.status_columns(details.pop("reason", ""), doubts)
        return self.panel.labelled({**status, **details, "absent": self.panel.absent.copy()})

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each regressor, holiday and event in each series: its `effect`, `size`, `lo-95`, `hi-95` and `kind`.

        By its kind, a size of 1.4 means:

        - `"multiplier"`: 40% more. For a number, that is with each unit.
        - `"elasticity"`: 1.4% more for a rise of 1%.
        - `"difference"`: 1.4 more, in a series around zero. For a number, that is with each unit or unit of its log.

        The size is what the forecast uses, after shrinking, so its interval is not always centred on it. A step near an
        effect, such as `Christmas Day -1` or `promotion +1`, is listed only if it is notable.

        Examples
        --------
        >>> result = fastes.forecast(fastes.datasets.grocery(), 28, regressors=["price", "promotion"])
        >>> result.effects.query("unique_id == 'coffee'")[["effect", "size", "kind"]].round(1)
              effect  size        kind
        4      price  -1.5  elasticity
        5  promotion   1.4  multiplier
        """
        return self.panel.labelled(*self._fitted.effect_columns())

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """For each row of `table`: the `level` and the `season`, which add up to the baseline, then each driver.

        The level includes the trend. Each regressor's column, `holidays` and `events` are what they add on top of the
        columns before them. All sum to the forecast, unless a limit cuts it. If the data has a column `level` or
        `season`, ours are `baseline-level` and `baseline-season`.

        Examples
        --------
        >>> result = fastes.forecast(fastes.datasets.grocery(), 28, regressors=["price", "promotion"], holidays="US")
        >>> list(result.contributions)
        ['unique_id', 'ds', 'level', 'season', 'price', 'promotion', 'holidays']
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
        """The history, beside its one-step `fitted` values and their `residual`. A hierarchy does not change them.

        Examples
        --------
        >>> fastes.forecast([3, 5, 4], 1, method="naive").fitted
           ds    y  fitted  residual
        0   0  3.0     NaN       NaN
        1   1  5.0     3.0       2.0
        2   2  4.0     5.0      -1.0
        """
        return self.fitted_of(np.arange(len(self.panel)))

    def fitted_of(self, numbers: Sequence[int] | Ints) -> pd.DataFrame:
        """`fitted`, for just some series.

        Parameters
        ----------
        numbers : list of int
            Their rows in `summary`, from 0.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> fastes.forecast(fastes.datasets.skus(5), 4).fitted_of([1]).unique_id.unique().tolist()
        ['sku_2']
        """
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
        """Sum the forecast over steps or across series, with intervals that allow for correlated errors.

        The quantile of a total is not the sum of its steps' quantiles. To stock an item, use `orders`.

        Parameters
        ----------
        steps : int, Series or dict, optional
            The first so many, or a number for each id. By default the whole horizon.
        every : int or {"day", "week", "month", "quarter", "year"}, optional
            A sum for each block of so many steps, or for each such period. A week starts on Monday. A weekly row in
            two months is split by its days. The first and last period may be partial, and hold no actual values.
        by : column or list, optional
            Id columns, or columns that are constant in each series, to sum within. `[]` is the grand total. Series
            must share a calendar, and failed ones are left out with a warning. By default each is summed by itself.
        level, quantiles : float or list, optional
            As in `forecast`. If neither is passed, the result's own.

        Returns
        -------
        DataFrame
            The ids or the `by` columns, the `start` and `end` of each sum, and its `forecast`, bounds and quantiles.

        Examples
        --------
        >>> result = fastes.forecast(fastes.datasets.air_passengers(), 6, method="seasonal_naive")
        >>> result.total(every="quarter", quantiles=0.9).round({"forecast-q-90": 0})
               start        end  forecast  forecast-q-90
        0 1961-01-01 1961-03-01    1227.0         1308.0
        1 1961-04-01 1961-06-01    1468.0         1549.0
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
        """Draw possible futures. Every method but a function of your own has them.

        Parameters
        ----------
        paths : int, default 1
            How many to draw for each series.
        seed : int or Generator, optional
            The same seed gives the same paths.

        Returns
        -------
        DataFrame
            The ids, the time, the `path` and the value. A failed series has no rows.

        Examples
        --------
        >>> fastes.forecast([3, 5, 4, 6], 2, method="naive").simulate(2, seed=0).round(1)
           ds  path    y
        0   4     0  6.2
        1   5     0  6.0
        2   4     1  7.1
        3   5     1  7.3
        """
        if not self._distribution.has_spread:
            raise ValueError("A function gives no distribution to draw paths from. Use a named method.")
        series, paths = np.flatnonzero(self.panel.failures.ok), whole_number("paths", paths)
        check_size("The simulation", 4 * len(self.panel) * paths * self.horizon, "Ask for fewer paths.")
        shocks = np.zeros((len(self.panel), paths, self.horizon))
        shocks[series] = as_generator(seed).standard_normal((len(series), paths, self.horizon))
        return paths_table(self.panel, series, self._distribution.paths(shocks.swapaxes(0, 1)).swapaxes(0, 1)[series])

    def exceptions(self, previous: "ForecastTables | Previous | Table | FilePath | None" = None) -> pd.DataFrame:
        """List what a planner should look at, with the largest volume at stake first.

        One cause gets one row. What drivers, `exclude` or a `lifecycle` explain is no exception. The flags are:

        - `failed`, `doubtful`, `fallback`: the summary's status.
        - `stale`: its last value lies before the table's end.
        - `dead`: only zeros, or a last run of them that neither chance nor its season explains.
        - `new`: it began lately, and later than the table.
        - `part-filled`: its last value fell far short, as if the period were not over. If the whole table is so, drop
          its last period and forecast again.
        - `stock-out`: a recent run of zeros in an item that usually sells.
        - `step`: a recent change of level that has held, and that neither a trend nor last year explains.
        - `outlier`: values that the blend gave little or no weight.
        - `bound`: a limit, or the floor at zero, moved the mean.
        - `change`, `vanished`: it differs much from `previous`, or only `previous` has it.

        Parameters
        ----------
        previous : Forecast, table or path, optional
            The last plan, or its saved file, long or a planner's workbook. The dates that both cover are compared.

        Returns
        -------
        DataFrame
            The ids, the `flag`, a sentence of `detail`, and `impact`: the volume at stake over the horizon, which ranks
            the rows and is no estimate of the error. A row about the whole table has no ids.

        Examples
        --------
        >>> sales = fastes.datasets.skus(3)
        >>> sales.loc[sales.index[-8:], "y"] *= 3
        >>> fastes.forecast(sales, 4).exceptions()[["unique_id", "flag"]]
          unique_id  flag
        0     sku_3  step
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
