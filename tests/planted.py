"""Made-up panels in which nothing happens, and ways to plant something in them."""

import numpy as np
import pandas as pd
from demand import WEEKDAYS, long_table

import fastes

CALENDARS = {  # The step, the length, and the steps of a year.
    "monthly": ("MS", 48, 12),
    "weekly": ("W-MON", 156, 52.18),
    "daily": ("D", 800, 365.25),
    "hourly": ("h", 2016, 8766),
}
SPELLS = {  # The steps of a stock-out, of a dead item's silence, of a new item's life, and since a step.
    "monthly": (2, 5, 4, 4),
    "weekly": (3, 20, 8, 6),
    "daily": (7, 100, 30, 21),
    "hourly": (24, 1500, 300, 168),
}
KINDS = "noise", "skewed", "counts", "slow", "seasonal", "trending", "off-season", "promoted"
YEARS_LONG = "monthly", "weekly", "daily"  # The hourly panel is too short to show a yearly season.
STEADY = [(kind, each) for kind in KINDS for each in (YEARS_LONG if kind == "off-season" else CALENDARS)]
HORIZON = 6


def steady(kind="noise", calendar="monthly", count=100, seed=0):
    """The dates, and a row of values for each series."""
    step, length, year = CALENDARS[calendar]
    rng, shape = np.random.default_rng(seed), (count, length)
    dates, t = pd.date_range("2021-01-01", periods=length, freq=step), np.arange(length)
    days = WEEKDAYS[dates.day_of_week] if calendar in ("daily", "hourly") else np.ones(length)
    days = days * (1 - 0.6 * np.cos(2 * np.pi * dates.hour.to_numpy() / 24) * (calendar == "hourly"))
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
        "promoted": noisy * np.where(rng.random(shape) < 0.12, 3, 1),
    }
    return dates, values[kind].astype(float)


def forecast_of(dates, y, **options):
    return fastes.forecast(long_table(dates, y), HORIZON, **options)


def exceptions_of(dates, y, previous=None, **options):
    return forecast_of(dates, y, **options).exceptions(previous)


def plant(what, y, calendar):
    """In place, in these rows. Returns the flag that it should get."""
    run, dead, young, since = SPELLS[calendar]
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
            y[:, -1] = y[:, -1] / 5 if (y % 1).any() else np.round(y[:, -1] / 5)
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
