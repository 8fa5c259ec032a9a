"""Merge new data into a panel: later rows, restated ones and new series, on the calendars that the panel has.

`extend_panel` matches the series by id, locates each new row on its series' calendar, and then merges the values, the
group columns and the covariates in turn. A step is counted from its series' first date, so it may be negative.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fastes.base.arrays import Floats, Ints, Mask, offsets_of, ranges, segment_ids
from fastes.base.checks import check_size
from fastes.base.errors import function_name
from fastes.data.calendars.clocks import PATTERN
from fastes.data.calendars.inference import fail_many_absent
from fastes.data.calendars.outlying_dates import ENOUGH_DATES, fail_outlying_dates, find_outlying_dates
from fastes.data.calendars.table_facts import infer_calendar
from fastes.data.calendars.times import as_times
from fastes.data.covariates import Covariates
from fastes.data.dataframes import as_table, long_table
from fastes.data.failures import Failures
from fastes.data.groups import read_labels
from fastes.data.ids import cells_of, group_rows, match_ids
from fastes.data.panel import Panel
from fastes.data.reading import recode, translate_codes
from fastes.data.rows import Names, Rows, as_rows, with_time_column
from fastes.data.runs import copy_runs

LONGEST_GAP = 10_000  # Steps between a series' end and a coming row of its covariates, beyond which that is ignored.


class Extended(NamedTuple):
    panel: Panel
    sources: Ints  # The old series whose model each one keeps; -1 if it has none, or now starts earlier.


class Merge(NamedTuple):
    """The old panel and the new data, and how the series of each are numbered in the merged panel."""

    old: Panel
    table: Any
    rows: Rows
    sources: Ints  # For each merged series, its number in the old panel; -1 for a new one.
    targets: Ints  # For each series of the new rows, its number in the merged panel.


class LocatedRows(NamedTuple):
    """Some rows, and the merged series and the step of each."""

    rows: Ints
    series: Ints
    steps: Ints

    def take(self, chosen: Mask) -> "LocatedRows":
        return self if chosen.all() else LocatedRows(*(each[chosen] for each in self))

    def places(self, offsets: Ints) -> Ints:
        return offsets[self.series] + self.steps


def extend_panel(old: Panel, data: Any, modelled: Mask) -> Extended:
    """The panel with these rows merged in. A blank restates nothing, and a list or an array follows on from the end.

    A series fails if its new rows are unusable. One that had failed is tried again if it has any. If such a one is
    `modelled`, it failed in an earlier merge, whose rows it still lacks.
    """
    merge, ids = _match_series(old, data)
    sources, wider = merge.sources, _add_empty_series(old, merge.sources, ids)
    _take_failures(wider, merge)
    groups = _merge_groups(wider, merge)
    panel, located = _locate_rows(wider, merge)
    keeps_model = (sources >= 0) & modelled[sources]
    _check_follows_on(panel, located, keeps_model & ~old.failures.ok[sources])

    merged, located, firsts = _merge_values(panel, located, merge.rows.values[located.rows], old.coming is not None)
    merged.calendar.rules[~merged.failures.ok] = wider.calendar.rules[~merged.failures.ok]
    past, coming = _merge_covariates(merged, merge, located, firsts)
    changing = {name: np.flatnonzero(sources >= 0)[series] for name, series in old.changing.items()}
    merged = replace(merged, groups=groups, past=past, coming=coming, changing=changing)
    return Extended(merged, np.where(keeps_model & (firsts == 0), sources, -1))


def _match_series(old: Panel, data: Any) -> tuple[Merge, pd.DataFrame | None]:
    """Read the new data, and match its ids with the old. Also returns the ids of the merged panel."""
    table = as_table(data)
    if old.past is not None:
        table = with_time_column(long_table(table, list(old.past.columns), "The new data"), old.names)
    rows = as_rows(np.atleast_1d(table) if np.isscalar(table) else table, old.names)
    _check_index(old, table)
    if (rows.ids is None) != (old.ids is None):
        raise ValueError("Only one of the old and the new data has ids. Give both the same columns.")
    ids, order, targets = old.ids, np.arange(len(old)), np.zeros(1, np.int64)
    if ids is not None and rows.ids is not None:
        _check_id_types(ids, rows.ids)
        targets = match_ids(rows.ids, ids)
        if len(new := np.flatnonzero(targets < 0)):
            targets[new], ids = len(old) + np.arange(len(new)), pd.concat([ids, rows.ids.take(new)])
            order = _order_ids(ids, len(old))
            ids, targets = ids.take(order).reset_index(drop=True), np.argsort(order)[targets]
    return Merge(old, table, rows, np.where(order < len(old), order, -1), targets), ids


def _check_index(panel: Panel, data: Any) -> None:
    """Later values in a Series with pandas' default index would overwrite the oldest."""
    if panel.ids is None and isinstance(data, pd.Series) and len(data) < panel.lengths[0]:
        index = data.index
        if isinstance(index, pd.RangeIndex) and index.start == 0 and index.name is None:
            raise ValueError(
                "The new values have pandas' default index, so they may be the first ones or the next. For the next, "
                "pass a list or an array. To restate the first, name the index: .rename_axis('ds')."
            )


