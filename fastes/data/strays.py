"""Find mistyped years: a date that lies years before or after all the others of its table.

The table's dates fall into clusters, parted by gaps far longer than its usual ones. A cluster in which some series
goes on is real, as is all between two such. A slow mover's rare sales are in keeping with its own gaps.
"""

from functools import partial

import numpy as np

from fastes.base.arrays import Floats, Ints, owners, ranges
from fastes.data import whole
from fastes.data.failures import Failures
from fastes.data.times import Times

FEW = 3  # So many dates of one series may be mistyped together.
ENOUGH_DATES = 8  # Fewer say little about the usual gap.
BEYOND_DOUBT = 8  # In years. A wrong decade is about ten.
STEADY = 100  # A series whose mean gap fits so often into a stray's is no slow mover.


def fail_strays(failures: Failures, series: Ints, dates: list[str]) -> None:
    message = "has the date {date}, which lies months or years from all the others. Correct its year, or drop that row."
    failures.add(series, message, date=dates)


def find_strays(times: Times, starts: Ints, ends: Ints, among: Ints) -> tuple[Ints, Ints]:
    """Those of the series `among` that have a stray date, and the row of each."""
    strays: dict[int, int] = {}
    is_even = times.even and (ends - starts).min() > FEW
    if whole.anywhere("uneven dates", len(among) and not is_even):
        ticks, starts, ends = times.utc, starts[among], ends[among]
        if year := _year(times, starts, ends):
            firsts, lasts = ticks[starts], ticks[ends - 1]
            strays = _far_from_own(ticks, starts, ends, firsts, lasts, year)
            if not whole.ask("outermost dates", lambda: _outermost(ticks, starts, ends, year), _both_go_on):
                strays |= _far_from_table(ticks, starts, ends, year)
            if times.type.unit is not None and not whole.anywhere("strays", strays):
                strays = _alone_at_the_end(ticks, starts, ends, lasts, year)
    return among[list(strays)], np.array(list(strays.values()), np.int64)


