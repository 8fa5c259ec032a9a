"""Run the blend's kernel on one series, and keep the workspace to look into."""

from types import SimpleNamespace

import numpy as np
from samples import wavy

from fastes.methods.blend.blending import REPORT, blend_series
from fastes.methods.blend.evidence import make_evidence
from fastes.methods.blend.method import histories_of
from fastes.methods.blend.network import KNOTS, PERSISTENCE, make_layers, shipped_weights


def with_gaps(y, *places):
    y = np.array(y, float)
    y[list(places)] = np.nan
    return y


SERIES = {  # Values and period. Between them they have and lack each view.
    "seasonal": (with_gaps(wavy(42), 9, 10, 39), 4),
    "negative": (with_gaps(wavy(30) - 105, 29), 4),
    "falling": (with_gaps(wavy(25, noise=1)[::-1] - np.arange(25) * 3.5, 3), 1),
    "sparse": (np.random.default_rng(0).poisson(0.5, 33) * 1.0, 1),
    "one zero": (np.where(np.arange(31) == 12, 0, wavy(31) - 85), 4),
    "closed": (wavy(43) * np.resize([1, 1, 0, 1, 2], 43), 5),
    "short": (np.array([4.0, 7, 5]), 1),
}


def run(y, period, horizon):
    """`paths`, `means` and `fitted` are in the data's units; `evidence` is in units of the history's size."""
    y, periods = np.array(y, float), np.array([[period]])
    floored = np.array([np.nanmin(y) >= 0])
    scaled, histories = histories_of(y, np.array([0, len(y)]), periods, np.array([len(y)]), floored)
    space = {
        "means": np.empty((1, horizon)),
        "quantiles": np.empty((1, len(KNOTS), horizon)),
        "deviations": np.empty((1, horizon)),
        "reports": np.empty(1, REPORT),
        "fitted": np.full(len(y), np.nan),
        "evidence": make_evidence(len(y), period, horizon),
        "layers": make_layers(),
        "shapes": np.empty((horizon, PERSISTENCE + 1)),
    }
    blend_series(scaled, histories, periods, np.empty((1, 0)), shipped_weights(), **space)
    history = histories[0]
    return SimpleNamespace(**space, history=history, paths=space["evidence"].paths * history["size"])
