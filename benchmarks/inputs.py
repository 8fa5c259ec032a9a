"""Made-up data, and the competition data in ../shared/data where it is present."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"
HOLDOUT = json.loads((SHARED / "holdout" / "index.json").read_text()) if SHARED.is_dir() else {}
needs_shared = pytest.mark.skipif(not HOLDOUT, reason="../shared/data is absent")


def seasonal(length, period, seed=0):
    """A positive series with a wandering level, a trend, a season and noise."""
    random, t = np.random.default_rng(seed), np.arange(length)
    level = 100 * np.exp(random.normal(0, 0.12 / length**0.5, length).cumsum()) + 60 * t / length
    return level * (1 + 0.15 * np.sin(2 * np.pi * t / period) + random.normal(0, 0.02, length))


def holdout(name):
    return (pd.read_csv(SHARED / "holdout" / f"{name}_{part}.csv.gz") for part in ("train", "test"))


def sample(table, count):
    """Evenly spaced series for a slow peer, and what to multiply its time by."""
    ids = table.unique_id.unique()
    chosen = ids[np.unique(np.linspace(0, len(ids) - 1, count).astype(int))]
    return table[table.unique_id.isin(chosen)].reset_index(drop=True), len(ids) / len(chosen)
