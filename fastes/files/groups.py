"""The columns that describe a series, as text: those that the caller names, and all that are constant within each."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError

from .advice import setting
from .cells import TOTAL, Coded, combine, fold, texts
from .kept import or_none, spelled_alike
from .layout import Layout, Request
from .series import VALUE_NAME, Columns, complete_ids, find_ids

Ids = dict[int, Coded]


def find_ids_among_groups(body: pd.DataFrame, time: Coded, layout: Layout, columns: Columns, request: Request) -> Ids:
    """A named group is part of the id only where the series cannot be told apart without it."""
    groups = [column for column, keyword in layout.kept.values() if keyword == "groups"]
    if not groups or request.id_col:
        return complete_ids(find_ids(body, time, layout, columns), body, layout, request)
    with suppress(OptionError):  # If the groups do not settle it, it is raised again below.
        attempt = replace(request, notes=[])
        ids = complete_ids(find_ids(body, time, layout, columns), body, layout, attempt)
        if _suffice(ids, groups, body, time):
            request.notes.extend(attempt.notes)
            return ids
    widened = columns._replace(labels=sorted({*columns.labels, *groups}))
    ids = complete_ids(find_ids(body, time, layout, widened), body, layout, request)
    if not _suffice(ids, groups, body, time):  # Its series would pass for rows of a log.
        raise OptionError(
            f"The series cannot be told apart without {layout.listed(groups)}. "
            f"Name every column of the id, that too, with {setting('id_col')}.",
            "id_col",
        )
    return ids


def _suffice(ids: Ids, groups: list[int], body: pd.DataFrame, time: Coded) -> bool:
    if (distinct := combine([time, *ids.values()]).max() + 1) == len(body):
        return True
    return combine([time, *ids.values(), *(texts(body[column]).filled_down() for column in groups)]).max() < distinct


def series_of(body: pd.DataFrame, ids: Ids) -> np.ndarray:
    return combine(list(ids.values())) if ids else np.zeros(len(body), np.int64)


def group(column: Coded, name: str, series: np.ndarray, request: Request, may_be_merged: bool = True) -> Coded:
    """An empty cell takes its series' group, or else the one above where most are empty, as under merged cells."""
    if not (blank := column.where("")).any():
        return column
    codes = pd.Series(column.codes).mask(blank).groupby(series).transform("first").to_numpy()
    column = Coded(np.where(blank & ~np.isnan(codes), codes, column.codes).astype(np.int64), column.labels)
    if may_be_merged and column.where("").any() and not blank[0] and 2 * column.where("").sum() >= len(blank):
        request.notes.append(f"Empty cells in column {name!r} took the group above them.")
        column = column.filled_down()
    return column


def possible_codes(layout: Layout, columns: Columns) -> set[int]:
    """The columns of numbers that may describe the series. They must be read as text, or 007 would become 7."""
    if columns.targets or len(columns.numbers) > 1:
        values = columns.targets or layout.named(f"y|{VALUE_NAME.pattern}", columns.numbers)
        if values or columns.ids or columns.labels:
            return set(columns.numbers) - set(values)
    return set()


def descriptions(
    body: pd.DataFrame, ids: Ids, values: list[int], layout: Layout, request: Request
) -> dict[int, np.ndarray]:
    """Each row's text in the columns that are kept without being named.

    The parts of a joined id are, if one is a named group. With `describe`, so are all that describe the series.
    """
    named = {column for column, keyword in layout.kept.values() if keyword == "groups"}
    found = dict(ids) if len(ids) > 1 and (request.describe or named & set(ids)) else {}
    if request.describe:
        series = series_of(body, ids)
        firsts = np.unique(series, return_index=True)[1]
        taken = {*ids, *values, *layout.time, *layout.kept_columns(), *layout.unnamed, *_summaries(layout)}
        for column in (column for column in range(len(layout.names)) if column not in taken):
            if (cells := _description(texts(body[column]), series, firsts)) is not None:
                # A pivot table merges cells only left of its items. Further right, a few cells are remarks.
                found[column] = group(cells, layout.names[column], series, request, column < max(ids, default=0))
    spare = set(found) - set(layout.kept_columns()) - set(layout.named("unique_id|ds|y", list(found)))
    return {column: or_none(found[column]) for column in sorted(spare)}


def _summaries(layout: Layout) -> list[int]:
    """The numbers that sum up a row: totals, and whatever follows the periods, such as a mean or a share."""
    last_period = max(layout.periods, default=len(layout.names))
    return [column for column in layout.numeric() if column > last_period or TOTAL.search(fold(layout.names[column]))]


def _description(cells: Coded, series: np.ndarray, firsts: np.ndarray) -> Coded | None:
    """The column if it describes the series, as it is or once slips of letter case and accents are mended."""
    if _describes(cells, series, firsts):
        return cells
    if len(cells.labels) > 2 * len(firsts) + 1:  # Too many to be slips.
        return None
    cells = spelled_alike(cells)
    return cells if _describes(cells, series, firsts) else None


def _describes(cells: Coded, series: np.ndarray, firsts: np.ndarray) -> bool:
    """No series has two texts, and they are not remarks on a few dates: they are on most rows, or on the first."""
    filled = ~cells.where("")
    code_of = np.full(len(firsts), -1)
    code_of[series[filled]] = cells.codes[filled]
    if not filled.any() or (code_of[series[filled]] != cells.codes[filled]).any():
        return False
    has_text = code_of >= 0
    return bool(2 * filled.sum() > has_text[series].sum() or filled[firsts[has_text]].all())
