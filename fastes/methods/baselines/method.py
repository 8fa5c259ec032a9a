"""The benchmark methods: naive, seasonal naive, mean, drift and moving average."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import whole_number
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.baselines.lagged import continue_lagged, summarise
from fastes.results.forecast import Outcome
from fastes.results.method import Request, required_periods
from fastes.smoothing.smoothers import normal_bands
from fastes.tools.averages import lags_and_shares

USUAL_WINDOW = 3  # Of a moving average, where there is no season to cover.


@dataclass(frozen=True)
class Rule:
    """For these series, y[t] is a constant plus the weighted sum of the values at these rising lags."""

    series: Ints
    lags: Ints
    weights: Floats  # One row, or a row for each series of the panel.


def follow(panel: Panel, rules: list[Rule], constants: Floats, horizon: int, fitted: Floats) -> tuple[Floats, Floats]:
    """Forecasts and their variances. One-step predictions go into `fitted`, unless it is empty."""
    points, variances = np.full((2, len(panel), horizon), np.nan)
    work = np.empty(panel.lengths.max() + horizon)
    for rule in rules:
        inputs = panel.values, panel.offsets, rule.series, rule.lags, rule.weights, constants
        continue_lagged(*inputs, points=points, variances=variances, fitted=fitted, work=work)
    return points, variances


def naive(panel: Panel, request: Request) -> Outcome:
    return _outcome(panel, request, "naive", [_repeat(panel.failures.ok, 1)])


def seasonal_naive(panel: Panel, request: Request) -> Outcome:
    periods = required_periods(panel, request)
    short = panel.lengths < periods
    lags = np.where(short, 1, periods) * panel.failures.ok
    rules = [_repeat(lags == lag, lag) for lag in np.unique(lags[lags > 0])]
    why = first_reason((short, "It is shorter than one season, so the last value is repeated."))
    return _outcome(panel, request, "seasonal_naive", rules, period=lags, reason=why)


def mean(panel: Panel, request: Request) -> Outcome:
    counts, means, _ = summary(panel)
    rule = Rule(np.flatnonzero(panel.failures.ok), np.empty(0, np.int64), np.empty((1, 0)))
    return _outcome(panel, request, "mean", [rule], means, ((counts + 1) / np.maximum(counts - 1, 1))[:, None])


def drift(panel: Panel, request: Request) -> Outcome:
    counts, _, drifts = summary(panel)
    changes = np.maximum(counts - 1, 1)[:, None]
    doubt = (changes + np.arange(1, request.horizon + 1)) / np.maximum(changes - 1, 1)
    return _outcome(panel, request, "drift", [_repeat(panel.failures.ok, 1)], drifts, doubt)


def moving_average(panel: Panel, request: Request) -> Outcome:
    """Each forecast joins the values that the next one averages. The default window is one season."""
    ok, periods = panel.failures.ok, panel.periods(request.period)
    if request.weights is None:
        windows = np.where(periods > 1, periods, USUAL_WINDOW)
        windows = windows if request.window is None else np.full(len(panel), whole_number("window", request.window))
        short, sizes = panel.lengths < windows, np.minimum(windows, panel.lengths) * ok
        rules = [
            Rule(np.flatnonzero(sizes == size), np.arange(1, size + 1), np.full((1, size), 1 / size))
            for size in np.unique(sizes[sizes > 0])
        ]
        why = first_reason((short, "It is shorter than the window, so all its values are averaged."))
    else:
        lags, shares = lags_and_shares(request.weights, center=False)
        lags = lags if isinstance(request.weights, Mapping) else lags + 1
        if request.window is not None or lags[0] < 1:
            raise ValueError("Give either window, or weights at lags of 1 or more, such as {1: 0.7, 12: 0.3}.")
        short = panel.lengths < lags[-1]
        rules = [Rule(np.flatnonzero(ok & ~short), lags, shares[None]), _repeat(ok & short, 1)]
        why = first_reason((short, "It is shorter than the longest lag, so the last value is repeated."))
    return _outcome(panel, request, "moving_average", rules, reason=why)


def summary(panel: Panel) -> Floats:
    """Each series' number of values, its mean, and its slope from end to end."""
    found = np.empty((3, len(panel)))
    summarise(panel.values, panel.offsets, counts=found[0], means=found[1], drifts=found[2])
    return found


def _repeat(chosen: Any, lag: int) -> Rule:
    return Rule(np.flatnonzero(chosen), np.array([lag]), np.ones((1, 1)))


def _outcome(
    panel: Panel, request: Request, name: str, rules: list[Rule], constants: Any = 0.0, doubt: Any = 1, **details: Any
) -> Outcome:
    """`doubt` widens the variance for a constant that was estimated."""
    constants = constants + np.zeros(len(panel))
    points, variances = follow(panel, rules, constants, request.horizon, np.empty(0))

    def fitted(_: object) -> Floats:
        predictions = np.full(len(panel.values), np.nan)
        follow(panel, rules, constants, 1, predictions)
        return predictions

    bands = normal_bands(points, np.sqrt(variances * doubt), request.levels)
    return Outcome(bands, lambda: {"method": name, "period": 1, **details}, fitted)
