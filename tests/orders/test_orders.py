"""`Forecast.orders`: against a plain simulation, known answers, and bad input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fastes
from fastes.base import parallel
from fastes.orders import ordering
from fastes.orders.policy import OUTCOME, TERMS, Workspace, choose_orders

WEEKS = pd.date_range("2025-01-06", periods=70, freq="7D")
NUMBERS = ["order", "service", "fill_rate", "shortage", "stock"]


def sales(**series):
    return pd.concat(pd.DataFrame({"unique_id": name, "ds": WEEKS[:60], "y": y}) for name, y in series.items())


def items(*ids, **terms):
    return pd.DataFrame({"unique_id": ids} | {"on_hand": 0, "lead_time": 2} | terms)


@pytest.fixture(scope="module")
def steady():
    return fastes.forecast(sales(a=10, b=10), 6)


@pytest.fixture(scope="module")
def noisy():
    random = np.random.default_rng(0)
    return fastes.forecast(sales(**{f"{rate}": random.poisson(rate, 60) for rate in (0.3, 2, 30, 500)}), 12)


def simulate(path, due, terms, order):
    """For each step from the order's arrival: the demand, what went short, what is unmet, and the stock."""
    stock, rows = terms["on_hand"], []
    for step, demand in enumerate(path):
        stock += due[step] + order * (step == terms["lead_time"])
        short = demand - min(demand, max(stock, 0))
        stock -= demand
        rows.append((demand, short, max(-stock, 0), max(stock, 0)))
        stock = stock if terms["backorders"] else max(stock, 0)
    return rows[terms["lead_time"] :]


def slow_outcome(paths, due, terms, review):
    lead = terms["lead_time"]
    at_once = {"on_hand": terms["on_hand"], "backorders": terms["backorders"], "lead_time": 0}
    before = np.mean([sum(row[1] for row in simulate(path[:lead], due, at_once, 0)) for path in paths])

    def play(order):
        return np.array([simulate(path, due, terms, order) for path in paths])

    def outcome(order):
        demand, short, _, stock = play(order)[:, :review].T
        fill_rate = 1 - short.sum() / demand.sum() if short.any() else 1
        return order, np.mean(short.sum(axis=0) == 0), fill_rate, short.sum(axis=0).mean(), stock.mean(), before

    def pays(less, more):
        _, _, saved, unheld = (play(less) - play(more)).mean(axis=0).T
        if terms["lead_time"] and not terms["backorders"]:
            saved[review : review + 1] = 0
        gains = terms["shortage_cost"] * saved + terms["holding_cost"] * unheld
        return gains[:review].sum() + gains[review:].clip(max=0).sum() > 0

    order, pack, by_cost = 0, terms["pack"], not terms["service"] + terms["fill_rate"]
    while (
        pays(order, order + pack)
        if by_cost
        else (outcome(order)[1:3] < np.array(terms[["service", "fill_rate"]].item())).any()
    ):
        order += pack
    smallest = np.ceil(terms["minimum"] / pack) * pack
    if 0 < order < smallest:
        order = 0 if by_cost and not pays(0, smallest) else smallest
    return outcome(order)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["service", "fill_rate", "costs"]), st.booleans())
def test_the_kernel_agrees_with_a_plain_simulation(seed, target, backorders):
    random, terms, found = np.random.default_rng(seed), np.zeros(1, TERMS), np.empty(1, OUTCOME)
    paths, due = random.poisson(random.gamma(2, 2, (32, 1)), (32, 7)) * 1.0, random.choice([0.0, 0, 4], 7)
    terms["on_hand"], terms["backorders"] = random.integers(-5 * backorders, 9), backorders
    terms["lead_time"], terms["pack"], terms["minimum"] = random.integers((0, 1, 0), (4, 5, 12))
    if target == "costs":
        terms["holding_cost"], terms["shortage_cost"] = random.uniform((0.1, 1), (0.5, 6))
    else:
        terms[target] = random.uniform(0.5, 0.99)
    review, peaks = int(random.integers(1, 4)), paths.max(axis=0).sum(keepdims=True)
    choose_orders(paths.T, np.array([0, 7]), due[None], terms, peaks, review, outcomes=found, space=Workspace.of(32, 7))
    assert found.item() == pytest.approx(slow_outcome(paths, due, terms[0], review))


