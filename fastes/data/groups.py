"""Groups of series: the columns that define them, and the sum of each group's histories.

A group column is constant within each series, and that value is the series' label.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, offsets_of
from fastes.base.checks import check_size
from fastes.base.errors import invalid
from fastes.data.addition import add_histories, add_launch_levels
from fastes.data.calendars.calendar import Calendar, out_of_step_message
from fastes.data.failures import Failures
from fastes.data.ids import as_column, cells_of, number_ids, run_heads
from fastes.data.panel import Panel
from fastes.data.placement import have_ended
from fastes.data.rows import Rows

Columns: TypeAlias = Hashable | Sequence[Hashable]
MOST_GUESSED = 0.2  # Of a sum's volume on a date. If more of it stands in for missing values, the sum is missing too.


def read_labels(column: pd.Series, rows: Rows, may_be_empty: bool) -> Any:
    """Each series' one value in a group column that the user named. A series that has several fails."""
    labels, mixed = _labels(column, rows)
    failed = rows.failures.among(mixed if may_be_empty else mixed | np.asarray(pd.isna(labels)))
    message = "has several values, or none, in the column {name!r}. Give each series one."
    rows.failures.add(failed, message, name=[column.name] * len(failed))
    return labels


def find_constant_columns(
    table: pd.DataFrame, names: Iterable[Hashable], rows: Rows
) -> tuple[dict[Hashable, Any], dict[Hashable, Ints]]:
    """The labels of those columns that are constant within every series; and for the others, a series that shows it."""
    constant, changing = {}, {}
    first_series = rows.source_rows(np.arange(rows.starts[0], rows.ends[0]))
    for name in names:
        with suppress(TypeError):  # Cells such as lists cannot be compared.
            if table[name].take(first_series).nunique() > 1:  # Most columns of numbers need no more than this.
                changing[name] = np.zeros(1, np.int64)
                continue
            labels, mixed = _labels(table[name], rows)
            if len(series := rows.failures.among(mixed)):
                changing[name] = series[:1]
            else:
                constant[name] = labels
    return constant, changing


def _labels(column: pd.Series, rows: Rows) -> tuple[Any, Mask]:
    """A value of each series, and whether it has another. Empty cells do not count."""
    cells = cells_of(column) if rows.source is None else cells_of(column).take(rows.source)
    heads = run_heads(cells)
    heads[rows.starts] = True
    places = np.flatnonzero(heads)
    codes, _ = pd.factorize(cells.take(places))
    places, codes = places[codes >= 0], codes[codes >= 0]
    firsts, ends = np.searchsorted(places, rows.starts), np.searchsorted(places, rows.ends)
    changes = np.append(0, np.cumsum(codes[1:] != codes[:-1]))  # Up to each run.
    chosen, mixed, filled = rows.starts.copy(), np.zeros(len(firsts), bool), ends > firsts
    chosen[filled], mixed[filled] = places[firsts[filled]], changes[ends[filled] - 1] > changes[firsts[filled]]
    return as_column(cells.take(chosen)), mixed


@dataclass(frozen=True)
class Grouping:
    labels: pd.DataFrame | None  # A row per group, in order; None for one group of everything.
    of_series: Ints

    @classmethod
    def of(cls, panel: Panel, by: Columns, argument: str = "by") -> "Grouping":
        """By id or group columns. Series with an empty cell there are a group of their own."""
        known, names = panel.labels, as_columns(by, argument)
        for name in names:
            if name in panel.changing:
                (series,) = ["the series"] if panel.ids is None else panel.failures.names(panel.changing[name])
                raise invalid(argument, f"names {name!r}, which changes within {series}. Give each series one value.")
            if name not in known:
                raise invalid(argument, f"names {name!r}, but the data's id and group columns are {list(known)}.")
        if not names:
            return cls(None, np.zeros(len(panel), np.int64))
        codes, labels = number_ids({name: cells_of(known[name]) for name in names})
        return cls(labels, codes)

    def __len__(self) -> int:
        return 1 if self.labels is None else len(self.labels)


