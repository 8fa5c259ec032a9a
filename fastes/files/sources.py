"""Open a text file, a workbook or a Parquet file as sheets of cells, before anything is known about their meaning.

Rows and columns are labelled by position, from 0. A cell is a string, or what a workbook or Parquet file stores.
"""

import csv
import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from fastes.extras import extra

HEAD = 200  # Rows that decide the layout: many more than any title block.
DELIMITERS = "\t;|,"  # The comma loses ties, because it is also a decimal mark.
GZIP, PARQUET, XLSX, XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

FilePath = str | os.PathLike[str]


@dataclass
class Sheet:
    """The first rows of a table, and the means to fetch the rest."""

    head: pd.DataFrame
    rows: Callable[..., pd.DataFrame]  # (first row, options for read_csv that are worth trying) -> cells
    delimiter: str | None = None


def open_sheets(path: FilePath, encoding: str = "utf-8") -> Mapping[str, Callable[[], Sheet]]:
    """A loader for each sheet, by name. Only workbooks have several. The content tells the format; "-" is stdin."""
    source: Path | bytes = Path(path).expanduser()
    with _explained(path, encoding):
        if path == "-":
            source = sys.stdin.buffer.read()
        elif isinstance(source, Path) and not source.is_file():
            source = source.read_bytes()  # A pipe can be read only once.
        with _open(source) as stream:
            start = stream.read(4)
        if start.startswith(GZIP):
            with _open(source) as stream:
                source = gzip.decompress(stream.read())
    if start in (XLSX, XLS):
        return _workbook(source, path)
    return {"": lambda: _parquet(source, path) if start == PARQUET else _delimited(source, path, encoding)}


def _open(source: Path | bytes) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


@contextmanager
def _explained(path: FilePath, encoding: str = "", errors: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} cannot be read as {encoding} text. Save it as UTF-8, or name its encoding with encoding= "
            "(--encoding), such as cp1252 or utf-16."
        ) from error
    except (OSError, EOFError, zlib.error, csv.Error, pd.errors.ParserError, *errors) as error:
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise ValueError(f"{path} cannot be read: {reason}. Check the name, and that the file is whole.") from error


def _workbook(source: Path | bytes, path: FilePath) -> dict[str, Callable[[], Sheet]]:
    calamine = extra("python_calamine", "excel", "A workbook")
    with _explained(path, errors=(calamine.CalamineError,)), _open(source) as stream:
        book = calamine.load_workbook(stream)

    def load(name: str) -> Sheet:
        with _explained(path, errors=(calamine.CalamineError,)), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About merged ranges, which are not used.
            cells = pd.DataFrame(book.get_sheet_by_name(name).to_python(skip_empty_area=False), dtype=object)
        return Sheet(cells[:HEAD], lambda first, **_: cells[first:])

    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    return {name: partial(load, name) for name in names}


def _parquet(source: Path | bytes, path: FilePath) -> Sheet:
    arrow = extra("pyarrow", "arrow", "Parquet")
    with _explained(path, errors=(arrow.ArrowException,)), _open(source) as stream:
        table = pd.read_parquet(stream)
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    head = pd.DataFrame([list(table.columns), *table[:HEAD].to_numpy(object)], dtype=object)
    table.index, table.columns = pd.RangeIndex(1, len(table) + 1), head.columns
    return Sheet(head, lambda first, **_: table.loc[first:])


def _delimited(source: Path | bytes, path: FilePath, encoding: str) -> Sheet:
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding

    def records(delimiter: str, limit: int | None, padded: bool = False) -> Iterator[list[str]]:
        with _explained(path, encoding), io.TextIOWrapper(_open(source), codec, newline="") as text:
            yield from islice(csv.reader(text, delimiter=delimiter, skipinitialspace=padded), limit)

    evenness = {delimiter: _evenness(records(delimiter, HEAD)) for delimiter in DELIMITERS}
    delimiter = max(evenness, key=evenness.__getitem__) if any(evenness.values()) else ","
    # Spaces after a delimiter are part of a cell, unless they stand before a quote.
    padded = any(cell.startswith(' "') for row in records(delimiter, HEAD) for cell in row[1:])
    columns = zip_longest(*records(delimiter, HEAD, padded), fillvalue="")
    head = pd.DataFrame(np.array(list(columns), dtype=object).T, dtype=object)

    def parse(width: int, **options: Any) -> pd.DataFrame:
        # A path, and no usecols, let pandas read in parallel and notice rows that are too long.
        return pd.read_csv(
            source if isinstance(source, Path) else io.BytesIO(source),
            sep=delimiter,
            encoding=encoding,
            compression=None,
            names=list(range(width)),
            skipinitialspace=padded,
            skip_blank_lines=False,
            keep_default_na=False,
            **options,
        )

    def rows(first: int, **options: Any) -> pd.DataFrame:
        with _explained(path, encoding):
            if options and len(head) == HEAD:
                with suppress(ValueError):  # Something further down, such as a footnote, may not fit the types.
                    cells = parse(head.shape[1], skiprows=first, **options)
                    return cells.set_axis(pd.RangeIndex(first, first + len(cells)))
            return parse(max(map(len, records(delimiter, None, padded)), default=0) or 1, dtype=object)[first:]

    return Sheet(head, rows, delimiter)


def _evenness(records: Iterator[list[str]]) -> int:
    """The longest run of rows that split into the same number of cells."""
    widths = groupby(filter(None, map(len, records)))
    return max((len(list(run)) for width, run in widths if width > 1), default=0)
