"""Decide which of a table's rows each series keeps, and at which step of its calendar each of them goes.

A series starts at its first value. It ends at its last row, or at the table's last date if the table is a sales log or
its series are to be added up.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, offsets_of, ranges, segment_ids
from fastes.base.checks import check_size
from fastes.base.errors import function_name
from fastes.data.addition import find_longest_gaps
from fastes.data.calendars.calendar import Calendar, out_of_step_message
from fastes.data.calendars.table_facts import TableFacts, apply_facts, infer_calendar
from fastes.data.calendars.times import Times
from fastes.data.rows import Gaps, Instant, Rows
from fastes.data.runs import copy_runs, end_to_end, find_first

AHEAD = 0.1  # Up to this share of the series may run on past the table's present, as orders placed early do.
KEPT_ZEROS = 200  # Of a series that ended long ago: enough for the recent errors that sums are weighed by.
WEEK = 7 * 86_400  # Seconds.


class Placement(NamedTuple):
    """Where a table's rows go in a panel: series `i` takes `counts[i]` of them from `starts[i]`."""

    calendar: Calendar
    starts: Ints
    counts: Ints
    offsets: Ints
    absent: Ints  # The steps of each series that have no row.
    lags: Ints  # Those of them that lie between its last row and the table's end.
    scattered: tuple[Ints, Ints] | None  # The rows of series that lack some, and the place of each.

    def place(self, column: Floats, filler: float) -> Floats:
        """Complete series are copied as blocks, or not at all, and the others row by row."""
        if self.scattered is None:
            return end_to_end(column, self.starts, self.counts)
        (rows, places), placed = self.scattered, np.full(self.offsets[-1], filler)
        complete = self.counts == np.diff(self.offsets)
        copy_runs(column, self.starts, self.counts * complete, self.offsets, target=placed)
        placed[places] = column[rows]
        return placed


def place_rows(
    rows: Rows, gaps: Gaps, ends_at_last_value: bool, together: bool, facts: TableFacts | None, may_skip: bool = False
) -> Placement:
    """Series that are to be added `together` must be on one calendar. Without `facts`, the rows are the whole table.

    With `may_skip`, the calendar of a series that ended long ago skips from its last row to the table's last dates.
    """
    calendar, spans = infer_calendar(rows, gaps) if facts is None else apply_facts(rows, gaps, facts)
    failures, starts, ends = rows.failures, rows.starts, rows.ends
    leading = find_first(rows.values, starts, ends, np.inf, -np.inf)
    rows.require_values(leading == ends - starts)
    if together:
        failures.add(failures.among(calendar.out_of_step(spans * failures.ok)), out_of_step_message())
    table_end = None
    if together or gaps == "zero":
        table_end = rows.last_date(ends_at_last_value) if facts is None else facts.last_date
    if ends_at_last_value:
        usable = np.flatnonzero(failures.ok)
        ends, spans = _history_ends(rows, table_end), spans.copy()
        spans[usable] = calendar.steps(usable, rows.times.take(ends[usable] - 1)) + 1
    counts, own_spans = ends - starts, spans
    if table_end is not None:
        lasts = Times(rows.times.type, np.full(len(counts), table_end.utc), np.full(len(counts), table_end.wall))
        spans = np.where(failures.ok, calendar.steps(np.arange(len(counts)), lasts) + 1, spans)
    if may_skip and together and gaps != "zero" and failures.ok.any():
        lags = spans - own_spans
        has_ended = _exceed_allowance(lags, own_spans, own_spans, calendar, failures.ok)  # No gap is longer than that.
        calendar = calendar.skipping(own_spans, np.maximum(lags - KEPT_ZEROS, 0) * has_ended)
        spans = spans - calendar.rules["skipped"]
    absent = np.where(failures.ok, spans - counts, 0)

    skipped = np.where(failures.ok, leading, spans)
    if len(gapped := np.flatnonzero((absent > 0) & (leading > 0))):
        skipped[gapped] = calendar.steps(gapped, rows.times.take((starts + leading)[gapped]))
    offsets = offsets_of(spans - skipped)
    check_size(
        "The data, with its absent rows,", offsets[-1], f"Use {function_name('aggregate')} to make the step longer."
    )
    calendar, starts, counts = calendar.shifted(skipped), starts + leading, (counts - leading) * failures.ok
    scattered = None
    if absent.any():
        apart = counts * (counts < np.diff(offsets))
        series, places = segment_ids(apart), ranges(starts, apart)
        scattered = places, offsets[series] + calendar.steps(series, rows.times.take(places))
    return Placement(calendar, starts, counts, offsets, absent, spans - own_spans, scattered)


def _history_ends(rows: Rows, table_end: Instant | None) -> Ints:
    """After each series' last value; or, where all run to the table's end, after its rows up to that."""
    ends, _ = rows.value_ends()
    if table_end is not None:
        trailing = rows.ends - ends
        is_past = rows.times.utc[ranges(ends, trailing)] <= table_end.utc
        ends += np.bincount(segment_ids(trailing)[is_past], minlength=len(ends))
    return ends


def have_ended(values: Floats, starts: Ints, ends: Ints, lags: Ints, calendar: Calendar, usable: Mask) -> Mask:
    """Tell the series that have ended, `lags` steps before the table's end, from those whose last rows are only late.

    A series is only late if it lacks one step, or a week, or no more than it has lacked before.
    """
    gaps = np.empty_like(lags)
    find_longest_gaps(values, starts, ends, gaps=gaps)
    return _exceed_allowance(lags + calendar.rules["skipped"], ends - starts, gaps, calendar, usable)


def _exceed_allowance(lags: Ints, lengths: Ints, gaps: Ints, calendar: Calendar, usable: Mask) -> Mask:
    """Lags count from the table's present: the last step that has more than a few of its usual number of series."""
    turns = np.concatenate([lags[usable] + lengths[usable], lags[usable]])
    order = np.argsort(turns, kind="stable")
    running = np.cumsum(np.repeat([-1, 1], usable.sum())[order])  # The series that have a step, going back in time.
    present = turns[order][np.argmax(running > round(AHEAD * (running.max() - 1)))]
    week = WEEK // calendar.seconds() * calendar.has_dates
    return usable & (lags - present > np.maximum(np.maximum(week, 1), gaps))
