"""The steps that give each series its calendar, once the facts of its table are known.

Evenly spaced dates follow a clock of `clocks`, and any other calendar is a `Pattern`. A series too short or sparse to
show its own takes the table's. Each step here gets one such fact as an argument, and changes a `Draft` in place;
`table_facts` finds the facts and has the steps' order. To add a calendar, yield its pattern from `_own_patterns`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask
from fastes.base.errors import function_name, option
from fastes.base.parts import InMemory
from fastes.data.calendars.accounting import (
    AccountingCalendar,
    find_accounting,
    match_accounting,
    may_keep_accounts,
    propose_accounting,
    shortlist_for_accounting,
)
from fastes.data.calendars.calendar import Calendar, find_rules, read_clocks
from fastes.data.calendars.clocks import DAY, LAST_WEEKDAY, PATTERN, WALL_TICK, WEEKDAY, Rules, spans_of
from fastes.data.calendars.numbering import Numbering
from fastes.data.calendars.outlying_dates import (
    DateLimits,
    fail_outlying_dates,
    find_outlying_dates,
    locate_outlying_dates,
)
from fastes.data.calendars.patterns import Pattern, find_timetables, may_have_timetable
from fastes.data.calendars.times import SeriesDates, Times, as_times, ask_for_zone, find_shifted_days
from fastes.data.failures import Failures
from fastes.data.rows import Gaps, Rows

FEW_ABSENT = 0.05  # Public holidays take about 4% of weekdays. More absent rows than this suggests a sales log.
ENOUGH_ROWS = 4  # Three equal steps are a series' own rhythm; fewer may be chance.


class Step(NamedTuple):
    length: int
    clock: int


class SpareCalendar(NamedTuple):
    """The calendar of the table's first usable series, for those whose own dates are of no use."""

    rule: tuple[int, ...]
    pattern: Pattern | None


@dataclass
class Draft:
    """The calendars of some series while they are worked out."""

    rows: Rows
    gaps: Gaps
    numbering: Numbering | None
    times: Times  # The rows' times as the rules read them: dates, if they are numbers that stand for dates.
    rules: Rules
    is_complete: bool  # Whether every series has a row for each step of its own clock.
    misdated: Ints  # The series that failed for a date that is unreadable, invalid or outlying.
    regular: Mask = field(init=False)  # The series that have a calendar, from `choose_calendars` on.
    patterns: list[Pattern] = field(default_factory=list)

    @property
    def counts(self) -> Ints:
        return self.rows.ends - self.rows.starts

    def dates(self, chosen: Mask) -> SeriesDates:
        return SeriesDates.of(self.times, self.rows.starts, self.rows.ends, chosen, self.rows.ids)

    def is_ordinary(self) -> bool:
        """Whether all series are complete, on one step and long enough to show it, and none has failed."""
        steps, clocks, rows = self.rules["step"], self.rules["clock"], self.rows
        if not (self.is_complete and self.counts.min() >= ENOUGH_ROWS and rows.failures.ok.all()) or rows.repeats.any():
            return False
        return len(steps) == 1 or bool(((steps == steps[0]) & (clocks == clocks[0])).all())

    def shows_step(self) -> Mask:
        """The series whose own dates show a step. Days or months that lie far apart still show theirs."""
        rules = self.rules
        shown = (rules["shortest"] == rules["step"]) | (rules["step"] == 1) & (rules["clock"] < WALL_TICK)
        return shown | (self.times.type.unit is None)

    def calendar(self) -> Calendar:
        return Calendar(self.rows.times.type, self.rules, tuple(self.patterns), self.numbering)


def find_declared_calendar(rows: Rows) -> Calendar | None:
    """A few dates do not show their step, but their index may state it. None unless all series have just those."""
    times, count = rows.times, rows.ends[0] - rows.starts[0]
    if times.freq is None or count >= ENOUGH_ROWS or (rows.ends - rows.starts != count).any():
        return None
    dates = (pd.period_range if times.type.period else pd.date_range)(
        times.type.restore(times.utc[:1].copy())[0], periods=12, freq=times.freq
    )
    stated = as_times((dates.to_timestamp() if times.type.period else dates).as_unit(times.type.unit), None)
    if (times.utc.reshape(-1, count) != stated.utc[:count]).any():
        return None
    rules = find_rules(stated, np.array([0]), np.array([len(dates)]))
    return Calendar(times.type, np.repeat(rules, len(rows.starts), axis=0))


def start_draft(rows: Rows, gaps: Gaps, numbering: Numbering | None) -> Draft:
    """Each series on the clock that its own dates follow."""
    dates, misdated = decode_dates(rows, numbering)
    if dates.unknown is not None:
        misdated = np.append(misdated, rows.first_flagged(dates.unknown)[0])
    times, rules = read_clocks(dates, rows.starts, rows.ends)
    is_complete = times.even or (rules["last"] - rules["first"] == (rows.ends - rows.starts - 1) * rules["step"]).all()
    return Draft(rows, gaps, numbering, times, rules, bool(is_complete), misdated)


