"""Put a sales log, uneven dates or a finer calendar on a regular calendar, by sum or mean.

The periods are the steps of one rule of `data.clocks`, numbered from its origin, so all series share their bounds. A
first or last period is partial if the series' own step just before its first row, or just after its last, would fall in
that period too.
"""

from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from pandas.tseries import offsets as frequencies
from pandas.tseries.frequencies import to_offset

from fastes.base.arguments import Data, Frequency
from fastes.base.arrays import Floats, Ints, Mask, offsets_of, ranges
from fastes.base.checks import check_choice, check_size, whole_number
from fastes.base.errors import OptionError, choose_wording, invalid, option
from fastes.data.calendars.calendar import Calendar, read_clocks
from fastes.data.calendars.clocks import DAY, MONTH, RULE, TICK, WALL_TICK, WEEKDAY, spans_of
from fastes.data.calendars.inference import ENOUGH_ROWS, FEW_ABSENT, decode_dates, fail_mistyped_years, find_patterns
from fastes.data.calendars.numbering import Numbering, find_numbering
from fastes.data.calendars.times import Times, TimeType, as_times, ask_for_zone, find_shifted_days
from fastes.data.panel import Panel, join_columns
from fastes.data.rows import DataOptions, Rows, read_rows
from fastes.data.runs import trim_missing
from fastes.tools.window_kernels import add_to_periods

MONTHS_IN = {"MS": 1, "ME": 1, "QS": 3, "QE": 3, "YS": 12, "YE": 12}
SAMPLED_ROWS = 100_000
JANUARY = -2  # The clock counts months from March.
PERIOD_ALIASES = {"M": "ME", "Q": "QE", "Y": "YE"}  # pandas no longer takes these for dates, but people still do.


