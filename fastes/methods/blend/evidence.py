"""Run the candidates on each view, weigh them by their evidence, and project their mean on the view's own scale.

A candidate's weight is exp(-cost). The constants were fitted to real data; docs/methods.md says how.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel, merged, shared
from fastes.jit.exponentials import exp, log, power
from fastes.jit.lanes import WIDTH, fma, greatest, lane_sum, least, load, store
from fastes.methods.blend.candidates import ALPHA, BACKTEST, BETA, COUNT, DRIFT, PHI, RECENT, SQUARES, run_block
from fastes.methods.blend.history import BEGIN, END
from fastes.methods.blend.views import AT, IN_LOGS, PERIOD, RATE, SEASONS_OUT, SERIES, SHIFT, SPENT, ZEROS
from fastes.smoothing.initial_states import fit_line
from fastes.smoothing.inner_loops import GAMMAS, LEVELS, PHIS, SEASONS, TRENDS, next_season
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
WEIGHTS = BACKTEST  # Once a block is judged, this vector holds its costs, and then its weights.
COST, MEAN_ALPHA, MEAN_DRIFT = range(3)  # The columns of `verdicts`. The view's weight is exp(-COST).


@merged
def weigh(blocks: Floats) -> float:
    """Turn costs into weights that add up to 1, and return the cost of all together."""
    lowest, total = np.inf, 0.0
    for block in range(BLOCKS):
        for lane in range(WIDTH):
            lowest = least(blocks[block, WEIGHTS + lane], lowest)
    for out in blocks:
        store(out, WEIGHTS, exp(lowest - load(out, WEIGHTS)))
        total += lane_sum(load(out, WEIGHTS))
    for out in blocks:
        store(out, WEIGHTS, load(out, WEIGHTS) * (1 / total))
    return lowest - log(total)


@shared
def mean_of(blocks: Floats, table: Floats, row: int, stride: int) -> float:
    """The weighted mean of a quantity whose vector for each block starts `stride` after the one before."""
    total = 0.0
    for block in range(BLOCKS):
        total += lane_sum(load(blocks[block], WEIGHTS) * load(table, row + block * stride))
    return total


@kernel
def weigh_views(
    scaled: Floats,
    histories: Ints,
    places: Ints,
    traits: Floats,
    adjusted: Floats,
    patterns: Floats,
    grid: Floats,
    verdicts: Floats,
    means: Floats,
    variances: Floats,
    fitted: Floats,  # One-step predictions, laid out like `adjusted`. Empty if they are not wanted.
    blocks: Floats,
    work: Floats,
) -> None:
    horizon, size = means.shape[1], blocks.shape[1]
    for view in range(len(places)):
        place, trait, verdict, mean, variance = places[view], traits[view], verdicts[view], means[view], variances[view]
        y = scaled[histories[place[SERIES], BEGIN] : histories[place[SERIES], END]]
        n, in_logs, period = len(y), trait[IN_LOGS], place[PERIOD]
        z, pattern, units, first, last = adjusted[place[AT] :][:n], patterns[place[AT] :], work[:n], n, 0
        for t in range(n):
            units[t] = y[t] + trait[SHIFT] if in_logs else 1.0
            first, last = (least(first, t), t) if y[t] == y[t] else (first, last)
        centre, slope = fit_line(z)
        line, unit = (slope, (z[last] - z[first]) / (last - first)), exp(2 * centre) if in_logs else 1.0
        prior = (
            FREEDOM * trait[SPENT] / n
            + LOGS * in_logs
            + (place[SEASONS_OUT] > 0) * (CHANGING if trait[RATE] else FIXED)
        )
        for block in range(BLOCKS):
            at, out, test = block * WIDTH, blocks[block], greatest(horizon, SHORTEST_TEST)
            errors = run_block(z, units, grid, at, line, (period, trait[RATE]), test, out)
            drift = load(grid, DRIFT * COUNT + at)
            cost = fma(drift * drift, LOG_TREND * in_logs + SPARSE * trait[ZEROS], prior)
            cost = fma(load(grid, ALPHA * COUNT + at), SPARSE * trait[ZEROS], cost)
            # The floors lie above rounding error, so that all exact fits count alike.
            cost = fma(log(fma(load(out, SQUARES), unit, 1e-20)), FIT / 2, cost)
            store(out, WEIGHTS, least(fma(log(load(out, BACKTEST) + 1e-10), TEST * n, cost), np.inf))
        verdict[COST], alpha = weigh(blocks), mean_of(blocks, grid, ALPHA * COUNT, WIDTH)
        verdict[MEAN_ALPHA], verdict[MEAN_DRIFT] = alpha, mean_of(blocks, grid, DRIFT * COUNT, WIDTH)
        for t in range(n if len(fitted) else 0):
            known = z[t] if z[t] == z[t] else 0.0
            fitted[place[AT] + t] = pattern[t] + known - mean_of(blocks, blocks, errors + t * WIDTH, size)

        beta, phi = mean_of(blocks, grid, BETA * COUNT, WIDTH), mean_of(blocks, grid, PHI * COUNT, WIDTH)
        rates = alpha, beta, mean_of(blocks, blocks, GAMMAS, size), phi
        sigma2 = (
            mean_of(blocks, blocks, RECENT, size) * (n + FEW_POINTS + trait[SPENT]) / greatest(n - trait[SPENT], n / 3)
        )
        linear_variances(mean, period, 0, rates, sigma2, variance, work)
        anchor, growth, squares = blocks[0, LEVELS], work[:horizon], work[horizon:]
        for h in range(horizon):
            mean[h] = growth[h] = squares[h] = 0.0
        for block in range(BLOCKS):
            out, at = blocks[block], SEASONS + n % period * WIDTH
            weight, gain = load(out, WEIGHTS), load(out, TRENDS)
            level, trend = load(out, LEVELS) - gain - anchor, gain  # The state is held one step ahead.
            for h in range(horizon):
                path = level + gain + load(out, at)
                mean[h] += lane_sum(weight * path)
                squares[h] += lane_sum(weight * path * path)
                growth[h] += lane_sum(weight * greatest(gain, 0.0))
                gain, trend = advance(AHEAD, gain, trend, load(out, PHIS))
                at = next_season(at, SEASONS + period * WIDTH)
        for h in range(horizon):
            among = greatest(squares[h] - mean[h] * mean[h], 0.0)
            variance[h] = variance[h] / power(h + 1, TAPER) + DISAGREEMENT * among + STALL * growth[h] * growth[h]
            # In logs too, growth goes on in a straight line: it is not compounded.
            mean[h] += anchor + pattern[n + h] + in_logs * (log(1 + growth[h]) - growth[h])
