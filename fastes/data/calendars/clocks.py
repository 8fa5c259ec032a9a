"""Date arithmetic on integers: which clock a series' dates follow, and the date at any position on that clock.

A date is a count of ticks since 1970, `day` of them to a day. On a clock it has a position (the month, say) and an
anchor (the day of the month and the time of day). A series keeps one anchor, and its positions move by one step.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastes.base.arrays import Ints
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.lanes import greatest, least

# From the coarsest. All but TICK read the wall clock. TICK reads UTC, and serves for integer time.
MONTH, FIRST_WEEKDAY, LAST_WEEKDAY, WEEKDAY, DAY, WALL_TICK, TICK = range(7)
PATTERN = 7  # Positions are slots of the `Pattern` whose number is the anchor. Kernels only count them.
# A series' rule. `first` and `last` are positions, and `shortest` is the least distance between two of them.
RULE_FIELDS = "clock", "anchor", "step", "first", "last", "shortest", "skip_at", "skipped"  # See `Calendar.skipping`.
RULE = np.dtype([(name, np.int64) for name in RULE_FIELDS], align=True)
Rules: TypeAlias = NDArray[np.void]
Rule: TypeAlias = Any
NO_FIT = -1
SAMPLE = 32  # Evenly spaced dates show their rule in this many, which span a weekend and a leap day.
# What `locate` answered for a date. `known_on` is the clock plus one, so that a table of zeros is empty.
MEMO = np.dtype([(name, np.int64) for name in ("tick", "known_on", "position", "low", "high")], align=True)
Memo: TypeAlias = NDArray[np.void]
MEMO_BITS = 12
REMEMBERED = 1 << MEMO_BITS
SCATTER = 0x61C8864680B583EB  # 2^64 over the golden ratio squared: it spreads evenly spaced dates evenly.
MARCH_OF_YEAR_0 = -719468  # Years counted from March end with the leap day.


def spans_of(rules: Rules) -> Ints:
    """The steps from each series' first date to its last, both included."""
    return (rules["last"] - rules["first"]) // np.maximum(rules["step"], 1) + 1


@inlined
def month_start(month: int) -> int:
    """The day on which a month starts, counted from March of the year 0. Those after it average 979/32 days."""
    year = month // 12
    centuries = year // 100
    return MARCH_OF_YEAR_0 + (1461 * year >> 2) - centuries + (centuries >> 2) + (979 * (month - 12 * year) + 15 >> 5)


@inlined
def weekday(days: int) -> int:
    """Monday is 0."""
    return (days + 3) % 7


@subroutine
def day_at(clock: int, position: int, day_of_month: int) -> int:
    if clock == DAY:
        return position
    if clock == WEEKDAY:
        return position // 5 * 7 + position % 5 - 3
    first, last = month_start(position), month_start(position + 1) - 1
    if clock == FIRST_WEEKDAY:
        return first if weekday(first) < 5 else first + 7 - weekday(first)
    if clock == LAST_WEEKDAY:
        return last - greatest(weekday(last) - 4, 0)
    return least(first + day_of_month, last)


@subroutine
def locate(clock: int, wall: int, utc: int, day: int) -> tuple[int, int, int]:
    """A date's position, and the least and greatest anchor it agrees with: 28 February may be any day from the 28th."""
    if clock >= WALL_TICK:
        return utc if clock == TICK else wall, 0, 0
    days = wall // day
    anchor = (wall - days * day) * 32
    if clock == DAY:
        return days, anchor, anchor
    if clock == WEEKDAY:
        position = (days + 3) // 7 * 5 + least(weekday(days), 4)
    else:
        position = (days - MARCH_OF_YEAR_0 + 15) * 4800 // 146097  # 4,800 months have 146,097 days.
        position -= days < month_start(position)
    if clock == MONTH:
        low = anchor + days - month_start(position)
        return position, low, anchor + 30 if days + 1 == month_start(position + 1) else low
    return position, anchor, anchor if day_at(clock, position, 0) == days else NO_FIT


@inlined
def locate_cached(clock: int, wall: int, utc: int, day: int, memo: Memo) -> tuple[int, int, int]:
    """`locate`, through a hash table of the latest answers: the series of a panel share their dates."""
    tick = utc if clock == TICK else wall
    entry = memo[(tick * SCATTER >> (64 - MEMO_BITS)) & (REMEMBERED - 1)]
    if entry["tick"] != tick or entry["known_on"] != clock + 1:
        entry["tick"], entry["known_on"] = tick, clock + 1
        entry["position"], entry["low"], entry["high"] = locate(clock, wall, utc, day)
    return entry["position"], entry["low"], entry["high"]


