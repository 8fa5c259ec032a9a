"""Sums across the series of an export."""

import io

import pandas as pd
import pytest
from click.testing import CliRunner

from fastes.cli.commands import main

ITEMS = {"North,Spade": 10, "North,Colgate Total": 25, "South,Spade": 40, "South,Rake": 80}
PIVOT = {
    **dict(list(ITEMS.items())[:2]),
    "North Total,": 35,
    **dict(list(ITEMS.items())[2:]),
    "South Total,": 120,
    "Grand Total,": 155,
}
AMID = {"North,Spade": 35, "Total,": 155, "West,Spade": 40, "West,Rake": 80}


def forecast(tmp_path, text, *options):
    (path := tmp_path / "sales.csv").write_text(text)
    return CliRunner().invoke(main, ["forecast", str(path), "--horizon", "1", "--method", "naive", *options])


def across(rows):
    lines = [f"{name},{units},{units},{units}" for name, units in rows.items()]
    return "\n".join(["Store,Item,Jan 2025,Feb 2025,Mar 2025", *lines])


@pytest.mark.parametrize("rows", [ITEMS, ITEMS | {"Total,": 155}, {"Total,": 155} | ITEMS, PIVOT, AMID])
@pytest.mark.parametrize("options", [[], ["--hierarchy", "Store"], ["--id", "Store", "--id", "Item"]])
def test_the_totals_of_the_file_do_not_count_twice(tmp_path, rows, options):
    result = forecast(tmp_path, across(rows), "--by", "total", *options)
    assert pd.read_csv(io.StringIO(result.stdout)).forecast.tolist() == [pytest.approx(155)]
    assert ("own totals" in result.stderr) == (rows != ITEMS)


def test_a_total_is_a_series_where_nothing_is_summed(tmp_path):
    assert len(pd.read_csv(io.StringIO(forecast(tmp_path, across(PIVOT)).stdout))) == len(PIVOT)


def test_a_product_called_total_stays_though_its_neighbour_sold_as_much(tmp_path):
    text = "Item,Jan 2025,Feb 2025,Mar 2025\nBrush,1,0,1\nColgate Total,0,1,1\nFloss,5,5,5"
    assert pd.read_csv(io.StringIO(forecast(tmp_path, text, "--by", "total").stdout)).forecast.tolist() == [7]


def test_the_dates_are_no_group(tmp_path):
    rows = [f"{item},2025-0{month}-01,{month}.5" for item in "ab" for month in (1, 2, 3)]
    result = forecast(tmp_path, "\n".join(["Item,Month,Units", *rows]), "--by", "Month")
    assert result.exit_code == 1 and "names 'Month', which holds the dates" in result.stderr
