"""Made-up demand whose effects are known."""

import numpy as np
import pandas as pd

WEEKDAYS = np.array([0.85, 0.9, 0.95, 1, 1.15, 1.35, 0.8])
PROMOTION, ELASTICITY, DISPLAYS = 1.5, -1.8, {"shelf": 1, "aisle": 1.2, "door": 1.6}
REGRESSORS = ["promotion", "price", "display"]


def jitter(mean, share=0.05, seed=0):
    return mean * np.random.default_rng(seed).normal(1, share, np.shape(mean))


def long_table(dates, y, **columns):
    """`y` has a row for each series. The other columns are broadcast to it."""
    y = np.atleast_2d(y)
    rows = {"unique_id": np.arange(len(y)).repeat(len(dates)), "ds": dates.take(np.tile(range(len(dates)), len(y)))}
    return pd.DataFrame(
        rows | {name: np.broadcast_to(each, y.shape).ravel() for name, each in dict(y=y, **columns).items()}
    )


def shop(count=3, days=300, seed=0, level=60):
    """Daily counts under the REGRESSORS. `mean` is the truth, and `baseline` that without a promotion or a display."""
    rng, dates, shape = np.random.default_rng(seed), pd.date_range("2023-01-02", periods=days), (count, days)
    promotion, price = rng.random(shape) < 0.15, rng.choice([4, 4.5, 5, 5.5], shape)
    display = rng.choice(3, shape, p=[0.7, 0.2, 0.1])
    baseline = level * WEEKDAYS[dates.day_of_week] * (price / 4.75) ** ELASTICITY
    mean = baseline * PROMOTION**promotion * np.array([*DISPLAYS.values()])[display]
    columns = {"promotion": promotion * 1.0, "price": price, "display": np.array([*DISPLAYS])[display]}
    return long_table(dates, rng.poisson(mean) * 1.0, mean=mean, baseline=baseline, **columns)


def hold_out(table, horizon):
    """The history, and each series' last rows without their values."""
    is_ahead = table.groupby("unique_id").cumcount(ascending=False) < horizon
    return table[~is_ahead].copy(), table[is_ahead].drop(columns="y").reset_index(drop=True)


def relative_error(forecast, truth):
    return np.abs(np.asarray(forecast) - np.asarray(truth)).mean() / np.mean(truth)


def rows_of(result, effect):
    return result.effects[result.effects.effect == effect]


def size_of(result, effect):
    """The mean over the series."""
    return rows_of(result, effect)["size"].mean()


def coverage(result, effect, truth):
    rows = rows_of(result, effect)
    return ((rows["lo-95"] <= truth) & (truth <= rows["hi-95"])).mean()
