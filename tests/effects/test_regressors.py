"""Known effects are found again, and awkward columns get a forecast in scale, with a note."""

import numpy as np
import pandas as pd
import pytest
from demand import (
    DISPLAYS,
    ELASTICITY,
    PROMOTION,
    REGRESSORS,
    coverage,
    hold_out,
    long_table,
    relative_error,
    rows_of,
    shop,
    size_of,
)
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import fastes

TRUTHS = {
    "promotion": PROMOTION,
    "price": ELASTICITY,
    "display=aisle": DISPLAYS["aisle"],
    "display=door": DISPLAYS["door"],
}


def planned(table, regressors=REGRESSORS, horizon=14, method="mean", **options):
    history, future = hold_out(table, horizon)
    return fastes.forecast(history, horizon, regressors=regressors, future=future, method=method, **options)


@pytest.mark.parametrize("level", [3, 60, 2000])
def test_effects_are_recovered_and_their_intervals_cover(level):
    result = planned(shop(300, level=level))
    assert set(result.effects.effect) == set(TRUTHS)
    for effect, truth in TRUTHS.items():
        assert size_of(result, effect) == pytest.approx(truth, rel=0.06), effect
        assert 0.91 <= coverage(result, effect, truth) <= 0.99, effect
    assert set(rows_of(result, "price").kind) == {"elasticity"}
    assert set(rows_of(result, "promotion").kind) == {"multiplier"}


@pytest.mark.parametrize("pool", [False, True])
def test_categories_are_recovered_when_the_usual_one_is_a_minority(pool):
    rng, dates, sizes = np.random.default_rng(0), pd.date_range("2023", periods=400), np.array([1, 2, 2, 2, 3, 1.5])
    codes = rng.choice(6, (20, 400), p=[0.3, 0.14, 0.14, 0.14, 0.14, 0.14])
    table = long_table(dates, rng.poisson(100 * sizes[codes]), slot=np.array([*"abcdef"])[codes])
    result = planned(table, "slot", pool=pool)
    assert_allclose([size_of(result, f"slot={label}") for label in "bcdef"], sizes[1:], rtol=0.02)


def test_the_forecast_follows_the_plan():
    table = shop()
    assert relative_error(planned(table, method="blend").table.forecast, hold_out(table, 14)[1]["mean"]) < 0.07


def test_the_baseline_and_the_contributions_sum_to_the_forecast():
    table = shop()
    result, future = planned(table, holidays="US"), hold_out(table, 14)[1]
    added = result.contributions[[*REGRESSORS, "holidays"]]
    assert_allclose(result.table.baseline + added.sum(axis=1), result.table.forecast)
    assert ((added.promotion > 0) == (future.promotion == 1)).all()


def test_trailing_rows_with_no_value_are_the_future():
    table = shop()
    together = fastes.forecast(pd.concat(hold_out(table, 14)), 14, regressors=REGRESSORS, method="mean")
    assert_frame_equal(together.table, planned(table).table)


@pytest.mark.parametrize("closed", [0, 1])
def test_a_flag_under_which_nothing_sells_means_closed(closed):
    table = shop()
    is_closed = np.arange(len(table)) % 11 == 0
    table = table.assign(y=table.y * ~is_closed, flag=np.where(is_closed, closed, 1 - closed))
    result, future = planned(table, [*REGRESSORS, "flag"], method="ses", period=1), hold_out(table, 14)[1]
    shut = future.flag == closed
    assert (result.table.loc[shut, ["forecast", "forecast-hi-95"]] == 0).all(axis=None)
    assert result.table.forecast[~shut].mean() == pytest.approx(future["mean"][~shut].mean(), rel=0.12)
    assert rows_of(result, f"flag={closed}")["size"].tolist() == [0, 0, 0]


def test_effects_are_differences_for_data_around_zero():
    rng, shape = np.random.default_rng(0), (300, 200)
    flag, heat = rng.random(shape) < 0.2, rng.normal(0, 4, shape)
    mean = 5.0 * flag - 0.7 * heat
    dates = pd.date_range("2024", periods=shape[1])
    table = long_table(dates, rng.normal(mean, 1), flag=flag, heat=heat, mean=mean)
    result = planned(table, ["flag", "heat"])
    assert set(result.effects.kind) == {"difference"}
    for effect, truth in {"flag": 5, "heat": -0.7}.items():
        assert size_of(result, effect) == pytest.approx(truth, rel=0.02)
        assert 0.91 <= coverage(result, effect, truth) <= 0.99
    assert np.abs(result.table.forecast - hold_out(table, 14)[1]["mean"]).mean() < 0.2


def test_useless_columns_do_no_harm():
    table, rng = shop(100, 120, level=20), np.random.default_rng(9)
    noise = {"number": rng.normal(size=len(table)), "flag": rng.random(len(table)) < 0.1}
    table = table.assign(**noise, label=rng.choice(list("abcdef"), len(table)))
    truth = hold_out(table, 14)[1]["mean"]
    plain, cluttered = (planned(table, REGRESSORS + more).table.forecast for more in ([], [*noise, "label"]))
    assert relative_error(cluttered, truth) < 1.04 * relative_error(plain, truth)


