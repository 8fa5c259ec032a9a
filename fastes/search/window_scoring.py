"""The kernels that backtest parameter sets: WIDTH sets of one form at a time, and all windows in one pass.

Scores go either into a dense table or into a heap of each row's best sets, its leaders. With a heap, a block of sets is
dropped as soon as the windows so far put all of it behind the last leader. Losses only add up, so no leader is ever
lost. `survey_windows` runs once beforehand, and finds what a score needs besides the errors.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Real, Record, Records
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.lanes import WIDTH, any_at_most, broadcast, fma, least, load, memory_barrier, sqrt, store
from fastes.smoothing.inner_loops import (
    ALPHAS,
    BETAS,
    GAMMAS,
    LEVELS,
    LONGEST_LOOP,
    LOSS,
    PHIS,
    SEASONS,
    START,
    TRENDS,
    add_loss,
    call_inner_loop,
)
from fastes.smoothing.model import Models, to_state_space
from fastes.smoothing.recursion import LEVEL, SEASON, TREND

LEADERS, SUMS, WINDOWS = range(3)  # What to keep: a heap, every score added to its row, or every window's score.
AXIS = np.dtype([("start", "i8"), ("length", "i8"), ("stride", "i8")])  # See `load_axis`.
MEAN, FIRST_WINDOW = 0, WIDTH  # Where a block's scores lie: their mean, then a vector to each window.

assert tuple(axis * WIDTH for axis in range(4)) == (ALPHAS, BETAS, GAMMAS, PHIS)  # The axes are stored in a loop.


@kernel
def survey_windows(
    values: Floats,
    offsets: Ints,
    origins: Ints,
    horizon: int,
    train_size: int,
    loss: int,
    counts: Floats,
    volumes: Floats,
    naive: Floats,
    zeros: Ints,
) -> None:
    """For each series and window: the number of values to score, their total size, and the naive forecast's loss.

    An origin of 0 marks a window that is not used. `zeros` gets the step of a series' first zero among those scored.
    """
    for series in range(len(origins)):
        y, done, last = values[offsets[series] : offsets[series + 1]], 0, np.nan
        for window in range(origins.shape[1]):
            origin = origins[series, window]
            if origin and train_size:
                done, last = origin - train_size, np.nan
            for t in range(done, origin):
                last = y[t] if y[t] == y[t] else last
            done, count, volume, total = origin, 0, 0.0, 0.0
            for t in range(origin, origin + horizon if origin and last == last else 0):
                if y[t] == y[t]:
                    count, volume, total = count + 1, volume + abs(y[t]), add_loss(loss, total, y[t] - last, y[t])
                if y[t] == 0 and zeros[series] < 0:
                    zeros[series] = t
            counts[series, window], volumes[series, window], naive[series, window] = count, volume, total


class SetRange(NamedTuple):
    """The sets of one form that a task scores."""

    first: int
    size: int
    number: int  # The first one's place in `out`.
    stride: int  # From one block to the next. Visiting them out of order finds good leaders early.


class Scoring(NamedTuple):
    horizon: int
    train_size: int  # 0 for expanding windows.
    rooted: bool  # Whether to take the root of each window's loss.


@inlined
def load_axis(patterns: Floats, axis: Record, first: int) -> Real:
    """One parameter of the sets from `first` on, without ever building the grid.

    Each of an axis' `length` values holds for `stride` sets. Its pattern, from `start`, repeats each value at most
    WIDTH times, and runs on cyclically, so that any WIDTH sets in a row are one load.
    """
    turn = np.int64(np.uint32(first) // np.uint32(axis["stride"]))
    index, repeats = np.int64(np.uint32(turn) % np.uint32(axis["length"])), least(axis["stride"], WIDTH)
    return load(patterns, axis["start"] + (index + 1) * repeats - least((turn + 1) * axis["stride"] - first, repeats))


@inlined
def score_block(
    inner_loop: int,
    y: Floats,
    period: int,
    windows: tuple[Ints, Floats, Ints, Floats],
    scoring: Scoring,
    limit: float,
    block: Floats,
    scores: Floats,
) -> bool:
    """Backtest one block of sets into `scores`. Returns False, early, once none can score within `limit`."""
    (origins, weights, offsets, states), (horizon, train_size, rooted) = windows, scoring
    total, done, season = broadcast(0.0), 0, START
    for window in range(len(origins)):
        origin, weight = origins[window], weights[window]
        if weight == 0:
            continue
        if train_size or not done:
            initial = states[offsets[window if train_size else 0] :]
            done, season = origin - train_size if train_size else 0, START
            store(block, LEVELS, broadcast(initial[LEVEL]))
            store(block, TRENDS, broadcast(initial[TREND]))
            for k in range(period):
                memory_barrier()  # Or LLVM unrolls this 32 times over.
                store(block, SEASONS + k * WIDTH, broadcast(initial[SEASON + k]))
        while done < origin:
            count = least(origin - done, LONGEST_LOOP)
            ahead = horizon if season == START or done + count == origin else 0  # A start prepares for the horizon.
            season, done = call_inner_loop(inner_loop, y, done, count, ahead, season, period, block), done + count
        part = sqrt(load(block, LOSS)) if rooted else load(block, LOSS)
        store(scores, FIRST_WINDOW + window * WIDTH, part)
        total = fma(part, weight, total)
        if limit < np.inf and not any_at_most(total, limit):
            return False
    store(scores, MEAN, least(total, np.inf))
    return True


@subroutine
def push_to_heap(scores: Floats, first: int, heap: Floats, picks: Ints) -> None:
    """Push sets onto a heap whose root is the last leader. Of equal scores, the later set ranks lower."""
    for lane in range(len(scores)):
        score, pick, at = scores[lane], first + lane, 0
        if score > heap[0] or (score == heap[0] and pick > picks[0]):
            continue
        while 2 * at + 1 < len(heap):
            child, other = 2 * at + 1, least(2 * at + 2, len(heap) - 1)
            if heap[other] > heap[child] or (heap[other] == heap[child] and picks[other] > picks[child]):
                child = other
            if heap[child] < score or (heap[child] == score and picks[child] < pick):
                break
            heap[at], picks[at], at = heap[child], picks[child], child
        heap[at], picks[at] = score, pick


@subroutine
def store_scores(what: int, scores: Floats, count: int, first: int, weights: Floats, out: Floats, picks: Ints) -> None:
    """Keep the scores of a block's first `count` sets, in the way that `what` says."""
    if what == LEADERS:
        return push_to_heap(scores[MEAN : MEAN + count], first, out, picks)
    for lane in range(count):
        if what == SUMS:
            out[first + lane] += scores[MEAN + lane]
        for window in range(len(weights) if what == WINDOWS else 0):
            if weights[window]:
                part = least(scores[FIRST_WINDOW + window * WIDTH + lane], np.inf)
                out[(first + lane) * len(weights) + window] += part * weights[window]


