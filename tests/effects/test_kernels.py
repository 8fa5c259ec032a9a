"""The kernels against slow versions with a full matrix of terms, and an explicit weight for every pair of rows."""

import numpy as np
import pandas as pd
import pytest
from demand import REGRESSORS, WEEKDAYS, jitter, long_table, shop
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose

from fastes.api.calls import Inputs
from fastes.data.reading import read_panel
from fastes.effects import tasks
from fastes.effects.cells import make_cells
from fastes.effects.effects import Effects
from fastes.effects.regressors import CategoryCounts, survey
from fastes.effects.year import add_smoothly

SPREADS = np.array([0.3, 0.3, 0.3, 0.2, 0.1, 0.1, 0.02])
ANY_HOLIDAY, MONTH_DAYS = 2, 6


def effects_of(table, calendar, **options):
    inputs = Inputs(**options)
    panel = read_panel(table, inputs.reading(table, 0))
    return Effects.of(panel, inputs.drivers, None, np.full(len(panel), calendar), 1)


def ragged_shop():
    table = shop(3, 420)
    table.loc[table.index % 37 == 20, "y"] = np.nan
    table.loc[table.index % 29 == 11, ["price", "promotion"]] = np.nan
    return table[table.ds >= table.unique_id.map(dict(enumerate(table.ds[[0, 270, 353]])))]


def matrices(effects, row):
    """A series' values, its numbers by column, and for each sparse term a mask of its rows."""
    laid = effects.terms.past
    series = laid.series[row]
    rows, numbers = slice(series["begin"], series["end"]), []
    y = effects.terms.panel.values[rows]
    for column, number in zip(laid.columns, laid.numbers[row], strict=True):
        x = pd.Series(column[rows])
        x = x.fillna(number["usual"]) if number["is_flag"] else x.ffill().fillna(number["before"])
        x = np.log(x) if number["in_logs"] else x
        numbers.append((x.clip(number["lowest"], number["highest"]) - number["usual"]) / number["scale"])
    masks = [
        np.isin(
            series["date" if term["by_date"] else "row"] + np.arange(len(y)), laid.rows[term["first"] : term["last"]]
        )
        for term in laid.terms
    ]
    return y, np.reshape(numbers, (-1, len(y))), np.reshape(masks, (-1, len(y)))


def slow_multipliers(effects, row):
    (y, x, masks), laid = matrices(effects, row), effects.terms.past
    slots = laid.slots[laid.series["date"][row] :][: len(y)]
    return np.exp(effects.found.sizes[row] @ np.vstack([x, masks])) * effects.found.years[row][slots]


