"""Merge an extract into a panel: later rows, restated ones and new series, on the calendars that the panel has."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, offsets_of, owners, ranges
from fastes.base.checks import check_size
from fastes.base.errors import verb
from fastes.data.calendars.inference import FEW_ABSENT
from fastes.data.calendars.outlying_dates import ENOUGH_DATES, fail_outlying_dates, find_outlying_dates
from fastes.data.calendars.times import as_times
from fastes.data.dataframes import as_table, long_table
from fastes.data.extract_columns import Placed, merged_covariates, merged_groups
from fastes.data.newcomers import with_calendars, with_newcomers
from fastes.data.panel import Panel
from fastes.data.rows import Rows, as_rows, with_time_column
from fastes.data.runs import copy_runs, find_first


class Extended(NamedTuple):
    panel: Panel
    sources: Ints  # The old series whose model each one keeps; -1 if it has none, or now starts earlier.


def extended(old: Panel, data: Any, modelled: Mask) -> Extended:
    """The panel with these rows merged in. A blank restates nothing, and a list or an array follows on from the end.

    A series fails if its new rows are unusable. One that had failed is tried again if it has any. If such a one is
    `modelled`, it failed in an earlier merge, whose rows it still lacks.
    """
    table = as_table(data)
    if old.past is not None:
        table = with_time_column(long_table(table, list(old.past.columns), "The new data"), old.names)
    rows = as_rows(np.atleast_1d(table) if np.isscalar(table) else table, old.names)
    _check_index(old, table)
    wider, sources, partners = with_newcomers(old, rows)
    _take_failures(wider, old, sources, rows, partners)
    groups = merged_groups(old, wider, sources, table, rows, partners)
    panel, placed = _placed(wider, rows, partners, is_dated=isinstance(table, pd.Series | pd.DataFrame))
    keeps_model = (sources >= 0) & modelled[sources]
    _check_follows_on(panel, placed, keeps_model & ~old.failures.ok[sources])

    has_plan = old.coming is not None
    merged, placed, firsts = _with_values(panel, placed, rows.values[placed.rows], has_plan)
    merged.calendar.rules[~merged.failures.ok] = wider.calendar.rules[~merged.failures.ok]
    past, coming = merged_covariates(old, merged, sources, firsts, table, rows, placed)
    changing = {name: np.flatnonzero(sources >= 0)[series] for name, series in old.changing.items()}
    merged = replace(merged, groups=groups, past=past, coming=coming, changing=changing)
    return Extended(merged, np.where(keeps_model & (firsts == 0), sources, -1))


def _check_index(panel: Panel, data: Any) -> None:
    """Later values in a Series with pandas' default index would overwrite the oldest."""
    if panel.ids is None and isinstance(data, pd.Series) and len(data) < panel.lengths[0]:
        index = data.index
        if isinstance(index, pd.RangeIndex) and index.start == 0 and index.name is None:
            raise ValueError(
                "The new values have pandas' default index, so they may be the first ones or the next. For the next, "
                "pass a list or an array. To restate the first, name the index: .rename_axis('ds')."
            )


def _take_failures(panel: Panel, old: Panel, sources: Ints, rows: Rows, partners: Ints) -> None:
    """Those of the old series that have no new rows, and those of the rows."""
    places = np.flatnonzero(sources >= 0)
    panel.failures.absorb(old.failures, np.where(np.isin(places, partners), -1, places))
    rows.failures.add(
        rows.failures.among(rows.repeats), f"has a date twice. Combine such rows with {verb('aggregate')}."
    )
    is_blank = find_first(rows.values, rows.starts, rows.ends, np.inf, -np.inf) == rows.ends - rows.starts
    rows.require_values(is_blank & (panel.lengths[partners] == 0))
    failed = ~rows.failures.ok
    panel.failures.add(partners[failed], "has unusable new rows. {why}", why=rows.failures.reasons()[failed])


def _placed(panel: Panel, rows: Rows, partners: Ints, is_dated: bool) -> tuple[Panel, Placed]:
    """Where the rows go: first those of the series with a history, then the others, which need a calendar."""
    if not is_dated:
        places = np.arange(len(rows.values))
        return panel, Placed(places, np.zeros_like(places), panel.lengths[0] + places)
    has_history = panel.lengths[partners] > 0
    placed = _on_calendars(panel, rows, partners, has_history)
    _check_years(panel, placed)
    if not (newcomers := ~has_history & panel.failures.ok[partners]).any():
        return panel, placed
    spans = panel.lengths
    np.maximum.at(spans, placed.series, (placed.steps + 1) * panel.failures.ok[placed.series])
    panel = with_calendars(panel, rows, partners, newcomers, spans)
    both = zip(placed, _on_calendars(panel, rows, partners, newcomers), strict=True)
    return panel, Placed(*map(np.concatenate, both))


def _on_calendars(panel: Panel, rows: Rows, partners: Ints, chosen: Mask) -> Placed:
    """The rows of these series of the extract. A series fails if one is off its calendar."""
    counts = (rows.ends - rows.starts) * (chosen & panel.failures.ok[partners])
    series, places = partners[owners(counts)], ranges(rows.starts, counts)
    times = rows.times.take(places).as_type(panel.calendar.type)
    steps = panel.calendar.steps(series, times)
    astray = np.flatnonzero(as_times(panel.calendar[series].dates(steps, np.ones_like(steps)), None).utc != times.utc)
    failed, first = np.unique(series[astray], return_index=True)
    message = "has a new row at {date}, which is not on its calendar. Correct the date, or fit it again."
    panel.failures.add(failed, message, date=times.text(astray[first]))
    return Placed(places, series, steps)


