"""`Search`: what `grid_search` returns. Its tables are built when they are first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import check_size, whole_number
from fastes.base.display import Printable, counted, metric_label
from fastes.data.failures import first_reason
from fastes.data.panel import Panel, labelled
from fastes.data.windows import Windows
from fastes.report import plots
from fastes.results.forecast import Forecast, Outcome, check_request, floor_at_zero
from fastes.search.averaging import Average, Members
from fastes.search.contenders import MOST_CONTENDERS, find_contenders
from fastes.search.grid import Grid
from fastes.search.leaders import Leaders
from fastes.search.plan import Plan
from fastes.search.sweep import Sweep
from fastes.smoothing.model import PARAMETERS, form_columns
from fastes.smoothing.recipes import are_stable

DIVERGED = 1e6  # Times the score of both the best set and the naive forecast: on its way to overflow.
STATUSES = np.array(["failed", "diverged", "unstable", "runaway", "ok"], object)


@dataclass(frozen=True)
class Pools:
    labels: pd.DataFrame | None  # One row per pool; None for a single pool.
    of_series: Ints


def own_sweep(panel: Panel, plan: Plan, n_jobs: int | None) -> Sweep:
    """The sweep in which each series is its own unit."""
    series = np.flatnonzero(panel.failures.ok)
    return Sweep(plan, series, series, len(panel), n_jobs)


@dataclass(frozen=True, repr=False, eq=False)
class Search(Printable):
    """Parameter sets ranked by their backtest scores, for each series or for each pool of series."""

    panel: Panel
    grid: Grid
    _plan: Plan
    _sweep: Sweep
    _leaders: Leaders
    _naive: Floats
    _pools: Pools | None
    _period: int | None  # The one given, if any.

    @property
    def metric(self) -> str:
        return self._plan.metric

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The ranked sets. A series that failed keeps one row, with that status."""
        units, ranks = self._places
        leaders, scores = self._leaders[units, ranks], self._leaders.scores
        with np.errstate(over="ignore"):
            bar = DIVERGED * np.fmax(scores[:, 0], self._naive if self._pools is None else 1)[units]
        diverged = np.isinf(leaders.scores) | (leaders.scores > bar) & (bar > 0)
        seasons, periods = self.grid.kinds[1, leaders.blocks], self._sweep.periods()[units]
        unstable = ~are_stable(leaders.parameters, seasons, self._plan.convention, periods)
        away = np.zeros(scores.shape, bool)
        if self._pools is None:  # A pool's set may run away on just some of its series.
            away[units, ranks] = (leaders.blocks >= 0) & ~diverged & ~unstable
            away = self._members(self._leaders).run_away(away, self.windows.horizon)
        status = np.argmax([leaders.blocks < 0, diverged, unstable, away[units, ranks], np.ones_like(unstable)], axis=0)
        score = np.where(leaders.blocks < 0, np.nan, leaders.scores)
        columns = {"rank": ranks + 1, **self._described(leaders.blocks, leaders.parameters), "score": score}
        return labelled(self.labels, {**columns, "status": STATUSES[status]}, units)

    @cached_property
    def best(self) -> pd.DataFrame:
        """Each series' winner, with all that `forecast(params=...)` needs, and the naive forecast's score beside it."""
        winners, failures = self._by_series(self._leaders[:, :1]), self.panel.failures
        scores = winners.scores if self._pools is None else winners.rescored(self._own_sweep, self.grid.forms)
        members = self._members(winners)
        doubts = first_reason(
            (~members.at(0).stable(), "Its winner is unstable: old data gains weight with age."),
            (members.run_away(members.present, self.windows.horizon)[:, 0], "Its winner leaves the scale of the data."),
        )
        return self.panel.labelled(
            {
                **members.at(0).columns(),
                "score": np.where(failures.ok, scores.ravel(), np.nan),
                "naive_score": self._naive,
                "windows": np.count_nonzero(self._plan.weights, axis=1),
                **failures.verdict(first_reason(self._lacks_season(winners)), doubts),
            }
        )

    @cached_property
    def window_scores(self) -> pd.DataFrame:
        """The leaders' score in each window, numbered from 1. `cutoff` is a window's last training date."""
        sweep, leaders = self._sweep, self._leaders
        check_size("window_scores", 5 * leaders.scores.size * sweep.plan.windows.count, "Search with a smaller top.")
        weights = sweep.plan.weights * np.count_nonzero(sweep.plan.weights, axis=1)[:, None]
        scores = leaders.rescored(
            replace(sweep, plan=replace(sweep.plan, weights=weights)), self.grid.forms, by_window=True
        )
        scored = np.zeros((sweep.count, weights.shape[1]), bool)
        np.logical_or.at(scored, sweep.units, weights[sweep.series] > 0)
        units, ranks, windows = np.nonzero((leaders.blocks >= 0)[:, :, None] & scored[:, None])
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
        for blocks, parameters, scores in self._every_score(bar):
            units, places = np.nonzero((scores <= bar) & np.isfinite(scores))
            near = self._described(blocks[units, places], parameters[units, places])
            values = np.column_stack([near[name] for name in PARAMETERS])
            np.fmin.at(lows, units, values)
            np.fmax.at(highs, units, values)
        winners = self._described(self._leaders.blocks[:, 0], self._leaders.parameters[:, 0])
        units, axes = np.nonzero(~np.isnan(lows))
        best = np.column_stack([winners[name] for name in PARAMETERS])[units, axes]
        columns = {"parameter": np.array(PARAMETERS, object)[axes], "best": best}
        return labelled(self.labels, {**columns, "low": lows[units, axes], "high": highs[units, axes]}, units)

    def forecast(self, horizon: int | None = None, level: Any = (80, 95), top: int | None = None) -> Forecast:
        """Forecast from the mean of the sets that the backtest cannot tell from the winner, run over each whole series.

        Sets that are unstable or run away are left out. `top=k` takes the first k sets instead, whatever they do.
        """
        horizon = self._plan.windows.horizon if horizon is None else horizon
        horizon, levels = check_request(len(self.panel), horizon, level)
        if top is None:
            sets = self._by_series(self._contenders)
            average = Average.of_sound(self._members(sets), max(horizon, self.windows.horizon))
            bands = average.bands(horizon, levels, average.backtest(self._own_sweep))
        else:
            if (top := whole_number("top", top)) > (kept := self._leaders.scores.shape[1]):
                raise ValueError(f"top={top}, but the search kept {counted(kept, 'set')}. Search with a larger top.")
            sets = self._by_series(self._leaders[:, :top])
            members = self._members(sets)
            average = Average(members, members.present, np.zeros(len(self.panel), bool))
            bands = average.mean_bands(horizon, levels)

        def details() -> dict[str, Any]:
            why = "Its best sets are unstable or run away, so they are used without their trend or season."
            reason = first_reason((average.simplified, why), self._lacks_season(sets))
            lead = average.members.at(average.used.argmax(axis=1))
            return {"reason": reason, **lead.columns(), "sets": average.used.sum(axis=1)}

        outcome = Outcome(floor_at_zero(self.panel, bands), details, lambda _: average.members.fitted(average.used))
        return Forecast(self.panel.fork(), levels, outcome, self._period)

    def scores(self, number: int = 0) -> pd.DataFrame:
        """Every set's score, in grid order, for the series or pool in this place of `labels`. It sweeps again."""
        number = whole_number("number", number, 0, self._sweep.count - 1)
        check_size("The table of scores", 8 * self.grid.count, "Use ranges().")
        sweep = self._sweep.only(np.array([number]))
        scores = np.concatenate([slab[0] for _, slab in sweep.slabs(self.grid)])
        suited = np.flatnonzero(~np.isnan(scores))
        return pd.DataFrame({**self._described(*self.grid.describe(suited)), "score": scores[suited]})

    def plot(self, kind: str = "parallel", **options: Any) -> Any:
        """The sets as "parallel" coordinates, a "heatmap", or the "windows". See `fastes.plots.plot_search`."""
        return plots.plot_search(self, kind, **options)

    @property
    def windows(self) -> Windows:
        return self._plan.windows

    @property
    def labels(self) -> pd.DataFrame | None:
        """The ids of the series, or the pools; None if there is just one."""
        return self.panel.ids if self._pools is None else self._pools.labels

    @property
    def _places(self) -> tuple[Ints, ...]:
        taken = self._leaders.blocks >= 0
        taken[:, 0] = True
        return np.nonzero(taken)

    @cached_property
    def _contenders(self) -> Leaders:
        check_size("The contenders", 6 * MOST_CONTENDERS * len(self.panel), "Forecast fewer series, or pass top=.")
        return find_contenders(self._sweep, self.grid, self._leaders[:, 0])

    @property
    def _own_sweep(self) -> Sweep:
        return own_sweep(self.panel, self._plan, self._sweep.n_jobs)

    def _by_series(self, by_unit: Leaders) -> Leaders:
        return by_unit if self._pools is None else by_unit[self._pools.of_series]

    def _members(self, by_series: Leaders) -> Members:
        return Members.of(self.panel, self._plan, self.grid, by_series)

    def _lacks_season(self, by_series: Leaders) -> tuple[Mask, str]:
        first = by_series[:, :1]
        lacks = self._members(first).seasons != self.grid.kinds[1, first.blocks]
        return lacks[:, 0], "Its pool's season does not suit it, so the set runs without one."

    def _described(self, blocks: Ints, parameters: Floats) -> dict[str, Any]:
        trends, seasons = self.grid.kinds[:, blocks]
        return form_columns(trends, seasons, parameters)

    def _every_score(self, bar: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Blocks, parameters and scores by unit: the leaders, then the grid if others may be under `bar`."""
        leaders = self._leaders
        yield leaders.blocks, leaders.parameters, leaders.scores
        if ((leaders.scores[:, -1:] <= bar) & (leaders.blocks[:, -1:] >= 0)).any():
            for first, scores in self._sweep.slabs(self.grid):
                near = np.flatnonzero((scores <= bar).any(axis=0))
                blocks, parameters = self.grid.describe(first + near)
                shape = len(scores), len(near)
                yield np.broadcast_to(blocks, shape), np.broadcast_to(parameters, (*shape, 4)), scores[:, near]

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