def _check_id_types(old: pd.DataFrame, new: pd.DataFrame) -> None:
    """Ids that were read as numbers once and as text the next time cannot be merged into one column."""
    for name in old:
        if is_numeric_dtype(np.asarray(old[name])) != is_numeric_dtype(np.asarray(new[name])):
            raise ValueError(f"Only one of the old and the new data has numbers in {name!r}. Give both the same type.")


def _order_ids(ids: pd.DataFrame, old: int) -> Ints:
    """Sorted, as in a fit to all the rows. If the first `old` ids were not sorted, the new ones come last."""
    order = group_rows({name: cells_of(column) for name, column in ids.items()}).starts
    return order if np.array_equal(order[order < old], np.arange(old)) else np.arange(len(ids))


def _add_empty_series(old: Panel, sources: Ints, ids: pd.DataFrame | None) -> Panel:
    """The old values under the merged ids. Until it has dates of its own, a new series follows on from an old one."""
    is_old = sources >= 0
    templates = np.where(is_old, sources, old.failures.ok.argmax())
    lengths = old.lengths[templates]
    calendar, offsets = old.calendar[templates].shifted(lengths * ~is_old), offsets_of(lengths * is_old)
    return Panel(old.values, offsets, calendar, ids, old.names, Failures(ids), old.absent[templates] * is_old, old.gaps)


def _take_failures(panel: Panel, merge: Merge) -> None:
    """Those of the old series that have no new rows, and those of the new rows."""
    rows, targets, places = merge.rows, merge.targets, np.flatnonzero(merge.sources >= 0)
    panel.failures.absorb(merge.old.failures, np.where(np.isin(places, targets), -1, places))
    repeated = rows.failures.among(rows.repeats)
    rows.failures.add(repeated, f"has a date twice. Combine such rows with {function_name('aggregate')}.")
    _, has_values = rows.value_ends()
    rows.require_values(~has_values & (panel.lengths[targets] == 0))
    failed = ~rows.failures.ok
    panel.failures.add(targets[failed], "has unusable new rows. {why}", why=rows.failures.reasons()[failed])


def _locate_rows(panel: Panel, merge: Merge) -> tuple[Panel, LocatedRows]:
    """First the rows of the series with a history, then those of the others, which get their calendars here."""
    if not isinstance(merge.table, pd.Series | pd.DataFrame):
        places = np.arange(len(merge.rows.values))
        return panel, LocatedRows(places, np.zeros_like(places), panel.lengths[0] + places)
    has_history = panel.lengths[merge.targets] > 0
    located = _locate_on_calendars(panel, merge, has_history)
    _check_years(panel, located)
    if not (is_new := ~has_history & panel.failures.ok[merge.targets]).any():
        return panel, located
    spans = panel.lengths
    np.maximum.at(spans, located.series, (located.steps + 1) * panel.failures.ok[located.series])
    panel = _add_calendars(panel, merge, is_new, spans)
    both = zip(located, _locate_on_calendars(panel, merge, is_new), strict=True)
    return panel, LocatedRows(*map(np.concatenate, both))


