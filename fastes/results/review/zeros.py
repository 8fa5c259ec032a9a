"""Runs of zeros that chance does not explain: before a launch, in a stock-out, and after an item's death."""

import math

from fastes.base.arrays import Floats, Record
from fastes.jit.compiling import inlined, subroutine
from fastes.results.review.exposures import level_of, mean_exposure, mean_of

SURPRISE = 8.5  # Minus the log of a chance of one in 5,000.
SLOW = 0.5  # A slow mover sells nothing in more than this share of its steps, so its stock-outs cannot be told.
OFF_SEASON = 0.25  # Of the year's mean.
TAIL = 2.0  # Minus the log of what turns the density of t, relative to its peak, into the chance of its far tail.
FEWEST = 6  # Values that it takes to tell how much they vary.
FEWEST_DAYS = 3  # A shorter run in daily or finer data is taken for a holiday.


@subroutine
def surprise_of(y: Floats, exposures: Floats, first: int, last: int, begin: int, end: int) -> tuple[float, float]:
    """Minus the log of the chance of zeros from `begin` to `end`, given the steps from `first` to `last`.

    Also the share of zeros among those steps. The chance is beta-binomial, so that a short history proves little.
    Where there was never a zero, its distance from the square roots of the values counts instead, if that says more.
    But no count is surer to sell than a Poisson one.
    """
    level, usual = level_of(y, exposures, first, last), mean_exposure(exposures, first, last)
    zeros = count = roots = squares = fractions = 0.0
    for t in range(max(first, 0), last):
        if exposures[t] > 0:
            share = max(y[t] / exposures[t] / level, 0.0)
            zeros, count, fractions = zeros + (y[t] <= 0), count + 1, fractions + y[t] % 1
            roots, squares = roots + math.sqrt(share), squares + share
    by_distance = 0.0
    if not zeros and count >= FEWEST:
        spread = max(squares - roots * roots / count, 1e-9)
        by_distance = TAIL + count / 2 * math.log(1 + (roots / count) ** 2 / spread)  # Student's t, for one more value.
        by_distance = by_distance if fractions else min(by_distance, level * usual)
    surprise = seen = 0.0
    for t in range(begin, end):
        if exposures[t] > 0:
            weight = min(exposures[t] / usual, 1.0)
            by_count = math.log((count + 1 + seen) / (zeros + 0.5 + seen))
            surprise, seen = surprise + weight * max(by_count, by_distance), seen + weight
    return surprise, zeros / count


@subroutine
def is_off_season(y: Floats, year: int, begin: int, end: int) -> bool:
    """Whether it sold next to nothing a year before too, give or take two weeks."""
    usual, slack = mean_of(y, begin - year, begin), year // 26
    for lag in range(year - slack, year + slack + 1 if end - begin < year else 0):
        if mean_of(y, begin - lag, end - lag) <= OFF_SEASON * usual:
            return True
    return False


@inlined
def find_launch(y: Floats, exposures: Floats, last_sale: int) -> int:
    """The step of the first sale, if the zeros before it are too many for a slow mover's. Otherwise 0."""
    first = 0
    while not abs(y[first]) > 0:
        first += 1
    if not first:
        return 0
    end = last_sale + 1 if len(y) - last_sale > last_sale - first > FEWEST else len(y)  # It may have died since.
    return first if surprise_of(y, exposures, first + 1, end, 0, first)[0] > SURPRISE else 0


@inlined
def find_zeros(y: Floats, cycles: Record, exposures: Floats, signs: Record) -> None:
    """Note the run that still lasts, or else the recent one that lost the most. Such runs lose their exposures."""
    end, recent, year = len(y), cycles["recent"], cycles["year"]
    while end > max(len(y) - recent, 0):
        begin, first, last, count = end, end, 0, 0
        while begin > 0 and not abs(y[begin - 1]) > 0:
            begin -= 1
            if exposures[begin] > 0:
                first, last, count = begin, max(last, begin + 1), count + 1
        lasts, end = end == len(y), begin - 1
        if count < (FEWEST_DAYS if cycles["week"] > 1 else 1 + lasts) or not begin:
            continue
        surprise, zeros = surprise_of(y, exposures, begin - max((4 if lasts else 2) * recent, 24), begin, first, last)
        level, lost = level_of(y, exposures, begin - max(recent, 12), begin), 0.0
        is_dead = lasts and len(y) - begin >= max(3, year // 6, recent // 2)
        if lasts:
            is_odd = surprise > SURPRISE and (is_dead or zeros <= SLOW)
        else:  # It could have come at any recent step. And a stock-out ends with sales coming back.
            is_odd = surprise > SURPRISE + math.log(recent) and zeros <= SLOW
            is_odd &= not level_of(y, exposures, last, len(y)) < OFF_SEASON * level
        is_long_dead = lasts and len(y) - begin >= cycles["long_dead"]
        if not is_long_dead and (not is_odd or is_off_season(y, year, first, last)):
            continue
        for t in range(first, last):
            lost, exposures[t] = lost + level * exposures[t], 0.0
        if lasts or (lost > signs["lost"] and signs["zeros_end"] < len(y)):
            signs["zeros_begin"], signs["zeros_end"] = (begin if is_dead else first), (len(y) if lasts else last)
            signs["lost"], signs["rate"], signs["is_dead"] = lost, mean_of(y, begin - max(recent, 12), begin), is_dead
