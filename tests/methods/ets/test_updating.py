"""`Fit.update` with extracts that overlap, restate and add series."""

import pickle

import numpy as np
import pandas as pd
import pytest
from demand import REGRESSORS, shop
from hypothesis import given
from hypothesis import strategies as st
from models import RATES, known
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes

MODEL = known("A", "Ad", "A")


def merged(old, new):
    return pd.concat([old, new]).drop_duplicates(["unique_id", "ds"], keep="last")


def of(frame, name):
    return frame[frame.unique_id == name].reset_index(drop=True)


def assert_same(fit, other, horizon=5):
    for part in "components", "summary", "initial":
        assert_frame_equal(getattr(fit, part), getattr(other, part))
    assert_frame_equal(fit.forecast(horizon).table, other.forecast(horizon).table)


@pytest.fixture(scope="module")
def quarters():
    return table({name: wavy(48, seed=seed) for seed, name in enumerate("abcd")}, freq="QS")


@given(st.data(), st.sampled_from(["zero", "missing"]))
def test_an_update_equals_the_same_model_on_the_merged_rows(data, gaps):
    def rows(names, seed, firsts):
        parts = []
        for name in names:
            first = data.draw(firsts)
            steps = sorted({first, first + 1} | data.draw(st.sets(st.integers(first, 25), max_size=8)))
            parts.append(pd.DataFrame({"unique_id": name, "ds": steps, "y": wavy(30, seed=seed)[steps]}))
        return pd.concat(parts).assign(ds=lambda rows: pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.ds, "D"))

    old = pd.concat([rows("bd", 0, st.integers(0, 6)), table({"daily": wavy(20)}, "2024-01-01", "D")])
    new = rows(data.draw(st.sets(st.sampled_from("abcde"), min_size=1).map(sorted)), 1, st.integers(0, 24))
    model = {"alpha": 0.3, "initial": "simple", "gaps": gaps}
    updated = fastes.ses(old, **model).update(new.sample(frac=1, random_state=0))
    direct = fastes.ses(merged(old, new), **model)
    assert_same(updated, direct)
    assert_array_equal(updated.panel.absent, direct.panel.absent)


def test_an_overlap_of_equal_values_changes_nothing(quarters):
    fit = fastes.ets(quarters[quarters.ds < "2025"])
    assert_same(fit.update(quarters), fit.update(quarters[quarters.ds >= "2025"]))
    assert_same(fit.update(quarters[quarters.ds < "2020"]), fit)


def test_a_restated_value_is_run_through_the_fitted_parameters():
    y = wavy(30, period=1) + np.random.default_rng(1).normal(0, 3, 30).cumsum()
    fit = fastes.ses(y)
    level, alpha = fit.initial.level[0], fit.summary.alpha[0]
    for value in [*y[:28], 50.0, y[29], 70.0]:
        level += alpha * (value - level)
    later = fit.update(pd.Series([50.0, np.nan, 70.0], [28, 29, 30]))
    assert later.forecast(1).table.forecast[0] == pytest.approx(level, rel=1e-12)


@pytest.mark.parametrize("initial", ["simple", "heuristic"])
@pytest.mark.parametrize("transform", [None, 0.5])
def test_initial_states_that_a_rule_read_from_a_wrong_value_are_read_again(quarters, initial, transform):
    model = {"alpha": 0.1, "beta": 0.1, "gamma": 0.1, "initial": initial, "transform": transform}
    wrong = quarters.assign(y=quarters.y.mask(quarters.index == 48, 9000))
    assert_same(fastes.holt_winters(wrong, **model).update(quarters[48:49]), fastes.holt_winters(quarters, **model))


@pytest.mark.parametrize("transform", [None, "boxcox"])
def test_new_series_are_fitted_and_those_left_out_are_kept(quarters, transform):
    fit = fastes.ets(quarters.query("unique_id in ['b', 'd'] and ds < '2025'"), transform=transform)
    before = pickle.loads(pickle.dumps(fit))
    later = fit.update(quarters.query("unique_id != 'd'").assign(y=lambda rows: rows.y + 1))
    alone = fastes.ets(quarters.query("unique_id in ['a', 'c']").assign(y=lambda rows: rows.y + 1), transform=transform)
    assert list(later.summary.unique_id) == list("abcd")
    for name, expected in ("a", alone), ("c", alone), ("d", fit):
        for part in "summary", "components", "candidates":
            assert_frame_equal(of(getattr(later, part), name), of(getattr(expected, part), name))
        assert_frame_equal(of(later.forecast(5).table, name), of(expected.forecast(5).table, name))
    parameters = ["model", *RATES, *["lambda"] * bool(transform)]
    assert_frame_equal(of(later.summary, "b")[parameters], of(fit.summary, "b")[parameters])
    assert_same(fit, before)


