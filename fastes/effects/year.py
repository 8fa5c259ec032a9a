"""The yearly pattern of one series: what returns at the same date, as far as its years agree.

The departures of its `cells` are split into layers, from single cells to broad seasons, and each is weighed apart.
"""

import numpy as np

from fastes.base.arrays import Floats, Record
from fastes.effects.breaks import drop_off_season, level_step
from fastes.effects.cells import Cells, accumulate, compare_years, find_departures, window_means
from fastes.effects.workspace import TINY
from fastes.jit.compiling import subroutine
from fastes.jit.lanes import greatest, least, sqrt

SHOCK = 3.5  # Standard deviations from the other years at which a departure is taken not to return.
SHARED = 0.33  # Unless they show at least this share of it.
PEAK = 14.0  # A slot whose square exceeds this many variances, in two years or more, is a peak by itself.
CHANCE = 1.0  # Standard errors by which the years' agreement is discounted.
TRUST_PAIRS = 3.0  # The weight of `trust` beside the pairs of years.
LOADING_SPREAD = 0.5  # Of the strength with which a series follows its pool's year, around 1.
LOADING_LIMIT = 1.5
LOWEST_INDEX = 0.001


@subroutine
def drop_shocks(cells: Cells, count: int, reach: int) -> bool:
    """Leave out each departure that the other years do not share, and say if there was any."""
    accumulate(cells, count, cells.departures, cells.weights, True)
    window_means(cells, count, reach, cells.layer)
    noise, found = compare_years(cells, count, cells.layer), False
    limit = SHOCK * sqrt(noise) + noise  # Where sales are rare, an ordinary one departs by about the variance.
    for c in range(count):
        slot, weight, value = cells.by_slot[cells.slots[c]], cells.weights[c], cells.layer[c]
        rest = slot["weight"] - weight
        others = (slot["total"] - weight * value) / (rest + TINY)
        is_far = rest > 0.1 * weight > 0 and abs(value - others) > limit
        if is_far and others / value < SHARED and abs(value) > abs(others):
            cells.seen[c] = cells.expected[c] * (1 + others)
            cells.kept[c], cells.weights[c], found = 0.0, 0.0, True
    return found


@subroutine
def pair_sums(slot: Record) -> tuple[float, float]:
    """Over the pairs of different years: the products of their weighted values, and of their weights."""
    products = slot["total"] * slot["total"] - slot["total_squares"]
    return products, slot["weight"] * slot["weight"] - slot["weight_squares"]


@subroutine
def is_peak(slot: Record, noise: float) -> bool:
    products, weights = pair_sums(slot)
    common = sqrt(greatest(products / weights, 0.0)) * (1 if slot["total"] > 0 else -1)
    height = least(abs(common), 2 * abs(sqrt(greatest(1 + common, 0.0)) - 1))  # Noise grows with a peak's root.
    return slot["years"] > 1.5 and height * height * slot["years"] > PEAK * noise


@subroutine
def measure_agreement(cells: Cells, reach: int, noise: float, trust: float) -> float:
    """The correlation of one year with another, away from the peaks, less what chance may have given."""
    products = pair_weights = squares = square_weights = pairs = 0.0
    for slot in cells.by_slot:
        if not slot["is_peak"]:
            product, weight = pair_sums(slot)
            products, pair_weights = products + product, pair_weights + weight
            squares, square_weights = squares + slot["total_squares"], square_weights + slot["weight_squares"]
            pairs += greatest(slot["years"] * (slot["years"] - 1) / 2, 0.0) / (reach + 1)
    variance = squares / (square_weights + TINY) + TINY
    agreement = least(greatest(products / (pair_weights + TINY) / variance, 0.0), 1.0)
    if pairs > 1e-6 and noise < np.inf:
        agreement = least(agreement, greatest(1 - noise / variance, 0.0) + 0.1)
    if trust:
        return (agreement * pairs + trust * TRUST_PAIRS) / (pairs + TRUST_PAIRS)
    agreement -= CHANCE * (1 - agreement * agreement) / sqrt(pairs + 1e-6)
    return greatest(agreement * pairs, 0.0) / (pairs + 0.5)


@subroutine
def add_smoothly(cells: Cells, reach: int) -> None:
    """Add what was taken to the pattern, as a mean over nearby slots.

    The slots just before the origin have seen one more year than those just after it, which must not make a step.
    """
    slots, total, count = cells.by_slot, 0.0, 0
    for place in range(-reach, reach):
        total, count = total + slots[place]["taken"], count + (slots[place]["weight"] > 0)
    for place in range(len(slots)):
        entering, leaving = slots[place + reach - len(slots)], slots[place - reach]
        total, count = total + entering["taken"], count + (entering["weight"] > 0)
        slots[place]["pattern"] += total / count if count else 0.0
        total, count = total - leaving["taken"], count - (leaving["weight"] > 0)


