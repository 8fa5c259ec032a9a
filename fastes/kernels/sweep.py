"""Backtest many parameter sets of one form on many series: WIDTH sets at a time, and all windows in one pass.

Scores go either into a dense table or into a heap of each row's leaders. With a heap, a block of sets is dropped as
soon as the windows so far put all of it behind the last leader. Losses only add up, so no leader is ever lost.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from fastes.arrays import Floats, Ints, Real
from fastes.kernels.compiling import inlined, kernel, shared
from fastes.kernels.lanes import WIDTH, any_at_most, fma, least, load, root, spread, store
from fastes.kernels.losses import ABSOLUTE, add_loss
from fastes.kernels.recursion import LEVEL, NONE, SEASON, TREND, advance, miss, next_phase, step, translate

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
def forecast_loss(
    trend_kind: int,
    season_kind: int,
    loss: int,
    actuals: Floats,
    state: tuple[Real, Real, Real],
    season: Floats,
    phase: int,
    period: int,
) -> Real:
    """The total loss of a forecast from a level, trend and phi."""
    base, trend, phi = state
    total = spread(0.0)
    for actual in actuals:
        base, trend = advance(trend_kind, base, trend, phi)
        if actual == actual:
            total = add_loss(loss, total, miss(season_kind, actual, base, load(season, phase * WIDTH)), actual)
        phase = next_phase(phase, period)
    return total


@inlined
def backtest(
    trend_kind: int,
    season_kind: int,
    y: Floats,
    period: int,
    rates: tuple[Real, ...],
    windows: tuple[Ints, Floats, Floats],
    scoring: tuple[int, int, int, int],
    limit: float,
    season: Floats,
    scores: Floats,
) -> bool:
    """Put one block's scores in `scores`: the mean, then each window's part. False if none can be within `limit`."""
    origins, weights, starts = windows
    horizon, train_size, loss, rooted = scoring
    level = trend = total = spread(0.0)
    done = phase = 0
    for window in range(len(origins)):
        origin, weight = origins[window], weights[window]
        if weight == 0:
            continue
        if train_size or not done:
            start = starts[window if train_size else 0]
            level, trend, phase = spread(start[LEVEL]), spread(start[TREND]), 0
            for k in range(period if season_kind != NONE else 0):
                store(season, k * WIDTH, spread(start[SEASON + k]))
            done = origin - train_size if train_size else 0
        for value in y[done:origin]:
            seasonal = load(season, phase * WIDTH)
            level, trend, seasonal, _, _ = step(trend_kind, season_kind, value, level, trend, seasonal, rates)
            if season_kind != NONE:
                store(season, phase * WIDTH, seasonal)
                phase = next_phase(phase, period)
        done, actuals, state = origin, y[origin : origin + horizon], (level, trend, rates[3])
        if loss == ABSOLUTE:  # The usual loss gets a loop of its own, with no choice left in it.
            part = forecast_loss(trend_kind, season_kind, ABSOLUTE, actuals, state, season, phase, period)
        else:
            part = forecast_loss(trend_kind, season_kind, loss, actuals, state, season, phase, period)
        part = root(part) if rooted else part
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


@cache
def sweep_kernel(trend_kind: int, season_kind: int) -> Callable[..., None]:
    def sweep(
        values: Floats,
        offsets: Ints,
        series: Ints,  # The series to run. The next five arrays have an entry for each.
        rows: Ints,  # Its row of `out`, and of `patterns` if that has several.
        periods: Ints,
        origins: Ints,
        weights: Floats,
        starts: Floats,
        patterns: Floats,
        layout: Ints,
        span: tuple[int, int, int, int],  # The first set, how many, the first's number in `out`, the leap.
        shares: tuple[float, float],
        scoring: tuple[int, int, int, int],
        what: int,
        out: Floats,
        picks: Ints,
        season: Floats,
        scores: Floats,
    ) -> None:
        first, count, number, leap = span
        blocks = (count + WIDTH - 1) // WIDTH
        for job in range(len(series)):
            y, row, block = values[offsets[series[job]] : offsets[series[job] + 1]], rows[job], 0
            windows, pattern = (origins[job], weights[job], starts[job]), patterns[min(row, len(patterns) - 1)]
            for _ in range(blocks):
                at = block * WIDTH
                alpha, phi = load_axis(pattern, layout, 0, first + at), load_axis(pattern, layout, 3, first + at)
                beta, gamma = load_axis(pattern, layout, 1, first + at), load_axis(pattern, layout, 2, first + at)
                beta, gamma = translate(alpha, beta, gamma, shares[0], shares[1])
                rates, limit = (alpha, beta, gamma, phi), out[row, 0] if what == LEADERS else np.inf
                if backtest(trend_kind, season_kind, y, periods[job], rates, windows, scoring, limit, season, scores):
                    keep(what, scores, min(WIDTH, count - at), number + at, windows[1], out[row], picks[row])
                block += leap if block + leap < blocks else leap - blocks  # Leaping finds good leaders early.

    return kernel(sweep, f"_{trend_kind}{season_kind}")
