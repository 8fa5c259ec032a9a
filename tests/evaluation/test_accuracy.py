"""`accuracy`: how it pairs forecasts with actuals."""

import numpy as np
import pandas as pd
import pytest
from samples import table, wavy

import fastes


def test_absent_actuals_of_a_sales_log_are_zero():
    log = table({"a": np.full(12, 2.0), "b": np.r_[np.full(10, 2.0), 0, 0]}, freq="D").query("y > 0")
    result = fastes.forecast(log[log.ds < "2015-01-11"], 2, gaps="zero")
    with pytest.warns(fastes.SeriesWarning):
        assert list(fastes.accuracy(result, log[log.ds >= "2015-01-11"]).mae) == [0, 2]


def test_unrelated_actuals_are_refused():
    with pytest.raises(ValueError, match="share no id and date"):
        fastes.accuracy(fastes.forecast(wavy(), 2), pd.Series([1, 2]))


def test_a_filtered_backtest_keeps_its_scale():
    result = fastes.backtest(table([wavy(), wavy(seed=1)]), 4, "naive")
    assert fastes.accuracy(result.query("unique_id == 1")).mase[0] == fastes.accuracy(result).mase[1]


def test_plain_actuals_follow_the_table_s_own_order():
    forecast = pd.DataFrame({"unique_id": ["b", "a"], "ds": 1, "f": [1.0, 100]})
    assert list(fastes.accuracy(forecast, [1, 100]).mae) == [0, 0]


def test_methods_are_compared_on_the_same_rows():
    rows = pd.DataFrame({"unique_id": [0, 1], "ds": 1, "y": 1.0, "shy": [2, np.nan], "bold": [2.0, 900]})
    assert list(fastes.accuracy(rows, overall=True).mae) == [1, 1]
