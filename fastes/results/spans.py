"""Which steps of a forecast each total covers: the first so many, in blocks, or by the calendar."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, ranges, segment_ids
from fastes.base.checks import LONGEST_HORIZON, check_choice, whole_number
from fastes.base.errors import invalid
from fastes.data.calendars.numbering import DATES
from fastes.data.ids import match_ids
from fastes.data.panel import Panel

Steps: TypeAlias = int | pd.Series | Mapping[Hashable, int]
MOST_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Spans(NamedTuple):
    """Each covers the steps from `firsts` up to `ends` of its series. They are in order of series, then time."""

    series: Ints
    firsts: Ints
    ends: Ints


def spans_of(panel: Panel, horizon: int, steps: Steps | None, every: int | str | None) -> Spans:
    lengths = _lead_times(panel, horizon, horizon if steps is None else steps)
    if isinstance(every, str):
        periods = _calendar_periods(panel, horizon, every)
        is_first = np.arange(horizon) < lengths[:, None]
        is_first[:, 1:] &= periods[:, 1:] != periods[:, :-1]
        series, firsts = np.nonzero(is_first)
    else:
        size = horizon if every is None else whole_number("every", every, most=LONGEST_HORIZON)
        counts = -(-lengths // size)
        series, firsts = segment_ids(counts), ranges(0, counts) * size
    following = np.roll(firsts, -1)  # 0 where the next span is another series' first.
    return Spans(series, firsts, np.where(following > 0, following, lengths[series]))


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


def _calendar_periods(panel: Panel, horizon: int, every: str) -> Ints:
    """By series and step, the number of the day, week or longer period, on the local clock. Weeks start on Monday."""
    check_choice("every", every, tuple(MOST_DAYS))
    calendar = panel.calendar
    if not calendar.has_dates:
        raise invalid("every", f"must be a number of steps, not {every!r}, since the data has no dates.")
    fits = calendar.seconds()[panel.failures.ok] <= 86_400 * MOST_DAYS[every]
    if len(fits) and not fits.any():
        raise invalid("every", f"cannot be {every!r}, which is shorter than a step of the data. Take a longer period.")
    plain = replace(calendar, numbering=None, type=DATES if calendar.numbering else replace(calendar.type, period=None))
    dates = pd.DatetimeIndex(plain.dates(panel.lengths, np.full(len(panel), horizon))).tz_localize(None)
    days = dates.to_numpy().view(np.int64).reshape(-1, horizon) // plain.day
    if every in MONTHS:
        return days.view("M8[D]").astype("M8[M]").view(np.int64) // MONTHS[every]
    return (days + 3) // MOST_DAYS[every]  # Day 0 was a Thursday.
