"""Slow, obvious versions of the kernels, in the textbook's own form. Nothing here imports fastes."""

import math

import numpy as np


def smooth(y, trend, seasonal, alpha, beta, gamma, phi, initial, horizon=0, convention="statsmodels"):
    """One-step predictions for y, then `horizon` forecasts. `trend` and `seasonal` are "none", "add" or "mul"."""
    level, slope = np.float64(initial["level"]), initial.get("trend")
    season = list(initial["season"]) if seasonal != "none" else [0.0]
    predictions = []
    for value in [*y, *[math.nan] * horizon]:
        s = season.pop(0)
        if trend == "none":
            base = level
        else:
            slope = phi * slope if trend == "add" else np.float64(slope) ** phi
            base = level + slope if trend == "add" else level * slope
        predictions.append(base * s if seasonal == "mul" else base + s)
        if math.isnan(value):
            level = base
            season.append(s)
            continue
        adjusted = value / s if seasonal == "mul" else value - s
        new = alpha * adjusted + (1 - alpha) * base
        if trend != "none" and convention == "ets":
            slope += beta * (adjusted - base) / (level if trend == "mul" else 1)
        elif trend != "none":
            slope = beta * (new - level if trend == "add" else new / level) + (1 - beta) * slope
        against = new if convention == "winters" else base
        if seasonal != "none":
            s = gamma * (value / against if seasonal == "mul" else value - against) + (1 - gamma) * s
        level = new
        season.append(s)
    return np.array(predictions)


def heuristic(y, trend, seasonal, period):
    y, season = np.array(y[: 10 if seasonal == "none" else 5 * period]), None
    if seasonal == "none":
        period = 1
    else:
        window = (np.ones(period) if period % 2 else np.r_[0.5, np.ones(period - 1), 0.5]) / period
        half = len(window) // 2
        centre, inner = np.convolve(y, window, "valid"), np.arange(half, len(y) - half)
        rest = y[inner] / centre if seasonal == "mul" else y[inner] - centre
        season = np.array([rest[inner % period == phase].mean() for phase in range(period)])
        season = season / season.mean() if seasonal == "mul" else season - season.mean()
        y = y / np.resize(season, len(y)) if seasonal == "mul" else y - np.resize(season, len(y))
    if trend == "none":
        return {"level": y[: max(10, period)].mean(), "season": season}
    y = y[: max(10, 2 * period)]
    line = np.polyfit(np.arange(1, len(y) + 1), np.log(y) if trend == "mul" else y, 1)
    slope, level = np.exp(line) if trend == "mul" else line
    return {"level": level, "trend": slope, "season": season}


def simple(y, trend, seasonal, period):
    period = 1 if seasonal == "none" else period
    first, second = np.mean(y[:period]), np.mean(y[period : 2 * period])
    slope = (second / first) ** (1 / period) if trend == "mul" else (second - first) / period
    return {"level": first, "trend": slope, "season": y[:period] / first if seasonal == "mul" else y[:period] - first}


def score(metric, actual, forecast, train, lag):
    known = ~np.isnan(actual)
    actual, forecast = actual[known], forecast[known]
    errors = np.abs(actual - forecast)
    return {
        "mae": lambda: errors.mean(),
        "mse": lambda: np.mean(errors**2),
        "rmse": lambda: np.sqrt(np.mean(errors**2)),
        "mape": lambda: 100 * np.mean(errors / np.abs(actual)),
        "smape": lambda: 200 * np.mean(errors / (np.abs(actual) + np.abs(forecast))),
        "mase": lambda: errors.mean() / np.nanmean(np.abs(train[lag:] - train[:-lag])),
    }[metric]()


def backtest(y, model, horizon, windows, step, period, metric="mae", initial=heuristic, train_size=None, **options):
    """Each window's score, from a fresh run per window. `model` is trend, seasonal, alpha, beta, gamma, phi."""
    origins, scores = [len(y) - horizon - step * k for k in reversed(range(windows))], []
    for origin in origins:
        train, actual = y[origin - train_size if train_size else 0 : origin], y[origin : origin + horizon]
        start = initial(train if train_size else y[: origins[0]], *model[:2], period) if callable(initial) else initial
        forecast = smooth(train, *model, start, horizon, **options)[len(train) :]
        if not np.isnan(actual).all():
            scores.append(score(metric, actual, forecast, train, period))
    return scores


def discount_radius(alpha, beta, gamma, phi, period):
    """How fast the weight of old data grows in ETS(A,Ad,A): the largest eigenvalue of its discount matrix."""
    moves = np.zeros((period + 2, period + 2))
    moves[:2, :2], moves[2:, 2:] = [[1, phi], [0, phi]], np.roll(np.eye(period), 1, axis=0)
    rest = [0] * (period - 1)
    return np.abs(np.linalg.eigvals(moves - np.outer([alpha, beta, gamma, *rest], [1, phi, *rest, 1]))).max()
