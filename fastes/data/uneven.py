"""Put series whose dates are not evenly spaced on the `Pattern` that they, or their table, show.

To add a calendar, write a function that finds its pattern, as in `timetables` and `accounting`, and call it from
`find_patterns`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fastes.base.arrays import Ints, Mask, offsets_of, ranges
from fastes.data import whole
from fastes.data.accounting import find_accounting, may_keep_accounts
from fastes.data.calendar import read_clocks, spans_of
from fastes.data.clocks import PATTERN, Rules
from fastes.data.patterns import Pattern
from fastes.data.rows import Rows
from fastes.data.times import Times, as_times
from fastes.data.timetables import find_timetables, may_have_timetable


def find_patterns(
    times: Times, starts: Ints, ends: Ints, rules: Rules, gaps: str | None, ok: Mask | bool = True
) -> list[tuple[Pattern, Ints]]:
    """Each pattern that some of these series show, and which they are. `rules` has their own clocks."""
    if times.type.unit is None:
        return []
    counts, found = ends - starts, []
    if len(series := np.flatnonzero(may_keep_accounts(rules, counts) & ok)) or whole.current():
        found += _among(series, find_accounting(times, starts[series], ends[series]))
    if gaps != "zero":  # In a log, a time with no row sold nothing.
        suspects = may_have_timetable(rules, spans_of(rules) - counts, times.type.day) & ok
        for _, series in found:
            suspects[series] = False
        series = np.flatnonzero(suspects)
        found += _among(series, find_timetables(times, starts[series], ends[series], rules[series]))
    return found


def adopt_patterns(
    found: list[tuple[Pattern, Ints]], rules: Rules, rows: Rows, regular: Mask, gaps: str | None
) -> tuple[Pattern, ...]:
    """Change the rules of the series that `found` names, and of those that the whole table's pattern suits."""
    patterns: list[Pattern] = []

    def adopt(pattern: Pattern, series: Ints) -> None:
        rules["clock"][series], rules["anchor"][series], rules["step"][series] = PATTERN, len(patterns), 1
        rules["first"][series], rules["last"][series] = _bounds(pattern, rows, series)
        patterns.append(pattern)

    for pattern, series in found:
        adopt(pattern, series)
    has_others = len(rules) > 1 or whole.current()
    if has_others and rows.times.type.unit is not None and (gaps != "zero" or whole.anywhere("patterns", found)):
        for pattern, series in _shared_pattern(rules, rows, regular, gaps):
            adopt(pattern, series)
    return tuple(patterns)


def _shared_pattern(rules: Rules, rows: Rows, regular: Mask, gaps: str | None) -> Iterator[tuple[Pattern, Ints]]:
    """The pattern of the table's dates as a whole, if any, and the series too short or sparse to show another."""
    times, counts, spans, ok = rows.times, rows.ends - rows.starts, spans_of(rules), rows.failures.ok
    patterned = rules["clock"] == PATTERN
    any_patterned = whole.anywhere("patterned", patterned.any())
    if not any_patterned and not whole.anywhere(
        "closed times", may_have_timetable(rules, spans - counts, times.type.day).any()
    ):
        return
    brief = times.utc[rows.ends - 1] - 14 * times.type.day < times.utc[rows.starts]
    rest, voters = np.flatnonzero(ok & (~patterned | brief)), ok & (regular | patterned)
    if not whole.anywhere("no pattern", len(rest)):
        return

    def dates() -> Times | None:
        return times.take(ranges(rows.starts[voters], counts[voters])).distinct() if voters.any() else None

    for pattern in whole.ask("table's pattern", dates, partial(_patterns_of, gaps)) or ():
        first, last = _bounds(pattern, rows, rest)
        saved = spans[rest] - (last - first + 1)
        held = pattern.holds(pattern.reading(times)[ranges(rows.starts[rest], counts[rest])])
        follows = np.logical_and.reduceat(held, offsets_of(counts[rest])[:-1])
        if any_patterned or whole.anywhere("rows saved", (saved > 0).any()):
            yield pattern, rest[follows & ((saved >= 0) | (counts[rest] < 3))]


def _patterns_of(gaps: str | None, shares: list[Times]) -> list[Pattern]:
    """Those of all these dates, as if they were one series."""
    table = shares[0]
    if len(shares) > 1:
        ticks = np.unique(np.concatenate([share.utc for share in shares]))
        table = as_times(replace(table.type, period=None).restore(ticks), None)
    starts, ends = np.array([0]), np.array([len(table.utc)])
    table, pooled = read_clocks(table, starts, ends)
    return [pattern for pattern, _ in find_patterns(table, starts, ends, pooled, gaps)]


def _bounds(pattern: Pattern, rows: Rows, series: Ints) -> Ints:
    """The positions of these series' first dates, and of their last."""
    return pattern.positions(pattern.reading(rows.times)[[rows.starts[series], rows.ends[series] - 1]])


def _among(series: Ints, found: Iterator[tuple[Pattern, Ints]]) -> list[tuple[Pattern, Ints]]:
    return [(pattern, series[places]) for pattern, places in found if len(places)]
