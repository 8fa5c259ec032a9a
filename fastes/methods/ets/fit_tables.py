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
        """A row per series. `loglik` has no constants, as in R's `ets`."""
        fitted, statistics = self._fitted, self._fitted.statistics()
        table = np.full((len(statistics), len(self.panel)), np.nan)
        table[:, fitted.smoothed.series] = list(statistics.values())
        columns = fitted.details() | dict(zip(statistics, table, strict=True))
        status = self.panel.failures.status_columns(columns.pop("reason"), self._doubts())
        return self.panel.labelled(columns | status)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every model that was tried on each series, the chosen one first. An update changes no old model's rows."""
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
        """The states before each series' first value. `season_1` applies to that value."""
        series, smoothers = self._fitted.smoothed.series, self._fitted.smoothed.initial
        periods = smoothers.models["period"] * (smoothers.models["season"] > NONE)
        states, sizes = np.full((len(self.panel), SEASON + periods.max()), np.nan), SEASON + periods
        states[series.repeat(sizes), ranges(0, sizes)] = smoothers.states[ranges(smoothers.offsets[:-1], sizes)]
        states[series[smoothers.models["trend"] == NONE], TREND] = np.nan
        names = ["level", "trend", *(f"season_{k + 1}" for k in range(periods.max()))]
        return self.panel.labelled(dict(zip(names, states.T, strict=True)))

    @cached_property
    def components(self) -> pd.DataFrame:
        """Each value, its one-step prediction and error, and the states after it."""
        panel, trace, models = self.panel, self._fitted.smoothed.trace(), self._fitted.smoothed.models
        fitted = self._adjustment.restored(self._fitted.restored(trace["fitted"].copy()))
        columns = {"fitted": fitted, "residual": panel.values - fitted, "level": trace["level"].copy()}
        for part in "trend", "season":
            columns[part] = np.where((models[part] > NONE).repeat(panel.lengths), trace[part], np.nan)
        return panel.dated(join_columns({panel.names.target: panel.values.copy()}, columns))

    def components_of(self, numbers: Sequence[int] | Ints) -> pd.DataFrame:
        """`components`, for just the series in these rows of the summary."""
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
        """Possible futures, a row per series, path and step. `errors="bootstrap"` draws from the series' own errors."""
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
        """A new fit with these rows merged in, and the same parameters and effects. This one is left as it is.

        A value for a date that the fit has replaces the old one. A series is fitted as the others were if it is new,
        had no model, had too few values for one that it can now take, now starts earlier, or no longer suits the
        multiplicative model chosen for it.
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
