"""The facts that a series takes from the rest of its table, and the passes over the table's parts that find them.

The first pass surveys each part, and that settles a table of complete series on one step. Otherwise each fact is found
in turn, and its step of `inference` is mapped over the parts before the next is sought. A table in memory is one part.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.parts import InMemory, Parts, only
from fastes.data.calendars.accounting import AccountingCalendar, find_accounting, propose_accounting
from fastes.data.calendars.calendar import Calendar, read_clocks
from fastes.data.calendars.clocks import PATTERN, spans_of
from fastes.data.calendars.inference import (
    Draft,
    SpareCalendar,
    Step,
    adopt_shared_pattern,
    choose_calendars,
    count_steps_saved,
    fail_bad_dates,
    fail_irregular,
    find_declared_calendar,
    find_patterns,
    finish_draft,
    lacking_pattern,
    shortlist_series,
    start_draft,
)
from fastes.data.calendars.numbering import Numbering, choose_numbering, count_numbers, find_numbering, may_be_dates
from fastes.data.calendars.outlying_dates import DateLimits, Extremes, find_date_limits, find_extremes, is_evenly_dated
from fastes.data.calendars.patterns import Pattern, may_have_timetable
from fastes.data.calendars.times import SeriesDates, Times, as_times
from fastes.data.ids import Candidate, choose_value
from fastes.data.rows import Gaps, Instant, Rows

CLOCKS = PATTERN + 1  # A step's length and clock are packed into one number, for counting.


@dataclass(frozen=True)
class TableFacts:
    """All that is needed to read any part of a table as if it were read with the rest."""

    numbering: Numbering | None = None  # If the times are whole numbers that stand for dates.
    is_declared: bool = False  # Whether all series have the same few dates, whose step the index states.
    is_ordinary: bool = False  # As `Draft.is_ordinary`: no series needs anything from another.
    date_limits: DateLimits | None = None  # None if no date is outlying.
    usual_step: Step | None = None
    accounting: tuple[AccountingCalendar, ...] = ()
    shared_pattern: Pattern | None = None  # The one that the table's dates show when taken together.
    spare_calendar: SpareCalendar | None = None  # None if no series needs it, or all have failed.
    last_date: Instant | None = None  # Of the usable series' history. None if there is none.


def apply_facts(rows: Rows, gaps: Gaps, facts: TableFacts) -> tuple[Calendar, Ints]:
    """The calendar of one part, and the steps that each series spans. Series whose dates follow no usable rule fail."""
    if facts.is_declared and (declared := find_declared_calendar(rows)):
        return declared, rows.ends - rows.starts
    draft = start_draft(rows, gaps, facts.numbering)
    if facts.is_ordinary:
        return draft.calendar(), draft.counts
    fail_bad_dates(draft, facts.date_limits)
    choose_calendars(draft, facts.usual_step, facts.accounting)
    adopt_shared_pattern(draft, facts.shared_pattern)
    fail_irregular(draft)
    return finish_draft(draft, facts.spare_calendar)


def infer_calendar(rows: Rows, gaps: Gaps) -> tuple[Calendar, Ints]:
    """The same for a whole table, whose facts are found on the way."""
    if declared := find_declared_calendar(rows):
        return declared, rows.ends - rows.starts
    draft = start_draft(rows, gaps, find_numbering(rows.times))
    if draft.is_ordinary():
        return draft.calendar(), draft.counts
    _, drafts = _settle_calendars(InMemory([draft]), [_survey(draft)], gaps)
    draft = only(drafts)
    return finish_draft(draft, None if rows.failures.ok.all() else choose_value([_propose_spare(draft)]))


def find_table_facts(parts: Parts[Rows], gaps: Gaps, ends_at_last_value: bool) -> TableFacts:
    """With `ends_at_last_value`, rows after a series' last value are no history, and do not move the last date."""
    numbering, summaries = None, parts.gather(_count_or_survey, gaps, ends_at_last_value)
    if counts := [each for each in summaries if isinstance(each, pd.Series)]:
        numbering = choose_numbering(counts if len(counts) == len(summaries) else parts.gather(_count_numbers))
        summaries = parts.gather(_survey_rows, gaps, numbering, ends_at_last_value)
    surveys, last_dates = zip(*summaries, strict=True)

    steps = set().union(*(each.steps for each in surveys))
    if surveys[0].declared is not None and all(each.declared == surveys[0].declared for each in surveys):
        return TableFacts(is_declared=True, last_date=_latest(last_dates))
    if len(steps) == 1 and all(each.is_ordinary for each in surveys):
        return TableFacts(numbering, is_ordinary=True, last_date=_latest(last_dates))

    facts, drafts = _settle_calendars(parts.map(start_draft, gaps, numbering), surveys, gaps)
    spare = None
    may_have_failed = len(steps) > 1 or facts.date_limits or not all(each.has_clean_dates for each in surveys)
    if may_have_failed:  # Then the survey's last date may be that of a series which has failed since.
        proposals, last_dates = zip(*drafts.gather(_find_spare_and_last_date, ends_at_last_value), strict=True)
        spare = choose_value(proposals)
    return replace(facts, numbering=numbering, spare_calendar=spare, last_date=_latest(last_dates))


