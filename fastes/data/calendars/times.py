"""A time column as plain integers, and back again in the caller's own type and time zone.

The integers are ticks: units of the column's resolution since 1970, or else the whole numbers that it holds.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from datetime import timezone
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from fastes.base.arrays import Ints, Mask, ranges, segment_ids
from fastes.base.display import format_date
from fastes.base.errors import choose_wording
from fastes.data.ids import Candidate

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

Clock: TypeAlias = Literal["local", "utc"] | None  # On which times with several offsets are read; None lets them tell.


@dataclass(frozen=True)
class TimeType:
    """Integers have no unit. `period` is the frequency of a column of pandas Periods."""

    unit: str | None = None
    zone: Any = None
    period: Any = None

    @property
    def day(self) -> int:
        return 86_400 * TICKS_PER_SECOND[self.unit] if self.unit else 1

    def restore(self, ticks: Ints, on_wall: Mask | None = None) -> Any:
        """Ticks are UTC, except where `on_wall` says that they are the local clock's reading."""
        if self.unit is None:
            return ticks
        dates = ticks.view(f"M8[{self.unit}]")
        if self.period is not None:
            return pd.DatetimeIndex(dates).to_period(self.period).array
        if self.zone is None:
            return dates
        if on_wall is not None and on_wall.any():
            local = pd.DatetimeIndex(dates[on_wall])
            local = local.tz_localize(self.zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward")
            dates[on_wall] = local.tz_convert(None)
        return pd.DatetimeIndex(dates).tz_localize("UTC").tz_convert(self.zone).array


@dataclass(frozen=True)
class Times:
    """Each row's time in UTC and on the local clock: one and the same array unless there is a time zone."""

    type: TimeType
    utc: Ints
    wall: Ints
    unknown: Mask | None = None  # Rows with no readable time, if there are any.
    freq: Any = None  # The step, where an index declares it. pandas can leave a stale one, so it proves nothing.
    even: bool = False  # Whether each series' times are known to rise in equal steps, on both clocks.
    by_wall: bool = False  # Whether they are days written with UTC offsets, which say nothing that matters.
    lost_offsets: bool = False  # Whether they were written with several UTC offsets, and converted to UTC.

    def take(self, rows: Ints) -> "Times":
        return self._mapped(lambda column: column.take(rows))

    def tile(self, count: int) -> "Times":
        return self._mapped(lambda column: np.tile(column, count))

    def _mapped(self, change: Callable[[Any], Any]) -> "Times":
        utc = change(self.utc)
        wall = utc if self.wall is self.utc else change(self.wall)
        unknown = None if self.unknown is None else change(self.unknown)
        return Times(self.type, utc, wall, unknown, self.freq, by_wall=self.by_wall, lost_offsets=self.lost_offsets)

    def distinct(self) -> "Times":
        """Each time once, in order."""
        if (self.utc[1:] >= self.utc[:-1]).all():
            return self.take(np.flatnonzero(np.append(True, self.utc[1:] != self.utc[:-1])))
        return as_times(replace(self.type, period=None).restore(np.sort(pd.unique(self.utc))), None)

    def before_clock_changes(self) -> "Times":
        """The same, with a time at which the clocks go forward read as the one that they skip."""
        earlier = as_times(self.type.restore(self.utc - 1), None)
        return replace(self, wall=np.minimum(self.wall, earlier.wall + 1))

    def as_type(self, kind: TimeType) -> "Times":
        """The same times in another table's unit and zone."""
        own = self.type
        if self.by_wall and own.zone != kind.zone and (own.zone is None or str(kind.zone) != "UTC"):
            own = replace(own, zone=kind.zone)
            local = as_times(own.restore(self.wall.copy(), np.ones(len(self.wall), bool)), None)
            return replace(local, unknown=self.unknown).as_type(kind)
        if (own.unit is None, own.zone is None, own.period) != (kind.unit is None, kind.zone is None, kind.period):
            raise ValueError("The two tables have different kinds of time. Give both the same dtype.")
        if own == kind or own.period is not None:
            return self
        dates = pd.DatetimeIndex(own.restore(self.utc)).as_unit(kind.unit)
        return replace(
            as_times(dates if kind.zone is None else dates.tz_convert(kind.zone), None), unknown=self.unknown
        )

    def text(self, rows: Ints) -> list[str]:
        return as_text(self.type.restore(self.utc[rows])) if len(rows) else []


class SeriesDates(NamedTuple):
    """The dates of some of a table's series. The one at place `i` has the rows from `starts[i]` to `ends[i]`."""

    times: Times
    starts: Ints
    ends: Ints
    series: Ints  # Their numbers in the table.
    ids: pd.DataFrame | None = None  # Of all the table's series.

    @classmethod
    def of(cls, times: Times, starts: Ints, ends: Ints, chosen: Mask, ids: pd.DataFrame | None = None) -> "SeriesDates":
        series = np.flatnonzero(chosen)
        return cls(times, starts[series], ends[series], series, ids)

    @property
    def counts(self) -> Ints:
        return self.ends - self.starts

    def rows(self) -> Ints:
        return ranges(self.starts, self.counts)

    def take(self, places: Ints | Mask) -> "SeriesDates":
        return self._replace(starts=self.starts[places], ends=self.ends[places], series=self.series[places])

    def propose(self, place: int, value: Any, rank: tuple[int, ...]) -> Candidate:
        return Candidate.of(self.ids, self.series[place], value, rank)


def as_text(dates: Any) -> list[str]:
    return list(map(format_date, pd.Index(dates)))


def is_dated(column: Any) -> bool:
    if isinstance(column.dtype, pd.PeriodDtype) or column.dtype.kind == "M":
        return True
    return column.dtype == object and infer_dtype(column) in ("date", "datetime")


def as_times(column: Any, name: Hashable) -> Times:
    """Accepts dates, Periods, whole numbers, and text in ISO 8601."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        ticks = np.asarray(column, np.int64)
        return Times(TimeType(), ticks, ticks, even=isinstance(column, pd.RangeIndex) and column.step > 0)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M" and not isinstance(column, pd.Index):
        ticks = np.asarray(column).view(np.int64)
        if ticks.min(initial=0) > pd.NaT.value:
            return Times(TimeType(np.datetime_data(column.dtype)[0]), ticks, ticks)
    index = pd.Index(column, copy=False)
    if isinstance(index, pd.PeriodIndex):
        times = as_times(index.to_timestamp(), name)
        return replace(times, type=replace(times.type, period=index.freq), freq=index.freq)
    if isinstance(index, pd.DatetimeIndex):
        utc, unknown = index.asi8, index.isna() if index.hasnans else None
        wall = utc if index.tz is None else index.tz_localize(None).asi8
        if unknown is not None:
            utc, wall = np.where(unknown, 0, utc), np.where(unknown, 0, wall)
        return Times(TimeType(index.unit, index.tz), utc, wall, unknown, index.freq)

    codes, distinct = pd.factorize(index, use_na_sentinel=False)
    distinct = pd.Index(distinct.to_numpy(object, na_value=None).tolist())
    is_whole = np.array([isinstance(each, Real) and each % 1 == 0 for each in distinct.tolist()], bool)
    if 2 * is_whole[codes].sum() > distinct.notna()[codes].sum():
        ticks = np.where(is_whole, distinct, 0).astype(np.int64)
        return Times(TimeType(), ticks, ticks, ~is_whole).take(codes)
    if distinct.dtype.kind not in "iuf":
        times = as_times(distinct, name) if is_dated(distinct) and distinct.dtype != object else _parse(distinct)
        if times.unknown is None or not times.unknown.all():
            return times.take(codes)
    raise ValueError(
        f"The times ({name!r}) must be dates or whole numbers, not values such as {distinct[:1].tolist()[0]!r}. "
        "Convert them with pandas.to_datetime, or open the file with fastes.read."
    )


def _parse(distinct: pd.Index) -> Times:
    """Text in ISO 8601, perhaps with UTC offsets."""
    text = distinct.astype(str)
    local = text.str.replace(r"(?<=:\d\d)(\.\d+)? *(Z|[+-]\d\d(:?\d\d)?)$", r"\1", regex=True)
    dates = pd.to_datetime(local, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    if local.equals(text):
        return as_times(dates, None)
    instants = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    offsets = dates - instants.tz_localize(None)
    days = dates.normalize()
    hours = ((dates - days) / pd.Timedelta(hours=1)).dropna()
    at_midnight = hours.isin([0, 1]).all() and 2 * (hours == 0).sum() > len(hours)  # Some clocks skip it, to 01:00.
    are_days = days.nunique() == len(hours) and (at_midnight or hours.nunique() == 1 < len(hours))
    if offsets.nunique() == 1:
        return replace(as_times(apply_offsets(dates, offsets), None), by_wall=are_days)
    times = as_times(days if are_days and at_midnight else apply_offsets(dates, offsets), None)
    return replace(times, by_wall=times.type.zone is None, lost_offsets=times.type.zone is not None)


def apply_offsets(local: pd.DatetimeIndex, offsets: pd.TimedeltaIndex, clock: Clock = None) -> pd.DatetimeIndex:
    """Times from the local clock's readings and their UTC offsets, which name no zone.

    One offset is kept. With several, the local clock is kept, so that a sale stays on its day. Only readings at even
    steps within the day become UTC, since the local clock would skip or repeat an hour of them.
    """
    distinct = offsets[abs(offsets) < pd.Timedelta(days=1)].unique()
    if len(distinct) < 2:
        return local.tz_localize(timezone(distinct[0].to_pytimedelta())) if len(distinct) else local
    instants = (local - offsets.fillna(pd.Timedelta(0))).as_unit(local.unit)
    steps = instants.dropna().unique().sort_values().diff().dropna()
    is_even = len(steps) == 0 or steps.min() == steps.median() < pd.Timedelta(hours=23)
    return instants.tz_localize("UTC") if clock == "utc" or (clock is None and is_even) else local


def find_shifted_days(times: Times, starts: Ints, ends: Ints) -> Mask:
    """The series that keep one time of day, but for an hour's shift in summer: local days that were stored as UTC."""
    day, counts = times.type.day, ends - starts
    hour, rows, series = day // 24, ranges(starts, counts - 1), segment_ids(counts - 1)
    gaps = times.wall[rows + 1] - times.wall[rows]
    shifts = (gaps + hour) % day - hour
    others = np.bincount(series, (gaps < day - hour) | ~np.isin(shifts, (-hour, 0, hour)), len(starts))
    changes, years = np.bincount(series, shifts != 0, len(starts)), np.bincount(series, gaps, len(starts)) / (365 * day)
    return (others == 0) & (changes > 0) & (changes <= 2 * years + 2) & (counts > 3)


def ask_for_zone() -> str:
    python = 'Convert them to their time zone, as with pd.to_datetime(times, utc=True).dt.tz_convert("Europe/Berlin").'
    return choose_wording(python, command="Name their time zone, as in --zone Europe/Berlin.")
