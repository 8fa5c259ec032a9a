"""Lay out the terms of a panel's past or future for the kernels."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of
from fastes.base.checks import check_size
from fastes.compose.effects import occasions
from fastes.compose.effects.drivers import Drivers
from fastes.compose.effects.holidays import is_region
from fastes.compose.effects.layout import NUMBER, SERIES, TERM, Design
from fastes.compose.effects.occasions import Entries, Term
from fastes.compose.effects.regressors import describe_number, survey, usual_categories
from fastes.compose.effects.timelines import DAY, Timelines
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.data.pools import Pools
from fastes.data.runs import end_to_end
from fastes.smoothing.seasons import usable_period

MOST_TERMS = 2000
YEARS_KEPT, FEWEST_KEPT, MOST_KEPT = 5.2, 1000, 30_000  # What effects are learned from: years, within so many steps.
SIGNED = 0.1  # A series whose negative values are more than this share of its size in all lies around zero.
SHIFT = 1000.0  # Standard deviations by which such a series is raised. Its effects are then sums, to a thousandth.


@dataclass(frozen=True)
class Laid:
    """The terms on some rows of each series."""

    series: Records
    numbers: Records
    columns: list[Floats]
    terms: Records
    rows: Ints
    slots: Ints

    def task(self, first: int, last: int) -> Design:
        series = self.series[first:last].copy()
        begin, end = series["begin"][0], series["end"][-1]
        series["begin"], series["end"] = series["begin"] - begin, series["end"] - begin
        columns = np.array([column[begin:end] for column in self.columns]).reshape(len(self.columns), end - begin)
        return Design(series, self.numbers[first:last], columns, self.terms, self.rows, self.slots)

    def without_dates(self) -> "Laid":
        """With only the terms that differ from series to series."""
        series, terms = self.series.copy(), self.terms.copy()
        series["year"], terms["last"] = 0, np.where(terms["by_date"], terms["first"], terms["last"])
        return replace(self, series=series, terms=terms)


@dataclass(frozen=True)
class Terms:
    """Which terms there are, as a panel's history decides."""

    panel: Panel
    drivers: Drivers
    regions: tuple[Ints, list[str]]  # Each series' place among the codes, or -1.
    pools: Ints  # Each series' pool, of those on its timeline. Without pooling, each has its own.
    timelines: Timelines
    names: list[Hashable]  # Of the columns of numbers.
    surveys: list[Records]
    usual: Mapping[Hashable, Floats]  # By column of categories and series.
    sparse: list[Term]
    past: Laid

    @classmethod
    def of(cls, panel: Panel, drivers: Drivers, period: int | None, with_calendar: Mask) -> "Terms":
        regions = _regions(panel, drivers.holidays)
        timelines = Timelines.of(panel.calendar, panel.lengths, regions[0])
        series = _describe_series(panel, timelines, period, with_calendar, drivers.named or drivers.pool is not False)
        pools = np.arange(len(panel))
        if groups := Pools.of(panel, drivers.pool):
            keys = (groups.of_series * len(timelines) + timelines.of_series) * 2 + (series["shift"] != 0)
            series["prior"] = pools = np.unique(keys, return_inverse=True)[1]

        columns, labels = past_columns(panel, drivers.regressors), panel.past.categories if panel.past else {}
        names = [name for name in columns if name not in labels]
        check_terms(len(panel), len(names) + sum(len(labels[name]) for name in columns if name in labels))
        surveys = [survey(panel.values, columns[name], panel.offsets) for name in names]
        numbers = np.zeros((len(panel), len(names)), NUMBER)
        for place, seen in enumerate(surveys):
            numbers[:, place] = describe_number(seen, pools)
        usual = {
            name: usual_categories(columns[name], panel.offsets, len(labels[name]), pools)
            for name in columns
            if name in labels
        }

        empty = Laid(series, numbers, [], np.empty(0, TERM), np.empty(0, np.int64), np.empty(0, np.int64))
        terms = cls(panel, drivers, regions, pools, timelines, names, surveys, usual, [], empty)
        entries = list(terms._entries(timelines, panel.offsets, columns))
        terms = replace(terms, sparse=sorted({term for each in entries for term in each.terms}))
        check_terms(len(panel), len(names) + len(terms.sparse))
        return replace(terms, past=terms._laid(series, numbers, timelines, columns, entries))

    def __len__(self) -> int:
        return len(self.names) + len(self.sparse)

    def coming(self, future: Future) -> tuple[Laid, Mask]:
        """The future's terms, and the series for which it has a category or an event that no series has seen."""
        panel, counts = self.panel, np.full(len(self.panel), future.horizon)
        timelines, offsets = (
            Timelines.of(panel.calendar.shifted(panel.lengths), counts, self.regions[0]),
            offsets_of(counts),
        )
        series, numbers = self.past.series.copy(), self.past.numbers.copy()
        series["begin"], series["end"], series["row"], series["date"] = (
            offsets[:-1],
            offsets[1:],
            offsets[:-1],
            timelines.firsts,
        )
        for place, seen in enumerate(self.surveys):
            known = np.where(numbers["in_logs"][:, place], seen["last"] > 0, seen["known"] > 0)
            numbers["before"][known, place] = seen["last"][known]
        columns = {name: future.covariates[name].ravel() for name in self.drivers.regressors}
        entries = list(self._entries(timelines, offsets, columns))
        return self._laid(series, numbers, timelines, columns, entries), self._meets_strangers(
            entries, timelines, future.horizon
        )

    def _entries(self, timelines: Timelines, offsets: Ints, columns: Mapping[Hashable, Floats]) -> Iterator[Entries]:
        panel = self.panel
        for name, usual in self.usual.items():
            assert panel.past is not None
            yield occasions.categories(name, panel.past.categories[name], columns[name], usual.repeat(np.diff(offsets)))
        if self.drivers.events is not None:
            yield from occasions.events(self.drivers.events, panel, timelines, offsets)
        if self.drivers.holidays is not None:
            yield from occasions.holidays(timelines, self.regions[1])
        if self.past.series["month_days"].any():
            yield occasions.month_days(timelines)

    def _laid(
        self,
        series: Records,
        numbers: Records,
        timelines: Timelines,
        columns: Mapping[Hashable, Floats],
        entries: list[Entries],
    ) -> Laid:
        known, count = {term: number for number, term in enumerate(self.sparse)}, len(self.sparse)
        numbered = [
            np.array([known.get(term, count) for term in each.terms], np.int16)[each.places] for each in entries
        ]
        owners = np.concatenate([np.empty(0, np.int16), *numbered])
        rows = np.concatenate([np.empty(0, np.int64), *(each.rows for each in entries)])[
            np.argsort(owners, kind="stable")
        ]
        terms, offsets = np.empty(count, TERM), offsets_of(np.bincount(owners, minlength=count)[:count])
        terms["first"], terms["last"] = offsets[:-1], offsets[1:]
        terms["family"], terms["by_date"] = (
            [term.family for term in self.sparse],
            [term.by_date for term in self.sparse],
        )
        slots = timelines.slots() if series["year"].any() else np.zeros(1, np.int64)
        return Laid(series, numbers, [columns[name] for name in self.names], terms, rows, slots)

    def _meets_strangers(self, entries: list[Entries], timelines: Timelines, horizon: int) -> Mask:
        meets, known = np.zeros(len(self.panel), bool), set(self.sparse)
        for each in entries:
            is_new = np.array([term.family == occasions.EVENTS and term not in known for term in each.terms], bool)
            if len(rows := each.rows[is_new[each.places]]):
                firsts = timelines.firsts if each.terms[0].by_date else np.arange(len(meets)) * horizon
                meets |= np.searchsorted(rows, firsts) < np.searchsorted(rows, firsts + horizon)
        return meets


