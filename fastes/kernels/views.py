"""The blend's views of a series, and the weight of each candidate in each.

A view is plain or in logs, has some seasonal patterns taken out, and lets its season change or holds it still.
A candidate's weight is exp(-cost). The costs below were fitted to real data; docs/methods.md says how.
"""

from typing import NamedTuple

import numpy as np

from fastes.arrays import Floats, Ints
from fastes.kernels.candidates import ALPHA, BACKTEST, COUNT, DRIFT, SEASONS, SQUARES, run_block
from fastes.kernels.compiling import shared
from fastes.kernels.exponentials import exp, log
from fastes.kernels.lanes import WIDTH, aligned, fma, greatest, lane_sum, least, load, root, store
from fastes.kernels.seasons import remove_season
from fastes.kernels.starts import fit_line

FIT = 12.0  # Of the log of the one-step error. Far softer than a likelihood, which would trust one model too much.
TEST = 0.047  # Of the log of the backtest error, per point: a long series has more independent tests.
FREEDOM = 40.0  # Of a seasonal degree of freedom per point, since the pattern has seen the data it is judged on.
CHANGING, FIXED = -1.5, 0.5  # Of a season that changes and of one that does not. Hindsight flatters the second.
LOGS = -1.0  # Most positive series vary in proportion to their level,
LOG_TREND = 5.5  # but growth rates seldom last.
SPARSE = 3.0  # Of alpha and of a trend, times the share of zeros: one sale says little about the next.

GAMMA = 0.65  # How fast a season changes if it stands far above the noise. A faint one changes more slowly.
FEW_ZEROS = 0.1  # With more, demand is intermittent, and logs would forecast its median of zero.
LOG_SHIFT = 0.1  # Of the mean: added before taking logs of a series with zeros.
SHORTEST_TEST = 4  # Steps. A backtest of one step would only repeat the one-step error.
STILL = 4  # A period for a season that never changes. Any will do; this one keeps a store away from the next load.
BLOCKS = COUNT // WIDTH

IN_LOGS, SHIFT, SPENT, LONGEST, PERIOD, WEIGHT = range(6)  # The columns of `Room.views`.


class Room(NamedTuple):
    """Scratch, sized by `make_room`."""

    y: Floats  # The history, in units of its mean size.
    adjusted: Floats
    units: Floats
    work: Floats
    views: Floats
    patterns: Floats  # By view and step: the seasonal patterns taken out.
    blocks: Floats  # By view and block: what `run_block` leaves.
    fitted: Floats  # By view and block, if fitted values are wanted.
    weights: Floats  # By view and candidate: costs, until `weigh` has run.


def make_room(length: int, periods: Ints, horizon: int, with_fitted: bool) -> Room:
    views = 2 * (2 * periods.shape[1] + 2) + 1  # The last row holds the view in the making.
    states = SEASONS + max(STILL, min(periods[:, :2].max(), length))
    y, adjusted, units = np.empty((3, length))
    return Room(
        y,
        adjusted,
        units,
        np.empty(3 * max(length, horizon)),
        np.empty((views, 6)),
        np.empty((views, length + horizon)),
        aligned(views * BLOCKS * states).reshape(views, BLOCKS, -1),
        np.empty((views, BLOCKS, length * WIDTH * with_fitted)),
        np.empty((views, COUNT)),
    )


