"""The yearly pattern of one series: what returns at the same date, as far as its years agree.

Rows are summed into cells, one to each slot that the series passes: a day, a week or a month. Their departures from
a moving year's mean are split into layers, from single cells to broad seasons, and each layer is weighed apart.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least, root

MEMORY = 0.85  # What is left of a year's weight one year later.
SHOCK = 3.5  # Standard deviations from the other years at which a departure is taken not to return.
SHARED = 0.33  # Unless they show at least this share of it.
PEAK = 14.0  # A slot whose square exceeds this many variances, in two years or more, is a peak by itself.
CHANCE = 1.0  # Standard errors by which the years' agreement is discounted.
TRUST_PAIRS = 3.0  # The weight of `trust` beside the pairs of years.
LOADING_SPREAD = 0.5  # Of the strength with which a series follows its pool's year.
LOWEST_INDEX = 0.01
TINY = 1e-300


class Cells(NamedTuple):
    seen: Floats
    exposure: Floats
    expected: Floats
    kept: Floats  # 0 for a shock.
    departures: Floats
    weights: Floats
    layer: Floats
    coarser: Floats
    sums: Floats  # Two running sums.
    slots: Ints
    by_slot: Floats  # Sums over the years: of weights, their squares, weighted values, and those squared.
    pattern: Floats  # By slot.


def make_cells(length: int, slots: int) -> Cells:
    seen, exposure, expected, kept, departures, weights, layer, coarser = np.zeros((8, length))
    sums, by_slot = np.zeros((2, length + 1)), np.zeros((slots, 4))
    return Cells(
        seen,
        exposure,
        expected,
        kept,
        departures,
        weights,
        layer,
        coarser,
        sums,
        np.zeros(length, np.int64),
        by_slot,
        np.zeros(slots),
    )


@shared
def accumulate(cells: Cells, count: int, values: Floats, weights: Floats, weighted: bool) -> None:
    top = bottom = 0.0
    for c in range(count):
        top, bottom = top + (values[c] * weights[c] if weighted else values[c]), bottom + weights[c]
        cells.sums[0, c + 1], cells.sums[1, c + 1] = top, bottom


@shared
def window_means(cells: Cells, count: int, reach: int, out: Floats) -> None:
    """From the running sums: the mean over the cells within `reach` of each."""
    top, bottom = cells.sums[0], cells.sums[1]
    for c in range(count):
        first, last = np.uint64(greatest(c - reach, 0)), np.uint64(least(c + reach + 1, count))
        out[c] = (top[last] - top[first]) / (bottom[last] - bottom[first] + 1e-9)


@shared
def find_departures(cells: Cells, count: int, year: int) -> None:
    """From the mean of the year around each cell. Near the ends, that goes on at its pace over the nearest year."""
    accumulate(cells, count, cells.seen, cells.exposure, False)
    top, bottom, level, half, spare = cells.sums[0], cells.sums[1], cells.layer, year // 2, count - year
    typical = top[count] / (bottom[count] + TINY) + TINY
    for first in range(spare + 1):
        exposure = bottom[first + year] - bottom[first]
        level[first + half] = (top[first + year] - top[first] + 1e-9 * top[count]) / (
            exposure + 1e-9 * bottom[count] + TINY
        )
    base = least(spare, year)
    for end, inwards, cells_beyond in (half, 1, half), (half + spare, -1, year - half - 1):
        ratio = (level[end] + 0.1 * typical) / (level[end + inwards * base] + 0.1 * typical)
        pace = exp(log(ratio) / (base + 0.05 * year))
        for k in range(1, cells_beyond + 1):
            level[end - inwards * k] = level[end - inwards * (k - 1)] * pace
    weight, fade, usual = 1.0, exp(log(MEMORY) / year), bottom[count] / count + TINY
    for c in range(count - 1, -1, -1):
        expected = cells.expected[c] = cells.exposure[c] * level[c]
        cells.departures[c] = cells.seen[c] / expected - 1 if expected > 0 else 0.0
        cells.weights[c] = (
            weight * cells.kept[c] * least(cells.exposure[c] / usual, 1.0) * level[c] / (level[c] + 0.2 * typical)
        )
        weight *= fade


@shared
def compare_years(cells: Cells, count: int, values: Floats) -> float:
    """Fill `by_slot`, and return the variance among the years at one slot."""
    for slot in range(len(cells.by_slot)):
        cells.by_slot[slot, 0] = cells.by_slot[slot, 1] = cells.by_slot[slot, 2] = cells.by_slot[slot, 3] = 0.0
    squares = 0.0
    for c in range(count):
        sums, weight, part = cells.by_slot[cells.slots[c]], cells.weights[c], cells.weights[c] * values[c]
        sums[0], sums[1], sums[2], sums[3] = (
            sums[0] + weight,
            sums[1] + weight * weight,
            sums[2] + part,
            sums[3] + part * part,
        )
        squares += part * values[c]
    freedom = 0.0
    for sums in cells.by_slot:
        if sums[0] > 0:
            squares, freedom = squares - sums[2] * sums[2] / sums[0], freedom + sums[0] - sums[1] / sums[0]
    return greatest(squares, 0.0) / freedom if freedom > 1e-9 else np.inf


@shared
def drop_shocks(cells: Cells, count: int, reach: int) -> bool:
    """Leave out each departure that the other years do not share, and say if there was any."""
    accumulate(cells, count, cells.departures, cells.weights, True)
    window_means(cells, count, reach, cells.layer)
    limit, found = SHOCK * SHOCK * compare_years(cells, count, cells.layer), False
    for c in range(count):
        sums, weight, value = cells.by_slot[cells.slots[c]], cells.weights[c], cells.layer[c]
        rest = sums[0] - weight
        others = (sums[2] - weight * value) / (rest + TINY)
        if (
            rest > 0.1 * weight > 0
            and (value - others) ** 2 > limit
            and others / value < SHARED
            and abs(value) > abs(others)
        ):
            cells.seen[c] = cells.expected[c] * (1 + others)
            cells.kept[c], cells.weights[c], found = 0.0, 0.0, True
    return found


@shared
def take_layer(cells: Cells, count: int, reach: int, coarser: int, trust: float) -> None:
    """Move what recurs at one scale out of the departures, and into the pattern."""
    accumulate(cells, count, cells.departures, cells.weights, True)
    window_means(cells, count, reach, cells.layer)
    window_means(cells, count, coarser, cells.coarser)
    for c in range(count):
        cells.layer[c] -= cells.coarser[c]
    noise = compare_years(cells, count, cells.layer)

    products = pair_weights = squares = square_weights = pairs = 0.0
    for sums in cells.by_slot:
        years = sums[0] * sums[0] / (sums[1] + TINY)
        shared_square = (sums[2] * sums[2] - sums[3]) / (sums[0] * sums[0] - sums[1])  # Of one year times another.
        mean = root(greatest(shared_square, 0.0)) * (1 if sums[2] > 0 else -1)
        height = least(abs(mean), 2 * abs(root(greatest(1 + mean, 0.0)) - 1))  # Noise grows with a peak's root.
        is_peak = reach == 0 and years > 1.5 and height * height * years > PEAK * noise
        if not is_peak:
            products, pair_weights = products + sums[2] * sums[2] - sums[3], pair_weights + sums[0] * sums[0] - sums[1]
            squares, square_weights = squares + sums[3], square_weights + sums[1]
            pairs += greatest(years * (years - 1) / 2, 0.0) / (reach + 1)
        sums[1], sums[3] = years, is_peak
    agreement = least(greatest(products / (pair_weights + TINY) / (squares / (square_weights + TINY) + TINY), 0.0), 1.0)
    if pairs > 1e-6 and noise < np.inf:
        agreement = least(agreement, greatest(1 - noise / (squares / (square_weights + TINY) + TINY), 0.0) + 0.1)
    agreement -= CHANCE * (1 - agreement * agreement) / root(pairs + 1e-6) * (trust == 0)
    agreement = greatest(agreement * pairs + trust * TRUST_PAIRS, 0.0) / (pairs + (TRUST_PAIRS if trust else 0.5))

    for slot in range(len(cells.by_slot)):
        sums = cells.by_slot[slot]
        share = 1.0 if sums[3] else sums[1] * agreement / (1 + (sums[1] - 1) * agreement + 1e-9)
        sums[2] = share * sums[2] / (sums[0] + TINY)
        cells.pattern[slot] += sums[2]
    for c in range(count):
        cells.departures[c] -= cells.by_slot[cells.slots[c], 2]


@shared
def follow_pool(cells: Cells, count: int, year: int, pool: Floats, unit: float, index: Floats) -> None:
    """Set the index to the pool's, as strongly as the series follows it, and take that out of the departures."""
    products = squares = noise = total = 0.0
    for c in range(count):
        shape, weight, departure = 1 - 1 / pool[cells.slots[c]], cells.weights[c], cells.departures[c]
        products, squares = products + weight * shape * departure, squares + weight * shape * shape
        noise, total = noise + weight * departure * departure, total + weight
    noise *= (1 + year / 24) / (total + TINY)  # Departures come in runs of about two weeks.
    extra = least(greatest(products / (squares + noise / LOADING_SPREAD**2 + TINY), -1.5), 1.5)
    for slot in range(len(index)):
        index[slot] = greatest(pool[slot] + extra * (pool[slot] - 1), LOWEST_INDEX)
    for c in range(count if extra else 0):
        cells.departures[c] = (1 + cells.departures[c]) * pool[cells.slots[c]] / index[cells.slots[c]] - 1