def slow_terms(y, x, masks, terms, span=21, period=7, quiet=0.3):
    n, exposure, y = len(y), ~np.isnan(y) * 1.0, np.nan_to_num(y)
    near, phases = (1 - 1 / span) ** np.abs(np.subtract.outer(range(n), range(n))) - np.eye(n), np.arange(n) % period
    slopes, sizes, profile, spreads = np.zeros(len(x)), np.zeros(len(masks)), np.ones(n), SPREADS**2
    changes = x - (x * exposure) @ near / (exposure @ near)
    for turn in range(4):
        level = near @ y / (near @ (exposure * profile))
        profile = (np.bincount(phases, y) / np.bincount(phases, level * exposure))[phases]
        mean = level * exposure * profile
        if turn == 1:
            changes = x - (x * mean) @ near / (mean @ near)
        floor = 0.05 * mean[mean > 0].mean()
        errors = (y - mean) / np.sqrt(mean + floor)
        dispersion = errors @ errors / ((mean > 0).sum() - 2) + 1e-5 * floor
        busy = max(((y - mean) ** 2).sum() / mean.sum(), dispersion)
        rho = np.clip(errors[1:] @ errors[:-1] / (errors @ errors), 0, 0.98)

        both = rho * np.clip((changes[:, 1:] * changes[:, :-1]) @ mean[:-1] / (changes**2 @ mean), 0, 1)
        discounts = np.sqrt((1 - both) / (1 + both) / dispersion)
        hessian = (changes * mean) @ changes.T * np.outer(discounts, discounts)
        evidence = changes @ (y - mean) * discounts**2 + hessian @ slopes
        prior = np.full(len(x), 0.25) if turn < 3 else np.clip(2 * (slopes**2 - 1 / np.diag(hessian)), 5e-10, 0.25)
        moves = np.linalg.solve(hessian + np.diag(1 / prior), evidence) - slopes
        slopes, exposure, mean = slopes + moves, exposure * np.exp(moves @ x), mean * np.exp(moves @ changes)

        usual = ~masks[terms["family"] == 0].any(axis=0)
        seen, expected = y[usual].sum(), mean[usual].sum()
        if (surprise := 4 * (seen**0.5 - expected**0.5) ** 2 / dispersion * (1 - rho) / (1 + rho)) > 4:
            mean *= 1 + (seen / expected - 1) * (1 - 4 / surprise)
        excess, weight = 2 / SPREADS**2, 2 / SPREADS**4
        for k, (mask, family) in enumerate(zip(masks, terms["family"], strict=True)):
            if not mean[mask].any():
                continue
            limit = 2.5 * np.sqrt(dispersion * mean) + dispersion if family == MONTH_DAYS else np.inf
            runs = np.cumsum(np.diff(mask * 1, prepend=0) == 1)
            length = mask.sum() / runs[-1]
            noise = busy if family == MONTH_DAYS else dispersion
            noise *= min(length, (1 + rho) / (1 - rho)) * (1 + 3 * rho**8)
            without = mean / np.exp(sizes[k])
            weights = mask * np.minimum(without / (quiet * floor / 0.05), 1) ** 2 / noise
            seen, expected = weights @ y.clip(mean - limit, mean + limit), weights @ without
            must_recur = family in (ANY_HOLIDAY, MONTH_DAYS)
            if (must_recur or weights.sum() * noise > 1.5 * length) and 4 * (seen**0.5 - expected**0.5) ** 2 > 9:
                so_far = pd.Series(weights * (y.clip(mean - limit, mean + limit) - without)).groupby(runs).cumsum()
                others = seen - expected - (so_far.max() if seen > expected else so_far.min())
                largest = np.bincount(runs, weights * without).max()
                allowed = 1 if must_recur else max(2 * largest / (expected - largest), 1)
                seen = np.clip(expected + (1 + allowed) * others, *sorted([seen, expected]))
            variance, surprise = spreads[family], 4 * (seen**0.5 - expected**0.5) ** 2
            if surprise > 9 * (1 + variance * expected):
                variance = surprise / expected
            else:
                say = (SPREADS[family] ** 2 + 1 / expected) ** -2
                excess[family] += say * (min(surprise, (seen - expected) ** 2 / expected) - 1) / expected
                weight[family] += say
            size = np.log((seen + 1 / variance) / (expected + 1 / variance))
            factors, sizes[k] = np.exp(mask * (size - sizes[k])), size
            exposure, mean = exposure * factors, mean * factors
        spreads = np.maximum(excess / weight, 1e-6)
    return np.append(slopes, sizes), hessian, dispersion


