"""Open a text file, a Parquet file or a workbook as sheets of cells, before anything is known about their meaning.

Rows and columns are labelled by position, from 0. A cell is a string, or what a workbook or Parquet file stores.
"""

import gzip
import io
import re
import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa

from fastes.base.arguments import FilePath
from fastes.base.errors import OptionError, import_extra
from fastes.files.cells import MAX_GROWTH, check_area, is_dense_enough, mentions_total
from fastes.files.delimited import HEAD_ROWS, MIB, DelimitedFile, open_bytes
from fastes.files.request import name_option

GZIP, PARQUET, XLSX, XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # How each format starts.
ALLOWED_BYTES = 256 * MIB  # Up to this size, a packed file may grow by any factor.

# The parts of an .xlsx file, and the cells in a sheet's XML.
BOOK, LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"'
ROW, THREE_LETTERS = re.compile(rb'<row r="(\d+)"'), re.compile(rb'r="[A-Z]{3}')
FILLED_CELL = re.compile(CELL + rb"[^>/]*>\s*<(?!/)")
ERROR = "#N/A"  # Stands for any error in a workbook's cell.
ERROR_CELL = re.compile(CELL + rb'[^>]* t="e"')
FORMULA_CELL = re.compile(
    CELL + rb"(?P<type>[^>/]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v\b[^>]*>(?P<value>[^<]*))?"
)


@dataclass
class Sheet:
    """The first rows of a table, and the means to fetch the rest."""

    head: pd.DataFrame
    rows: Callable[..., pd.DataFrame]  # (first row, options for read_csv that are worth trying) -> cells
    delimiter: str | None = None


Sheets = Mapping[str, Callable[[], Sheet]]


def open_sheets(path: FilePath, encoding: str = "utf-8") -> Sheets:
    """A loader for each sheet, by name. Only workbooks have several. The content tells the format; "-" is stdin."""
    refuse_url(path)
    source: Path | bytes = Path(path).expanduser()
    with _explain_read_errors(path, encoding):
        if path == "-":
            source = sys.stdin.buffer.read()
        elif isinstance(source, Path) and not source.is_file():
            source = source.read_bytes()  # A pipe can be read only once.
        with open_bytes(source) as stream:
            start = stream.read(4)
        if start.startswith(GZIP):
            source = _gunzip(source, path)
    if start in (XLSX, XLS):
        return _open_workbook(source, path, is_zip=start == XLSX)
    return {"": lambda: _open_parquet(source, path) if start == PARQUET else _open_delimited(source, path, encoding)}


def refuse_url(path: FilePath) -> None:
    if url := re.match(r"[A-Za-z][\w+.-]+://", str(path)):  # The rest may hold a password.
        raise ValueError(f"{url[0]}... is a URL, but only local paths are read and written. Copy or mount the data.")


@contextmanager
def _explain_read_errors(
    path: FilePath, encoding: str = "", errors: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, pd.errors.ParserError, *errors) as error:
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise ValueError(f"{path} cannot be read: {reason}. Check the name, and that the file is whole.") from error
    except (UnicodeError, LookupError) as error:
        raise OptionError(
            f"{path} cannot be read as {encoding} text. Save it as UTF-8, or name its encoding "
            f"with {name_option('encoding')}, such as cp1252 or utf-16.",
            "encoding",
        ) from error


def _gunzip(source: Path | bytes, path: FilePath) -> bytes:
    unpacked = io.BytesIO()
    with open_bytes(source) as stream, gzip.open(stream) as content:
        while unpacked.write(content.read(MIB)):
            _check_unpacked(source, path, unpacked.tell(), "Unpack it first, if it really is so large.")
    return unpacked.getvalue()


def _check_unpacked(source: Path | bytes, path: FilePath, unpacked: int, advice: str) -> None:
    packed = source.stat().st_size if isinstance(source, Path) else len(source)
    if unpacked > (limit := max(ALLOWED_BYTES, MAX_GROWTH * packed)):
        raise ValueError(
            f"{path} unpacks to more than {limit // MIB:,} MiB. The limit is {ALLOWED_BYTES // MIB} MiB, "
            f"or {MAX_GROWTH} times the file's size if that is more. {advice}"
        )


def _open_delimited(source: Path | bytes, path: FilePath, encoding: str) -> Sheet:
    with _explain_read_errors(path, encoding):
        text = DelimitedFile(source, encoding)

    def rows(first: int, **options: Any) -> pd.DataFrame:
        with _explain_read_errors(path, encoding):
            return text.rows(first, **options)

    return Sheet(text.head, rows, text.delimiter)


def _open_parquet(source: Path | bytes, path: FilePath) -> Sheet:
    with _explain_read_errors(path, errors=(pa.ArrowException,)), open_bytes(source) as stream:
        table = pd.read_parquet(stream)
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    for name, column in table.items():
        if isinstance(column.dtype, pd.PeriodDtype):  # As text, a fiscal quarter would pass for the calendar's.
            table[name] = column.dt.to_timestamp()
    head = pd.DataFrame([list(table.columns), *table[:HEAD_ROWS].to_numpy(object)], dtype=object)
    table.index, table.columns = pd.RangeIndex(1, len(table) + 1), head.columns
    return Sheet(head, lambda first, **_: table.loc[first:])