@pytest.mark.parametrize(
    ("terms", "order"),
    [
        ({}, 10),  # What is lost before it arrives is not ordered.
        ({"backorders": True}, 30),
        ({"backorders": True, "on_hand": -7}, 37),
        ({"on_hand": 25}, 5),
        ({"on_hand": 25, "pack": 4}, 8),
        ({"on_hand": 25, "pack": 4, "minimum": 14}, 16),
        ({"on_hand": 30, "minimum": 14}, 0),
        ({"on_hand": 3, "lead_time": 0}, 7),
    ],
)
@pytest.mark.parametrize("target", [{"service": 0.9}, {"fill_rate": 0.99}, {"holding_cost": 0.01, "shortage_cost": 5}])
def test_a_steady_demand_is_met_exactly(steady, terms, order, target):
    row = steady.orders(items("a", **terms, **target)).iloc[0]
    assert (row.order, row.service, row.arrives) == (order, 1, WEEKS[60 + terms.get("lead_time", 2)])


def test_arrivals_count_from_their_own_step(steady):
    def order(week, review=1, days=0):
        due = pd.DataFrame({"unique_id": "a", "ds": [WEEKS[week] + pd.Timedelta(days=days)] * 2, "quantity": 8})
        return steady.orders(items("a", service=0.9), due, review).iloc[0]

    assert [order(week).order for week in (60, 61, 62, 63, 69)] == [10, 4, 0, 10, 10]
    assert (order(62, days=6).order, order(63, review=3).order) == (0, 14)
    assert (order(59).status, order(60).status) == ("doubtful", "ok")


def test_with_backorders_the_order_is_the_total_s_quantile(noisy):
    found = noisy.orders(items("30", "500", service=0.95, backorders=True)).order
    assert found.tolist() == pytest.approx(noisy.total(3, quantiles=0.95).iloc[2:, -1].tolist(), abs=1)


def test_with_no_lead_time_costs_give_the_newsvendor_s_quantile(noisy):
    found = noisy.orders(items("2", "30", "500", lead_time=0, holding_cost=1, shortage_cost=9)).order
    assert found.tolist() == pytest.approx(noisy.total(1, quantiles=0.9).iloc[1:, -1].tolist(), abs=1)


def test_slow_movers_and_large_packs_are_stocked_if_that_pays(noisy):
    found = noisy.orders(items("0.3", "30", holding_cost=0.2, shortage_cost=[3, 5], pack=[1, 200]))
    assert (found.order > 0).all()


@pytest.mark.parametrize("target", ["service", "fill_rate"])
def test_a_higher_target_is_met_with_no_smaller_order(noisy, target):
    ids = noisy.summary.unique_id
    low, high = (noisy.orders(items(*ids, **{target: share}), review=2) for share in (0.8, 0.98))
    assert (low[target] >= 0.8).all() and (high[target] >= 0.98).all() and (high.order > low.order).all()


@pytest.mark.parametrize("method", ["ets", "sba", "naive", ["blend", "theta"]])
def test_other_methods_order_about_their_total_s_quantile(method):
    result = fastes.forecast(sales(a=np.random.default_rng(1).poisson(50, 60)), 4, method=method)
    order = result.orders(items("a", service=0.9, backorders=True)).order.item()
    assert order == pytest.approx(result.total(3, quantiles=0.9).iloc[0, -1], rel=0.03)


@pytest.mark.parametrize("amount", [2.5e-9, 0.25, 2.5e30])
def test_any_size_of_demand_is_met_closely(amount):
    found = fastes.forecast(sales(a=amount), 3).orders(items("a", service=0.9))
    assert found.order.item() / amount == pytest.approx(1, abs=0.01)


def test_a_lone_series_needs_no_ids():
    table = fastes.forecast([4] * 20, 3).orders(pd.DataFrame({"on_hand": [1], "lead_time": 0, "service": 0.9}))
    assert table[["order", "arrives"]].to_numpy().tolist() == [[3, 20]]


def test_an_order_depends_on_nothing_but_its_item(monkeypatch):
    data = fastes.datasets.skus(30, 60)
    terms = items(*data.unique_id.unique(), lead_time=np.arange(30) % 4, service=[0.9, np.nan] * 15)
    terms[["holding_cost", "shortage_cost"]] = 1, 20
    expected = fastes.forecast(data, 9).orders(terms)
    monkeypatch.setattr(ordering, "STEPS_AT_ONCE", 5)
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 1e5)
    found = fastes.forecast(data[data.unique_id != "sku_01"], 9).orders(terms[:0:-1], n_jobs=2)
    assert_frame_equal(found[::-1].reset_index(drop=True), expected[1:].reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        ("on_hand", "many", "has 'many' as its on_hand in items"),
        ("on_hand", None, "has nothing as its on_hand"),
        ("on_hand", -1, "allow backorders"),
        ("on_hand", np.inf, "has inf as its on_hand"),
        ("lead_time", 1.5, "a whole number of steps"),
        ("lead_time", -1, "a whole number of steps"),
        ("lead_time", 1e30, "a whole number of steps"),
        ("service", 95, "such as 0.95"),
        ("service", 1, "such as 0.95"),
        ("service", None, "has no target"),
        ("pack", 0, "above 0"),
        ("backorders", 12, "come off on_hand"),
        ("unique_id", "c", "is not in the data"),
    ],
)
def test_a_bad_row_fails_alone(steady, column, cell, reason):
    table = items("a", "b", service=0.9, pack=1, backorders=False).astype(object)
    table.loc[1, column] = cell
    with pytest.warns(fastes.SeriesWarning, match="1 of 2 series failed"):
        found = steady.orders(table)
    assert (found.status.tolist(), found.order[0]) == (["ok", "failed"], 10)
    assert reason in found.reason[1] and found.loc[1, [*NUMBERS, "arrives"]].isna().all()


@pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
def test_repeats_bad_arrivals_and_failed_forecasts_are_listed():
    result = fastes.forecast(sales(a=10, b=10, c=10, d=10, e=np.inf), 3)
    due = pd.DataFrame({"unique_id": [*"acd"], "ds": ["2026-03-16", "soon", "2026-03-16"], "quantity": [3, 1, -1]})
    found = result.orders(items(*"abbcde", service=0.9), due)
    assert (found.unique_id.tolist(), found.order[0]) == ([*"abcde"], 7)
    for reason, expected in zip(found.reason[1:], ["several rows", "'soon'", "-1", "no forecast"], strict=True):
        assert expected in reason


def test_an_arrival_for_an_unknown_id_is_named(steady):
    with pytest.warns(fastes.SeriesWarning, match="such as 'A'"):
        steady.orders(items("a", service=0.9), pd.DataFrame({"unique_id": ["A"], "ds": WEEKS[61], "quantity": 5}))


def test_a_series_that_ends_early_is_doubtful():
    found = fastes.forecast(sales(a=10, b=10, c=10)[:-5], 3).orders(items(*"abc", service=0.9))
    assert found.status.tolist() == ["ok", "ok", "doubtful"]


def test_faults_of_the_whole_call_are_errors(steady):
    with pytest.raises(fastes.OptionError, match=r"item 'b'.*need horizon=9 or more"):
        steady.orders(items("a", "b", lead_time=[1, 7], service=0.9), review=2)
    with pytest.raises(ValueError, match="needs a target"):
        steady.orders(items("a", holding_cost=1))
    with pytest.raises(ValueError, match="no column 'on_hand'"):
        steady.orders(items("a", service=0.9).drop(columns="on_hand"))
    with pytest.raises(ValueError, match="no distribution"):
        fastes.forecast(sales(a=1), 3, method=lambda y, horizon: y[:horizon]).orders(items("a", service=0.9))


def test_an_order_for_a_dead_or_barely_known_item_is_doubtful():
    demand = np.random.default_rng(0).poisson(20, 60)
    data = pd.concat([sales(alive=demand, dead=demand * (np.arange(60) < 40)), sales(new=demand + np.arange(60))[-2:]])
    result = fastes.forecast(data, 3, method="mean")
    found = result.orders(items("alive", "dead", "new", fill_rate=0.98))
    assert found.status.tolist() == ["ok", "doubtful", "doubtful"]
    assert "stopped selling" in found.reason[1] and "one or two values" in found.reason[2]
    assert (result.orders(items("dead", "new", fill_rate=0.98, on_hand=5000)).status == "ok").all()


def test_a_doubtful_forecast_gives_a_doubtful_order():
    data = fastes.datasets.grocery()
    data.loc[data.y.isna() & (data.unique_id == "tea"), "price"] = 0.5
    result = fastes.forecast(data, 3, regressors="price")
    found = result.orders(items("coffee", "tea", service=0.9))
    assert found.status.tolist() == ["ok", "doubtful"] and "far outside its past range" in found.reason[1]


def test_what_goes_short_before_the_order_arrives_is_shown(steady):
    assert steady.orders(items("a", "b", on_hand=[5, 25], service=0.9)).shortage_before.tolist() == [15, 0]


@pytest.mark.parametrize(("name", "term"), [("pack_size", "pack"), ("MOQ", "minimum")])
def test_a_term_under_another_name_is_not_ignored(steady, name, term):
    with pytest.raises(ValueError, match=f"'{name}', which it would ignore. Name it '{term}'"):
        steady.orders(items("a", service=0.9, **{name: 24}))


def test_a_minimum_that_outlasts_a_delisted_item_is_doubtful():
    ends = pd.DataFrame({"unique_id": ["a", "b"], "end": WEEKS[63]})
    result = fastes.forecast(sales(a=10, b=10, c=10), 6, lifecycle=ends)
    found = result.orders(items("a", "b", "c", service=0.9, minimum=[100, 15, 100]))
    assert found.status.tolist() == ["doubtful", "ok", "ok"]
    assert found.reason[0] == ordering.LEFT_OVER
