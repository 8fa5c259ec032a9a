"""Wrap any method in a hierarchy: it forecasts the sums too, and each series moves so that the levels agree.

The result has only the series. Any sum is then the sum of their forecasts, so it adds up exactly, limits and all.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.covariates import Future
from fastes.data.groups import sum_levels
from fastes.data.panel import Panel
from fastes.hierarchy.levels import Levels, memberships_of
from fastes.hierarchy.mint import Constraints, adjustments, shrinkage_of, unit_rows
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Fitted, Method, Options, Wrapper, up_to
from fastes.results.totals import RecentErrors, row_norms, safe_unit

SIZE_RANGE = 0.3, 1.5  # Past errors count as no smaller or larger than this, in deviations of the forecast.
LEVEL_BIAS = 0.1  # The forecasts of one level share a bias, with this share of the diagonal's variance.
SELDOM = 0.1  # A series with up to this share of negative values is demand.
LAUNCH_STEPS = 28  # These, or a season, show the level at which a series began.
FURTHEST = 1.5  # The factor by which demand may be moved, up or down.
ENDED = "Its rows end long before the others', so it is taken to have ended, and its forecast is zero."


class Base(NamedTuple):
    """Forecasts before they are reconciled, with what is known of their errors. An unusable row is zero."""

    means: Floats
    sizes: Floats
    errors: Floats
    lasting: Floats


def reconcile(method: Method, for_sums: Method, levels: Levels, panel: Panel, options: Options) -> Fitted:
    fitted, future = method(panel, options), panel.future(options.horizon)
    distribution, usable = fitted.predict(future), panel.fork()
    usable.failures.ok &= _is_finite(distribution) & ~panel.ended
    shifts = np.zeros(distribution.mean.shape)
    if usable.failures.ok.any() and (memberships := memberships_of(usable, levels)).max() >= 0:
        shifts = _shifts(for_sums, usable, fitted, memberships, options)
        shifts[distribution.deviations == 0] = 0  # What is certain, such as a closed day, stays.
        shifts = np.where(_seldom_negative(panel)[:, None], _bounded(shifts, distribution.mean), shifts)
    return Reconciled(fitted, shifts, panel.ended)


def _is_finite(distribution: Distribution) -> Mask:
    """One infinite mean or deviation would spread to every series."""
    return np.all(np.isfinite(distribution.mean) & ~np.isinf(distribution.deviations), axis=1)


def _seldom_negative(panel: Panel) -> Mask:
    """Sales, even with returns too large for a floor at zero; not a balance, which may take either sign."""
    negatives = np.diff(np.searchsorted(np.flatnonzero(panel.values < 0), panel.offsets))
    return negatives <= SELDOM * panel.lengths


def _bounded(shifts: Floats, means: Floats) -> Floats:
    """Items that were promoted together look as if they erred as one, and MinT would let them take up any gap."""
    sizes = np.fmax(means, 0)
    return shifts.clip(sizes / FURTHEST - sizes, sizes * FURTHEST - sizes)


def _shifts(method: Method, panel: Panel, fitted: Fitted, memberships: Ints, options: Options) -> Floats:
    """Only today's series are forecast, so their sums must not take the coming and going of others for a trend."""
    labels = pd.DataFrame({"sum": np.arange(memberships.max() + 1)})
    sums = sum_levels(panel, memberships, labels, np.maximum(panel.periods(options.period), LAUNCH_STEPS))
    of_sums = method(sums, options)
    sums.failures.ok &= _is_finite(of_sums.predict(Future(options.horizon)))
    if not sums.failures.ok.any():
        return np.zeros((len(panel), options.horizon))
    constraints = Constraints(np.where(np.append(sums.failures.ok, False)[memberships], memberships, -1), len(sums))

    unit = safe_unit(sums.values)
    upper, lower = _base(sums, of_sums, options.horizon, unit), _base(panel, fitted, options.horizon, unit)
    means, sizes = np.vstack([upper.means, lower.means]), np.append(upper.sizes, lower.sizes)[:, None]
    shrinkage = shrinkage_of([upper.errors, lower.errors])
    depths = np.full(len(sizes), len(memberships))
    for level, members in enumerate(memberships):
        depths[members[members >= 0]] = level
    by_date = unit_rows(np.vstack([upper.lasting, lower.lasting])) * np.sqrt(1 - shrinkage)
    by_level = (depths[:, None] == np.arange(1, len(memberships) + 1)) * np.sqrt(LEVEL_BIAS * shrinkage)
    return unit * adjustments(constraints, means, shrinkage * sizes**2, sizes * np.hstack([by_date, by_level]))


def _base(panel: Panel, fitted: Fitted, horizon: int, unit: float) -> Base:
    distribution, recent = fitted.predict(panel.future(horizon)), RecentErrors.of(panel, fitted, unit)
    is_live = panel.failures.ok
    means = np.maximum(distribution.mean / unit, np.where(panel.floors_at_zero(), 0, -np.inf)[:, None])
    deviations = row_norms(distribution.deviations / unit) / np.sqrt(horizon)
    sizes = np.fmin(np.fmax(recent.sizes, SIZE_RANGE[0] * deviations), SIZE_RANGE[1] * deviations)
    return Base(np.where(is_live[:, None], means, 0), np.where(is_live, sizes, 0), recent.errors, recent.lasting)


@dataclass(frozen=True)
class Moved(Mapped):
    shifts: Floats
    ended: Mask

    def apply(self, values: Floats) -> Floats:
        values += self.shifts
        values[..., self.ended, :] = 0
        return values


@dataclass(frozen=True)
class Reconciled(Wrapper):
    shifts: Floats  # By series and step.
    ended: Mask

    def predict(self, future: Future) -> Distribution:
        return Moved(self.inner.predict(future), up_to(future.horizon, self.shifts), self.ended)

    def details(self) -> dict[str, Any]:
        details = self.inner.details()
        reasons = np.where(self.ended, ENDED, np.asarray(details.get("reason", ""), object))
        return details | {"reason": reasons, "reconciled_by": self.shifts.mean(axis=1)}
