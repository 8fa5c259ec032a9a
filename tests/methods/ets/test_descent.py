"""The normal equations that a descent sums a chunk at a time, against those of the oracle's whole Jacobian."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from samples import wavy

import fastes
from fastes.jit.compiling import kernel
from fastes.methods.ets.gauss_newton import Problem, linearise, make_workspace
from fastes.methods.ets.likelihood import REGION, STATE, residual_loop_for
from fastes.smoothing.model import ETS, KINDS, make_form, with_periods
from fastes.smoothing.recursion import ADD, MUL, SEASON

# A point's beta and gamma are the parameters themselves.
PLAIN_REGION = np.array([((0, 0, 0, 0), (1, 1, 1, 1), 0, 1, 0, 0, 1, 0)], REGION)


@kernel
def form_equations(residual_loop, y, known, models, regions, free, point, space):
    problem = Problem(
        residual_loop, y, 1.0, known, 50, models[0], regions[0], free, len(free) - 4, len(point) - 1, False
    )
    linearise(problem, space, point)


@pytest.mark.parametrize(("length", "period"), [(20, 2), (128, 12), (300, 11), (129, 27), (270, 40)])
@pytest.mark.parametrize(("error", "season"), [(ADD, ADD), (MUL, ADD), (MUL, MUL)])
def test_the_normal_equations_are_those_of_the_whole_jacobian(error, season, length, period):
    random = np.random.default_rng(length)
    y = 1 + random.normal(0, 0.05, length)
    y[[5, length - 2]] = np.nan
    point = np.r_[0.3, 0.02, 0.1, 0.9, 1.0, 0.01, (season == MUL) + random.normal(0, 0.03, period)]
    free, known = np.r_[STATE : len(point) - 1, :STATE], ~np.isnan(y)

    def residuals(point):
        initial = {"level": point[STATE], "trend": point[STATE + 1], "season": list(point[STATE + SEASON :])}
        fitted = oracle.smooth(y, "add", KINDS[season], *point[:STATE], initial, 0, "ets")[known]
        divisors = fitted if error == MUL else np.ones_like(fitted)
        return (y[known] - fitted) / divisors, np.exp(np.log(divisors).mean())

    (here, mean), moves = residuals(point), 1e-6 * np.eye(len(point))[free]
    moves[free >= STATE + SEASON, -1] = -1e-6
    ups, downs = (np.array([np.multiply(*residuals(point + sign * move)) for move in moves]) for sign in (1, -1))
    jacobian = (ups - downs).T / (2e-6 * mean)

    models, space = (
        with_periods(np.array([make_form(ADD, season, ETS, error)]), period),
        make_workspace(period, len(free)),
    )
    form_equations(residual_loop_for(models[0]), y, known.sum(), models, PLAIN_REGION, free, point, space=space)
    size = len(free)
    assert_allclose(np.triu(space.normal[:size, :size]), np.triu(jacobian.T @ jacobian), rtol=1e-4, atol=1e-4)
    assert_allclose(space.gradient[:size], jacobian.T @ here, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("doublings", [3, 20, 55])
def test_relative_errors_keep_their_likelihood_over_any_range(doublings):
    y = wavy(150) * 2 ** np.linspace(0, doublings, 150)
    fit = fastes.ets(y, "mul", "mul", None, damped=False)
    assert fit.candidates.loglik[0] == pytest.approx(fit.summary.loglik[0], abs=1e-6)