@shared
def fit_year(
    y: Floats,
    exposure: Floats,
    slots: Ints,
    year: int,
    pool: Floats,
    trust: float,
    unit: float,
    cells: Cells,
    index: Floats,
) -> None:
    """`index` comes as the pool's, and a series with under a year of data keeps that."""
    count = 0
    for t in range(len(y)):
        if not t or slots[t] != slots[t - 1]:
            cells.seen[count], cells.exposure[count], cells.kept[count] = 0.0, 0.0, 1.0
            cells.slots[count], count = slots[t], count + 1
        cells.seen[count - 1] += y[t]
        cells.exposure[count - 1] += exposure[t] * pool[slots[t]]
    if count < year:
        return
    weeks, seasons = year // 70, year // 16
    find_departures(cells, count, year)
    if drop_shocks(cells, count, 0) | (seasons > 0 and drop_shocks(cells, count, greatest(weeks, 1))):
        find_departures(cells, count, year)
    follow_pool(cells, count, year, pool, unit, index)
    for slot in range(len(index)):
        cells.pattern[slot] = 0.0
    reach = 0
    for coarser in weeks, seasons, count:
        if coarser:
            take_layer(cells, count, reach, coarser, trust)
            reach = coarser
    for slot in range(len(index)):
        index[slot] = greatest(index[slot] * (1 + cells.pattern[slot]), LOWEST_INDEX)