def _year(times: Times, starts: Ints, ends: Ints) -> int:
    """Just under a year, in ticks. Plain numbers have none, so 0, unless most series' look like years."""
    if times.type.unit is not None:
        return 360 * times.type.day
    middles = times.utc[(starts + ends - 1) // 2]
    are_years = (ends - starts < 200) & (middles >= 1800) & (middles <= 2100)
    return whole.ask("years", lambda: 2 * int(are_years.sum()) - len(starts), _is_majority)


def _is_majority(margins: list[int]) -> int:
    return int(sum(margins) >= 0)


def _outermost(ticks: Ints, starts: Ints, ends: Ints, year: int) -> list[tuple[int, bool]] | None:
    """For the earliest date and the latest: how far out it lies, and whether its series goes on from there."""
    if not len(starts):
        return None
    earliest, latest = (ticks[starts[each] : ends[each]] for each in (ticks[starts].argmin(), ticks[ends - 1].argmax()))
    return [(-int(earliest[0]), _goes_on(earliest, 1, year)), (int(latest[-1]), _goes_on(latest, -1, year))]


def _both_go_on(shares: list[list[tuple[int, bool]]]) -> bool:
    return all(max(side)[1] for side in zip(*shares, strict=True))


def _far_from_own(ticks: Ints, starts: Ints, ends: Ints, firsts: Ints, lasts: Ints, year: int) -> dict[int, int]:
    """The row, by series, of a first or last date that is astray even if other series reach as far."""
    spans = lasts - firsts.astype(float)  # A gap of centuries overflows in nanoseconds.
    series = np.flatnonzero((spans > BEYOND_DOUBT * year) & (ends - starts > ENOUGH_DATES))
    strays: dict[int, int] = {}
    for rows, inward in ((starts[series], 1), (ends[series] - 1, -1)) if len(series) else ():
        gaps = np.abs(ticks[rows + inward] - ticks[rows].astype(float))
        mean_gaps = (spans[series] - gaps) / (ends[series] - starts[series] - 2)
        far = gaps > np.maximum(BEYOND_DOUBT * year, STEADY * mean_gaps)
        strays |= zip(series[far], rows[far], strict=True)
    return strays


def _far_from_table(ticks: Ints, starts: Ints, ends: Ints, year: int) -> dict[int, int]:
    """The row, by series, of a date outside the body of the table."""
    rows, series = ranges(starts, ends - starts), owners(ends - starts)
    dates = ticks[rows].astype(float)
    distinct = (np.diff(dates, prepend=np.nan) != 0) | (np.diff(series, prepend=-1) != 0)
    rows, series, dates = rows[distinct], series[distinct], dates[distinct]
    low, high = _body(dates, series, year)
    strays = {}
    for suspect in np.unique(series[(dates < low) | (dates > high)]):
        start, end = np.searchsorted(series, [suspect, suspect + 1])
        own, gaps = dates[start:end], np.diff(dates[start:end])
        # A late date would move the end of every series, so only a series' own rhythm excuses it.
        if own[-1] > high and (len(own) < 3 or gaps[-FEW:].max() > 2 * np.quantile(gaps, 0.5, method="lower")):
            strays[suspect] = rows[end - 1]
        elif own[0] < low and (len(own) < 2 or gaps[:FEW].max() > _reach(gaps, year)):
            strays[suspect] = rows[start]
    return strays


def _alone_at_the_end(ticks: Ints, starts: Ints, ends: Ints, lasts: Ints, year: int) -> dict[int, int]:
    """The table's last row, if it follows the rest by a month and by twelve times their longest gap.

    A date typed one year late is less than a year from the others, yet it would move the end of every series.
    """
    latest = whole.ask("last dates", lambda: _last_two(ticks, starts, ends, lasts), partial(_late_date, year))
    if latest is None:
        return {}
    gap = whole.ask("gap at the end", lambda: np.unique(ticks[ranges(starts, ends - starts)]), _outlying_gap)
    if gap is None or not len(late := np.flatnonzero(lasts == latest)):
        return {}
    series, row = int(late[0]), ends[late[0]] - 1
    own_gaps = np.diff(ticks[starts[series] : row].astype(float))
    is_slow = len(own_gaps) > 0 and gap <= 2 * np.median(own_gaps)
    return {} if is_slow else {series: row}


def _last_two(ticks: Ints, starts: Ints, ends: Ints, lasts: Ints) -> tuple[int, list[int]]:
    """The number of series, and the dates of the two latest rows."""
    dates = np.append(lasts, ticks[ends[ends - starts > 1] - 2])
    return len(starts), (np.partition(dates, -2)[-2:] if len(dates) > 2 else dates).tolist()


def _late_date(year: int, shares: list[tuple[int, list[int]]]) -> int | None:
    if sum(count for count, _ in shares) < 2:
        return None
    *_, before, last = sorted(date for _, dates in shares for date in dates)
    return last if last - before > year // 12 else None


def _outlying_gap(shares: list[Ints]) -> float | None:
    gaps = np.diff(np.unique(np.concatenate(shares)).astype(float))
    return gaps[-1] if len(gaps) >= ENOUGH_DATES and gaps[-1] > 12 * gaps[:-1].max() else None


def _goes_on(ticks: Ints, direction: int, year: int) -> bool:
    """Whether several dates follow on closely from a series' first, or lead up to its last. It is quick to tell."""
    row, gaps = 0 if direction > 0 else len(ticks) - 1, []
    for _ in range(FEW):
        beside = int(ticks.searchsorted(ticks[row], "right") if direction > 0 else ticks.searchsorted(ticks[row]) - 1)
        if not 0 <= beside < len(ticks):
            return False
        gaps.append(abs(int(ticks[beside]) - int(ticks[row])))
        row = beside
    return max(gaps) <= max(year, min(2 * min(gaps), 5 * year))


def _reach(gaps: Floats, year: int) -> float:
    """The longest gap in keeping with these: twelve usual ones, held to between one and five years, or else three."""
    usual = np.quantile(gaps, 0.9, method="lower")
    return max(np.clip(12 * usual, year, 5 * year), 3 * usual)


def _body(dates: Floats, series: Ints, year: int) -> tuple[float, float]:
    """The first and last date that are beyond suspicion."""
    clusters = whole.ask("clusters", lambda: np.unique(dates, return_counts=True), partial(_clusters, year))
    if clusters is None:
        return -np.inf, np.inf
    firsts, lasts, sizes, main = clusters
    pairs, counts = np.unique(series * len(lasts) + np.searchsorted(lasts, dates), return_counts=True)
    most = np.zeros_like(sizes)  # The most dates that any one series has in each cluster.
    np.maximum.at(most, pairs % len(lasts), counts)

    remote = np.maximum(firsts - lasts[main], firsts[main] - lasts) > BEYOND_DOUBT * year
    real = (most > np.where(remote, FEW, 1)) | (sizes > max(FEW, sizes.sum() / 10))
    real = whole.union("real clusters", [main, *np.flatnonzero(real).tolist()])
    return firsts[real[0]], lasts[real[-1]]


def _clusters(year: int, shares: list[tuple[Floats, Ints]]) -> tuple[Floats, Floats, Ints, int] | None:
    """Their first and last dates, how many each has, and the one with the most rows. None unless there are several."""
    dates, rows = map(np.concatenate, zip(*shares, strict=True))
    table = np.unique(dates)
    if len(gaps := np.diff(table)) == 0:
        return None
    reach = max(_reach(gaps, year), BEYOND_DOUBT * year * (len(table) < ENOUGH_DATES))
    if not len(breaks := np.flatnonzero(gaps > reach)):
        return None
    firsts, lasts = table[np.append(0, breaks + 1)], table[np.append(breaks, -1)]
    main = int(np.bincount(np.searchsorted(lasts, dates), rows).argmax())
    return firsts, lasts, np.diff([-1, *breaks, len(gaps)]), main