class Proposals(NamedTuple):
    """The calendars that a part's series offer to the others."""

    votes: Counter[Step]  # A series has a vote for each of its steps.
    accounting: Candidate | None


class Survey(NamedTuple):
    """What the first pass learns of a part."""

    series: int
    has_dates: bool  # Or else plain numbers.
    declared: bytes | None  # The few dates that all its series have, if the index states their step.
    is_ordinary: bool
    is_complete: bool
    has_clean_dates: bool  # Whether it is complete, and has no date that is repeated or unreadable.
    is_evenly_dated: bool
    steps: set[tuple[int, int]]  # Enough of its series' steps to tell whether the table has only one.
    extremes: Extremes | None
    proposals: Proposals


def _count_or_survey(rows: Rows, gaps: Gaps, ends_at_last_value: bool) -> pd.Series | tuple[Survey, Instant | None]:
    """Numbers that may stand for dates cannot be surveyed until the whole table's have been counted."""
    return _count_numbers(rows) if may_be_dates(rows.times) else _survey_rows(rows, gaps, None, ends_at_last_value)


def _count_numbers(rows: Rows) -> pd.Series:
    return count_numbers(rows.times)


def _survey_rows(
    rows: Rows, gaps: Gaps, numbering: Numbering | None, ends_at_last_value: bool
) -> tuple[Survey, Instant | None]:
    draft = start_draft(replace(rows, failures=rows.failures.copy()), gaps, numbering)
    return _survey(draft), draft.rows.last_date(ends_at_last_value)


def _survey(draft: Draft) -> Survey:
    rows, has_step = draft.rows, draft.rules["step"] > 0
    lengths, clocks = draft.rules["step"][has_step], draft.rules["clock"][has_step]
    return Survey(
        series=len(rows.starts),
        has_dates=draft.times.type.unit is not None,
        declared=rows.times.utc[: draft.counts[0]].tobytes() if find_declared_calendar(rows) else None,
        is_ordinary=draft.is_ordinary(),
        is_complete=draft.is_complete,
        has_clean_dates=draft.is_complete and not rows.repeats.any() and not len(draft.misdated),
        is_evenly_dated=is_evenly_dated(draft.times, draft.counts),
        steps={(int(end(lengths)), int(end(clocks))) for end in (np.min, np.max) if len(lengths)},
        extremes=find_extremes(_usable_dates(draft)),
        proposals=_propose_calendars(draft),
    )


def _usable_dates(draft: Draft) -> SeriesDates:
    return draft.dates(draft.rows.failures.ok)


def _shortlist(draft: Draft) -> SeriesDates:
    return shortlist_series(draft.dates(draft.rows.failures.ok & ~draft.rows.repeats), draft.rules)


def _propose_calendars(draft: Draft) -> Proposals:
    rules, rows = draft.rules, draft.rows
    voters = draft.shows_step() & (rules["step"] > 0) & rows.failures.ok & ~rows.repeats
    places, codes = pd.factorize((rules["step"] * CLOCKS + rules["clock"])[voters])
    steps = [Step(*divmod(code, CLOCKS)) for code in codes.tolist()]
    votes = Counter(dict(zip(steps, np.bincount(places, draft.counts[voters] - 1).tolist(), strict=True)))
    return Proposals(votes, None if draft.is_complete else propose_accounting(_shortlist(draft)))


