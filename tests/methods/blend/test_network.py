"""The blend's network against the one that is trained, and its shipped weights against their features."""

from importlib.resources import files

import numpy as np
import pytest
from blend_runs import SERIES, run
from numpy.testing import assert_allclose

from fastes.methods.blend import candidates, network
from fastes.methods.blend.evidence import CONTEXT, COUNT, FEATURES

WEIGHTS = files("fastes.methods.blend") / "weights.npz"


def test_the_forecasts_are_those_that_pytorch_made_when_the_weights_were_trained():
    """If the features have changed since, run `python -m training` again. If not, the two networks differ."""
    with np.load(WEIGHTS) as arrays:
        probes = {name.removeprefix("probe_"): each for name, each in arrays.items()}
    series, multipliers = np.split(probes["values"], probes["offsets"][1:-1]), probes["multipliers"]
    for row, column in np.ndindex(probes["steps"].shape[:2]):
        steps, numbers, wander = (probes[name][row, column] for name in ("steps", "numbers", "wander"))
        found = run(series[column], probes["periods"][row], len(multipliers), multipliers)
        is_open = found.evidence.views.open[found.history["end"] - found.history["begin"] + steps] == 1
        own = np.vstack([found.means, found.quantiles[0]]).T[steps]
        assert_allclose(own[is_open], numbers[is_open], rtol=1e-3, atol=2e-3)
        assert_allclose(found.reports[["level_variance", "step_variance"]].item(), wander, rtol=1e-3)


@pytest.mark.parametrize("name", SERIES)
def test_a_view_that_the_series_lacks_has_no_weight(name):
    found = run(*SERIES[name], horizon=5)
    by_view = found.layers.weights.reshape(network.SCORES, -1, candidates.COUNT).sum(axis=2)
    assert_allclose(by_view.sum(axis=1), 1)
    assert not by_view[:, found.evidence.views.rows["suitability"] == 0].any()


def test_the_weights_have_the_shapes_that_the_kernels_read():
    weights = network.shipped_weights()
    assert weights.first.shape == (CONTEXT + 1, network.TRUNK)
    assert weights.scorer.shape == (network.SCORER, FEATURES)
    assert weights.descriptions.shape == (network.SCORER + network.SCORES, COUNT)
    assert weights.step.shape == (network.STEP_FEATURES, network.HEAD)


def test_the_weights_are_a_small_file_of_plain_numbers():
    assert len(WEIGHTS.read_bytes()) < 500_000
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        assert {name for name in arrays if not name.startswith("probe_")} == set(network.Weights._fields)
        assert all(np.isfinite(each).all() for each in network.shipped_weights())
