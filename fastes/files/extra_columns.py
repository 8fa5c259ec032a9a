"""Read the columns that are kept beside the ids, dates and values.

Regressors become numbers, flags or categories, and flags become 1 and 0. Groups are text, and so are descriptions:
the columns that nobody named, but that are constant within each series.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError
from fastes.files.cells import (
    Factor,
    blanks_to_none,
    combine_codes,
    factorize_text,
    fold,
    mentions_total,
    quote_some,
    unify_spelling,
)
from fastes.files.column_roles import Ids
from fastes.files.layout import Layout
from fastes.files.numbers import DASHES, is_missing, parse_number, parse_numbers
from fastes.files.request import Request, name_option

RegressorKind = Literal["flag", "number", "category"]

YES = {"1", "x", "y", "yes", "t", "true", "on", "j", "ja", "wahr", "oui", "vrai", "si", "sim", "verdadero", "vero"}
YES |= {"waar", "verdadeiro", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"}
NO = {"0", "n", "no", "f", "false", "off", "nein", "falsch", "non", "faux", "nao", "falso", "nee", "onwaar"}


class ExtraColumn(NamedTuple):
    position: int  # in the sheet
    values: np.ndarray  # for each row of the body


def check_extra_columns(layout: Layout, request: Request, values: list[int]) -> None:
    """Refuse extra columns that this layout cannot have."""
    for name, (column, keyword) in layout.extras.items():
        if column in values or [column] == layout.time or name in ("unique_id", "ds", "y"):
            raise OptionError(
                f"{name_option(keyword)} names {name!r}, which stands for the ids, dates or values. "
                "Name another column.",
                keyword,
            )
        if layout.periods and keyword != "groups":
            raise OptionError(
                f"The file has a column per period, so {name!r} cannot change with the date, as {name_option(keyword)} "
                "needs. Save it with a row for each series and date.",
                keyword,
            )
        if not layout.periods and len(values) > 1 and keyword == "groups":
            raise OptionError(
                f"The columns {layout.quote_names(values)} are a series each, so {name!r} cannot give their groups. If "
                f"only one holds the values, name it with {name_option('target_col')}. If {name!r} "
                f"names the series, say so with {name_option('id_col')}.",
                keyword,
            )
    if layout.extras and not layout.periods and len(values) > 1 and request.target_col is None:
        request.notes.append(
            f"The columns {layout.quote_names(values)} were read as a series each. "
            f"If only one holds the values, name it with {name_option('target_col')}."
        )


def read_extra_columns(
    body: pd.DataFrame, ids: Ids, values: list[int], layout: Layout, request: Request, delimiter: str | None
) -> dict[str, ExtraColumn]:
    """The extra columns by name: first those that the caller names or offers, and then the descriptions."""
    can_have_groups = bool(layout.periods) or len(values) == 1
    if can_have_groups:
        for name in set(request.offered) - {"unique_id", "ds", "y"}:
            for column in set(layout.lookup(name)) - {*values, *layout.time, *layout.extra_columns()}:
                layout.extras[name] = column, "groups"
    extras = {}
    for name, (column, keyword) in layout.extras.items():
        if keyword == "regressors":
            cells = parse_regressor(body[column], name, request, delimiter)
        elif keyword == "flags":
            cells = _parse_flag(body[column], name, request, delimiter)
        elif column in ids:
            cells = blanks_to_none(ids[column])
        else:
            cells = blanks_to_none(_fill_group(factorize_text(body[column]), name, _number_series(body, ids), request))
        extras[name] = ExtraColumn(column, cells)
    if can_have_groups:
        for column, cells in _find_descriptions(body, ids, values, layout, request).items():
            extras.setdefault(layout.names[column], ExtraColumn(column, cells))
    return extras


def parse_regressor(
    cells: pd.Series, name: str, request: Request, delimiter: str | None, kind: RegressorKind | None = None
) -> Any:
    """Floats for numbers and flags, and text for categories. Without a `kind`, the cells tell it."""
    if cells.dtype.kind in "fiu" and kind != "category":
        values = cells.to_numpy(np.float64, na_value=np.nan)
        empty = np.isnan(values)
    else:
        column = factorize_text(cells)
        kind, empty = kind or _infer_kind(column.labels.tolist()), column.is_blank()
        if kind == "category":
            return blanks_to_none(unify_spelling(column))
        values = _parse_numbers_or_unknown(
            _flags_to_digits(column, cells) if kind == "flag" else cells, name, request, delimiter
        )
    if not empty.any():
        return values
    if (values[~np.isnan(values)] == 1).all() and kind != "number":  # Only the rows that have the flag are marked.
        return np.where(empty, 0.0, values)
    request.notes.append(f"Empty cells in column {name!r} were read as unknown. If they mean none, fill in 0.")
    return values


def regressor_kind(column: pd.Series) -> RegressorKind:
    """The kind of a column that `parse_regressor` has read, for reading its future alike."""
    if column.dtype.kind != "f":
        return "category"
    return "flag" if column.dropna().isin((0, 1)).all() else "number"


def _infer_kind(labels: list[str]) -> RegressorKind:
    folded = set(map(fold, labels))
    # X beside Y, or N beside F, are two categories, not two spellings of one answer.
    letters = max(sum(len(text) == 1 and text.isalpha() for text in folded & side) for side in (YES, NO))
    if letters < 2 and all(text in YES or text in NO or is_missing(text) for text in folded):
        return "flag"
    words = sum(map(_is_word, folded))
    return "number" if not words or sum(bool(parse_number(text)) for text in folded) > words else "category"


def _parse_flag(cells: pd.Series, name: str, request: Request, delimiter: str | None) -> np.ndarray:
    """A column in which an empty cell means no."""
    column = factorize_text(cells)
    if words := [text for text in column.labels if _is_word(text) and fold(text) not in YES | NO]:
        raise ValueError(f"The column {name!r} must hold flags, such as yes, x or 1, but it has {quote_some(words)}.")
    return np.nan_to_num(_parse_numbers_or_unknown(_flags_to_digits(column, cells), name, request, delimiter))


def _is_word(text: str) -> bool:
    return not parse_number(text) and not is_missing(text)


def _flags_to_digits(column: Factor, cells: pd.Series) -> pd.Series:
    digits = dict.fromkeys(YES, "1") | dict.fromkeys(NO | DASHES | {"none"}, "0")
    labels = np.array([digits.get(fold(text), text) for text in column.labels], object)
    return pd.Series(labels[column.codes], cells.index, object)


def _parse_numbers_or_unknown(cells: pd.Series, name: str, request: Request, delimiter: str | None) -> np.ndarray:
    """Floats. A stray word is read as unknown, so that it stops no other series."""
    values = parse_numbers(cells, request.decimal, delimiter, request.notes)
    if values.dtype == object:
        words = np.array([isinstance(value, str) for value in values])
        request.notes.append(
            f"Column {name!r} holds numbers or flags, so {quote_some(pd.unique(values[words]))} "
            f"was read as unknown, first in row {cells.index[words][0] + 1}."
        )
        values[words] = np.nan
    return values.astype(np.float64, copy=False)


def _number_series(body: pd.DataFrame, ids: Ids) -> np.ndarray:
    """The number of each row's series."""
    return combine_codes(list(ids.values())) if ids else np.zeros(len(body), np.int64)


