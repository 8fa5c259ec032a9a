"""Rules that continue a series as a constant plus a weighted sum of its earlier values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fastes.base.arguments import Weights
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import MOST_CELLS, as_numbers, whole_number
from fastes.base.errors import invalid
from fastes.data.panel import Panel
from fastes.methods.baselines.lagged import continue_lagged, summarise


@dataclass(frozen=True)
class Rule:
    series: Ints
    lags: Ints  # Rising.
    weights: Floats  # One row, or a row for each series of the panel.


@dataclass(frozen=True)
class Rules:
    panel: Panel
    rules: list[Rule]
    constants: Floats  # By series.

    @classmethod
    def on(cls, panel: Panel, rules: list[Rule], constants: Floats | float = 0.0) -> "Rules":
        return cls(panel, rules, constants + np.zeros(len(panel)))

    def project(self, horizon: int) -> Floats:
        """By series and step: the forecasts, their variances, and the responses to a shock."""
        return self._follow(horizon, np.empty(0))

    def one_step(self) -> Floats:
        fitted = np.full(len(self.panel.values), np.nan)
        self._follow(1, fitted)
        return fitted

    def _follow(self, horizon: int, fitted: Floats) -> Floats:
        panel, found = self.panel, np.full((3, len(self.panel), horizon), np.nan)
        outputs = {"points": found[0], "variances": found[1], "responses": found[2], "fitted": fitted}
        work = np.empty(panel.lengths.max() + horizon)
        for rule in self.rules:
            inputs = panel.values, panel.offsets, rule.series, rule.lags, rule.weights, self.constants
            continue_lagged(*inputs, **outputs, work=work)
        return found


def summary(panel: Panel) -> Floats:
    """Each series' number of values, its mean, and its slope from end to end."""
    found = np.empty((3, len(panel)))
    summarise(panel.values, panel.offsets, counts=found[0], means=found[1], drifts=found[2])
    return found


def lags_and_shares(weights: Weights, center: bool) -> tuple[Ints, Floats]:
    """The sorted lags that have any weight, and their shares of the total."""
    if isinstance(weights, Mapping):
        if center:
            raise ValueError("Weights given by lag say where they lie. Leave out center.")
        lags = np.array([whole_number("A lag", lag, -MOST_CELLS) for lag in weights], np.int64)
        shares = as_numbers("weights", list(weights.values()))
    else:
        shares = as_numbers("weights", weights)
        if center and len(shares) % 2 == 0:
            raise ValueError(f"{len(shares)} weights have no centre. Give an odd number, or use {{lag: weight}}.")
        lags = np.arange(len(shares))[::-1] - (len(shares) // 2 if center else 0)
    if not np.isfinite(shares).all() or abs(shares.sum()) <= 1e-12 * np.abs(shares).sum():
        raise invalid("weights", f"must be finite and must not add up to zero; got {weights!r}.")
    order = np.argsort(lags)
    order = order[shares[order] != 0]
    return lags[order], shares[order] / shares.sum()