@kernel
def score_sets(
    inner_loop: int,  # The address of the compiled recursion for this form.
    values: Floats,
    offsets: Ints,
    series: Ints,  # The series to run. The next five arrays have an entry for each.
    rows: Ints,  # Its row of `out`, and of `patterns` if that has several.
    models: Models,  # The form, with its period.
    origins: Ints,
    weights: Floats,
    state_offsets: Ints,  # Where in `states` each window's initial state lies.
    states: Floats,
    patterns: Floats,
    axes: Records,
    sets: SetRange,
    scoring: Scoring,
    what: int,
    out: Floats,
    picks: Ints,
    block: Floats,
    scores: Floats,
) -> None:
    """Backtest a range of sets on each of the series."""
    blocks = (sets.size + WIDTH - 1) // WIDTH
    for job in range(len(series)):
        y, row, model, turn = values[offsets[series[job]] : offsets[series[job] + 1]], rows[job], models[job], 0
        windows = origins[job], weights[job], state_offsets[job], states
        pattern = patterns[row if len(patterns) > 1 else 0]
        for _ in range(blocks):
            at = turn * WIDTH
            for axis in range(4):
                store(block, axis * WIDTH, load_axis(pattern, axes[axis], sets.first + at))
            beta, gamma = to_state_space(model, load(block, ALPHAS), load(block, BETAS), load(block, GAMMAS))
            store(block, BETAS, beta)
            store(block, GAMMAS, gamma)
            limit = out[row, 0] if what == LEADERS else np.inf
            if score_block(inner_loop, y, model["period"], windows, scoring, limit, block, scores):
                store_scores(
                    what, scores, least(WIDTH, sets.size - at), sets.number + at, weights[job], out[row], picks[row]
                )
            turn += sets.stride if turn + sets.stride < blocks else sets.stride - blocks
