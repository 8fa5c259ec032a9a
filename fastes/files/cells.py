"""Cells as text, and columns as codes into their distinct cells, so that each distinct cell is interpreted once."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

SHOWN = 3  # Examples in a message.
INVISIBLE = re.compile("[\x00\u200b\ufeff]")
PLAIN = re.compile(r"[!-<>-~]++(?: [!-<>-~]++)*+")
PROTECTED = re.compile(r'^="(.*)"$')  # How exports keep Excel from turning 007 into 7.
SPACE = re.compile(r"[^\S\r\n]")
TOTAL = re.compile(r"\b((sub|grand ?)?totals?|totale|sum|summe|gesamt\w*|ergebnis|totaal|average|mean)\b")


class Coded(NamedTuple):
    """Row i holds labels[codes[i]]."""

    codes: np.ndarray
    labels: pd.Index

    def take(self, rows: np.ndarray) -> "Coded":
        codes, used = pd.factorize(self.codes[rows])
        return Coded(codes, self.labels[used])

    def relabel(self, labels: Sequence[Any] | pd.Index) -> "Coded":
        """Give each label a new one. Those that become equal are merged."""
        index = pd.Index(labels, tupleize_cols=False)
        if index.is_unique:
            return Coded(self.codes, index)
        merged, distinct = pd.factorize(index, use_na_sentinel=False)
        return Coded(merged[self.codes], distinct)

    def expanded(self) -> Any:
        """The label of every row."""
        if isinstance(self.labels.dtype, np.dtype):
            return self.labels.to_numpy().take(self.codes)
        return self.labels.array.take(self.codes)

    def where(self, label: Any) -> np.ndarray:
        return (self.labels == label)[self.codes]

    def filled_down(self) -> "Coded":
        """Each empty cell takes the one above, as under a merged cell."""
        return self.take(np.maximum.accumulate(np.where(self.where(""), 0, np.arange(len(self.codes)))))


class Verbatim(Coded):
    """Codes of a column that needed no cleaning, and can serve as it is."""

    column: pd.Series

    def __new__(cls, cells: Coded, column: pd.Series) -> "Verbatim":
        self = super().__new__(cls, *cells)
        self.column = column
        return self

    def expanded(self) -> Any:
        return self.column.array


def is_plain(labels: pd.Index) -> bool:
    """Whether all are printable ASCII with single spaces, which `clean` keeps and `fold` only lowers. It is quick."""
    return labels.inferred_type == "string" and bool(PLAIN.fullmatch(" ".join(labels.tolist())))


def coded(column: pd.Series) -> Coded:
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.hasnans:
        cells = Coded(column.array.codes, column.cat.categories)
        used = np.zeros(len(cells.labels), bool)
        used[cells.codes] = True
        return cells if used.all() else cells.take(np.arange(len(column)))
    if isinstance(column.dtype, pd.StringDtype) and column.iloc[:2].nunique() == 1 and not column.hasnans:
        # Ids often come in runs, and comparing neighbours costs less than hashing every row.
        starts = np.flatnonzero(np.append(True, np.asarray(column.array[1:] != column.array[:-1], bool)))
        codes, labels = pd.factorize(column.iloc[starts])
        return Coded(np.repeat(codes.astype(np.int32), np.diff(starts, append=len(column))), labels)
    codes, labels = pd.factorize(column)
    if (codes < 0).any():
        return Coded(np.where(codes < 0, len(labels), codes), labels.astype(object).insert(len(labels), ""))
    return Coded(codes, labels)


def texts(column: pd.Series) -> Coded:
    cells = coded(column)
    if is_plain(cells.labels):
        return Verbatim(cells, column) if isinstance(column.dtype, pd.StringDtype) else cells
    # Texts that differ only in the kind of space all take the first one's spelling.
    spellings: dict[str, str] = {}
    cleaned = map(clean, cells.labels.tolist())
    return cells.relabel([spellings.setdefault(SPACE.sub(" ", text), text) for text in cleaned])


def combine(columns: Sequence[Coded]) -> np.ndarray:
    """A code for each distinct row of several columns, numbered in order of appearance."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:
        codes = pd.factorize(codes * len(column.labels) + column.codes)[0]
    return codes


def joined(columns: Sequence[Coded], separator: str) -> Coded:
    if len(columns) == 1:
        return columns[0]
    codes = combine(columns)
    first = np.unique(codes, return_index=True)[1]
    rows = zip(*(column.labels[column.codes[first]].tolist() for column in columns), strict=True)
    return Coded(codes, pd.Index([])).relabel([separator.join(filter(None, row)) for row in rows])


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it: the id 7 is "7", although workbooks store it as 7.0."""
    if isinstance(cell, str):
        return cell
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def clean(cell: Any) -> str:
    """A cell's text without padding, and with one spelling for each accent."""
    text = as_text(cell)
    if not text.isascii() or "\x00" in text or "=" in text:
        text = PROTECTED.sub(r"\1", unicodedata.normalize("NFC", INVISIBLE.sub("", text)))
    return text.strip()


def fold(text: str) -> str:
    """The form in which names are compared: no case, accents or runs of spaces."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(text.casefold().split())


def shown(item: Any) -> str:
    text = as_text(item)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def some(items: Iterable[Any], limit: int = SHOWN) -> str:
    """A list for a message, cut short."""
    items = list(items)
    listed = ", ".join(map(shown, items[:limit]))
    return listed if len(items) <= limit else f"{listed} and {len(items) - limit:,} more"
