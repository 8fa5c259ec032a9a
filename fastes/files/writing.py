"""Write a table as CSV, TSV, Parquet or Excel, whole or not at all."""

import codecs
import gzip
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastes.base.arguments import FilePath
from fastes.base.errors import import_extra
from fastes.files.atomic import atomic_file
from fastes.files.cells import FORMULA
from fastes.files.excel import write_xlsx

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
GZIP_LEVEL = 6  # The gzip program's own. Python's 9 takes longer for next to nothing.
# Text that a spreadsheet would split, leaving a formula unescaped, although it holds no delimiter of this file.
HIDDEN_FORMULA = re.compile(r"\r|[;,\t]\s*[=+@]|[;\t]-")
BLOCK_CELLS = 2**17  # Formatted at a time.
TEXT = pa.large_string()


def write(table: pd.DataFrame | pa.Table, path: FilePath | TextIO) -> None:
    """Save a table, without its index, in the format that the name's suffix tells. A text stream gets CSV."""
    if not isinstance(path, str | os.PathLike):
        path.writelines(lines.decode() for lines in DelimitedText(table, ",", "\n"))
        return
    suffix = check_format(path)
    with atomic_file(path) as draft, draft.open("wb") as stream:
        if suffix == ".parquet":
            arrow = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
            write_parquet(arrow, stream)
        elif suffix == ".xlsx":
            write_xlsx(table, stream)
        else:
            text = DelimitedText(table, "\t" if "tsv" in suffix else ",", os.linesep)
            # A gzip file holds its own name, which must not be the draft's.
            with gzip.GzipFile(path, "wb", GZIP_LEVEL, stream) if suffix.endswith(".gz") else stream as packed:
                packed.write(b"" if text.is_ascii else codecs.BOM_UTF8)  # Excel garbles accents without the mark.
                packed.writelines(text)


def write_parquet(table: pa.Table, where: Any, **options: Any) -> None:
    """Times are saved in microseconds, since Spark reads no nanoseconds."""
    import pyarrow.parquet as pq  # Slow to import, and most runs write no Parquet.

    pq.write_table(table, where, coerce_timestamps="us", allow_truncated_timestamps=True, **options)


def check_format(path: FilePath) -> str:
    """The suffix that decides the format. Call it before long work: it raises if `write` could not honour it."""
    suffix = next((suffix for suffix in SUFFIXES if os.fspath(path).lower().endswith(suffix)), None)
    if suffix is None:
        raise ValueError(f"The name {path} does not tell a format. End it with one of {', '.join(SUFFIXES)}.")
    if suffix == ".xlsx":
        import_extra("xlsxwriter", "excel", "A workbook")
    return suffix


class DelimitedText:
    """A table as CSV or TSV, spelled as pandas spells it, but formatted by Arrow's kernels on every core.

    Arrow's own CSV writer quotes all text, and writes a whole float as an integer, so only its parts are used. Numbers
    are formatted a block at a time. In any other column, each distinct cell is formatted once.
    """

    def __init__(self, table: pd.DataFrame, delimiter: str, line_end: str) -> None:
        self._length, self._delimiter, self._line_end = len(table), delimiter, line_end
        header = [_escape_formula(name) for name in table.columns]
        coded = {
            place: _format_distinct(column)
            for place, (_, column) in enumerate(table.items())
            if not _is_numeric(column)
        }
        words = "|".join(text for texts in (header, *(texts for _, texts in coded.values())) for text in texts)
        self.is_ascii = words.isascii()
        self._quotes_all = bool(HIDDEN_FORMULA.search(words))
        self._header = self._quote(header)
        self._columns: list[tuple[np.ndarray, pa.Array | None]] = [
            (coded[place][0], self._quote(coded[place][1])) if place in coded else (column.to_numpy(), None)
            for place, (_, column) in enumerate(table.items())
        ]

    def __iter__(self) -> Iterator[bytes]:
        """Whole lines in UTF-8. Only a block for each core is held at a time."""
        yield (self._delimiter.join(self._header.to_pylist()) + self._line_end).encode()
        rows, cores = max(BLOCK_CELLS // max(len(self._columns), 1), 1), pa.cpu_count()
        blocks = [slice(first, first + rows) for first in range(0, self._length if self._columns else 0, rows)]
        with ThreadPoolExecutor(cores) as pool:
            for first in range(0, len(blocks), 2 * cores):
                yield from pool.map(self._format_lines, blocks[first : first + 2 * cores])

    def _quote(self, texts: list[str]) -> pa.Array:
        cells = pa.array(texts, TEXT)
        quoted = _join(['"', pc.replace_substring(cells, '"', '""'), '"'], "")
        needs_quotes = "(?s)." if self._quotes_all else f'["\n{self._delimiter}]'
        return pc.if_else(pc.match_substring_regex(cells, needs_quotes), quoted, cells)

    def _format_lines(self, rows: slice) -> bytes:
        cells = [
            _format_numbers(values[rows]) if texts is None else texts.take(values[rows])
            for values, texts in self._columns
        ]
        if len(cells) == 1:  # An empty line would pass for no row.
            cells = [pc.if_else(pc.equal(cells[0], ""), _scalar('""'), cells[0])]
        cells[-1] = _join([cells[-1], self._line_end], "")
        lines = _join(cells, self._delimiter)
        return lines.buffers()[2].slice(0, pc.sum(pc.binary_length(lines)).as_py()).to_pybytes()


def _is_numeric(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"


def _escape_formula(cell: object) -> str:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else str(cell)


def _format_distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's code, and the text of each distinct cell. A missing cell gets the last text, which is empty."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":  # To a hash, 1, 1.0 and True are one.
        codes, distinct = pd.factorize(column.map(_escape_formula, na_action="ignore"))
        texts = distinct.tolist()
    else:
        codes, distinct = pd.factorize(column)
        if isinstance(distinct, pd.CategoricalIndex):
            distinct = distinct.astype(distinct.categories.dtype)
        if distinct.dtype.kind in "OU":
            texts = list(map(_escape_formula, distinct.tolist()))
        else:  # As a column, dates lose their midnight only if all do.
            texts = distinct.astype(str).tolist()
    return np.where(codes < 0, len(texts), codes), [*texts, ""]


def _format_numbers(values: np.ndarray) -> pa.Array:
    """The shortest text that gives the same number back. A whole float keeps its .0, so that it reads as a float."""
    texts = pa.array(values, from_pandas=True).cast(TEXT)
    if values.dtype.kind != "f":
        return texts
    sizes = np.abs(values)
    if (whole := values == np.trunc(values)).any():
        texts = _join([texts, pc.if_else(whole, _scalar(".0"), _scalar(""))], "")
    # Arrow's 1.2e+10 makes a spreadsheet drop digits when it saves, and its 0.0000012 makes pandas drop them.
    if (extreme := (sizes >= 1e10) | ((sizes < 1e-4) & (sizes > 0))).any():
        texts = pc.replace_with_mask(texts, extreme, pa.array(map(repr, values[extreme].tolist()), TEXT))
    return texts.fill_null("")


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def _join(parts: list[pa.Array | str], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(_scalar(part) if isinstance(part, str) else part for part in parts), _scalar(separator)
    )