def slow_year(y, year=12):
    """Of monthly data with no gap or shock, from its first month on."""
    n, half, slots = len(y), year // 2, np.arange(len(y)) % year
    middle = np.convolve(y, np.ones(year) / year, "valid")
    base, cushioned = min(n - year, year), middle + 0.1 * y.mean()
    paces = (cushioned[[0, -1]] / cushioned[[base, -1 - base]]) ** (1 / (base + 0.05 * year))
    level = np.r_[middle[0] * paces[0] ** np.arange(half, 0, -1), middle, middle[-1] * paces[1] ** np.arange(1, half)]
    weights = 0.85 ** (np.arange(n)[::-1] / year) * level / (level + 0.2 * y.mean())
    layer = y / level - 1 - np.average(y / level - 1, weights=weights)

    totals, squares = np.bincount(slots, weights), np.bincount(slots, weights**2)
    means, years = np.bincount(slots, weights * layer) / totals, totals**2 / squares
    noise = weights @ (layer - means[slots]) ** 2 / (totals - squares / totals).sum()
    products = np.outer(layer, layer)
    pair_weights = np.outer(weights, weights) * (np.equal.outer(slots, slots) & ~np.eye(n, dtype=bool))
    common = np.array([np.average(products[slots == k], weights=pair_weights[slots == k]) for k in range(year)])
    common = np.sqrt(common.clip(0)) * np.sign(means)
    is_peak = np.minimum(np.abs(common), 2 * np.abs(np.sqrt(1 + common) - 1)) ** 2 * years > 14 * noise

    rest = ~is_peak[slots]
    variance, pairs = np.average(layer**2, weights=rest * weights**2), (years * (years - 1) / 2)[~is_peak].sum()
    agreement = np.clip(np.average(products, weights=rest * pair_weights) / variance, 0, 1)
    agreement = min(agreement, max(1 - noise / variance, 0) + 0.1)
    agreement = max(agreement - (1 - agreement**2) / np.sqrt(pairs), 0) * pairs / (pairs + 0.5)
    return 1 + means * np.where(is_peak, 1, years * agreement / (1 + (years - 1) * agreement))


@pytest.mark.parametrize("mondays", [1, 0.1], ids=["busy", "quiet"])
def test_terms_are_fitted_as_by_full_matrices(mondays):
    table = ragged_shop()
    table.loc[table.ds.dt.day_of_week == 0, "y"] *= mondays
    effects = effects_of(table, True, regressors=REGRESSORS, holidays="US")
    for row in range(3):
        sizes, hessian, dispersion = slow_terms(*matrices(effects, row), effects.terms.past.terms)
        unweighted, *_ = slow_terms(*matrices(effects, row), effects.terms.past.terms, quiet=1e-9)
        assert np.allclose(sizes, unweighted, atol=1e-3) == (mondays == 1)
        assert_allclose(effects.found.sizes[row], sizes, rtol=1e-6, atol=1e-9)
        assert_allclose(effects.found.hessians[row], hessian, rtol=1e-6)
        assert_allclose(effects.found.dispersions[row], dispersion, rtol=1e-6)


def test_opening_once_on_a_day_that_is_usually_shut_does_not_inflate_an_event():
    dates = pd.date_range("2023-01-02", periods=364)
    y = jitter(np.where(dates.day_of_week == 6, 0.0, 100.0))
    y[[97, 200]] = 80, 150  # A Sunday and a Friday.
    effects = effects_of(long_table(dates, y), False, events=pd.DataFrame({"ds": dates[[97, 200]], "event": "fair"}))
    assert effects.multipliers(effects.terms.past)[200] == pytest.approx(1.5, abs=0.1)


@njit
def smoothed(cells, reach):
    add_smoothly(cells, reach)


@pytest.mark.parametrize("reach", [0, 1, 2, 11])
def test_a_layer_joins_the_pattern_as_its_mean_over_the_seen_slots_nearby_around_the_year(reach):
    random, cells = np.random.default_rng(0), make_cells(0, 53)
    is_seen = ~np.isin(range(53), [7, 20, 21, 22, 52])
    before, taken = random.normal(size=53), random.normal(size=53) * is_seen
    cells.by_slot["pattern"], cells.by_slot["taken"] = before, taken
    cells.by_slot["weight"] = random.uniform(1, 3, 53) * is_seen
    smoothed(cells, reach)
    apart = np.abs(np.subtract.outer(range(53), range(53)))
    near = (np.minimum(apart, 53 - apart) <= reach) & is_seen
    assert_allclose(cells.by_slot["pattern"], before + near @ taken / near.sum(axis=1).clip(1))