def _locate_on_calendars(panel: Panel, merge: Merge, chosen: Mask) -> LocatedRows:
    """The rows of these series of the new data. A series fails if one is off its calendar."""
    rows, targets = merge.rows, merge.targets
    counts = (rows.ends - rows.starts) * (chosen & panel.failures.ok[targets])
    series, places = targets[segment_ids(counts)], ranges(rows.starts, counts)
    times = rows.times.take(places).as_type(panel.calendar.type)
    steps = panel.calendar.steps(series, times)
    off_calendar = np.flatnonzero(panel.calendar.times_at(series, steps).utc != times.utc)
    failed, first = np.unique(series[off_calendar], return_index=True)
    message = "has a new row at {date}, which is not on its calendar. Correct the date, or fit it again."
    panel.failures.add(failed, message, date=times.text(off_calendar[first]))
    return LocatedRows(places, series, steps)


def _check_years(panel: Panel, located: LocatedRows) -> None:
    """Fail the series with a new row years from all the others, among which are the nearest of the old ones."""
    ok, lengths = panel.failures.ok, panel.lengths
    is_outside = (located.steps < 0) | (located.steps >= lengths[located.series])
    _, series, steps = located.take(ok[located.series] & is_outside)
    if ((steps >= 0) & (steps < (lengths + np.bincount(series, minlength=len(panel)))[series])).all():
        return  # They all follow on with no gap.
    recent = np.minimum(lengths, ENOUGH_DATES) * ok
    recent[series[steps < 0]] = lengths[series[steps < 0]]
    series, steps = np.append(segment_ids(recent), series), np.append(ranges(lengths - recent, recent), steps)
    order, offsets = np.lexsort((steps, series)), offsets_of(np.bincount(series, minlength=len(panel)))
    series, steps = series[order], steps[order]
    times = panel.calendar.times_at(series, steps)
    dates, has_rows = panel.calendar.as_dates(times), np.diff(offsets) > 0
    suspects, places = find_outlying_dates(dates, offsets[:-1], offsets[1:], has_rows)
    is_new = (steps[places] < 0) | (steps[places] >= lengths[suspects])
    fail_outlying_dates(panel.failures, suspects[is_new], times.text(places[is_new]))


def _add_calendars(panel: Panel, merge: Merge, chosen: Mask, spans: Ints) -> Panel:
    """The panel with a calendar for these series of the new data, from their first row. Those that follow none fail.

    A row or two show no step, so they are read beside a typical series of the others, which reach `spans` steps.
    """
    rows, ids, typical = merge.rows, panel.ids, _typical_series(panel, spans)
    assert ids is not None
    counts, length = (rows.ends - rows.starts)[chosen], np.maximum(spans[typical], ENOUGH_DATES)
    own = rows.times.take(ranges(rows.starts[chosen], counts)).as_type(panel.calendar.type)
    beside = as_times(panel.calendar[typical].dates(spans[typical] - length, length), None)
    own, beside = panel.calendar.as_dates(own), panel.calendar.as_dates(beside)
    dates = beside.type.restore(np.append(own.utc, beside.utc))
    sample = as_rows(
        pd.DataFrame({"unique_id": segment_ids(np.append(counts, length)), "ds": dates, "y": 0.0}), Names()
    )

    series = merge.targets[chosen]
    sample.failures = Failures(ids.take(np.append(series, typical)))
    found, _ = infer_calendar(sample, panel.gaps)
    panel.failures.absorb(sample.failures, np.append(series, -1))
    if found.numbering:
        panel.failures.add(series, "is new, and its times spell dates, while the others' do not. Fit it apart.")
    offered, rules = found.rules[:-1].copy(), panel.calendar.rules.copy()
    offered["anchor"][offered["clock"] == PATTERN] += len(panel.calendar.patterns)
    usable = panel.failures.ok[series]
    rules[series[usable]] = offered[usable]
    patterns = panel.calendar.patterns + found.patterns
    return replace(panel, calendar=replace(panel.calendar, rules=rules, patterns=patterns))


