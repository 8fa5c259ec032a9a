"""The blend's candidates, run a block of lanes at a time."""

import numpy as np
import oracle
from numba import njit
from numpy.testing import assert_allclose
from samples import wavy

from fastes.jit.lanes import WIDTH, aligned
from fastes.methods.blend import candidates
from fastes.smoothing.block import LOSS, block_size


def test_candidates_match_the_oracle():
    y, block = wavy(20) - 100, aligned(block_size(4, 4 + 20))
    y[9] = np.nan
    run, first = njit(lambda *arguments: candidates.run_block(*arguments)), candidates.COUNT - WIDTH
    kept, squares = run(y, np.ones(20), first, candidates.Slopes(0.4, 0.6), 4, 0.3, 4, block), np.empty((2, WIDTH))
    njit(lambda *arguments: candidates.mean_squares(*arguments))(y, block[kept:], 0.9, 0, *squares)
    sets = np.c_[candidates.ALPHA, candidates.BETA, candidates.PHI, candidates.DRIFT]
    for lane, (alpha, beta, phi, drift) in enumerate(sets[first:]):
        trend, known = drift * (0.4 + 0.2 * alpha), ~np.isnan(y)
        level = np.average((y - trend * np.arange(1, 21))[known], weights=(1 - min(alpha, 0.7)) ** np.arange(19))
        start = {"level": level, "trend": trend, "season": [0] * 4}
        model = "add", "add", alpha, beta, 0.3 * (1 - 0.7 * alpha), phi, start
        expected = oracle.smooth(y, *model, convention="ets")
        errors = {t: np.abs(y[t : t + 4] - oracle.smooth(y[:t], *model, 4, "ets")[t:20]) for t in range(6, 20)}
        late = sum((t - 5) * np.nansum(e) for t, e in errors.items())
        late /= sum((t - 5) * np.sum(e == e) for t, e in errors.items())
        assert_allclose(np.nan_to_num(y) - block[kept + lane :: WIDTH], expected)
        plain, recent = squares[:, lane]
        assert_allclose(plain, np.nanmean((y - expected) ** 2))
        assert_allclose(recent, np.average((y - expected)[known] ** 2, weights=0.9 ** np.arange(19)[::-1]))
        assert_allclose(block[LOSS + lane], late)
