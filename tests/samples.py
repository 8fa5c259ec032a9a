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