def _typical_series(panel: Panel, spans: Ints) -> Ints:
    """One series: of those with the commonest step, the longest that ends last."""
    series = np.flatnonzero(panel.lengths)
    _, kinds = np.unique(panel.calendar.seconds()[series], return_inverse=True)
    series = series[kinds == np.bincount(kinds, spans[series]).argmax()]
    lasts = panel.calendar.times_at(series, spans[series] - 1)
    return series[np.lexsort((spans[series], lasts.utc))[-1:]]


def _check_follows_on(panel: Panel, located: LocatedRows, behind: Mask) -> None:
    """Rows that were refused once must not pass for absent ones, which may mean zero."""
    reaches_back = np.zeros(len(panel), bool)
    reaches_back[located.series[located.steps <= panel.lengths[located.series]]] = True
    if len(series := panel.failures.among(behind & ~reaches_back)):
        message = "failed in an earlier update, and lacks its rows from {date}. Give those too."
        panel.failures.add(series, message, date=panel.date_text(series, panel.lengths[series]))


def _merge_values(panel: Panel, located: LocatedRows, new: Floats, has_plan: bool) -> tuple[Panel, LocatedRows, Ints]:
    """The merged panel, the rows on its steps, and each series' first step on the old ones.

    If the panel `has_plan`, the rows after the last value are the covariates' future.
    """
    ok, before, is_known = panel.failures.ok, panel.lengths, ~np.isnan(new)
    usable = ok[located.series]
    valued = located.take(usable & is_known)
    firsts, ends = _merged_spans(panel, valued, history=valued if has_plan else located.take(usable))

    # A blank is written only where there was no value yet.
    is_inside = usable & (located.steps >= firsts[located.series]) & (located.steps < ends[located.series])
    is_old = is_inside & (located.steps >= 0) & (located.steps < before[located.series])
    added = np.bincount(located.series[is_inside & ~is_old], minlength=len(panel))
    absent = _count_still_absent(panel, located.take(is_old), new[is_old]) + ends - firsts - before - added
    if panel.gaps is None:
        message = (  # An update has no `gaps` of its own to advise.
            "would have no row for {absent:,} of its {span:,} dates. Give those rows too, or fit it again with "
            'gaps="zero" if an absent row means zero, or gaps="missing" if it is unknown.'
        )
        fail_many_absent(panel.failures, absent, ends - firsts, message)
    firsts, lengths, absent = firsts * ok, np.where(ok, ends - firsts, before), np.where(ok, absent, panel.absent)

    offsets = offsets_of(lengths)
    check_size("The data, with its absent rows,", offsets[-1], "Look for a mistyped date.")
    values = np.full(offsets[-1], 0.0 if panel.gaps == "zero" else np.nan)
    copy_runs(panel.values, panel.offsets[:-1], before, offsets[:-1] - firsts * (before > 0), target=values)
    located = located._replace(steps=located.steps - firsts[located.series])
    written = is_inside & ok[located.series] & (is_known | ~is_old)
    values[offsets[located.series[written]] + located.steps[written]] = new[written]
    merged = replace(panel, values=values, offsets=offsets, calendar=panel.calendar.shifted(firsts), absent=absent)
    return merged, located.take(ok[located.series] & (located.steps >= 0)), firsts


def _merged_spans(panel: Panel, valued: LocatedRows, history: LocatedRows) -> tuple[Ints, Ints]:
    """On the old steps, each series runs from its first value to the end of its history, or of a sales log's."""
    ok = panel.failures.ok
    firsts, ends = np.where(ok & (panel.lengths == 0), np.iinfo(np.int64).max, 0), panel.lengths.copy()
    np.minimum.at(firsts, valued.series, valued.steps)
    np.maximum.at(ends, history.series, history.steps + 1)
    if panel.gaps == "zero" and len(series := np.flatnonzero(ok)):
        lasts = panel.calendar.times_at(series, ends[series] - 1)
        ends[series] = panel.calendar.steps(series, lasts.take(np.full(len(series), lasts.utc.argmax()))) + 1
    return firsts, ends


