"""The blend's candidates, slowly: one smoother at a time, with nothing from fastes."""

import numpy as np


def states(y, weights, candidate, slopes, period, change, in_logs):
    """The level, trend and seasonal states after 0, 1, ... len(y) steps, in the textbook's state-space form."""
    alpha, gamma, drift, beta, phi, limit, jump = candidate
    if in_logs:
        gamma = gamma / 5 if gamma else 0.6 * (1 - 0.7 * alpha)
    first = np.flatnonzero(~np.isnan(y))[0]
    trend = drift * ((1 - alpha) * slopes[0] + alpha * slopes[1])
    level, season, seen = y[first] - trend * (first + 1), np.zeros(period), 0
    found = [(level, trend, season.copy())]
    for t, value in enumerate(y):
        level, trend = level + phi * trend, phi * trend
        if weight := weights[t]:
            seen += weight
            error, bound = value - level - season[t % period], limit * change * (1 + 4 / seen)
            smoothed = weight * np.clip(error, -bound, bound)
            # The next prediction moves by 1 / seen at least, of which the trend brings phi beta.
            level += max(alpha, 1 / seen - phi * beta) * smoothed + jump * (weight * error - smoothed)
            trend += beta * smoothed
            season[t % period] += gamma * smoothed if period > 1 else 0
        found.append((level, trend, season.copy()))
    return found


def components(states, origin, horizon, phi):
    """What the level, the trend and the season each bring to a forecast from `origin`."""
    (level, trend, season), steps = states[origin], np.arange(horizon)
    return level, trend * np.cumsum(phi ** (steps + 1)), season[(origin + steps) % len(season)]


def predictions(states, phi):
    return np.array([sum(components(states, t, 1, phi))[0] for t in range(len(states) - 1)])


def out_of_view(values, view, pattern, shift):
    if view == "logs":
        return np.exp(values + pattern) - shift
    return values * pattern if view == "ratio" else values + pattern


def path(states, phi, view, pattern, shift, history, is_long_run):
    """The forecast from the end, over the steps of `pattern`, and within reach of the history's range."""
    n, steps = len(states) - 1, np.arange(len(pattern))
    level, trend, season = components(states, n, len(pattern), phi)
    level += is_long_run * history["older_share"] * (history["older_mean"] - level)
    growth = np.maximum(trend, 0) if view == "logs" else 0
    values = out_of_view(level + trend - growth + season, view, pattern, shift) * (1 + growth)
    margin = (history["highest"] - history["lowest"]) * (1 + 2 * steps / n)
    return np.clip(values, 0 if history["floored"] else history["lowest"] - margin, history["highest"] + margin)


def known_mean(values, weights):
    known = ~np.isnan(values) & (weights > 0)
    return np.average(values[known], weights=weights[known]) if known.any() else 0.0


def measures(y, row_weights, states, phi, units, in_logs, horizon):
    """One step ahead: the absolute, squared and recent errors. In the backtest: the absolute, squared and signed."""
    n, period = len(y), len(states[0][2])

    def errors(forecast, steps):
        error = y[steps] - forecast
        return (error * (1 - np.clip(error, -4, 1) / 2) if in_logs else error) * units[steps]

    one_step = errors(predictions(states, phi)[1:], np.arange(1, n))
    one_step, own = np.abs(one_step), row_weights[1:]
    long, short = (own * [np.prod(1 - decay * own[t + 1 :]) for t in range(n - 1)] for decay in (0.01, 0.2))

    earliest, tested, weights = max(1, n // 3, n - 6 * horizon - 2 * period), [], []
    for origin in range(n - 1, earliest - 1, -max(1, int(np.ceil((n - earliest) / 12)))):
        steps = np.arange(origin, min(origin + horizon, n))
        tested += list(errors(sum(components(states, origin, len(steps), phi)), steps))
        weights += list((origin - earliest + 1) * row_weights[steps])
    tested, weights = np.array(tested), np.array(weights)
    return [
        known_mean(one_step, long),
        known_mean(one_step**2, long),
        known_mean(one_step, short),
        *(known_mean(each, weights) for each in (np.abs(tested), tested**2, tested)),
    ]