def test_a_chosen_multiplicative_model_gives_way_to_a_zero_and_a_named_one_fails():
    y = np.exp(wavy() / 12)
    fit = fastes.ets(y, period=4)
    assert "M" in fit.summary.model[0]
    assert_same(fit.update(0.0), fastes.ets([*y, 0], period=4))
    with pytest.raises(ValueError, match=r"is 0\.0 at 60, but its model needs positive values"):
        fastes.ets(y, "mul", period=4).update(0.0)


def test_a_series_that_now_starts_earlier_is_fitted_again(quarters):
    assert_same(fastes.ets(quarters[quarters.ds >= "2018"]).update(quarters), fastes.ets(quarters))


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2020-01-31", periods=60, freq="ME"),
        pd.date_range("2020-01-01", periods=60, freq="B"),
        pd.date_range("2020-03-01", periods=60, tz="Europe/Berlin"),
        pd.date_range("2020-01-01", periods=60, freq="SMS"),
        pd.date_range("2020-01-06 09:00", periods=120, freq="bh"),
        pd.period_range("2020Q1", periods=60, freq="Q"),
        pd.Index(pd.date_range("2020", periods=60, freq="MS").strftime("%Y%m").astype(int)),
        pd.Index(range(0, 300, 5)),
    ],
)
def test_a_new_series_of_one_row_takes_the_calendar_of_the_others(dates):
    old = pd.DataFrame({"unique_id": "a", "ds": dates[:-20], "y": 1.0})
    new = pd.DataFrame({"unique_id": ["a"] * 15 + ["b"], "ds": dates[[*range(-20, -5), -6]], "y": 2.0})
    assert list(fastes.ses(old).update(new).forecast(5).table.ds) == [*dates[-5:]] * 2


def test_a_new_series_may_have_a_calendar_of_its_own(quarters):
    weekly = table({"w": wavy(30)}, "2026-01-05", "W-MON")
    later = fastes.holt(quarters).update(weekly)
    assert_frame_equal(of(later.forecast(3).table, "w"), fastes.holt(weekly).forecast(3).table)


def test_wide_tables_and_several_ids(quarters):
    wide = quarters.pivot(index="ds", columns="unique_id", values="y")[list("dbca")]
    assert_same(fastes.ets(wide.iloc[:40, :3], **MODEL).update(wide), fastes.ets(wide, **MODEL))
    keyed, options = quarters.assign(shop=7), {"id_col": ["shop", "unique_id"], **MODEL}
    assert_same(fastes.ets(keyed[48:-3], **options).update(keyed), fastes.ets(keyed, **options))


@pytest.mark.parametrize("name", ["b", "new"])
@pytest.mark.parametrize(
    ("dates", "values", "message"),
    [
        (["2025-01-01", "2025-01-01"], [1, 2], "a date twice"),
        (["2025-01-01", "2025-04-01"], [1, np.inf], "is inf at 2025-04-01"),
        (["2025-01-01", "2025-04-01"], [1, "n/a"], "the text 'n/a'"),
        (["2025-01-01", "2025-04-01"], [1, -1], "is -1.0 at 2025-04-01"),
        (["2025-01-01", "2205-04-01"], [1, 2], "2205-04-01"),
        (["1825-01-01", "2025-01-01", "2025-04-01", "2025-07-01"], [1, 2, 3, 4], "1825-01-01"),
    ],
)
def test_one_bad_series_changes_no_other(quarters, name, dates, values, message):
    fit, good = fastes.holt(quarters[quarters.ds < "2025"], transform="log"), quarters.query("unique_id != 'b'")
    bad = pd.DataFrame({"unique_id": name, "ds": pd.to_datetime(dates), "y": values})
    with pytest.warns(fastes.SeriesWarning, match=message):
        later = fit.update(pd.concat([good, bad]))
        ours = later.forecast(3).table
    assert list(later.summary.query("status == 'failed'").unique_id) == [name]
    expected = fit.update(good).forecast(3).table
    assert_frame_equal(ours[ours.unique_id != name], expected[expected.unique_id != name])


