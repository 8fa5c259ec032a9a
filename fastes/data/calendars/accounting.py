"""The calendars of bookkeeping: twice a month, and periods of 4, 4 and 5 weeks. Days are counted from 1970.

A short series fits many such calendars, so the table's longest series that shows one sets it for all that lie on it.
The longest of the rest then sets the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Ints, Mask, offsets_of
from fastes.base.parts import Parts
from fastes.data.calendars.clocks import DAY, WEEKDAY, Rules
from fastes.data.calendars.patterns import CYCLE_DAYS, CYCLE_YEARS, Pattern, month_starts, months_of
from fastes.data.calendars.times import SeriesDates
from fastes.data.ids import Candidate, choose_value

LEAST_ROWS = 6
USUAL_DISTANCES = [13, 14, 15, 16, 17, 18, 28, 35]
QUARTERS = (4, 4, 5), (4, 5, 4), (5, 4, 4)
YEAR = 364
# A year ends on the last given weekday of a month, or on the one nearest its end, and is dated by that day or the
# next. These are the earliest such dates, in days before the first of the next month.
LEADS_OF_ENDS, LEADS_OF_STARTS = (4, 7), (3, 6)


class AccountingCalendar(NamedTuple):
    pattern: Pattern
    most_rows: int  # Those of the series that showed it. A longer series does not take it.


def may_keep_accounts(rules: Rules, counts: Ints) -> Mask:
    """Series of days that lie over a week apart, at uneven distances."""
    in_days = (rules["clock"] == DAY) | (rules["clock"] == WEEKDAY)
    return in_days & (rules["shortest"] > np.maximum(rules["step"], 7)) & (counts >= LEAST_ROWS)


def shortlist_for_accounting(dates: SeriesDates) -> SeriesDates:
    """Those whose dates mostly lie half a month, or four or five weeks, apart. The longest come first."""
    if not len(dates.series):
        return dates
    wall, counts = dates.times.wall, dates.counts
    usual = np.isin(np.diff(wall[dates.rows()] // dates.times.type.day, prepend=0), USUAL_DISTANCES)
    offsets = offsets_of(counts)[:-1]
    usual[offsets] = False  # The distance from another series' date.
    dates = dates.take(2 * np.add.reduceat(usual, offsets) > counts)
    return dates.take(np.lexsort((wall[dates.starts], -dates.counts)))


def propose_accounting(shortlist: SeriesDates) -> Candidate | None:
    """The `AccountingCalendar` of the first series that shows one, and has every date on it."""
    wall, day = shortlist.times.wall, shortlist.times.type.day
    for place, (start, end) in enumerate(zip(shortlist.starts.tolist(), shortlist.ends.tolist(), strict=True)):
        days, time = np.divmod(wall[start:end], day)
        if pattern := _twice_a_month(days) or _four_four_five(days):
            pattern = replace(pattern, unit=day, shift=int(time[0]))
            if pattern.holds(wall[start:end]).all():
                calendar = AccountingCalendar(pattern, end - start)
                return shortlist.propose(place, calendar, rank=(start - end, int(wall[start])))
    return None


def find_accounting(
    shortlists: Parts[SeriesDates], proposals: Sequence[Candidate | None]
) -> tuple[AccountingCalendar, ...]:
    """The table's accounting calendars, given each part's first proposal. Each one that is found costs a pass."""
    calendars = []
    while calendar := choose_value(proposals):
        calendars.append(calendar)
        shortlists = shortlists.map(_drop_followers, calendar)
        proposals = shortlists.gather(propose_accounting)
    return tuple(calendars)


def match_accounting(
    shortlist: SeriesDates, calendars: Sequence[AccountingCalendar]
) -> Iterator[tuple[Pattern, SeriesDates]]:
    """Each calendar that some of these series follow, and which they are."""
    for calendar in calendars:
        followers, shortlist = _split_followers(shortlist, calendar)
        if len(followers.series):
            yield calendar.pattern, followers


def _split_followers(shortlist: SeriesDates, calendar: AccountingCalendar) -> tuple[SeriesDates, SeriesDates]:
    """The series that take this calendar, and those that may yet take another."""
    shortlist = shortlist.take(shortlist.counts <= calendar.most_rows)
    follows = calendar.pattern.holds_all(shortlist)
    return shortlist.take(follows), shortlist.take(~follows)


def _drop_followers(shortlist: SeriesDates, calendar: AccountingCalendar) -> SeriesDates:
    return _split_followers(shortlist, calendar)[1]


def _twice_a_month(days: Ints) -> Pattern | None:
    """On any two days of the month. The second may be its last."""
    months = months_of(days)
    of_month, is_last = days - month_starts(months), months_of(days + 1) > months
    chosen = np.unique(of_month[~is_last])
    if len(chosen) == 1 and is_last.any():
        chosen = np.append(chosen, 30)
    if len(chosen) != 2:
        return None
    firsts = month_starts(np.arange(12 * CYCLE_YEARS + 1))[:, None]
    return Pattern(np.minimum(firsts[:-1] + chosen, firsts[1:] - 1).ravel(), CYCLE_DAYS, period=24)


def _four_four_five(days: Ints) -> Pattern | None:
    """Twelve periods to a year of 52 weeks, the last of which now and then takes in a 53rd."""
    if _is_nth_weekday(days):
        return None
    numbers = offsets_of(np.rint(np.diff(days) * 12 / YEAR).astype(np.int64))
    plain = [7 * offsets_of(np.resize(weeks, numbers[-1] + 12)) + days[0] for weeks in QUARTERS]
    for dates in sorted(plain, key=lambda dates: np.abs(days - dates[numbers]).sum()):
        added = np.diff(days - dates[numbers])
        openings = numbers[1:][added != 0]  # The periods that follow a 53rd week.
        if not len(openings):
            return Pattern(dates[:12], YEAR, period=12)
        apart = np.diff(openings)
        if (added[added != 0] == 7).all() and (apart % 12 == 0).all() and (apart >= 36).all() and len(days) >= 12:
            opening, years = openings[0] % 12, np.arange(-1, CYCLE_YEARS)
            new_years = dates[opening] + YEAR * years + 7 * np.searchsorted(openings // 12, years, side="right")
            new_years = _tie_to_a_date(new_years, (numbers[-1] - opening) // 12 + 2)
            slots = new_years[:-1, None] + dates[opening : opening + 12] - dates[opening]
            return Pattern(slots.ravel(), int(new_years[-1] - new_years[0]), period=12)
    return None


def _is_nth_weekday(days: Ints) -> bool:
    """Such as each month's third Friday, which for a while also lies 4, 4 and 5 weeks apart.

    Accounts turn with the month and at a weekend, so a run of first Sundays, say, is left to them.
    """
    weeks = (days - month_starts(months_of(days))) // 7
    at_a_weekend = (days[0] + 3) % 7 in (5, 6, 0)  # From Saturday to Monday.
    return bool((weeks == weeks[0]).all()) and (weeks[0] in (1, 2) or not at_a_weekend)


def _tie_to_a_date(new_years: Ints, known: int) -> Ints:
    """Carry the first `known` new years on, with the 53rd weeks that keep them within one week of the calendar.

    If they keep to no such week, the years to come are left at 52 weeks.
    """
    firsts = month_starts(months_of(new_years[1:2] + 15) + 12 * np.arange(-1, CYCLE_YEARS))
    leads = (firsts - new_years)[1:known]  # The year before the data's first may have had 53 weeks too.
    possible = range(leads.max(), leads.min() + 7)
    are_starts = (new_years[0] + 3) % 7 in (0, 6)  # Weeks mostly start on a Monday or a Sunday.
    usual = LEADS_OF_STARTS + LEADS_OF_ENDS if are_starts else LEADS_OF_ENDS + LEADS_OF_STARTS
    for lead in [*(each for each in usual if each in possible), *possible]:
        tied = firsts - lead + (new_years[0] - firsts + lead) % 7
        if tied[0] == new_years[0]:
            return tied
    return new_years
