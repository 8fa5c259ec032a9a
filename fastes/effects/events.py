"""The columns of a user's events, for all series or for those that a row names."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, ranges
from fastes.base.errors import invalid
from fastes.data.calendars.times import Times, as_times
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.effects.columns import Column, Entries, Family
from fastes.effects.timelines import DAY, Timeline

BEFORE, AFTER, FIRST_DAY, LAST_DAY = -1, 1, -2, 2  # The offsets of an event's edges.


class Events:
    """A checked table of events. One lasts its whole day, unless it has a time."""

    def __init__(self, table: pd.DataFrame, panel: Panel) -> None:
        time = panel.names.time if panel.names.time in table else "ds"
        if time not in table:
            raise invalid("events", f"has no column {panel.names.time!r}; it has {list(table.columns[:12])}.")
        self.times = _times(table, time, panel) if len(table) else None
        self.codes, labels = pd.factorize(table["event"].astype("string"), sort=True)
        self.rows, self.series, self.is_common = _owners(table.drop(columns=[time, "event"]), self.codes, panel)
        self.columns = [
            Column(Family.EVENT_EDGE if offset else Family.EVENT, label, offset=offset)
            for label in labels
            for offset in (0, BEFORE, AFTER, FIRST_DAY, LAST_DAY)
        ]

    def for_all(self, timeline: Timeline) -> Entries:
        """By row of the timeline."""
        rows = np.flatnonzero(self.is_common)
        return self._entries(timeline, rows, np.zeros_like(rows))[0]

    def for_some(self, timeline: Timeline, series: Ints) -> tuple[Entries, Ints]:
        """The same for the events that name some of these series; and the series of each entry."""
        named = np.isin(self.series, series)
        return self._entries(timeline, self.rows[named], self.series[named])

    def _entries(self, timeline: Timeline, listed: Ints, owners: Ints) -> tuple[Entries, Ints]:
        if self.times is None or not len(listed):
            return Entries.of_ones([], listed, listed), owners
        begins, has_dates = timeline.seconds(self.times)[listed], timeline.calendar.has_dates
        lengths = np.where((begins % DAY == 0) & has_dates, DAY, 1)
        width, count = timeline.length, len(self.columns) // 5

        def cells(shift: int, chosen: Mask | slice) -> Ints:
            """One number for each owner, event and row that the chosen times touch, when moved by `shift`."""
            firsts, counts = timeline.rows_during((begins + shift)[chosen], (begins + lengths + shift)[chosen])
            return np.unique(ranges((owners * count + self.codes[listed])[chosen] * width + firsts, counts))

        during, step = cells(0, slice(None)), max(timeline.step, DAY * has_dates)
        has_edges = ((lengths == DAY) | (timeline.step >= DAY) | (not has_dates)) & (timeline.scale < 2)
        earlier, later = cells(-step, has_edges), cells(step, has_edges)
        before, after = np.setdiff1d(earlier, during), np.setdiff1d(later, during)
        goes_on, went_on = np.isin(during, earlier), np.isin(during, later)
        parts = during, before, after, during[goes_on & ~went_on], during[went_on & ~goes_on]
        pairs, rows = np.divmod(np.concatenate(parts), width)
        places = pairs % count * 5 + np.arange(5).repeat(list(map(len, parts)))
        return Entries.of_ones(self.columns, places, rows), pairs // count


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
