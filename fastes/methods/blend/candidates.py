"""The blend's candidates, and one pass of a block of them over a view of a series, on lanes.

All are additive smoothers. Each starts from the first value, as a running mean, until its alpha is the larger gain.
A fixed drift is a trend that is never updated. A trend that is updated against the error is a departure that fades.

They run in single precision, on values less the last one. So a series keeps its detail however far from zero it lies.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Real, Singles
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.lanes import MAX_WIDTH, WIDTH, broadcast_single, fma, greatest, least, load, memory_barrier, store
from fastes.smoothing.inner_loops import (
    ALPHAS,
    BETAS,
    GAMMAS,
    LEVEL_GAINS,
    LEVELS,
    PHIS,
    SEASONS,
    TREND_GAINS,
    TRENDS,
    next_season,
    prepare_block,
    project_level,
    seasons_end,
)
from fastes.smoothing.recursion import ADD, ADD_AHEAD, advance, one_step_error


class Candidate(NamedTuple):
    alpha: float
    gamma: float = 0.0  # For what the view has left of the season.
    drift: float = 0.0  # The share of the history's slope to start from.
    beta: float = 0.0
    phi: float = 1.0
    limit: float = 1e30  # In usual changes. No more of an error than this is smoothed.
    jump: float = 0.0  # The share of the rest that moves the level: 0 shrugs it off, and 1 starts afresh.


def fading(alpha: float, lasting: float, phi: float, gamma: float = 0.0) -> Candidate:
    """Of each error, alpha counts at first, and `lasting` in the end."""
    return Candidate(alpha, gamma, beta=(lasting - alpha) * (1 - phi) / phi, phi=phi)


GROUPS = {
    "level": [Candidate(alpha) for alpha in (0.002, 0.015, 0.05, 0.12, 0.25, 0.5, 0.75, 1.0)],
    "season": [
        *(
            Candidate(alpha, gamma)
            for alpha, gamma in ((0.02, 0.08), (0.1, 0.25), (0.04, 0.65), (0.3, 0.35), (0.6, 0.25))
        ),
        fading(1.0, 0.03, 0.96),
        fading(0.9, 0.1, 0.85),
        fading(0.5, 0.02, 0.75, 0.1),
    ],
    "trend": [
        *(Candidate(alpha, gamma, 0.5) for alpha, gamma in ((0.1, 0.0), (0.4, 0.0), (1.0, 0.0))),
        *(Candidate(alpha, gamma, 1.0) for alpha, gamma in ((0.05, 0.15), (0.3, 0.3), (0.6, 0.0), (1.0, 0.0))),
        Candidate(0.2, 0.0, 1.0, beta=0.015),
    ],
    "turn": [
        Candidate(0.45, 0.15, 1.0, beta=0.08, phi=0.98),
        Candidate(0.95, 0.0, 1.0, beta=0.2, phi=0.98),
        Candidate(0.8, 0.0, 1.0, beta=0.45, phi=0.85),
        *(
            Candidate(alpha, gamma, limit=limit)
            for alpha, gamma, limit in ((0.1, 0.0, 0.35), (0.3, 0.2, 0.6), (0.03, 0.1, 1.2))
        ),
        *(Candidate(alpha, gamma, limit=2.5, jump=1.0) for alpha, gamma in ((0.05, 0.0), (0.25, 0.1))),
    ],
}
# An array for each parameter, by candidate.
ALPHA, GAMMA, DRIFT, BETA, PHI, LIMIT, JUMP = np.concatenate([*GROUPS.values()], dtype=np.float32).T.copy()
COUNT, GROUP_SIZE = len(ALPHA), len(GROUPS["level"])
IS_LONG_RUN = 1.0 * (ALPHA.min() == ALPHA)  # The slowest level also takes in the values before the history.
# In logs the roles are swapped, so that the two multiplicative views offer every alpha with a season that changes
# quickly, and with one that hardly does.
GAMMA_IN_LOGS = np.where(GAMMA > 0, GAMMA / 5, 0.6 * (1 - 0.7 * ALPHA))
assert COUNT % MAX_WIDTH == 0
assert all(len(group) == GROUP_SIZE for group in GROUPS.values())

# A candidate's errors, in the data's units: one step ahead, and in a backtest from late origins.
ABSOLUTE, SQUARED, RECENT, TEST_ABSOLUTE, TEST_SQUARED, TEST_BIAS = range(MEASURES := 6)
LONG_DECAY, SHORT_DECAY = 0.01, 0.2  # What a one-step error loses of its weight with each later value.
SUBNORMAL_GUARD = 1e-15  # Added to each error, so that no state decays to a subnormal number, which is slow.
ORIGINS = 12  # Of the backtest, spread over the last six horizons and two seasons. Later ones count for more.


class View(NamedTuple):
    """A series as some candidates see it."""

    values: Singles
    weights: Floats  # By step: 0 for a missing value.
    units: Floats  # By step: what an error of 1 counts for.
    in_logs: bool
    period: int
    slopes: tuple[float, float]  # By least squares, which is best for a small alpha, and from end to end.
    change: float  # The usual size of a step.


@inlined
def set_up(view: View, first: int, horizon: int, block: Floats) -> None:
    (fitted, end_to_end), alpha, start = view.slopes, load(ALPHA, first), 0
    while view.values[start] != view.values[start]:
        start += 1
    slope = load(DRIFT, first) * fma(alpha, end_to_end - fitted, fitted)
    store(block, ALPHAS, alpha)
    store(block, BETAS, load(BETA, first))
    store(
        block,
        GAMMAS,
        (load(GAMMA_IN_LOGS, first) if view.in_logs else load(GAMMA, first)) * (1.0 if view.period > 1 else 0.0),
    )
    store(block, PHIS, load(PHI, first))
    store(block, LEVELS, view.values[start] - slope * (start + 1))
    store(block, TRENDS, slope)
    for at in range(SEASONS, seasons_end(view.period), WIDTH):
        store(block, at, broadcast_single(0.0))
    prepare_block(ADD_AHEAD, horizon, seasons_end(view.period), block)


@inlined
def smooth_steps(view: View, first: int, steps: tuple[int, int], seen: float, predictions: int, block: Floats) -> float:
    """Run over some steps, and keep each one's prediction. Returns the weight of the values `seen` so far."""
    level, trend, end = load(block, LEVELS), load(block, TRENDS), seasons_end(view.period)
    at = SEASONS + steps[0] % view.period * WIDTH
    for t in range(steps[0], steps[1]):
        memory_barrier()
        y, weight, seasonal = view.values[t], view.weights[t], load(block, at)
        store(block, predictions + t * WIDTH, level + seasonal)
        error = one_step_error(ADD, y, level, seasonal)
        level, trend = advance(ADD_AHEAD, level, trend, load(block, PHIS))
        if weight > 0:
            seen += weight
            limit = load(LIMIT, first) * (view.change * (1 + 4 / seen))
            smoothed = fma(least(greatest(error, 0.0 - limit), limit), weight, SUBNORMAL_GUARD)
            gain, jump = greatest(load(block, LEVEL_GAINS), 1 / seen), load(JUMP, first)
            level = fma(gain - jump, smoothed, fma(jump * weight, error, level))
            trend = fma(load(block, TREND_GAINS), smoothed, trend)
            store(block, at, fma(load(block, GAMMAS), smoothed, seasonal))
        at = next_season(at, end)
    store(block, LEVELS, level)
    store(block, TRENDS, trend)
    return seen


