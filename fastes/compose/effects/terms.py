"""Decide which terms a panel has, and lay them out on its past and its future."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of
from fastes.base.checks import check_size
from fastes.compose.effects import families, occasions
from fastes.compose.effects.company import Company
from fastes.compose.effects.drivers import Drivers
from fastes.compose.effects.events import event_entries
from fastes.compose.effects.holidays import holiday_entries, regions_of
from fastes.compose.effects.laid import Laid
from fastes.compose.effects.layout import NUMBER, TERM
from fastes.compose.effects.occasions import Entries, Term
from fastes.compose.effects.regressors import describe_number, survey, usual_categories
from fastes.compose.effects.series import describe_series
from fastes.compose.effects.strays import without_strays
from fastes.compose.effects.timelines import Timelines
from fastes.data import whole
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.data.pools import Pools
from fastes.data.runs import end_to_end

MOST_TERMS = 2000


@dataclass(frozen=True)
class Terms:
    """Which terms there are, as a panel's history decides. The numbers come first, and then the sparse terms."""

    panel: Panel
    drivers: Drivers
    regions: Ints  # Each series' place among the codes, or -1.
    codes: list[str]
    pools: Ints  # Each series' pool, of those on its timeline. Without pooling, each has its own.
    company: Company | None  # None without pooling.
    names: list[Hashable]  # Of the columns of numbers.
    surveys: list[Records]
    strays: Ints  # By series and column of numbers: the past values that were set aside as missing.
    usual: Mapping[Hashable, Floats]  # The category that has no effect, by column and series.
    sparse: list[Term]
    past: Laid

    @classmethod
    def of(cls, panel: Panel, drivers: Drivers, period: int | None, with_calendar: Mask) -> "Terms":
        with whole.aside() if drivers.pool is False else nullcontext():  # Another method of a backtest may pool.
            return cls._of(panel, drivers, period, with_calendar)

    @classmethod
    def _of(cls, panel: Panel, drivers: Drivers, period: int | None, with_calendar: Mask) -> "Terms":
        regions, codes = regions_of(panel, drivers.holidays)
        if whole.splits_pools():
            regions, codes = _among_all_regions(regions, codes)
        groups = Pools.of(panel, drivers.pool)
        timelines = (Timelines.for_pools if groups else Timelines.of)(panel.calendar, panel.lengths, regions)
        series = describe_series(panel, timelines, period, with_calendar, drivers.named or drivers.pool is not False)
        pools, company = np.arange(len(panel)), None
        if groups:
            keys = (groups.of_series * len(timelines) + timelines.of_series) * 2 + (series["shift"] != 0)
            pools, company = Company.of(keys, series["date"], panel.lengths)
            series["prior"] = pools
        count = len(company.firsts) if company else len(panel)

        columns, labels = past_columns(panel, drivers.regressors), panel.past.categories if panel.past else {}
        sizes = {name: len(labels[name]) for name in columns if name in labels}
        names = [name for name in columns if name not in sizes]
        _check_terms(len(panel), len(names) + sum(sizes.values()))
        usual = {name: usual_categories(columns[name], panel.offsets, labels[name], pools, count) for name in sizes}
        surveys, strays = [], np.zeros((len(panel), len(names)), np.int64)
        for place, name in enumerate(names):
            seen = survey(panel.values, columns[name], panel.offsets)
            columns[name], strays[:, place] = without_strays(panel.values, columns[name], panel.offsets, seen)
            surveys.append(survey(panel.values, columns[name], panel.offsets) if strays[:, place].any() else seen)
        numbers = np.zeros((len(panel), len(names)), NUMBER)
        for place, seen in enumerate(surveys):
            numbers[:, place] = whole.together(describe_number, seen, pools, count)

        bare = Laid(series, numbers, [], np.empty(0, TERM), np.empty(0, np.int64), np.empty(0, np.int64))
        terms = cls(panel, drivers, regions, codes, pools, company, names, surveys, strays, usual, [], bare)
        return terms.laid_out(timelines, columns)

    def laid_out(self, timelines: Timelines, columns: Mapping[Hashable, Floats]) -> "Terms":
        """With the sparse terms that the past brings too, and the rows of each. `columns` lie beside the values."""
        entries = list(self._entries(timelines, self.panel.offsets, columns))
        sparse = {*self.sparse, *(term for each in entries for term in each.terms)}
        terms = replace(self, sparse=whole.union("terms", sparse) if whole.splits_pools() else sorted(sparse))
        _check_terms(len(self.panel), len(terms))
        return replace(terms, past=terms._laid(self.past.series, self.past.numbers, timelines, columns, entries))

    def __len__(self) -> int:
        return len(self.names) + len(self.sparse)

    def coming(self, future: Future) -> tuple[Laid, Mask]:
        """The future's terms, and the series for which it has an event that no series has seen."""
        panel, counts = self.panel, np.full(len(self.panel), future.horizon)
        timelines = Timelines.of(panel.calendar.shifted(panel.lengths), counts, self.regions)
        offsets, series, numbers = offsets_of(counts), self.past.series.copy(), self.past.numbers.copy()
        series["begin"] = series["row"] = offsets[:-1]
        series["end"], series["date"] = offsets[1:], timelines.firsts
        for place, seen in enumerate(self.surveys):
            known = np.where(numbers["in_logs"][:, place], seen["last"] > 0, seen["known"] > 0)
            numbers["before"][known, place] = seen["last"][known]
        columns = {name: future.covariates[name].ravel() for name in self.drivers.regressors}
        entries = list(self._entries(timelines, offsets, columns))
        laid = self._laid(series, numbers, timelines, columns, entries)
        return laid, self._meets_new_events(entries, series, future.horizon)

    def pool_dates(self) -> tuple[Ints, Ints]:
        """For each pool, the first row of the timelines that any of its series has, and the row after the last."""
        if self.company:
            return self.company.firsts, self.company.lasts
        return self.past.series["date"], self.past.series["date"] + self.panel.lengths

    def _entries(self, timelines: Timelines, offsets: Ints, columns: Mapping[Hashable, Floats]) -> Iterator[Entries]:
        panel = self.panel
        for name, usual in self.usual.items():
            assert panel.past is not None
            labels, column = panel.past.categories[name], self.drivers.regressors.index(name)
            yield occasions.categories(name, column, labels, columns[name], usual.repeat(np.diff(offsets)))
        if self.drivers.events is not None:
            yield from event_entries(self.drivers.events, panel, timelines, offsets)
        if self.drivers.holidays is not None:
            yield from holiday_entries(timelines, self.codes)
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
        slots = timelines.slots() if series["year"].any() or whole.splits_pools() else np.zeros(1, np.int64)
        return Laid(series, numbers, [columns[name] for name in self.names], *_by_term(self.sparse, entries), slots)

    def _meets_new_events(self, entries: list[Entries], series: Records, horizon: int) -> Mask:
        meets, known = np.zeros(len(series), bool), set(self.sparse)
        for each in entries:
            is_new = np.array([term.family == families.EVENTS and term not in known for term in each.terms], bool)
            if len(rows := each.rows[is_new[each.places]]):
                firsts = series["date" if each.terms[0].by_date else "row"]
                meets |= np.searchsorted(rows, firsts) < np.searchsorted(rows, firsts + horizon)
        return meets


