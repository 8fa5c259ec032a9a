"""The ranked sets of each unit: how they are found, refined and scored again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.search.grid import Grid, Sets, listed
from fastes.search.sweep import Sweep
from fastes.smoothing.model import PARAMETERS, Models, form_numbers, is_present, no_models

REFINED = 3  # Leaders that get a finer grid: the best few often lie in different basins.
OFFSETS = np.array([-1, -0.5, 0, 0.5, 1])  # Of a finer axis, in units of its reach.
FINER_SETS = len(OFFSETS) ** len(PARAMETERS)


@dataclass(frozen=True)
class Leaders:
    """Arrays of shape (unit, rank). An empty place has no model."""

    models: Models
    scores: Floats

    def __getitem__(self, index: Any) -> "Leaders":
        return Leaders(self.models[index], self.scores[index])


def rescored(models: Models, sweep: Sweep, by_window: bool = False) -> Floats:
    """The scores of sets by unit and place in a sweep of those units, with a last axis of windows or of their mean."""
    (count, top), forms = models.shape, form_numbers(models)
    scores = np.full((count, top, sweep.plan.windows.count if by_window else 1), np.nan)
    for number in np.unique(forms[forms >= 0]):
        own = forms == number
        units = np.flatnonzero(own.any(axis=1))
        grid = Grid([listed(models.flat[own.argmax()], models[units])])
        found = sweep.only(units).scores(grid, 0, top, by_window).reshape(len(units), top, -1)
        scores[units] = np.where(own[units, :, None], found, scores[units])
    return scores


def find_leaders(sweep: Sweep, grid: Grid, top: int | None, rounds: int) -> Leaders:
    scores, picks = sweep.leaders(grid, min(max(top or grid.count, REFINED * bool(rounds)), grid.count))
    leaders = Leaders(grid.models(picks), scores)
    if not rounds:
        return leaders
    pieces = []
    for units in sweep.batches(4 * (scores.shape[1] + rounds * REFINED * FINER_SETS)):
        piece, own = leaders[units], sweep.only(units)
        for done in range(rounds):
            finer = [_around(seeds, own, grid, 0.5**done) for seeds in piece.models[:, :REFINED].T]
            piece = _best_distinct(joined([piece, *finer], axis=1))[:, : top and max(top, REFINED)]
        pieces.append(piece[:, :top])
    return joined(pieces, axis=0)


def joined(pieces: list[Leaders], axis: int) -> Leaders:
    models, scores = [piece.models for piece in pieces], [piece.scores for piece in pieces]
    return Leaders(np.concatenate(models, axis, dtype=models[0].dtype), np.concatenate(scores, axis))


def _around(seeds: Models, sweep: Sweep, grid: Grid, zoom: float) -> Leaders:
    """A finer grid around one set of each unit, scored. It stays within the range of the first grid."""
    found = Leaders(no_models((sweep.count, FINER_SETS)), np.full((sweep.count, FINER_SETS), np.inf))
    for sets in grid.forms:
        if len(units := np.flatnonzero(form_numbers(seeds) == form_numbers(sets.form))):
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


def _best_distinct(found: Leaders) -> Leaders:
    """All the sets in rank order, with repeats turned into empty places."""
    units: Ints = np.arange(len(found.scores))[:, None]
    keys = [*(found.models[name].round(10) for name in PARAMETERS), form_numbers(found.models)]
    order = np.lexsort(keys)
    repeats = np.logical_and.reduce([np.diff(key[units, order]) == 0 for key in keys])
    empty = np.nonzero(repeats)[0], order[:, 1:][repeats]
    found.models[empty], found.scores[empty] = no_models(1), np.inf
    return found[units, np.lexsort((~is_present(found.models), found.scores))]