def past_columns(panel: Panel, names: tuple[Hashable, ...]) -> dict[Hashable, Floats]:
    """Beside the panel's values."""
    past = panel.past
    return {name: end_to_end(past.columns[name], past.starts, panel.lengths) for name in names} if past else {}


def check_terms(series: int, terms: int) -> None:
    if terms > MOST_TERMS:
        raise ValueError(
            f"The regressors, holidays and events make {terms:,} terms; the limit is {MOST_TERMS:,}. Each category, "
            "and each day around a holiday or an event, is one. Use fewer, or merge rare ones."
        )
    check_size("The effects", 4 * series * terms, "Forecast fewer series at a time, or use fewer terms.")


def cells_per_year(panel: Panel) -> Ints:
    """Days, weeks or periods; 0 where the dates show no year."""
    calendar = panel.calendar
    if not calendar.has_dates:
        return np.zeros(len(panel), np.int64)
    steps, periods, long_periods = calendar.seconds(), calendar.periods(), calendar.long_periods()
    days_a_week = np.where(steps < DAY, np.ceil(long_periods / periods), periods)
    return np.where(steps <= DAY, np.rint(days_a_week.clip(0, 7) * 365.25 / 7), periods * (periods > 1)).astype(
        np.int64
    )


def _regions(panel: Panel, holidays: Hashable) -> tuple[Ints, list[str]]:
    if holidays is None:
        return np.full(len(panel), -1), []
    if not panel.calendar.has_dates:
        raise ValueError("holidays need dates, but the times are whole numbers. Convert them, or use events=.")
    if panel.groups is None or holidays not in panel.groups:
        return np.zeros(len(panel), np.int64), [str(holidays)]
    places, codes = pd.factorize(panel.groups[holidays])
    places = np.where(np.array([*map(is_region, codes), False])[places], places, -1)
    unknown = panel.failures.among(places < 0)
    message = 'has the holidays {code!r}, which is no code of the holidays package. Use one such as "US" or "DE-BY".'
    panel.failures.add(unknown, message, code=panel.groups[holidays].take(unknown))
    return places, list(codes)


