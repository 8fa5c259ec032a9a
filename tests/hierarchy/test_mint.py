"""MinT by products alone, against the textbook's dense formulas."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastes.hierarchy.mint import Constraints, adjustments, shrinkage_of


def summing_matrix(memberships):
    sums = [(memberships == number).any(axis=0) for number in range(memberships.max() + 1)]
    return np.vstack([*sums, np.eye(memberships.shape[1])])


@given(st.integers(0, 10_000), st.integers(2, 30), st.integers(0, 6))
def test_the_result_is_the_generalised_least_squares_projection(seed, count, rank):
    rng = np.random.default_rng(seed)
    crossed = [np.zeros(count, int), 1 + np.arange(count) % 2, np.where(rng.random(count) < 0.3, -1, 3)]
    memberships = np.array(crossed)
    summing = summing_matrix(memberships)
    means, variances = rng.normal(10, 3, (len(summing), 4)), rng.uniform(0.5, 5, (len(summing), 1))
    factors, sums = rng.normal(size=(len(summing), rank)), memberships.max() + 1

    precision = np.linalg.inv(np.diag(variances[:, 0]) + factors @ factors.T)
    expected = np.linalg.solve(summing.T @ precision @ summing, summing.T @ precision @ means)
    found = means[sums:] + adjustments(Constraints(memberships, sums), means, variances, factors)
    assert_allclose(found, expected, atol=1e-6)


def test_a_gap_is_shared_in_proportion_to_the_variances():
    means, variances = np.array([[110.0], [40], [60]]), np.array([[5.0], [1], [4]])
    found = adjustments(Constraints(np.zeros((1, 2), int), 1), means, variances, np.empty((3, 0)))
    assert_allclose(found, [[1], [4]])


def test_the_shrinkage_is_that_of_the_pairs_one_by_one():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(6, 20)) + 0.6 * rng.normal(size=20)
    scores = errors / np.sqrt((errors**2).mean(axis=1, keepdims=True))
    products = [one * other for one, other in permutations(scores, 2)]
    expected = sum(each.var(ddof=1) / 20 for each in products) / sum(each.mean() ** 2 for each in products)
    assert shrinkage_of([errors[:2], errors[2:]]) == pytest.approx(expected)


@pytest.mark.parametrize("errors", [np.zeros((3, 5)), np.ones((3, 1))])
def test_errors_that_show_nothing_leave_only_the_diagonal(errors):
    assert shrinkage_of([errors]) == 1
