"""Read CSV and other delimited text as cells.

The csv module reads the first rows, finds the delimiter and checks the quotes. pandas reads the bulk.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd

from fastes.files.cells import check_area

HEAD_ROWS = 200  # Rows that decide the layout: many more than any title block.
DELIMITERS = "\t;|,"  # The comma loses ties, because it is also a decimal mark.
LONGEST_CELL = 2**31 - 1
MIB = 2**20
LF, CR = b"\n\r"
NUMBER_CELL = re.compile(r'[\s"]*-?\d[\d.,]*[\s"]*')


def open_bytes(source: Path | bytes) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


class DelimitedFile:
    """`head` holds the first rows as text. `padded` says whether spaces follow the delimiters."""

    def __init__(self, source: Path | bytes, encoding: str) -> None:
        # Under a wrong delimiter a whole line is one cell. The limit is global, so it stays raised for other threads.
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        self.source, self.encoding, self.padded = source, encoding, False
        evenness = {delimiter: _longest_even_run(self._first_rows(delimiter)) for delimiter in DELIMITERS}
        self.delimiter = max(evenness, key=evenness.__getitem__) if any(evenness.values()) else ","
        # Spaces after a delimiter are part of a cell, unless they stand before a quote.
        self.padded = any(cell.startswith(' "') for row in self._first_rows(self.delimiter) for cell in row[1:])
        with self._open_text() as text:
            widths = Counter(len(next(self._reader([line]))) for line in islice(text, HEAD_ROWS))
        self.usual_width = max(widths, key=lambda width: (width > 1, widths[width]), default=0)
        rows = list(islice(self._checked_rows(), HEAD_ROWS))
        width = _check_widest([len(row) for row in rows])
        cells = np.array([row + [""] * (width - len(row)) for row in rows], object).reshape(len(rows), width)
        self.head = pd.DataFrame(cells, dtype=object)

    def rows(self, first: int, **options: Any) -> pd.DataFrame:
        """The rows from `first` on: typed as `options` for read_csv say if they fit, else as text."""
        height, width = self.head.shape
        if options and height == HEAD_ROWS and width <= 10 * self.usual_width:
            cells = None
            with suppress(ValueError):  # Something further down, such as a footnote, may not fit the types.
                cells = self._read_typed(first, width, options)
            if cells is not None:
                if self._may_span_lines(first + len(cells)):
                    deque(self._checked_rows(), maxlen=0)
                return cells.set_axis(pd.RangeIndex(first, first + len(cells)))
        width = _check_widest([len(row) for row in self._checked_rows()])
        return self._parse(self._path_or_stream(), width or 1, encoding=self.encoding, dtype=object)[first:]

    def _read_typed(self, first: int, width: int, options: dict[str, Any]) -> pd.DataFrame:
        with self._open_text() as text:
            above: list[str] = []
            list(islice(self._reader(_record_lines(text, above)), first))
            # pandas miscounts the rows that it skips, unless each is one line that ends in a line feed.
            if len(above) != first or not all(line.endswith("\n") for line in above):
                return self._parse(text, width, **options)
        return self._parse(self._path_or_stream(), width, skiprows=first, encoding=self.encoding, **options)

    def _path_or_stream(self) -> Path | BinaryIO:
        return self.source if isinstance(self.source, Path) else io.BytesIO(self.source)

    def _parse(self, source: Path | BinaryIO | TextIO, width: int, **options: Any) -> pd.DataFrame:
        # A path, and no usecols, let pandas read in parallel and notice rows that are too long.
        return pd.read_csv(
            source,
            sep=self.delimiter,
            compression=None,
            names=list(range(width)),
            skipinitialspace=self.padded,
            skip_blank_lines=False,
            keep_default_na=False,
            **options,
        )

    def _open_text(self) -> TextIO:
        codec = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        return io.TextIOWrapper(open_bytes(self.source), codec, newline="")

    def _reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict)

    def _first_rows(self, delimiter: str) -> Iterator[list[str]]:
        with self._open_text() as text:
            yield from csv.reader(islice(text, HEAD_ROWS), delimiter=delimiter)

    def _may_span_lines(self, rows: int) -> bool:
        """Whether the file has a quote, and perhaps more lines than `rows`."""
        with open_bytes(self.source) as stream:
            if not any(b'"' in block for block in iter(partial(stream.read, MIB), b"")):
                return False
            stream.seek(0)
            lines = 0
            while block := stream.read(MIB) + stream.readline():
                codes = np.frombuffer(block, np.uint8)
                lines += int(np.count_nonzero(codes[:-1] == LF)) + 1
                if CR in block:
                    lines += int(np.count_nonzero((codes[:-1] == CR) & (codes[1:] != LF)))
        return lines > rows

    def _checked_rows(self) -> Iterator[list[str]]:
        """Yield each row, and raise if a stray quote has run several together."""
        lines: list[str] = []
        number = 1
        with self._open_text() as text:
            for row in self._reader(_record_lines(text, lines)):
                if (len(lines) > 1 or (row and row[-1].endswith(("\n", "\r")))) and not self._is_one_row(lines):
                    raise ValueError(
                        f"Line {number} has a quote that is not closed on that line, so the rows after it would be "
                        "lost. Remove the quote, or close it."
                    )
                number += len(lines)
                lines.clear()
                yield row

    def _is_one_row(self, lines: list[str]) -> bool:
        """Whether these lines are one row with line breaks in a cell.

        They are not if a quote is faulty, or if two of them look like rows, with a number in the same column.
        """
        try:
            list(self._reader(lines, strict=True))
        except csv.Error:
            return False
        rows = [cells for line in lines if len(cells := line.split(self.delimiter)) >= self.usual_width]
        # Prose, such as an address, has a space after its commas where the rows have none.
        numbers = [
            (column, cell.startswith(" "))
            for cells in rows
            for column, cell in enumerate(cells)
            if NUMBER_CELL.fullmatch(cell)
        ]
        return len(set(numbers)) == len(numbers)


def _record_lines(text: TextIO, lines: list[str]) -> Iterator[str]:
    """Pass the lines on, and append each to `lines`."""
    for line in text:
        lines.append(line)
        yield line


def _check_widest(widths: list[int]) -> int:
    """The width of the widest row, if it does not stretch the table too far."""
    if widths:
        check_area(f"Row {np.argmax(widths) + 1}", len(widths), max(widths), sum(widths))
    return max(widths, default=0)


def _longest_even_run(rows: Iterator[list[str]]) -> int:
    """The longest run of rows that split into the same number of cells."""
    widths = groupby(filter(None, map(len, rows)))
    return max((len(list(run)) for width, run in widths if width > 1), default=0)
