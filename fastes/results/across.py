"""The distribution of sums across series.

A sum's mean is that of its members, date by date. Its variance is that of members who all share one correlation,
which is read from their recent errors: from single steps for the first step ahead, and from runs of steps for later.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.display import counted
from fastes.base.errors import option, worded
from fastes.data.addition import sums_by
from fastes.data.failures import warn
from fastes.data.groups import Grouping
from fastes.data.panel import Panel
from fastes.data.summing import Timeline
from fastes.results.distribution import Distribution, Normal
from fastes.results.gamma import moment_quantiles
from fastes.results.limits import Limited
from fastes.results.recent import RecentErrors, norms

LEAST_VARIANCE = 0.05  # Members that offset one another leave at least this share of the variance of independent ones.
LARGEST_ERROR = 5.0  # In a member's deviations. Else one spike that its method left out would set the correlation.


@dataclass(frozen=True)
class Sums(Distribution):
    in_units: Normal
    unit: float
    floored: np.ndarray  # The sums that cannot be negative.
    members: Distribution
    only_member: Ints  # Of a sum of one series, whose quantiles it keeps; -1 for the others.

    @property
    def mean(self) -> Floats:
        return self.in_units.mean * self.unit

    @property
    def deviations(self) -> Floats:
        return self.in_units.deviations * self.unit

    @property
    def responses(self) -> Floats:
        return self.in_units.responses

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        quantiles = moment_quantiles(self.in_units.points, self.in_units.variances, self.floored, probabilities)
        quantiles *= self.unit
        if (alone := self.only_member >= 0).any():
            quantiles[:, alone] = self.members.quantiles(probabilities)[:, self.only_member[alone]]
        return quantiles

    def paths(self, shocks: Floats) -> Floats:
        return self.in_units.paths(shocks) * self.unit


def sums_of(panel: Panel, members: Limited, recent: RecentErrors, grouping: Grouping) -> Limited:
    """For the steps after the table's end. A series that ends earlier counts on those dates that it is forecast for."""
    lags, (count, horizon) = Timeline.of(panel).lags, members.mean.shape
    counts = panel.failures.ok & (lags < horizon)
    _mention_lacking(panel, panel.failures.ok & (lags > 0))
    groups = np.where(counts, grouping.of_series, -1)

    def add(rows: np.ndarray) -> Floats:
        return sums_by(groups, len(grouping), rows)

    means, deviations = (_from_table_end(each, lags) / recent.unit for each in (members.mean, members.deviations))
    weights = deviations.mean(axis=1, keepdims=True)
    recent = recent.within(LARGEST_ERROR * weights)
    first, late = (_correlations(errors, groups, len(grouping)) for errors in (recent.errors, recent.lasting))
    correlations = first + (late - first) * np.minimum(np.arange(horizon) / (recent.run - 1), 1)
    apart, as_one = add(deviations**2), add(deviations) ** 2
    variances = np.maximum(apart + correlations * (as_one - apart), LEAST_VARIANCE * apart)
    responses = add(members.responses * weights)
    responses = np.divide(responses, responses[:, :1], out=np.ones_like(responses), where=responses[:, :1] > 0)

    sizes, places, fractional = add(np.column_stack([np.ones(count), np.arange(count), ~members.whole])).T
    is_alone = (sizes == 1) & (add(lags[:, None])[:, 0] == 0)
    lower = add(np.where(lags[:, None] > 0, np.minimum(members.lower, 0), members.lower))
    upper = None if members.upper is None else add(np.where(lags[:, None] > 0, members.upper.clip(0), members.upper))
    only_member = np.where(is_alone, places, -1).astype(np.int64)
    sums = Sums(Normal(add(means), variances, responses), recent.unit, lower[:, 0] >= 0, members, only_member)
    return Limited(sums, lower, upper, whole=fractional == 0)


def _from_table_end(by_step: Floats, lags: Ints) -> Floats:
    if not lags.any():
        return by_step
    horizon = by_step.shape[1]
    steps = np.arange(horizon) + lags[:, None]
    return np.where(steps < horizon, np.take_along_axis(by_step, steps.clip(max=horizon - 1), axis=1), 0)


def _correlations(errors: Floats, groups: Ints, count: int) -> Floats:
    """By group, the one correlation that gives its errors' sum the size that it has. 1 if the errors do not tell."""
    sizes = norms(errors)[:, None]
    apart, as_one = sums_by(groups, count, sizes**2), sums_by(groups, count, sizes) ** 2
    together, room = norms(sums_by(groups, count, errors))[:, None] ** 2, as_one - apart
    return np.divide(together - apart, room, out=np.ones_like(room), where=room > 1e-12 * apart)


def _mention_lacking(panel: Panel, end_early: np.ndarray) -> None:
    notes = []
    if failed := int(np.sum(~panel.failures.ok)):
        notes.append(f"The sums leave out {counted(failed, 'series')} that failed.")
    if len(early := np.flatnonzero(end_early)):
        hierarchy = option("hierarchy", ...) + worded("[]", command=" total")
        notes.append(
            f"The sums count {counted(len(early), 'series')} on only their first dates, or on none, for ending before "
            f"the others, as {panel.failures.names(early[:1])[0]} does. "
            f"Pass {hierarchy} to forecast all for the same dates."
        )
    if notes:
        warn(" ".join(notes))
