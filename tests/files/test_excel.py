"""Blocks of cells give the sheet that xlsxwriter writes a cell at a time."""

import io
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from fastes.files import excel

TEXTS = ["=1+1", " a ", "<r>&</r>", "a\x01_x0041_\n", '<c r="A1"', "שלום 😀", "", "=1+1"]
TABLE = pd.DataFrame(
    {
        "text": TEXTS,
        "category": pd.Categorical([*TEXTS[:-1], None]),
        "float": [0.1 + 0.2, -1e-300, 1e22, np.nan, np.inf, -np.inf, 3, 123456789.12345679],
        "nullable": pd.array([0.5, None] * 4, "Float32"),
        "whole": [1, 2, 1, -5, 0, 10**15, 2**62, 7],
        "mixed": [True, 1, 1.0, "1", None, [1], False, 0],
        "date": pd.to_datetime(["2024-01-01 00:00", "1850-01-01 00:00", None, "2024-03-01 12:30"] * 2),
    }
)


def cells_written(write):
    with excel.workbook(stream := io.BytesIO()) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.write_row(0, 0, list(TABLE), bold)
        write(sheet, bold)
    xml = ElementTree.fromstring(ZipFile(stream).read("xl/worksheets/sheet1.xml"))
    return [xml.find("{*}dimension").attrib] + [
        (row.get("r"), cell.attrib, float(cell[0].text) if len(cell) and cell[0].text else ElementTree.tostring(cell))
        for row in xml.iterfind(".//{*}row")
        for cell in row
    ]


@pytest.mark.parametrize("batch", [1, 20, excel.BATCH_CELLS])
def test_blocks_equal_single_cells(monkeypatch, batch):
    monkeypatch.setattr(excel, "BATCH_CELLS", batch)
    rows = np.array([1, 2, 3, 4, 5, 6, 7, 30])

    def singly(sheet, style):
        for row, cells in zip(rows.tolist(), TABLE.itertuples(index=False), strict=True):
            for column, cell in enumerate(cells):
                excel.write_cell(sheet, row, column, cell, style)

    def in_blocks(sheet, style):
        columns = [sheet.column(rows, place, TABLE[name], lambda _: style) for place, name in enumerate(TABLE)]
        sheet.write_blocks([block for blocks in reversed(columns) for block in blocks])

    assert cells_written(in_blocks) == cells_written(singly)


def test_a_text_that_is_too_long_is_named_by_its_row():
    with pytest.raises(ValueError, match="Row 4 has a text of 40,000 characters"):
        excel.write_xlsx(pd.DataFrame({"a": ["x", "x", "y" * 40_000]}), io.BytesIO())