@shared
def judge(
    view: int, season: tuple[int, float], sizes: tuple[int, int], traits: tuple[float, float], grid: Floats, room: Room
) -> None:
    """Keep the view in the making, with this period and gamma, run its candidates and note their costs.

    `traits` is the share of zeros, and the size in the data's units of a unit on the view's scale.
    """
    (n, horizon), (zeros, unit), about = sizes, traits, room.views[view]
    for column in range(PERIOD):
        about[column] = room.views[-1, column]
    about[PERIOD], adjusted, pattern, making = season[0], room.adjusted[:n], room.patterns[view], room.patterns[-1]
    for t in range(n + horizon):
        pattern[t] = making[t]
    first, last = 0, n - 1
    while adjusted[first] != adjusted[first]:
        first += 1
    while adjusted[last] != adjusted[last]:
        last -= 1
    line = fit_line(adjusted)[1], (adjusted[last] - adjusted[first]) / (last - first)
    prior = (
        FREEDOM * about[SPENT] / n + LOGS * about[IN_LOGS] + (about[LONGEST] > 1) * (CHANGING if season[1] else FIXED)
    )
    for block in range(BLOCKS):
        at, out, fitted = block * WIDTH, room.blocks[view, block], room.fitted[view, block]
        run_block(adjusted, room.units, grid, at, line, season, max(horizon, SHORTEST_TEST), out, fitted)
        drift = load(grid[DRIFT], at)
        cost = fma(drift * drift, LOG_TREND * about[IN_LOGS] + SPARSE * zeros, prior)
        cost = fma(load(grid[ALPHA], at), SPARSE * zeros, cost)
        # The floors lie above rounding error, so that all exact fits count alike.
        cost = fma(log(fma(load(out, SQUARES * WIDTH), unit * unit, 1e-20)), FIT / 2, cost)
        cost = fma(log(load(out, BACKTEST * WIDTH) + 1e-10), TEST * n, cost)
        store(room.weights[view], at, least(cost, np.inf))


@shared
def try_views(n: int, periods: Ints, horizon: int, grid: Floats, room: Room) -> int:
    """Judge every view that suits `room.y[:n]`. Returns their number."""
    y, adjusted, about, pattern = room.y[:n], room.adjusted[:n], room.views[-1], room.patterns[-1, : n + horizon]
    count, zeros, lowest, sizes = 0, 0.0, np.inf, (n, horizon)
    for value in y:
        zeros, lowest = zeros + (value == 0) / n, least(value, lowest)
    for in_logs in range(1 + (lowest >= 0 and zeros < FEW_ZEROS)):
        shift, units = LOG_SHIFT if zeros else 0.0, room.units
        about[IN_LOGS], about[SHIFT], about[SPENT], about[LONGEST] = in_logs, shift, 0, 1
        for t in range(n):
            units[t] = y[t] + shift if in_logs else 1.0
            adjusted[t] = log(units[t]) if in_logs else y[t]
        for t in range(n + horizon):
            pattern[t] = 0.0
        traits, strength = (zeros, exp(fit_line(adjusted)[0]) if in_logs else 1.0), 0.0
        judge(count, (STILL, 0.0), sizes, traits, grid, room)
        count += 1
        for k in range(len(periods)):
            if not 1 < periods[k] <= n // 2:
                break
            spent, variance = remove_season(adjusted, periods[k], pattern, room.work)
            about[SPENT], about[LONGEST], strength, noise = about[SPENT] + spent, periods[k], strength or variance, 0.0
            for t in range(1, n):
                change = adjusted[t] - adjusted[t - 1]
                noise += greatest(change * change, 0.0) / (2 * n)
            gamma = GAMMA * root(strength / (strength + noise))
            # No season changes; the shortest does; or the second does, if the first is part of it.
            for choice in range(2 + (k == 1 and periods[1] % periods[0] == 0) if strength > 1e-20 else 0):
                judge(count, (periods[choice - 1], gamma) if choice else (STILL, 0.0), sizes, traits, grid, room)
                count += 1
    return count


@shared
def weigh(count: int, weights: Floats, views: Floats) -> None:
    """Turn costs into weights that add up to 1 within each view, and give each view its share."""
    lowest, total = np.inf, 0.0
    for view in range(count):
        for cost in weights[view]:
            lowest = least(cost, lowest)
    for view in range(count):
        own, share = weights[view], 0.0
        for at in range(0, COUNT, WIDTH):
            store(own, at, exp(lowest - load(own, at)))
            share += lane_sum(load(own, at))
        for at in range(0, COUNT, WIDTH):
            store(own, at, load(own, at) * (1 / share))
        views[view, WEIGHT], total = share, total + share
    for view in range(count):
        views[view, WEIGHT] /= total
