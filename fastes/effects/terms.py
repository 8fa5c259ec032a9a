"""Decide which terms a panel has, and lay them out on its past and its future."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of
from fastes.base.checks import check_size
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.data.runs import end_to_end
from fastes.effects import families, occasions
from fastes.effects.drivers import Drivers
from fastes.effects.events import event_entries
from fastes.effects.holidays import holiday_entries
from fastes.effects.laid import Laid
from fastes.effects.layout import NUMBER, TERM
from fastes.effects.occasions import Entries, Term
from fastes.effects.placing import Placed, PoolIndex
from fastes.effects.regressors import CategoryCounts, describe_number, sum_by_pool, survey
from fastes.effects.strays import without_strays
from fastes.effects.timelines import Timelines

MOST_TERMS = 2000


class RegressorSums(NamedTuple):
    """What the series of each pool show of the regressors."""

    numbers: list[dict[str, Floats]]
    categories: dict[Hashable, CategoryCounts]

    @classmethod
    def join(cls, parts: "list[RegressorSums]") -> "RegressorSums":
        by_column = zip(*(each.numbers for each in parts), strict=True)
        numbers = [{name: reduce(np.add, (each[name] for each in sums)) for name in sums[0]} for sums in by_column]
        names = parts[0].categories
        return cls(numbers, {name: CategoryCounts.join([each.categories[name] for each in parts]) for name in names})


@dataclass(frozen=True)
class Surveyed:
    """Placed series, with what each one's history shows of the regressors. The fields are those of `Terms`."""

    placed: Placed
    pool_index: PoolIndex | None
    pools: Ints
    columns: dict[Hashable, Floats]
    names: list[Hashable]
    surveys: list[Records]
    strays: Ints

    @classmethod
    def of(cls, placed: Placed, pool_index: PoolIndex | None = None) -> "Surveyed":
        panel = placed.panel
        columns, labels = past_columns(panel, placed.drivers.regressors), panel.past.categories if panel.past else {}
        names = [name for name in columns if name not in labels]
        _check_terms(len(panel), len(names) + sum(len(labels[name]) for name in columns if name in labels))
        surveys, strays = [], np.zeros((len(panel), len(names)), np.int64)
        for place, name in enumerate(names):
            seen = survey(panel.values, columns[name], panel.offsets)
            columns[name], strays[:, place] = without_strays(panel.values, columns[name], panel.offsets, seen)
            surveys.append(survey(panel.values, columns[name], panel.offsets) if strays[:, place].any() else seen)
        pools = placed.keys if pool_index is None else np.searchsorted(pool_index.keys, placed.keys)
        return cls(placed, pool_index, pools, columns, names, surveys, strays)

    @property
    def categories(self) -> dict[Hashable, pd.Index]:
        past = self.placed.panel.past
        return {name: past.categories[name] for name in self.columns if name not in self.names} if past else {}

    def sums(self) -> RegressorSums:
        offsets, count = self.placed.panel.offsets, len(self.pool_index.keys if self.pool_index else self.pools)
        categories = {
            name: CategoryCounts.of(self.columns[name], offsets, labels, self.pools, count)
            for name, labels in self.categories.items()
        }
        return RegressorSums([sum_by_pool(seen, self.pools, count) for seen in self.surveys], categories)


@dataclass(frozen=True)
class Terms:
    """Which terms there are, as a panel's history decides. The numbers come first, and then the sparse terms."""

    panel: Panel
    drivers: Drivers
    regions: Ints  # Each series' place among the codes, or -1.
    codes: list[str]
    pools: Ints  # Each series' pool, of those on its timeline. Without pooling, each has its own.
    pool_index: PoolIndex | None  # None without pooling.
    names: list[Hashable]  # Of the columns of numbers.
    surveys: list[Records]
    strays: Ints  # By series and column of numbers: the past values that were set aside as missing.
    usual: Mapping[Hashable, Floats]  # The category that has no effect, by column and series.
    sparse: list[Term]
    past: Laid

    @classmethod
    def of(cls, surveyed: Surveyed, sums: RegressorSums) -> "Terms":
        placed, pools, names = surveyed.placed, surveyed.pools, surveyed.names
        usual = {name: sums.categories[name].commonest(labels)[pools] for name, labels in surveyed.categories.items()}
        numbers, series = np.zeros((len(pools), len(names)), NUMBER), placed.series.copy()
        for place, seen in enumerate(surveyed.surveys):
            numbers[:, place] = describe_number(seen, pools, sums.numbers[place])
        if surveyed.pool_index:
            series["prior"] = pools
        bare = Laid(series, numbers, [], np.empty(0, TERM), np.empty(0, np.int64), np.empty(0, np.int64))
        where = placed.panel, placed.drivers, placed.regions, placed.codes, pools, surveyed.pool_index
        terms = cls(*where, names, surveyed.surveys, surveyed.strays, usual, [], bare)
        return terms.laid_out(placed.timelines, surveyed.columns)

    def laid_out(self, timelines: Timelines, columns: Mapping[Hashable, Floats]) -> "Terms":
        """With the sparse terms that the past brings too, and the rows of each. `columns` lie beside the values."""
        entries = list(self._entries(timelines, self.panel.offsets, columns))
        terms = replace(self, sparse=sorted({*self.sparse, *(term for each in entries for term in each.terms)}))
        _check_terms(len(self.panel), len(terms))
        return replace(terms, past=terms._laid(self.past.series, self.past.numbers, timelines, columns, entries))

    def widened(self, sparse: list[Term]) -> "Terms":
        """With these sparse terms, which include its own. The others have no rows."""
        _check_terms(len(self.panel), len(self.names) + len(sparse))
        (terms, _), own = _by_term(sparse, []), set(self.sparse)
        terms[[term in own for term in sparse]] = self.past.terms
        return replace(self, sparse=sparse, past=replace(self.past, terms=terms))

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
        if self.pool_index:
            return self.pool_index.spans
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
        slots = timelines.slots() if series["year"].any() or self.pool_index else np.zeros(1, np.int64)
        return Laid(series, numbers, [columns[name] for name in self.names], *_by_term(self.sparse, entries), slots)

    def _meets_new_events(self, entries: list[Entries], series: Records, horizon: int) -> Mask:
        meets, known = np.zeros(len(series), bool), set(self.sparse)
        for each in entries:
            is_new = np.array([term.family == families.EVENTS and term not in known for term in each.terms], bool)
            if len(rows := each.rows[is_new[each.places]]):
                firsts = series["date" if each.terms[0].by_date else "row"]
                meets |= np.searchsorted(rows, firsts) < np.searchsorted(rows, firsts + horizon)
        return meets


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
