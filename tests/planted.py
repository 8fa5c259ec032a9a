"""Made-up panels in which nothing happens, and ways to plant something in them."""

import numpy as np
import pandas as pd
from demand import WEEKDAYS, long_table

import fastes

CALENDARS = {"monthly": ("MS", 48, 12), "weekly": ("W-MON", 156, 52.18), "daily": ("D", 800, 365.25)}
KINDS = "noise", "skewed", "counts", "slow", "seasonal", "trending", "off-season"
HORIZON = 6


def steady(kind="noise", calendar="monthly", count=100, seed=0):
    """The dates, and a row of values for each series."""
    step, length, year = CALENDARS[calendar]
    rng, shape = np.random.default_rng(seed), (count, length)
    dates, t = pd.date_range("2021-01-01", periods=length, freq=step), np.arange(length)
    days = WEEKDAYS[dates.day_of_week] if calendar == "daily" else np.ones(length)
    wave = np.sin(2 * np.pi * (t / year + rng.random((count, 1))))
    noisy = 100 * days * rng.normal(1, 0.1, shape)
    values = {
        "noise": noisy,
        "skewed": 100 * days * rng.lognormal(0, 0.3, shape),
        "counts": rng.poisson(rng.uniform(1, 20, (count, 1)) * days, shape),
        "slow": rng.poisson(rng.uniform(0.15, 0.6, (count, 1)) * days, shape),
        "seasonal": noisy * (1 + 0.6 * wave),
        "trending": noisy * (1 + rng.uniform(-0.7, 3, (count, 1)) * t / length),
        "off-season": rng.poisson(60 * days * np.maximum(wave + 0.3, 0)),
    }
    return dates, values[kind].astype(float)


def forecast_of(dates, y, **options):
    return fastes.forecast(long_table(dates, y), HORIZON, **options)


def exceptions_of(dates, y, previous=None, **options):
    return forecast_of(dates, y, **options).exceptions(previous)


def plant(what, y, calendar):
    """In place, in these rows. Returns the flag that it should get."""
    run, dead, young, since = {"monthly": (2, 5, 4, 4), "weekly": (3, 20, 8, 6), "daily": (7, 100, 30, 21)}[calendar]
    match what:
        case "dead":
            y[:, -dead:] = 0
        case "stale":
            y[:, -run:] = np.nan
        case "new":
            y[:, :-young] = np.nan
        case "launch":
            y[:, :-young] = 0
        case "part-filled":
            y[:, -1] /= 5
        case "stock-out":
            y[:, -run - since // 2 : -since // 2] = 0
        case "still out":
            y[:, -run:] = 0
        case "step":
            y[:, -since:] *= 2
        case "step down":
            y[:, -since:] *= 0.4
        case "outlier":
            y[:, -since] += 20 * y.mean(axis=1)
    return {"launch": "new", "still out": "stock-out", "step down": "step"}.get(what, what)


PLANTS = "dead", "stale", "new", "launch", "part-filled", "stock-out", "still out", "step", "step down", "outlier"
