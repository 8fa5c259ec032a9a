"""Changes from an earlier forecast."""

import numpy as np
import pandas as pd
import pytest
from demand import long_table
from planted import exceptions_of, forecast_of, plant, steady

import fastes
from fastes.files.writing import write

MONTHS = pd.date_range("2022-01-01", periods=37, freq="MS")


def two_months(ids=("a", "b", "c"), dates=MONTHS):
    """The first series was forecast at 50 and is now at 100, and the last has gone."""

    def result(dates, levels):
        table = long_table(dates, np.outer(levels, np.ones(len(dates))))
        return fastes.forecast(table.assign(unique_id=pd.Series(ids).take(table.unique_id).array), 6, method="naive")

    return result(dates, [100, 30]), result(dates[:-1], [50, 30, 20])


def test_a_change_is_measured_on_the_dates_that_both_cover():
    now, before = two_months()
    expected = [
        ["a", "change", "The forecast from 2025-02-01 to 2025-06-01 is 500, up 100% from the previous 250.", 300],
        [
            "c",
            "vanished",
            "It is no longer in the data, though its previous forecast was 120 from 2025-01-01 to 2025-06-01.",
            120,
        ],
    ]
    for previous in before, before.table, before.table.sample(frac=1, random_state=0):
        assert now.exceptions(previous).values.tolist() == expected
    assert now.exceptions(now).empty


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA"],
        [7, 2**53 + 1, 9],
        [1.0, 2.5, 3.0],
        pd.Categorical(["x", "y", "z"]),
        pd.Categorical([1, 2, 3]),
        pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"]),
    ],
    ids=lambda ids: str(next(iter(ids))),
)
def test_a_saved_file_matches_ids_of_any_type(tmp_path, ids, suffix):
    now, before = two_months(ids)
    write(before.table, path := tmp_path / f"last{suffix}")
    table = now.exceptions(path)
    assert table[["unique_id", "flag", "impact"]].values.tolist() == [
        [ids[0], "change", 300],
        [ids[2], "vanished", 120],
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "dates",
    [
        MONTHS.to_period(),
        MONTHS.as_unit("s"),
        pd.date_range("2020-01-01", periods=37, freq="QE").to_period(),
        pd.date_range("2024-02-20", periods=37, tz="Europe/Berlin"),
        pd.date_range("2024-03-29 12:00", periods=37, freq="h", tz="Europe/Berlin"),
        pd.RangeIndex(1990, 2027),
        pd.Index(MONTHS.year * 100 + MONTHS.month),
        pd.date_range("2020-01-01", periods=37).strftime("%Y%m%d").astype(int),
        pd.date_range("2020-06-01", periods=37, freq="W").strftime("%G%V").astype(int),
        pd.date_range("2020-10-01", periods=37, freq="W").strftime("%G%V").astype(int),
    ],
    ids=lambda dates: str(dates[0]),
)
def test_a_saved_file_matches_any_kind_of_time(tmp_path, dates, suffix):
    now, before = two_months(dates=dates)
    write(before.table, path := tmp_path / f"last{suffix}")
    for previous in before, str(path):
        assert now.exceptions(previous).impact.tolist() == [300, 120]


def test_a_planners_workbook_serves_as_previous(tmp_path):
    now, before = two_months(["007", "7", "NA"])
    before.report(path := tmp_path / "last.xlsx")
    pd.testing.assert_frame_equal(now.exceptions(path), now.exceptions(before))


def test_a_change_of_under_three_items_is_none():
    y = np.zeros((1, 37))
    y[0, 3] = 1
    now = forecast_of(MONTHS, y, method="naive")
    assert "change" not in set(now.exceptions(now.table.assign(forecast=0.4)).flag)
    assert now.exceptions(now.table.assign(forecast=4.0)).flag.tolist() == ["change"]


def test_a_single_series_and_several_id_columns(tmp_path):
    series = pd.Series(100.0, MONTHS)
    table = long_table(MONTHS, [series]).assign(store=5)
    for data, half, options in (
        (series, series / 2, {}),
        (table, table.eval("y = y / 2"), {"id_col": ["store", "unique_id"]}),
    ):
        write(fastes.forecast(half, 3, **options).table, path := tmp_path / f"{len(options)}.csv")
        assert fastes.forecast(data, 3, **options).exceptions(path).impact.tolist() == [pytest.approx(150)]


def test_a_change_is_told_in_the_row_of_its_cause():
    dates, y = steady(count=2)
    before = forecast_of(dates[:-4], y[:, :-4])
    plant("step", y[:1], "monthly")
    [(_, flag, detail, _)] = exceptions_of(dates, y, before).values
    assert flag == "step"
    assert "; the forecast from 2025-01-01 to 2025-02-01 is" in detail


def test_the_falls_that_a_part_filled_extract_causes_have_no_rows():
    dates, y = steady(count=30)
    before = forecast_of(dates[:-1], y[:, :-1], method="mean")
    y[:, -1] /= 5
    assert exceptions_of(dates, y, before, method="naive").flag.tolist() == ["part-filled"]


def test_no_shared_date_is_a_warning():
    now, before = two_months()
    with pytest.warns(fastes.SeriesWarning, match="none of this forecast's dates"):
        assert now.exceptions(before.table[before.table.ds == "2025-01-01"]).flag.tolist() == ["vanished"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: 3, "must be an earlier forecast"),
        (lambda table: table.drop(columns="forecast"), "no column 'forecast'"),
        (lambda table: table.drop(columns="unique_id"), "no column 'unique_id'"),
        (lambda table: table.assign(unique_id=table.unique_id + "!"), r"none of these series.*'a!'.*'a'"),
        (lambda table: table.assign(ds=range(len(table))), "different kinds of time"),
        (lambda table: table.assign(forecast="many"), "has text"),
        (lambda table: table[:0], "no row"),
        (lambda table: pd.concat([table, table]), "a series and date twice"),
    ],
)
def test_a_wrong_previous_is_refused(spoil, message):
    now, before = two_months()
    with pytest.raises(ValueError, match=message):
        now.exceptions(spoil(before.table))
