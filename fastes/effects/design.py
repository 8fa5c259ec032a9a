"""The design matrix of a panel's regression, over each series' past and future rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of, ranges
from fastes.base.checks import check_size
from fastes.data.panel import Panel
from fastes.effects import batches, dates, holidays
from fastes.effects.batches import Shared, Stretch
from fastes.effects.columns import Column, Entries, Family
from fastes.effects.drivers import Drivers
from fastes.effects.events import Events
from fastes.effects.regressors import Category, Continuous, read_regressors
from fastes.effects.timelines import DAY, FEWEST_KEPT, Kind, Timeline, find_timelines, positions_of
from fastes.jit.lanes import WIDTH

MOST_TERMS = 2000  # Categories and events.
WORK_PER_ROW = 300  # In lane-steps.
RAISED = 1000  # A series around zero is raised by so many times its spread, where multipliers act as sums.
SMOOTH = {Family.YEAR: 4 * np.pi**2, Family.SEASON: 3.0, Family.WEEK: 3.0}  # The roughness of one that lasts a knot.


@dataclass(frozen=True)
class Inputs:
    """A panel, and how its series and their regressors enter the regression."""

    panel: Panel
    drivers: Drivers
    periods: Ints
    has_calendar: Mask
    continuous: list[Continuous]
    categories: list[Category]
    shifts: Floats  # Added to each series; 0 for demand.
    heights: Floats  # Where the shift puts the series' middle.

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, panel: Panel, drivers: Drivers, period: int | None, has_calendar: Mask) -> "Inputs":
        shifts, heights = np.zeros((2, len(panel)))
        if len(signed := np.flatnonzero(~panel.floors_at_zero())):
            values, starts = panel.values[ranges(panel.offsets[signed], panel.lengths[signed])], panel.lengths[signed]
            lowest, highest = (each.reduceat(values, offsets_of(starts)[:-1]) for each in (np.fmin, np.fmax))
            heights[signed] = RAISED * np.where(highest > lowest, highest - lowest, 1)
            shifts[signed] = heights[signed] - (lowest + highest) / 2
        regressors = read_regressors(panel, drivers.regressors)
        return cls(panel, drivers, panel.periods(period), has_calendar, *regressors, shifts, heights)

    def closed_rows(self, columns: list[Floats], counts: Ints) -> Iterator[tuple[Continuous, Mask]]:
        """For each continuous regressor that closes some series, given the values of all."""
        for regressor, column in zip(self.continuous, columns, strict=True):
            if not np.isnan(regressor.encodings["closed"]).all():
                yield regressor, column == regressor.encodings["closed"].repeat(counts)

    def values(self) -> Floats:
        """As the regression sees them."""
        panel = self.panel
        values = panel.values + self.shifts.repeat(panel.lengths) if self.shifts.any() else panel.values
        for _, is_closed in self.closed_rows([each.past for each in self.continuous], panel.lengths):
            values = np.where(is_closed, np.nan, values)
        return values


class Group(NamedTuple):
    """The series of one timeline."""

    timeline: Timeline
    series: Ints
    used: Ints  # The places of its columns among all.
    shared: Shared

    @property
    def unit(self) -> float:
        """What an effect of 1 in logs comes to, for these series."""
        return 0.5 / RAISED if self.timeline.kind.is_additive else 1.0

    def picks(self, kept: Mask) -> Ints:
        """`used`, with -1 for each column that is not kept."""
        return np.where(kept[self.used], self.used, -1)


@dataclass(frozen=True)
class Design:
    inputs: Inputs
    horizon: int
    columns: list[Column]
    groups: list[Group]
    firsts: Ints  # Each series' first row on its timeline.
    event_marks: tuple[Ints, Ints, Ints]  # Of the events that name series: those, the steps and the columns.

    @classmethod
    def of(cls, inputs: Inputs, horizon: int, spans: Mapping[Kind, Timeline] = {}, with_dates: bool = True) -> "Design":
        """A timeline also covers the one of its kind in `spans`. Without dates, it has only what differs by series,
        and learns from about a year."""
        panel, drivers = inputs.panel, inputs.drivers
        regions, codes = holidays.regions_of(panel, drivers.holidays)
        traits = regions, inputs.periods, inputs.has_calendar, inputs.heights > 0
        counts = (panel.lengths + horizon) * (panel.lengths > 0)
        found = find_timelines(panel.calendar, counts, traits, codes, keep_whole=drivers.pool is not False)
        found = [(each.covering(spans.get(each.kind, each)), series) for each, series in found]
        events = None if drivers.events is None else Events(drivers.events, panel)

        layers = [_dated_entries(timeline, events, with_dates) for timeline, _ in found]
        dated = [{column for each in (*by_day, *by_row) for column in each.columns} for by_day, by_row in layers]
        own = {column for each in inputs.categories for column in category_columns(each)}
        own |= set(events.columns if events else ())
        _check_terms(sum(column.family != Family.EVENT_EDGE for column in own))
        leading = _leading_columns(inputs.continuous)
        columns = leading + sorted(own.union(*dated))
        check_size("The effects", len(panel) * len(columns), "Forecast fewer series at a time, or use fewer terms.")

        places = {column: place for place, column in enumerate(columns)}
        groups, firsts, marks = [], positions_of(panel.calendar), [np.empty((3, 0), np.int64)]
        for (timeline, series), (by_day, by_row), seen in zip(found, layers, dated, strict=True):
            used = np.array([*range(len(leading)), *sorted(map(places.__getitem__, own | seen))])
            shared = _shared(timeline, [columns[place] for place in used.tolist()], by_day, by_row, with_dates)
            groups.append(Group(timeline, series, used, shared))
            firsts[series] -= timeline.first
            if events:
                entries, owners = events.for_some(timeline, series)
                marks.append(np.stack([owners, entries.times - firsts[owners], _renumbered(entries, places)]))
        return cls(inputs, horizon, columns, groups, firsts, tuple(np.hstack(marks)))

    @cached_property
    def families(self) -> Ints:
        return np.array([column.family for column in self.columns])

    @cached_property
    def places(self) -> dict[Column, int]:
        return {column: place for place, column in enumerate(self.columns)}

    @cached_property
    def named(self) -> int:
        """The number of columns that are not the calendar's. They come first."""
        return int((self.families < Family.YEAR).sum())

    @cached_property
    def units(self) -> Floats:
        """Each series' `Group.unit`."""
        units = np.ones(len(self.firsts))
        for group in self.groups:
            units[group.series] = group.unit
        return units

    @cached_property
    def past(self) -> Stretch:
        inputs, lengths = self.inputs, self.inputs.panel.lengths
        continuous = [(each.past, each.encodings) for each in inputs.continuous]
        return self.stretch(np.zeros_like(lengths), lengths, continuous, [each.past for each in inputs.categories])

    def stretch(
        self, steps: Ints, counts: Ints, continuous: list[tuple[Floats, Records]], codes: list[Floats]
    ) -> Stretch:
        """So many rows from this step of each series, with these values of the regressors."""
        offsets, (owners, at, columns) = offsets_of(counts), self.event_marks
        inside = (at >= steps[owners]) & (at < (steps + counts)[owners])
        marks = [np.stack([(offsets[:-1] - steps)[owners] + at, columns])[:, inside]]
        for category, own in zip(self.inputs.categories, codes, strict=True):
            rows = np.flatnonzero((own >= 0) & (own != category.usual.repeat(counts)))
            places = np.array([self.places[column] for column in category_columns(category)], np.int64)
            marks.append(np.stack([rows, places[own[rows].astype(np.int64)]]))
        rows, columns = np.hstack(marks)
        order = np.argsort(rows, kind="stable")
        mark_counts = np.diff(np.searchsorted(rows[order], offsets))
        mark_steps = rows[order] - offsets[:-1].repeat(mark_counts)
        return Stretch(counts, self.firsts + steps, continuous, mark_counts, mark_steps, columns[order])

    def run(
        self, stretch: Stretch, task: Callable[[Group, Ints, Stretch], Callable[[], Any]], n_jobs: int | None
    ) -> Iterator[tuple[Group, Ints, Any]]:
        """`task` takes a group, some of its series and their rows. Each result comes with the same group and series."""
        pieces = []
        for group in self.groups:
            work = np.add.reduceat(stretch.counts[group.series] + 50, np.arange(0, len(group.series), WIDTH))
            pieces += [
                (group, group.series[a * WIDTH : b * WIDTH]) for a, b in parallel.split_work(WORK_PER_ROW * work)
            ]

        def tasks() -> Iterator[Callable[[], Any]]:
            for group, series in pieces:
                own = stretch.take(series)
                yield task(group, series, own._replace(mark_columns=np.searchsorted(group.used, own.mark_columns)))

        results = parallel.run_tasks(tasks(), len(pieces), WORK_PER_ROW * stretch.counts.sum(), n_jobs)
        return ((group, series, result) for (group, series), result in zip(pieces, results, strict=True))

    def combine(self, stretch: Stretch, coefficients: Floats, kept: Mask, n_jobs: int | None) -> Floats:
        """By row, the `kept` columns times their `coefficients`, summed. Those may cover only the first columns."""

        def task(group: Group, series: Ints, own: Stretch) -> Callable[[], Floats]:
            return partial(batches.combine, group.shared, own, rows_of(coefficients, series), group.picks(kept))

        sums, offsets = np.zeros(stretch.counts.sum()), offsets_of(stretch.counts)
        for _, series, part in self.run(stretch, task, n_jobs):
            begin, end = offsets[series[0]], offsets[series[-1] + 1]
            rows = slice(begin, end) if end - begin == len(part) else ranges(offsets[series], stretch.counts[series])
            sums[rows] = part
        return sums


