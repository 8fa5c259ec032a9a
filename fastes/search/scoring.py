"""Backtest many parameter sets of one form on many series: WIDTH sets at a time, and all windows in one pass.

Scores go either into a dense table or into a heap of each row's leaders. With a heap, a block of sets is dropped as
soon as the windows so far put all of it behind the last leader. Losses only add up, so no leader is ever lost.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Real
from fastes.jit.compiling import inlined, kernel, shared
from fastes.jit.lanes import WIDTH, any_at_most, fma, least, load, root, spread, store
from fastes.smoothing.inner_loops import (
    ALPHAS,
    BETAS,
    GAMMAS,
    LEVELS,
    LONGEST_STRETCH,
    LOSS,
    SEASONS,
    START,
    TRENDS,
    call_stretch,
)
from fastes.smoothing.recursion import LEVEL, SEASON, TREND, translate

LEADERS, SUMS, WINDOWS = range(3)  # What to keep: a heap, every score added to its row, or every window's score.


@inlined
def load_axis(patterns: Floats, layout: Ints, axis: int, first: int) -> Real:
    """One parameter of the sets from `first` on, without ever building the grid.

    Each value of an axis holds for `stride` sets. Its pattern repeats each value at most WIDTH times, and runs on
    cyclically, so that any WIDTH sets in a row are one load. `layout[axis]` is the pattern's start, length, stride.
    """
    start, length, stride = layout[axis, 0], layout[axis, 1], layout[axis, 2]
    turn = np.int64(np.uint32(first) // np.uint32(stride))
    index, repeats = np.int64(np.uint32(turn) % np.uint32(length)), min(stride, WIDTH)
    return load(patterns, start + (index + 1) * repeats - min((turn + 1) * stride - first, repeats))


@inlined
def backtest(
    stretch: int,
    y: Floats,
    period: int,
    windows: tuple[Ints, Floats, Ints, Floats],
    scoring: tuple[int, int, int],
    limit: float,
    block: Floats,
    scores: Floats,
) -> bool:
    """Put one block's scores in `scores`: the mean, then each window's part. False if none can be within `limit`."""
    (origins, weights, places, starts), (horizon, train_size, rooted) = windows, scoring
    total, done, season = spread(0.0), 0, START
    for window in range(len(origins)):
        origin, weight = origins[window], weights[window]
        if weight == 0:
            continue
        if train_size or not done:
            start = starts[places[window if train_size else 0] :]
            done, season = origin - train_size if train_size else 0, START
            store(block, LEVELS, spread(start[LEVEL]))
            store(block, TRENDS, spread(start[TREND]))
            for k in range(period):
                store(block, SEASONS + k * WIDTH, spread(start[SEASON + k]))
        while done < origin:
            count = least(origin - done, LONGEST_STRETCH)
            ahead = horizon if season == START or done + count == origin else 0  # A start prepares for the horizon.
            season, done = call_stretch(stretch, y, done, (count, ahead, season, period), block), done + count
        part = root(load(block, LOSS)) if rooted else load(block, LOSS)
        store(scores, (window + 1) * WIDTH, part)
        total = fma(part, weight, total)
        if limit < np.inf and not any_at_most(total, limit):
            return False
    store(scores, 0, least(total, np.inf))
    return True


@shared
def offer(scores: Floats, first: int, heap: Floats, picks: Ints) -> None:
    """Let sets into a heap whose root is the last leader. Of equal scores, the later set ranks lower."""
    for lane in range(len(scores)):
        score, pick, at = scores[lane], first + lane, 0
        if score > heap[0] or (score == heap[0] and pick > picks[0]):
            continue
        while 2 * at + 1 < len(heap):
            child, other = 2 * at + 1, min(2 * at + 2, len(heap) - 1)
            if heap[other] > heap[child] or (heap[other] == heap[child] and picks[other] > picks[child]):
                child = other
            if heap[child] < score or (heap[child] == score and picks[child] < pick):
                break
            heap[at], picks[at], at = heap[child], picks[child], child
        heap[at], picks[at] = score, pick


@shared
def keep(what: int, scores: Floats, count: int, first: int, weights: Floats, out: Floats, picks: Ints) -> None:
    if what == LEADERS:
        return offer(scores[:count], first, out, picks)
    for lane in range(count):
        if what == SUMS:
            out[first + lane] += scores[lane]
        for window in range(len(weights) if what == WINDOWS else 0):
            if weights[window]:
                part = least(scores[(window + 1) * WIDTH + lane], np.inf)
                out[(first + lane) * len(weights) + window] += part * weights[window]


@kernel
def sweep(
    stretch: int,  # The address of the form's inner loops.
    values: Floats,
    offsets: Ints,
    series: Ints,  # The series to run. The next five arrays have an entry for each.
    rows: Ints,  # Its row of `out`, and of `patterns` if that has several.
    periods: Ints,
    origins: Ints,
    weights: Floats,
    places: Ints,  # Where in `starts` each window's start state lies.
    starts: Floats,
    patterns: Floats,
    layout: Ints,
    span: tuple[int, int, int, int],  # The first set, how many, the first's number in `out`, the leap.
    shares: tuple[float, float],
    scoring: tuple[int, int, int],  # The horizon, the train_size or 0, and whether to take each window's root.
    what: int,
    out: Floats,
    picks: Ints,
    block: Floats,
    scores: Floats,
) -> None:
    first, count, number, leap = span
    blocks = (count + WIDTH - 1) // WIDTH
    for job in range(len(series)):
        y, row, turn = values[offsets[series[job]] : offsets[series[job] + 1]], rows[job], 0
        windows, pattern = (origins[job], weights[job], places[job], starts), patterns[row if len(patterns) > 1 else 0]
        for _ in range(blocks):
            at = turn * WIDTH
            for axis in range(4):
                store(block, axis * WIDTH, load_axis(pattern, layout, axis, first + at))
            beta, gamma = translate(load(block, ALPHAS), load(block, BETAS), load(block, GAMMAS), shares[0], shares[1])
            store(block, BETAS, beta)
            store(block, GAMMAS, gamma)
            limit = out[row, 0] if what == LEADERS else np.inf
            if backtest(stretch, y, periods[job], windows, scoring, limit, block, scores):
                keep(what, scores, min(WIDTH, count - at), number + at, windows[1], out[row], picks[row])
            turn += leap if turn + leap < blocks else leap - blocks  # Leaping finds good leaders early.
