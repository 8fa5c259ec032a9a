"""Find mistyped years: a date that lies years before or after all the others of its table, such as 2204 for 2024.

The table's dates fall into clusters, parted by gaps far longer than its usual ones. A cluster in which some series
has several dates is real, as is all between two such. A slow mover's rare sales are judged by its own gaps.
`find_date_limits` sums this up for the table, and `locate_outlying_dates` then looks at each series alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, segment_ids
from fastes.base.parts import InMemory, Parts
from fastes.data.calendars.times import SeriesDates, Times
from fastes.data.failures import Failures
from fastes.data.ids import Candidate, choose_value

FEW = 3  # So many dates of one series may be mistyped together.
ENOUGH_DATES = 8  # Fewer say little about the usual gap.
BEYOND_DOUBT = 8  # In years. A wrong decade is about ten.
STEADY = 100  # A series whose mean gap fits so often into its outermost gap is no slow mover.


@dataclass(frozen=True)
class DateLimits:
    """What makes a date of this table outlying. All are in ticks."""

    year: int
    low: float = -np.inf  # The first and the last date that are beyond suspicion.
    high: float = np.inf
    late_date: int | None = None  # The table's last row, if it stands alone but less than a year after the rest.
    late_gap: float = 0.0  # By how much it follows them.


def fail_outlying_dates(failures: Failures, series: Ints, dates: list[str]) -> None:
    message = "has the date {date}, which lies months or years from all the others. Correct its year, or drop that row."
    failures.add(series, message, date=dates)


def find_outlying_dates(times: Times, starts: Ints, ends: Ints, among: Mask) -> tuple[Ints, Ints]:
    """For a whole table: those of the series `among` that have an outlying date, and the row of each."""
    dates, limits = SeriesDates.of(times, starts, ends, among), None
    if not is_evenly_dated(times, ends - starts):
        limits = find_date_limits(InMemory([dates]), [find_extremes(dates)])
    return locate_outlying_dates(dates, limits)


def is_evenly_dated(times: Times, counts: Ints) -> bool:
    """A table of nothing but such series has no outlying date."""
    return times.even and counts.min() > FEW


def locate_outlying_dates(dates: SeriesDates, limits: DateLimits | None) -> tuple[Ints, Ints]:
    """The series that have an outlying date, and the row of each."""
    rows: dict[int, int] = {}
    if limits is not None:
        rows = _far_from_own(dates, limits.year) | _far_from_table(dates, limits) | _alone_at_the_end(dates, limits)
    return dates.series[list(rows)], np.array(list(rows.values()), np.int64)


def _far_from_own(dates: SeriesDates, year: int) -> dict[int, int]:
    """The row, by series, of a first or last date that is outlying even if other series reach as far."""
    ticks, starts, ends = dates.times.utc, dates.starts, dates.ends
    spans = ticks[ends - 1] - ticks[starts].astype(float)  # A gap of centuries overflows in nanoseconds.
    series = np.flatnonzero((spans > BEYOND_DOUBT * year) & (ends - starts > ENOUGH_DATES))
    outlying: dict[int, int] = {}
    for rows, inward in ((starts[series], 1), (ends[series] - 1, -1)) if len(series) else ():
        gaps = np.abs(ticks[rows + inward] - ticks[rows].astype(float))
        mean_gaps = (spans[series] - gaps) / (ends[series] - starts[series] - 2)
        far = gaps > np.maximum(BEYOND_DOUBT * year, STEADY * mean_gaps)
        outlying |= zip(series[far], rows[far], strict=True)
    return outlying


def _far_from_table(dates: SeriesDates, limits: DateLimits) -> dict[int, int]:
    """The row, by series, of a date outside the limits."""
    ticks, starts, ends = dates.times.utc, dates.starts, dates.ends
    is_early, is_late = ticks[starts] < limits.low, ticks[ends - 1] > limits.high
    outlying = {}
    for series in np.flatnonzero(is_early | is_late).tolist():
        gaps = np.diff(np.unique(ticks[starts[series] : ends[series]].astype(float)))
        # A late date would move the end of every series, so only a series' own rhythm excuses it.
        if is_late[series] and (len(gaps) < 2 or gaps[-FEW:].max() > 2 * np.quantile(gaps, 0.5, method="lower")):
            outlying[series] = ends[series] - 1
        elif is_early[series] and (not len(gaps) or gaps[:FEW].max() > _longest_likely_gap(gaps, limits.year)):
            outlying[series] = starts[series]
    return outlying


def _alone_at_the_end(dates: SeriesDates, limits: DateLimits) -> dict[int, int]:
    """The row of the late date, by its series, unless that series' own gaps are about as long."""
    ticks = dates.times.utc
    if limits.late_date is None or not len(late := np.flatnonzero(ticks[dates.ends - 1] == limits.late_date)):
        return {}
    series, row = int(late[0]), dates.ends[late[0]] - 1
    own_gaps = np.diff(ticks[dates.starts[series] : row].astype(float))
    is_slow = len(own_gaps) > 0 and limits.late_gap <= 2 * np.median(own_gaps)
    return {} if is_slow else {series: row}


