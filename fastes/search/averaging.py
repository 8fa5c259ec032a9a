"""A search's forecast: the mean of its first sets, or of its sound contenders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Mask
from fastes.data.covariates import Future
from fastes.data.scale import WIDEST, Scale
from fastes.results.averaging import Average, equal_weights
from fastes.results.distribution import Clipped, Distribution, Normal, level_responses
from fastes.results.method import Fitted
from fastes.search.leaders import rescored
from fastes.search.members import Members
from fastes.search.sweep import Sweep
from fastes.smoothing.model import no_models

SIMPLIFIED = "Its best sets are unstable or run away, so they are used without their trend or season."


@dataclass(frozen=True)
class FirstSets(Average):
    """The plain mean of each series' used sets, and of their own quantiles."""

    members: Members
    used: Mask
    fallbacks: np.ndarray
    convention: int

    @property
    def parts(self) -> Sequence[Fitted]:
        return [self.members.run(np.flatnonzero(used), place) for place, used in enumerate(self.used.T)]

    @property
    def weights(self) -> Floats:
        return equal_weights(self.used.T)

    def details(self) -> dict[str, Any]:
        lead = self.members.columns(self.used.argmax(axis=1), self.convention)
        return {"reason": self.fallbacks, **lead, "sets": self.used.sum(axis=1)}


@dataclass(frozen=True)
class Contenders(FirstSets):
    """Their mean, with quantiles that allow for the backtest's errors and for their disagreement."""

    squares: Floats  # Each series' mean squared error in the backtest, averaged over its sets.

    @classmethod
    def sound(
        cls, members: Members, sweep: Sweep, horizon: int, fallbacks: np.ndarray, convention: int
    ) -> "Contenders":
        """The stable sets that stay in scale. If a series has none, they lose their trend, then their season.

        In `sweep` each series is its own unit.
        """
        used = members.sound(members.present, horizon)
        simplified = members.present & ~used.any(axis=1, keepdims=True)
        members = members.without("trend", simplified)
        used |= members.sound(simplified, horizon)
        lacking = members.present & ~used.any(axis=1, keepdims=True)
        members, used = members.without("season", lacking), used | lacking

        models = np.where(used, members.models, no_models(1))
        squares = rescored(models, sweep.on(sweep.plan.squared()))[..., 0]
        squares = np.where(used, squares, 0).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
        fallbacks = np.where(simplified.any(axis=1), np.array(SIMPLIFIED, object), fallbacks)
        return cls(members.panel.lengths, members, used, fallbacks, convention, squares)

    def predict(self, future: Future) -> Distribution:
        """The sets' own variance is averaged with one of the same shape that matches the backtest.

        An estimate from w windows is itself uncertain, which adds a share of 1 / w.
        """
        panel, plan, horizon = self.members.panel, self.members.plan, future.horizon
        means, variances, disagreement = self._moments(max(horizon, plan.windows.horizon))
        expected = variances[:, : plan.windows.horizon].mean(axis=1, keepdims=True)
        shape = np.divide(variances, expected, out=np.ones_like(variances), where=expected > 0)
        windows = np.maximum(plan.scored_windows, 1)[:, None]
        variances = (variances + self.squares[:, None] * shape) / 2 * (1 + 1 / windows) + disagreement
        alphas = np.where(self.used, self.members.models["alpha"], 0).sum(axis=1) / np.maximum(self.used.sum(axis=1), 1)
        normal = Normal(means[:, :horizon], variances[:, :horizon], level_responses(alphas, horizon))
        return Clipped(normal, *Scale.of(panel.values, panel.offsets).limits(horizon, WIDEST))

    def _moments(self, horizon: int) -> Floats:
        """By series and step: the mean of the sets' forecasts, the mean of their variances, and their disagreement."""
        moments = np.full((3, len(self.used), horizon), np.nan)
        for series, _, points, variances in self.members.project(self.used, horizon):
            rows, starts, counts = np.unique(series, return_index=True, return_counts=True)
            means = np.add.reduceat(points, starts) / counts[:, None]
            squares = (points - means.repeat(counts, axis=0)) ** 2
            moments[0, rows] = means
            moments[1:, rows] = np.add.reduceat([variances, squares], starts, axis=1) / counts[:, None]
        return moments