def _describe_series(
    panel: Panel, timelines: Timelines, period: int | None, with_calendar: Mask, has_terms: bool
) -> Records:
    series, lengths, steps = np.zeros(len(panel), SERIES), panel.lengths, timelines.steps[timelines.of_series]
    series["begin"], series["end"], series["row"] = panel.offsets[:-1], panel.offsets[1:], panel.offsets[:-1]
    series["date"], year, is_daily = timelines.firsts, cells_per_year(panel), (steps <= DAY) & panel.calendar.has_dates
    series["year"], series["month_days"] = year * with_calendar, is_daily & with_calendar

    own, weekly = panel.periods(period), np.where(steps < DAY, panel.calendar.long_periods(), 0)
    # A profile leaves the terms too little unless it has three turns. A year of weeks is slow enough for the level.
    profile = np.maximum(usable_period(2 * lengths // 3, own), usable_period(2 * lengths // 3, weekly))
    series["period"] = np.where(is_daily | (own <= 24), profile, 1)
    per_day = np.where(is_daily & (steps < DAY), panel.calendar.periods(), 1)
    series["span"] = np.where(is_daily, np.where(per_day > 1, 14 * per_day, 21), 10)
    memory = np.clip(YEARS_KEPT * year * per_day, FEWEST_KEPT, MOST_KEPT)
    series["memory"] = memory * (panel.failures.ok & (with_calendar | has_terms))

    series["unit"] = 1
    if len(signed := np.flatnonzero(~panel.never_negative())):
        lengths, values = lengths[signed], end_to_end(panel.values, panel.offsets[signed], lengths[signed])
        offsets = offsets_of(lengths)
        seen, sizes = survey(values, values, offsets), survey(values, np.abs(values), offsets)["mean"]
        is_signed = (sizes - seen["mean"] > 2 * SIGNED * sizes) & (seen["variance"] > 0)
        series["shift"][signed] = np.where(is_signed, SHIFT * np.sqrt(seen["variance"]) - seen["mean"], 0)
        series["unit"][signed] = np.where(is_signed, 2 / SHIFT, 1)
    return series
