"""A `Specification` holds the options of a forecast, and serves as a method."""

import inspect
import pickle
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from parts import assert_same, stores

import fastes
from fastes import Specification
from fastes.data.ids import match_ids

SALES = stores(4)


def test_a_pooled_and_a_plain_forecast_are_compared_in_one_call():
    rows = fastes.backtest(SALES, 7, [Specification(), Specification(pool=True)], windows=2, regressors="price")
    for name, pool in ("blend", False), ("blend(pool=True)", True):
        assert_array_equal(
            rows[name], fastes.backtest(SALES, 7, "blend", windows=2, regressors="price", pool=pool).blend
        )
    assert not np.array_equal(rows["blend"], rows["blend(pool=True)"])


def test_an_option_that_it_was_given_replaces_the_call_s_even_at_its_default():
    rows = fastes.backtest(SALES, 7, {"plain": Specification(pool=False)}, windows=1, pool=True)
    assert_array_equal(rows.plain, fastes.backtest(SALES, 7, "blend", windows=1).blend)


def test_the_winner_of_a_backtest_forecasts():
    options = {"method": "moving_average", "window": 3, "lower": 60}
    kept = pickle.loads(pickle.dumps(Specification(**options)))
    assert repr(kept) == "Specification(method='moving_average', window=3, lower=60)"
    expected = fastes.forecast(SALES, 7, level=50, **options)
    assert_frame_equal(fastes.forecast(SALES, 7, method=kept, level=50).table, expected.table)


def test_it_serves_a_table_in_parts():
    methods = {"priced": Specification(method="ses", regressors="price")}
    found = fastes.backtest(dd.from_pandas(SALES, npartitions=3), 7, methods).compute()
    assert_same(found, fastes.backtest(SALES, 7, methods))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "best"}, ValueError, "A method is one of"),
        ({"ar": -1}, fastes.OptionError, "ar must be"),
        ({"window": 3}, fastes.OptionError, "belong to"),
        ({"gaps": "none"}, fastes.OptionError, "gaps must be"),
        ({"pools": True}, TypeError, "no argument 'pools'"),
        ({"limits": None}, TypeError, "no argument 'limits'"),
    ],
)
def test_it_is_checked_when_it_is_made(options, error, message):
    with pytest.raises(error, match=message):
        Specification(**options)


def test_what_all_methods_share_is_the_backtest_s_to_set():
    with pytest.raises(ValueError, match=r"has the option 'gaps'.*Pass it to backtest itself"):
        fastes.backtest(SALES, 7, Specification(gaps="zero"))


def test_the_verbs_show_every_option():
    for verb, lacks in (fastes.forecast, set()), (fastes.backtest, {"method", "future"}):
        assert set(Specification.option_names()) - set(inspect.signature(verb).parameters) == lacks


@pytest.mark.parametrize("dtype", [int, "category", "Int64"])
def test_ids_match_across_types_by_how_they_read(dtype):
    numbers, texts = pd.DataFrame({"id": [7, 8, 9]}, dtype=dtype), pd.DataFrame({"id": ["9", "007", "8"]})
    assert match_ids(numbers, texts).tolist() == [-1, 2, 0]
    assert match_ids(texts, numbers).tolist() == [2, -1, 1]


def test_it_carries_a_plan_in_parts():
    past, plan = SALES[SALES.ds < SALES.ds.max()], SALES[SALES.ds == SALES.ds.max()].drop(columns="y")
    kept = Specification(regressors="price", future=dd.from_pandas(plan, 2), n_jobs=2)
    expected = fastes.forecast(past, 1, regressors="price", future=plan).table
    assert_same(fastes.forecast(dd.from_pandas(past, 2), 1, method=kept).compute(), expected)


def test_one_that_serves_a_forecast_serves_a_backtest_too():
    kept = replace(Specification(method="mean", level=90, n_jobs=1), lower=70)
    rows = fastes.backtest(SALES, 7, {"kept": kept}, windows=1)
    assert_array_equal(rows.kept, fastes.backtest(SALES, 7, "mean", windows=1, lower=70)["mean"])


def test_numpy_s_numbers_name_a_column():
    methods = [Specification(method="moving_average", window=window) for window in np.arange(2, 4)]
    names = fastes.backtest(SALES, 7, methods, windows=1).columns[-2:]
    assert names.tolist() == ["moving_average(window=2)", "moving_average(window=3)"]


def test_its_misuse_is_explained():
    with pytest.raises(TypeError, match="only keywords, such as method='naive'"):
        Specification("naive")
    with pytest.raises(AttributeError, match="Make a new Specification"):
        Specification().pool = True
    with pytest.raises(ValueError, match="n_jobs"):
        Specification(n_jobs=0)
    with pytest.raises(ValueError, match="averages methods, not specifications"):
        fastes.forecast(SALES, 7, method=[Specification(), "mean"])
