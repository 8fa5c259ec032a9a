import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import acf

import fastes

ragged = st.lists(st.integers(25, 90), min_size=1, max_size=4)


def noise(lengths, missing=0.0):
    random = np.random.default_rng(sum(lengths))
    steps = np.concatenate([np.arange(length) for length in lengths])
    y = np.where((random.random(len(steps)) < missing) & (steps > 0), np.nan, random.normal(100, size=len(steps)))
    return pd.DataFrame({"unique_id": np.repeat(np.arange(len(lengths)), lengths), "ds": steps, "y": y})


@given(ragged, st.integers(1, 15), st.sampled_from([0, 0.1]))
def test_autocorrelations_are_those_of_statsmodels(lengths, lags, missing):
    table = noise(lengths, missing)
    result = fastes.acf(table, lags)
    for name, y in table.groupby("unique_id").y:
        rows = result[result.unique_id == name]
        assert rows.lag.tolist() == list(range(1, lags + 1))
        assert_allclose(rows.acf, acf(y, nlags=lags, missing="conservative", fft=False)[1:], atol=1e-12)
        assert_allclose(rows.bound, 1.96 / np.sqrt(y.count()), rtol=1e-4)


@given(ragged, st.integers(3, 24), st.integers(0, 2), st.booleans())
def test_ljung_box_is_that_of_statsmodels(lengths, lags, model_df, correlated):
    table = noise(lengths)
    table["y"] += correlated * np.sin(table.ds)
    peers = pd.concat(acorr_ljungbox(y, [lags], model_df=model_df) for _, y in table.groupby("unique_id").y)
    assert_allclose(fastes.ljung_box(table, lags, model_df=model_df)[["statistic", "p_value"]], peers, rtol=1e-9)


def test_many_lags_keep_the_p_value_exact():
    y = noise([9000]).y
    assert_allclose(fastes.ljung_box(y, 3001).p_value, acorr_ljungbox(y, [3001]).lb_pvalue, rtol=1e-8)


def test_gaps_do_not_change_how_often_noise_is_rejected():
    assert 0.035 < (fastes.ljung_box(noise([200] * 2000, missing=0.3)).p_value < 0.05).mean() < 0.07


def test_a_lag_with_no_pairs_is_left_out():
    y = noise([60]).y.where(lambda y: y.index % 2 == 0)
    assert fastes.acf(y, 4).acf.isna().tolist() == [True, False, True, False]
    assert fastes.ljung_box(y, 4).df.tolist() == [2]


def test_default_lags_follow_the_season_and_the_length():
    table = noise([200, 30, 4])
    assert fastes.acf(table, period=12).groupby("unique_id").size().tolist() == [24, 24, 3]
    assert fastes.ljung_box(table, period=12).lags.tolist() == [24, 6, 1]
    assert fastes.ljung_box(table).lags.tolist() == [10, 6, 1]


def test_failed_series_keep_their_row():
    table = noise([40, 40, 1, 40])
    table.loc[table.unique_id == 1, "y"], table.loc[100, "y"] = 0.1, np.inf
    with pytest.warns(fastes.SeriesWarning, match="(?s)3 of 4.*never changes"):
        result = fastes.ljung_box(table)
    assert_allclose(result.p_value, [fastes.ljung_box(table[:40]).p_value[0], np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"lags": 0}, "lags"), ({"lags": 10**6}, "20,000"), ({"lags": 2, "model_df": 2}, "more than model_df=2")],
)
def test_bad_tests_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fastes.ljung_box(noise([40]), **arguments)
