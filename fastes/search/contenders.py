"""The sets that a backtest cannot tell from its winner."""

import numpy as np

from fastes.base.arrays import Ints, Mask, offsets_of
from fastes.search.grid import GOLDEN, Grid
from fastes.search.leaders import Leaders, joined
from fastes.search.sweep import Sweep
from fastes.smoothing.model import no_models, with_periods
from fastes.smoothing.stability import are_stable

MOST_CONTENDERS = 40  # The best, and an even sample of the rest. More would hardly move their mean.
LARGEST_GRID = 20_000  # The contenders of a larger grid come from an even sample of it.


def find_contenders(sweep: Sweep, grid: Grid, winners: Leaders) -> Leaders:
    """Each unit's stable sets that score within one standard error of the best stable one, which comes first.

    A window's error varies by about its own size, so the standard error of a mean over w windows is taken as the
    score over the root of w. A unit that has no stable set gets unstable ones.
    """
    grid = grid.sample(LARGEST_GRID)
    return joined([_contenders(sweep.only(units), grid, winners[units]) for units in sweep.batches(grid.count)], axis=0)


def _contenders(sweep: Sweep, grid: Grid, winners: Leaders) -> Leaders:
    """The winner has a last column of its own, which counts if it is not in the grid, as after refinement."""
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
    picks = np.column_stack([np.where(scores[units, best] < np.inf, best, -1), _sample(close, MOST_CONTENDERS - 1)])

    models, is_winner = sets.take(picks, mode="clip"), picks == grid.count
    models[is_winner], models[picks < 0] = winners.models[np.nonzero(is_winner)[0]], no_models(1)
    return Leaders(models, np.where(picks < 0, np.inf, scores[units[:, None], picks]))


def _sample(flags: Mask, count: int) -> Ints:
    """For each row, one flagged column from each of `count` equal runs of them; -1 for an empty run.

    The place within a run varies, or the sample could fall in step with an axis of the grid.
    """
    sizes = np.count_nonzero(flags, axis=1)
    edges = np.arange(count + 1) * sizes[:, None] // count
    widths = np.diff(edges)
    places = offsets_of(sizes)[:-1, None] + edges[:, :-1] + (np.arange(count) * GOLDEN % 1 * widths).astype(np.int64)
    return np.where(widths > 0, np.append(np.flatnonzero(flags), 0)[places] % flags.shape[1], -1)