def _among_all_regions(regions: Ints, codes: list[str]) -> tuple[Ints, list[str]]:
    known = whole.union("regions", map(str, codes))
    return np.array([*(known.index(str(code)) for code in codes), -1])[regions], known


def past_columns(panel: Panel, names: tuple[Hashable, ...]) -> dict[Hashable, Floats]:
    """Beside the panel's values."""
    past = panel.past
    return {name: end_to_end(past.columns[name], past.starts, panel.lengths) for name in names} if past else {}


def _by_term(sparse: list[Term], entries: list[Entries]) -> tuple[Records, Ints]:
    """A `TERM` for each, and the rows that those index. The rows of any other term come last, and belong to none."""
    numbers, count = {term: number for number, term in enumerate(sparse)}, len(sparse)
    parts = [np.array([numbers.get(term, count) for term in each.terms], np.int16)[each.places] for each in entries]
    owners = np.concatenate([np.empty(0, np.int16), *parts])
    rows = np.concatenate([np.empty(0, np.int64), *(each.rows for each in entries)])

    terms, offsets = np.empty(count, TERM), offsets_of(np.bincount(owners, minlength=count)[:count])
    terms["first"], terms["last"] = offsets[:-1], offsets[1:]
    for field in "family", "column", "by_date":
        terms[field] = [getattr(term, field) for term in sparse]
    return terms, rows[np.argsort(owners, kind="stable")]


def _check_terms(series: int, terms: int) -> None:
    if terms > MOST_TERMS:
        raise ValueError(
            f"The regressors, holidays and events make {terms:,} terms; the limit is {MOST_TERMS:,}. Each category, "
            "and each day around a holiday or an event, is one. Use fewer, or merge rare ones."
        )
    check_size("The effects", 4 * series * terms, "Forecast fewer series at a time, or use fewer terms.")