def rows_of(table: Floats, series: Ints) -> Floats:
    """Of rising series; without a copy if they follow one another."""
    return table[series[0] : series[-1] + 1] if series[-1] - series[0] < len(series) else table[series]


def _leading_columns(continuous: list[Continuous]) -> list[Column]:
    """In the order that `products` gives them."""
    shapes = Family.SLOPE, Family.AFTER, Family.BEND, Family.BEND, Family.BEND
    shaped = [Column(family, "", 0.0, k, each.place) for each in continuous for k, family in enumerate(shapes)]
    return [Column(Family.LOADING, ""), *shaped]


def category_columns(category: Category) -> list[Column]:
    return [Column(Family.CATEGORY, str(label), regressor=category.place) for label in category.labels]


def _dated_entries(timeline: Timeline, events: Events | None, with_dates: bool) -> tuple[list[Entries], list[Entries]]:
    """Those by day, and those by row."""
    by_day: list[Entries] = []
    by_row = list(dates.profile_entries(timeline))
    if events:
        by_row.append(events.for_all(timeline))
    if with_dates and timeline.kind.has_calendar:
        by_day += dates.calendar_entries(timeline)
    if with_dates and timeline.kind.region:
        by_day += holidays.holiday_entries(timeline)
        by_row += [holidays.hours_off_entries(timeline)] if timeline.step < DAY else []
    return by_day, by_row