def as_columns(columns: Columns, argument: str) -> list[Hashable]:
    names = columns if isinstance(columns, list | tuple | pd.Index) else [columns]
    if not all(isinstance(name, Hashable) for name in names):
        raise invalid(argument, f"must be the name of a column, or a list of them, not {columns!r}.")
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Timeline:
    """The dates of all the series that have not failed. The earliest is step 0."""

    calendar: Calendar  # With one rule.
    firsts: Ints  # By series. A failed one lies at the end, with no length.
    ends: Ints

    @classmethod
    def of(cls, panel: Panel) -> "Timeline":
        if len(odd := panel.failures.among(panel.calendar.out_of_step(panel.lengths * panel.failures.ok))):
            raise ValueError(f"Series {panel.failures.names(odd[:1])[0]} {out_of_step_message()}")
        rules, ok = panel.calendar.rules, panel.failures.ok
        positions = rules["first"] // np.maximum(rules["step"], 1)
        longest, earliest = np.argmax(panel.lengths * ok, keepdims=True), positions[ok].min()
        unbroken = panel.calendar[longest].skipping(np.zeros_like(longest), np.zeros_like(longest))
        calendar, firsts = unbroken.shifted(earliest - positions[longest]), positions - earliest
        ends = firsts + panel.lengths + rules["skipped"]
        return cls(calendar, np.where(ok, firsts, ends[ok].max()), np.where(ok, ends, ends[ok].max()))

    def __len__(self) -> int:
        return int(self.ends.max())

    @property
    def lags(self) -> Ints:
        """By how many steps each series ends before the last."""
        return len(self) - self.ends


def count_late_steps(panel: Panel, timeline: Timeline) -> Ints:
    """The steps that each series lacks at the table's end, if it is only late. 0 for one that has ended."""
    lags, offsets = timeline.lags, panel.offsets
    if not lags.any():
        return lags
    return lags * ~have_ended(panel.values, offsets[:-1], offsets[1:], lags, panel.calendar, panel.failures.ok)


def sum_groups(panel: Panel, grouping: Grouping) -> Panel:
    """Each group's history, up to the table's end. A series counts as zero before its first row and after its last.

    One that is only late has missing values there. Failed series are left out, and a group of nothing else fails.
    """
    return sum_levels(panel, grouping.of_series[None], grouping.labels)


def sum_levels(panel: Panel, memberships: Ints, labels: pd.DataFrame | None, launches: Ints | None = None) -> Panel:
    """The same for groups that overlap. `memberships` is by level and series: a row of the labels, or -1.

    With `launches`, the sums are like for like: before it began, a series counts with the mean of so many first steps.
    """
    timeline = Timeline.of(panel)
    firsts = np.full(1 if labels is None else len(labels), len(timeline))
    for groups in memberships:
        np.minimum.at(firsts, groups[groups >= 0], timeline.firsts[groups >= 0])
    offsets = offsets_of(len(timeline) - firsts)
    check_size("The sums", offsets[-1], "Make fewer of them.")
    totals, volumes, guessed = np.zeros((3, offsets[-1]))
    late = count_late_steps(panel, timeline)
    lengths = panel.lengths * panel.failures.ok
    for groups in memberships:
        counts, places = lengths * (groups >= 0), (offsets[:-1] - firsts)[groups]
        runs = panel.offsets[:-1], counts, late * (groups >= 0), places + timeline.firsts
        add_histories(panel.values, *runs, totals=totals, volumes=volumes, guessed=guessed)
        if launches is not None:
            add_launch_levels(panel.values, runs[0], counts, launches, offsets[groups], runs[3], totals=totals)
    totals[guessed > MOST_GUESSED * volumes] = np.nan

    failures = Failures(labels)
    failures.add(np.flatnonzero(firsts == len(timeline)), "has only series that failed.")
    calendar = timeline.calendar[np.zeros_like(firsts)].shifted(firsts)
    names = panel.names if labels is None else panel.names._replace(id=list(labels))
    return Panel(totals, offsets, calendar, labels, names, failures, np.zeros_like(firsts), panel.gaps)
