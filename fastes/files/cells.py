"""The text of a cell, a column of cells as a `Factor`, and the limit on how many cells a table may span.

A factor holds each distinct cell once, so that it is cleaned or parsed only once.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

EXAMPLES, NAMES_LISTED = 3, 12  # How many cells, and how many names of columns or sheets, a message quotes.
# Text that a spreadsheet would run. `write` puts an apostrophe before it, even if it has one, so that it can be undone.
FORMULA = re.compile(r"'*\s*[=+\-@]")
INVISIBLE = re.compile("[\x00\u200b\ufeff]")
PLAIN_ASCII = re.compile(r"[!-<>-~]++(?: [!-<>-~]++)*+")
PROTECTED = re.compile(r'^="(.*)"$')  # How exports keep Excel from turning 007 into 7.
SPACE = re.compile(r"[^\S\r\n]")
TOTAL = re.compile(r"\b((sub|grand ?)?totals?|totale|sum|summe|gesamt\w*|ergebnis|totaal|average|mean)\b")

# A small file must not fill the memory. Beyond this size, a table may be only so many times larger than in its file.
ALLOWED_CELLS, MAX_GROWTH = 10_000_000, 100


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it: the id 7 is "7", although workbooks store it as 7.0."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes) and len(cell) == 16:
        return str(UUID(bytes=cell))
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


def quote(item: Any) -> str:
    """A cell for a message, cut short."""
    text = as_text(item)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def quote_some(items: Iterable[Any], limit: int = EXAMPLES) -> str:
    """The first few items for a message, and a count of the rest."""
    items = list(items)
    listed = ", ".join(map(quote, items[:limit]))
    return listed if len(items) <= limit else f"{listed} and {len(items) - limit:,} more"


def name_cell(row: int, column: int) -> str:
    """As a spreadsheet does, from places that count from 0: D3 is row 2 of column 3."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def mentions_total(text: str) -> bool:
    """Whether the text has a word such as Total, Summe or Average."""
    return bool(TOTAL.search(fold(text)))


def restore_zeros(ids: pd.Series, others: pd.Series, path: str, say: Callable[[str], None]) -> pd.Series:
    """A spreadsheet saves 007 as 7. It has done so if these ids have no leading zero at all, and the others have."""
    own, theirs = pd.Series(ids.unique(), dtype=str), pd.Series(others.unique(), dtype=str)
    padded = theirs[theirs.str.fullmatch(r"0\d+")]
    if padded.empty or own.str.fullmatch(r"0\d+").any():
        return ids
    bare = padded.str.replace(r"^0+(?=\d)", "", regex=True)
    usable = bare.isin(own) & ~bare.isin(theirs) & ~bare.duplicated(keep=False)
    if not usable.any():
        return ids
    bare, padded = bare[usable], padded[usable]
    say(
        f"Took ids such as {quote_some(bare[:1])} in {path} for {quote_some(padded[:1])}, "
        "as they have lost their zeros."
    )
    return ids.map(dict(zip(bare, padded, strict=True))).fillna(ids)


def is_plain_ascii(labels: pd.Index) -> bool:
    """A quick test for printable ASCII with single spaces, which `clean` leaves alone and `fold` only lowers."""
    return labels.inferred_type == "string" and bool(PLAIN_ASCII.fullmatch(" ".join(labels.tolist())))


class Factor(NamedTuple):
    """A column as codes into its distinct cells: row i holds `labels[codes[i]]`."""

    codes: np.ndarray
    labels: pd.Index

    def take(self, rows: np.ndarray) -> "Factor":
        """These rows, with only the labels that they use."""
        codes, used = pd.factorize(self.codes[rows])
        return Factor(codes, self.labels[used])

    def relabel(self, labels: Sequence[Any] | pd.Index) -> "Factor":
        """Give each label a new one. Those that become equal are merged."""
        index = pd.Index(labels, tupleize_cols=False)
        if index.is_unique:
            return Factor(self.codes, index)
        merged, distinct = pd.factorize(index, use_na_sentinel=False)
        return Factor(merged[self.codes], distinct)

    def expanded(self) -> Any:
        """The label of every row."""
        if isinstance(self.labels.dtype, np.dtype):
            return self.labels.to_numpy().take(self.codes)
        return self.labels.array.take(self.codes)

    def is_blank(self) -> np.ndarray:
        return (self.labels == "")[self.codes]

    def fill_down(self) -> "Factor":
        """Each empty cell takes the one above, as under a merged cell."""
        return self.take(np.maximum.accumulate(np.where(self.is_blank(), 0, np.arange(len(self.codes)))))


