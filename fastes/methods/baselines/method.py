"""The benchmark methods: naive, seasonal naive, mean, drift and moving average."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Mask
from fastes.base.checks import whole_number
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.baselines.rules import Rule, Rules, lags_and_shares, summary
from fastes.results.distribution import Distribution, Normal
from fastes.results.method import Fitted, Options, required_periods
from fastes.results.units import at_any_scale

USUAL_WINDOW = 3  # Of a moving average, where there is no season to cover.


@dataclass(frozen=True)
class Baseline(Fitted):
    rules: Rules
    columns: dict[str, Any] = field(default_factory=dict)  # Of the summary.
    # An estimated constant multiplies the variance h steps ahead by inflation + growth * h.
    inflation: Floats = field(default_factory=lambda: np.ones(1))
    growth: Floats = field(default_factory=lambda: np.zeros(1))

    def predict(self, future: Future) -> Distribution:
        points, variances, responses = self.rules.project(future.horizon)
        variances *= self.inflation[:, None] + self.growth[:, None] * np.arange(1, future.horizon + 1)
        return Normal(points, variances, responses)

    def one_step(self, chosen: Mask) -> Floats:
        return self.rules.one_step()

    def details(self) -> dict[str, Any]:
        return {"period": 1, **self.columns}


@at_any_scale()
def naive(panel: Panel, options: Options) -> Fitted:
    return Baseline(Rules.on(panel, [_repeat(panel.failures.ok, 1)]))


@at_any_scale()
def seasonal_naive(panel: Panel, options: Options) -> Fitted:
    periods = required_periods(panel, options)
    short = panel.lengths < periods
    lags = np.where(short, 1, periods) * panel.failures.ok
    rules = [_repeat(lags == lag, lag) for lag in np.unique(lags[lags > 0])]
    why = first_reason((short, "It is shorter than one season, so the last value is repeated."))
    return Baseline(Rules.on(panel, rules), {"period": lags, "reason": why})


@at_any_scale()
def mean(panel: Panel, options: Options) -> Fitted:
    counts, means, _ = summary(panel)
    rule = Rule(np.flatnonzero(panel.failures.ok), np.empty(0, np.int64), np.empty((1, 0)))
    return Baseline(Rules.on(panel, [rule], means), inflation=(counts + 1) / np.maximum(counts - 1, 1))


@at_any_scale()
def drift(panel: Panel, options: Options) -> Fitted:
    counts, _, drifts = summary(panel)
    changes = np.maximum(counts - 1, 1)
    growth = 1 / np.maximum(changes - 1, 1)
    return Baseline(Rules.on(panel, [_repeat(panel.failures.ok, 1)], drifts), inflation=changes * growth, growth=growth)


@at_any_scale()
def moving_average(panel: Panel, options: Options) -> Fitted:
    """Each forecast joins the values that the next one averages. The default window is one season."""
    ok, periods = panel.failures.ok, panel.periods(options.period)
    if options.weights is None:
        windows = np.where(periods > 1, periods, USUAL_WINDOW)
        windows = windows if options.window is None else np.full(len(panel), whole_number("window", options.window))
        short, sizes = panel.lengths < windows, np.minimum(windows, panel.lengths) * ok
        rules = [
            Rule(np.flatnonzero(sizes == size), np.arange(1, size + 1), np.full((1, size), 1 / size))
            for size in np.unique(sizes[sizes > 0])
        ]
        why = first_reason((short, "It is shorter than the window, so all its values are averaged."))
    else:
        lags, shares = lags_and_shares(options.weights, center=False)
        lags = lags if isinstance(options.weights, Mapping) else lags + 1
        if options.window is not None or lags[0] < 1:
            raise ValueError("Give either window, or weights at lags of 1 or more, such as {1: 0.7, 12: 0.3}.")
        short = panel.lengths < lags[-1]
        rules = [Rule(np.flatnonzero(ok & ~short), lags, shares[None]), _repeat(ok & short, 1)]
        why = first_reason((short, "It is shorter than the longest lag, so the last value is repeated."))
    return Baseline(Rules.on(panel, rules), {"reason": why})


def _repeat(chosen: Mask, lag: int) -> Rule:
    return Rule(np.flatnonzero(chosen), np.array([lag]), np.ones((1, 1)))
