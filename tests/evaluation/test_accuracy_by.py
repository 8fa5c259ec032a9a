"""`accuracy(by=)`, WAPE and bias."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes

FAMILIES = {"a": "tea", "b": "coffee", "c": "tea", "d": None}


@pytest.fixture
def data():
    rows = table({name: wavy(40, seed=seed) * (1 + seed) for seed, name in enumerate(FAMILIES)}, freq="QS")
    return rows.assign(family=rows.unique_id.map(FAMILIES), promo=np.arange(len(rows)) % 3 == 0)


def test_wape_and_bias_by_hand():
    rows = pd.DataFrame({"unique_id": [*"aabb"], "ds": [1, 2] * 2, "y": [100.0, -100, 0, 0], "f": [130.0, -110, 5, 5]})
    with pytest.warns(fastes.SeriesWarning, match="actual of zero"):
        each, overall = fastes.accuracy(rows), fastes.accuracy(rows, overall=True)
    assert_allclose(each[["wape", "bias"]], [[20, 10], [np.nan, np.nan]])
    assert_allclose(overall[["wape", "bias"]], [[25, 15]])


@given(st.integers(0, 999), st.lists(st.sampled_from(["unique_id", "family", "cutoff", "lag", "flag"]), unique=True))
def test_each_group_is_scored_as_its_rows_are_by_hand(seed, by):
    random = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product([range(4), [10, 12], [1, 2, 3]], names=["unique_id", "cutoff", "lag"]).to_frame()
    rows = rows.assign(ds=rows.cutoff + rows.lag, family=rows.unique_id % 2, flag=random.random(24) < 0.5)
    rows = rows.assign(y=random.normal(3, 3, 24), f=np.where(random.random(24) < 0.2, np.nan, random.normal(3, 1, 24)))
    rows = rows.reset_index(drop=True).sample(frac=1, random_state=seed)
    scores = fastes.accuracy(rows.drop(columns="lag"), by=by, methods="f")
    groups = list(rows.groupby(by)) if by else [((), rows)]
    assert [key for key, _ in groups] == [tuple(row) for row in scores[by].to_numpy(object)]
    for (_, group), (_, found) in zip(groups, scores.iterrows(), strict=True):
        group = group.dropna()
        excess, volume = group.f - group.y, group.y.abs().sum() or np.nan
        mae = excess.abs().groupby([group.unique_id, group.cutoff]).mean().groupby("unique_id").mean().mean()
        expected = [mae, 100 * excess.abs().sum() / volume, 100 * excess.sum() / volume]
        assert_allclose(found[["mae", "wape", "bias"]].astype(float), expected)


def test_no_columns_is_overall_and_the_ids_are_the_default(data):
    rows = fastes.backtest(data, 4, ["naive", "mean"], windows=2, level=80)
    assert_frame_equal(fastes.accuracy(rows, by=[]), fastes.accuracy(rows, overall=True))
    assert_frame_equal(fastes.accuracy(rows, by="unique_id"), fastes.accuracy(rows))


def test_a_group_column_is_found_wherever_it_is(data):
    train, test = data[data.ds < "2024"], data[data.ds >= "2024"]
    bare_train, bare_test = (each[["unique_id", "ds", "y"]] for each in (train, test))
    result, bare = fastes.forecast(train, 4, method="naive"), fastes.forecast(bare_train, 4, method="naive")
    expected = fastes.accuracy(result, bare_test, by="family")
    assert expected.family.fillna("").tolist() == ["coffee", "tea", ""]
    assert_allclose(expected.mase[1], fastes.accuracy(result, test).mase[[0, 2]].mean())
    labelled = bare.table.assign(family=bare.table.unique_id.map(FAMILIES))
    for arguments in (bare, test), (bare, bare_test, train), (labelled, bare_test, bare_train), (bare.table, data):
        assert_frame_equal(fastes.accuracy(*arguments, by="family"), expected)


def test_a_column_of_the_actuals_may_change_with_the_date(data):
    rows = fastes.backtest(data, 4, "naive")
    scores, joined = fastes.accuracy(rows, data.sample(frac=1, random_state=0), by="promo"), rows.merge(data)
    assert scores.promo.tolist() == [False, True]
    assert_allclose(scores.bias[1], 100 * (joined.naive[joined.promo].sum() / joined.y[joined.promo].sum() - 1))
    with pytest.raises(ValueError, match=r"changes within a series. Pass actuals"):
        fastes.accuracy(rows, by="promo")


def test_lag_follows_the_calendar_when_rows_are_dropped(data):
    rows = fastes.backtest(data, 4, "naive", windows=3)
    lag = np.arange(len(rows)) % 4 + 1
    scores = fastes.accuracy(rows, by="lag")
    assert scores.lag.tolist() == [1, 2, 3, 4]
    assert_allclose(scores.rmse, ((rows.y - rows.naive) ** 2).groupby(lag).mean() ** 0.5)
    assert_allclose(scores.mase.mean(), fastes.accuracy(rows, overall=True).mase)
    assert_frame_equal(fastes.accuracy(rows[lag % 2 == 0], by="lag"), scores[1::2].reset_index(drop=True))


def test_series_that_end_apart_count_lags_from_their_own_ends():
    result = fastes.forecast(table({"a": [1.0, 2, 3, 4], "b": [1.0, 2, 3, 4, 5, 6]}), 2, method="naive")
    actual = table({"a": np.arange(1.0, 9), "b": np.arange(1.0, 9)})
    assert fastes.accuracy(result, actual, by="lag")[["lag", "mae"]].to_numpy().tolist() == [[1, 1], [2, 2]]


def test_an_unknown_column_is_refused_with_the_choices(data):
    with pytest.raises(ValueError, match=r"by names 'brand'.*'lag', 'family'"):
        fastes.accuracy(fastes.backtest(data, 4, "naive"), by="brand")


def test_a_price_under_an_unknown_name_is_told_by_its_size():
    rows = pd.DataFrame({"ds": [1, 2], "y": [100.0, 120], "good": [101.5, 118], "poor": 250.5, "Preis": [2.5, 2.9]})
    with pytest.warns(fastes.SeriesWarning, match=r"Left out the columns \['Preis'\]"):
        assert fastes.accuracy(rows).method.tolist() == ["good", "poor"]


def test_a_reconciled_method_is_compared_with_a_plain_one(data):
    data = data.fillna({"family": "jam"})
    rows = fastes.backtest(data, 4, {"plain": "ses", "reconciled": {"method": "ses", "hierarchy": "family"}}, windows=1)
    for name, hierarchy in ("plain", None), ("reconciled", "family"):
        result = fastes.forecast(data[data.ds <= rows.cutoff[0]], 4, method="ses", hierarchy=hierarchy)
        assert_allclose(rows[name], result.table.forecast)
    assert not np.allclose(rows.plain, rows.reconciled)


def test_a_table_in_parts_is_not_reconciled_part_by_part(data):
    parts = pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=2)
    with pytest.raises(ValueError, match="gives 'reconciled' a hierarchy"):
        fastes.backtest(parts, 4, {"reconciled": {"method": "ses", "hierarchy": "family"}})