@pytest.mark.parametrize("length", [36, 41, 60])
def test_the_year_is_the_mean_departure_shrunk_by_the_agreement_of_the_years(length):
    months = np.arange(length)
    y = (100 + months) * (1 + 0.05 * (-1) ** months) + np.random.default_rng(0).uniform(-9, 9, length)
    effects = effects_of(long_table(pd.date_range("2019", periods=length, freq="MS"), y), True, pool=False)
    assert np.ptp(slow_year(y)) > 0.05
    assert_allclose(effects.found.years[0, effects.terms.past.slots[:12]], slow_year(y), rtol=1e-5)


def test_multipliers_are_the_exponent_of_the_terms_times_the_year():
    table = ragged_shop()
    earlier = shop(1, 800, seed=1).assign(unique_id=3)
    earlier["y"] *= 1 + 0.5 * (earlier.ds.dt.month == 2)
    effects = effects_of(pd.concat([table, earlier]), True, regressors=REGRESSORS, holidays="US")
    expected = np.concatenate([slow_multipliers(effects, row) for row in range(4)])
    assert np.ptp(effects.found.years[3]) > 0.2
    assert_allclose(effects.multipliers(effects.terms.past), expected, rtol=1e-10)
    assert_allclose(effects.adjusted().values, effects.terms.panel.values / expected, rtol=1e-10)


def test_rows_that_an_effect_hides_are_missing_or_filled_from_the_week_before():
    dates = pd.date_range("2024", periods=70)
    shut = np.isin(range(70), [0, 20, 33])
    y = jitter(100 * WEEKDAYS[dates.day_of_week]) * ~shut
    effects = effects_of(long_table(dates, y, shut=shut), False, regressors="shut")
    assert_allclose(effects.adjusted().values[[0, 1, 20, 33]], [y[7], y[1], np.nan, np.nan])
    assert_allclose(effects.adjusted(fill=True).values[[0, 1, 20, 33]], y[[7, 1, 13, 26]])


def test_a_pools_total_weighs_each_series_by_its_noise():
    effects = effects_of(ragged_shop(), True, regressors=REGRESSORS)
    laid, found, maturities = effects.terms.past, effects.found, np.array([1, 0.5, 0.1])
    expected = np.zeros((2, 420))
    for row, date in enumerate(laid.series["date"]):
        y, factors = matrices(effects, row)[0], slow_multipliers(effects, row)
        level = np.nansum(y) / factors[~np.isnan(y)].sum()
        weight = maturities[row] / (found.dispersions[row] + 0.02 * level)
        expected[:, date:] += weight * np.where(np.isnan(y), 0, [y, level * factors])
    sums = tasks.sum_pools(effects.terms.panel.values, laid, found, maturities, laid.series["date"], 420, 1)
    assert_allclose(sums, expected, rtol=1e-10)


cells = st.sampled_from([0, 1, 2, 3, np.nan])


@given(st.lists(st.lists(st.tuples(cells, cells), max_size=9), min_size=1, max_size=4))
def test_a_survey_sees_each_series_own_rows(panel):
    parts = [np.reshape(np.array(rows, float), (-1, 2)) for rows in panel]
    (values, column), offsets = np.concatenate(parts).T, np.cumsum([0, *map(len, parts)])
    surveys = survey(values, column, offsets)
    usual = CategoryCounts.of(column, offsets, pd.RangeIndex(4), np.arange(len(parts)), len(parts)).commonest(
        pd.RangeIndex(4)
    )
    for part, seen, commonest in zip(parts, surveys, usual, strict=True):
        assert commonest == np.bincount(np.nan_to_num(part[:, 1], nan=4).astype(int), minlength=5).argmax()
        y, x = part[~np.isnan(part).any(axis=1)].T
        counts = (
            len(y),
            (~np.isnan(part[:, 0])).sum() - len(y),
            sum(x == 0),
            sum(x == 1),
            sum(y > 0),
            sum(y[x == 0] > 0),
        )
        assert seen[["known", "missing", "zeros", "ones", "sales", "sales_at_zero"]].item() == counts
        if len(x):
            found = seen[["mean", "variance", "lowest", "highest", "first", "last"]].item()
            assert_allclose(found, [x.mean(), x.var(), x.min(), x.max(), x[0], x[-1]], atol=1e-12)
