"""What is too abrupt for a moving mean, and is taken out of the cells first: an off-season, or a step in the level."""

from fastes.effects.cells import Cells, accumulate, compare_years
from fastes.effects.workspace import TINY
from fastes.jit.compiling import subroutine
from fastes.jit.exponentials import log
from fastes.jit.lanes import greatest, least

OFF = 0.2  # Of the year's mean. A slot that sells less may be out of season.
SURE = 25.0  # Variances that the square of a break must exceed.
STEP = 1.6  # The smallest factor, up or down, that counts as a step.


@subroutine
def mark_off_season(cells: Cells, noise: float) -> bool:
    """From the departures by slot: each run of quiet slots that the years agree on gets its share of their mean."""
    slots, found = cells.by_slot, False
    start = 0
    while start < len(slots) - 1 and slots[start]["total"] <= 0:  # Start in season, so that no run is cut in two.
        start += 1
    first, sold, weight, repeated = start - len(slots), 0.0, 0.0, 0.0
    for place in range(first, start + 1):
        slot = slots[place]
        if place < start and slot["weight"] + slot["total"] <= OFF * slot["weight"]:
            sold, weight = sold + slot["weight"] + slot["total"], weight + slot["weight"]
            repeated += slot["weight"] if slot["weight"] ** 2 > 1.5 * slot["weight_squares"] else 0.0
            continue
        if repeated > SURE * noise:
            for quiet in range(first, place):
                slots[quiet]["off_share"], found = greatest(sold / weight, TINY), True
        first, sold, weight, repeated = place + 1, 0.0, 0.0, 0.0
    return found


@subroutine
def drop_off_season(cells: Cells, count: int) -> bool:
    """Empty its cells, leave its slots with their share of the season's mean, and say if there is one."""
    for slot in cells.by_slot:
        slot["off_share"] = 0.0
    if not mark_off_season(cells, compare_years(cells, count, cells.departures)):
        return False
    sold = weight = TINY
    for slot in cells.by_slot:
        if not slot["off_share"]:
            sold, weight = sold + slot["weight"] + slot["total"], weight + slot["weight"]
    for slot in cells.by_slot:
        slot["off_share"] *= weight / sold
    for c in range(count):
        if cells.by_slot[cells.slots[c]]["off_share"]:
            cells.seen[c] = cells.exposure[c] = 0.0
    return True


@subroutine
def growth(cells: Cells, first: int, length: int, lag: int) -> float:
    """From the running sums: the mean of a run of cells, over that of the run `lag` before. 1 if either is empty."""
    top, bottom, last = cells.running_values, cells.running_weights, first + length
    later = (top[last] - top[first]) * (bottom[last - lag] - bottom[first - lag])
    earlier = (top[last - lag] - top[first - lag]) * (bottom[last] - bottom[first])
    return later / earlier if later > 0 and earlier > 0 else 1.0


@subroutine
def level_step(cells: Cells, count: int, year: int) -> bool:
    """Take out the largest lasting step, and say if there is one. No season shows in yearly growth."""
    accumulate(cells, count, cells.seen, cells.exposure, False)
    quarter, at, factor, largest = greatest(year // 4, 1), 0, 1.0, STEP
    for c in range(year + quarter, count - quarter + 1):
        jump = growth(cells, c, quarter, year) / growth(cells, c - quarter, quarter, year)
        if jump > largest or jump * largest < 1:
            at_once, lasting = growth(cells, c, quarter, quarter), growth(cells, c, least(count - c, year), year)
            if not OFF < at_once / jump < 1 / OFF:  # It was last year that jumped, into or out of a gap in sales.
                continue
            if (at_once > 1 and lasting > STEP) if jump > 1 else (at_once < 1 and lasting < 1 / STEP):
                at, factor, largest = c, jump, greatest(jump, 1 / jump)
    if not at:
        return False
    noise = 0.0
    for c in range(1, count):
        noise += (cells.departures[c] - cells.departures[c - 1]) ** 2 / (2 * count)
    if log(factor) ** 2 < SURE * 4 * noise / quarter:  # The jump is made of four quarters' means.
        return False
    for c in range(at, count):
        cells.seen[c] /= factor
    return True
