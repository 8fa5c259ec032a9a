"""The terms of a user's events, for all series or for those that a row names."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, ranges, segment_ids
from fastes.base.errors import invalid
from fastes.data.calendars.times import Times, as_times
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.effects import families, occasions
from fastes.effects.occasions import PERIODS_AROUND, Entries, Nearby
from fastes.effects.timelines import DAY, Timelines


def event_entries(table: pd.DataFrame, panel: Panel, timelines: Timelines, offsets: Ints) -> Iterator[Entries]:
    """An event lasts its whole day, unless it has a time. `offsets` are those of the series' rows."""
    time = panel.names.time if panel.names.time in table else "ds"
    if time not in table:
        raise invalid("events", f"has no column {panel.names.time!r}; it has {list(table.columns[:12])}.")
    if not len(table):
        return
    begins = timelines.seconds(_times(table, time, panel))
    ends = begins + np.where((begins % DAY == 0) & panel.calendar.has_dates, DAY, 1)
    codes, labels = pd.factorize(table["event"].astype("string"), sort=True)
    listed, series, is_common = _owners(table.drop(columns=[time, "event"]), codes, panel)

    common = np.tile(np.flatnonzero(is_common), len(timelines))
    runs = segment_ids(np.full(len(timelines), is_common.sum()))
    nearby = occasions.around(timelines, runs, begins[common], ends[common], PERIODS_AROUND)
    yield _nearest(labels, codes[common], nearby, True)

    nearby = occasions.around(timelines, timelines.of_series[series], begins[listed], ends[listed], PERIODS_AROUND)
    series = series[nearby.spans]
    steps = nearby.rows - timelines.firsts[series]
    inside = (steps >= 0) & (steps < np.diff(offsets)[series])
    yield _nearest(labels, codes[listed], nearby._replace(rows=offsets[series] + steps).take(inside), False)


def _times(table: pd.DataFrame, time: Hashable, panel: Panel) -> Times:
    """On the data's clock."""
    times, own = as_times(table[time], time), panel.calendar.type
    if table["event"].isna().any() or (times.unknown is not None and times.unknown.any()):
        raise invalid("events", "has a row with no date or no name. Fill it in, or drop it.")
    if (times.type.unit is None) != (own.unit is None):
        raise invalid("events", "and the data have different kinds of time. Give both dates, or both whole numbers.")
    return times if times.type.zone is None or own.zone is None else times.as_type(own)


def _owners(keys: pd.DataFrame, codes: Ints, panel: Panel) -> tuple[Ints, Ints, Mask]:
    """Pairs of an event's row and a series that it names; and the rows that are for all. An empty cell names any.

    An event is one term, so if any of its rows names series, its rows for all are paired with every series.
    """
    known = panel.labels
    keys = keys[[name for name in keys if name in known]]
    filled = keys.notna().to_numpy()
    names_any = filled.any(axis=1)
    is_common = ~np.isin(codes, codes[names_any])
    for_all = np.flatnonzero(~names_any & ~is_common)
    listed, series = [for_all.repeat(len(panel))], [np.tile(np.arange(len(panel)), len(for_all))]
    for pattern in np.unique(filled[names_any], axis=0):
        rows, names = np.flatnonzero((filled == pattern).all(axis=1)), list(keys.columns[pattern])
        places, matched = _matches(keys.iloc[rows][names], known[names])
        listed.append(rows[places])
        series.append(matched)
    return np.concatenate(listed), np.concatenate(series), is_common


def _matches(keys: pd.DataFrame, known: pd.DataFrame) -> tuple[Ints, Ints]:
    """Every pair of a row of `keys` and an equal row of `known`."""
    distinct = known.drop_duplicates()
    of_known, of_keys = match_ids(known, distinct), match_ids(keys, distinct)
    unlike = [name for name in keys if _holds_text(keys[name]) != _holds_text(known[name])]
    if unlike and (of_keys < 0).all():
        raise invalid("events", f"and the data differ in {unlike[0]!r}: only one holds text. Give both the same type.")
    rows, order = np.flatnonzero(of_keys >= 0), np.argsort(of_known, kind="stable")
    firsts, counts = np.searchsorted(of_known[order], of_keys[rows]), np.bincount(of_known)[of_keys[rows]]
    return rows.repeat(counts), order[ranges(firsts, counts)]


def _holds_text(column: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in column.unique())


def _nearest(labels: pd.Index, codes: Ints, nearby: Nearby, by_date: bool) -> Entries:
    """An event of several days has its days before and after only at its ends."""
    nearest_first = np.lexsort((-nearby.offsets, np.abs(nearby.offsets)))
    nearby = nearby.first_of_each(nearby.rows * len(labels) + codes[nearby.spans], nearest_first)
    return occasions.by_name(labels, codes, nearby, families.EVENTS, families.NEAR_EVENTS, by_date)