def _count_still_absent(panel: Panel, overlap: LocatedRows, new: Floats) -> Ints:
    """A panel does not know which rows were absent, so any filler that gets another value counts as one."""
    old = panel.values[overlap.places(panel.offsets)]
    filled = ((old == 0) if panel.gaps == "zero" else np.isnan(old)) & ~np.isnan(new) & (new != old)
    return np.maximum(panel.absent - np.bincount(overlap.series[filled], minlength=len(panel)), 0)


def _merge_groups(panel: Panel, merge: Merge) -> pd.DataFrame | None:
    """A series with a history keeps its groups. Any other has those of its rows, where they give one value."""
    old, table, rows, sources, targets = merge
    if old.groups is None:
        return None
    picks = np.where(sources >= 0, sources, old.failures.ok.argmax())
    new_series = np.flatnonzero(panel.lengths[targets] == 0)
    if not len(new_series):
        return old.groups.take(picks).reset_index(drop=True)
    own = pd.DataFrame(index=new_series)
    if isinstance(table, pd.DataFrame) and rows.names.target in table:
        table = long_table(table, [name for name in old.groups if name in table.index.names], "The new data")
        for name in old.groups.columns.intersection(table.columns):
            apart = replace(rows, failures=Failures(rows.ids))
            own[name] = pd.Series(read_labels(table[name], apart, may_be_empty=True))[apart.failures.ok]
    picks[targets[new_series]] = len(old) + np.arange(len(new_series))
    return pd.concat([old.groups, own]).take(picks).reset_index(drop=True)


def _merge_covariates(
    panel: Panel, merge: Merge, located: LocatedRows, firsts: Ints
) -> tuple[Covariates | None, Covariates | None]:
    """The past and the future: the old ones, under the new cells that are not blank.

    Each series now starts at step `firsts` of its old calendar.
    """
    old, table, rows, sources, _ = merge
    if old.past is None:
        return None, None
    located = located.take(located.steps < panel.lengths[located.series] + LONGEST_GAP)
    had_history = (sources >= 0) & (old.lengths[sources] > 0)
    layers = [(old.past, -firsts)] + ([] if old.coming is None else [(old.coming, old.lengths[sources] - firsts)])
    earlier = [(layer, _locate_old_rows(layer, sources, had_history, steps)) for layer, steps in layers]

    # Each series has one run of rows, through its past and on into its future.
    counts, everywhere = panel.lengths, [located, *(each for _, each in earlier)]
    for each in everywhere:
        np.maximum.at(counts, each.series, each.steps + 1)
    offsets = offsets_of(counts)
    listed = np.zeros(offsets[-1], bool)
    for each in everywhere:
        listed[each.places(offsets)] = True

    columns, categories = {}, dict[Hashable, pd.Index]()
    for name in old.past.columns:
        codes, new, known = recode(name, old.past.categories.get(name), table[name], "the new data")
        column = np.full(offsets[-1], np.nan)
        for layer, each in earlier:
            if name in layer.columns:
                column[each.places(offsets)] = layer.columns[name][each.rows]
        if known is not None:
            categories[name], column = known, translate_codes(column, codes)
        cells = new[rows.source_rows(located.rows)]
        column[located.places(offsets)[~np.isnan(cells)]] = cells[~np.isnan(cells)]
        columns[name] = column

    past = Covariates(columns, categories, offsets[:-1], panel.lengths)
    if old.coming is None:
        return past, None
    regressors = {name: columns[name] for name in old.coming.columns}
    return past, Covariates(regressors, categories, offsets[:-1], counts, listed).cut(panel.lengths, counts)


def _locate_old_rows(layer: Covariates, sources: Ints, chosen: Mask, firsts: Ints) -> LocatedRows:
    """The rows that the chosen series had in the old covariates, the first of which is now at step `firsts`."""
    counts = layer.counts[sources] * chosen
    located = LocatedRows(ranges(layer.starts[sources], counts), segment_ids(counts), ranges(firsts, counts))
    return located if layer.listed is None else located.take(layer.listed[located.rows])
