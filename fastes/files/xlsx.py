"""What calamine does not tell of an .xlsx sheet, read from its XML: its extent, its errors and its empty formulas.

The extent must be known first, because calamine allocates the whole rectangle and aborts the process if it cannot.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd

from .cells import TOTAL, fold
from .limits import check_area, fits

BOOK, LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"'
ROW, THREE_LETTERS = re.compile(rb'<row r="(\d+)"'), re.compile(rb'r="[A-Z]{3}')
FILLED = re.compile(CELL + rb"[^>/]*>\s*<(?!/)")
ERROR = re.compile(CELL + rb'[^>]* t="e"')
FORMULA = re.compile(
    CELL + rb"(?P<type>[^>/]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v\b[^>]*>(?P<value>[^<]*))?"
)


class Cell(NamedTuple):
    name: str
    row: int
    column: int


class Flaws(NamedTuple):
    """Cells that calamine would pass off as empty, or as zero."""

    errors: list[Cell]
    uncalculated: list[Cell]


def inspect(archive: ZipFile, sheet: str) -> Flaws:
    if BOOK not in archive.namelist():  # Another kind of workbook
        return Flaws([], [])
    book = ElementTree.fromstring(archive.read(BOOK))
    [entry] = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {each.get("Id"): each.attrib["Target"] for each in ElementTree.fromstring(archive.read(LINKS))}
    xml = archive.read(str(PurePosixPath("/xl", targets[link]))[1:])
    _check_extent(xml, sheet)
    formulas = list(FORMULA.finditer(xml)) if b"f>" in xml else []
    # Some libraries store 0 for every formula, and ask the spreadsheet to calculate on opening.
    is_pending = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    if not is_pending or any(each["value"] != b"0" for each in formulas):
        # The stored result of a formula may be empty text.
        formulas = [f for f in formulas if f["value"] is None or not (f["value"].strip() or b'"str"' in f["type"])]
    return Flaws(_cells(ERROR.finditer(xml) if b't="e"' in xml else []), _cells(formulas))


def _cells(matches: Iterable[re.Match[bytes]]) -> list[Cell]:
    return [Cell((match[1] + match[2]).decode(), int(match[2]) - 1, _column(match[1])) for match in matches]


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _check_extent(xml: bytes, sheet: str) -> None:
    if _is_full_enough(xml):
        return
    columns: Counter[bytes] = Counter()
    for cell in FILLED.finditer(xml):
        columns[cell[1]] += 1
    if columns:
        rows, last = int(cell[2]), max(columns, key=_column)
        culprit = f"In sheet {sheet!r}, a cell in row {rows} or column {last.decode()}"
        check_area(culprit, rows, _column(last) + 1, columns.total())


def _is_full_enough(xml: bytes) -> bool:
    """A quick bound, which most sheets pass: as wide as two letters go, and as long as its last row."""
    last = ROW.match(xml, xml.rfind(b"<row "))
    return bool(last and not THREE_LETTERS.search(xml) and fits(int(last[1]), _column(b"ZZ") + 1, xml.count(b"</c>")))


def mend(rows: list[list[object]], flaws: Flaws, sheet: str) -> None:
    """Mark errors as missing values, and refuse formulas that have no value, unless they only make a row of totals."""
    for _, row, column in flaws.errors + flaws.uncalculated:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = "#N/A"
    for name, row, _ in {cell.row: cell for cell in flaws.uncalculated}.values():
        others = [cell for line in rows[row : row + 1] for cell in line if cell not in ("", "#N/A")]
        if pd.api.types.infer_dtype(others) != "string" or not TOTAL.search(fold(" ".join(map(str, others)))):
            raise ValueError(
                f"In sheet {sheet!r}, row {row + 1} has a formula with no stored value, in cell {name}. "
                "Open the workbook in a spreadsheet program, recalculate it, and save it."
            )
        rows[row] = ["" if cell == "#N/A" else cell for cell in rows[row]]
