"""Add later rows to a panel, on the calendars that it has."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, offsets_of, owners, ranges
from fastes.base.checks import check_size
from fastes.base.errors import verb
from fastes.data.failures import Failures
from fastes.data.foreign import as_table
from fastes.data.ids import match_ids
from fastes.data.inference import check_absent
from fastes.data.panel import Panel
from fastes.data.rows import Rows, as_rows
from fastes.data.runs import copy_runs
from fastes.data.strays import ENOUGH_DATES, fail_strays, find_strays
from fastes.data.times import as_times


def extended(panel: Panel, data: Any) -> Panel:
    """The panel with these rows after its own. A list or an array follows on from the end.

    A series fails if its new rows are unusable. One that is new fails too, and comes after the others.
    """
    data = as_table(data)
    rows = as_rows(np.atleast_1d(data) if np.isscalar(data) else data, panel.names)
    panel, partners = _with_newcomers(panel, rows)
    failures, counts = panel.failures, rows.ends - rows.starts
    rows.failures.add(
        rows.failures.among(rows.repeats), f"has a date twice. Combine such rows with {verb('aggregate')}."
    )
    failures.add(
        partners[~rows.failures.ok], "has unusable new rows. {why}", why=rows.failures.reasons()[~rows.failures.ok]
    )
    counts *= failures.ok[partners]
    series, places = partners[owners(counts)], ranges(rows.starts, counts)
    is_dated = isinstance(data, pd.Series | pd.DataFrame)
    steps = _steps(panel, series, rows, places) if is_dated else panel.lengths[series] + places

    if (steps >= panel.lengths[series] + counts[owners(counts)]).any():
        _check_years(panel, series, steps)

    lengths = panel.lengths
    np.maximum.at(lengths, series, (steps + 1) * failures.ok[series])
    if panel.gaps == "zero" and (ok := np.flatnonzero(failures.ok)).size:
        lasts = as_times(panel.calendar[ok].dates(lengths[ok] - 1, np.ones_like(ok)), None)
        lengths[ok] = panel.calendar.steps(ok, lasts.take(np.full(len(ok), lasts.utc.argmax()))) + 1
    absent = panel.absent + lengths - panel.lengths - np.bincount(series, failures.ok[series], len(panel)).astype(int)
    if panel.gaps is None:
        check_absent(failures, lengths - absent, lengths)
    offsets, kept = offsets_of(np.where(failures.ok, lengths, panel.lengths)), failures.ok[series]
    check_size("The data, with its absent rows,", offsets[-1], "Look for a stray date.")
    values = np.full(offsets[-1], 0.0 if panel.gaps == "zero" else np.nan)
    copy_runs(panel.values, panel.offsets[:-1], panel.lengths, offsets, target=values)
    values[offsets[series[kept]] + steps[kept]] = rows.values[places[kept]]
    return replace(panel, values=values, offsets=offsets, absent=absent)


def _with_newcomers(panel: Panel, rows: Rows) -> tuple[Panel, Ints]:
    """The panel with an empty series for each new id, and the number in it of each series of `rows`."""
    if rows.ids is None and panel.ids is None:
        return panel.fork(), np.zeros(1, np.int64)
    if rows.ids is None or panel.ids is None:
        raise ValueError("Only one of the old and the new data has ids. Give both the same columns.")
    partners = match_ids(rows.ids, panel.ids)
    if not len(new := np.flatnonzero(partners < 0)):
        return panel.fork(), partners
    partners[new], ids = len(panel) + np.arange(len(new)), pd.concat([panel.ids, rows.ids.take(new)], ignore_index=True)
    failures, nothing = Failures(ids), np.zeros_like(new)
    failures.absorb(panel.failures)
    failures.add(partners[new], "is new, so it has no model. Fit it first.")
    offsets, absent = offsets_of(np.append(panel.lengths, nothing)), np.append(panel.absent, nothing)
    calendar = panel.calendar[np.append(np.arange(len(panel)), nothing)].shifted(
        np.append(0 * panel.lengths, nothing + panel.lengths[0])
    )
    return replace(panel, offsets=offsets, calendar=calendar, ids=ids, failures=failures, absent=absent), partners


def _check_years(panel: Panel, series: Ints, steps: Ints) -> None:
    """Fail the series with a new row years after all the others, among which are the last of the old ones."""
    ok, lengths = panel.failures.ok, panel.lengths
    recent = np.minimum(lengths, ENOUGH_DATES) * ok
    steps = np.append(ranges(lengths - recent, recent), steps[ok[series]])
    series = np.append(owners(recent), series[ok[series]])
    order, offsets = np.argsort(series, kind="stable"), offsets_of(np.bincount(series, minlength=len(panel)))
    series, steps = series[order], steps[order]
    times = as_times(panel.calendar[series].dates(steps, np.ones_like(steps)), None)
    among = np.flatnonzero(np.diff(offsets))
    strays, places = find_strays(panel.calendar.as_dates(times), offsets[:-1], offsets[1:], among)
    new = steps[places] >= lengths[strays]
    fail_strays(panel.failures, strays[new], times.text(places[new]))


def _steps(panel: Panel, series: Ints, rows: Rows, places: Ints) -> Ints:
    """The step of each new row. A series fails if one is off its calendar, or not after its end."""
    times = rows.times.take(places).as_type(panel.calendar.type)
    steps = panel.calendar.steps(series, times)
    astray = as_times(panel.calendar[series].dates(steps, np.ones_like(steps)), None).utc != times.utc
    for flags, message in (
        (astray, "has a new row at {date}, which is not on its calendar. Correct the date, or fit it again."),
        (steps < panel.lengths[series], "has a new row at {date}, which is not after its end. Give no date twice."),
    ):
        failed, first = np.unique(series[flags], return_index=True)
        panel.failures.add(failed, message, date=times.text(np.flatnonzero(flags)[first]))
    return steps
