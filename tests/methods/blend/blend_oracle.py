"""The blend's candidates and network, slowly: one smoother or one step at a time, with nothing from fastes."""

import numpy as np

# The candidates


def states(y, candidate, slopes, period, change, in_logs):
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
        if not np.isnan(value):
            seen += 1
            error, bound = value - level - season[t % period], limit * change * (1 + 4 / seen)
            smoothed = np.clip(error, -bound, bound)
            # The next prediction moves by 1 / seen at least, of which the trend brings phi beta.
            level += max(alpha, 1 / seen - phi * beta) * smoothed + jump * (error - smoothed)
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


def path(states, phi, view, pattern, shift, history):
    """The forecast from the end, over the steps of `pattern`, and within reach of the history's range."""
    n, steps = len(states) - 1, np.arange(len(pattern))
    level, trend, season = components(states, n, len(pattern), phi)
    growth = np.maximum(trend, 0) if view == "logs" else 0
    values = out_of_view(level + trend - growth + season, view, pattern, shift) * (1 + growth)
    margin = (history["highest"] - history["lowest"]) * (1 + 2 * steps / n)
    return np.clip(values, 0 if history["floored"] else history["lowest"] - margin, history["highest"] + margin)


def known_mean(values, weights):
    known = ~np.isnan(values)
    return np.average(values[known], weights=weights[known]) if known.any() else 0.0


def measures(y, states, phi, units, in_logs, horizon):
    """One step ahead: the absolute, squared and recent errors. In the backtest: the absolute, squared and signed."""
    n, period = len(y), len(states[0][2])

    def errors(forecast, steps):
        error = y[steps] - forecast
        return (error * (1 - np.clip(error, -4, 1) / 2) if in_logs else error) * units[steps]

    one_step = errors(predictions(states, phi)[1:], np.arange(1, n))
    one_step = np.abs(one_step[~np.isnan(one_step)])
    ages = np.arange(len(one_step))[::-1]

    earliest, tested, weights = max(1, n // 3, n - 6 * horizon - 2 * period), [], []
    for origin in range(n - 1, earliest - 1, -max(1, int(np.ceil((n - earliest) / 12)))):
        steps = np.arange(origin, min(origin + horizon, n))
        tested += list(errors(sum(components(states, origin, len(steps), phi)), steps))
        weights += [origin - earliest + 1] * len(steps)
    tested, weights = np.array(tested), np.array(weights)
    return [
        known_mean(one_step, 0.99**ages),
        known_mean(one_step**2, 0.99**ages),
        known_mean(one_step, 0.8**ages),
        *(known_mean(each, weights) for each in (np.abs(tested), tested**2, tested)),
    ]


# The network


def linear(inputs, layer):
    return inputs @ layer[:-1] + layer[-1]


def relu(x):
    return np.maximum(x, 0)


def trunk(network, context):
    """The bias of the candidates' layer, the gains from features to scores, and the bias of the steps' layer."""
    handed = linear(relu(linear(relu(linear(context, network.first)), network.second)), network.handed)
    hidden, features = network.judge.shape
    return handed[:hidden], handed[hidden : hidden + 4 * features].reshape(4, features), handed[64:]


def candidate_weights(network, context, features, usable):
    """By candidate: for the mean at the first step and at the last, then the same for the median."""
    bias, gains, _ = trunk(network, context)
    scores = np.full((4, len(usable)), -np.inf)
    for k in np.flatnonzero(usable):
        description, prior = np.split(network.descriptions[:, k], [len(bias)])
        hidden = relu(network.judge @ features[:, k] + description + bias)
        scores[:, k] = prior + gains @ features[:, k] + hidden @ network.scores
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def steps_ahead(network, context, features, weights, paths, alphas, unit, size, multipliers):
    """A row for each step: the mean, the seven knots, the deviation and the persistence."""
    (mean_near, mean_far, median_near, median_far), bias, rows = weights, trunk(network, context)[2], []
    absolute, _, _, test_absolute, _, test_bias = features[:6]
    record = [median_near @ absolute, mean_far @ test_absolute, mean_far @ test_bias, 2 * mean_far @ alphas]
    for h, (forecasts, multiplier) in enumerate(zip(paths, multipliers, strict=True)):
        lateness = np.sqrt(h / max(len(paths) - 1, 1))
        for_mean = (1 - lateness) * mean_near + lateness * mean_far
        mean, median = for_mean @ forecasts, ((1 - lateness) * median_near + lateness * median_far) @ forecasts
        disagreement = np.sqrt(for_mean @ (forecasts - mean) ** 2)
        skew, effect = np.clip((mean - median) / unit, -30, 30), np.log(max(multiplier, 0.15))
        inputs = [
            np.log(h + 1) - 1.5,
            lateness,
            np.log(disagreement / unit + 0.05) / 2,
            skew / np.sqrt(1 + abs(skew)),
            min(np.log(abs(median) / unit + 0.1), 5) / 2,
            np.log((abs(mean) + 0.2 * unit) / (size + 0.2 * unit)),
            2 * effect,
            2 * abs(effect),
            *record,
        ]
        hidden = relu(linear(relu(np.array(inputs) @ network.step + bias), network.head))
        outputs = np.maximum(linear(hidden, network.outputs), -6)
        middle, sizes = median + unit * outputs[3], np.exp(np.minimum(outputs, 6))
        below, above = middle - unit * np.cumsum(sizes[2::-1]), middle + unit * np.cumsum(sizes[4:7])
        rows.append([mean, *below[::-1], middle, *above, unit * sizes[7], sizes[8] / (1 + sizes[8])])
    return np.array(rows)