class CleanFactor(Factor):
    """The factor of a column that needed no cleaning. It expands to that column, which saves a copy."""

    column: pd.Series

    def __new__(cls, cells: Factor, column: pd.Series) -> "CleanFactor":
        self = super().__new__(cls, *cells)
        self.column = column
        return self

    def expanded(self) -> Any:
        return self.column.array


def factorize(column: pd.Series) -> Factor:
    """The cells as they are stored. A missing one gets the label ""."""
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.hasnans:
        cells = Factor(column.array.codes, column.cat.categories)
        used = np.zeros(len(cells.labels), bool)
        used[cells.codes] = True
        return cells if used.all() else cells.take(np.arange(len(column)))
    if isinstance(column.dtype, pd.StringDtype) and column.iloc[:2].nunique() == 1 and not column.hasnans:
        # Ids often come in runs, and comparing neighbours costs less than hashing every row.
        starts = np.flatnonzero(np.append(True, np.asarray(column.array[1:] != column.array[:-1], bool)))
        codes, labels = pd.factorize(column.iloc[starts])
        return Factor(np.repeat(codes.astype(np.int32), np.diff(starts, append=len(column))), labels)
    codes, labels = pd.factorize(column)
    if (codes < 0).any():
        return Factor(np.where(codes < 0, len(labels), codes), labels.astype(object).insert(len(labels), ""))
    return Factor(codes, labels)


def factorize_text(column: pd.Series) -> Factor:
    """The cells as clean text."""
    cells = factorize(column)
    if is_plain_ascii(cells.labels):
        return CleanFactor(cells, column) if isinstance(column.dtype, pd.StringDtype) else cells
    # Texts that differ only in the kind of space all take the first one's spelling.
    spellings: dict[str, str] = {}
    cleaned = map(clean, cells.labels.tolist())
    return cells.relabel([spellings.setdefault(SPACE.sub(" ", text), text) for text in cleaned])


def unify_spelling(column: Factor) -> Factor:
    """Merge the texts that differ only in letter case or accents, under the first one's spelling."""
    spellings: dict[str, str] = {}
    return column.relabel([spellings.setdefault(fold(text), text) for text in column.labels])


def blanks_to_none(column: Factor) -> np.ndarray:
    """Each row's text, or None for an empty cell."""
    return np.array([text or None for text in column.labels], object)[column.codes]


def combine_codes(columns: Sequence[Factor]) -> np.ndarray:
    """A code for each distinct row of several columns, numbered in order of appearance."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:
        codes = pd.factorize(codes * len(column.labels) + column.codes)[0]
    return codes


def count_distinct(columns: Sequence[Factor]) -> int:
    return int(combine_codes(columns).max()) + 1


def join_labels(columns: Sequence[Factor], separator: str) -> Factor:
    """Each row's texts from several columns as one, without the empty ones."""
    if len(columns) == 1:
        return columns[0]
    codes = combine_codes(columns)
    first = np.unique(codes, return_index=True)[1]
    rows = zip(*(column.labels[column.codes[first]].tolist() for column in columns), strict=True)
    return Factor(codes, pd.Index([])).relabel([separator.join(filter(None, row)) for row in rows])


def is_dense_enough(rows: int, columns: int, cells: int) -> bool:
    """Whether the limit allows a rectangle of which the file fills only so many `cells`. It is held whole."""
    return rows * columns <= max(ALLOWED_CELLS, MAX_GROWTH * cells)


def check_area(culprit: str, rows: int, columns: int, cells: int) -> None:
    if not is_dense_enough(rows, columns, cells):
        raise ValueError(
            f"{culprit} stretches the table to {rows:,} rows by {columns:,} columns, nearly all empty. The limit is "
            f"{ALLOWED_CELLS:,} cells, or {MAX_GROWTH} times those in use if that is more. "
            "Delete what lies outside the table."
        )
