"""The tables of a search, each built when first asked for: all of `fastes.Search` but its forecast and its plot.

A unit is what sets are ranked for: a series, or a pool of series.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats
from fastes.base.checks import check_size, whole_number
from fastes.base.display import Printable, metric_label, pluralise, text_column
from fastes.base.errors import option
from fastes.data.failures import first_reason
from fastes.data.panel import Panel, label_rows
from fastes.data.pools import Pools
from fastes.data.windows import Windows
from fastes.results.adjustment import Adjustment
from fastes.search.ensemble import ContendersMean, Ensemble, TopSetsMean
from fastes.search.grid import Grid
from fastes.search.plan import Plan
from fastes.search.ranking import MOST_CONTENDERS, ScoredSets, find_contenders, score_models
from fastes.search.sweep import Sweep
from fastes.smoothing.model import PARAMETERS, Models, are_stable, is_present, parameter_columns, with_periods
from fastes.smoothing.model_checks import kind_columns

DIVERGED = 1e6  # A set has diverged if it scores this many times worse than both the winner and the naive forecast.
STATUSES = "failed", "diverged", "unstable", "runaway", "ok"


@dataclass(frozen=True, repr=False, eq=False)
class SearchTables(Printable):
    """The base of `Search`: the ranked sets, with the plan and the sweep that can score more."""

    _adjustment: Adjustment
    grid: Grid
    _plan: Plan
    _sweep: Sweep
    _leaders: ScoredSets
    _naive: Floats  # The naive forecast's scores. NaN for a series that has no score of its own.
    _pools: Pools | None
    _period: int | None  # The one given, if any.
    _convention: int
    _table_periods: list[int] | None = None  # If the panel is a part of a table, whose series are pooled.

    @property
    def panel(self) -> Panel:
        return self._adjustment.panel

    @property
    def metric(self) -> str:
        """What the sets were scored by.

        Examples
        --------
        >>> fastes.grid_search([3, 5, 4, 6, 5, 7, 6, 8], 1).metric
        'mae'
        """
        return self._plan.metric

    @property
    def windows(self) -> Windows:
        return self._plan.windows

    @property
    def labels(self) -> pd.DataFrame | None:
        """The ids of the series, or the pools. None if there is just one.

        Examples
        --------
        >>> fastes.grid_search(fastes.datasets.skus(2), 4, seasonal=None).labels
          unique_id
        0     sku_1
        1     sku_2
        """
        return self.panel.ids if self._pools is None else self._pools.labels

    @property
    def distinct_periods(self) -> list[int]:
        """The seasonal periods of the series that were searched."""
        return self._table_periods or np.unique(self._plan.periods[self.panel.failures.ok]).tolist()

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The ranked sets of each series or pool: `rank`, `trend`, `seasonal`, the parameters, `score` and `status`.

        A status never changes the ranking. It is `"ok"`, or one of these:

        - `"diverged"`: the score overflowed, or is far beyond both the winner's and the naive forecast's.
        - `"unstable"`: old data gains weight with age, so a good score is luck.
        - `"runaway"`: its forecast or interval leaves the scale of the series. A pool's sets are not checked.
        - `"failed"`: the one row of a series that has no sets.

        Examples
        --------
        >>> fastes.grid_search([3, 5, 4, 6, 5, 7, 6, 8], 1, trend=None, alpha=[0.2, 0.5]).leaderboard.round(2)
           rank trend seasonal  alpha  beta  gamma  phi  score status
        0     1  none     none    0.5   NaN    NaN  NaN   1.18     ok
        1     2  none     none    0.2   NaN    NaN  NaN   1.75     ok
        """
        leaders, present = self._leaders, is_present(self._leaders.models)
        threshold = np.fmax(leaders.scores[:, 0], self._naive if self._pools is None else 1)[:, None]
        diverged = np.isinf(leaders.scores) | (leaders.scores / DIVERGED > threshold) & (threshold > 0)
        if self._pools is None:
            ensemble = self._ensemble(leaders)
            unstable = ~are_stable(ensemble.models)
            away = ensemble.run_away(present & ~(diverged | unstable), self.windows.horizon)
        else:  # A pool's set may run away on just some series.
            unstable = ~are_stable(with_periods(leaders.models, self._sweep.periods()[:, None]))
            away = np.zeros_like(present)
        statuses = np.array([~present, diverged, unstable, away, present]).argmax(axis=0)

        shown = present.copy()
        shown[:, 0] = True
        units, ranks = shown.nonzero()
        scores = np.where(present, leaders.scores, np.nan)[shown]
        columns = {"rank": ranks + 1, **_set_columns(leaders.models.compress(shown.ravel())), "score": scores}
        return label_rows(self.labels, {**columns, "status": text_column(STATUSES, statuses[shown])}, units)

    @cached_property
    def best(self) -> pd.DataFrame:
        """A row for each series: its winner, with all that `forecast(params=...)` needs.

        That is `trend`, `seasonal`, `period`, the parameters, `convention` and `initial`. Then come its `score`, the
        `naive_score` on the same `windows`, `status` and `reason`. An unstable or runaway winner is `"doubtful"`.

        Examples
        --------
        >>> sales = fastes.datasets.skus(2)
        >>> best = fastes.grid_search(sales, 4, trend=None, seasonal=None).best
        >>> best[["unique_id", "alpha", "score", "naive_score", "status"]].round(2)
          unique_id  alpha  score  naive_score status
        0     sku_1   0.60  17.62        18.75     ok
        1     sku_2   0.85  13.63        13.75     ok
        >>> result = fastes.forecast(sales, 4, params=best)
        """
        winners, failures = self._by_series(self._leaders[:, :1]), self.panel.failures
        scores = winners.scores if self._pools is None else score_models(winners.models, self._unpooled_sweep)
        ensemble = self._ensemble(winners)
        runs_away = ensemble.run_away(ensemble.present, self.windows.horizon)[:, 0]
        doubts = first_reason(
            (~are_stable(ensemble.models[:, 0]), "Its winner is unstable: old data gains weight with age."),
            (runs_away, "Its winner leaves the scale of the data."),
        )
        return self.panel.labelled(
            {
                **ensemble.columns(0, self._convention),
                "score": np.where(failures.ok & ~np.isnan(self._naive), scores.ravel(), np.nan),
                "naive_score": self._naive.copy(),
                "windows": self._plan.scored_windows.copy(),
                **failures.status_columns(self._fallbacks(winners), doubts),
            }
        )

    @cached_property
    def window_scores(self) -> pd.DataFrame:
        """The `score` of each `rank` in each `window`. Unless pooled, `cutoff` is the window's last training date.

        Examples
        --------
        >>> fastes.grid_search(fastes.datasets.air_passengers(), 12, windows=2, top=1).window_scores.round({"score": 1})
           rank  window     cutoff  score
        0     1       1 1958-12-01    6.6
        1     1       2 1959-12-01   12.1
        """
        sweep, leaders = self._sweep, self._leaders
        check_size(
            "window_scores",
            5 * leaders.scores.size * sweep.plan.windows.count,
            f"Search with a smaller {option('top')}.",
        )
        scores = score_models(leaders.models, sweep.by_window(), by_window=True)
        scored = sweep.sums(sweep.plan.weights) > 0
        if self.metric == "wape":
            scores = np.where(sweep.sums(sweep.plan.volumes)[:, None] > 0, scores, np.nan)
        units, ranks, windows = np.nonzero(is_present(leaders.models)[:, :, None] & scored[:, None])
        columns: dict[str, Any] = {"rank": ranks + 1, "window": windows + 1}
        if self._pools is None:
            columns["cutoff"] = self.panel.calendar[units].dates(
                sweep.plan.origins[units, windows] - 1, np.ones_like(units)
            )
        columns["score"] = scores[units, ranks, windows]
        return label_rows(self.labels, columns, units)

    def ranges(self, within: float = 0.05) -> pd.DataFrame:
        """Each parameter's range among the sets that score nearly as well as the best: how well it is known.

        Parameters
        ----------
        within : float, default 0.05
            How much worse a set may score, as a share of the best score.

        Returns
        -------
        DataFrame
            A row for each series or pool and each `parameter`: its `best` value, and its `low` and `high` one.

        Examples
        --------
        >>> fastes.grid_search(fastes.datasets.air_passengers(), 12).ranges()
          parameter  best   low  high
        0     alpha  0.35  0.20  0.45
        1      beta  0.02  0.01  0.05
        2     gamma  0.75  0.50  0.75
        3       phi  1.00  1.00  1.00
        """
        if not isinstance(within, Real) or not 0 <= float(within) < np.inf:
            raise ValueError(f"within is a share of the best score, such as 0.05, not {within!r}.")
        threshold = self._leaders.scores[:, :1] * (1 + within)
        lows, highs = np.full((2, len(threshold), 4), np.nan)
        for models, scores in self._every_score(threshold):
            units, places = np.nonzero((scores <= threshold) & np.isfinite(scores))
            values = _parameter_matrix(models[units, places])
            np.fmin.at(lows, units, values)
            np.fmax.at(highs, units, values)
        units, axes = np.nonzero(~np.isnan(lows))
        best = _parameter_matrix(self._leaders.models[:, 0])[units, axes]
        columns = {"parameter": np.array(PARAMETERS, object)[axes], "best": best}
        return label_rows(self.labels, {**columns, "low": lows[units, axes], "high": highs[units, axes]}, units)

    def scores(self, number: int = 0) -> pd.DataFrame:
        """Every set's score for one series or pool, however few the search kept. It sweeps the grid again.

        Parameters
        ----------
        number : int, default 0
            The row of `labels`.

        Returns
        -------
        DataFrame
            A row for each set, in grid order: `trend`, `seasonal`, the parameters and `score`.

        Examples
        --------
        >>> fastes.grid_search([3, 5, 4, 6, 5, 7, 6, 8], 1, trend=None, alpha=[0.2, 0.5], top=1).scores().round(2)
          trend seasonal  alpha  beta  gamma  phi  score
        0  none     none    0.2   NaN    NaN  NaN   1.75
        1  none     none    0.5   NaN    NaN  NaN   1.18
        """
        number = whole_number("number", number, 0, self._sweep.count - 1)
        check_size("The table of scores", 8 * self.grid.count, "Use ranges().")
        sweep = self._sweep.only(np.array([number]))
        scores = np.concatenate([slab[0] for _, slab in sweep.slabs(self.grid)])
        suited = np.flatnonzero(~np.isnan(scores))
        return pd.DataFrame({**_set_columns(self.grid.models(suited)), "score": scores[suited]})

    def _mean_of_top(self, top: int) -> TopSetsMean:
        if top > (kept := self._leaders.scores.shape[1]):
            raise ValueError(f"top={top}, but the search kept {pluralise(kept, 'set')}. Search with a larger top.")
        sets = self._by_series(self._leaders[:, :top])
        ensemble = self._ensemble(sets)
        return TopSetsMean(self.panel.lengths, ensemble, ensemble.present, self._fallbacks(sets), self._convention)

    def _mean_of_contenders(self, horizon: int) -> ContendersMean:
        sets, furthest = self._by_series(self._contenders), max(horizon, self.windows.horizon)
        ensemble, fallbacks = self._ensemble(sets), self._fallbacks(sets)
        return ContendersMean.of(ensemble, self._unpooled_sweep, furthest, fallbacks, self._convention)

    @cached_property
    def _contenders(self) -> ScoredSets:
        check_size("The contenders", 7 * MOST_CONTENDERS * len(self.panel), "Forecast fewer series, or pass top=.")
        return find_contenders(self._sweep, self.grid, self._leaders[:, 0])

    @property
    def _unpooled_sweep(self) -> Sweep:
        return Sweep.by_series(self.panel, self._plan, self._sweep.n_jobs)

    def _by_series(self, by_unit: ScoredSets) -> ScoredSets:
        """Give each series the sets of its pool, if it has one."""
        return by_unit if self._pools is None else by_unit[self._pools.of_series]

    def _ensemble(self, by_series: ScoredSets) -> Ensemble:
        return Ensemble.of(self._adjustment.adjusted, self._plan, by_series)

    def _fallbacks(self, by_series: ScoredSets) -> np.ndarray:
        """For each series, why its first set cannot run as it is, or "" if it can."""
        first = by_series[:, :1]
        lacks = self._ensemble(first).models["season"] != first.models["season"]
        return first_reason((lacks[:, 0], "Its pool's season does not suit it, so the set runs without one."))

    def _every_score(self, threshold: Floats) -> Iterator[tuple[Models, Floats]]:
        """Sets and their scores by unit: the leaders, then the whole grid if others may be under `threshold`."""
        leaders = self._leaders
        yield leaders.models, leaders.scores
        if ((leaders.scores[:, -1:] <= threshold) & is_present(leaders.models[:, -1:])).any():
            for first, scores in self._sweep.slabs(self.grid):
                near = np.flatnonzero((scores <= threshold).any(axis=0))
                yield np.broadcast_to(self.grid.models(first + near), (len(scores), len(near))), scores[:, near]

    def _sections(self) -> list[str | pd.DataFrame]:
        best, metric = self.best, metric_label(self.metric)
        heading = (
            f"Grid search of {pluralise(self.grid.count, 'set')} on {pluralise(len(self.panel), 'series')}, "
            f"scored by {metric} over "
            f"{'up to ' * (best['windows'].nunique() > 1)}{pluralise(best['windows'].max(), 'window')} "
            f"of {pluralise(self._plan.windows.horizon, 'step')}"
        )
        if len(best) == 1:
            verdict = f"Best {metric} {best['score'].iloc[0]:.6g}; the naive forecast scores {self._naive[0]:.6g}"
            return [heading, verdict, self.leaderboard]
        verdict = f"The winner beats the naive forecast on {pluralise((best['score'] < self._naive).sum(), 'series')}"
        shown = self.leaderboard if self._pools else best.drop(columns=["convention", "initial", "reason"])
        return [heading, verdict, shown]


def _set_columns(models: Models) -> dict[str, Any]:
    return kind_columns(models) | parameter_columns(models)


def _parameter_matrix(models: Models) -> Floats:
    return np.column_stack(list(parameter_columns(models).values()))