def _open_workbook(source: Path | bytes, path: FilePath, is_zip: bool) -> Sheets:
    calamine = import_extra("python_calamine", "excel", "A workbook")
    explained = partial(
        _explain_read_errors, path, errors=(calamine.CalamineError, BadZipFile, ElementTree.ParseError, KeyError)
    )
    if is_zip:
        with explained(), open_bytes(source) as stream, ZipFile(stream) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        _check_unpacked(source, path, unpacked, "Save the table as CSV.")
    with explained(), open_bytes(source) as stream:
        book = calamine.load_workbook(stream)

    def load(name: str) -> Sheet:
        bad = _BadCells([], [])
        if is_zip:
            with explained(), open_bytes(source) as stream, ZipFile(stream) as archive:
                bad = _inspect_sheet(archive, name)
        with explained(), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About merged ranges, which are not used.
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        _mark_bad_cells(rows, bad, name)
        cells = pd.DataFrame(rows, dtype=object)
        return Sheet(cells[:HEAD_ROWS], lambda first, **_: cells[first:])

    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    return {name: partial(load, name) for name in names}


class _Address(NamedTuple):
    name: str
    row: int
    column: int


class _BadCells(NamedTuple):
    """Errors, and formulas with no stored value. calamine would pass them off as empty cells, or as zeros."""

    errors: list[_Address]
    uncalculated: list[_Address]


def _inspect_sheet(archive: ZipFile, sheet: str) -> _BadCells:
    """Read from a sheet's XML what calamine does not tell: its extent and its bad cells.

    The extent is checked first, because calamine allocates the whole rectangle, and aborts the process if it cannot.
    """
    if BOOK not in archive.namelist():  # Another kind of workbook
        return _BadCells([], [])
    book = ElementTree.fromstring(archive.read(BOOK))
    [entry] = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {each.get("Id"): each.attrib["Target"] for each in ElementTree.fromstring(archive.read(LINKS))}
    xml = archive.read(str(PurePosixPath("/xl", targets[link]))[1:])
    _check_extent(xml, sheet)
    formulas = list(FORMULA_CELL.finditer(xml)) if b"f>" in xml else []
    # Some libraries store 0 for every formula, and ask the spreadsheet to calculate on opening.
    is_pending = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    if not is_pending or any(each["value"] != b"0" for each in formulas):
        # The stored result of a formula may be empty text.
        formulas = [f for f in formulas if f["value"] is None or not (f["value"].strip() or b'"str"' in f["type"])]
    return _BadCells(_to_addresses(ERROR_CELL.finditer(xml) if b't="e"' in xml else []), _to_addresses(formulas))


def _to_addresses(matches: Iterable[re.Match[bytes]]) -> list[_Address]:
    return [_Address((match[1] + match[2]).decode(), int(match[2]) - 1, _column_number(match[1])) for match in matches]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _check_extent(xml: bytes, sheet: str) -> None:
    if _is_surely_dense(xml):
        return
    columns: Counter[bytes] = Counter()
    for cell in FILLED_CELL.finditer(xml):
        columns[cell[1]] += 1
    if columns:
        rows, last = int(cell[2]), max(columns, key=_column_number)
        culprit = f"In sheet {sheet!r}, a cell in row {rows} or column {last.decode()}"
        check_area(culprit, rows, _column_number(last) + 1, columns.total())


def _is_surely_dense(xml: bytes) -> bool:
    """A quick test that most sheets pass. It takes the sheet to reach column ZZ and its last row."""
    last = ROW.match(xml, xml.rfind(b"<row "))
    return bool(
        last
        and not THREE_LETTERS.search(xml)
        and is_dense_enough(int(last[1]), _column_number(b"ZZ") + 1, xml.count(b"</c>"))
    )


def _mark_bad_cells(rows: list[list[object]], bad: _BadCells, sheet: str) -> None:
    """Mark errors as missing values, and refuse formulas that have no value, unless they only make a row of totals."""
    for _, row, column in bad.errors + bad.uncalculated:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = ERROR
    for name, row, _ in {cell.row: cell for cell in bad.uncalculated}.values():
        others = [cell for line in rows[row : row + 1] for cell in line if cell not in ("", ERROR)]
        if pd.api.types.infer_dtype(others) != "string" or not mentions_total(" ".join(map(str, others))):
            raise ValueError(
                f"In sheet {sheet!r}, row {row + 1} has a formula with no stored value, in cell {name}. "
                "Open the workbook in a spreadsheet program, recalculate it, and save it."
            )
        rows[row] = ["" if cell == ERROR else cell for cell in rows[row]]
