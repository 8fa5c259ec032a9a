import numpy as np
import pandas as pd
import pytest

from fastes.files.saved_results import read_forecast
from fastes.files.writing import write


def saved(ids, horizon):
    rows = len(ids) * horizon
    return pd.DataFrame(
        {
            "Store": "North",
            "Item": np.repeat(ids, horizon),
            "Month": np.tile(pd.date_range("2024-11-01", periods=horizon, freq="MS"), len(ids)),
            "forecast": np.arange(rows) / 7,
            "forecast-lo-80": np.arange(rows) / 7e3,
            "forecast-q-97.5": np.append(np.arange(rows - 1.0), np.nan),
        }
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "xlsx", "parquet"])
@pytest.mark.parametrize("horizon", [1, 60])
def test_a_forecast_comes_back_as_it_was_saved(tmp_path, suffix, horizon):
    table = saved(["007", "7", "NA", "1E3", "=A1", "'-x", "2024-01-01", "Total", "Müsli"], horizon)
    write(table, path := tmp_path / f"forecast.{suffix}")
    found = read_forecast(path)
    assert found.attrs["columns"] == {"id_col": ["Store", "Item"], "time_col": "Month"}
    pd.testing.assert_frame_equal(found, table, check_dtype=False, rtol=1e-12, atol=0)


def from_text(tmp_path, text, **options):
    (path := tmp_path / "forecast.csv").write_text(text, encoding="utf-8")
    return read_forecast(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "Item;Month;Forecast\nA;31.01.2025;1.234,5\nA;28.02.2025;2\nB;31.01.2025;3\nB;28.02.2025;4\n;;\n",
        'Plan\n\nItem,Month,forecast\nA,1/31/2025,"1,234.5"\nA,2/28/2025,2\nB,1/31/2025,3\nB,2/28/2025,4\n',
        ",Item,Month,forecast\n0,A,2025-01-31,1234.5\n1,A,2025-02-28,2\n2,B,2025-01-31,3\n3,B,2025-02-28,4\n",
        "forecast,Month,Item\n1234.5,2025-01-31,A\n2,2025-02-28,A\n3,2025-01-31,B\n4,2025-02-28,B\n",
    ],
)
def test_a_spreadsheet_may_have_saved_it_again(tmp_path, text):
    assert from_text(tmp_path, text).to_dict("list") == {
        "Item": ["A", "A", "B", "B"],
        "Month": [pd.Timestamp("2025-01-31"), pd.Timestamp("2025-02-28")] * 2,
        "forecast": [1234.5, 2, 3, 4],
    }


@pytest.mark.parametrize("name", ["forecast_lo_80", "Forecast Hi 80%", "forecast.q.97.5", "lo-80"])
def test_a_respelled_bound_is_mentioned(tmp_path, name):
    with pytest.warns(UserWarning, match=f"Read no bounds from the columns '{name}'"):
        found = from_text(tmp_path, f"Item,Month,forecast,{name}\nA,2025-01-31,5,4\nA,2025-02-28,6,3\n")
    assert found.forecast.tolist() == [5, 6] and found.attrs["columns"]["id_col"] == ["Item"]


def test_a_single_series_has_no_ids_and_added_columns_are_text(tmp_path):
    found = from_text(tmp_path, "step,forecast,Comment\n25,1.5,\n26,2.5,high\n")
    assert found.attrs["columns"] == {"id_col": [], "time_col": "step"}
    assert found.fillna("").to_dict("list") == {"step": [25, 26], "forecast": [1.5, 2.5], "Comment": ["", "high"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Item,Month,Units\nA,2025-01-01,1\n", "no column 'forecast'"),
        ("", "no column 'forecast'"),
        ("Item,Month,forecast\n", "no rows"),
        ("Item,forecast\nA,1\n", "no column of dates"),
        ("Item,start,end,forecast\nA,2025-01-01,2025-03-01,1\n", "holds sums"),
        ("Item,Month,forecast,Forecast\nA,2025-01-01,1,2\n", "Several columns"),
        ("Item,Month,forecast\nA,2025-01-01,1\nA,2025-02-01,ask Jo\n", "Row 3 has 'ask Jo'"),
        ("Item,Month,forecast\n7,2025-01-01,1\n7,2025-01-01,2\n", "Row 3 .* repeats"),
    ],
)
def test_another_kind_of_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, text)