@inlined
def fit_clock(clock: int, wall: Ints, utc: Ints, start: int, end: int, day: int, rule: Rule, memo: Memo) -> bool:
    """Whether sorted dates keep one anchor on this clock. If so, `rule` describes them; a lone date has step 0."""
    first, low, high = locate(clock, wall[start], utc[start], day)
    last, step, shortest = first, 0, 0
    for row in range(start + 1, end):
        position, lower, upper = locate_cached(clock, wall[row], utc[row], day, memo)
        low, high, distance, last = greatest(low, lower), least(high, upper), position - last, position
        if low > high or distance < 0:
            return False
        if distance and not distance == step == shortest:
            shortest = least(shortest, distance) if shortest else distance
            while distance:
                step, distance = distance, step % distance
    if low > high:
        return False
    rule["clock"], rule["anchor"], rule["step"] = clock, high, step
    rule["first"], rule["last"], rule["shortest"] = first, last, shortest
    return True


@inlined
def is_natural(rule: Rule, wall: Ints, utc: Ints, start: int, end: int, day: int) -> bool:
    """Whether a clock that fits is also the natural reading. Any single date, for one, fits a monthly clock."""
    clock, rows, span = rule["clock"], end - start, rule["last"] - rule["first"]
    if clock == MONTH:
        return rows > 1 or rule["anchor"] == 0 or rule["anchor"] == 30
    if clock <= LAST_WEEKDAY:
        return rows > 2
    if clock == WEEKDAY:  # Ten scattered days rarely all miss the weekend.
        skips_weekend = wall[end - 1] - wall[start] > span * day
        return rule["step"] == 1 and skips_weekend and (span < rows or rows >= 10)
    if clock == WALL_TICK:  # Every six hours from local midnight, say, across a clock change.
        return rule["step"] > day // 24 and wall[end - 1] - wall[start] != utc[end - 1] - utc[start]
    return True


@kernel
def find_rules(
    wall: Ints,
    utc: Ints,
    even: bool,
    starts: Ints,
    ends: Ints,
    day: int,
    tried: tuple[int, int],
    rules: Rules,
    memo: Memo,
) -> None:
    """Each series' rule on the first clock in the range `tried` that is natural, else on the last that fits."""
    for series in range(len(starts)):
        start, end, rule = starts[series], ends[series], rules[series]
        repeats = series > 0 and end - start == ends[series - 1] - starts[series - 1]
        if repeats:
            differences, earlier, later = 0, utc[starts[series - 1] : ends[series - 1]], utc[start:end]
            for row in range(end - start):
                differences |= earlier[row] ^ later[row]
            repeats = differences == 0
        if repeats:
            rules[series] = rules[series - 1]
            continue
        uneven, dates, local = 0, utc[start:end], wall[start:end]
        for row in range(1, 0 if even else end - start):
            uneven |= (dates[row] - dates[row - 1] - dates[1] + dates[0]) | (
                local[row] - dates[row] - local[0] + dates[0]
            )
        unseen = 0 if uneven else greatest(end - start - SAMPLE, 0)
        rule["clock"], end = NO_FIT, end - unseen
        for clock in range(tried[0], tried[1]):
            if fit_clock(clock, wall, utc, start, end, day, rule, memo) and is_natural(
                rule, wall, utc, start, end, day
            ):
                break
        rule["last"] += unseen * rule["step"]


@kernel
def find_positions(rules: Rules, series: Ints, wall: Ints, utc: Ints, day: int, steps: Ints) -> None:
    """How many steps after its series' first date each date lies, rounded down."""
    for row in range(len(series)):
        rule = rules[series[row]]
        steps[row] = (locate(rule["clock"], wall[row], utc[row], day)[0] - rule["first"]) // rule["step"]


@kernel
def find_dates(rules: Rules, firsts: Ints, counts: Ints, day: int, ticks: Ints) -> None:
    """For each rule, `counts` dates in a row, from `firsts` steps after its first date."""
    row = before = 0
    for series in range(len(rules)):
        rule, earlier, count = rules[series], rules[series - 1], counts[series]
        clock, anchor, step = rule["clock"], rule["anchor"], rule["step"]
        position, dates = rule["first"] + firsts[series] * step, ticks[row:]
        scale, shift = (1, 0) if clock >= WALL_TICK else (day, anchor // 32)
        # Months and weekdays take long to work out, so those that the series before has are copied from it.
        lead, low, high = (position - before) // step, 0, 0
        alike = clock == earlier["clock"] and anchor == earlier["anchor"] and step == earlier["step"]
        if series and alike and position == before + lead * step:
            low, high = -lead, counts[series - 1] - lead
        for k in range(count if clock >= DAY else 0):
            dates[k] = (position + k * step) * scale + shift
        for k in range(count if clock < DAY else 0):
            known = low <= k < high
            dates[k] = ticks[row - high + k] if known else day_at(clock, position + k * step, anchor % 32) * day + shift
        row, before = row + count, position
