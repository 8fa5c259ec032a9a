"""Folders as other programs write them: table formats, and Parquet's types, which come back exact."""

import uuid
from decimal import Decimal
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import run
from numpy.testing import assert_allclose

import fastes

MONTHS = pd.date_range("2021-01-01", periods=36, freq="MS")
LONG_IDS = [Decimal(810000000000000001 + number) for number in range(3)]
IDS = {
    "decimal": pa.array(LONG_IDS, pa.decimal128(38, 0)),
    "uuid": pa.array([uuid.UUID(int=2**127 + number).bytes for number in range(3)], pa.uuid()),
    "integer": pa.array([7, 70, 2**40]),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sales").mkdir()


def save(name="a", **columns):
    pd.DataFrame({"unique_id": name, "ds": MONTHS, "y": 40} | columns).to_parquet(f"sales/{name}.parquet")


@pytest.mark.parametrize(
    ("sign", "name"), [("_delta_log/0.json", "Delta"), (".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")]
)
@pytest.mark.parametrize("given", [".", "sales"])
def test_a_table_format_is_refused(sign, name, given, tmp_path_factory):
    save()
    Path(sign).parent.mkdir()
    Path(sign).write_text("{}")
    message = run(f"forecast {given} --horizon 2 -o {tmp_path_factory.mktemp('out')}", status=1).stderr
    assert name in message and "plain Parquet" in message


@pytest.mark.parametrize("words", ["file://sales/ -o out/", "sales -o file://out/"])
def test_a_url_is_refused(words):
    save()
    assert "is a URL" in run(f"forecast {words} --horizon 2", status=1).stderr


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("words", ["sales -o out", "sales/a.parquet -o out.parquet"])
def test_ids_and_dates_keep_their_types(kind, words):
    values = pa.array([Decimal(10 * (1 + row // 36)) for row in range(108)], pa.decimal128(9, 2))
    dates = pa.array(np.tile(MONTHS.date, 3))
    pq.write_table(
        pa.table({"unique_id": IDS[kind].take(np.arange(108) // 36), "ds": dates, "y": values}), "sales/a.parquet"
    )
    run(f"forecast {words} --horizon 1")
    table = pq.read_table(words.split()[-1]).sort_by("forecast")
    assert table["unique_id"].combine_chunks().equals(IDS[kind]) and table["ds"].type == pa.date32()
    assert_allclose(table["forecast"], [10, 20, 30])


@pytest.mark.parametrize("ids", [LONG_IDS, [uuid.UUID(int=2**127 + number) for number in range(3)]])
def test_ids_stay_exact_through_a_dask_shuffle(ids):
    table = pd.DataFrame({"unique_id": ids * 36, "ds": MONTHS.repeat(3), "y": 5.0})
    found = fastes.forecast(dd.from_pandas(table, npartitions=3), 1).compute()
    assert sorted(map(str, found.unique_id)) == list(map(str, ids))


@pytest.mark.parametrize(
    ("dates", "kind"), [(MONTHS.to_period(), pa.date32()), (MONTHS.as_unit("ns"), pa.timestamp("us"))]
)
@pytest.mark.parametrize("words", ["sales -o out", "sales/a.parquet -o out.parquet"])
def test_times_are_saved_in_types_that_spark_reads(dates, kind, words):
    save(ds=dates)
    run(f"forecast {words} --horizon 1")
    times = pq.read_table(words.split()[-1])["ds"]
    assert times.type == kind and str(times[0]).startswith("2024-01-01")


@pytest.mark.parametrize("freq", ["D", "W-MON", "MS"])
def test_local_midnights_in_utc_ask_for_their_zone(freq):
    dates = pd.date_range("2023-01-02", periods=123, freq=freq, tz="Europe/Berlin")
    save(ds=dates[:120].tz_convert(None))
    assert "--zone Europe/Berlin" in run("forecast sales --horizon 3 --gaps missing -o out", status=1).stderr
    assert "--zone" in run("forecast sales/a.parquet --horizon 3 --aggregate quarter", status=1).stderr
    run("forecast sales --horizon 3 --zone Europe/Berlin -o out")
    assert list(pd.read_parquet("out").ds) == list(dates[120:])


def test_dates_in_text_are_parsed_together(monkeypatch):
    monkeypatch.setattr("fastes.partitioned.pieces.PART_ROWS", 40)
    for name, first in ("winter", "2024-01-01"), ("summer", "2024-07-01"):
        save(name, ds=pd.date_range(first, periods=36, tz="Europe/Oslo").astype(str))
    run("forecast sales --horizon 1 -o out")
    through_dask = fastes.forecast(dd.read_parquet("sales"), 1).compute()
    for table in pd.read_parquet("out"), through_dask:
        assert sorted(table.ds) == list(pd.to_datetime(["2024-02-06", "2024-08-06"]))


def test_a_folder_gives_the_numbers_and_notes_of_a_file():
    shelf = np.where(np.arange(36) % 5, "Low", "Top")
    save(y=np.where(np.arange(36) < 34, 40 + 40 * (shelf == "Top"), np.nan), shelf=shelf, price=2.0, remark="ok")
    pd.DataFrame({"ds": MONTHS[34:], "shelf": "top", "price": 2.0}).to_csv("plan.csv", index=False)
    options = "--horizon 2 --future plan.csv --regressors shelf,price"
    for words in "sales -o out", "sales/a.parquet -o out.parquet":
        said = run(f"forecast {words} {options}").stderr
        assert all(note in said for note in ("price", "columns 'remark'", "'y' as the value"))
    assert_allclose(pd.read_parquet("out").forecast, pd.read_parquet("out.parquet").forecast)


def test_a_folder_names_the_blank_periods_at_its_end():
    save(y=[40.0] * 35 + [np.nan])
    assert "no values: '2023-12-01'" in run("forecast sales --horizon 1 -o out").stderr


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2015Q4", periods=36, freq="Q-MAR"),
        [Decimal(f"{month:%Y%m}.0000000000") for month in MONTHS],
    ],
)
@pytest.mark.parametrize("words", ["sales -o out", "sales/a.parquet -o out.parquet"])
def test_fiscal_quarters_and_decimal_months_keep_their_dates(times, words):
    save(ds=times)
    run(f"forecast {words} --horizon 1")
    assert str(pq.read_table(words.split()[-1])["ds"][0]).startswith("2024-01-01")