def _settle_calendars(drafts: Parts[Draft], surveys: Sequence[Survey], gaps: Gaps) -> tuple[TableFacts, Parts[Draft]]:
    """The facts that decide each series' calendar, and the drafts with those applied. The steps are `apply_facts`'."""
    limits, proposals = None, [each.proposals for each in surveys]
    if not all(each.is_evenly_dated for each in surveys):
        limits = find_date_limits(drafts.map(_usable_dates), [each.extremes for each in surveys])
    drafts = drafts.map(fail_bad_dates, limits)
    if limits is not None:  # A series with an outlying date has no say.
        proposals = drafts.gather(_propose_calendars)

    has_several = sum(each.series for each in surveys) > 1
    votes = sum((each.votes for each in proposals), Counter[Step]())
    usual_step = max(sorted(votes), key=votes.__getitem__) if votes and has_several else None
    accounting: tuple[AccountingCalendar, ...] = ()
    if any(each.accounting for each in proposals):
        accounting = find_accounting(drafts.map(_shortlist), [each.accounting for each in proposals])
    drafts = drafts.map(choose_calendars, usual_step, accounting)

    pattern, lacks_dates = None, any(each.has_dates and not each.is_complete for each in surveys)
    if has_several and lacks_dates and (gaps != "zero" or accounting):
        pattern = _find_shared_pattern(drafts, gaps)
    drafts = drafts.map(adopt_shared_pattern, pattern).map(fail_irregular)
    return TableFacts(date_limits=limits, usual_step=usual_step, accounting=accounting, shared_pattern=pattern), drafts


class PatternSigns(NamedTuple):
    """Whether a part has reason to look for a pattern in the dates of the whole table."""

    has_pattern: bool  # Some series shows one.
    may_be_closed: bool  # Some series lacks enough rows to have closed times.
    lacks_pattern: bool  # Some series could take one.
    dates: Times | None  # Its distinct dates, if its own signs are enough to need them.


def _find_shared_pattern(drafts: Parts[Draft], gaps: Gaps) -> Pattern | None:
    """The pattern of all the table's dates, as if they were one series."""
    signs = drafts.gather(_find_pattern_signs)
    has_pattern = any(each.has_pattern for each in signs)
    if not (has_pattern or any(each.may_be_closed for each in signs)) or not any(each.lacks_pattern for each in signs):
        return None
    dates = [each.dates for each in signs if each.dates is not None]
    if len(dates) < len(signs):
        dates = drafts.gather(_regular_dates)
    if not (dates := [each for each in dates if len(each.utc)]):
        return None
    table = dates[0]
    if len(dates) > 1:
        ticks = np.unique(np.concatenate([each.utc for each in dates]))
        table = as_times(replace(table.type, period=None).restore(ticks), None)
    starts, ends = np.array([0]), np.array([len(table.utc)])
    table, rules = read_clocks(table, starts, ends)
    for pattern, _ in find_patterns(table, starts, ends, rules, gaps):
        if has_pattern or drafts.any(_saves_steps, pattern):
            return pattern
    return None


def _find_pattern_signs(draft: Draft) -> PatternSigns:
    has_pattern, absent = bool(draft.patterns), spans_of(draft.rules) - draft.counts
    may_be_closed = bool(may_have_timetable(draft.rules, absent, draft.times.type.day).any())
    lacks_pattern = len(lacking_pattern(draft).series) > 0
    dates = _regular_dates(draft) if (has_pattern or may_be_closed) and lacks_pattern else None
    return PatternSigns(has_pattern, may_be_closed, lacks_pattern, dates)


def _regular_dates(draft: Draft) -> Times:
    """The distinct dates of the usable series that have a calendar."""
    times = draft.times.take(draft.dates(draft.rows.failures.ok & draft.regular).rows())
    return times.distinct() if len(times.utc) else times


def _saves_steps(draft: Draft, pattern: Pattern) -> bool:
    return bool((count_steps_saved(draft, lacking_pattern(draft), pattern) > 0).any())


def _find_spare_and_last_date(draft: Draft, ends_at_last_value: bool) -> tuple[Candidate | None, Instant | None]:
    return _propose_spare(draft), draft.rows.last_date(ends_at_last_value)


def _propose_spare(draft: Draft) -> Candidate | None:
    ok = draft.rows.failures.ok
    if not ok[series := int(ok.argmax())]:
        return None
    rule = draft.rules[series]
    pattern = draft.patterns[rule["anchor"]] if rule["clock"] == PATTERN else None
    return Candidate.of(draft.rows.ids, series, SpareCalendar(rule.item(), pattern))


def _latest(dates: Sequence[Instant | None]) -> Instant | None:
    return max((date for date in dates if date is not None), default=None)
