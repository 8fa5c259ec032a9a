"""Run a grid over a plan, cut into tasks by series and by sets.

Scores are kept by unit: a series, or a pool of series whose scores are averaged.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, owners, ranges
from fastes.jit.lanes import WIDTH, aligned
from fastes.search.grid import Grid, Part, leap
from fastes.search.plan import LOSSES, Plan
from fastes.search.scoring import LEADERS, SUMS, WINDOWS, sweep
from fastes.smoothing.initial import state_places
from fastes.smoothing.inner_loops import block_size, compiled_stretch
from fastes.smoothing.model import kernel_terms
from fastes.smoothing.recursion import NONE

NO_SET = np.iinfo(np.int64).max
SCORES_AT_ONCE = 1 << 22  # 32 MB: what a pass over every score may hold at one time.
SETUP_SETS = 64  # Finding a series' start values costs about as much as scoring this many sets.


@dataclass(frozen=True)
class Sweep:
    plan: Plan
    series: Ints  # Those that are scored, in the order of their units.
    units: Ints  # The unit of each.
    count: int  # Of units, including any with no series.
    n_jobs: int | None

    def only(self, units: Ints) -> "Sweep":
        """The sweep of these units (in rising order), numbered afresh."""
        firsts = np.searchsorted(self.units, units)
        counts = np.searchsorted(self.units, units, "right") - firsts
        return Sweep(self.plan, self.series[ranges(firsts, counts)], owners(counts), len(units), self.n_jobs)

    def periods(self) -> Ints:
        """Each unit's longest season."""
        return self._greatest(self.plan.periods)

    def windows(self) -> Ints:
        """The most windows that a series of each unit is scored on."""
        return self._greatest(np.count_nonzero(self.plan.weights, axis=1))

    def _greatest(self, by_series: Ints) -> Ints:
        by_unit = np.ones(self.count, np.int64)
        np.maximum.at(by_unit, self.units, by_series[self.series])
        return by_unit

    def leaders(self, grid: Grid, top: int) -> tuple[Floats, Ints]:
        """Each unit's best scores and the numbers of their sets, ranked. NO_SET fills in where too few suit it."""
        if top * WIDTH > grid.count or (self.units[1:] == self.units[:-1]).any():
            found = np.empty((self.count, 0)), np.empty((self.count, 0), np.int64)
            for first, slab in self.slabs(grid, max(SCORES_AT_ONCE, self.count * top)):
                numbers = np.where(np.isnan(slab), NO_SET, np.arange(first, first + slab.shape[1]))
                found = _merge(found, (np.fmin(slab, np.inf), numbers), top)
            return found
        scores, picks = np.full((self.count, top), np.inf), np.full((self.count, top), NO_SET)
        for units, _, heaps in self._run(grid, 0, grid.count, LEADERS, scores):
            scores[units], picks[units] = _merge((scores[units], picks[units]), heaps, top)
        return scores, picks

    def slabs(self, grid: Grid, at_once: int = SCORES_AT_ONCE) -> Iterator[tuple[int, Floats]]:
        """Every score, a run of sets at a time: the first set's number, and a row for each unit."""
        width = max(at_once // max(self.count, min(len(self.series), parallel.TASKS)), WIDTH)
        for first in range(0, grid.count, width):
            yield first, self.scores(grid, first, min(first + width, grid.count))

    def scores(self, grid: Grid, first: int, last: int, by_window: bool = False) -> Floats:
        """A row of scores for each unit: inf where a set diverged, and NaN where its form does not suit the unit.

        `by_window` adds an axis of windows, which are NaN where they are not scored.
        """
        depth = self.plan.windows.count if by_window else 1
        totals = np.zeros((self.count, last - first, depth))
        for units, number, (found, _) in self._run(grid, first, last, WINDOWS if by_window else SUMS):
            found = found.reshape(len(found), -1, depth)
            totals[units, number - first : number - first + found.shape[1]] += found
        members = np.zeros((self.count, 1, depth))
        np.add.at(members[:, 0], self.units, self.plan.weights[self.series] > 0 if by_window else 1)
        return np.divide(totals, np.where(members > 0, members, np.nan), out=totals).reshape(self.count, -1)

    def _run(
        self, grid: Grid, first: int, last: int, what: int, leaders: Floats | None = None
    ) -> Iterator[tuple[Ints, int, tuple[Floats, Ints]]]:
        """For each task: its units, its first set, and its result. A task is told the leaders found before it began."""
        steps = self.plan.work(self.series)
        work = steps * float(last - first + SETUP_SETS * len(grid.blocks))
        size, cuts = parallel.task_size(work.sum(), len(grid.blocks)), []
        for low, high in parallel.runs(work, len(grid.blocks)):
            units, rows = np.unique(self.units[low:high], return_inverse=True)
            width = WIDTH * math.ceil(2 * size / steps[low:high].sum() / WIDTH)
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

        for cut, result in zip(cuts, parallel.perform(tasks(), len(cuts), work.sum(), self.n_jobs), strict=True):
            yield cut[2], cut[4], result


def _merge(some: tuple[Floats, Ints], more: tuple[Floats, Ints], top: int) -> tuple[Floats, Ints]:
    scores, picks = (np.concatenate(pair, axis=1) for pair in zip(some, more, strict=True))
    best = np.arange(len(scores))[:, None], np.lexsort((picks, scores))[:, :top]
    return scores[best], picks[best]


def _score(plan: Plan, rows: Ints, parts: list[Part], what: int, bar: Floats | None) -> tuple[Floats, Ints]:
    """One task. With a `bar` to beat it returns heaps of leaders; else every score, summed by row."""
    windows, first = plan.windows, parts[0].number
    depth = windows.count if what == WINDOWS else 1
    out = np.zeros((rows[-1] + 1, depth * sum(part.count for part in parts))) if bar is None else np.array(bar)
    picks = np.full((len(out), 0) if bar is None else out.shape, NO_SET)
    scoring = windows.horizon, windows.train_size, int(plan.metric == "rmse")
    scores = aligned(windows.count + 1)
    for part in parts:
        trend, season = part.sets.form
        suited, number = plan.suits[:, season], part.number - (first if bar is None else 0)
        if len(series := np.flatnonzero(suited)):
            season_kind, *shares = kernel_terms(plan.convention, season)
            periods = plan.periods[series] if season != NONE else np.ones_like(series)
            origins, weights = plan.origins[series], plan.weights[series]
            starts = _start_states(plan, series, origins * (weights > 0), trend, season, periods)
            span = part.first, part.count, number, leap(math.ceil(part.count / WIDTH))
            stretch, block = (
                compiled_stretch(trend, season_kind, LOSSES[plan.metric]),
                aligned(block_size(int(periods.max()), windows.horizon)),
            )
            jobs = plan.values, plan.offsets, series, rows[series], periods, origins, weights, *starts
            sets = *part.sets.patterns(), span, tuple(shares)
            sweep(stretch.address, *jobs, *sets, scoring, what, out=out, picks=picks, block=block, scores=scores)
        if bar is None:
            out[rows[~suited], number * depth : (number + part.count) * depth] = np.nan
    return out, picks


def _start_states(
    plan: Plan, series: Ints, origins: Ints, trend: int, season: int, periods: Ints
) -> tuple[Ints, Floats]:
    """Places by series and window, and the states. Expanding windows share that of the first."""
    if plan.windows.train_size:
        ends, skipped = origins, np.maximum(origins - plan.windows.train_size, 0)
    else:
        ends = origins.min(axis=1, keepdims=True, where=origins > 0, initial=len(plan.values))
        skipped = np.zeros_like(ends)
    forms, at = np.empty((*ends.shape, 4), np.int64), plan.offsets[series, None]
    forms[..., 0], forms[..., 1], forms[..., 2] = trend, season, periods[:, None]
    runs = (at + skipped).ravel(), (at + ends).ravel(), forms.reshape(-1, 4), skipped.ravel()
    return state_places(forms[..., 2].ravel())[:-1].reshape(ends.shape), plan.initial.states(plan.values, *runs)
