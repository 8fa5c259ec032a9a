"""Which steps of a forecast each total covers: the first so many, in blocks, or by the calendar."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, ranges, segment_ids
from fastes.base.checks import LONGEST_HORIZON, check_choice, whole_number
from fastes.base.errors import invalid
from fastes.data.calendars.clocks import DAY, PATTERN
from fastes.data.calendars.patterns import month_starts
from fastes.data.ids import match_ids
from fastes.data.panel import Panel

Steps: TypeAlias = int | pd.Series | Mapping[Hashable, int]
MOST_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Spans:
    """Each covers the steps from `firsts` up to `ends` of its series. They are in order of series, then time.

    A step that straddles two spans is in both, with its share of days. A lone step has only a first share.
    """

    series: Ints
    firsts: Ints
    ends: Ints
    first_shares: Floats
    last_shares: Floats
    start: Any  # The dates of its first and last step; or its first and last day, if steps are split.
    end: Any


def spans_of(panel: Panel, horizon: int, steps: Steps | None, every: int | str | None) -> Spans:
    """A step of several days is shared between the calendar periods that it lies in."""
    lengths = _lead_times(panel, horizon, horizon if steps is None else steps)
    if isinstance(every, str):
        days = _calendar_days(panel, horizon, every)
        if ((widths := _days_to_split(panel, every)) > 1)[panel.failures.ok].any():
            return _split_by_days(panel, days, widths, lengths, every)
        periods = _period_of(days, every)
        is_first = np.arange(horizon) < lengths[:, None]
        is_first[:, 1:] &= periods[:, 1:] != periods[:, :-1]
        series, firsts = np.nonzero(is_first)
    else:
        size = horizon if every is None else whole_number("every", every, most=LONGEST_HORIZON)
        counts = -(-lengths // size)
        series, firsts = segment_ids(counts), ranges(0, counts) * size
    following = np.roll(firsts, -1)  # 0 where the next span is another series' first.
    ends, ones, whole = np.where(following > 0, following, lengths[series]), np.ones_like(series), np.ones(len(series))
    calendar, origins = panel.calendar[series], panel.lengths[series]
    start, end = calendar.dates(origins + firsts, ones), calendar.dates(origins + ends - 1, ones)
    return Spans(series, firsts, ends, whole, whole, start, end)


def _days_to_split(panel: Panel, every: str) -> Ints:
    """The days in each series' step, from its date on. 1 for those that stay whole, as months and 4-4-5 periods do."""
    calendar = panel.calendar
    clocks, days = calendar.rules["clock"], calendar.seconds() // 86_400
    has_true_days = calendar.numbering is None or calendar.numbering.unit != "28D"
    return np.where(
        (clocks >= DAY) & (clocks != PATTERN) & (days > 1) & (days < MOST_DAYS[every]) & has_true_days, days, 1
    )


def _split_by_days(panel: Panel, days: Ints, widths: Ints, lengths: Ints, every: str) -> Spans:
    """Cut each step into a piece for each period that it touches, and join the pieces of each period."""
    series, steps = segment_ids(lengths), ranges(0, lengths)
    begins, widths = days[series, steps], widths[series]
    earliest = _period_of(begins, every)
    counts = _period_of(begins + widths - 1, every) - earliest + 1
    periods = ranges(earliest, counts)
    series, steps, begins, widths = (each.repeat(counts) for each in (series, steps, begins, widths))
    lows = np.maximum(begins, _first_day_of(periods, every))
    highs = np.minimum(begins + widths, _first_day_of(periods + 1, every))
    shares = (highs - lows) / widths

    firsts = np.flatnonzero(np.append(True, (series[1:] != series[:-1]) | (periods[1:] != periods[:-1])))
    lasts = np.append(firsts[1:], len(series)) - 1
    kind = panel.calendar.plain().type
    start, end = (kind.restore(each * kind.day, np.ones(len(each), bool)) for each in (lows[firsts], highs[lasts] - 1))
    last_shares = np.where(lasts > firsts, shares[lasts], 1)
    return Spans(series[firsts], steps[firsts], steps[lasts] + 1, shares[firsts], last_shares, start, end)


def _lead_times(panel: Panel, horizon: int, steps: Steps) -> Ints:
    if not isinstance(steps, pd.Series | Mapping):
        return np.full(len(panel), whole_number("steps", steps, most=horizon))
    by_id = pd.Series(steps)
    if panel.ids is None:
        raise invalid("steps", "must be one number, since the data has no ids.")
    if by_id.index.nlevels != panel.ids.shape[1] or not by_id.index.is_unique:
        raise invalid("steps", f"must have one lead time for each id, with {list(panel.ids)} as its index.")
    places = match_ids(panel.ids, by_id.index.to_frame(index=False))
    if len(lacking := panel.failures.among(places < 0)):
        raise invalid("steps", f"has no lead time for series {panel.failures.names(lacking[:1])[0]}. Add one.")
    numbers = pd.to_numeric(by_id, errors="coerce").to_numpy(float, na_value=np.nan)
    lengths = np.append(numbers, horizon)[places]  # A failed series needs none.
    if len(wrong := np.flatnonzero(~np.isin(lengths, np.arange(1, horizon + 1)))):
        name, value = panel.failures.names(wrong[:1])[0], by_id.iloc[places[wrong[0]]]
        raise invalid("steps", f"must be whole numbers from 1 to the horizon of {horizon}; series {name} has {value}.")
    return lengths.astype(np.int64)


def _calendar_days(panel: Panel, horizon: int, every: str) -> Ints:
    """By series and step, the day of its date on the local clock, counted from 1970."""
    check_choice("every", every, tuple(MOST_DAYS))
    calendar = panel.calendar
    if not calendar.has_dates:
        raise invalid("every", f"must be a number of steps, not {every!r}, since the data has no dates.")
    fits = calendar.seconds()[panel.failures.ok] <= 86_400 * MOST_DAYS[every]
    if len(fits) and not fits.any():
        raise invalid("every", f"cannot be {every!r}, which is shorter than a step of the data. Take a longer period.")
    plain = calendar.plain()
    dates = pd.DatetimeIndex(plain.dates(panel.lengths, np.full(len(panel), horizon))).tz_localize(None)
    days = dates.to_numpy().view(np.int64).reshape(-1, horizon) // plain.day
    return days


def _period_of(days: Ints, every: str) -> Ints:
    """The number of the day, week or longer period. Weeks start on Monday."""
    if every in MONTHS:
        return days.view("M8[D]").astype("M8[M]").view(np.int64) // MONTHS[every]
    return (days + 3) // MOST_DAYS[every]  # Day 0 was a Thursday.


def _first_day_of(periods: Ints, every: str) -> Ints:
    return month_starts(periods * MONTHS[every]) if every in MONTHS else periods * MOST_DAYS[every] - 3
