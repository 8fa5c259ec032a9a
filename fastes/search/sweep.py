"""Run a grid over a plan, cut into tasks by series and by sets.

Scores are kept by unit: a series, or a pool of series whose scores are averaged.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask, ranges, segment_ids
from fastes.data.panel import Panel
from fastes.jit.lanes import WIDTH, aligned_zeros
from fastes.search.grid import Grid, GridSlice, coprime_stride
from fastes.search.plan import LOSSES, Plan, first_origins, per_cent_of
from fastes.search.window_scoring import LEADERS, SUMS, WINDOWS, Scoring, SetRange, score_sets
from fastes.smoothing.inner_loops import block_size, inner_loop_for
from fastes.smoothing.model import Models, with_periods

NO_SET = np.iinfo(np.int64).max
SCORES_AT_ONCE = 1 << 22  # 32 MB: what a pass over every score may hold at one time.
SETUP_SETS = 64  # Finding a series' initial states costs about as much as scoring this many sets.


class Scorer(ABC):
    """Scores parameter sets for `count` units."""

    count: int

    @abstractmethod
    def only(self, units: Ints) -> Self:
        """For these units (in rising order), numbered afresh."""

    @abstractmethod
    def totals(self, grid: Grid, first: int, last: int, by_window: bool) -> tuple[Floats, Floats]:
        """By unit, set and window: the sum of its series' scores, and their number."""

    def scores(self, grid: Grid, first: int, last: int, by_window: bool = False) -> Floats:
        """A row of scores for each unit: inf where a set diverged, and NaN where its form does not suit the unit.

        `by_window` adds an axis of windows, which are NaN where they are not scored.
        """
        totals, members = self.totals(grid, first, last, by_window)
        totals /= np.where(members > 0, members, np.nan)
        return totals.reshape(self.count, -1)

    def slabs(self, grid: Grid, at_once: int = SCORES_AT_ONCE) -> Iterator[tuple[int, Floats]]:
        """Every score, a run of sets at a time: the first set's number, and a row for each unit."""
        width = max(at_once // max(self.count, self._tasks()), WIDTH)
        for first in range(0, grid.count, width):
            yield first, self.scores(grid, first, min(first + width, grid.count))

    def leaders(self, grid: Grid, top: int) -> tuple[Floats, Ints]:
        """Each unit's best scores and the numbers of their sets, ranked. NO_SET fills in where too few suit it."""
        found = np.empty((self.count, 0)), np.empty((self.count, 0), np.int64)
        for first, slab in self.slabs(grid, max(SCORES_AT_ONCE, self.count * top)):
            numbers = np.where(np.isnan(slab), NO_SET, np.arange(first, first + slab.shape[1]))
            found = _best([found, (np.fmin(slab, np.inf), numbers)], top)
        return found

    def batches(self, scores_each: int) -> Iterator[Ints]:
        """The units, a few at a time, for work that holds this many scores for each."""
        at_once = max(1, SCORES_AT_ONCE // scores_each)
        return (np.arange(first, min(first + at_once, self.count)) for first in range(0, self.count, at_once))

    def _tasks(self) -> int:
        """How many may each hold a slab at once."""
        return parallel.TASKS


@dataclass(frozen=True)
class Sweep(Scorer):
    plan: Plan
    series: Ints  # Those that are scored, in the order of their units.
    units: Ints  # The unit of each.
    count: int  # Of units, including any with no series.
    n_jobs: int | None
    pool_periods: Ints | None = None  # Each pool's longest season, if the units are pools.

    @classmethod
    def by_series(cls, panel: Panel, plan: Plan, n_jobs: int | None) -> "Sweep":
        series = panel.failures.ok.nonzero()[0]
        return cls(plan, series, series, len(panel), n_jobs)

    def on(self, plan: Plan) -> "Sweep":
        return replace(self, plan=plan)

    def by_window(self) -> "Sweep":
        """With the weights that give each window's own score."""
        plan = self.plan
        if plan.metric == "wape":
            return self.by_volume(self.sums(plan.volumes) / np.maximum(self.sums(plan.weights > 0), 1))
        return self.on(replace(plan, weights=plan.weights * plan.scored_windows[:, None]))

    def by_volume(self, mean_volumes: Floats) -> "Sweep":
        """A unit's score is a mean over its members, so errors over their mean volume give the WAPE of them all."""
        weights = np.zeros_like(self.plan.weights)
        weights[self.series] = (self.plan.weights[self.series] > 0) * per_cent_of(mean_volumes)[self.units]
        return self.on(replace(self.plan, weights=weights))

    def sums(self, by_series: Floats | Mask) -> Floats:
        """Each unit's sum of its series' rows."""
        by_unit = np.zeros((self.count, by_series.shape[1]))
        np.add.at(by_unit, self.units, by_series[self.series])
        return by_unit

    def only(self, units: Ints) -> "Sweep":
        firsts = np.searchsorted(self.units, units)
        counts = np.searchsorted(self.units, units, "right") - firsts
        periods = None if self.pool_periods is None else self.pool_periods[units]
        return Sweep(
            self.plan, self.series[ranges(firsts, counts)], segment_ids(counts), len(units), self.n_jobs, periods
        )

    def periods(self) -> Ints:
        """Each unit's longest season."""
        return self._greatest(self.plan.periods) if self.pool_periods is None else self.pool_periods

    def windows(self) -> Ints:
        """The most windows that a series of each unit is scored on."""
        return self._greatest(self.plan.scored_windows)

    def _greatest(self, by_series: Ints) -> Ints:
        by_unit = np.ones(self.count, np.int64)
        np.maximum.at(by_unit, self.units, by_series[self.series])
        return by_unit

    def leaders(self, grid: Grid, top: int) -> tuple[Floats, Ints]:
        """Where each unit is one series, and few sets are kept, the kernel keeps them itself."""
        if top * WIDTH > grid.count or np.count_nonzero(self.units[1:] == self.units[:-1]):
            return super().leaders(grid, top)
        scores, picks = np.full((self.count, top), np.inf), np.full((self.count, top), NO_SET)
        for units, first, heaps in self._run(grid, 0, grid.count, LEADERS, scores):
            scores[units], picks[units] = _best([heaps, (scores[units], picks[units])] if first else [heaps], top)
        return scores, picks

    def _tasks(self) -> int:
        return min(len(self.series), parallel.TASKS)

    def totals(self, grid: Grid, first: int, last: int, by_window: bool) -> tuple[Floats, Floats]:
        depth = self.plan.windows.count if by_window else 1
        totals = np.zeros((self.count, last - first, depth))
        for units, number, (found, _) in self._run(grid, first, last, WINDOWS if by_window else SUMS):
            found = found.reshape(len(found), -1, depth)
            totals[units, number - first : number - first + found.shape[1]] += found
        members = np.zeros((self.count, 1, depth))
        np.add.at(members[:, 0], self.units, self.plan.weights[self.series] > 0 if by_window else 1)
        return totals, members

    def _run(
        self, grid: Grid, first: int, last: int, what: int, leaders: Floats | None = None
    ) -> Iterator[tuple[Ints, int, tuple[Floats, Ints]]]:
        """For each task: its units, its first set, and its result. A task is told the leaders found before it began."""
        work = self.plan.work(self.series) * float(last - first + SETUP_SETS * len(grid.forms))
        total = float(work.sum())
        size, cuts = parallel.task_size(total, len(grid.forms)), []
        for low, high in parallel.split_work(work, len(grid.forms)):
            units, rows = _numbered(self.units[low:high])
            pieces = max(round(float(work[low:high].sum()) / size), 1)
            width = WIDTH * math.ceil((last - first) / pieces / WIDTH)
            cuts += [(low, high, units, rows, at, min(at + width, last)) for at in range(first, last, width)]

        def tasks() -> Iterator[partial[tuple[Floats, Ints]]]:
            for low, high, units, rows, start, stop in cuts:
                if start == first:
                    plan = (
                        self.plan
                        if high - low == len(self.plan.periods) == 1
                        else self.plan.take(self.series[low:high])
                    )
                parts = [part.for_rows(units) for part in grid.parts(start, stop)]
                bar = None if leaders is None else leaders[units, -1:].repeat(leaders.shape[1], axis=1)
                yield partial(_score, plan, rows, parts, what, bar)

        for cut, result in zip(cuts, parallel.run_tasks(tasks(), len(cuts), total, self.n_jobs), strict=True):
            yield cut[2], cut[4], result


def _numbered(units: Ints) -> tuple[Ints, Ints]:
    """For sorted units: the distinct ones, and the place of each among those."""
    distinct = units[units.searchsorted(units) == np.arange(len(units))]
    return distinct, distinct.searchsorted(units)


def _best(found: list[tuple[Floats, Ints]], top: int) -> tuple[Floats, Ints]:
    """Each row's first scores and sets, of those in several tables."""
    scores, picks = found[0] if len(found) == 1 else (np.hstack(each) for each in zip(*found, strict=True))
    best = np.lexsort((picks, scores))[:, :top] + np.arange(0, scores.size, scores.shape[1])[:, None]
    return scores.take(best), picks.take(best)


def _score(plan: Plan, rows: Ints, parts: list[GridSlice], what: int, bar: Floats | None) -> tuple[Floats, Ints]:
    """One task. With a `bar` to beat it returns heaps of leaders; else every score, summed by row."""
    windows, first = plan.windows, parts[0].number
    depth = windows.count if what == WINDOWS else 1
    out = np.zeros((rows[-1] + 1, depth * sum(part.count for part in parts))) if bar is None else np.array(bar)
    picks = np.full((len(out), 0) if bar is None else out.shape, NO_SET)
    for part in parts:
        suited, number = plan.suits[:, part.sets.form["season"]], part.number - (first if bar is None else 0)
        if len(series := suited.nonzero()[0]):
            _score_form(plan, series, rows[series], part, number, what, out, picks)
        if bar is None:
            out[rows[~suited], number * depth : (number + part.count) * depth] = np.nan
    return out, picks


def _score_form(
    plan: Plan, series: Ints, rows: Ints, part: GridSlice, number: int, what: int, out: Floats, picks: Ints
) -> None:
    windows, form = plan.windows, part.sets.form
    origins, weights = plan.origins.take(series, axis=0), plan.weights.take(series, axis=0)
    models = with_periods(form.repeat(len(series)), plan.periods[series])
    jobs = series, rows, models, origins, weights, *_initial_states(plan, series, origins * (weights > 0), models)
    span = SetRange(part.first, part.count, number, coprime_stride(math.ceil(part.count / WIDTH)))
    scoring = Scoring(windows.horizon, windows.train_size, plan.metric == "rmse")
    block, scores = (
        aligned_zeros(block_size(int(models["period"].max()), windows.horizon)),
        aligned_zeros(1 + windows.count),
    )
    inputs = plan.values, plan.offsets, *jobs, *part.sets.patterns(), span, scoring, what
    score_sets(inner_loop_for(form, LOSSES[plan.metric]), *inputs, out=out, picks=picks, block=block, scores=scores)


def _initial_states(plan: Plan, series: Ints, origins: Ints, models: Models) -> tuple[Ints, Floats]:
    """Offsets by series and window, and the states. Expanding windows share those of the first."""
    starts = plan.offsets[series]
    if train_size := plan.windows.train_size:
        starts, skipped = starts.repeat(origins.shape[1]), np.maximum(origins.ravel() - train_size, 0)
        runs = starts + skipped, starts + origins.ravel(), skipped
        smoothers = plan.initial.smoothers(models.repeat(origins.shape[1]), plan.values, *runs)
    else:
        smoothers = plan.initial.smoothers(models, plan.values, starts, starts + first_origins(origins))
    return smoothers.offsets[:-1].reshape(len(series), -1), smoothers.states
