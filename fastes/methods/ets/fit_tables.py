"""The tables of a fit, its simulation and its update: all of `fastes.Fit` but its forecast and its plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, Seed, Table
from fastes.base.arrays import Floats, Ints, ranges, segment_ids
from fastes.base.checks import as_generator, as_horizon, check_choice, check_size, whole_number
from fastes.base.display import Printable, pluralise
from fastes.data.extending import extend_panel
from fastes.data.failures import first_reason
from fastes.data.panel import Panel, join_columns
from fastes.methods.ets.best_fits import compute_criteria
from fastes.methods.ets.box_cox import Transform, inverse_box_cox
from fastes.methods.ets.fitted_ets import FittedETS, find_outgrown, update_models
from fastes.methods.ets.selection import RunawayCheck
from fastes.results.adjustment import Adjustment
from fastes.results.forecast_tables import GIVES_NAN, RUNS_AWAY, TOO_FEW
from fastes.results.postprocessing import paths_table
from fastes.smoothing.model import CONVENTIONS, PARAMETERS
from fastes.smoothing.recursion import MUL, NONE, SEASON, TREND


@dataclass(frozen=True, repr=False, eq=False)
class FitTables(Printable):
    """The base of `Fit`: an estimated model for each series."""

    _adjustment: Adjustment
    _fitted: FittedETS
    _period: int | None  # The one given, if any.
    _transform: Transform = None  # This, the period and `_n_jobs` are for the series that an update adds.
    _n_jobs: int | None = None

    @property
    def panel(self) -> Panel:
        return self._adjustment.panel

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each series: its `model`, `period` and parameters, the statistics of the fit, and its status.

        The statistics are `sse`, `sigma2`, `loglik`, `aic`, `aicc` and `bic`. As in R's `ets`, `loglik` has no
        constants. `status` and `reason` are as in `Forecast.summary`.

        Examples
        --------
        >>> fastes.ses(fastes.datasets.skus(2)).summary[["unique_id", "model", "alpha", "status"]].round(2)
          unique_id       model  alpha status
        0     sku_1  ETS(A,N,N)   0.58     ok
        1     sku_2  ETS(A,N,N)   0.41     ok
        """
        fitted, statistics = self._fitted, self._fitted.statistics()
        table = np.full((len(statistics), len(self.panel)), np.nan)
        table[:, fitted.smoothed.series] = list(statistics.values())
        columns = fitted.details() | dict(zip(statistics, table, strict=True))
        status = self.panel.failures.status_columns(columns.pop("reason"), self._doubts())
        return self.panel.labelled(columns | status)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every `model` that was tried on each series, the `chosen` one first, with `loglik`, `aic`, `aicc` and `bic`.

        `runaway` marks those that were passed over for leaving the scale of the data. Those that are not `finished`
        were given up early, so their criteria may be too high. An update changes no old model's rows.

        Examples
        --------
        >>> fastes.ets(fastes.datasets.air_passengers()).candidates[["model", "chosen"]].head(2)
                 model  chosen
        0   ETS(M,A,M)    True
        1  ETS(M,Ad,M)   False
        """
        spec, estimates = self._fitted.spec, self._fitted.estimates
        tried = series, numbers = np.nonzero(~np.isnan(estimates.deviances))
        sizes = spec.counted_sizes(self._fitted.periods)[tried]
        scores = compute_criteria(estimates.deviances[tried], sizes, estimates.counts[series])
        chosen = numbers == estimates.chosen[series]
        order = np.lexsort((scores[spec.criterion or "aic"], ~chosen, series))
        columns = {"model": spec.names[numbers], **scores, "chosen": chosen, "runaway": estimates.runaways[tried]}
        columns["finished"] = estimates.finished[tried]
        return self.panel.labelled({name: column[order] for name, column in columns.items()}, series[order])

    @cached_property
    def initial(self) -> pd.DataFrame:
        """The states before each series' first value: `level`, `trend`, and `season_1` onwards for its first values.

        Examples
        --------
        >>> fastes.holt([10, 12, 14, 16, 18, 20]).initial.round()
           level  trend
        0    8.0    2.0
        """
        series, smoothers = self._fitted.smoothed.series, self._fitted.smoothed.initial
        periods = smoothers.models["period"] * (smoothers.models["season"] > NONE)
        states, sizes = np.full((len(self.panel), SEASON + periods.max()), np.nan), SEASON + periods
        states[series.repeat(sizes), ranges(0, sizes)] = smoothers.states[ranges(smoothers.offsets[:-1], sizes)]
        states[series[smoothers.models["trend"] == NONE], TREND] = np.nan
        names = ["level", "trend", *(f"season_{k + 1}" for k in range(periods.max()))]
        return self.panel.labelled(dict(zip(names, states.T, strict=True)))

    @cached_property
    def components(self) -> pd.DataFrame:
        """Each value, its one-step `fitted` value and `residual`, and the `level`, `trend` and `season` after it.

        Examples
        --------
        >>> fastes.ses([10, 12, 11], alpha=0.5, initial={"level": 10}).components
           ds     y  fitted  residual  level  trend  season
        0   0  10.0    10.0       0.0   10.0    NaN     NaN
        1   1  12.0    10.0       2.0   11.0    NaN     NaN
        2   2  11.0    11.0       0.0   11.0    NaN     NaN
        """
        panel, trace, models = self.panel, self._fitted.smoothed.trace(), self._fitted.smoothed.models
        fitted = self._adjustment.restored(self._fitted.restored(trace["fitted"].copy()))
        columns = {"fitted": fitted, "residual": panel.values - fitted, "level": trace["level"].copy()}
        for part in "trend", "season":
            columns[part] = np.where((models[part] > NONE).repeat(panel.lengths), trace[part], np.nan)
        return panel.dated(join_columns({panel.names.target: panel.values.copy()}, columns))

    def components_of(self, numbers: Sequence[int] | Ints) -> pd.DataFrame:
        """`components`, for just some series.

        Parameters
        ----------
        numbers : list of int
            Their rows in `summary`, from 0.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> fastes.ses(fastes.datasets.skus(5)).components_of([1]).unique_id.unique().tolist()
        ['sku_2']
        """
        chosen = self.panel.numbered(numbers)
        if not self._adjustment.is_empty:
            return self.components[chosen.repeat(self.panel.lengths)].reset_index(drop=True)
        panel = self.panel.only(chosen)
        panel.failures.ok &= panel.lengths > 0
        return FitTables(Adjustment(panel, panel), replace(self._fitted, panel=panel), self._period).components

    def simulate(
        self,
        horizon: int,
        paths: int = 1,
        seed: Seed = None,
        errors: Literal["gaussian", "bootstrap"] = "gaussian",
        *,
        future: Table | None = None,
    ) -> pd.DataFrame:
        """Draw possible futures from the model.

        Parameters
        ----------
        horizon : int
            The steps in each.
        paths : int, default 1
            How many to draw for each series.
        seed : int or Generator, optional
            The same seed gives the same paths.
        errors : {"gaussian", "bootstrap"}, default "gaussian"
            `"bootstrap"` draws from the series' own errors.
        future : table, optional
            The regressors' coming values, in place of those that the fit was given.

        Returns
        -------
        DataFrame
            The ids, the time, the `path` and the value. A failed series has no rows.

        Examples
        --------
        >>> fastes.ses([3, 5, 4, 6, 5, 7], alpha=0.5).simulate(2, paths=2, seed=0).round(1)
           ds  path    y
        0   6     0  6.2
        1   7     0  5.9
        2   6     1  7.1
        3   7     1  6.7
        """
        check_choice("errors", errors, ("gaussian", "bootstrap"))
        smoothed, lambdas, units = self._fitted.rescaled, self._fitted.lambdas, self._fitted.estimates.units
        shape = len(smoothed.series), whole_number("paths", paths), as_horizon(horizon)
        check_size("The simulation", 4 * shape[0] * shape[1] * shape[2], "Ask for fewer paths.")
        if errors == "gaussian":
            innovations = as_generator(seed).standard_normal(shape) * np.sqrt(smoothed.sigma2[:, None, None])
        else:
            innovations = self._bootstrap(as_generator(seed), shape)
        futures = smoothed.final.simulate(innovations)
        futures = futures if units is None else futures * units[smoothed.series, None, None]
        futures = futures if lambdas is None else inverse_box_cox(futures, lambdas[smoothed.series, None, None])
        ahead = self._adjustment.ahead(shape[2], future)
        futures = ahead.restored_paths(self._fitted, smoothed.series, futures)
        if (kept := ahead.panel.failures.ok[smoothed.series]).all():
            return paths_table(self.panel, smoothed.series, futures)
        ahead.panel.failures.report()
        return paths_table(self.panel, smoothed.series[kept], futures[kept])

    def update(self, new_data: Data | float) -> Self:
        """Merge new rows in, and run the states over the merged history with the same parameters and effects.

        - A value for a date that the fit has replaces the old one. A blank or an absent row restates nothing.
        - A series is fitted afresh if it is new, had no model, now has enough values for a season, or now starts
          earlier. So is one that no longer suits its multiplicative model, if `ets` had others to choose from.
        - A series with no new rows is kept. With `gaps="zero"` it gets zeros up to the table's new end.
        - A series with unusable rows fails, and keeps its model until an update corrects them.
        - Last rows with regressors but no value are the new plan. An effect that the fit never saw stays unlearned.

        Parameters
        ----------
        new_data : table, Series, list or float
            Like the fit's data. A list or a number follows on from the end of a single series.

        Returns
        -------
        Fit
            A new one. This one is left as it is.

        Examples
        --------
        >>> fit = fastes.ses([10, 12, 11, 13], alpha=0.5, initial={"level": 10})
        >>> fit.update([20]).forecast(1, level=None).table
           ds  forecast
        0   5      16.0
        """
        panel, sources = extend_panel(self.panel, new_data, self._fitted.estimates.chosen >= 0)
        panel.failures.require_any()
        sources[find_outgrown(self._fitted, self.panel, panel, sources)] = -1
        adjustment = self._adjustment.carried_to(panel, sources)
        fitted = update_models(self._fitted, adjustment.adjusted, sources, self._period, self._transform, self._n_jobs)
        panel.failures.report()
        return replace(self, _adjustment=adjustment, _fitted=fitted)

    def _doubts(self) -> np.ndarray:
        """For each series, why its model should not be used as it stands, or "" if it can be."""
        panel, fitted, smoothed = self._fitted.panel, self._fitted, self._fitted.rescaled
        outlook = RunawayCheck(panel.values, panel.offsets, fitted.periods, fitted.lambdas)
        doubts = np.full(len(panel), "", object)
        doubts[smoothed.series] = first_reason(
            (np.isnan(smoothed.sigma2), GIVES_NAN),
            (outlook.runs_away(smoothed.series, smoothed.final, smoothed.sigma2, fitted.estimates.units), RUNS_AWAY),
            (smoothed.sums["observed"] <= 1 + (smoothed.initial.models["trend"] > NONE), TOO_FEW),
        )
        return doubts

    def _bootstrap(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Innovations by series, path and step, drawn from each series' own centred errors."""
        smoothed, series = self._fitted.rescaled, segment_ids(self.panel.lengths)
        fitted, is_relative = smoothed.trace()["fitted"], (smoothed.models["error"] == MUL)[series]
        errors = (smoothed.panel.values - fitted) / np.where(is_relative, fitted, 1)
        series, errors = series[~np.isnan(errors)], errors[~np.isnan(errors)]
        counts, rows = np.bincount(series, minlength=len(self.panel)), smoothed.series[:, None, None]
        errors -= np.bincount(series, errors)[series] / counts[series]
        return errors[np.searchsorted(series, rows) + random.integers(counts[rows], size=shape)]

    def _sections(self) -> list[str | pd.DataFrame]:
        summary, spec = self.summary, self._fitted.spec
        convention = f"{CONVENTIONS[spec.models['convention'][0]]} convention"
        if len(summary) > 1:
            return [f"Models of {pluralise(len(summary), 'series')} ({convention})", summary.drop(columns="reason")]
        row, states = summary.iloc[0], self.initial.iloc[0]

        def describe(values: pd.Series, names: Sequence[str]) -> str:
            return ", ".join(f"{name} {values[name]:.6g}" for name in names if pd.notna(values.get(name)))

        season = " ".join(f"{state:.5g}" for state in states.filter(like="season_"))
        return [
            f"{row['model']} on {pluralise(len(self.panel.values), 'point')}"
            + f", period {row['period']}" * bool(season),
            f"Parameters ({convention}): {describe(row, (*PARAMETERS, 'lambda'))}",
            f"Initial states ({spec.initial.rule}): {describe(states, ('level', 'trend'))}",
            *[f"Initial season, oldest first: {season}"] * bool(season),
            *[row["reason"]] * bool(row["reason"]),
            summary[["sse", "sigma2", "loglik", "aic", "aicc", "bic"]],
        ]