def decode_dates(rows: Rows, numbering: Numbering | None) -> tuple[Times, Ints]:
    """The times, as dates if they are numbers that stand for dates; and the series that failed for an invalid one."""
    if not numbering:
        return rows.times, np.empty(0, np.int64)
    invalid, first = rows.first_flagged(~numbering.numbers.holds(rows.times.utc))
    message = "has the time {time}, which is no date, though the other numbers spell dates. Correct that row."
    rows.failures.add(invalid, message, time=rows.times.text(first))
    return numbering.as_dates(rows.times), invalid


def fail_bad_dates(draft: Draft, limits: DateLimits | None) -> Draft:
    """Fail the series that have an outlying date, a date twice, or days in the wrong time zone."""
    rows, rules, day = draft.rows, draft.rules, draft.times.type.day
    if draft.times.type.unit is not None:
        is_hourly = (rules["clock"] >= WALL_TICK) & (rules["step"] < day)
        suspects = rows.failures.among(is_hourly & (rules["shortest"] > day // 2))
        shifted = suspects[find_shifted_days(draft.times, rows.starts[suspects], rows.ends[suspects])]
        message = f"has times that move by an hour in summer, as local days do when stored as UTC. {ask_for_zone()}"
        rows.failures.add(shifted, message)
    if limits is not None:
        series, places = locate_outlying_dates(draft.dates(rows.failures.ok), limits)
        fail_outlying_dates(rows.failures, series, rows.times.text(places))
        draft.misdated = np.append(draft.misdated, series)
    if rows.repeats.any():
        again = np.append(rows.times.utc[1:] == rows.times.utc[:-1], False)
        again[rows.ends - 1] = False
        series, first = rows.first_flagged(again)
        message = (
            f"has the date {{date}} twice. Combine such rows with {function_name('aggregate')}, "
            f"or name the column that tells series apart ({option('id_col')})."
        )
        rows.failures.add(series, message, date=rows.times.text(first))
    return draft


def fail_mistyped_years(rows: Rows, dates: Times) -> None:
    """For a whole table that needs no calendars. `dates` are the rows' times, as `decode_dates` gives them."""
    series, places = find_outlying_dates(dates, rows.starts, rows.ends, rows.failures.ok)
    fail_outlying_dates(rows.failures, series, rows.times.text(places))


def choose_calendars(draft: Draft, usual_step: Step | None, accounting: Sequence[AccountingCalendar]) -> Draft:
    """Move series to the patterns that they show, and those too short or sparse to show a step to the table's."""
    usable = draft.dates(draft.rows.failures.ok)
    found = [] if draft.is_complete else list(_own_patterns(usable, draft.rules, draft.gaps, accounting))
    draft.regular = draft.shows_step()
    if usual_step is not None:
        _adopt_step(draft, usual_step)
    draft.rules["step"] = np.maximum(draft.rules["step"], 1)
    for pattern, followers in found:
        _adopt_pattern(draft, pattern, followers)
    return draft


def find_patterns(times: Times, starts: Ints, ends: Ints, rules: Rules, gaps: str | None) -> list[tuple[Pattern, Ints]]:
    """For a whole table: each pattern that some series show, and which they are. `rules` has their own clocks."""
    dates = SeriesDates(times, starts, ends, np.arange(len(starts)))
    shortlist = shortlist_series(dates, rules)
    accounting = find_accounting(InMemory([shortlist]), [propose_accounting(shortlist)])
    return [(pattern, followers.series) for pattern, followers in _own_patterns(dates, rules, gaps, accounting)]


def shortlist_series(dates: SeriesDates, rules: Rules) -> SeriesDates:
    """Those that may follow an accounting calendar. `rules` has all the table's."""
    return shortlist_for_accounting(dates.take(may_keep_accounts(rules.take(dates.series), dates.counts)))


def _own_patterns(
    dates: SeriesDates, rules: Rules, gaps: str | None, accounting: Sequence[AccountingCalendar]
) -> Iterator[tuple[Pattern, SeriesDates]]:
    """Each pattern that some of these series show, and which they are. `rules` has all the table's."""
    for pattern, followers in match_accounting(shortlist_series(dates, rules), accounting) if accounting else ():
        yield pattern, followers
        dates = dates.take(~np.isin(dates.series, followers.series))
    if dates.times.type.unit is not None and gaps != "zero":  # In a log, a time with no row sold nothing.
        rules = rules.take(dates.series)
        suspects = may_have_timetable(rules, spans_of(rules) - dates.counts, dates.times.type.day)
        yield from find_timetables(dates.take(suspects), rules[suspects])


def _adopt_step(draft: Draft, usual: Step) -> None:
    """Move to the usual step the series whose dates lie on it, unless they show a rhythm of their own."""
    rules, rows, counts = draft.rules, draft.rows, draft.counts
    has_step = draft.regular & rows.failures.ok & (rules["step"] > 0)
    stays = has_step & (rules["step"] == usual.length) & (rules["clock"] == usual.clock)
    if stays.all():
        return
    filled = counts / spans_of(rules)
    # In a log, evenly spaced sales are a customer's habit. The same day of three months is no accident anywhere.
    rhythm = ((counts >= ENOUGH_ROWS) & (filled > 1 - FEW_ABSENT)) | ((counts >= 2 * ENOUGH_ROWS) & (filled > 0.5))
    monthly = (rules["clock"] <= LAST_WEEKDAY) & (usual.clock > LAST_WEEKDAY) & (counts > 2) & (filled > 0.5)
    within_a_week = (usual.clock == WEEKDAY) & (rules["clock"] == DAY) & (rules["step"] == 1)
    stays |= has_step & (monthly | (rhythm & ~within_a_week & (draft.gaps != "zero")))
    series = np.flatnonzero(~stays)
    offers = find_rules(draft.times, rows.starts[series], rows.ends[series], only=usual.clock)
    fits = (offers["clock"] == usual.clock) & (offers["step"] % usual.length == 0)
    offers["step"] = usual.length
    rules[series[fits]], draft.regular[series[fits]] = offers[fits], True


def _adopt_pattern(draft: Draft, pattern: Pattern, followers: SeriesDates) -> None:
    rules, series = draft.rules, followers.series
    rules["clock"][series], rules["anchor"][series], rules["step"][series] = PATTERN, len(draft.patterns), 1
    rules["first"][series], rules["last"][series] = pattern.bounds(followers)
    draft.regular[series] = True
    draft.patterns.append(pattern)


def adopt_shared_pattern(draft: Draft, pattern: Pattern | None) -> Draft:
    """Move to the table's pattern the series that lie on it, and would lack no more rows there."""
    if pattern is not None:
        dates = lacking_pattern(draft)
        gains = (count_steps_saved(draft, dates, pattern) >= 0) | (dates.counts < 3)
        _adopt_pattern(draft, pattern, dates.take(pattern.holds_all(dates) & gains))
    return draft


def lacking_pattern(draft: Draft) -> SeriesDates:
    """The usable series that show no pattern, or show one over less than two weeks."""
    times, rows = draft.times, draft.rows
    is_brief = times.utc[rows.ends - 1] - 14 * times.type.day < times.utc[rows.starts]
    return draft.dates(rows.failures.ok & ((draft.rules["clock"] != PATTERN) | is_brief))


def count_steps_saved(draft: Draft, dates: SeriesDates, pattern: Pattern) -> Ints:
    """By how many steps each of these series is shorter on the pattern than on its present calendar."""
    first, last = pattern.bounds(dates)
    return spans_of(draft.rules)[dates.series] - (last - first + 1)


def fail_irregular(draft: Draft) -> Draft:
    """Fail the series that have no calendar, or lack too many of its rows."""
    failures, counts, spans = draft.rows.failures, draft.counts, spans_of(draft.rules)
    draft.regular &= spans <= 10_000 * counts  # So sparse a series is a list of events, and would not fit in memory.
    message = f"has dates with no regular step. Put it on a calendar with {function_name('aggregate')}."
    failures.add(failures.among(~draft.regular), message)
    if draft.gaps is None:
        message = (
            "has no row for {absent:,} of its {span:,} dates. "
            f"Pass {option('gaps', 'zero')} if an absent row means zero, as in a sales log, "
            f"or {option('gaps', 'missing')} if it is unknown. "
            f"For dates with no regular step, use {function_name('aggregate')}."
        )
        fail_many_absent(failures, spans - counts, spans, message)
    return draft


def fail_many_absent(failures: Failures, absent: Ints, spans: Ints, message: str) -> None:
    """With `gaps` unset, only a few absent rows may be taken for unknown values."""
    series = failures.among(spans - absent <= (1 - FEW_ABSENT) * spans)
    failures.add(series, message, absent=absent[series], span=spans[series])


def finish_draft(draft: Draft, spare: SpareCalendar | None) -> tuple[Calendar, Ints]:
    """The calendar, and the steps that each series spans.

    A bad date says nothing of a series' future, and may be out of range. Its NaN forecasts get the spare's dates.
    """
    rules = draft.rules
    is_lost = ~draft.regular | (spans_of(rules) > 100 * draft.counts)
    is_lost[draft.misdated] = True
    if len(series := np.flatnonzero(is_lost & ~draft.rows.failures.ok)):
        rules[series] = rules[0] if spare is None else spare.rule
        if spare is not None and spare.pattern is not None:
            rules["anchor"][series] = len(draft.patterns)
            draft.patterns.append(spare.pattern)
    return draft.calendar(), spans_of(rules)