@subroutine
def compare_layer(cells: Cells, count: int, reach: int) -> float:
    """Take the coarser means out of the layer, mark its peaks, and return its variance among the years."""
    for c in range(count):
        cells.layer[c] -= cells.coarser[c]
    noise = compare_years(cells, count, cells.layer)

    for slot in cells.by_slot:
        slot["years"] = slot["weight"] * slot["weight"] / (slot["weight_squares"] + TINY)
        slot["is_peak"] = reach == 0 and is_peak(slot, noise)
    return noise


@subroutine
def keep_highest_peaks(cells: Cells, reach: int) -> bool:
    """Unmark those that may be the shadow of one twice as high within reach, and say if there is any peak."""
    slots, found = cells.by_slot, False
    for place in range(len(slots)):
        if slots[place]["is_peak"]:
            height, found = abs(slots[place]["total"]) / slots[place]["weight"], True
            for near in range(place - reach, place + reach + 1):
                other = slots[near % len(slots)]
                if abs(other["total"]) > 2 * height * other["weight"]:
                    slots[place]["is_peak"] = False
    return found


@subroutine
def take_layer(cells: Cells, count: int, reach: int, coarser: int, trust: float) -> None:
    """Move what recurs at one scale out of the departures, and into the pattern."""
    accumulate(cells, count, cells.departures, cells.weights, True)
    window_means(cells, count, reach, cells.layer)
    window_means(cells, count, coarser, cells.coarser)
    noise = compare_layer(cells, count, reach)
    if coarser < count and keep_highest_peaks(cells, coarser):  # In the coarser means, a peak would dig a trough.
        weights = cells.coarser
        for c in range(count):
            weights[c] = cells.weights[c] * (1e-3 if cells.by_slot[cells.slots[c]]["is_peak"] else 1.0)
            cells.layer[c] = cells.departures[c]
        accumulate(cells, count, cells.departures, weights, True)
        window_means(cells, count, coarser, cells.coarser)
        noise = compare_layer(cells, count, reach)
    agreement = measure_agreement(cells, reach, noise, trust)

    for slot in cells.by_slot:
        years = slot["years"]
        share = 1.0 if slot["is_peak"] else years * agreement / (1 + (years - 1) * agreement + 1e-9)
        slot["taken"] = share * slot["total"] / (slot["weight"] + TINY)
    add_smoothly(cells, reach // 2)
    for c in range(count):
        cells.departures[c] -= cells.by_slot[cells.slots[c]]["taken"]


@subroutine
def follow_pool(cells: Cells, count: int, year: int, pool: Floats, index: Floats) -> None:
    """Set the index to the pool's, as strongly as the series follows it, and take that out of the departures."""
    products = squares = noise = total = 0.0
    for c in range(count):
        shape, weight, departure = 1 - 1 / pool[cells.slots[c]], cells.weights[c], cells.departures[c]
        products, squares = products + weight * shape * departure, squares + weight * shape * shape
        noise, total = noise + weight * departure * departure, total + weight
    noise *= (1 + year / 24) / (total + TINY)  # Departures come in runs of about two weeks.
    extra = least(greatest(products / (squares + noise / LOADING_SPREAD**2 + TINY), -LOADING_LIMIT), LOADING_LIMIT)
    for slot in range(len(index)):
        index[slot] = greatest(pool[slot] + extra * (pool[slot] - 1), LOWEST_INDEX)
    for c in range(count if extra else 0):
        cells.departures[c] = (1 + cells.departures[c]) * pool[cells.slots[c]] / index[cells.slots[c]] - 1


@subroutine
def fit_year(cells: Cells, count: int, year: int, pool: Floats, trust: float, index: Floats) -> None:
    """Fill the index from a year of cells or more. The layers are single cells, runs of weeks, and seasons."""
    weeks, seasons = year // 70, year // 16
    find_departures(cells, count, year)
    if drop_off_season(cells, count) or level_step(cells, count, year):
        find_departures(cells, count, year)
    found = drop_shocks(cells, count, 0)
    if seasons:
        found |= drop_shocks(cells, count, greatest(weeks, 1))
    if found:
        find_departures(cells, count, year)
    follow_pool(cells, count, year, pool, index)

    for slot in cells.by_slot:
        slot["pattern"] = 0.0
    reach = 0
    for coarser in weeks, seasons, count:
        if coarser:
            take_layer(cells, count, reach, coarser, trust)
            reach = coarser
    for place in range(len(index)):
        slot = cells.by_slot[place]
        factor = slot["off_share"] if slot["off_share"] else 1 + slot["pattern"]
        index[place] = greatest(index[place] * factor, LOWEST_INDEX)
