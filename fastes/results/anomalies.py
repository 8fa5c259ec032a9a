"""What is odd in a history, and how surely.

A row departs as far as it protrudes both from the rows around it, alone or in a short run, and from its like a season
away. It is odd as far as that has no precedent in the series, so promotions and lumpy orders are not. Every step is a
continuous function of the values: a row that becomes a little odder loses a little weight.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.lanes import WIDTH, greatest, least, load, store

MEMORY, SEASONS_KEPT = 365, 5  # The history that is judged is the longer of these.
LONGEST_RUN, STEPS_PER_ROW = 4, 12  # A run may have one row for so many steps of history. A longer one is a level.
DOUBTFUL, CERTAIN = 1.5, 3.5  # Departures, in precedents, between which the certainty rises from 0 to 1.
ENDING = 0.6  # Some row of many departs far by chance, but seldom the last. It needs only this share of a precedent.
DRIFT = 1.6  # Usual changes over a run, which are a precedent at either end.
REPEATED, PROMOTION = 0.45, 3.0  # One other departure is this share of a precedent for a rise, up to so many levels.
SPARSE = 0.2  # Beyond this share of zeros, a large value is more and more just a sale.
DUST = 1e-4  # Up to this share of a large value, a value counts as zero.
ODD = 0.5  # The certainty from which a row is reported.


class Anomalies(NamedTuple):
    """The odd rows of a panel, in order."""

    series: Ints
    steps: Ints
    departures: Floats  # From what was expected, in the units of the values that were searched.
    certainties: Floats  # Over ODD. A row's weight is 1 less this.

    def only(self, rows: Mask | Ints) -> "Anomalies":
        return Anomalies(self.series[rows], self.steps[rows], self.departures[rows], self.certainties[rows])


NO_ANOMALIES = Anomalies(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


@inlined
def longest_run(known: int) -> int:
    return least(greatest(known // STEPS_PER_ROW, 1), LONGEST_RUN)


def make_workspace(length: int) -> Floats:
    return np.zeros((5, length + 2 * WIDTH))


@subroutine
def ramp(x: float, start: float, end: float) -> float:
    """0 at `start` and 1 at `end`, on a straight line between them."""
    return least(greatest((x - start) / (end - start), 0.0), 1.0)


@inlined
def level_runs(values: Floats, count: int, run: int, without_peaks: Floats, without_dips: Floats) -> None:
    """Cut off, and fill in, what lasts for no more than `run` rows: the opening and the closing of morphology."""
    for at in range(0, count, WIDTH):
        low = high = load(values, at)
        for k in range(1, run + 1):
            low, high = least(load(values, at + k), low), greatest(load(values, at + k), high)
        store(without_peaks, run + at, low)
        store(without_dips, run + at, high)
    for k in range(run):
        without_peaks[k] = without_peaks[count + k] = -np.inf
        without_dips[k] = without_dips[count + k] = np.inf
    for at in range(0, count, WIDTH):
        low, high = load(without_peaks, at), load(without_dips, at)
        for k in range(1, run + 1):
            low, high = greatest(load(without_peaks, at + k), low), least(load(without_dips, at + k), high)
        store(without_peaks, at, low)
        store(without_dips, at, high)


@inlined
def value_at(y: Floats, t: int) -> float:
    return y[t] if 0 <= t < len(y) else np.nan


@inlined
def like_rows(y: Floats, t: int, lag: int, run: int) -> tuple[float, float]:
    """The range of the two rows `lag` steps to either side, or else on one side. It is empty if both are missing.

    The last `run` rows are the least sure, so no other is judged by them if it can be helped.
    """
    first = value_at(y, t - lag)
    second = value_at(y, t + lag) if t + lag < len(y) - run or t < 2 * lag else np.nan
    if first != first:
        first = value_at(y, t + 2 * lag if second == second else t - 3 * lag)
    if second != second:
        second = value_at(y, t - 2 * lag)
    return least(first, least(second, np.inf)), greatest(first, greatest(second, -np.inf))


@inlined
def find_precedents(sizes: Floats, run: int) -> tuple[float, float]:
    """The second largest departure, and the largest but for a few. Each stretch of `run` rows counts once."""
    first = second = third = fourth = 0.0
    for end in range(len(sizes), 0, -run):
        size = 0.0
        for k in range(greatest(end - run, 0), end):
            size = greatest(abs(sizes[k]), size)
        fourth, third = greatest(least(size, third), fourth), greatest(least(size, second), third)
        second, first = greatest(least(size, first), second), greatest(size, first)
    return second, fourth if len(sizes) >= 24 * run else third if len(sizes) >= 8 else second


@inlined
def find_departures(y: Floats, count: int, period: int, departures: Floats, workspace: Floats) -> tuple[float, ...]:
    """Returns the mean change over a run, in all and lately, and the mean size, all without the departures.

    The workspace is left with a row each for the `count` known values' departures, and the ends of their like rows.
    """
    values, sizes, without_dips, lows, highs = workspace[0], workspace[1], workspace[2], workspace[3], workspace[4]
    run = longest_run(count)
    lag, k = period * (run // period + 1), 0  # Whole seasons, which reach beyond a run.
    is_seasonal = period > 1 and len(y) >= greatest(3 * lag, 30)  # Of fewer values, any could be the odd one.
    for t in range(len(y)):
        if y[t] == y[t]:
            low, high = like_rows(y, t, lag, run)
            lows[k], highs[k] = low, high
            values[k] = y[t] if not is_seasonal else y[t] - (low + high) / 2 if low <= high else 0.0
            k += 1
    level_runs(values, count, run, sizes, without_dips)
    k, change, late_change, level = 0, 0.0, 0.0, 0.0
    for t in range(len(y)):
        if y[t] == y[t]:
            rise = least(values[k] - sizes[k], y[t] - highs[k])
            fall = least(without_dips[k] - values[k], lows[k] - y[t])
            departures[t] = sizes[k] = greatest(rise, 0.0) - greatest(fall, 0.0)
            values[k] -= sizes[k]
            moved = abs(values[k] - values[k - run]) if k >= run else 0.0
            change, level = change + moved, level + abs(y[t] - sizes[k])
            late_change = 0.85 * late_change + 0.15 * moved if k < count - run else late_change
            k += 1
    return change / (count - run), late_change, level / count


@subroutine
def find_anomalies(y: Floats, period: int, departures: Floats, certainties: Floats, workspace: Floats) -> int:
    """Fill in each row's departure, in the data's units, and the certainty that it is odd. Returns the longest run."""
    count, zeros, largest, next_largest = 0, 0, 0.0, 0.0
    for t in range(len(y)):
        departures[t] = certainties[t] = 0.0
        count, value = count + (y[t] == y[t]), greatest(y[t], 0.0)
        next_largest, largest = greatest(least(value, largest), next_largest), greatest(value, largest)
    for value in y:
        zeros += abs(value) <= DUST * next_largest
    run = longest_run(count)
    if count < 3:
        return run

    change, late_change, level = find_departures(y, count, period, departures, workspace)
    sizes, lows, highs = workspace[1], workspace[3], workspace[4]
    runner_up, precedent = find_precedents(sizes[:count], run)
    usual = (precedent + change / 2) * (1 + 4 / count) + 1e-9 * next_largest
    # At either end a run has neighbours on one side only, so a level that merely moves on protrudes too.
    at_start = greatest(usual, DRIFT * change)
    at_end = greatest(usual * least(ENDING + 6 / count, 1.0), DRIFT * greatest(change, late_change))
    promotion = REPEATED * least(runner_up, PROMOTION * level)
    sale = 4 * greatest(zeros / count - SPARSE, 0.0) * (next_largest if next_largest else largest)
    k = 0
    for t in range(len(y)):
        if abs(departures[t]) > DOUBTFUL * ENDING * usual:
            precedent = greatest(at_start if k < run else at_end if k >= count - run else usual, highs[k] - lows[k])
            precedent = greatest(precedent, promotion) + sale if departures[t] > 0 else precedent
            certainties[t] = ramp(abs(departures[t]) / precedent, DOUBTFUL, CERTAIN)
        k += y[t] == y[t]
    return run
