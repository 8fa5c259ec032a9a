"""Run the blend's kernel on one series, and keep the workspace to look into."""

from types import SimpleNamespace

import numpy as np
from samples import wavy

from fastes.methods.blend.blending import REPORT, blend_series
from fastes.methods.blend.method import evidence_for, prepare
from fastes.methods.blend.network import make_layers, shipped_weights
from fastes.results.scenarios import KNOTS


def with_gaps(y, *places):
    y = np.array(y, float)
    y[list(places)] = np.nan
    return y


SERIES = {  # Values and period. Between them they have and lack each view.
    "seasonal": (with_gaps(wavy(42), 9, 10, 39), 4),
    "negative": (with_gaps(wavy(30) - 105, 29), 4),
    "falling": (with_gaps(wavy(25, noise=1)[::-1] - np.arange(25) * 3.5, 3), 1),
    "sparse": (np.random.default_rng(0).poisson(0.5, 33) * 1.0, 1),
    "few zeros": (np.where(np.arange(61) % 20 == 12, 0, wavy(61) - 85), 4),
    "closed": (wavy(43) * np.resize([1, 1, 0, 1, 2], 43), 5),
    "odd ending": (wavy(50) * np.where(np.arange(50) < 48, 1, 0.3), 4),
    "odd and negative": (np.r_[wavy(30) - 105, 60], 4),
    "long and slow": (np.random.default_rng(0).poisson(0.1, 500) * 1.0, 1),
    "short": (np.array([4.0, 7, 5]), 1),
}


def run(y, period, horizon, multipliers=()):
    """`paths`, `means` and `fitted` are in the data's units; `evidence` is in units of the history's size."""
    y = np.array(y, float)
    prepared = prepare(y, np.array([0, len(y)]), np.array([[period]]), np.array([np.nanmin(y) >= 0]))
    space = {
        "means": np.empty((1, horizon)),
        "quantiles": np.empty((1, len(KNOTS), horizon)),
        "reports": np.empty(1, REPORT),
        "fitted": np.full(len(y), np.nan),
        "evidence": evidence_for(prepared, horizon),
        "layers": make_layers(horizon),
        "knots": np.empty((horizon, len(KNOTS))),
    }
    blend_series(*prepared, np.array([multipliers], float), shipped_weights(), **space)
    history = prepared.histories[0]
    return SimpleNamespace(**space, history=history, paths=space["evidence"].paths[:horizon] * history["size"])
