"""Run the candidates on each view, weigh them by their evidence, and project their mean on the view's own scale.

A candidate's weight is exp(-cost). The constants were fitted to real data; docs/methods.md says how.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Real, Record, Records
from fastes.jit.compiling import kernel, merged, shared
from fastes.jit.exponentials import exp, log, power
from fastes.jit.lanes import WIDTH, aligned, fma, greatest, lane_sum, least, load, store
from fastes.methods.blend.candidates import ALPHA, BETA, COUNT, DRIFT, PHI, Slopes, mean_squares, run_block
from fastes.smoothing.block import GAMMAS, LEVELS, LOSS, PHIS, SEASONS, TRENDS, block_size, next_season, seasons_end
from fastes.smoothing.initial_states import fit_line
from fastes.smoothing.paths import linear_variances
from fastes.smoothing.recursion import AHEAD, advance

FIT = 12.0  # The cost of the log of the one-step error. A likelihood would trust one model far too much.
TEST = 0.047  # Of the log of the backtest error, per point: a long series has more independent tests.
FREEDOM = 40.0  # Of a seasonal degree of freedom per point, since the pattern has seen the data it is judged on.
CHANGING, FIXED = -1.5, 0.5  # Of a season that changes and of one that does not. Hindsight flatters the second.
LOGS = -1.0  # Most positive series vary in proportion to their level,
LOG_TREND = 5.5  # but growth rates seldom last.
SPARSE = 3.0  # Of alpha and of a trend, times the share of zeros: one sale says little about the next.
SHORTEST_TEST = 4  # Steps. A backtest of one step would only repeat the one-step error.

FEW_POINTS = 16.0  # A history of this length has twice the variance that its own errors suggest.
TAPER = 0.08  # Real errors grow more slowly than the models say: the variance is divided by the step to this power.
DISAGREEMENT = 1.4  # The weight of the variance among the candidates.
STALL = 0.3  # Growth may stop: this share of its square is added to the variance.

BLOCKS = COUNT // WIDTH
SCORES = np.dtype([("cost", "f8"), ("alpha", "f8"), ("drift", "f8")])  # A view's, and two means over its candidates.


class Workspace(NamedTuple):
    blocks: Floats
    weights: Floats  # By candidate, like the next two. They are costs at first.
    squares: Floats
    recent: Floats
    work: Floats


def make_workspace(length: int, period: int, horizon: int) -> Workspace:
    blocks = aligned(BLOCKS * block_size(period, max(horizon, SHORTEST_TEST) + length)).reshape(BLOCKS, -1)
    weights, squares, recent = aligned(3 * BLOCKS).reshape(3, COUNT)
    return Workspace(blocks, weights, squares, recent, np.empty(length + 3 * horizon))


@shared
def mean_of(weights: Floats, table: Floats, first: int, stride: int) -> float:
    """The weighted mean of a quantity whose vector for each block starts `stride` after the one before."""
    total = 0.0
    for block in range(BLOCKS):
        total += lane_sum(load(weights, block * WIDTH) * load(table, first + block * stride))
    return total


@merged
def cost_of(view: Record, length: int, first: int, squares: Real, backtest: Real) -> Real:
    """Of the candidates from `first` on, given their errors in the data's units."""
    season = (view["seasons"] > 0) * (CHANGING if view["gamma"] else FIXED)
    prior, drift = FREEDOM * view["freedom"] / length + LOGS * view["in_logs"] + season, load(DRIFT, first)
    cost = fma(drift * drift, LOG_TREND * view["in_logs"] + SPARSE * view["zeros"], prior)
    cost = fma(load(ALPHA, first), SPARSE * view["zeros"], cost)
    return least(fma(log(backtest), TEST * length, fma(log(squares), FIT / 2, cost)), np.inf)


