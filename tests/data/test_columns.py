"""A panel with covariates and groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import table

from fastes.data.reading import Reading, read_panel
from fastes.data.rows import Names

NAN = np.nan


def read(data, covariates=(), groups=(), future=None, horizon=0, gaps=None):
    return read_panel(data, Reading(Names(), gaps, tuple(covariates), tuple(groups), horizon=horizon), future)


def shop():
    """Series "a" has 8 months and "b" has 6. A price is its row's value plus 100, so it tells where it belongs."""
    data = table({"a": np.arange(8.0), "b": 20 + np.arange(6.0)}, freq="MS")
    region = data.unique_id.map({"a": "north", "b": "south"})
    return data.assign(price=data.y + 100, deal=np.where(data.y % 2, "coupon", "bundle"), region=region)


def split(data, steps=2):
    later = data.groupby("unique_id").cumcount(ascending=False) < steps
    return data[~later], data[later].drop(columns="y")


def past(panel, name="price"):
    """The covariate beside the panel's values."""
    column, runs = panel.past.columns[name], zip(panel.past.starts, panel.past.counts, strict=True)
    return np.concatenate([column[start : start + count] for start, count in runs])


def by_id(panel, rows):
    return np.asarray(rows)[np.argsort(panel.ids.unique_id.to_numpy())]


@pytest.fixture(params=["sorted", "shuffled"])
def arranged(request):
    return lambda data: data if request.param == "sorted" else data.sample(frac=1, random_state=1)


def test_covariates_lie_beside_the_values_and_groups_beside_the_ids(arranged):
    panel = read(arranged(shop()), ["price", "deal"], ["region"])
    assert_array_equal(past(panel), panel.values + 100)
    assert list(panel.past.categories) == ["deal"]
    assert panel.past.categories["deal"].tolist() == ["bundle", "coupon"]
    assert_array_equal(past(panel, "deal"), panel.values % 2)
    assert by_id(panel, panel.groups.region).tolist() == ["north", "south"]


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "float32", object])
def test_flags_and_numbers_of_any_type_are_floats(dtype):
    panel = read(shop().assign(flag=lambda data: (data.y % 2).astype(dtype)), ["flag"])
    assert not panel.past.categories
    assert_array_equal(past(panel, "flag"), panel.values % 2)


@pytest.mark.parametrize(("gaps", "filler"), [("missing", NAN), ("zero", 0)])
def test_an_absent_row_has_unknown_covariates(arranged, gaps, filler):
    panel = read(arranged(shop().iloc[:8].drop(index=3)), ["price"], gaps=gaps)
    assert_array_equal(panel.values, [0, 1, 2, filler, 4, 5, 6, 7])
    assert_array_equal(past(panel), [100, 101, 102, NAN, 104, 105, 106, 107])


def test_leading_rows_with_no_value_take_their_covariates_with_them(arranged):
    data = shop()
    data.loc[[0, 1, 8], "y"] = NAN
    panel = read(arranged(data), ["price"])
    assert by_id(panel, panel.lengths).tolist() == [6, 5]
    assert_array_equal(past(panel), panel.values + 100)


@pytest.mark.parametrize("source", ["future", "trailing rows"])
@pytest.mark.parametrize("horizon", [1, 2, 3])
def test_coming_covariates_follow_each_series_own_end(arranged, source, horizon):
    data, plan = split(shop())
    if source == "future":
        panel = read(arranged(data), ["price"], future=arranged(plan), horizon=horizon)
    else:
        panel = read(arranged(pd.concat([data, plan])), ["price"], horizon=horizon)
    future, expected = panel.future(horizon), np.array([[106, 107, NAN], [124, 125, NAN]])[:, :horizon]
    assert by_id(panel, panel.lengths).tolist() == [6, 4]
    assert_array_equal(past(panel), panel.values + 100)
    assert_array_equal(by_id(panel, future.covariates["price"]), expected)
    assert_array_equal(by_id(panel, future.listed), ~np.isnan(expected))


