"""The columns kept beside the values: regressors as numbers, flags or categories. `groups` has the others."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from fastes.base.errors import OptionError

from .advice import setting
from .cells import Coded, fold, some, texts
from .layout import Layout, Request
from .numbers import DASHES, is_missing, parse_numbers, spell_number

Kind = Literal["flag", "number", "category"]

YES = {"1", "x", "y", "yes", "t", "true", "on", "j", "ja", "wahr", "oui", "vrai", "si", "sim", "verdadero", "vero"}
YES |= {"waar", "verdadeiro", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"}
NO = {"0", "n", "no", "f", "false", "off", "nein", "falsch", "non", "faux", "nao", "falso", "nee", "onwaar"}


def kind_of_column(column: pd.Series) -> Kind:
    """What `regressor` made of a column."""
    if column.dtype.kind != "f":
        return "category"
    return "flag" if column.dropna().isin((0, 1)).all() else "number"


def regressor(cells: pd.Series, name: str, request: Request, delimiter: str | None, kind: Kind | None = None) -> Any:
    """Floats for numbers and flags, and text for categories. The cells tell the `kind`, unless another file has."""
    if cells.dtype.kind in "fiu" and kind != "category":
        values = cells.to_numpy(np.float64, na_value=np.nan)
        empty = np.isnan(values)
    else:
        column = texts(cells)
        kind, empty = kind or _kind(column.labels.tolist()), column.where("")
        if kind == "category":
            return or_none(spelled_alike(column))
        values = _numbers(_as_digits(column, cells) if kind == "flag" else cells, name, request, delimiter)
    if not empty.any():
        return values
    if (values[~np.isnan(values)] == 1).all() and kind != "number":  # Only the rows that have the flag are marked.
        return np.where(empty, 0.0, values)
    request.notes.append(f"Empty cells in column {name!r} were read as unknown. If they mean none, fill in 0.")
    return values


def flag(cells: pd.Series, name: str, request: Request, delimiter: str | None) -> np.ndarray:
    """A column in which an empty cell means no."""
    column = texts(cells)
    if words := [text for text in column.labels if _is_word(text) and fold(text) not in YES | NO]:
        raise ValueError(f"The column {name!r} must hold flags, such as yes, x or 1, but it has {some(words)}.")
    return np.nan_to_num(_numbers(_as_digits(column, cells), name, request, delimiter))


def _is_word(text: str) -> bool:
    return not spell_number(text) and not is_missing(text)


def _kind(labels: list[str]) -> Kind:
    folded = set(map(fold, labels))
    # X beside Y, or N beside F, are two categories, not two spellings of one answer.
    letters = max(sum(len(text) == 1 and text.isalpha() for text in folded & side) for side in (YES, NO))
    if letters < 2 and all(text in YES or text in NO or is_missing(text) for text in folded):
        return "flag"
    words = sum(map(_is_word, folded))
    return "number" if not words or sum(bool(spell_number(text)) for text in folded) > words else "category"


def _as_digits(column: Coded, cells: pd.Series) -> pd.Series:
    digits = dict.fromkeys(YES, "1") | dict.fromkeys(NO | DASHES | {"none"}, "0")
    labels = np.array([digits.get(fold(text), text) for text in column.labels], object)
    return pd.Series(labels[column.codes], cells.index, object)


def _numbers(cells: pd.Series, name: str, request: Request, delimiter: str | None) -> np.ndarray:
    """A stray word is unknown, so that it stops no other series."""
    values = parse_numbers(cells, request.decimal, delimiter, request.notes)
    if values.dtype == object:
        words = np.array([isinstance(value, str) for value in values])
        request.notes.append(
            f"Column {name!r} holds numbers or flags, so {some(pd.unique(values[words]))} was read as unknown, first "
            f"in row {cells.index[words][0] + 1}."
        )
        values[words] = np.nan
    return values.astype(np.float64, copy=False)


def spelled_alike(column: Coded) -> Coded:
    """Texts that differ only in letter case or accents are one, spelled as the first is."""
    spellings: dict[str, str] = {}
    return column.relabel([spellings.setdefault(fold(text), text) for text in column.labels])


def or_none(column: Coded) -> np.ndarray:
    """Each row's text, or None for an empty cell."""
    return np.array([text or None for text in column.labels], object)[column.codes]


def check_kept(layout: Layout, request: Request, values: list[int]) -> None:
    """Refuse columns that this layout cannot have."""
    for name, (column, keyword) in layout.kept.items():
        if column in values or [column] == layout.time or name in ("unique_id", "ds", "y"):
            raise OptionError(
                f"{setting(keyword)} names {name!r}, which stands for the ids, dates or values. Name another column.",
                keyword,
            )
        if layout.periods and keyword != "groups":
            raise OptionError(
                f"The file has a column per period, so {name!r} cannot change with the date, as {setting(keyword)} "
                "needs. Save it with a row for each series and date.",
                keyword,
            )
        if not layout.periods and len(values) > 1 and keyword == "groups":
            raise OptionError(
                f"The columns {layout.listed(values)} are a series each, so {name!r} cannot give their groups. If "
                f"only one holds the values, name it with {setting('target_col')}. If {name!r} names the series, say "
                f"so with {setting('id_col')}.",
                keyword,
            )
    if layout.kept and not layout.periods and len(values) > 1 and request.target_col is None:
        request.notes.append(
            f"The columns {layout.listed(values)} were read as a series each. "
            f"If only one holds the values, name it with {setting('target_col')}."
        )
