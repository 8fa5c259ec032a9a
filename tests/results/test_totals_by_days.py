"""Totals that no one forecast lines up with: weeks that straddle months, and series that are late."""

import numpy as np
import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose

import fastes

MONDAYS = pd.date_range("2022-01-03", periods=174, freq="W-MON")


@pytest.mark.parametrize("dates", [MONDAYS, MONDAYS.to_period("W")])
def test_a_week_is_split_between_its_months(dates):
    result = fastes.forecast(pd.Series(700.0, dates[:156]), 18)
    months = result.total(every="month")
    assert_allclose(months.forecast, [200, 3100, 2800, 3100, 3000, 400])
    assert (months["forecast-lo-80"] <= months.forecast + 1e-6).all()
    assert (months["forecast-hi-80"] >= months.forecast - 1e-6).all()


def test_months_of_weeks_are_scored_against_split_weeks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales = pd.DataFrame({"ds": MONDAYS, "y": 700})
    sales[:156].to_csv("old.csv", index=False)
    sales.to_csv("new.csv", index=False)
    run("forecast old.csv --horizon 18 --total month -o months.csv")
    said = run("accuracy months.csv new.csv").stderr
    assert "Scored 6 forecasts" in said and "WAPE is 0.0%" in said


@pytest.mark.parametrize(("freq", "late", "horizon"), [("MS", 1, 3), ("MS", 1, 1), ("D", 5, 14)])
def test_a_late_series_counts_in_every_sum(freq, late, horizon):
    dates = pd.date_range("2022-01-01", periods=36, freq=freq)
    sales = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 36), "ds": np.tile(dates, 2)})
    sales["y"] = np.random.default_rng(2).poisson(1000, 72)
    assert_allclose(fastes.forecast(sales[:-late], horizon).total(by=[], every=1).forecast, 2000, rtol=0.05)