def _fill_group(column: Factor, name: str, series: np.ndarray, request: Request, may_be_merged: bool = True) -> Factor:
    """An empty cell takes its series' group, or else the one above where most are empty, as under merged cells."""
    if not (blank := column.is_blank()).any():
        return column
    codes = pd.Series(column.codes).mask(blank).groupby(series).transform("first").to_numpy()
    column = Factor(np.where(blank & ~np.isnan(codes), codes, column.codes).astype(np.int64), column.labels)
    if may_be_merged and column.is_blank().any() and not blank[0] and 2 * column.is_blank().sum() >= len(blank):
        request.notes.append(f"Empty cells in column {name!r} took the group above them.")
        column = column.fill_down()
    return column


def _find_descriptions(
    body: pd.DataFrame, ids: Ids, values: list[int], layout: Layout, request: Request
) -> dict[int, np.ndarray]:
    """Each row's text in the columns that are kept without being named.

    The parts of a joined id are kept if one of them is a named group. With `request.describe` they always are, along
    with every column that describes the series.
    """
    named = set(layout.extra_columns("groups"))
    found = dict(ids) if len(ids) > 1 and (request.describe or named & set(ids)) else {}
    if request.describe:
        series = _number_series(body, ids)
        firsts = np.unique(series, return_index=True)[1]
        taken = {*ids, *values, *layout.time, *layout.extra_columns(), *layout.unnamed, *_find_summaries(layout)}
        for column in (column for column in range(len(layout.names)) if column not in taken):
            if (cells := _as_description(factorize_text(body[column]), series, firsts)) is not None:
                # A pivot table merges cells only left of its items. Further right, a few cells are remarks.
                found[column] = _fill_group(cells, layout.names[column], series, request, column < max(ids, default=0))
    spare = set(found) - set(layout.extra_columns()) - set(layout.matching("unique_id|ds|y", list(found)))
    return {column: blanks_to_none(found[column]) for column in sorted(spare)}


def _find_summaries(layout: Layout) -> list[int]:
    """The columns of numbers that sum up a row: totals, and whatever follows the periods, such as a share."""
    last_period = max(layout.periods, default=len(layout.names))
    return [
        column for column in layout.numeric_columns() if column > last_period or mentions_total(layout.names[column])
    ]


def _as_description(cells: Factor, series: np.ndarray, firsts: np.ndarray) -> Factor | None:
    """The column if it describes the series, perhaps after its letter case and accents are made alike."""
    if _describes_series(cells, series, firsts):
        return cells
    if len(cells.labels) > 2 * len(firsts) + 1:  # Too many to differ only in spelling.
        return None
    cells = unify_spelling(cells)
    return cells if _describes_series(cells, series, firsts) else None


def _describes_series(cells: Factor, series: np.ndarray, firsts: np.ndarray) -> bool:
    """Whether no series has two texts, and the texts are on most rows or on each series' first.

    Otherwise they are remarks on a few dates. `firsts` is each series' first row.
    """
    filled = ~cells.is_blank()
    code_of = np.full(len(firsts), -1)
    code_of[series[filled]] = cells.codes[filled]
    if not filled.any() or (code_of[series[filled]] != cells.codes[filled]).any():
        return False
    has_text = code_of >= 0
    return bool(2 * filled.sum() > has_text[series].sum() or filled[firsts[has_text]].all())
