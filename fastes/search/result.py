"""`Search`: what `grid_search` returns. Its tables are built when they are first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from fastes.base.arguments import Numbers, Table
from fastes.base.arrays import Floats
from fastes.base.checks import as_horizon, check_size, whole_number
from fastes.base.display import Printable, counted, metric_label, words_at
from fastes.base.errors import option
from fastes.data.failures import first_reason
from fastes.data.panel import Panel, labelled
from fastes.data.pools import Pools
from fastes.data.windows import Windows
from fastes.report import plots
from fastes.results.adjustment import Adjustment
from fastes.results.forecast import Forecast
from fastes.results.readout import Readout
from fastes.search.averaging import Contenders, FirstSets
from fastes.search.contenders import MOST_CONTENDERS, find_contenders
from fastes.search.grid import Grid
from fastes.search.leaders import Leaders, rescored
from fastes.search.members import Members
from fastes.search.plan import Plan
from fastes.search.sweep import Sweep
from fastes.smoothing.model import PARAMETERS, Models, is_present, parameter_columns, with_periods
from fastes.smoothing.stability import are_stable
from fastes.smoothing.tables import kind_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DIVERGED = 1e6  # Times the score of both the best set and the naive forecast: on its way to overflow.
STATUSES = "failed", "diverged", "unstable", "runaway", "ok"


@dataclass(frozen=True, repr=False, eq=False)
class Search(Printable):
    """Parameter sets ranked by their backtest scores, for each series or for each pool of series."""

    _adjustment: Adjustment
    grid: Grid
    _plan: Plan
    _sweep: Sweep
    _leaders: Leaders
    _naive: Floats  # NaN for a series that has no score of its own.
    _pools: Pools | None
    _period: int | None  # The one given, if any.
    _convention: int

    @property
    def panel(self) -> Panel:
        return self._adjustment.panel

    @property
    def metric(self) -> str:
        return self._plan.metric

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The ranked sets. A series that failed keeps one row, with that status."""
        leaders, present = self._leaders, is_present(self._leaders.models)
        bar = np.fmax(leaders.scores[:, 0], self._naive if self._pools is None else 1)[:, None]
        diverged = np.isinf(leaders.scores) | (leaders.scores / DIVERGED > bar) & (bar > 0)
        if self._pools is None:
            members = self._members(leaders)
            unstable = ~are_stable(members.models)
            away = members.run_away(present & ~(diverged | unstable), self.windows.horizon)
        else:  # A pool's set may run away on just some series.
            unstable = ~are_stable(with_periods(leaders.models, self._sweep.periods()[:, None]))
            away = np.zeros_like(present)
        statuses = np.array([~present, diverged, unstable, away, present]).argmax(axis=0)

        shown = present.copy()
        shown[:, 0] = True
        units, ranks = shown.nonzero()
        scores = np.where(present, leaders.scores, np.nan)[shown]
        columns = {"rank": ranks + 1, **_described(leaders.models.compress(shown.ravel())), "score": scores}
        return labelled(self.labels, {**columns, "status": words_at(STATUSES, statuses[shown])}, units)

    @cached_property
    def best(self) -> pd.DataFrame:
        """Each series' winner, with all that `forecast(params=...)` needs, and the naive forecast's score beside it."""
        winners, failures = self._by_series(self._leaders[:, :1]), self.panel.failures
        scores = winners.scores if self._pools is None else rescored(winners.models, self._own_sweep)
        members = self._members(winners)
        doubts = first_reason(
            (~are_stable(members.models[:, 0]), "Its winner is unstable: old data gains weight with age."),
            (members.run_away(members.present, self.windows.horizon)[:, 0], "Its winner leaves the scale of the data."),
        )
        return self.panel.labelled(
            {
                **members.columns(0, self._convention),
                "score": np.where(failures.ok & ~np.isnan(self._naive), scores.ravel(), np.nan),
                "naive_score": self._naive.copy(),
                "windows": self._plan.scored_windows.copy(),
                **failures.status_columns(self._fallbacks(winners), doubts),
            }
        )

    @cached_property
    def window_scores(self) -> pd.DataFrame:
        """The leaders' score in each window, numbered from 1. `cutoff` is a window's last training date."""
        sweep, leaders = self._sweep, self._leaders
        check_size(
            "window_scores",
            5 * leaders.scores.size * sweep.plan.windows.count,
            f"Search with a smaller {option('top')}.",
        )
        scores, scored = rescored(leaders.models, sweep.by_window(), by_window=True), sweep.sums(sweep.plan.weights) > 0
        if self.metric == "wape":
            scores = np.where(sweep.sums(sweep.plan.volumes)[:, None] > 0, scores, np.nan)
        units, ranks, windows = np.nonzero(is_present(leaders.models)[:, :, None] & scored[:, None])
        columns: dict[str, Any] = {"rank": ranks + 1, "window": windows + 1}
        if self._pools is None:
            columns["cutoff"] = self.panel.calendar[units].dates(
                sweep.plan.origins[units, windows] - 1, np.ones_like(units)
            )
        columns["score"] = scores[units, ranks, windows]
        return labelled(self.labels, columns, units)

    def ranges(self, within: float = 0.05) -> pd.DataFrame:
        """Each parameter's range among the sets that score within this share of the best: how well it is known."""
        if not isinstance(within, Real) or not 0 <= float(within) < np.inf:
            raise ValueError(f"within is a share of the best score, such as 0.05, not {within!r}.")
        bar = self._leaders.scores[:, :1] * (1 + within)
        lows, highs = np.full((2, len(bar), 4), np.nan)
        for models, scores in self._every_score(bar):
            units, places = np.nonzero((scores <= bar) & np.isfinite(scores))
            values = _parameters(models[units, places])
            np.fmin.at(lows, units, values)
            np.fmax.at(highs, units, values)
        units, axes = np.nonzero(~np.isnan(lows))
        best = _parameters(self._leaders.models[:, 0])[units, axes]
        columns = {"parameter": np.array(PARAMETERS, object)[axes], "best": best}
        return labelled(self.labels, {**columns, "low": lows[units, axes], "high": highs[units, axes]}, units)

    def forecast(
        self,
        horizon: int | None = None,
        level: Numbers | None = (80, 95),
        top: int | None = None,
        *,
        quantiles: Numbers | None = None,
        future: Table | None = None,
    ) -> Forecast:
        """Forecast from the mean of the sets that the backtest cannot tell from the winner, run over each whole series.

        Sets that are unstable or run away are left out. `top=k` takes the first k sets instead, whatever they do.
        `future` has the regressors' coming values, in place of those that the search was given.
        """
        horizon, readout = (
            as_horizon(self.windows.horizon if horizon is None else horizon),
            Readout.of(level, quantiles),
        )
        readout.check_size(len(self.panel), horizon)
        fitted = self._sound_contenders(horizon) if top is None else self._first_sets(whole_number("top", top))
        ahead = self._adjustment.ahead(horizon, future)
        return Forecast(ahead.panel, ahead.around(fitted, horizon), ahead.panel.future(horizon), readout, self._period)

    def scores(self, number: int = 0) -> pd.DataFrame:
        """Every set's score, in grid order, for the series or pool in this place of `labels`. It sweeps again."""
        number = whole_number("number", number, 0, self._sweep.count - 1)
        check_size("The table of scores", 8 * self.grid.count, "Use ranges().")
        sweep = self._sweep.only(np.array([number]))
        scores = np.concatenate([slab[0] for _, slab in sweep.slabs(self.grid)])
        suited = np.flatnonzero(~np.isnan(scores))
        return pd.DataFrame({**_described(self.grid.models(suited)), "score": scores[suited]})

    def plot(self, kind: Literal["parallel", "heatmap", "windows"] = "parallel", **options: Any) -> "Figure":
        """The sets as "parallel" coordinates, a "heatmap", or the "windows". See `fastes.plot_search`."""
        return plots.plot_search(self, kind, **options)

    @property
    def windows(self) -> Windows:
        return self._plan.windows

    @property
    def labels(self) -> pd.DataFrame | None:
        """The ids of the series, or the pools; None if there is just one."""
        return self.panel.ids if self._pools is None else self._pools.labels

    def _first_sets(self, top: int) -> FirstSets:
        if top > (kept := self._leaders.scores.shape[1]):
            raise ValueError(f"top={top}, but the search kept {counted(kept, 'set')}. Search with a larger top.")
        sets = self._by_series(self._leaders[:, :top])
        members = self._members(sets)
        return FirstSets(self.panel.lengths, members, members.present, self._fallbacks(sets), self._convention)

    def _sound_contenders(self, horizon: int) -> Contenders:
        sets, furthest = self._by_series(self._contenders), max(horizon, self.windows.horizon)
        return Contenders.sound(self._members(sets), self._own_sweep, furthest, self._fallbacks(sets), self._convention)

    @cached_property
    def _contenders(self) -> Leaders:
        check_size("The contenders", 7 * MOST_CONTENDERS * len(self.panel), "Forecast fewer series, or pass top=.")
        return find_contenders(self._sweep, self.grid, self._leaders[:, 0])

    @property
    def _own_sweep(self) -> Sweep:
        return Sweep.by_series(self.panel, self._plan, self._sweep.n_jobs)

    def _by_series(self, by_unit: Leaders) -> Leaders:
        return by_unit if self._pools is None else by_unit[self._pools.of_series]

    def _members(self, by_series: Leaders) -> Members:
        return Members.of(self._adjustment.adjusted, self._plan, by_series)

    def _fallbacks(self, by_series: Leaders) -> np.ndarray:
        first = by_series[:, :1]
        lacks = self._members(first).models["season"] != first.models["season"]
        return first_reason((lacks[:, 0], "Its pool's season does not suit it, so the set runs without one."))

    def _every_score(self, bar: Floats) -> Iterator[tuple[Models, Floats]]:
        """Sets and their scores by unit: the leaders, then the grid if others may be under `bar`."""
        leaders = self._leaders
        yield leaders.models, leaders.scores
        if ((leaders.scores[:, -1:] <= bar) & is_present(leaders.models[:, -1:])).any():
            for first, scores in self._sweep.slabs(self.grid):
                near = np.flatnonzero((scores <= bar).any(axis=0))
                yield np.broadcast_to(self.grid.models(first + near), (len(scores), len(near))), scores[:, near]

    def _sections(self) -> list[str | pd.DataFrame]:
        best, metric = self.best, metric_label(self.metric)
        heading = (
            f"Grid search of {counted(self.grid.count, 'set')} on {counted(len(self.panel), 'series')}, "
            f"scored by {metric} over "
            f"{'up to ' * (best['windows'].nunique() > 1)}{counted(best['windows'].max(), 'window')} "
            f"of {counted(self._plan.windows.horizon, 'step')}"
        )
        if len(best) == 1:
            verdict = f"Best {metric} {best['score'].iloc[0]:.6g}; the naive forecast scores {self._naive[0]:.6g}"
            return [heading, verdict, self.leaderboard]
        verdict = f"The winner beats the naive forecast on {counted((best['score'] < self._naive).sum(), 'series')}"
        shown = self.leaderboard if self._pools else best.drop(columns=["convention", "initial", "reason"])
        return [heading, verdict, shown]


def _described(models: Models) -> dict[str, Any]:
    return kind_columns(models) | parameter_columns(models)


def _parameters(models: Models) -> Floats:
    return np.column_stack(list(parameter_columns(models).values()))
