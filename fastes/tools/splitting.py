"""Split data in time, into the caller's own training rows and test rows."""

from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, Time
from fastes.base.arrays import Ints, Mask, ranges, segment_ids
from fastes.base.checks import whole_number
from fastes.base.errors import invalid
from fastes.data.calendars.times import Times
from fastes.data.dataframes import as_table
from fastes.data.panel import Panel, view_as_panel
from fastes.data.rows import DataOptions, Rows, read_rows


def split(
    data: Data, size: float | None = None, *, at: Time | None = None, **options: Unpack[DataOptions]
) -> tuple[Any, Any]:
    """Cut each series into a part to train on and a later part to test on.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`. Data with a date twice can only be split with `at`.
    size : int or float, optional
        The last so many points of each series are the test. Below 1 it is a share, rounded to the nearest point. Points
        are rows, unless `gaps` is given: then absent rows count too.
    at : date or int, optional
        In place of `size`: this time and all later ones are the test.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    tuple
        `train, test`, with the data's columns, index and order of rows. A list or an array gives two Series. A series
        that cannot be split stays whole in `train`.

    Examples
    --------
    >>> train, test = fastes.split(fastes.datasets.air_passengers(), at="1960-01-01")
    >>> len(train), len(test)
    (132, 12)
    """
    if (size is None) == (at is None):
        raise ValueError('Give either size, such as 12 or 0.2, or the first test date, such as at="2024-01-01".')
    data = as_table(data)
    rows = read_rows(data, **options)
    if at is not None:
        test_counts = _count_rows_from(rows, at)
    elif options.get("gaps") is None:
        test_counts = _count_last_rows(rows, size)
    else:
        test_counts = _count_last_steps(rows, view_as_panel(data, **options), size)
    rows.failures.report()

    if not isinstance(data, pd.DataFrame | pd.Series):
        data = pd.Series(data, name=rows.names.target)
    test_counts = np.where(rows.failures.ok, test_counts, 0)
    # The series of a wide table share its rows.
    tested = rows.source_rows(ranges(rows.ends - test_counts, test_counts)) % len(data)
    in_test = np.zeros(len(data), bool)
    in_test[tested] = True
    if not 0 < (kept := len(data) - np.count_nonzero(in_test)) < len(data):
        first, last = rows.times.text(np.array([rows.times.utc.argmin(), rows.times.utc.argmax()]))
        raise ValueError(f"That leaves one part empty. Split after {first}, and no later than {last}.")
    if tested.min() == kept:
        return data.iloc[:kept].copy(), data.iloc[kept:].copy()
    return data.take(np.flatnonzero(~in_test)), data.take(np.flatnonzero(in_test))


def _test_sizes(rows: Rows, lengths: Ints, size: Any) -> Ints:
    if not isinstance(size, Real):
        raise invalid("size", f"is a number of points or a share, not {size!r}. To split at a date, pass it as at=.")
    if 0 < float(size) < 1:
        sizes = np.maximum(np.floor(lengths * float(size) + 0.5), 1).astype(np.int64)
    else:
        sizes = np.full(len(lengths), whole_number("size, unless it is a share between 0 and 1,", size))
    series = rows.failures.among(lengths <= sizes)
    message = "has {count:,} points, so a test part of {size:,} leaves none to train on. Use a smaller size."
    rows.failures.add(series, message, count=lengths[series], size=sizes[series])
    return sizes


def _count_last_rows(rows: Rows, size: Any) -> Ints:
    """The number of test rows of each series, when `size` counts rows."""
    message = (
        "has a date twice, so its rows are not points in time. Split it with at=, combine such rows with "
        "fastes.aggregate, or name the column that tells series apart (id_col)."
    )
    rows.failures.add(rows.failures.among(rows.repeats), message)
    return _test_sizes(rows, rows.ends - rows.starts, size)


def _count_last_steps(rows: Rows, panel: Panel, size: Any) -> Ints:
    """The number of test rows of each series, when `size` counts steps of the calendar, with a row or not."""
    rows.failures = panel.failures
    counts = rows.ends - rows.starts
    series = segment_ids(counts)
    steps = panel.calendar.steps(series, rows.times.take(ranges(rows.starts, counts)))
    cuts = panel.lengths - _test_sizes(rows, panel.lengths - steps[np.cumsum(counts) - counts], size)
    return np.bincount(series[steps >= cuts[series]], minlength=len(counts))


def _count_rows_from(rows: Rows, at: Any) -> Ints:
    """The number of rows of each series from the date `at` on."""
    test_counts = np.zeros_like(rows.ends)
    series, first = rows.first_flagged(_on_or_after(rows.times, at))
    test_counts[series] = rows.ends[series] - first
    return test_counts


def _on_or_after(times: Times, at: Any) -> Mask:
    """A date with no time zone is read on the data's own clock."""
    if times.type.unit is None:
        if not isinstance(at, Integral):
            raise ValueError(f"The times are whole numbers, so at must be one too, not {at!r}.")
        return times.utc >= int(at)
    date = pd.NaT if isinstance(at, Real) else at.start_time if isinstance(at, pd.Period) else at
    date = pd.to_datetime(date, format="ISO8601", errors="coerce")
    if not isinstance(date, pd.Timestamp):
        raise invalid("at", f'must be a date, such as "2024-01-31", not {at!r}.')
    if date.tz is not None and times.type.zone is None:
        raise ValueError(f"at={at!r} has a time zone, but the data has none. Leave the zone out.")
    ticks, date = (times.wall, date) if date.tz is None else (times.utc, date.tz_convert(None))
    return pd.DatetimeIndex(ticks.view(f"M8[{times.type.unit}]"), copy=False) >= date
