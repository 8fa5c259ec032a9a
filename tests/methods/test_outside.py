"""Methods from outside: a caller's function, and statsmodels."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table, wavy
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

import fastes


def test_a_function_that_fails_on_one_series_spares_the_rest():
    def picky(y, horizon):
        if y[0] < 0:
            raise ArithmeticError("no {negatives}")
        y[:-1] = 0
        return [y[-1]] * horizon

    with pytest.warns(fastes.SeriesWarning, match="picky.*no {negatives}"):
        result = fastes.backtest(table([wavy(), -wavy()]), 3, [picky, "naive"])
    assert_array_equal(result.picky, result.naive.where(result.unique_id == 0))
    assert result.naive.notna().all()


def test_statsmodels_can_be_compared():
    result = fastes.backtest(wavy(), 4, ["statsmodels", "naive"], windows=1, period=4, level=95)
    scores = fastes.accuracy(result, overall=True).set_index("method")
    assert scores.mase["statsmodels"] < scores.mase["naive"] / 2
    assert scores[["seconds", "coverage-95"]].notna().all(axis=None)


@pytest.mark.filterwarnings("ignore:Maximum Likelihood optimization failed")
def test_statsmodels_gives_its_own_forecast_and_bounds():
    model = ETSModel(pd.Series(wavy()), trend="add", damped_trend=True, seasonal="add", seasonal_periods=4)
    theirs = model.fit(disp=False).get_prediction(60, 63).summary_frame(alpha=0.1)
    ours = fastes.forecast(wavy(), 4, method="statsmodels", period=4, level=90).table
    assert_allclose(ours[["forecast", "forecast-lo-90", "forecast-hi-90"]], theirs[["mean", "pi_lower", "pi_upper"]])
