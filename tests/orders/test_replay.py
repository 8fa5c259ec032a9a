"""`backtest_orders`: against a loop over `forecast` and `orders`, and on demand whose distribution is known."""

import numpy as np
import pandas as pd
import pytest

import fastes


def poisson(count, length, rate):
    y = np.random.default_rng(0).poisson(rate, count * length)
    return pd.DataFrame({"unique_id": np.arange(count).repeat(length), "ds": np.tile(np.arange(length), count), "y": y})


def terms_for(data, **terms):
    return pd.DataFrame({"unique_id": data.unique_id.unique()} | terms)


@pytest.mark.parametrize(("review", "backorders"), [(1, False), (3, True)])
def test_it_orders_as_a_buyer_would_have(review, backorders):
    data = poisson(1, 40, 12)
    items = terms_for(data, lead_time=2, service=0.4, holding_cost=0.5, shortage_cost=3, backorders=backorders)
    stock = fastes.forecast(data[:26], 5).orders(items.assign(on_hand=0, backorders=True), review=review).order.item()
    due, rows = dict.fromkeys(range(26, 40), 0), []
    for step in range(26, 40):
        if step < 38 and (step - 26) % review == 0:
            arrivals = pd.DataFrame({"unique_id": 0, "ds": list(due), "quantity": list(due.values())})
            found = fastes.forecast(data[:step], 5).orders(items.assign(on_hand=stock), arrivals, review)
            due[step + 2] = found.order.item()
        stock += due.pop(step) - data.y[step]
        rows.append((min(max(-stock, 0), data.y[step]), max(-stock, 0), max(stock, 0)))
        stock = stock if backorders else max(stock, 0)
    short, unmet, held = np.transpose(rows[2:])
    expected = {
        "steps": 12,
        "service": np.mean(short.reshape(-1, review).sum(axis=1) == 0),
        "fill_rate": 1 - short.sum() / data.y[28:].sum(),
        "stock": held.mean(),
        "cost": 0.5 * held.sum() + 3 * unmet.sum(),
    }
    assert short.any()
    assert fastes.backtest_orders(data, items, 12, review).loc[0, list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("target", ["service", "fill_rate"])
def test_both_rules_come_near_the_target_on_plain_demand(target):
    data = poisson(60, 100, 50)
    found = fastes.backtest_orders(data, terms_for(data, lead_time=1, backorders=True, **{target: 0.95}), 30)
    means = found.mean(numeric_only=True)
    assert [means[target], means[f"textbook_{target}"]] == pytest.approx([0.95, 0.95], abs=0.03)
    assert means.matched_stock == pytest.approx(means.stock, rel=0.15)


def test_a_plan_is_needed_only_as_far_as_the_data_goes():
    data = poisson(2, 80, 1).assign(promo=lambda rows: rows.ds % 7 % 5 == 0).assign(y=lambda rows: 10 + 30 * rows.promo)
    items = terms_for(data, lead_time=[0, 2], holding_cost=1, shortage_cost=9)
    found = fastes.backtest_orders(data, items, 14, regressors="promo")
    assert (found.steps == 14).all() and (found.fill_rate > 0.97).all() and (found.stock < 5).all()


def test_only_known_demand_that_an_order_covered_is_scored():
    data = poisson(3, 30, 9).assign(out=lambda rows: rows.ds == 25)
    data = data[data.ds >= np.array([0, 22, 28])[data.unique_id]].assign(y=lambda rows: rows.y.mask(rows.ds == 27))
    with pytest.warns(fastes.SeriesWarning, match="needs more history"):
        found = fastes.backtest_orders(data, terms_for(data, lead_time=1, service=0.9), 10, exclude="out")
    assert (found.steps[:2].tolist(), found.status.tolist()) == ([8, 4], ["ok", "ok", "failed"])


def test_more_steps_than_the_data_has_are_all_that_it_has():
    data = poisson(2, 12, 9)
    found = fastes.backtest_orders(data, terms_for(data, lead_time=3, service=0.9), 500, method="mean")
    assert found.steps.tolist() == [8, 8]


def test_a_short_horizon_is_refused():
    data = poisson(1, 30, 9)
    with pytest.raises(fastes.OptionError, match="horizon=4 or more"):
        fastes.backtest_orders(data, terms_for(data, lead_time=3, service=0.9), 10, horizon=2)
