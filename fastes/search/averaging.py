"""Run a search's sets over their whole series: to see which run away, and to forecast from their mean."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.data.scale import WIDEST, Scale
from fastes.search.contenders import MOST_CONTENDERS
from fastes.search.grid import Grid
from fastes.search.leaders import Leaders
from fastes.search.plan import Plan
from fastes.search.sweep import Sweep
from fastes.smoothing.model import Form
from fastes.smoothing.recipes import Recipes
from fastes.smoothing.recursion import NONE
from fastes.smoothing.smoothers import normal_bands

STEPS_AT_ONCE = 1 << 18  # Of forecasts and seasonal states, which then stay in the processor's cache.


@dataclass(frozen=True)
class Members:
    """Sets by series and place. A kind of -1 marks an empty place."""

    panel: Panel
    plan: Plan
    trends: Ints
    seasons: Ints
    parameters: Floats

    @classmethod
    def of(cls, panel: Panel, plan: Plan, grid: Grid, sets: Leaders) -> "Members":
        """A set runs without its season on a series that this does not suit, as may happen in a pool."""
        usable = panel.failures.ok[:, None] & np.isfinite(sets.scores)
        trends, seasons = grid.kinds[:, np.where(usable, sets.blocks, -1)]
        suits = plan.suits[np.arange(len(panel))[:, None], seasons]
        return cls(panel, plan, trends, np.where(suits | (seasons < 0), seasons, NONE), sets.parameters)

    @property
    def present(self) -> Mask:
        return self.trends >= 0

    def recipes(self, series: Ints, places: Ints | int) -> Recipes:
        plan, own = self.plan, (series, places)
        conventions, initials = np.full(len(series), plan.convention), np.zeros(len(series), np.int64)
        kinds = self.trends[own], self.seasons[own]
        return Recipes(
            series, *kinds, plan.periods[series], self.parameters[own], conventions, initials, [plan.initial]
        )

    def at(self, places: Ints | int) -> Recipes:
        """One set of each series."""
        return self.recipes(np.arange(len(self.panel)), places)

    def project(self, chosen: Mask, horizon: int) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        """The chosen sets in batches: their series, places, forecasts and variances. Contenders stay together."""
        series, places = np.nonzero(chosen)
        at_once = max(STEPS_AT_ONCE // (horizon + int(self.plan.periods[series].max(initial=0))), 1)
        batches = (series * chosen.shape[1] + places // MOST_CONTENDERS * MOST_CONTENDERS) // at_once
        for rows in np.split(np.arange(len(series)), np.flatnonzero(np.diff(batches)) + 1):
            batch = series[rows], places[rows]
            yield *batch, *self.recipes(*batch).project(self.panel, horizon)

    def run_away(self, chosen: Mask, horizon: int) -> Mask:
        """Which of the chosen sets have a forecast or a 95% bound that leaves the scale of their series."""
        scale, away = Scale.of(self.panel.values, self.panel.offsets), np.zeros_like(chosen)
        for series, places, points, variances in self.project(chosen, horizon):
            away[series, places] = scale[series].is_left_by(normal_bands(points, np.sqrt(variances), [95]))
        return away

    def sound(self, chosen: Mask, horizon: int) -> Mask:
        """Which of the chosen sets are stable, and do not run away."""
        stable = chosen.copy()
        stable[chosen] = self.recipes(*np.nonzero(chosen)).stable()
        return stable & ~self.run_away(stable, horizon)

    def fitted(self, used: Mask) -> Floats:
        """The mean of the used sets' one-step predictions."""
        lengths, total = self.panel.lengths, np.zeros(len(self.panel.values))
        for place in np.flatnonzero(used.any(axis=0)).tolist():
            total += np.where(used[:, place].repeat(lengths), self.at(place).fitted(self.panel), 0)
        return total / _counts(used).repeat(lengths)


@dataclass(frozen=True)
class Average:
    members: Members
    used: Mask
    simplified: Mask  # The series whose sets had to do without a trend or a season.

    @classmethod
    def of_sound(cls, members: Members, horizon: int) -> "Average":
        """The stable sets that stay in scale. If a series has none, they lose their trend, then their season."""
        used = members.sound(members.present, horizon)
        simplified = members.present & ~used.any(axis=1, keepdims=True)
        members = replace(members, trends=np.where(simplified, NONE, members.trends))
        used |= members.sound(simplified, horizon)
        lacking = members.present & ~used.any(axis=1, keepdims=True)
        members = replace(members, seasons=np.where(lacking, NONE, members.seasons))
        return cls(members, used | lacking, np.asarray(simplified.any(axis=1)))

    def mean_bands(self, horizon: int, levels: list[float]) -> Floats:
        """The mean of the sets' own forecasts and bounds."""
        members, shares = self.members, self.used / _counts(self.used)[:, None]
        bands = np.zeros((1 + 2 * len(levels), len(shares), horizon))
        for place, share in enumerate(shares.T[:, :, None]):
            bands += share * np.where(share > 0, members.at(place).bands(members.panel, horizon, levels), 0)
        return bands

    def bands(self, horizon: int, levels: list[float], backtest: Floats) -> Floats:
        """`backtest` is each set's mean squared error in the backtest.

        The sets' own variance is averaged with one of the same shape that matches the backtest, and their
        disagreement is added. An estimate from w windows is itself uncertain, which adds a share of 1 / w.
        """
        panel, plan = self.members.panel, self.members.plan
        means, variances, disagreement = self._moments(max(horizon, plan.windows.horizon))
        expected = variances[:, : plan.windows.horizon].mean(axis=1, keepdims=True)
        found = (np.where(self.used, backtest, 0).sum(axis=1) / _counts(self.used))[:, None]
        matching = found * np.divide(variances, expected, out=np.ones_like(variances), where=expected > 0)
        windows = np.maximum(np.count_nonzero(plan.weights, axis=1), 1)[:, None]
        variances = (variances + matching) / 2 * (1 + 1 / windows) + disagreement
        bands = normal_bands(means, np.sqrt(variances), levels)[..., :horizon]
        return bands.clip(*Scale.of(panel.values, panel.offsets).limits(horizon, WIDEST))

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

    def backtest(self, sweep: Sweep) -> Floats:
        """Each set's mean squared error over the windows of `sweep`, in which each series is its own unit."""
        members, plan = self.members, sweep.plan
        shares = (plan.weights > 0) / np.maximum(plan.counts.sum(axis=1, keepdims=True), 1)
        kinds = np.stack([members.trends, members.seasons], axis=-1)[self.used]
        (forms, numbers), blocks = np.unique(kinds, axis=0, return_inverse=True), np.full(self.used.shape, -1)
        blocks[self.used] = numbers.ravel()
        sets = Leaders(blocks, members.parameters, np.zeros(blocks.shape))
        squares = replace(sweep, plan=replace(plan, metric="mse", weights=shares))
        return sets.rescored(squares, [Form(*form) for form in forms.tolist()])[..., 0]


def _counts(used: Mask) -> Floats:
    """Of each series' sets; NaN for none."""
    return np.where(used.any(axis=1), used.sum(axis=1), np.nan)
