"""Parameter tables, forecasts and workbooks that a release saved still give the numbers that they gave then."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import fastes
from fastes.cli import main
from fastes.files.saved_results import read_forecast

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def test_a_table_saved_from_python():
    result = fastes.forecast(fastes.read(STORED / "sales.csv"), 6, params=STORED / "best_from_python.csv")
    assert_allclose(result.table.forecast, EXPECTED["best_from_python.csv"], rtol=1e-12)
    assert list(result.summary.method) == ["params"] * 3


@pytest.mark.parametrize("name", ["leaderboard.csv", "leaderboard.parquet", "best.xlsx"])
def test_tables_saved_by_the_command_line(name, tmp_path):
    words = ["forecast", STORED / "sales.csv", "--horizon", 6, "--params", STORED / name, "-o", tmp_path / "out.csv"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    assert_allclose(pd.read_csv(tmp_path / "out.csv").forecast, EXPECTED[name], rtol=1e-12)


@pytest.mark.filterwarnings("error::fastes.ReadWarning")
@pytest.mark.parametrize("name", ["forecast.csv", "forecast.parquet", "forecast.xlsx", "plan.xlsx"])
def test_saved_forecasts_open_whole(name, tmp_path):
    table, expected = read_forecast(STORED / name), pd.read_parquet(STORED / "forecast.parquet")
    assert table.shape == expected.shape == (18, 7)
    assert table.iloc[:, :2].to_dict("list") == expected.iloc[:, :2].to_dict("list")
    assert_allclose(table[expected.columns[2:]], expected.iloc[:, 2:], rtol=1e-12)

    sales, scores = STORED / "sales.csv", tmp_path / "scores.csv"
    assert CliRunner().invoke(main, list(map(str, ["accuracy", STORED / name, sales, "-o", scores]))).exit_code == 0
    assert_allclose(pd.read_csv(scores).mae, [2.976135, 4.832669, 2.028935], atol=1e-6)
    words = ["forecast", sales, "--horizon", 6, "--previous", STORED / name, "--exceptions", tmp_path / "review.csv"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