def test_a_failed_series_comes_back_once_its_rows_are_right(quarters):
    fit, new = fastes.holt(quarters[quarters.ds < "2025"], gaps="zero"), quarters[quarters.ds >= "2025"]
    with pytest.warns(fastes.SeriesWarning):
        failed = fit.update(pd.concat([new, new[:1]]))
    assert_same(failed.update(new), fit.update(new))
    with pytest.warns(fastes.SeriesWarning, match="'a' failed in an earlier update.* from 2025-01-01"):
        failed.update(new[new.ds >= "2026"])


def test_a_series_that_was_too_short_or_blank_is_fitted_when_it_has_the_rows(quarters):
    old = pd.concat([of(quarters, "a"), of(quarters, "b")[:5], of(quarters, "c")[:9].assign(y=np.nan)])
    with pytest.warns(fastes.SeriesWarning):
        fit = fastes.holt_winters(old)
    later = fit.update(pd.concat([of(quarters, "b")[5:], of(quarters, "c")[9:]]))
    assert_same(later, fastes.holt_winters(quarters[:144].drop(range(96, 105))))


@pytest.mark.parametrize("verb", [fastes.ses, fastes.holt, fastes.ets])
def test_a_new_series_is_not_held_to_a_model_of_its_first_value(quarters, verb):
    launch = table({"new": [5, *wavy(19)]}, "2026-10-01", "QS")
    later = verb(quarters).update(launch[:1]).update(launch[1:])
    assert_frame_equal(of(later.forecast(4).table, "new"), verb(launch).forecast(4).table)


def test_a_series_gets_its_season_when_it_has_two_and_then_keeps_its_model():
    y = wavy(40, 12)
    short = fastes.ets(y[:20], period=12)
    assert_frame_equal(short.update(y[20:23]).candidates, short.candidates)
    grown = short.update(y[20:30])
    assert_same(grown, fastes.ets(y[:30], period=12))
    assert not grown.summary.model[0].endswith(",N)")
    assert_frame_equal(grown.update(y[30:]).candidates, grown.candidates)


def test_an_extract_that_skips_many_dates_gets_advice_that_works():
    y = pd.Series(wavy())
    with pytest.raises(ValueError, match=r"no row for 10 of its 60 dates\. Give those rows too, or fit it again"):
        fastes.ses(y[:40]).update(y[50:])
    assert fastes.ses(y[:40], gaps="missing").update(y[50:]).components.y.isna().sum() == 10


def test_ambiguous_extracts_are_refused():
    with pytest.raises(ValueError, match="default index"):
        fastes.ses(wavy()).update(pd.Series([1.0, 2.0]))
    assert fastes.ses(wavy()).update(pd.Series([1.0, 2.0]).rename_axis("ds")).components.y[1] == 2
    with pytest.raises(ValueError, match="numbers in 'unique_id'"):
        fastes.ses(table([wavy()])).update(table({"0": wavy()}))


@pytest.fixture(scope="module")
def shops():
    return shop(3, 420).assign(chain="x", out=lambda rows: rows.index % 50 == 7)


DRIVERS = {"regressors": REGRESSORS, "holidays": "US", "exclude": "out"}


@pytest.mark.parametrize("pool", [False, "chain"])
def test_an_update_with_drivers_keeps_the_effects_and_runs_on_the_merged_rows(shops, pool):
    shops = shops[shops.ds < "2024-02-10"]
    old = shops[shops.ds < "2024-02-01"]
    fit = fastes.ses(old, **DRIVERS, pool=pool)
    new = shops[shops.ds >= "2024-01-20"].copy()
    new.loc[new.ds == "2024-01-25", "y"] += 40
    new.loc[new.ds == "2024-02-09", "y"] = np.nan  # The plan.
    later, ahead = fit.update(new), fit.forecast(9, future=shops)
    assert_frame_equal(later.forecast(1).effects[["effect", "size"]], ahead.effects[["effect", "size"]], rtol=0.02)

    for name in range(3):
        parts, rows = of(fit.components, name), of(merged(old, new.dropna()).sort_values("ds"), name)
        level, alpha = fit.initial.level[name], fit.summary.alpha[name]
        past = parts.fitted / np.append(level, parts.level[:-1])
        multipliers = np.append(past, of(ahead.table, name).forecast / parts.level.iloc[-1])
        for y, is_out, multiplier in zip(rows.y, rows.out, multipliers[:-1], strict=True):
            level += 0 if is_out else alpha * (y / multiplier - level)
        assert later.forecast(1).table.forecast[name] == pytest.approx(level * multipliers[-1], rel=1e-9)