def _longest_likely_gap(gaps: Floats, year: int) -> float:
    """Twelve usual gaps, held to between one and five years, but at least three usual gaps."""
    usual = np.quantile(gaps, 0.9, method="lower")
    return max(np.clip(12 * usual, year, 5 * year), 3 * usual)


class Extremes(NamedTuple):
    """The outermost dates of one part of a table. They clear most tables without a look at the others."""

    series: int
    year: int  # Just under a year, in ticks; 1 for whole numbers.
    in_years: int  # The series that can have a mistyped year: all with dates, and those whose numbers look like years.
    earliest: Candidate  # Whether the series with the earliest date has more dates close to it.
    latest: Candidate
    last_two: list[int]  # The dates of the two latest rows.
    has_far_end: bool  # Whether some series' first or last date lies far from the rest of its own.


def find_extremes(dates: SeriesDates) -> Extremes | None:
    if not len(dates.series):
        return None
    ticks, starts, ends, kind = dates.times.utc, dates.starts, dates.ends, dates.times.type
    year, in_years = 360 * kind.day, len(starts)
    if kind.unit is None:
        middles = ticks[(starts + ends - 1) // 2]
        year, in_years = 1, int(((ends - starts < 200) & (middles >= 1800) & (middles <= 2100)).sum())

    def outermost(place: int, tick: int, inward: int) -> Candidate:
        is_followed = _has_close_dates(ticks[starts[place] : ends[place]], inward, year)
        return dates.propose(place, is_followed, rank=(inward * int(tick),))

    firsts, lasts = ticks[starts], ticks[ends - 1]
    earliest, latest = outermost(int(firsts.argmin()), firsts.min(), 1), outermost(int(lasts.argmax()), lasts.max(), -1)
    recent = np.append(lasts, ticks[ends[ends - starts > 1] - 2])
    last_two = np.partition(recent, -2)[-2:] if len(recent) > 2 else recent
    return Extremes(len(starts), year, in_years, earliest, latest, last_two.tolist(), bool(_far_from_own(dates, year)))


def _has_close_dates(ticks: Ints, direction: int, year: int) -> bool:
    """Whether several dates follow on closely from a series' first, or lead up to its last. It is quick to tell."""
    row, gaps = 0 if direction > 0 else len(ticks) - 1, []
    for _ in range(FEW):
        beside = int(ticks.searchsorted(ticks[row], "right") if direction > 0 else ticks.searchsorted(ticks[row]) - 1)
        if not 0 <= beside < len(ticks):
            return False
        gaps.append(abs(int(ticks[beside]) - int(ticks[row])))
        row = beside
    return max(gaps) <= max(year, min(2 * min(gaps), 5 * year))


def find_date_limits(parts: Parts[SeriesDates], summaries: Sequence[Extremes | None]) -> DateLimits | None:
    """None if the table has no outlying date. `parts` are read only if their extremes are suspect."""
    extremes = [each for each in summaries if each is not None]
    series = sum(each.series for each in extremes)
    if not series or 2 * sum(each.in_years for each in extremes) < series:
        return None
    year, has_far_end = extremes[0].year, any(each.has_far_end for each in extremes)
    limits = DateLimits(year)
    if not (choose_value(each.earliest for each in extremes) and choose_value(each.latest for each in extremes)):
        limits = _limit_to_real_clusters(parts, year)
    if year > 1 and series > 1 and not has_far_end:
        limits = _add_late_date(parts, limits, sorted(date for each in extremes for date in each.last_two))
    return limits if has_far_end or limits != DateLimits(year) else None


class Clusters(NamedTuple):
    firsts: Floats
    lasts: Floats
    sizes: Ints  # The distinct dates in each.
    main: int  # The one with the most rows.


def _limit_to_real_clusters(parts: Parts[SeriesDates], year: int) -> DateLimits:
    distinct = parts.map(_distinct_by_series)
    if (clusters := _find_clusters(distinct.gather(_count_by_date), year)) is None:
        return DateLimits(year)
    firsts, lasts, sizes, main = clusters
    most = np.max(distinct.gather(_most_in_one_series, lasts), axis=0)
    remote = np.maximum(firsts - lasts[main], firsts[main] - lasts) > BEYOND_DOUBT * year
    is_real = (most > np.where(remote, FEW, 1)) | (sizes > max(FEW, sizes.sum() / 10))
    is_real[main] = True
    return DateLimits(year, firsts[is_real][0], lasts[is_real][-1])


def _distinct_by_series(dates: SeriesDates) -> tuple[Ints, Floats]:
    """The series and the date of each row, less those that repeat the one before."""
    series, ticks = segment_ids(dates.counts), dates.times.utc[dates.rows()].astype(float)
    is_new = (np.diff(ticks, prepend=np.nan) != 0) | (np.diff(series, prepend=-1) != 0)
    return series[is_new], ticks[is_new]


def _count_by_date(distinct: tuple[Ints, Floats]) -> tuple[Floats, Ints]:
    return np.unique(distinct[1], return_counts=True)


def _find_clusters(counts: list[tuple[Floats, Ints]], year: int) -> Clusters | None:
    """None unless there are several."""
    dates, rows = map(np.concatenate, zip(*counts, strict=True))
    table = np.unique(dates)
    if len(gaps := np.diff(table)) == 0:
        return None
    longest = max(_longest_likely_gap(gaps, year), BEYOND_DOUBT * year * (len(table) < ENOUGH_DATES))
    if not len(breaks := np.flatnonzero(gaps > longest)):
        return None
    firsts, lasts = table[np.append(0, breaks + 1)], table[np.append(breaks, -1)]
    main = int(np.bincount(np.searchsorted(lasts, dates), rows).argmax())
    return Clusters(firsts, lasts, np.diff([-1, *breaks, len(gaps)]), main)


def _most_in_one_series(distinct: tuple[Ints, Floats], lasts: Floats) -> Ints:
    """The most dates that any one series has in each cluster."""
    series, dates = distinct
    pairs, counts = np.unique(series * len(lasts) + np.searchsorted(lasts, dates), return_counts=True)
    most = np.zeros(len(lasts), np.int64)
    np.maximum.at(most, pairs % len(lasts), counts)
    return most


def _add_late_date(parts: Parts[SeriesDates], limits: DateLimits, last_dates: list[int]) -> DateLimits:
    """Note the table's last row, if it follows the rest by a month and by twelve times their longest gap.

    A date typed one year late is less than a year from the others, yet it would move the end of every series.
    """
    *_, before, last = last_dates
    if last - before <= limits.year // 12:
        return limits
    if np.isfinite(limits.high) and parts.any(_has_date_outside, limits):
        return limits
    gaps = np.diff(np.unique(np.concatenate(parts.gather(_distinct_ticks))).astype(float))
    is_late = len(gaps) >= ENOUGH_DATES and gaps[-1] > 12 * gaps[:-1].max()
    return replace(limits, late_date=last, late_gap=gaps[-1]) if is_late else limits


def _has_date_outside(dates: SeriesDates, limits: DateLimits) -> bool:
    return bool(_far_from_table(dates, limits))


def _distinct_ticks(dates: SeriesDates) -> Ints:
    return np.unique(dates.times.utc[dates.rows()])
