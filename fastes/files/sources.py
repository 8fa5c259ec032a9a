"""Open a text file, a workbook or a Parquet file as sheets of cells, before anything is known about their meaning.

Rows and columns are labelled by position, from 0. A cell is a string, or what a workbook or Parquet file stores.
"""

import gzip
import io
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa

from fastes.base.arguments import FilePath
from fastes.base.errors import OptionError
from fastes.base.extras import extra

from . import xlsx
from .advice import setting
from .delimited import HEAD, Delimited, open_bytes
from .limits import MIB, check_unpacked

GZIP, PARQUET, XLSX, XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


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
        with open_bytes(source) as stream:
            start = stream.read(4)
        if start.startswith(GZIP):
            source = _gunzipped(source, path)
    if start in (XLSX, XLS):
        return _workbook(source, path, is_zip=start == XLSX)
    return {"": lambda: _parquet(source, path) if start == PARQUET else _delimited(source, path, encoding)}


def _size(source: Path | bytes) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)


def _gunzipped(source: Path | bytes, path: FilePath) -> bytes:
    packed, unpacked = _size(source), io.BytesIO()
    with open_bytes(source) as stream, gzip.open(stream) as content:
        while unpacked.write(content.read(MIB)):
            check_unpacked(path, packed, unpacked.tell(), "Unpack it first, if it really is so large.")
    return unpacked.getvalue()


@contextmanager
def _explained(path: FilePath, encoding: str = "", errors: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, pd.errors.ParserError, *errors) as error:
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise ValueError(f"{path} cannot be read: {reason}. Check the name, and that the file is whole.") from error
    except (UnicodeError, LookupError) as error:
        raise OptionError(
            f"{path} cannot be read as {encoding} text. Save it as UTF-8, or name its encoding "
            f"with {setting('encoding')}, such as cp1252 or utf-16.",
            "encoding",
        ) from error


def _workbook(source: Path | bytes, path: FilePath, is_zip: bool) -> dict[str, Callable[[], Sheet]]:
    calamine = extra("python_calamine", "excel", "A workbook")
    explained = partial(_explained, path, errors=(calamine.CalamineError, BadZipFile, ParseError, KeyError))
    if is_zip:
        with explained(), open_bytes(source) as stream, ZipFile(stream) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        check_unpacked(path, _size(source), unpacked, "Save the table as CSV.")
    with explained(), open_bytes(source) as stream:
        book = calamine.load_workbook(stream)

    def load(name: str) -> Sheet:
        flaws = xlsx.Flaws([], [])
        if is_zip:
            with explained(), open_bytes(source) as stream, ZipFile(stream) as archive:
                flaws = xlsx.inspect(archive, name)
        with explained(), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About merged ranges, which are not used.
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        xlsx.mend(rows, flaws, name)
        cells = pd.DataFrame(rows, dtype=object)
        return Sheet(cells[:HEAD], lambda first, **_: cells[first:])

    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    return {name: partial(load, name) for name in names}


def _parquet(source: Path | bytes, path: FilePath) -> Sheet:
    with _explained(path, errors=(pa.ArrowException,)), open_bytes(source) as stream:
        table = pd.read_parquet(stream)
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    head = pd.DataFrame([list(table.columns), *table[:HEAD].to_numpy(object)], dtype=object)
    table.index, table.columns = pd.RangeIndex(1, len(table) + 1), head.columns
    return Sheet(head, lambda first, **_: table.loc[first:])


def _delimited(source: Path | bytes, path: FilePath, encoding: str) -> Sheet:
    with _explained(path, encoding):
        text = Delimited(source, encoding)

    def rows(first: int, **options: Any) -> pd.DataFrame:
        with _explained(path, encoding):
            return text.rows(first, **options)

    return Sheet(text.head, rows, text.delimiter)