@pytest.mark.parametrize("pool", [False, "chain"])
def test_a_new_series_gets_effects_and_changes_no_old_one(shops, pool):
    shops = shops.assign(y=shops.y.mask(shops.ds >= "2024-02-20"))
    shops.loc[(shops.unique_id == 0) & (shops.display == "shelf"), "display"] = "basket"  # It sorts among the others.
    options = {**DRIVERS, "pool": pool, "transform": "boxcox"}
    fit = fastes.ses(shops[shops.unique_id > 0], **options)
    later = fit.update(shops[shops.unique_id == 0]).forecast(5)
    for name, expected in (0, fastes.ses(shops, **options).forecast(5)), (1, fit.forecast(5)), (2, fit.forecast(5)):
        assert_frame_equal(of(later.table, name), of(expected.table, name))
        assert_frame_equal(of(later.effects, name), of(expected.effects, name))


def test_a_restated_regressor_counts_and_the_old_plan_stands(shops):
    shops = shops.assign(y=shops.y.mask(shops.ds >= "2024-02-20"))
    fit = fastes.ses(shops, 0.5, regressors=REGRESSORS)
    last = shops[shops.ds == "2024-02-19"]
    assert_same(fit.update(last.assign(price=np.nan)), fit)
    ratios = (
        fit.update(last.assign(price=last.price * 1.05)).forecast(5).table.forecast / fit.forecast(5).table.forecast
    )
    assert (ratios > 1.02).all()  # The same sales at a higher price show a higher level.
    with pytest.raises(ValueError, match="The new data has no column 'price'"):
        fit.update(last.drop(columns="price"))


def test_a_new_category_in_the_future_leaves_an_updated_fit_s_effects(shops):
    later = fastes.ses(shops[shops.ds < "2023-06"], regressors=REGRESSORS).update(shops[shops.ds < "2024-02-20"])
    odd = shops.assign(display=shops.display.mask(shops.ds == "2024-02-21", "basket"))
    assert_allclose(later.forecast(2, future=odd).table.forecast[::2], later.forecast(1, future=shops).table.forecast)


def test_a_sales_log_with_holidays(shops):
    log = shops.loc[shops.index % 7 != 3, ["unique_id", "ds", "y"]]
    fit = fastes.ses(log[log.ds < "2024-02"], holidays="US", gaps="zero")
    in_turn = fit.update(log[log.ds < "2024-02-10"]).update(log[log.ds >= "2024-02-05"])
    assert_same(in_turn, fit.update(log))
    assert_array_equal(in_turn.components.y, shops.y * (shops.index % 7 != 3))


def test_a_new_series_needs_only_the_groups_that_the_drivers_use(shops):
    old, new = shops[shops.unique_id > 0].assign(note="a"), shops[shops.unique_id == 0]
    fit = fastes.ses(old, pool="chain")
    assert fit.update(new).panel.groups.note.isna().tolist() == [True, False, False]
    with pytest.warns(fastes.SeriesWarning, match="0 is new, and has several values, or none, in the column 'chain'"):
        later = fit.update(shops.drop(columns="chain"))
    assert_frame_equal(later.summary[1:].reset_index(drop=True), fit.summary, check_dtype=False)


def test_one_series_with_regressors_may_have_its_dates_in_the_index(shops):
    long = of(shops, 0)[["ds", "y", "price"]]
    indexed = long.set_index("ds").rename_axis(None)
    fits = [fastes.ses(rows[:300], regressors="price").update(rows[290:]) for rows in (long, indexed)]
    assert_frame_equal(fits[0].components, fits[1].components)
    with pytest.raises(ValueError, match="no column 'ds'"):
        fastes.ses(long.rename(columns={"ds": "day"}), regressors="price")
