"""Rank the sets of a search, for each unit: a series, or a pool of series.

The leaders are the `top` sets, found on the grid and then on finer grids around the best. The contenders are the sets
that the backtest cannot tell from the winner; a search forecasts from their mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, offsets_of
from fastes.search.grid import GOLDEN, Grid, Sets, sets_from_models
from fastes.search.sweep import Scorer, Sweep
from fastes.smoothing.model import PARAMETERS, Models, absent_models, are_stable, form_codes, is_present, with_periods

REFINED = 3  # Leaders that get a finer grid: the best few often lie near different local minima.
OFFSETS = np.array([-1, -0.5, 0, 0.5, 1])  # The values of a finer axis, in gaps of the grid from its centre.
FINER_SETS = len(OFFSETS) ** len(PARAMETERS)

MOST_CONTENDERS = 40  # The best, and an even sample of the rest. More would hardly move their mean.
LARGEST_GRID = 20_000  # The contenders of a larger grid come from an even sample of it.


@dataclass(frozen=True)
class ScoredSets:
    """Sets and their scores, in arrays of shape (unit, place). An empty place has no model."""

    models: Models
    scores: Floats

    def __getitem__(self, index: Any) -> "ScoredSets":
        return ScoredSets(self.models[index], self.scores[index])


def _concatenate(pieces: list[ScoredSets], axis: int) -> ScoredSets:
    models, scores = [piece.models for piece in pieces], [piece.scores for piece in pieces]
    return ScoredSets(np.concatenate(models, axis, dtype=models[0].dtype), np.concatenate(scores, axis))


def find_leaders(sweep: Scorer, grid: Grid, top: int | None, rounds: int) -> ScoredSets:
    """Each unit's `top` sets in rank order, after so many `rounds` of refinement."""
    scores, picks = sweep.leaders(grid, min(max(top or grid.count, REFINED * bool(rounds)), grid.count))
    leaders = ScoredSets(grid.models(picks), scores)
    if not rounds:
        return leaders
    pieces = []
    for units in sweep.batches(4 * (scores.shape[1] + rounds * REFINED * FINER_SETS)):
        piece, own = leaders[units], sweep.only(units)
        for done in range(rounds):
            finer = [_score_finer_grid(seeds, own, grid, 0.5**done) for seeds in piece.models[:, :REFINED].T]
            piece = _rank_distinct(_concatenate([piece, *finer], axis=1))[:, : top and max(top, REFINED)]
        pieces.append(piece[:, :top])
    return _concatenate(pieces, axis=0)


def _score_finer_grid(seeds: Models, sweep: Scorer, grid: Grid, zoom: float) -> ScoredSets:
    """Score a finer grid around one set of each unit. It stays within the range of the first grid."""
    found = ScoredSets(absent_models((sweep.count, FINER_SETS)), np.full((sweep.count, FINER_SETS), np.inf))
    for sets in grid.forms:
        if len(units := np.flatnonzero(form_codes(seeds) == form_codes(sets.form))):
            pairs = zip(sets.axes, PARAMETERS, strict=True)
            finer = Sets(
                sets.form, tuple(_finer_axis(sets, axis, seeds[name][units], zoom) for axis, name in pairs), True
            )
            found.scores[units, : finer.count] = sweep.only(units).scores(Grid([finer]), 0, finer.count)
            found.models[units, : finer.count] = finer.models(np.arange(finer.count), np.arange(len(units))[:, None])
    return found


def _finer_axis(sets: Sets, axis: Floats, centres: Floats, zoom: float) -> Floats:
    values = np.unique(axis)
    if len(values) == 1:
        return centres[:, None]
    if sets.crossed:  # The wider of the gaps on either side.
        gaps = np.diff(values)
        sides = (np.searchsorted(values, centres, side).clip(1, len(gaps)) - 1 for side in ("left", "right"))
        gap = np.maximum(*(gaps[side] for side in sides))
    else:  # The spacing of a regular grid with as many sets.
        dimensions = sum(np.ptp(each) > 0 for each in sets.axes)
        gap = np.full(len(centres), np.ptp(values) / sets.count ** (1 / dimensions))
    finer = (centres[:, None] + zoom * gap[:, None] * OFFSETS).round(12).clip(values[0], values[-1])
    return np.where(OFFSETS == 0, centres[:, None], finer)


