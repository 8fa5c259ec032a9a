"""The regression's kernels against dense matrices, and against a slow regression that is solved exactly."""

import numpy as np
import pandas as pd
import pytest
from demand import REGRESSORS, long_table, shop
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastes.api.calls import Inputs
from fastes.data.reading import read_panel
from fastes.effects import batches, solver
from fastes.effects.columns import Family, prior_deviations
from fastes.effects.effects import Effects
from fastes.jit.lanes import WIDTH


def effects_of(table, **options):
    inputs = Inputs(**options)
    return Effects.of(read_panel(table, inputs.reading(table, 0)), inputs.drivers, None, True, 1)


def dense_design(effects, series):
    """A row for each of one series' rows, and a column for each of the design's."""
    design, (group,) = effects.design, effects.design.groups
    shared, rows = group.shared, slice(*design.inputs.panel.offsets[series : series + 2])
    dated = np.zeros((group.timeline.length, len(design.columns)))
    for block, (begin, end) in enumerate(shared.spans):
        for entry in range(*shared.offsets[block : block + 2]):
            dated[begin:end, shared.columns[entry] // WIDTH] += shared.values[entry]
    matrix = dated[design.firsts[series] :][: rows.stop - rows.start]
    for k, regressor in enumerate(design.inputs.continuous):
        encoding, x = regressor.encodings[series], regressor.past[rows]
        x = ((np.log(x) if encoding["in_logs"] else x) - encoding["usual"]) / encoding["scale"]
        shapes = x, np.r_[x[0], x[:-1]], abs(x), np.maximum(x - 1, 0), np.maximum(-1 - x, 0)
        matrix[:, 1 + 5 * k : 6 + 5 * k] = np.column_stack(shapes)
    for category in design.inputs.categories:
        for place in np.flatnonzero(design.families == Family.CATEGORY):
            code = category.labels.get_loc(design.columns[place].name)
            matrix[:, place] = (category.past[rows] == code) & (code != category.usual[series])
    return matrix


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["D", "B", "6h", "MS"]), st.integers(1, WIDTH + 3))
def test_sums_over_columns_are_those_of_a_dense_matrix(seed, step, count):
    random, table = np.random.default_rng(seed), shop(count, 90, seed)
    table["ds"] = np.tile(pd.date_range("2015-11-02", periods=90, freq=step), count)
    starts, ends, steps = *random.integers(0, 30, (2, count)).repeat(90, axis=1), table.index % 90
    effects = effects_of(table[(steps >= starts) & (steps < 90 - ends)], regressors=REGRESSORS, holidays="US")
    design = effects.design
    coefficients = random.normal(size=effects.found.coefficients.shape)
    kept = random.random(len(design.columns)) < 0.8
    expected = np.concatenate([dense_design(effects, k) @ (coefficients[k] * kept) for k in range(count)])
    assert_allclose(design.combine(design.past, coefficients, kept, 1), expected, atol=1e-5)


def test_a_week_in_two_months_gets_the_mean_of_its_days():
    weeks = pd.date_range("2021-01-04", periods=60, freq="W-MON")
    design = effects_of(long_table(weeks, np.ones(60))).design
    by_month, coefficients = np.random.default_rng(0).normal(0, 2, 12), np.zeros((1, len(design.columns)))
    coefficients[0, design.families == Family.MONTH] = by_month
    expected = np.exp(by_month[pd.date_range(weeks[0], periods=420).month - 1]).reshape(60, 7).mean(axis=1)
    assert_allclose(np.exp(design.combine(design.past, coefficients, design.families >= 0, 1)), expected, rtol=1e-5)


def slow_regression(y, matrix, families, deviations, knots, level_deviation, rounds=60):
    """The same model by whole matrices, with exact solves and exact posterior variances. Returns the coefficients."""
    count, y = knots.max() + 1, y / y.mean()
    whole = np.column_stack([knots[:, None] >= np.arange(count), matrix])  # The level is a sum of its changes.
    families = np.r_[-2, np.full(count - 1, -1), families] + 2
    priors = np.r_[10, np.full(count - 1, level_deviation), deviations] ** 2 + 1e-12
    variances, factors, mean, trust, dispersion = 9 * priors, np.ones(families.max() + 1), 0.7 * y + 0.3, 1, 0.05
    for _ in range(rounds):
        weights = trust * mean / dispersion
        covariance = np.linalg.inv(whole.T @ (weights[:, None] * whole) + np.diag(1 / variances))
        coefficients = covariance @ whole.T @ (weights * (np.log(mean) + y / mean - 1))
        posterior_variances = covariance.diagonal()
        mean, learned = np.exp(whole @ coefficients), 1 - posterior_variances / variances
        squares = np.bincount(families, coefficients**2 / variances)
        factors = (3 + factors * squares) / (3 + np.bincount(families, learned))
        variances = (2 * priors * factors[families] + coefficients**2 + posterior_variances) / 3
        dispersion = (trust * (y - mean) ** 2 / mean).sum() / (len(y) - learned.sum())
        trust = 6 / (5 + (y - mean) ** 2 / mean / dispersion)
    return coefficients[count:]


@pytest.mark.parametrize("seed", range(3))
def test_the_multipliers_are_those_of_the_exact_regression(seed):
    table = shop(1, 500, seed, level=400)
    table["y"] *= np.where(table.index > 310, 2, 1) * np.where(table.ds.dt.is_month_end, 1.5, 1)
    effects = effects_of(table, regressors=REGRESSORS)
    design, matrix = effects.design, dense_design(effects, 0)
    deviations = np.array([prior_deviations()[Family(family).name.lower()][0] for family in design.families])
    deviations[1], deviations[3:6] = prior_deviations()["flag"][0], 0
    knots = np.arange(500) // 7  # It starts on a Monday.
    level_deviation = prior_deviations()["level"][0]
    coefficients = slow_regression(table.y.to_numpy(), matrix, design.families, deviations, knots, level_deviation)
    gaps = np.log(effects.multipliers()) - matrix @ (coefficients * (design.families != Family.PROFILE))
    assert gaps.std() < 0.015


def test_ordinary_series_converge_before_the_rounds_run_out(monkeypatch):
    rounds = []
    monkeypatch.setattr(batches, "solve", lambda *inputs, state: rounds.append(solver.solve(*inputs, state=state)))
    for level in 0.5, 20, 5000:
        effects_of(shop(8, 800, level=level), regressors=REGRESSORS, holidays="US")
    assert len(rounds) == 3
    assert max(rounds) < solver.MOST_ROUNDS
