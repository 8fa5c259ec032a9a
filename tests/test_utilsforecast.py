"""Our tables go into utilsforecast's evaluation as they are, and it scores them as `accuracy` does."""

from functools import partial

import pytest
from utilsforecast.evaluation import evaluate
from utilsforecast.losses import coverage, mae, mase, mqloss, rmse

import fastes

SALES = fastes.datasets.skus(4, 120)
ALIKE = {"mae": "mae", "rmse": "rmse", "coverage_level80": "coverage-80"}


def test_a_forecast():
    train, test = fastes.split(SALES, 8)
    result = fastes.forecast(train, 8, level=80)
    measures = [mae, rmse, coverage, mqloss, partial(mase, seasonality=52)]
    theirs = evaluate(test.merge(result.table), measures, train_df=train, level=[80], agg_fn="mean")
    assert list(theirs) == ["metric", "forecast"]
    theirs, ours = theirs.set_index("metric").forecast, fastes.accuracy(result, test, overall=True).iloc[0]
    for metric, own in (ALIKE | {"mase": "mase"}).items():
        assert theirs[metric] == pytest.approx(ours[own])
    tails = fastes.accuracy(fastes.forecast(train, 8, quantiles=[0.1, 0.9]), test, overall=True)
    assert 2 * theirs["mqloss"] == pytest.approx(tails.quantile_loss[0])


def test_a_backtest():
    table = fastes.backtest(SALES, 8, ["blend", "naive"], windows=2, level=80)
    theirs = evaluate(table, [mae, rmse, coverage], level=[80]).groupby("metric")[["blend", "naive"]].mean()
    ours = fastes.accuracy(table, overall=True).set_index("method")
    for metric, own in ALIKE.items():
        assert theirs.loc[metric].to_dict() == pytest.approx(ours[own].to_dict())
