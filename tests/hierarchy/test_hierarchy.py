"""`hierarchy=`, as a user meets it."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import families, table

import fastes
from fastes.data.groups import Grouping, sum_groups
from fastes.data.reading import Reading, read_panel
from fastes.data.rows import Names

LEVELS = [["family"], ["store"], ["family", "store"]]
ITEMS = families()


def levels_of(result):
    return result.table.groupby("unique_id").forecast.mean()


def assert_adds_up(result, data):
    rows = result.table.merge(data[["unique_id", "family", "store"]].drop_duplicates())
    for level in result.hierarchy:
        expected = rows.groupby([*level, "ds"], dropna=False).forecast.sum()
        assert_allclose(result.total(by=level, every=1).forecast, expected, rtol=1e-12, atol=1e-12)


def with_item(values, first):
    dates = pd.date_range(first, periods=len(values), freq="MS")
    return pd.concat([ITEMS, pd.DataFrame({"unique_id": "large", "ds": dates, "y": values, "family": "a", "store": 0})])


@pytest.mark.parametrize("method", ["blend", "ets", "naive", "croston", ["ses", "blend"], lambda y, horizon: y[-1]])
def test_every_level_adds_up(method):
    result = fastes.forecast(ITEMS, 6, hierarchy=LEVELS, method=method)
    assert result.hierarchy == [[], *LEVELS] and len(result.table) == 12 * 6
    assert_adds_up(result, ITEMS)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 12), st.integers(1, 40), st.sampled_from([0.05, 1, 50]))
def test_ragged_counts_add_up_and_are_never_negative(seed, count, length, rate):
    rng, data = np.random.default_rng(seed), families(count, length + 3)
    data["y"] = rng.poisson(rate * rng.lognormal(0, 1.5, count).repeat(length + 3))
    steps = data.groupby("unique_id").cumcount()
    data = data[
        steps.between(*(each.repeat(length + 3) for each in np.sort(rng.integers(-9, 60, (2, count)), 0)))
        | (steps >= length)
    ]
    data = data[~((data.unique_id == "item_00") & (steps[data.index] >= max(length - 3, 1)))]
    result = fastes.forecast(data, 4, hierarchy=LEVELS, gaps="missing")
    numbers = result.table.filter(like="forecast")
    assert (numbers >= 0).all().all() and result.table.ds.nunique() == 4
    assert_adds_up(result, data[data.unique_id.isin(result.table.unique_id)])


def test_a_trend_that_only_the_sum_shows_reaches_the_items():
    growth = 1 + 0.012 * np.arange(60)
    data = families(120, 60).assign(y=np.random.default_rng(0).poisson(np.tile(4 * growth, 120)))
    train, truth = data[data.ds < "2024"], 120 * 4 * growth[48:].sum()
    alone, together = (fastes.forecast(train, 12, hierarchy=each).table.forecast.sum() for each in (None, LEVELS))
    assert abs(together - truth) < 0.6 * abs(alone - truth)


def test_forecasts_that_already_agree_do_not_move():
    plain, result = (fastes.forecast(ITEMS, 3, method="drift", hierarchy=each) for each in (None, LEVELS))
    assert_frame_equal(result.table, plain.table)
    assert_allclose(result.summary.reconciled_by, 0, atol=1e-9)


def test_the_summary_tells_how_far_each_series_moved():
    plain, result = fastes.forecast(ITEMS, 6), fastes.forecast(ITEMS, 6, hierarchy=LEVELS)
    assert_allclose(result.summary.reconciled_by, levels_of(result) - levels_of(plain), atol=1e-9)
    assert result.summary.reconciled_by.abs().max() > 0.01


@pytest.mark.parametrize("months", [1, 2, 3, 6, 12, 24])
def test_a_large_launch_keeps_its_level_and_leaves_the_others(months):
    data = with_item(1000 + 20 * np.sin(np.arange(months)), ITEMS.ds.unique()[-months])
    found, before = levels_of(fastes.forecast(data, 12, hierarchy=LEVELS)), levels_of(fastes.forecast(ITEMS, 12))
    assert found["large"] == pytest.approx(1000, rel=0.1)
    assert_allclose(found[before.index], before, rtol=0.1)


@pytest.mark.parametrize("months", [2, 3, 6, 12, 24])
def test_an_item_that_has_ended_is_zero_and_leaves_the_others(months):
    data = with_item(1000 + 20 * np.sin(np.arange(48 - months)), "2020")
    result, before = fastes.forecast(data, 12, hierarchy=LEVELS), levels_of(fastes.forecast(ITEMS, 12))
    assert (result.table.query("unique_id == 'large'").filter(like="forecast") == 0).all().all()
    assert "ended" in result.summary.set_index("unique_id").reason["large"]
    assert_allclose(levels_of(result)[before.index], before, rtol=0.1)
    assert_adds_up(result, data)


@pytest.mark.parametrize("values", [np.full(47, 1000.0), np.append(np.full(44, 1000.0), [np.nan] * 4)])
def test_an_item_that_is_only_late_goes_on(values):
    result = fastes.forecast(with_item(values, "2020"), 3, hierarchy=LEVELS)
    assert levels_of(result)["large"] == pytest.approx(1000) and result.table.ds.min() == pd.Timestamp("2024-01-01")


def test_an_item_that_runs_ahead_ends_no_other():
    result = fastes.forecast(with_item(np.full(51, 100.0), "2020"), 12, hierarchy=LEVELS)
    assert_allclose(levels_of(result), 100, rtol=0.1)


def test_a_promotion_lifts_its_item_and_its_sums():
    data = families(length=51)
    data["promo"] = np.random.default_rng(1).random(len(data)) < 0.2
    data.loc[data.ds >= "2024", "promo"] = (data.unique_id == "item_00") & (data.ds == "2024-02-01")
    data["y"] = (data.y * (1 + data.promo)).where(data.ds < "2024")
    data = data[(data.unique_id != "item_11") | (data.ds < "2023-06")]  # It has ended, so it needs no plan.
    result = fastes.forecast(data, 3, regressors="promo", hierarchy=LEVELS)
    lift = result.table.forecast / result.table.baseline
    assert lift[1] == pytest.approx(2, rel=0.1) and (result.summary.status != "failed").all()
    assert_allclose(lift[3:-3], 1, atol=0.05)
    assert_adds_up(result, data)


def test_a_closed_day_stays_zero():
    rng = np.random.default_rng(0)
    is_open = np.arange(140) % 7 != 6
    data = table({"closed": rng.normal(50, 5, 140) * is_open, "open": rng.normal(50, 5, 140)}, "2024-01-01", "D")
    assert fastes.forecast(data, 7, hierarchy=[]).table.forecast[6] == 0


def test_limits_hold_and_the_sums_follow():
    result = fastes.forecast(ITEMS, 12, hierarchy=LEVELS, lower=90, upper=110)
    assert result.table.forecast.between(90, 110).all()
    assert_adds_up(result, ITEMS)


@pytest.mark.parametrize("scale", [1e-100, 1e-9, 1e12, 1e100])
def test_the_scale_does_not_matter(scale):
    plain, scaled = (fastes.forecast(ITEMS.assign(y=ITEMS.y * each), 3, hierarchy=LEVELS) for each in (1, scale))
    assert_allclose(scaled.total(by=[]).iloc[0, 2:].astype(float) / scale, plain.total(by=[]).iloc[0, 2:].astype(float))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rows: rows.assign(y=np.inf), "is inf"),
        (lambda rows: rows.assign(family=["a"] * 47 + ["b"]), "several values"),
        (lambda rows: rows.assign(ds=pd.date_range("2023-03-06", periods=48, freq="7D")), "another calendar"),
    ],
)
def test_a_bad_series_changes_no_other(spoil, reason):
    bad = spoil(ITEMS[:48].assign(unique_id="zz"))
    with pytest.warns(fastes.SeriesWarning, match=reason):
        result = fastes.forecast(pd.concat([ITEMS, bad]), 3, hierarchy=LEVELS)
    assert_allclose(result.table.forecast[:-3], fastes.forecast(ITEMS, 3, hierarchy=LEVELS).table.forecast)


def test_items_with_no_family_are_a_family():
    data = ITEMS.assign(family=ITEMS.family.where(ITEMS.family != "c"))
    result = fastes.forecast(data, 3, hierarchy=LEVELS)
    assert_frame_equal(result.table, fastes.forecast(ITEMS, 3, hierarchy=LEVELS).table)
    assert_adds_up(result, data)


@pytest.mark.parametrize("same", ["family", ["family"], [[], ["family"], ("family",), ["unique_id"]]])
def test_a_level_counts_once_however_it_is_written(same):
    expected = fastes.forecast(ITEMS, 3, hierarchy=[["family"]]).table
    assert_frame_equal(fastes.forecast(ITEMS, 3, hierarchy=same).table, expected, rtol=1e-3)


def test_id_columns_can_be_levels():
    data = families(6).drop(columns="unique_id")
    result = fastes.forecast(data, 3, hierarchy=LEVELS, id_col=["family", "store"])
    assert_allclose(result.total(by="store").forecast, result.table.groupby("store").forecast.sum())


def test_saved_parameters_serve_the_items_and_the_blend_their_sums():
    best = fastes.grid_search(ITEMS, 3, alpha=[0.1, 0.5], trend=None).best
    result = fastes.forecast(ITEMS, 3, params=best, hierarchy=LEVELS)
    assert (result.summary.method == "params").all() and result.summary.reconciled_by.abs().max() > 0


def test_a_backtest_reconciles_each_window_on_its_own_past():
    data = with_item(np.full(30, 300.0), "2020")
    rows = fastes.backtest(data, 6, "blend", windows=2, hierarchy=LEVELS)
    for cutoff, window in rows.groupby("cutoff"):
        expected = fastes.forecast(data[data.ds <= cutoff], 6, hierarchy=LEVELS).table
        assert_allclose(window.blend, expected.forecast, atol=1e-9)


def test_a_result_can_be_pickled():
    result = fastes.forecast(ITEMS, 3, hierarchy=LEVELS)
    assert_frame_equal(pickle.loads(pickle.dumps(result)).total(by="family"), result.total(by="family"))


@pytest.mark.parametrize(
    ("hierarchy", "message"),
    [
        (["region"], "no column 'region'"),
        (True, "columns of each level"),
        ([[["a"]]], "name of a column"),
        (["y"], "values"),
    ],
)
def test_a_wrong_hierarchy_is_explained(hierarchy, message):
    with pytest.raises(ValueError, match=message):
        fastes.forecast(ITEMS, 3, hierarchy=hierarchy)


def test_returns_do_not_let_a_quiet_item_be_moved_below_zero():
    data = with_item([90, -60, 80, 0, 70] + [0] * 33 + [40, -30] + [0] * 8, "2020-01-01")
    own, moved = (fastes.forecast(data, 12, hierarchy=levels).table.forecast for levels in (None, LEVELS))
    assert (moved >= own.clip(upper=0)).all() and (moved != own).mean() > 0.9


def test_a_balance_may_be_moved_across_zero():
    data = ITEMS.assign(y=ITEMS.y - 200)
    result = fastes.forecast(data, 3, hierarchy=LEVELS, method=lambda y, horizon: 1 if y.mean() > -150 else -300)
    assert (result.table.forecast < 0).any()


def test_a_last_value_too_large_to_square_does_not_fail_the_others():
    result = fastes.forecast(with_item([40.0, 44, 37] * 15 + [41, 39, 1e200], "2020-01-01"), 6, hierarchy=LEVELS)
    assert_allclose(levels_of(result).drop("large"), levels_of(fastes.forecast(ITEMS, 6)), rtol=0.05)


@pytest.mark.parametrize(("of_sums", "furthest"), [(0, 100 / 1.5), (1e5, 150)])
def test_demand_keeps_its_scale_whatever_the_sums_say(of_sums, furthest):
    result = fastes.forecast(ITEMS, 3, hierarchy=LEVELS, method=lambda y, horizon: 100 if y.mean() < 150 else of_sums)
    assert result.table.forecast.between(66.66, 150.01).all()
    assert np.isclose(result.table.forecast, furthest).any()


def short_lived(count):
    """An item is launched every day, and sells for a month."""
    items, ages = np.divmod(np.arange(30 * count), 30)
    dates = pd.Timestamp("2010-01-01") + pd.to_timedelta(items + ages, "D")
    data = pd.DataFrame({"unique_id": items, "ds": dates, "y": np.random.default_rng(0).poisson(5, len(items))})
    return data.assign(family=items % 3)[items + ages < count]


def test_items_have_ended_even_if_few_are_still_on_sale():
    levels = levels_of(fastes.forecast(short_lived(900), 3, hierarchy="family"))
    assert (levels[:860] == 0).all() and levels[871:].mean() == pytest.approx(5, rel=0.2)


def test_skipping_the_zeros_of_items_that_ended_long_ago_keeps_dates_and_sums():
    data, reading = short_lived(900), Reading(Names(), levels=((),))
    whole, short = read_panel(data, reading), read_panel(data, replace(reading, may_skip=True))
    assert short.lengths.max() == 230 and whole.lengths.max() == 900
    rows = short.dated({"y": short.values})
    assert_frame_equal(rows.merge(whole.dated({"y": whole.values})), rows)
    assert rows.y.sum() == data.y.sum() and (rows.groupby("unique_id").ds.max() == data.ds.max()).all()
    sums = [sum_groups(each, Grouping.of(each, "family")) for each in (whole, short)]
    assert_frame_equal(*(each.dated({"y": each.values}) for each in sums))


def test_memory_follows_the_rows_of_short_lived_items(tmp_path):
    data = short_lived(900).assign(price=2.0)
    result = fastes.forecast(data, 3, hierarchy="family", holidays="US")
    assert len(result.panel.values) < 8 * len(data)
    assert result.table.ds.min() == data.ds.max() + pd.Timedelta(days=1) and result.table.ds.nunique() == 3
    assert_allclose(result.total(by=[], every=1).forecast, result.table.groupby("ds").forecast.sum())
    result.report(tmp_path / "plan.html")


@pytest.mark.parametrize("seed", range(3))
def test_a_widening_range_does_not_make_flat_items_grow(seed):
    random, starts = np.random.default_rng(seed), np.r_[0, 0, 0, 0, 2:58:2]
    items, steps = np.nonzero(np.arange(60) >= starts[:, None])
    months, y = pd.date_range("2020", periods=60, freq="MS"), random.poisson(random.gamma(25, 4, len(items)))
    table = pd.DataFrame({"unique_id": items, "family": items % 3, "ds": months[steps], "y": y})
    forecast = fastes.forecast(table, 12, hierarchy=[["family"]]).table
    assert forecast.groupby("ds").forecast.mean().iloc[-1] == pytest.approx(100, abs=5)