@merged
def run_candidates(y: Floats, adjusted: Floats, view: Record, horizon: int, space: Workspace) -> int:
    """Leave their costs in the weights, and return where in each block their one-step errors lie."""
    units, first, last, test = space.work[: len(y)], len(y), 0, greatest(horizon, SHORTEST_TEST)
    for t in range(len(y)):
        units[t] = y[t] + view["shift"] if view["in_logs"] else 1.0
        first, last = (least(first, t), t) if y[t] == y[t] else (first, last)
    centre, slope = fit_line(adjusted)
    slopes = Slopes(slope, (adjusted[last] - adjusted[first]) / (last - first))
    unit, memory, errors = exp(2 * centre) if view["in_logs"] else 1.0, 1 - 1 / greatest(12.0, 2.0 * test), 0
    for at in range(0, COUNT, WIDTH):
        block = space.blocks[at // WIDTH]
        errors = run_block(adjusted, units, at, slopes, view["period"], view["gamma"], test, block)
        mean_squares(adjusted, block[errors:], memory, at, space.squares, space.recent)
        # The floors lie above rounding error, so that all exact fits count alike.
        squares, backtest = fma(load(space.squares, at), unit, 1e-20), load(block, LOSS) + 1e-10
        store(space.weights, at, cost_of(view, len(y), at, squares, backtest))
    return errors


@merged
def weigh(weights: Floats) -> float:
    """Turn costs into weights that add up to 1, and return the cost of all together."""
    lowest, total = np.inf, 0.0
    for cost in weights:
        lowest = least(cost, lowest)
    for at in range(0, COUNT, WIDTH):
        store(weights, at, exp(lowest - load(weights, at)))
        total += lane_sum(load(weights, at))
    for at in range(0, COUNT, WIDTH):
        store(weights, at, load(weights, at) * (1 / total))
    return lowest - log(total)


@merged
def mean_smoother_variances(view: Record, length: int, alpha: float, space: Workspace, variances: Floats) -> None:
    """From recent errors, raised for a short history and for the season's degrees of freedom."""
    weights, blocks, freedom = space.weights, space.blocks, view["freedom"]
    beta, phi = mean_of(weights, BETA, 0, WIDTH), mean_of(weights, PHI, 0, WIDTH)
    parameters = alpha, beta, mean_of(weights, blocks, GAMMAS, blocks.shape[1]), phi
    sigma2 = mean_of(weights, space.recent, 0, WIDTH) * (length + FEW_POINTS + freedom)
    sigma2 /= greatest(length - freedom, length / 3)
    unused_points = variances  # Only relative errors need them.
    linear_variances(unused_points, view["period"], False, parameters, sigma2, variances, space.work)


@merged
def project_mean(view: Record, length: int, future: Floats, space: Workspace, mean: Floats, variance: Floats) -> None:
    """The candidates' mean forecast on the `future` seasonal pattern, and what they add to the variance."""
    horizon, period, anchor = len(mean), view["period"], space.blocks[0, LEVELS]
    growth, squares = space.work[:horizon], space.work[horizon:]
    for h in range(horizon):
        mean[h] = growth[h] = squares[h] = 0.0
    for first in range(0, COUNT, WIDTH):
        block, at = space.blocks[first // WIDTH], SEASONS + length % period * WIDTH
        weight, gain = load(space.weights, first), load(block, TRENDS)
        level, trend = load(block, LEVELS) - gain - anchor, gain  # The state is held one step ahead.
        for h in range(horizon):
            path = level + gain + load(block, at)
            mean[h] += lane_sum(weight * path)
            squares[h] += lane_sum(weight * path * path)
            growth[h] += lane_sum(weight * greatest(gain, 0.0))
            gain, trend = advance(AHEAD, gain, trend, load(block, PHIS))
            at = next_season(at, seasons_end(period))
    for h in range(horizon):
        among = greatest(squares[h] - mean[h] * mean[h], 0.0)
        variance[h] = variance[h] / power(h + 1, TAPER) + DISAGREEMENT * among + STALL * growth[h] * growth[h]
        # In logs too, growth goes on in a straight line: it is not compounded.
        mean[h] += anchor + future[h] + view["in_logs"] * (log(1 + growth[h]) - growth[h])


@kernel
def weigh_views(
    scaled: Floats,
    histories: Records,
    views: Records,
    adjusted: Floats,
    patterns: Floats,
    scores: Records,
    means: Floats,
    variances: Floats,
    fitted: Floats,  # One-step predictions, laid out like `adjusted`. Empty if they are not wanted.
    space: Workspace,
) -> None:
    weights, blocks = space.weights, space.blocks
    for row in range(len(views)):
        view, score, history = views[row], scores[row], histories[views[row]["series"]]
        y, start = scaled[history["begin"] : history["end"]], view["start"]
        z, pattern = adjusted[start : start + len(y)], patterns[start:]
        errors = run_candidates(y, z, view, means.shape[1], space)
        score["cost"] = weigh(weights)
        score["alpha"], score["drift"] = mean_of(weights, ALPHA, 0, WIDTH), mean_of(weights, DRIFT, 0, WIDTH)
        for t in range(len(y) if len(fitted) else 0):
            error = mean_of(weights, blocks, errors + t * WIDTH, blocks.shape[1])  # At a gap, that of a zero.
            fitted[start + t] = pattern[t] + (z[t] if z[t] == z[t] else 0.0) - error
        mean_smoother_variances(view, len(y), score["alpha"], space, variances[row])
        project_mean(view, len(y), pattern[len(y) :], space, means[row], variances[row])
