"""`Fit`: an estimated model for each series, and all that can be asked of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, owners, ranges
from fastes.base.checks import check_choice, check_size, whole_number
from fastes.base.display import Printable, counted
from fastes.data.extending import extended
from fastes.data.failures import first_reason
from fastes.data.panel import Panel, joined
from fastes.methods.ets.outlook import Outlook
from fastes.methods.ets.selection import Estimates, criteria
from fastes.methods.ets.specification import Specification
from fastes.methods.ets.transforms import require_transformable, restored, transformed
from fastes.report import plots
from fastes.results.forecast import GIVES_NAN, RUNS_AWAY, TOO_FEW, Forecast, Outcome, blank_bands, check_request
from fastes.smoothing.model import CONVENTIONS, PARAMETERS
from fastes.smoothing.paths import LOG_FITTED, OBSERVED, SCALED_SQUARES, SQUARES
from fastes.smoothing.recursion import MUL, NONE, SEASON, TREND
from fastes.smoothing.smoothers import Smoothers


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printable):
    """What `ses`, `holt`, `holt_winters` and `ets` return. With a transform, states and statistics are on its scale."""

    panel: Panel
    _spec: Specification
    _periods: Ints
    _estimates: Estimates
    _lambdas: Floats | None
    _period: int | None  # The one given, if any.

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per series. `loglik` has no constants, as in R's `ets`."""
        failures, sums = self.panel.failures, self._run[1]
        with np.errstate(invalid="ignore"):
            deviances = (
                sums[:, OBSERVED] * np.log(np.maximum(sums[:, SCALED_SQUARES], 1e-300)) + 2 * sums[:, LOG_FITTED]
            )
        columns = {**self._details(), "sse": sums[:, SQUARES], "sigma2": self._sigma2}
        columns |= criteria(deviances, self._sizes[1], sums[:, OBSERVED])
        verdict = failures.verdict(columns.pop("reason"), self._doubts())
        return self.panel.labelled(columns | verdict)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every model that was tried on each series, best first. An update leaves this table as it was."""
        models, deviances = self._spec.models, self._estimates.deviances
        series, numbers = np.nonzero(~np.isnan(deviances))
        sizes = self._spec.counted_sizes(self._periods)
        scores = criteria(deviances[series, numbers], sizes[series, numbers], self._estimates.counts[series])
        chosen = numbers == self._estimates.chosen[series]
        order = np.lexsort((scores[self._spec.criterion or "aic"], ~chosen, series))
        columns = {"model": np.array(list(map(str, models)), object)[numbers], **scores, "chosen": chosen}
        columns["runaway"] = self._estimates.runaways[series, numbers]
        return self.panel.labelled({name: column[order] for name, column in columns.items()}, series[order])

    @cached_property
    def initial(self) -> pd.DataFrame:
        """The states before each series' first value. `season_1` applies to that value."""
        smoothers, rows = self._start, self._rows
        periods = smoothers.forms[:, 2] * (smoothers.forms[:, 1] > NONE)
        states, sizes = np.full((len(self.panel), SEASON + periods.max()), np.nan), SEASON + periods
        states[rows.repeat(sizes), ranges(0, sizes)] = smoothers.states[ranges(smoothers.places[:-1], sizes)]
        states[self._models[1] == NONE, TREND] = np.nan
        names = ["level", "trend", *(f"season_{k + 1}" for k in range(periods.max()))]
        return self.panel.labelled(dict(zip(names, states.T, strict=True)))

    @cached_property
    def components(self) -> pd.DataFrame:
        """Each value, its one-step prediction and error, and the states after it."""
        values, fitted, (_, level, trend, season) = self.panel.values, self._fitted(), self._trace
        _, trends, _, seasons = np.repeat(self._models, self.panel.lengths, axis=1)
        columns = {"fitted": fitted, "residual": values - fitted, "level": level.copy()}
        columns |= {"trend": np.where(trends > NONE, trend, np.nan), "season": np.where(seasons > NONE, season, np.nan)}
        return self.panel.dated(joined({self.panel.names.target: values.copy()}, columns))

    def forecast(self, horizon: int, level: Any = (80, 95)) -> Forecast:
        """Intervals are analytic where a formula exists, and from seeded simulation elsewhere."""
        horizon, levels = check_request(len(self.panel), horizon, level)
        return Forecast(self.panel.fork(), levels, self.outcome(horizon, levels), self._period)

    def outcome(self, horizon: int, levels: list[float]) -> Outcome:
        bands = blank_bands(len(self.panel), horizon, levels)
        bands[:, self._rows] = self._run[0].bands(horizon, levels, self._sigma2[self._rows])
        return Outcome(
            bands if self._lambdas is None else restored(bands, self._lambdas[:, None]),
            self._details,
            lambda _: self._fitted(),
        )

    def simulate(self, horizon: int, paths: int = 1, seed: Any = None, errors: str = "gaussian") -> pd.DataFrame:
        """Possible futures, a row per series, path and step. `errors="bootstrap"` draws from the series' own errors."""
        check_choice("errors", errors, ("gaussian", "bootstrap"))
        horizon, paths, rows = check_request(1, horizon, None)[0], whole_number("paths", paths), self._rows
        check_size("The simulation", 4 * len(rows) * paths * horizon, "Ask for fewer paths.")
        if isinstance(seed, Real | str) and not (isinstance(seed, Integral) and int(seed) >= 0):
            raise ValueError(f"seed must be a whole number from 0, a numpy Generator or None, not {seed!r}.")
        random, shape = np.random.default_rng(seed), (len(rows), paths, horizon)
        if errors == "gaussian":
            draws = random.standard_normal(shape) * np.sqrt(self._sigma2[rows, None, None])
        else:
            draws = self._bootstrap(random, shape)
        futures = self._run[0].simulate(draws)
        futures = futures if self._lambdas is None else restored(futures, self._lambdas[rows, None, None])
        panel, series = self.panel, rows.repeat(paths)
        dates = panel.calendar[series].dates(panel.lengths[series], np.full(len(series), horizon))
        columns = joined({panel.names.time: dates}, {"path": np.tile(np.arange(paths).repeat(horizon), len(rows))})
        return panel.labelled(joined(columns, {panel.names.target: futures.ravel()}), series.repeat(horizon))

    def update(self, new_data: Any) -> "Fit":
        """A new fit with these later rows added, and the same parameters and start states."""
        panel = extended(self.panel, new_data)
        extra = 0, len(panel) - len(self.panel)
        lambdas = None if self._lambdas is None else np.pad(self._lambdas, extra)
        estimates = self._estimates.padded(len(panel))
        fit = replace(self, panel=panel, _periods=np.pad(self._periods, extra), _estimates=estimates, _lambdas=lambdas)
        multiplies = (fit._models[[0, 1, 3]] == MUL).any(axis=0)
        if lambdas is not None:
            require_transformable(panel, multiplies)
        panel.require_positive("its model", "Fit it again.", multiplies)
        panel.failures.report()
        return replace(fit)  # Without what was cached before these series failed.

    def plot(self, **options: Any) -> Any:
        """The data, level, trend, season and residuals. See `fastes.plots.plot_components`."""
        return plots.plot_components(self, **options)

    @cached_property
    def _rows(self) -> Ints:
        return np.flatnonzero(self.panel.failures.ok)

    @cached_property
    def _chosen(self) -> Ints:
        return np.where(self.panel.failures.ok, self._estimates.chosen, -1)

    @cached_property
    def _models(self) -> Ints:
        """Rows of error, trend, damped and season; -1 for a series that failed."""
        return np.array([*self._spec.models, (-1,) * 4])[self._chosen].T

    @cached_property
    def _sizes(self) -> Ints:
        sizes = np.zeros((2, len(self.panel)), np.int64)
        for number in np.unique(self._chosen[self._rows]):
            own = self._chosen == number
            sizes[0, own], sizes[1, own] = self._spec.sizes(self._spec.models[number], self._periods[own])
        return sizes

    @cached_property
    def _values(self) -> Floats:
        return transformed(self.panel, self._lambdas).values

    @cached_property
    def _start(self) -> Smoothers:
        return self._estimates.smoothers(self._spec, self._rows)

    def _pass(self, trace: Floats | None) -> tuple[Smoothers, Floats]:
        rows, offsets, sums = self._rows, self.panel.offsets, np.full((len(self.panel), 4), np.nan)
        final, sums[rows] = self._start.run(self._values, offsets[rows], offsets[rows + 1], trace)
        return final, sums

    @cached_property
    def _run(self) -> tuple[Smoothers, Floats]:
        return self._pass(None)

    @cached_property
    def _trace(self) -> Floats:
        trace = np.full((4, len(self._values)), np.nan)
        self._pass(trace)
        return trace

    @cached_property
    def _sigma2(self) -> Floats:
        """As in R: the divisor allows for every parameter, except after simple start values."""
        sums, spent = self._run[1], 0 if self._spec.initial.rule == "simple" else self._sizes[0] - 1
        return sums[:, SCALED_SQUARES] / np.maximum(sums[:, OBSERVED] - spent, 1)

    def _fitted(self) -> Floats:
        fitted = self._trace[0].copy()
        return fitted if self._lambdas is None else restored(fitted, np.repeat(self._lambdas, self.panel.lengths))

    def _details(self) -> dict[str, Any]:
        parameters = np.where(self.panel.failures.ok[:, None], self._estimates.parameters, np.nan)
        seasonal = [model.season != NONE for model in self._spec.models]
        untried = any(seasonal) & (self._periods > 1) & np.isnan(self._estimates.deviances[:, seasonal]).all(axis=1)
        why = "It has fewer than two seasons of data, or too few values for a season's parameters, so none is used."
        return {
            "reason": first_reason((untried, why)),
            "model": np.array([*map(str, self._spec.models), None], object)[self._chosen],
            "period": np.where(self._models[3] > NONE, self._periods, 1),
            **dict(zip(PARAMETERS, parameters.T, strict=True)),
            **({} if self._lambdas is None else {"lambda": self._lambdas.copy()}),
        }

    def _doubts(self) -> np.ndarray:
        rows, (final, sums), away = self._rows, self._run, np.zeros(len(self.panel), bool)
        away[rows] = Outlook.of(self.panel, self._periods, self._lambdas)[rows].runs_away(final, self._sigma2[rows])
        is_exact = sums[:, OBSERVED] <= 1 + (self._models[1] > NONE)
        return first_reason((np.isnan(self._sigma2), GIVES_NAN), (away, RUNS_AWAY), (is_exact, TOO_FEW))

    def _bootstrap(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        series, fitted = owners(self.panel.lengths), self._trace[0]
        errors = (self._values - fitted) / np.where(self._models[0, series] == MUL, fitted, 1)
        series, errors = series[~np.isnan(errors)], errors[~np.isnan(errors)]
        counts, rows = np.bincount(series, minlength=len(self.panel)), self._rows[:, None, None]
        errors -= np.bincount(series, errors)[series] / counts[series]
        return errors[np.searchsorted(series, rows) + random.integers(counts[rows], size=shape)]

    def _sections(self) -> list[str | pd.DataFrame]:
        summary, convention = self.summary, f"{CONVENTIONS[self._spec.convention]} convention"
        if len(summary) > 1:
            return [f"Models of {counted(len(summary), 'series')} ({convention})", summary.drop(columns="reason")]
        row, states = summary.iloc[0], self.initial.iloc[0]

        def listed(values: pd.Series, names: Any) -> str:
            return ", ".join(f"{name} {values[name]:.6g}" for name in names if pd.notna(values.get(name)))

        season = " ".join(f"{state:.5g}" for state in states.filter(like="season_"))
        return [
            f"{row['model']} on {counted(len(self.panel.values), 'point')}"
            + f", period {row['period']}" * bool(season),
            f"Parameters ({convention}): {listed(row, (*PARAMETERS, 'lambda'))}",
            f"Start states ({self._spec.initial.rule}): {listed(states, ('level', 'trend'))}",
            *[f"Start season, oldest first: {season}"] * bool(season),
            *[row["reason"]] * bool(row["reason"]),
            summary[["sse", "sigma2", "loglik", "aic", "aicc", "bic"]],
        ]