@pytest.mark.parametrize(
    ("make", "note"),
    [
        (lambda table: 3.0, "never changes"),
        (lambda table: np.nan, "never changes"),
        (lambda table: 2 * table.price, "moves with another"),
        (lambda table: table.price.where(table.index % 5 > 0), "is missing in places"),
        (lambda table: table.promotion.where(table.index % 5 > 0), "is missing in places"),
        (lambda table: table.price.where(table.index % 50 > 0, np.inf), "is missing in places"),
        (lambda table: table.price.where(table.ds < table.ds.max(), 1e-9), "far outside"),
        (lambda table: (table.price - 5).where(table.ds < table.ds.max(), -1e300), "far outside"),
        (lambda table: (table.price - 5).where(table.index % 300 != 7, 1e300), ""),
    ],
)
def test_an_awkward_column_gives_a_forecast_in_scale_and_a_note(make, note):
    table = shop().assign(odd=make)
    result = planned(table, [*REGRESSORS, "odd"])
    assert (result.table.forecast / hold_out(table, 14)[1]["mean"]).between(0.4, 2.5).all()
    assert all(note in text for text in result.summary.notes)
    assert np.isfinite(result.effects[["size", "lo-95", "hi-95"]]).all(axis=None)


def test_collinear_columns_share_one_effect():
    result = planned(shop(20).assign(twin=lambda table: 2 * table.price), [*REGRESSORS, "twin"])
    assert size_of(result, "price") + size_of(result, "twin") == pytest.approx(ELASTICITY, rel=0.05)


def test_a_series_or_a_date_that_the_future_lacks_fails_that_series():
    history, future = hold_out(shop(), 14)
    whole = fastes.forecast(history, 14, regressors=REGRESSORS, future=future, method="mean")
    with pytest.warns(fastes.SeriesWarning, match="no row of regressors"):
        result = fastes.forecast(history, 14, regressors=REGRESSORS, future=future[14:].drop(20), method="mean")
    assert result.summary.status.tolist() == ["failed", "failed", "ok"]
    assert str(future.ds[20].date()) in result.summary.reason[1]
    assert_frame_equal(result.table[28:], whole.table[28:])
    assert set(result.effects.unique_id) == {2}


def test_a_column_that_the_future_lacks_is_named():
    history, future = hold_out(shop(), 14)
    with pytest.raises(ValueError, match="future has no column 'price'"):
        fastes.forecast(history, 14, regressors=REGRESSORS, future=future.drop(columns="price"))


def test_a_category_never_seen_has_no_effect_and_a_note():
    table = shop()
    last = (table.ds == table.ds.max()) & (table.unique_id == 1)
    new, usual = (planned(table.assign(display=table.display.mask(last, label))) for label in ("roof", "shelf"))
    assert new.table.forecast.tolist() == usual.table.forecast.tolist()
    assert (new.table["forecast-hi-95"] > usual.table["forecast-hi-95"]).tolist() == last[
        table.index % 300 >= 286
    ].tolist()
    assert ["new to it" in note for note in new.summary.notes] == [False, True, False]


def test_excluded_rows_teach_nothing():
    table = shop()
    table["out"] = (table.index % 300 % 40 < 6) & (table.index % 300 > 0)
    low, high = (planned(table.assign(y=table.y.mask(table.out, y)), exclude="out") for y in (0, 1e6))
    assert_frame_equal(low.table, high.table)
    assert_frame_equal(low.effects, high.effects)
    assert low.table.forecast.mean() == pytest.approx(hold_out(table, 14)[1]["mean"].mean(), rel=0.05)


def test_fitted_values_stand_beside_the_data_as_given():
    table = shop(1).assign(out=lambda table: table.index % 9 == 4)
    fitted, history = planned(table, exclude="out", method="ses").fitted, hold_out(table, 14)[0]
    assert fitted.y.tolist() == history.y.tolist()
    assert np.corrcoef(fitted.fitted[20:], history["mean"][20:])[0, 1] > 0.8


@pytest.mark.parametrize("kept", [slice(0, 1), slice(150, 151), slice(100, 200)], ids=str)
def test_a_series_may_begin_and_end_with_excluded_rows(kept):
    table = shop(1).assign(out=True)
    table.loc[table.index[kept], "out"] = False
    result = fastes.forecast(table.assign(y=table.y.mask(table.out, 1e6)), 3, exclude="out")
    assert result.table.forecast.between(20, 200).all()


def test_a_series_that_is_all_excluded_fails():
    with pytest.warns(fastes.SeriesWarning, match="not excluded"):
        result = fastes.forecast(shop().assign(out=lambda table: table.unique_id == 1), 3, exclude="out")
    assert result.summary.status.eq("failed").tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regressors": "cost"}, "no column 'cost'"),
        ({"regressors": [["price"]]}, "regressors must"),
        ({"regressors": list(range(51))}, "the limit is 50"),
        ({"regressors": "serial"}, "the limit is 2,000"),
        ({"future": pd.DataFrame()}, "Name them with regressors="),
        ({"exclude": "display"}, "holds text"),
        ({"exclude": ["promotion"]}, "exclude must"),
        ({"holidays": "Narnia"}, "neither a column"),
        ({"holidays": True}, "neither a column"),
        ({"events": pd.DataFrame({"ds": []})}, "'event'"),
        ({"events": pd.DataFrame({"event": ["a"]})}, "no column 'ds'"),
        ({"events": pd.DataFrame({"ds": [3], "event": ["a"]})}, "kinds of time"),
        ({"events": pd.DataFrame({"ds": pd.to_datetime(["2023"]), "event": [None]})}, "no date or no name"),
        (
            {
                "events": pd.DataFrame({"ds": pd.date_range("2023", periods=2100), "event": range(2100)}).assign(
                    ds=lambda e: e.ds[0]
                )
            },
            "the limit is 2,000",
        ),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, message):
    table = shop(8).assign(serial=lambda table: table.index.astype(str))
    with pytest.raises(ValueError, match=message):
        fastes.forecast(table, 3, **options)
