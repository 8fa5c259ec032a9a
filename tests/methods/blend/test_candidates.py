"""The blend's candidates, run a block of lanes at a time, against the oracle."""

import blend_oracle as oracle
import numpy as np
import pytest
from blend_runs import SERIES, run, with_gaps
from numba import njit
from numpy.testing import assert_allclose
from samples import wavy

from fastes.jit.lanes import WIDTH, aligned_zeros
from fastes.methods.blend import candidates, views
from fastes.methods.blend.network import MEAN_NEAR
from fastes.smoothing.inner_loops import block_size

SINGLE = 1e-5  # The rounding of single precision, over a run.
CANDIDATES = [each for group in candidates.GROUPS.values() for each in group]
VIEWS = {views.PLAIN: "plain", views.ADDITIVE: "additive", views.RATIO: "ratio", views.LOGS: "logs"}


@njit
def run_block(view, first, horizon, block, errors):
    return candidates.run_block(view, first, horizon, block, errors, first)


@pytest.mark.parametrize("in_logs", [False, True])
@pytest.mark.parametrize(
    ("y", "period", "horizon"),
    [
        (wavy(20) / 10, 4, 4),
        (with_gaps(wavy(23) / 10, 0, 1, 9, 10, 22), 4, 6),
        (with_gaps(wavy(70, 3) / 10 + 9 * (np.arange(70) > 50) - 14 * (np.arange(70) == 60), 64), 3, 4),
        (with_gaps(wavy(17) - 100, 5), 1, 30),
        (np.array([2.0, 3]), 1, 4),
        (np.array([2.0]), 1, 4),
    ],
    ids=["whole", "gaps", "step and dip", "long horizon", "two values", "one value"],
)
def test_predictions_and_errors_match_the_oracle(y, period, horizon, in_logs):
    units, slopes, change = np.linspace(2, 1, len(y)), (0.04, 0.09), 0.3
    weights = np.resize([0.6, 1, 1, 0, 1, 0.1, 1], len(y)) * ~np.isnan(y)
    view = candidates.View(y.astype(np.float32), weights, units, in_logs, period, slopes, change)
    block = aligned_zeros(block_size(period, horizon + len(y)), np.float32)
    errors = aligned_zeros(candidates.MEASURES * candidates.COUNT // WIDTH).reshape(candidates.MEASURES, -1)
    block[:] = errors[:] = np.nan  # The workspace is reused, so nothing in it may count.
    for first in range(0, candidates.COUNT, WIDTH):
        kept = run_block(view, first, horizon, block, errors)
        for lane, candidate in enumerate(CANDIDATES[first : first + WIDTH]):
            states = oracle.states(y, weights, candidate, slopes, period, change, in_logs)
            expected = oracle.measures(y, weights, states, candidate.phi, units, in_logs, horizon)
            assert_allclose(
                block[kept + lane :: WIDTH], oracle.predictions(states, candidate.phi), rtol=SINGLE, atol=SINGLE
            )
            assert_allclose(errors[:, first + lane], expected, rtol=SINGLE, atol=SINGLE)


@pytest.mark.parametrize("name", SERIES)
def test_paths_and_fitted_values_match_the_oracle(name):
    found = run(*SERIES[name], horizon=11)
    seen, history = found.evidence.views, found.history
    n = history["end"] - history["begin"]
    paths, fitted = np.zeros((len(VIEWS), len(CANDIDATES), 11)), np.zeros((len(VIEWS), len(CANDIDATES), n))
    for kind in np.flatnonzero(seen.rows["suitability"]):
        row, view, (past, ahead) = seen.rows[kind], VIEWS[kind], np.split(seen.patterns[kind, : n + 11], [n])
        facts = (row["fitted_slope"], row["end_to_end_slope"]), row["period"], row["change"], view == "logs"
        for k, candidate in enumerate(CANDIDATES):
            states = oracle.states(seen.values[kind, :n], seen.weights[kind * (view == "ratio")], candidate, *facts)
            paths[kind, k] = oracle.path(
                states, candidate.phi, view, ahead, row["offset"], history, k == 0 and view != "logs"
            )
            fitted[kind, k] = oracle.out_of_view(oracle.predictions(states, candidate.phi), view, past, row["offset"])
    assert_allclose(found.evidence.paths[:11].T, paths.reshape(-1, 11), rtol=SINGLE, atol=SINGLE)
    expected = found.layers.weights[MEAN_NEAR] @ fitted.reshape(-1, n) * seen.open[:n] * history["size"]
    assert_allclose(found.fitted[history["begin"] :], expected, atol=SINGLE * history["size"])


def test_the_samples_reach_every_view_a_shift_and_a_closed_phase():
    seen = {name: run(*each, horizon=11).evidence.views for name, each in SERIES.items()}
    assert seen["seasonal"].rows["suitability"].all()
    assert np.flatnonzero(seen["sparse"].rows["suitability"]).tolist() == [views.PLAIN]
    assert seen["few zeros"].rows[views.LOGS]["suitability"] > 0
    assert seen["few zeros"].rows[views.LOGS]["offset"] > 0
    assert not seen["closed"].open.all()