@inlined
def in_data_units(error: Real, view: View, t: int) -> Real:
    """Out of logs, an error e is the value times 1 - exp(-e), of which this takes two terms."""
    if view.in_logs:
        error = error * fma(least(greatest(error, -4.0), 1.0), -0.5, 1.0)
    return error * view.units[t]


@inlined
def measure_one_step(view: View, predictions: Floats, errors: Floats, column: int) -> None:
    absolute = squared = recent = broadcast_single(0.0)
    total = recent_total = 1e-30
    for t in range(1, len(view.values)):
        weight = view.weights[t]
        if weight > 0:
            error = abs(in_data_units(view.values[t] - load(predictions, t * WIDTH), view, t))
            counted = fma(error, weight, SUBNORMAL_GUARD)
            long, short = 1 - weight * LONG_DECAY, 1 - weight * SHORT_DECAY
            absolute, squared = fma(absolute, long, counted), fma(error, counted, squared * long)
            recent = fma(recent, short, counted)
            total, recent_total = fma(total, long, weight), fma(recent_total, short, weight)
    store(errors[ABSOLUTE], column, absolute * (1 / total))
    store(errors[SQUARED], column, squared * (1 / total))
    store(errors[RECENT], column, recent * (1 / recent_total))


@inlined
def test_from(
    view: View, origin: int, horizon: int, weight: float, block: Floats, errors: Floats, column: int
) -> float:
    """Add the errors of a forecast from here to the backtest, and return their total weight."""
    level, end, count = load(block, LEVELS), seasons_end(view.period), 0.0
    absolute = squared = signed = broadcast_single(0.0)
    at = SEASONS + origin % view.period * WIDTH
    for t in range(origin, least(origin + horizon, len(view.values))):
        if view.weights[t] > 0:
            error = one_step_error(ADD, view.values[t], project_level(level, t - origin, end, block), load(block, at))
            error = in_data_units(error, view, t)
            counted, count = error * view.weights[t], count + view.weights[t]
            absolute, squared, signed = absolute + abs(counted), fma(error, counted, squared), signed + counted
        at = next_season(at, end)
    store(errors[TEST_ABSOLUTE], column, fma(absolute, weight, load(errors[TEST_ABSOLUTE], column)))
    store(errors[TEST_SQUARED], column, fma(squared, weight, load(errors[TEST_SQUARED], column)))
    store(errors[TEST_BIAS], column, fma(signed, weight, load(errors[TEST_BIAS], column)))
    return weight * count


@subroutine
def run_block(view: View, first: int, horizon: int, block: Floats, errors: Floats, column: int) -> int:
    """Run the candidates from `first` on, and put their MEASURES in `errors`, from this `column` on.

    Returns where in the block their one-step predictions lie.
    """
    n, predictions = len(view.values), seasons_end(view.period) + horizon * WIDTH
    set_up(view, first, horizon, block)
    for measure in range(TEST_ABSOLUTE, MEASURES):
        store(errors[measure], column, broadcast_single(0.0))
    earliest = greatest(greatest(1, n // 3), n - 6 * horizon - 2 * view.period)
    stride, tested = greatest(1, (n - earliest + ORIGINS - 1) // ORIGINS), 1e-30
    done, seen, origin = 0, 0.0, n - 1 - (n - 1 - earliest) // stride * stride
    while done < n:
        seen = smooth_steps(view, first, (done, least(origin, n)), seen, predictions, block)
        tested += test_from(view, origin, horizon, origin - earliest + 1.0, block, errors, column)
        done, origin = origin, origin + stride
    for measure in range(TEST_ABSOLUTE, MEASURES):
        store(errors[measure], column, load(errors[measure], column) * (1 / tested))
    measure_one_step(view, block[predictions:], errors, column)
    return predictions
