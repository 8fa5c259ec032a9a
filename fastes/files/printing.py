"""A table as delimited text, spelled as pandas spells it, but by Arrow's kernels and on every core.

Arrow's own CSV writer quotes all text, and writes a whole float as an integer, so only its parts are used.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Text that a spreadsheet would run. Text that already looks guarded is guarded again, so that the guard can be undone.
FORMULA = re.compile(r"'*\s*[=+\-@]")
# Text that a spreadsheet would split, leaving a formula unguarded, although it holds no delimiter of this file.
SPLITS = re.compile(r"\r|[;,\t]\s*[=+@]|[;\t]-")
BLOCK_CELLS = 2**17
TEXT = pa.large_string()


class Printout:
    """Numbers are spelled a block at a time. Of any other column, each distinct cell is spelled once."""

    def __init__(self, table: pd.DataFrame, delimiter: str, line_end: str) -> None:
        self._length, self._delimiter, self._line_end = len(table), delimiter, line_end
        header = [_guarded(name) for name in table.columns]
        coded = {place: _coded(column) for place, (_, column) in enumerate(table.items()) if not _is_numeric(column)}
        words = "|".join(text for texts in (header, *(texts for _, texts in coded.values())) for text in texts)
        self.is_ascii = words.isascii()
        self._quotes_all = bool(SPLITS.search(words))
        self._header = self._quoted(header)
        self._columns: list[tuple[np.ndarray, pa.Array | None]] = [
            (coded[place][0], self._quoted(coded[place][1])) if place in coded else (column.to_numpy(), None)
            for place, (_, column) in enumerate(table.items())
        ]

    def __iter__(self) -> Iterator[bytes]:
        """Whole lines in UTF-8. Only a block for each core is held at a time."""
        yield (self._delimiter.join(self._header.to_pylist()) + self._line_end).encode()
        rows, cores = max(BLOCK_CELLS // max(len(self._columns), 1), 1), pa.cpu_count()
        blocks = [slice(first, first + rows) for first in range(0, self._length if self._columns else 0, rows)]
        with ThreadPoolExecutor(cores) as pool:
            for first in range(0, len(blocks), 2 * cores):
                yield from pool.map(self._lines, blocks[first : first + 2 * cores])

    def _quoted(self, texts: list[str]) -> pa.Array:
        cells = pa.array(texts, TEXT)
        quoted = _joined(['"', pc.replace_substring(cells, '"', '""'), '"'], "")
        needs_quotes = "(?s)." if self._quotes_all else f'["\n{self._delimiter}]'
        return pc.if_else(pc.match_substring_regex(cells, needs_quotes), quoted, cells)

    def _lines(self, rows: slice) -> bytes:
        cells = [
            _numbers(values[rows]) if texts is None else texts.take(values[rows]) for values, texts in self._columns
        ]
        if len(cells) == 1:  # An empty line would pass for no row.
            cells = [pc.if_else(pc.equal(cells[0], ""), _text('""'), cells[0])]
        cells[-1] = _joined([cells[-1], self._line_end], "")
        lines = _joined(cells, self._delimiter)
        return lines.buffers()[2].slice(0, pc.sum(pc.binary_length(lines)).as_py()).to_pybytes()


def _is_numeric(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"


def _guarded(cell: object) -> str:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else str(cell)


def _coded(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the texts. A missing cell is the last, which is empty."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":  # To a hash, 1, 1.0 and True are one.
        codes, distinct = pd.factorize(column.map(_guarded, na_action="ignore"))
        texts = distinct.tolist()
    else:
        codes, distinct = pd.factorize(column)
        if isinstance(distinct, pd.CategoricalIndex):
            distinct = distinct.astype(distinct.categories.dtype)
        # As a column, dates lose their midnight only if all do.
        texts = list(map(_guarded, distinct.tolist())) if distinct.dtype.kind in "OU" else distinct.astype(str).tolist()
    return np.where(codes < 0, len(texts), codes), [*texts, ""]


def _numbers(values: np.ndarray) -> pa.Array:
    """The shortest text that gives the same number back. A whole float keeps its .0, so that it reads as a float."""
    texts = pa.array(values, from_pandas=True).cast(TEXT)
    if values.dtype.kind != "f":
        return texts
    sizes = np.abs(values)
    if (whole := values == np.trunc(values)).any():
        texts = _joined([texts, pc.if_else(whole, _text(".0"), _text(""))], "")
    # Arrow's 1.2e+10 makes a spreadsheet drop digits when it saves, and its 0.0000012 makes pandas drop them.
    if (extreme := (sizes >= 1e10) | ((sizes < 1e-4) & (sizes > 0))).any():
        texts = pc.replace_with_mask(texts, extreme, pa.array(map(repr, values[extreme].tolist()), TEXT))
    return texts.fill_null("")


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def _joined(parts: list[pa.Array | str], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(_text(part) if isinstance(part, str) else part for part in parts), _text(separator)
    )
