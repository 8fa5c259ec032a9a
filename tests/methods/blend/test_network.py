"""The blend's network against the oracle, with the shipped weights and with random ones."""

from importlib.resources import files

import blend_oracle as oracle
import numpy as np
import pytest
from blend_runs import SERIES, run
from numba import njit
from numpy.testing import assert_allclose

from fastes.methods.blend import candidates, network
from fastes.methods.blend.evidence import CONTEXT, COUNT, FEATURES


@njit
def infer(evidence, weights, layers, unit, size, multipliers, means, shapes):
    network.weigh_candidates(evidence, weights, layers)
    network.predict_steps(evidence, weights, layers, unit, size, multipliers, means, shapes)


def random_weights():
    """They wake the units that training left dead, and reach the limits on the outputs."""
    random, shipped = np.random.default_rng(0), network.shipped_weights()._asdict()
    arrays = {name: random.normal(0, len(each) ** -0.5, each.shape) for name, each in shipped.items()}
    return network.as_weights(arrays | {"outputs": 8 * arrays["outputs"]})


@pytest.mark.parametrize("make_weights", [network.shipped_weights, random_weights])
@pytest.mark.parametrize(("horizon", "multipliers"), [(1, []), (9, []), (4, [1, 2.5, 0.7, 0])])
@pytest.mark.parametrize("name", SERIES)
def test_inference_matches_the_oracle(name, horizon, multipliers, make_weights):
    evidence, weights, layers = run(*SERIES[name], horizon).evidence, make_weights(), network.make_layers()
    means, shapes, unit, size = np.empty(horizon), np.empty((horizon, network.PERSISTENCE + 1)), 0.07, 1.2
    infer(evidence, weights, layers, unit, size, np.array(multipliers, float), means, shapes)

    given = weights, evidence.context, evidence.features
    expected = oracle.candidate_weights(*given, usable=evidence.barred == 0)
    assert_allclose(layers.weights, expected, atol=1e-10, equal_nan=False)
    assert not layers.weights[:, evidence.barred < 0].any()
    alphas = np.resize(candidates.ALPHA, len(evidence.barred))
    rows = oracle.steps_ahead(*given, expected, evidence.paths, alphas, unit, size, multipliers or [1] * horizon)
    assert_allclose(np.c_[means, shapes], rows, rtol=1e-6, atol=1e-8, equal_nan=False)


@pytest.mark.parametrize("name", SERIES)
def test_a_view_that_the_series_lacks_has_no_weight(name):
    found = run(*SERIES[name], horizon=5)
    by_view = found.layers.weights.reshape(network.SCORES, -1, candidates.COUNT).sum(axis=2)
    assert_allclose(by_view.sum(axis=1), 1)
    assert not by_view[:, found.evidence.views.rows["period"] == 0].any()


def test_the_weights_have_the_shapes_that_the_kernels_read():
    weights = network.shipped_weights()
    assert weights.first.shape == (CONTEXT + 1, network.TRUNK)
    assert weights.judge.shape == (network.JUDGE, FEATURES)
    assert weights.descriptions.shape == (network.JUDGE + network.SCORES, COUNT)
    assert weights.step.shape == (network.STEP_FEATURES, network.HEAD)


def test_the_weights_are_a_small_file_of_plain_numbers():
    path = files("fastes.methods.blend") / "weights.npz"
    assert len(path.read_bytes()) < 500_000
    with np.load(path, allow_pickle=False) as arrays:
        assert set(arrays) == set(network.Weights._fields)
        assert all(np.isfinite(each).all() for each in arrays.values())
