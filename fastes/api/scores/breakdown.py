"""`accuracy(by=)`: find each named column, and put every forecast row in its group."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.api.scores.histories import History, steps_ahead
from fastes.api.scores.lineup import Actuals, Lineup, partners
from fastes.base.arrays import Ints
from fastes.base.errors import invalid
from fastes.data.foreign import column_names
from fastes.data.ids import as_column, cells_of, numbered
from fastes.data.labels import other_labels

LAG = "lag"


class Breakdown(NamedTuple):
    labels: pd.DataFrame | None  # A row per group, in order; None for one group of everything.
    of_rows: Ints


class Column(NamedTuple):
    """Row i of a lineup has cells[places[i]], or no value if that place is -1."""

    cells: Any
    places: Ints

    def in_order(self) -> "Column":
        """With each distinct cell once, sorted, and then an empty one if a row needs it."""
        codes, distinct = pd.factorize(self.cells, sort=True)
        places = np.append(codes, -1)[self.places]
        if (places >= 0).all():
            return Column(distinct, places)
        cells = pd.api.extensions.take(distinct, np.append(np.arange(len(distinct)), -1), allow_fill=True)
        return Column(cells, np.where(places < 0, len(distinct), places))


def break_down(
    by: list[Hashable], lineup: Lineup, histories: Sequence[History], actuals: Actuals, actual: Any
) -> Breakdown:
    """Rows with no value in a column are a group of their own."""
    if not by:
        return Breakdown(None, np.zeros(len(lineup), np.int64))
    columns = {name: _column(name, lineup, histories, actuals, actual).in_order() for name in by}
    of_rows, places = numbered({name: column.places for name, column in columns.items()})
    labels = {name: as_column(column.cells.take(places[name].to_numpy())) for name, column in columns.items()}
    return Breakdown(pd.DataFrame(labels), of_rows)


def _column(name: Hashable, lineup: Lineup, histories: Sequence[History], actuals: Actuals, actual: Any) -> Column:
    if lineup.ids is not None and name in lineup.ids:
        return Column(cells_of(lineup.ids[name]), lineup.series)
    if name in lineup.table:
        return Column(cells_of(lineup.table[name]), lineup.source)
    if name == LAG:
        ahead = steps_ahead(histories, lineup, actuals.values)
        return Column(np.arange(ahead.max() + 1), ahead)
    if knowing := [history for history in histories if name in history.panel.labels]:
        return _of_histories(name, lineup, knowing)
    if name in column_names(actual) and actuals.rows and actuals.places is not None:
        rows, places = actuals.rows, actuals.places
        if constant := other_labels(actual, [name], rows)[0]:  # So that it also covers the dates that have no row.
            return Column(cells_of(constant[name]), partners(lineup.ids, rows.ids, "the actuals")[lineup.series])
        return Column(cells_of(actual[name]), np.where(places < 0, -1, rows.source_rows(places)))
    if any(name in history.columns for history in histories):
        raise invalid("by", f"names {name!r}, which changes within a series. Pass actuals that have that column.")
    known = [*lineup.table.select_dtypes(exclude="float"), LAG, *column_names(actual)]
    known += [each for history in histories for each in history.panel.labels]
    choices = [each for each in dict.fromkeys(known) if each != lineup.names.target]
    raise invalid("by", f"names {name!r}, which neither the forecast nor its data has. Choose from {choices}.")


def _of_histories(name: Hashable, lineup: Lineup, histories: list[History]) -> Column:
    """Where several have a series, the last one tells its group."""
    places, columns, count = np.full(lineup.series[-1] + 1, -1), [], 0
    for panel in (history.panel for history in histories):
        own = partners(lineup.ids, panel.ids, "its data")
        places = np.where(own < 0, places, count + own)
        columns.append(panel.labels[name])
        count += len(panel)
    return Column(cells_of(pd.concat(columns)), places[lineup.series])