def _check_years(panel: Panel, placed: Placed) -> None:
    """Fail the series with a new row years from all the others, among which are the nearest of the old ones."""
    ok, lengths = panel.failures.ok, panel.lengths
    _, series, steps = placed.take(ok[placed.series] & ((placed.steps < 0) | (placed.steps >= lengths[placed.series])))
    if ((steps >= 0) & (steps < (lengths + np.bincount(series, minlength=len(panel)))[series])).all():
        return
    recent = np.minimum(lengths, ENOUGH_DATES) * ok
    recent[series[steps < 0]] = lengths[series[steps < 0]]
    series, steps = np.append(owners(recent), series), np.append(ranges(lengths - recent, recent), steps)
    order, offsets = np.lexsort((steps, series)), offsets_of(np.bincount(series, minlength=len(panel)))
    series, steps = series[order], steps[order]
    times = as_times(panel.calendar[series].dates(steps, np.ones_like(steps)), None)
    among = np.diff(offsets) > 0
    strays, places = find_outlying_dates(panel.calendar.as_dates(times), offsets[:-1], offsets[1:], among)
    new = (steps[places] < 0) | (steps[places] >= lengths[strays])
    fail_outlying_dates(panel.failures, strays[new], times.text(places[new]))


def _check_follows_on(panel: Panel, placed: Placed, behind: Mask) -> None:
    """Rows that were refused once must not pass for absent ones, which may mean zero."""
    reaches_back = np.zeros(len(panel), bool)
    reaches_back[placed.series[placed.steps <= panel.lengths[placed.series]]] = True
    if len(series := panel.failures.among(behind & ~reaches_back)):
        message = "failed in an earlier update, and lacks its rows from {date}. Give those too."
        panel.failures.add(series, message, date=panel.date_text(series, panel.lengths[series]))


def _check_absent(panel: Panel, absent: Ints, spans: Ints) -> None:
    """As in a first fit, but an update has no `gaps` of its own to advise."""
    series = panel.failures.among(spans - absent <= (1 - FEW_ABSENT) * spans)
    message = (
        "would have no row for {absent:,} of its {span:,} dates. Give those rows too, or fit it again with "
        'gaps="zero" if an absent row means zero, or gaps="missing" if it is unknown.'
    )
    panel.failures.add(series, message, absent=absent[series], span=spans[series])


def _with_values(panel: Panel, placed: Placed, new: Floats, has_plan: bool) -> tuple[Panel, Placed, Ints]:
    """The merged panel, the rows on its steps, and each series' first step on the old ones.

    With a plan, the rows after the last value are the regressors' future.
    """
    ok, before, is_known = panel.failures.ok, panel.lengths, ~np.isnan(new)
    usable = ok[placed.series]
    valued = placed.take(usable & is_known)
    firsts, ends = _spans(panel, valued, history=valued if has_plan else placed.take(usable))

    # A blank is written only where there was no value yet.
    is_inside = usable & (placed.steps >= firsts[placed.series]) & (placed.steps < ends[placed.series])
    is_old = is_inside & (placed.steps >= 0) & (placed.steps < before[placed.series])
    added = np.bincount(placed.series[is_inside & ~is_old], minlength=len(panel))
    absent = _still_absent(panel, placed.take(is_old), new[is_old]) + ends - firsts - before - added
    if panel.gaps is None:
        _check_absent(panel, absent, ends - firsts)
    firsts, lengths, absent = firsts * ok, np.where(ok, ends - firsts, before), np.where(ok, absent, panel.absent)

    offsets = offsets_of(lengths)
    check_size("The data, with its absent rows,", offsets[-1], "Look for a stray date.")
    values = np.full(offsets[-1], 0.0 if panel.gaps == "zero" else np.nan)
    copy_runs(panel.values, panel.offsets[:-1], before, offsets[:-1] - firsts * (before > 0), target=values)
    placed = placed._replace(steps=placed.steps - firsts[placed.series])
    written = is_inside & ok[placed.series] & (is_known | ~is_old)
    values[offsets[placed.series[written]] + placed.steps[written]] = new[written]
    merged = replace(panel, values=values, offsets=offsets, calendar=panel.calendar.shifted(firsts), absent=absent)
    return merged, placed.take(ok[placed.series] & (placed.steps >= 0)), firsts


def _spans(panel: Panel, valued: Placed, history: Placed) -> tuple[Ints, Ints]:
    """On the old steps, each series runs from its first value to the end of its history, or of a sales log's."""
    ok = panel.failures.ok
    firsts, ends = np.where(ok & (panel.lengths == 0), np.iinfo(np.int64).max, 0), panel.lengths.copy()
    np.minimum.at(firsts, valued.series, valued.steps)
    np.maximum.at(ends, history.series, history.steps + 1)
    if panel.gaps == "zero" and len(series := np.flatnonzero(ok)):
        lasts = as_times(panel.calendar[series].dates(ends[series] - 1, np.ones_like(series)), None)
        ends[series] = panel.calendar.steps(series, lasts.take(np.full(len(series), lasts.utc.argmax()))) + 1
    return firsts, ends


def _still_absent(panel: Panel, overlap: Placed, new: Floats) -> Ints:
    """A panel does not know which rows were absent, so any filler that gets another value counts as one."""
    old = panel.values[panel.offsets[overlap.series] + overlap.steps]
    filled = ((old == 0) if panel.gaps == "zero" else np.isnan(old)) & ~np.isnan(new) & (new != old)
    return np.maximum(panel.absent - np.bincount(overlap.series[filled], minlength=len(panel)), 0)
