"""The blend: forecast the weighted mean of many smoothers, with intervals that include their disagreement.

Candidates are averaged within a view on its own scale, and the views are then averaged in the data's units.
"""

import numpy as np

from fastes.arrays import Floats, Ints
from fastes.kernels.candidates import ALPHA, BETA, DRIFT, GAMMAS, LEVELS, PHI, RECENT, SEASONS, TRENDS
from fastes.kernels.compiling import kernel, shared
from fastes.kernels.exponentials import exp, log, power
from fastes.kernels.history import drop_spikes, find_start
from fastes.kernels.lanes import WIDTH, greatest, lane_sum, least, load, root, spread
from fastes.kernels.paths import linear_variances
from fastes.kernels.recursion import ADD, advance, next_phase
from fastes.kernels.views import BLOCKS, IN_LOGS, LONGEST, PERIOD, SHIFT, SPENT, WEIGHT, Room, try_views, weigh

MEMORY, SEASONS_KEPT = 300, 5  # The history used is the longer of these. Older data made forecasts no better.
NEGLIGIBLE = 1e-9  # The weight of a view that is not worth projecting.

# Fitted to real data, like the costs of the views.
REACH = 1.85  # Of a 95% interval, in standard deviations.
FEW_POINTS = 16.0  # A history of this length has twice the variance that its own errors suggest.
TAPER = 0.08  # Real errors grow more slowly than the models say: the variance is divided by the step to this power.
DISAGREEMENT = 1.4  # The weight of the variance among the candidates.
STALL = 0.3  # Growth may stop: this share of its square is added to the variance.
WIDEST_LOG = 2.0  # An upper bound lies at most e^2 times above its forecast.

MEANS, VARIANCES, GROWTH, SQUARES, POINTS, SPREAD, BELOW, ABOVE = range(8)  # The rows of `moments`.
USED, SPIKES, PERIOD_USED, MEAN_ALPHA, TREND_WEIGHT, SEASON_WEIGHT, LOG_WEIGHT = range(7)  # The columns of a report.


@shared
def project_view(view: int, n: int, grid: Floats, room: Room, moments: Floats) -> tuple[float, float]:
    """Fill in a view's MEANS and VARIANCES, on its own scale. Returns its mean alpha and share of the slope."""
    about, period = room.views[view], int(room.views[view, PERIOD])
    means, variances, growth, squares = moments[MEANS], moments[VARIANCES], moments[GROWTH], moments[SQUARES]
    for h in range(len(means)):
        means[h] = growth[h] = squares[h] = 0.0
    alpha = beta = gamma = phi = sigma2 = drift = 0.0
    anchor = room.blocks[view, 0, LEVELS * WIDTH]  # Squares are taken around it, to keep their digits.
    for block in range(BLOCKS):
        at, out = block * WIDTH, room.blocks[view, block]
        weight, damping = load(room.weights[view], at), load(grid[PHI], at)
        alpha += lane_sum(weight * load(grid[ALPHA], at))
        beta += lane_sum(weight * load(grid[BETA], at))
        gamma += lane_sum(weight * load(out, GAMMAS * WIDTH))
        phi += lane_sum(weight * damping)
        sigma2 += lane_sum(weight * load(out, RECENT * WIDTH))
        drift += lane_sum(weight * load(grid[DRIFT], at))
        level, trend = load(out, LEVELS * WIDTH) - anchor, load(out, TRENDS * WIDTH)
        gain, phase = spread(0.0), n % period
        for h in range(len(means)):
            gain, trend = advance(ADD, gain, trend, damping)
            path = level + gain + load(out, (SEASONS + phase) * WIDTH)
            means[h] += lane_sum(weight * path)
            squares[h] += lane_sum(weight * path * path)
            growth[h] += lane_sum(weight * greatest(gain, 0.0))
            phase = next_phase(phase, period)
    sigma2 *= (n + FEW_POINTS) / greatest(n - about[SPENT], n / 3)
    linear_variances(means, period, 0, (alpha, beta, gamma, phi), sigma2, variances, room.work)
    pattern, in_logs = room.patterns[view, n:], about[IN_LOGS]
    for h in range(len(means)):
        among = greatest(squares[h] - means[h] * means[h], 0.0)
        variances[h] = variances[h] / power(h + 1, TAPER) + DISAGREEMENT * among + STALL * growth[h] * growth[h]
        # In logs too, growth goes on in a straight line: it is not compounded.
        means[h] += anchor + pattern[h] + in_logs * (log(1 + growth[h]) - growth[h])
    return alpha, drift


