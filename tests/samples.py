"""Made-up series."""

import numpy as np
import pandas as pd


def wavy(length=60, period=4, seed=0, noise=2.0):
    """A positive series with a trend, a season and noise."""
    t, random = np.arange(length), np.random.default_rng(seed)
    return 100 + 0.5 * t + 12 * np.sin(2 * np.pi * t / period + 1) + random.normal(0, noise, length)


def table(series, start="2015-01-01", freq=None):
    """A long table from a list of series, or from a dict of them by id."""
    series = series if isinstance(series, dict) else dict(enumerate(series))
    return pd.concat(
        [
            pd.DataFrame(
                {
                    "unique_id": name,
                    "ds": pd.date_range(start, periods=len(y), freq=freq) if freq else range(len(y)),
                    "y": y,
                }
            )
            for name, y in series.items()
        ],
        ignore_index=True,
    )


def families(count=12, length=48, shared=0.0, seed=0):
    """Monthly items near 100, with noise of 8, in three families and two stores. `shared` is noise that all have."""
    rng = np.random.default_rng(seed)
    season, common = 1 + 0.2 * np.sin(np.arange(length) * np.pi / 6), rng.normal(0, shared, length)
    items = {f"item_{k:02}": 100 * season + common + rng.normal(0, 8, length) for k in range(count)}
    data = table(items, "2020-01-01", "MS")
    numbers = data.unique_id.str[5:].astype(int)
    return data.assign(family=(numbers % 3).map(dict(enumerate("abc"))), store=numbers % 2)