def test_future_rows_of_other_series_or_dates_are_left_out():
    data, plan = split(shop())
    others = [plan.assign(unique_id="c"), plan.assign(ds=plan.ds + pd.Timedelta(days=3)), data]
    future = pd.concat([*(each.assign(price=-1) for each in others), plan.drop(index=6)])
    coming = read(data, ["price"], future=future, horizon=2).future(2)
    assert_array_equal(coming.covariates["price"], [[NAN, 107], [124, 125]])


def test_past_and_future_share_their_categories():
    data, plan = split(shop())
    panel = read(data, ["deal"], future=plan.assign(deal=["advert", "coupon", None, "bundle"]), horizon=2)
    assert panel.past.categories["deal"].tolist() == ["advert", "bundle", "coupon"]
    assert_array_equal(past(panel, "deal"), 1 + panel.values % 2)
    assert_array_equal(panel.future(2).covariates["deal"], [[0, 2], [NAN, 1]])
    assert panel.future(2).listed.all()


def test_a_window_keeps_its_own_covariates_and_sees_those_that_followed():
    data = shop()
    data.loc[1, "y"] = NAN
    window = read(data, ["price"], ["region"]).window(np.array([1, 0]), np.array([4, 4]))
    assert_array_equal(past(window), [102, 103, 104, 120, 121, 122, 123])
    assert_array_equal(window.future(3).covariates["price"], [[105, 106, 107], [124, 125, NAN]])
    assert window.groups.region.tolist() == ["north", "south"]


def test_a_date_twice_in_the_future_fails_only_its_series():
    data, plan = split(shop())
    panel = read(data, ["price"], future=pd.concat([plan, plan.tail(1)]), horizon=2)
    assert panel.failures.ok.tolist() == [True, False]
    assert "2015-06-01 twice in future" in panel.failures.reasons()[1]


def test_an_empty_cell_takes_its_series_group(arranged):
    data = shop()
    expected = read(arranged(data), groups=["region"]).groups
    data.loc[[0, 10], "region"] = None
    panel = read(arranged(data), groups=["region"])
    assert panel.failures.ok.all() and panel.groups["region"].tolist() == expected["region"].tolist()


def test_a_series_in_several_groups_fails_alone(arranged):
    data = shop()
    data.loc[10, "region"] = "east"
    panel = read(arranged(data), groups=["region"])
    assert by_id(panel, panel.failures.ok).tolist() == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["cost"]}, "The data has no column 'cost'.*fastes.read keeps.*regressors="),
        ({"covariates": ["y"]}, "holds the values or the dates"),
        ({"covariates": ["opened"]}, "numbers, flags or categories"),
        ({"covariates": ["price"], "future": shop().drop(columns="price")}, "future has no column 'price'"),
        ({"covariates": ["price"], "future": shop().drop(columns="ds")}, "future has no column 'ds'"),
        ({"covariates": ["price"], "future": shop().assign(price="low")}, "not in future"),
    ],
)
def test_bad_columns_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        read(shop().assign(opened=pd.Timestamp("2010")), horizon=2, **options)


def test_in_a_sales_log_a_row_with_no_value_before_the_table_s_end_is_unknown_and_not_zero():
    dates = pd.date_range("2024-01-01", periods=6, freq="MS")
    rows = {"unique_id": np.repeat([0, 1], 6), "ds": np.tile(dates, 2), "price": np.arange(12.0)}
    data = pd.DataFrame(rows | {"y": [1, 2, 3, 4, NAN, NAN, 1, 2, 3, NAN, NAN, NAN]})
    panel = read(data, ["price"], horizon=2, gaps="zero")
    assert_array_equal(panel.values, [1, 2, 3, 4, 1, 2, 3, NAN])
    assert_array_equal(panel.future(2).covariates["price"], [[4, 5], [10, 11]])
