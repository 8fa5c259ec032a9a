"""Merge the further columns of an extract, its covariates and groups, with those of a panel."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, offsets_of, owners, ranges
from fastes.data.covariates import Covariates
from fastes.data.dataframes import long_table
from fastes.data.failures import Failures
from fastes.data.groups import read_labels
from fastes.data.panel import Panel
from fastes.data.reading import as_codes
from fastes.data.rows import Rows

LONGEST_GAP = 10_000  # Steps between a series' end and a row of its plan, beyond which that row is no plan.


class Placed(NamedTuple):
    """Rows of an extract, and the series and step of each."""

    rows: Ints
    series: Ints
    steps: Ints

    def take(self, chosen: Mask) -> "Placed":
        return self if chosen.all() else Placed(*(each[chosen] for each in self))


def merged_groups(
    old: Panel, panel: Panel, sources: Ints, table: Any, rows: Rows, partners: Ints
) -> pd.DataFrame | None:
    """A series with a history keeps its groups. Any other has those of its rows, where they give one value."""
    if old.groups is None:
        return None
    picks = np.where(sources >= 0, sources, old.failures.ok.argmax())
    newcomers = np.flatnonzero(panel.lengths[partners] == 0)
    if not len(newcomers):
        return old.groups.take(picks).reset_index(drop=True)
    own = pd.DataFrame(index=newcomers)
    if isinstance(table, pd.DataFrame) and rows.names.target in table:
        table = long_table(table, [name for name in old.groups if name in table.index.names], "The new data")
        for name in old.groups.columns.intersection(table.columns):
            apart = replace(rows, failures=Failures(rows.ids))
            own[name] = pd.Series(read_labels(table[name], apart, may_be_empty=True))[apart.failures.ok]
    picks[partners[newcomers]] = len(old) + np.arange(len(newcomers))
    return pd.concat([old.groups, own]).take(picks).reset_index(drop=True)


def merged_covariates(
    old: Panel, panel: Panel, sources: Ints, firsts: Ints, table: Any, rows: Rows, placed: Placed
) -> tuple[Covariates | None, Covariates | None]:
    """The past and the future: the old ones, under the extract's cells that are not blank.

    Series `i` is the old series `sources[i]`, and starts at step `firsts[i]` of it.
    """
    if old.past is None:
        return None, None
    placed = placed.take(placed.steps < panel.lengths[placed.series] + LONGEST_GAP)
    had_history = (sources >= 0) & (old.lengths[sources] > 0)
    layers = [(old.past, -firsts)] + ([] if old.coming is None else [(old.coming, old.lengths[sources] - firsts)])
    earlier = [(layer, _rows_of(layer, sources, had_history, steps)) for layer, steps in layers]

    # Each series has one run of rows, through its past and on into its future.
    counts, everywhere = panel.lengths, [placed, *(each for _, each in earlier)]
    for each in everywhere:
        np.maximum.at(counts, each.series, each.steps + 1)
    offsets = offsets_of(counts)
    listed = np.zeros(offsets[-1], bool)
    for each in everywhere:
        listed[offsets[each.series] + each.steps] = True

    columns, categories = {}, dict[Hashable, pd.Index]()
    for name in old.past.columns:
        labels = old.past.categories.get(name)
        own = pd.Series([], dtype=float) if labels is None else pd.Series(labels, dtype="category")
        codes, new, known = as_codes(own.rename(name), table[name], "the new data")
        column = columns[name] = np.full(offsets[-1], np.nan)
        for layer, each in earlier:
            if name in layer.columns:
                column[offsets[each.series] + each.steps] = layer.columns[name][each.rows]
        if known is not None:
            categories[name], has_code = known, ~np.isnan(column)
            column[has_code] = codes[column[has_code].astype(np.int64)]
        cells = new[rows.source_rows(placed.rows)]
        column[(offsets[placed.series] + placed.steps)[~np.isnan(cells)]] = cells[~np.isnan(cells)]

    past = Covariates(columns, categories, offsets[:-1], panel.lengths)
    if old.coming is None:
        return past, None
    regressors = {name: columns[name] for name in old.coming.columns}
    return past, Covariates(regressors, categories, offsets[:-1], counts, listed).cut(panel.lengths, counts)


def _rows_of(layer: Covariates, sources: Ints, chosen: Mask, firsts: Ints) -> Placed:
    """The listed rows of the old series behind these new ones, from step `firsts` of those."""
    counts = layer.counts[sources] * chosen
    placed = Placed(ranges(layer.starts[sources], counts), owners(counts), ranges(firsts, counts))
    return placed if layer.listed is None else placed.take(layer.listed[placed.rows])