def aggregate(
    data: Data,
    freq: Frequency,
    how: Literal["sum", "mean"] = "sum",
    *,
    partial: Literal["drop", "keep"] = "drop",
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """Put data on a regular calendar, by the sum or the mean of each period's rows.

    With `gaps="zero"` the data is a log: an empty period is 0, and each series runs to the table's end. With
    `gaps="missing"` it is readings: an empty period is NaN. Unset, a sum over repeated or uneven dates is a log.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`, but dates may be uneven or repeated.
    freq : str or int
        A pandas frequency. `"15min"`, `"h"`, `"D"`, `"B"`, `"MS"`, `"QS"` and `"YS"` date a period by its start, and
        `"W"`, `"W-SAT"`, `"ME"`, `"QE"` and `"YE"` by its last day. Days follow the local clock. For times that are
        whole numbers, it is a number of them.
    how : {"sum", "mean"}, default "sum"
        A NaN makes a sum NaN, and a mean skips it.
    partial : {"drop", "keep"}, default "drop"
        For a first or last period that the data covers only in part. `"keep"` marks it in a column `partial`.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A long table, with a row for each series and period.

    Examples
    --------
    >>> days = pd.Series(1, pd.date_range("2024-01-01", "2024-03-10"))
    >>> fastes.aggregate(days, "MS")
              ds     y
    0 2024-01-01  31.0
    1 2024-02-01  29.0
    """
    check_choice("how", how, ("sum", "mean"))
    check_choice("partial", partial, ("drop", "keep"))
    rows, gaps = read_rows(data, **options), options.get("gaps")
    given, numbering = rows.times.type, find_numbering(rows.times)
    dates, _ = decode_dates(rows, numbering)
    fail_mistyped_years(rows, dates)
    rows.times = dates
    observed = _trim_to_observed(rows)
    periods, label = _make_periods(freq, rows.times, rows.starts[rows.failures.ok][0], numbering)
    if periods.rules["clock"][0] < WALL_TICK:
        _require_local_days(rows.times)
    is_log, before, after, lasts = _find_coverage(observed, periods, gaps or ("missing" if how == "mean" else None))

    firsts = _period_of(periods, rows.times.take(observed.starts))
    cut_first, cut_last = before >= firsts, after <= lasts
    if partial == "drop":
        firsts, lasts = firsts + cut_first, lasts - cut_last
        message = f"fills no period completely. Use a shorter {option('freq')}, or {option('partial', 'keep')}."
        rows.failures.add(rows.failures.among(lasts < firsts), message)
    rows.failures.report()
    counts = np.where(rows.failures.ok, lasts - firsts + 1, 0)
    check_size("The result", counts.sum(dtype=float), f"Use a longer {option('freq')}, or look for a stray date.")

    calendar, offsets = periods[np.zeros_like(counts)].shifted(firsts), offsets_of(counts)
    values, marks = _combine(rows, calendar, offsets, how, is_log), {}
    if partial == "keep":
        marks["partial"], ok = np.zeros(len(values), bool), rows.failures.ok
        marks["partial"][np.append(offsets[:-1][cut_first & ok], offsets[1:][cut_last & ok] - 1)] = True
    calendar.rules["first"] += label
    if numbering and not isinstance(freq, str):
        calendar = replace(calendar, type=given, numbering=numbering)
    panel = Panel(values, offsets, calendar, rows.ids, rows.names, rows.failures, np.zeros_like(counts), gaps)
    return panel.dated(join_columns({rows.names.target: values}, marks))


def _require_local_days(times: Times) -> None:
    """Times that are plainly local ones in UTC would be summed on the wrong days."""
    first_rows = times.take(np.arange(min(len(times.utc), SAMPLED_ROWS))).distinct()
    if times.lost_offsets or find_shifted_days(first_rows, np.array([0]), np.array([len(first_rows.utc)]))[0]:
        raise ValueError(
            f"The times follow a clock that changes in summer, so their days are not UTC's. {ask_for_zone()}"
        )


def _trim_to_observed(rows: Rows) -> Rows:
    """The rows from each series' first value to its last. A series with none fails.

    A failed series is given another's rows, since its own dates may be out of range.
    """
    starts, ends = rows.starts.copy(), rows.ends.copy()
    trim_missing(rows.values, starts=starts, ends=ends)
    rows.require_values(starts == ends)
    rows.failures.require_any()
    ok, stand_in = rows.failures.ok, rows.failures.ok.argmax()
    return replace(rows, starts=np.where(ok, starts, starts[stand_in]), ends=np.where(ok, ends, ends[stand_in]))


def _make_periods(freq: Any, times: Times, row: int, numbering: Numbering | None) -> tuple[Calendar, int]:
    """The calendar of the periods' starts, and the distance from a period's start to the date that labels it."""
    kind, rule, label = replace(times.type, period=None), np.zeros(1, RULE), 0
    if kind.unit is None:
        clock, step, origin = TICK, whole_number("freq", freq, lead="For times that are whole numbers, "), 0
    elif numbering and not (isinstance(freq, str) and numbering.unit in ("D", "M", "3M")):
        unit, length = np.datetime_data(f"M8[{numbering.unit}]")
        step = length * whole_number("freq", freq, lead="For times that are whole numbers, ")
        clock, origin = (DAY, numbering.first_day) if unit == "D" else (MONTH, JANUARY)
    else:
        offset = _as_offset(freq)
        clock, step, origin = _clock_step_origin(offset, kind)
        if clock == TICK:  # Hours start on the local clock, which may be half an hour off UTC.
            origin = times.utc[row] - times.wall[row]
        if isinstance(offset, frequencies.Week) or (clock == MONTH and offset.rule_code[1] == "E"):
            label, rule["anchor"] = step - 1, 30 if clock == MONTH else 0
    rule["clock"], rule["step"], rule["first"] = clock, step, origin
    return Calendar(kind, rule), label


def _as_offset(freq: Any) -> Any:
    kind = choose_wording("a pandas frequency", command="hour, day, week, month, quarter, year, or a code")
    codes = '"15min", "h", "D", "B", "W", "W-SAT", "MS", "ME", "QS" or "YS"'
    try:
        offset = to_offset(PERIOD_ALIASES.get(freq, freq))
    except (TypeError, ValueError):
        offset = None
    types = frequencies.Tick | frequencies.Day | frequencies.Week
    if offset is None or not (isinstance(offset, types) or offset.rule_code.split("-")[0] in {*MONTHS_IN, "B"}):
        raise invalid("freq", f"must be {kind} such as {codes}, not {freq!r}.")
    whole_number("freq", offset.n, lead="The multiple in ")
    return offset


def _clock_step_origin(offset: Any, kind: TimeType) -> tuple[int, int, int]:
    if months := MONTHS_IN.get(offset.rule_code.split("-")[0]):
        month = getattr(offset, "startingMonth", getattr(offset, "month", None))
        first_month = 1 if month is None else month + (offset.rule_code[1] == "E")
        return MONTH, months * offset.n, JANUARY + first_month - 1
    if isinstance(offset, frequencies.Week):
        last_day = 6 if offset.weekday is None else offset.weekday
        return DAY, 7 * offset.n, last_day - 2  # Day 0 was a Thursday.
    if not isinstance(offset, frequencies.Tick) or isinstance(offset, frequencies.Day):
        return DAY if isinstance(offset, frequencies.Day) else WEEKDAY, offset.n, 0
    step, rest = divmod(offset.nanos * kind.day, 86_400 * 10**9)
    if rest:
        raise OptionError(
            f"{option('freq', offset.freqstr)} is finer than the dates, whose unit is {kind.unit!r}.", "freq"
        )
    return TICK if step <= kind.day // 24 else WALL_TICK, step, 0


def _period_of(periods: Calendar, times: Times) -> Ints:
    return periods.steps(np.zeros(len(times.utc), np.int64), times)


def _find_coverage(rows: Rows, periods: Calendar, gaps: str | None) -> tuple[Mask, Ints, Ints, Ints]:
    """By series: whether it is a log, the periods of the steps just before and after it, and its last period.

    A log covers what the whole table does: a product's first sale in mid-month does not make that month partial.
    """
    ok, counts = rows.failures.ok, rows.ends - rows.starts
    regular, before, after = _find_bounds(rows.times, rows.starts, rows.ends, periods, gaps, gaps == "missing")
    lasts = _period_of(periods, rows.times.take(rows.ends - 1))
    is_log = np.full(len(counts), gaps == "zero")
    if gaps is None:
        regular &= ~rows.repeats
        # In a log, some slow sellers have evenly spaced rows by chance.
        is_log = ~regular | (counts[ok & ~regular].sum() > counts[ok & regular & (counts >= ENOUGH_ROWS)].sum())
    if (is_log & ok).any():
        table = (rows.times if ok.all() else rows.times.take(ranges(rows.starts[ok], counts[ok]))).distinct()
        _, before[is_log], after[is_log] = _find_bounds(table, np.array([0]), np.array([len(table.utc)]), periods, gaps)
        lasts[is_log] = _period_of(periods, table.take(np.array([-1])))
    return is_log, before, after, lasts


def _find_bounds(
    times: Times, starts: Ints, ends: Ints, periods: Calendar, gaps: str | None, by_pattern: bool = True
) -> tuple[Mask, Ints, Ints]:
    """Whether each range of dates is regular, and the periods of the steps just before and after it.

    `by_pattern` says whether to look for opening hours and the like, whose steps skip the closed times.
    """
    kind, rules = periods.type, read_clocks(times, starts, ends)[1]
    patterns = find_patterns(times, starts, ends, rules, gaps) if by_pattern else []
    rules["step"] = np.maximum(rules["step"], 1)
    regular = ends - starts > (1 - FEW_ABSENT) * spans_of(rules)
    clock, step = periods.rules["clock"][0], periods.rules["step"][0]
    if clock == MONTH or (clock <= DAY and step > 1):  # Time stamps never fall on a period's very first instant.
        loose = ~regular & (rules["clock"] >= WALL_TICK)
        rules["clock"][loose], rules["anchor"][loose], rules["step"][loose] = DAY, 0, 1
        rules["first"][loose], rules["last"][loose] = times.wall[[starts[loose], ends[loose] - 1]] // kind.day
    own, ones = Calendar(kind, rules), np.ones_like(starts)
    before, after = (_period_of(periods, as_times(own.dates(steps, ones), None)) for steps in (-ones, spans_of(rules)))
    for pattern, series in patterns:
        for beside, rows, direction in (before, starts[series], -1), (after, ends[series] - 1, 1):
            ticks = pattern.ticks(pattern.positions(pattern.reading(times)[rows]) + direction)
            dates = kind.restore(ticks, np.full(len(series), pattern.on_wall))
            beside[series] = _period_of(periods, as_times(dates, None))
    return regular, before, after


def _combine(rows: Rows, calendar: Calendar, offsets: Ints, how: str, is_log: Mask) -> Floats:
    sums, counts, times = np.zeros(offsets[-1]), np.zeros(offsets[-1], np.int64), rows.times
    where = times.wall, times.utc, rows.starts, rows.ends, calendar.rules, calendar.type.day, offsets
    add_to_periods(rows.values, *where, how == "mean", sums=sums, counts=counts)
    if how == "mean":
        sums /= np.maximum(counts, 1)
    if not is_log.all():
        sums[(counts == 0) & np.repeat(~is_log, np.diff(offsets))] = np.nan
    return sums
