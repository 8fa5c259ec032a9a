"""The ranked sets of each unit: how they are found, refined and scored again."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.search.grid import Grid, Sets
from fastes.search.sweep import SCORES_AT_ONCE, Sweep
from fastes.smoothing.model import Form

REFINED = 3  # Leaders that get a finer grid: the best few often lie in different basins.
OFFSETS = np.array([-1, -0.5, 0, 0.5, 1])  # Of a finer axis, in units of its reach.


@dataclass(frozen=True)
class Leaders:
    """Arrays of shape (unit, rank). `blocks` names the form by its block of the grid, and is -1 for an empty place."""

    blocks: Ints
    parameters: Floats  # With a last axis of alpha, beta, gamma, phi.
    scores: Floats

    def __getitem__(self, index: object) -> "Leaders":
        return Leaders(self.blocks[index], self.parameters[index], self.scores[index])  # type: ignore[call-overload]

    def rescored(self, sweep: Sweep, forms: list[Form], by_window: bool = False) -> Floats:
        """These sets' scores in another sweep of as many units, with a last axis of windows if asked for."""
        count, top = self.blocks.shape
        scores = np.full((count, top, sweep.plan.windows.count if by_window else 1), np.nan)
        for block, form in enumerate(forms):
            if len(units := np.flatnonzero((self.blocks == block).any(axis=1))):
                own = Grid([Sets(form, tuple(np.moveaxis(self.parameters[units], 2, 0)), False)])
                found = sweep.only(units).scores(own, 0, top, by_window).reshape(len(units), top, -1)
                scores[units] = np.where(self.blocks[units, :, None] == block, found, scores[units])
        return scores


def find_leaders(sweep: Sweep, grid: Grid, top: int | None, rounds: int) -> Leaders:
    scores, picks = sweep.leaders(grid, min(max(top or grid.count, REFINED * bool(rounds)), grid.count))
    leaders = Leaders(*grid.describe(picks), scores)
    if not rounds:
        return leaders
    at_once, pieces = max(1, SCORES_AT_ONCE // (4 * (scores.shape[1] + rounds * REFINED * len(OFFSETS) ** 4))), []
    for first in range(0, sweep.count, at_once):
        units = np.arange(first, min(first + at_once, sweep.count))
        piece, own = leaders[units], sweep.only(units)
        for done in range(rounds):
            seeds = piece[:, :REFINED]
            finer = [_around(seeds[:, rank], own, grid, 0.5**done) for rank in range(seeds.scores.shape[1])]
            piece = _best_distinct([piece, *finer])[:, : top and max(top, REFINED)]
        pieces.append(piece[:, :top])
    return joined(pieces, axis=0)


def joined(pieces: list[Leaders], axis: int) -> Leaders:
    columns = zip(*((piece.blocks, piece.parameters, piece.scores) for piece in pieces), strict=True)
    return Leaders(*(np.concatenate(column, axis) for column in columns))


def _around(seeds: Leaders, sweep: Sweep, grid: Grid, zoom: float) -> Leaders:
    """A finer grid around one set of each unit, scored. It stays within the range of the first grid."""
    shape = sweep.count, len(OFFSETS) ** 4
    found = Leaders(np.full(shape, -1), np.zeros((*shape, 4)), np.full(shape, np.inf))
    for block, sets in enumerate(grid.blocks):
        if len(units := np.flatnonzero(seeds.blocks == block)):
            axes = tuple(_finer_axis(sets, k, seeds.parameters[units, k], zoom) for k in range(4))
            finer = Sets(sets.form, axes, True)
            own = units, slice(finer.count)
            found.blocks[own], found.scores[own] = block, sweep.only(units).scores(Grid([finer]), 0, finer.count)
            found.parameters[own] = finer.parameters(np.arange(finer.count), np.arange(len(units))[:, None])
    return found


def _finer_axis(sets: Sets, k: int, centres: Floats, zoom: float) -> Floats:
    values = np.unique(sets.axes[k])
    if len(values) == 1:
        return centres[:, None]
    if sets.crossed:  # The wider of the gaps on either side.
        gaps = np.diff(values)
        sides = (np.searchsorted(values, centres, side).clip(1, len(gaps)) - 1 for side in ("left", "right"))
        gap = np.maximum(*(gaps[side] for side in sides))
    else:  # The spacing of a regular grid with as many sets.
        dimensions = sum(np.ptp(axis) > 0 for axis in sets.axes)
        gap = np.full(len(centres), np.ptp(values) / sets.count ** (1 / dimensions))
    finer = (centres[:, None] + zoom * gap[:, None] * OFFSETS).round(12).clip(values[0], values[-1])
    return np.where(OFFSETS == 0, centres[:, None], finer)


def _best_distinct(pieces: list[Leaders]) -> Leaders:
    """All the sets in rank order, with repeats turned into empty places."""
    found = joined(pieces, axis=1)
    rows, keys = np.arange(len(found.scores))[:, None], found.parameters.round(10)
    order = np.lexsort((*np.moveaxis(keys, 2, 0), found.blocks))
    keys, blocks = keys[rows, order], found.blocks[rows, order]
    repeat = (keys[:, 1:] == keys[:, :-1]).all(axis=2) & (blocks[:, 1:] == blocks[:, :-1])
    empty = np.nonzero(repeat)[0], order[:, 1:][repeat]
    found.blocks[empty], found.scores[empty] = -1, np.inf
    return found[rows, np.lexsort((found.blocks < 0, found.scores))]