def _rank_distinct(found: ScoredSets) -> ScoredSets:
    """All the sets in rank order, with repeats turned into empty places."""
    units: Ints = np.arange(len(found.scores))[:, None]
    keys = [*(found.models[name].round(10) for name in PARAMETERS), form_codes(found.models)]
    order = np.lexsort(keys)
    repeats = np.logical_and.reduce([np.diff(key[units, order]) == 0 for key in keys])
    empty = np.nonzero(repeats)[0], order[:, 1:][repeats]
    found.models[empty], found.scores[empty] = absent_models(1), np.inf
    return found[units, np.lexsort((~is_present(found.models), found.scores))]


def find_contenders(sweep: Sweep, grid: Grid, winners: ScoredSets) -> ScoredSets:
    """Each unit's stable sets that score within one standard error of the best stable one, which comes first.

    A window's error varies by about its own size, so the standard error of a mean over w windows is taken as the
    score over the root of w. A unit that has no stable set gets unstable ones.
    """
    grid = grid.sample(LARGEST_GRID)
    return _concatenate(
        [_batch_contenders(sweep.only(units), grid, winners[units]) for units in sweep.batches(grid.count)], axis=0
    )


def _batch_contenders(sweep: Sweep, grid: Grid, winners: ScoredSets) -> ScoredSets:
    """The winner gets a last column of its own, which counts if it is not in the grid, as after refinement."""
    sets, scores = grid.models(np.arange(grid.count)), np.fmin(sweep.scores(grid, 0, grid.count), np.inf)
    is_new = winners.scores < scores.min(axis=1) * (1 - 1e-12)
    scores = np.column_stack([scores, np.where(is_new, winners.scores, np.inf)])

    stable, periods = np.empty(scores.shape, bool), sweep.periods()
    for period in np.unique(periods):
        stable[periods == period, :-1] = are_stable(with_periods(sets, period))
    stable[:, -1] = are_stable(with_periods(winners.models, periods))
    has_stable = (stable & (scores < np.inf)).any(axis=1, keepdims=True)
    scores[~stable & has_stable] = np.inf

    units, best = np.arange(sweep.count), scores.argmin(axis=1)
    margins = (1 + 1 / np.sqrt(sweep.windows())) ** (2 if sweep.plan.metric == "mse" else 1)
    close = (scores <= (margins * scores[units, best])[:, None]) & (scores < np.inf)
    close[units, best] = False
    picks = np.column_stack(
        [np.where(scores[units, best] < np.inf, best, -1), _sample_evenly(close, MOST_CONTENDERS - 1)]
    )

    models, is_winner = sets.take(picks, mode="clip"), picks == grid.count
    models[is_winner], models[picks < 0] = winners.models[np.nonzero(is_winner)[0]], absent_models(1)
    return ScoredSets(models, np.where(picks < 0, np.inf, scores[units[:, None], picks]))


def _sample_evenly(flags: Mask, count: int) -> Ints:
    """For each row, one flagged column from each of `count` equal runs of them; -1 for an empty run.

    The place within a run varies, or the sample could fall in step with an axis of the grid.
    """
    sizes = np.count_nonzero(flags, axis=1)
    edges = np.arange(count + 1) * sizes[:, None] // count
    widths = np.diff(edges)
    places = offsets_of(sizes)[:-1, None] + edges[:, :-1] + (np.arange(count) * GOLDEN % 1 * widths).astype(np.int64)
    return np.where(widths > 0, np.append(np.flatnonzero(flags), 0)[places] % flags.shape[1], -1)


def score_models(models: Models, sweep: Sweep, by_window: bool = False) -> Floats:
    """Score sets given by unit and place. The last axis has each window if `by_window`, else just their mean."""
    (count, top), forms = models.shape, form_codes(models)
    scores = np.full((count, top, sweep.plan.windows.count if by_window else 1), np.nan)
    for number in np.unique(forms[forms >= 0]):
        own = forms == number
        units = np.flatnonzero(own.any(axis=1))
        grid = Grid([sets_from_models(models.flat[own.argmax()], models[units])])
        found = sweep.only(units).scores(grid, 0, top, by_window).reshape(len(units), top, -1)
        scores[units] = np.where(own[units, :, None], found, scores[units])
    return scores