@shared
def combine(count: int, n: int, grid: Floats, room: Room, moments: Floats, report: Floats, fitted: Floats) -> None:
    """Fill in the POINTS, and the reach of their 95% intervals BELOW and ABOVE."""
    points, squares, below, above = moments[POINTS], moments[SPREAD], moments[BELOW], moments[ABOVE]
    for h in range(len(points)):
        points[h] = squares[h] = below[h] = above[h] = 0.0
    for t in range(len(fitted)):
        fitted[t] = 0.0
    lowest, highest = np.inf, -np.inf
    for value in room.y[:n]:
        lowest, highest = least(value, lowest), greatest(value, highest)
    for view in range(count):
        about = room.views[view]
        weight, in_logs, shift = about[WEIGHT], about[IN_LOGS], about[SHIFT]
        if weight < NEGLIGIBLE:
            continue
        alpha, drift = project_view(view, n, grid, room, moments)
        report[MEAN_ALPHA] += weight * alpha
        report[TREND_WEIGHT] += weight * drift
        report[SEASON_WEIGHT] += weight * (about[LONGEST] > 1)
        report[LOG_WEIGHT] += weight * in_logs
        for h in range(len(points)):
            centre = moments[MEANS, h]
            down = up = REACH * root(moments[VARIANCES, h])
            if in_logs:  # One view must not carry the others far out of the history's scale.
                centre = least(exp(centre), highest + shift + (highest - lowest) * (1 + 2 * h / n))
                centre, down, up = centre - shift, centre * (1 - exp(-down)), centre * (exp(least(up, WIDEST_LOG)) - 1)
            points[h] += weight * (centre - highest)
            squares[h] += weight * (centre - highest) * (centre - highest)
            below[h] += weight * down * down
            above[h] += weight * up * up
        for t in range(len(fitted)):
            value = room.patterns[view, t]
            for block in range(BLOCKS):
                value += lane_sum(load(room.weights[view], block * WIDTH) * load(room.fitted[view, block], t * WIDTH))
            fitted[t] += weight * (exp(value) - shift if in_logs else value)
    for h in range(len(points)):
        among = REACH * REACH * DISAGREEMENT * greatest(squares[h] - points[h] * points[h], 0.0)
        points[h], below[h], above[h] = points[h] + highest, root(below[h] + among), root(above[h] + among)


@kernel
def blend(
    values: Floats,
    offsets: Ints,
    periods: Ints,
    reaches: Floats,
    grid: Floats,
    bands: Floats,
    reports: Floats,
    fitted: Floats,
    moments: Floats,
    room: Room,
) -> None:
    """Forecast each series. `periods` has a rising row for each, padded with zeros.

    `reaches` places each bound, as a signed multiple of the 95% interval's. `reports` must start as zeros.
    """
    horizon, points, below, above = bands.shape[2], moments[POINTS], moments[BELOW], moments[ABOVE]
    for series in range(len(periods)):
        history, report, own = values[offsets[series] : offsets[series + 1]], reports[series], periods[series]
        if not len(history):
            continue
        memory = MEMORY
        for period in own:
            memory = max(memory, SEASONS_KEPT * period if 2 * period <= len(history) else 0)
        history = history[find_start(history, memory) :]
        n, y, size, known, last = len(history), room.y[: len(history)], 0.0, 0, 0.0
        for t in range(n):
            y[t] = history[t]
        report[USED], report[PERIOD_USED] = n, 1
        for period in own:
            report[PERIOD_USED] = period if 1 < period <= n // 2 else report[PERIOD_USED]
        report[SPIKES] = drop_spikes(y, own[0] if report[PERIOD_USED] > 1 else 1)
        for value in y:
            if value == value:
                size, known, last = size + abs(value) / n, known + 1, value
        size = size * (n / known) or 1.0
        for t in range(n):
            y[t] /= size

        predictions = fitted[offsets[series + 1] - n : offsets[series + 1]]
        if known > 2:
            count = try_views(n, own, horizon, grid, room)
            weigh(count, room.weights, room.views)
            combine(count, n, grid, room, moments, report, predictions)
        for h in range(horizon):
            if known <= 2:  # The last value, as uncertain as the one change seen, or else as half its own size.
                points[h], change = last / size, abs(last / size - y[0]) or abs(y[0]) / 2
                below[h] = above[h] = REACH * change * root(h + 1)
            bands[0, series, h] = size * points[h]
            for k in range(len(reaches)):
                bands[k + 1, series, h] = size * (points[h] + reaches[k] * (below[h] if reaches[k] < 0 else above[h]))
        for t in range(len(predictions)):
            predictions[t] *= size