def _renumbered(entries: Entries, places: dict[Column, int]) -> Ints:
    return np.array(list(map(places.__getitem__, entries.columns)), np.int64)[entries.places]


def _joined(entries: list[Entries], places: dict[Column, int]) -> tuple[Ints, Ints, Floats]:
    parts = [(each.times, _renumbered(each, places), each.values) for each in entries]
    times, columns, values = zip((np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)), *parts, strict=True)
    return np.concatenate(times), np.concatenate(columns), np.concatenate(values)


def _shared(
    timeline: Timeline, columns: list[Column], by_day: list[Entries], by_row: list[Entries], with_dates: bool
) -> Shared:
    """Entries go in blocks: one for each row, and before those, if a day has several rows, one for each day."""
    places, rows = {column: place for place, column in enumerate(columns)}, np.arange(timeline.length)
    families, durations = np.array([column.family for column in columns]), np.array([each.days for each in columns])
    blocks, entries, values = _joined(by_row, places)
    spans = np.column_stack([rows, rows + 1])
    if by_day:
        days, of_days, day_values = _joined(by_day, places)
        firsts, counts = timeline.rows_during(
            timeline.days * DAY, timeline.days * DAY + (DAY if timeline.step < DAY else 1)
        )
        if timeline.step < DAY:
            spans, blocks = np.vstack([np.column_stack([firsts, firsts + counts]), spans]), blocks + len(firsts)
        else:
            days = np.where(counts > 0, firsts, len(rows))[days]  # A day with no row goes in a block that is unused.
        if timeline.step > DAY:
            days, of_days, day_values = _averaged(timeline, days, of_days, day_values, durations)
        blocks, entries, values = np.append(days, blocks), np.append(of_days, entries), np.append(day_values, values)
    order = np.argsort(blocks.astype(np.min_scalar_type(len(spans))), kind="stable")
    offsets = offsets_of(np.bincount(blocks, minlength=len(spans)))

    lasts = np.maximum(durations, timeline.step_days) / timeline.knot_days
    roughness = 2 / np.maximum(lasts, 1)
    for family, of_one_knot in SMOOTH.items():
        roughness[families == family] = np.minimum(of_one_knot / lasts[families == family] ** 2, 2)
    has_days_off = timeline.kind.region and timeline.step_days <= 1
    return Shared(
        spans,
        offsets,
        entries[order] * WIDTH,
        values[order].astype(np.float32),
        *_split_rows(blocks, entries, values, (families[entries] == Family.MONTH) & (timeline.scale == 1)),
        timeline.knots,
        families,
        np.maximum(1 - lasts, 0),
        roughness,
        (families >= Family.YEAR) & (families != Family.PROFILE),
        np.flatnonzero(holidays.are_days_off(timeline, timeline.spans[0] // DAY)) if has_days_off else rows[:0],
        timeline.memory if with_dates else min(timeline.memory, max(timeline.year + 1, FEWEST_KEPT)),
        timeline.year,
    )


def _averaged(
    timeline: Timeline, rows: Ints, columns: Ints, values: Floats, durations: Floats
) -> tuple[Ints, Ints, Floats]:
    """Over each row's days. A column shorter than a row is 1 in a row that holds all of it."""
    (starts, ends), width = timeline.spans, len(durations)
    sums = np.bincount(rows * width + columns, values, timeline.length * width)[: timeline.length * width]
    rows, columns = np.divmod(cells := np.flatnonzero(sums), width)
    return rows, columns, sums[cells] / np.minimum(durations[columns], (ends - starts)[rows] / DAY)


def _split_rows(rows: Ints, columns: Ints, values: Floats, is_month: Mask) -> tuple[Ints, Floats]:
    """See `Matrix`. The entries of the months are in the order of their rows."""
    rows, columns, values = rows[is_month], columns[is_month], values[is_month]
    firsts = np.flatnonzero(np.diff(rows) == 0)
    return np.column_stack([rows[firsts], columns[firsts], columns[firsts + 1]]), values[firsts]


def _check_terms(count: int) -> None:
    if count > MOST_TERMS:
        raise ValueError(
            f"The categories and events make {count:,} terms; the limit is {MOST_TERMS:,}. "
            "Use fewer, or merge rare ones."
        )
