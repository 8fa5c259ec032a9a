import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastes.files.atomic import atomic_file
from fastes.files.saved_results import read_parameters
from fastes.files.writing import SUFFIXES, write

IDS = ["007", "7", "NA", "1E3", "=x", "'=x", "+1", "-2", "@a", "{=1+1}", "a;b", "Zürich", " padded ", "'quoted"]
IDS += ["<r><t>&</r>"]


def parameters(ids):
    alpha = np.random.default_rng(0).random(len(ids))
    return pd.DataFrame({"unique_id": ids, "trend": "none", "alpha": alpha, "beta": np.nan, "period": 12})


def assert_same(saved, table):
    assert list(saved.columns) == list(table.columns)
    assert saved["unique_id"].tolist() == table["unique_id"].tolist()
    assert saved["alpha"].tolist() == table["alpha"].tolist()
    assert saved["beta"].isna().all()
    assert (saved["period"] == 12).all()


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_parameters_come_back_exactly(tmp_path, suffix, copies):
    table = parameters(IDS * copies)
    write(table, tmp_path / f"best{suffix}")
    assert_same(read_parameters(tmp_path / f"best{suffix}"), table)
    assert table["unique_id"].tolist() == IDS * copies
    assert [path.name for path in tmp_path.iterdir()] == [f"best{suffix}"]


@pytest.mark.parametrize("options", [{}, {"index": False, "sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_parameters_saved_by_pandas_or_a_spreadsheet(tmp_path, options):
    parameters(IDS).to_csv(tmp_path / "best.csv", **options)
    assert_same(read_parameters(tmp_path / "best.csv"), parameters(IDS))


@given(st.lists(st.text("'=+-@ 0a,;\"\n", min_size=1), min_size=1))
def test_any_id_survives_csv(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    write(parameters(ids), path)
    assert_same(read_parameters(path), parameters(ids))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_stay_text_and_negative_numbers_stay_numbers(dtype):
    stream = io.StringIO()
    write(pd.DataFrame({"=id": pd.Series(["=1+1", "-a", "b"], dtype=dtype), "y": -1.5}), stream)
    rows = list(csv.reader(stream.getvalue().splitlines()))
    assert rows == [["'=id", "y"], ["'=1+1", "-1.5"], ["'-a", "-1.5"], ["b", "-1.5"]]


def test_a_workbook_holds_dates_and_keeps_as_text_what_excel_cannot_store(tmp_path):
    day = pd.Timestamp("2024-03-31")
    row = {"ds": day, "zoned": day.tz_localize("UTC"), "old": pd.Timestamp("1850"), "id": 10**17 + 1, "y": np.inf}
    write(pd.DataFrame([row]), tmp_path / "a.xlsx")
    cells = pd.read_excel(tmp_path / "a.xlsx", engine="calamine", dtype=object).iloc[0].tolist()
    assert cells == [day, "2024-03-31 00:00:00+00:00", "1850-01-01 00:00:00", str(10**17 + 1), "inf"]


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "plot.png"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("a.doc", 1, r"\.parquet"), ("absent/a.csv", 1, "folder exists"), ("a.xlsx", 2**20, "1,048,575")],
)
def test_refusals(tmp_path, name, rows, message):
    with pytest.raises(ValueError, match=message):
        write(pd.DataFrame({"y": np.zeros(rows)}), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    table = parameters(IDS)
    write(table, tmp_path / "a.xlsx")
    for module in "xlsxwriter", "python_calamine":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=r"fastes\[excel\]"):
        write(table, tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=r"fastes\[excel\]"):
        read_parameters(tmp_path / "a.xlsx")


def test_text_in_a_parameter_is_named(tmp_path):
    (tmp_path / "best.csv").write_text("unique_id,alpha\na,high\n")
    with pytest.raises(ValueError, match=r"'alpha'.*'high'"):
        read_parameters(tmp_path / "best.csv")
