"""Find mistyped years: a date that lies years before or after all the others of its table.

The table's dates fall into clusters, parted by gaps far longer than its usual ones. A cluster in which some series
goes on is real, as is all between two such. A slow mover's rare sales are in keeping with its own gaps.
"""

import numpy as np

from fastes.arrays import Ints, owners, ranges
from fastes.data.failures import Failures
from fastes.data.times import Times

FEW = 3  # So many dates of one series may be mistyped together.
ENOUGH_DATES = 8  # Fewer say little about the usual gap.
BEYOND_DOUBT = 8  # In years. A wrong decade is about ten.


def fail_strays(failures: Failures, series: Ints, dates: list[str]) -> None:
    message = "has the date {date}, which lies years from all the others. Correct its year, or drop that row."
    failures.add(series, message, date=dates)


def find_strays(times: Times, starts: Ints, ends: Ints, among: Ints) -> tuple[Ints, Ints]:
    """Those of the series `among` that have a stray date, and the row of each."""
    nothing = np.empty(0, np.int64)
    if not len(among) or (times.even and (ends - starts).min() > FEW):
        return nothing, nothing
    ticks, starts, ends = times.utc, starts[among], ends[among]
    earliest, latest = ticks[starts].argmin(), ticks[ends - 1].argmax()
    first, last = ticks[starts[earliest] : ends[earliest]], ticks[starts[latest] : ends[latest]]
    # Plain numbers are taken for days, unless they look like years.
    year = 1 if times.type.unit is None and 1800 <= last[len(last) // 2] <= 2100 > len(last) * 10 else 360
    year *= times.type.day
    if _goes_on(first, 1, year) and _goes_on(last, -1, year):
        return nothing, nothing

    rows, series = ranges(starts, ends - starts), owners(ends - starts)
    dates = ticks[rows].astype(float)  # A gap of centuries overflows in nanoseconds.
    distinct = np.append(True, (dates[1:] != dates[:-1]) | (series[1:] != series[:-1]))
    rows, series, dates = rows[distinct], series[distinct], dates[distinct]
    low, high = _body(dates, series, year)
    strays = {}
    for suspect in np.unique(series[(dates < low) | (dates > high)]):
        start, end = np.searchsorted(series, [suspect, suspect + 1])
        own, gaps = dates[start:end], np.diff(dates[start:end])
        # A late date would move the end of every series, so its own gap does not speak for it.
        if own[-1] > high and (len(own) < 3 or gaps[-FEW:].max() > _reach(gaps, year)):
            strays[suspect] = rows[end - 1]
        elif own[0] < low and (len(own) < 2 or gaps[:FEW].max() > _reach(gaps, year)):
            strays[suspect] = rows[start]
    return among[list(strays)], np.array(list(strays.values()), np.int64)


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


def _reach(gaps: np.ndarray, year: int) -> float:
    """The longest gap in keeping with these: twelve usual ones, held to between one and five years, or else three."""
    usual = np.quantile(gaps, 0.9, method="lower")
    return max(np.clip(12 * usual, year, 5 * year), 3 * usual)


def _body(dates: np.ndarray, series: Ints, year: int) -> tuple[float, float]:
    """The first and last date that are beyond suspicion."""
    table = np.unique(dates)
    if len(gaps := np.diff(table)) == 0:
        return table[0], table[0]
    reach = max(_reach(gaps, year), BEYOND_DOUBT * year * (len(table) < ENOUGH_DATES))
    breaks = np.flatnonzero(gaps > reach)
    firsts, lasts, sizes = (
        table[np.append(0, breaks + 1)],
        table[np.append(breaks, -1)],
        np.diff([-1, *breaks, len(gaps)]),
    )
    clusters = np.searchsorted(lasts, dates)
    pairs, counts = np.unique(series * len(lasts) + clusters, return_counts=True)
    most = np.zeros_like(sizes)  # The most dates that any one series has in each cluster.
    np.maximum.at(most, pairs % len(lasts), counts)

    main = np.bincount(clusters).argmax()
    remote = np.maximum(firsts - lasts[main], firsts[main] - lasts) > BEYOND_DOUBT * year
    real = (most > np.where(remote, FEW, 1)) | (sizes > max(FEW, len(table) / 10))
    real[main] = True
    return firsts[real][0], lasts[real][-1]
