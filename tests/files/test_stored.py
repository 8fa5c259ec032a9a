"""Parameter tables that a release saved still give the forecasts that they gave then."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import fastes
from fastes.cli import main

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
