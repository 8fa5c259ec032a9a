"""A method corrected by an AR model of its own one-step errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, offsets_of, ranges
from fastes.base.errors import option
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.baseline_methods import LagModel, LagModels, summarise_series
from fastes.results.autocorrelations import autocorrelations
from fastes.results.distribution import Distribution, Shifted
from fastes.results.method import Fitted, Method, Options, Wrapper
from fastes.results.psi_weights import accumulate_shocks, correlate_shocks, level_psi_weights, unit_deviations
from fastes.results.units import require_squares

ERRORS_PER_LAG = 4  # With fewer errors than this for each coefficient, a forecast is left as it is.
TOO_FEW = "Its method gives too few one-step errors for this ar, so it is not corrected."


def correct_by_ar(method: Method, order: int, panel: Panel, options: Options) -> Fitted:
    require_squares(panel, option("ar"))
    inner = method(panel, options)
    predictions = inner.one_step(panel.failures.ok)
    errors = replace(panel, values=panel.values - predictions).only(panel.failures.ok)
    counts, means, _ = summarise_series(errors)
    enough = counts >= ERRORS_PER_LAG * order
    errors, weights = errors.only(enough), np.zeros((len(panel), order))
    weights[enough] = _yule_walker(errors.values, offsets_of(errors.lengths[enough]), order)
    rule = LagModel(np.flatnonzero(enough), np.arange(1, order + 1), weights)
    model = LagModels.on(errors, [rule], means * (1 - weights.sum(axis=1)))
    predictions[ranges(panel.offsets[1:] - errors.lengths, errors.lengths)] += np.nan_to_num(model.one_step())
    return Corrected(inner, model, order * enough, predictions)


@dataclass(frozen=True)
class Corrected(Wrapper):
    errors: LagModels
    orders: Ints  # 0 for a series that is not corrected.
    predictions: Floats

    def predict(self, future: Future) -> Distribution:
        (shifts, _, echoes), used = self.errors.project(future.horizon), self.orders[:, None] > 0
        none = level_psi_weights(np.zeros(len(used)), future.horizon)
        return Autoregressive(self.inner.predict(future), np.where(used, shifts, 0), np.where(used, echoes, none))

    def one_step(self, chosen: Mask) -> Floats:
        return self.predictions.copy()

    def details(self) -> dict[str, Any]:
        own = {"reason": "", **self.inner.details()}
        reason = np.where(own["reason"] != "", own["reason"], first_reason((self.orders == 0, TOO_FEW)))
        return own | {"reason": reason, "ar": self.orders}


@dataclass(frozen=True)
class Autoregressive(Shifted):
    """Each step moves with the errors' forecast and keeps its width. The steps run together as the AR model says."""

    echoes: Floats  # The AR model's psi weights: what a shock does to later one-step errors.

    @property
    def psi_weights(self) -> Floats:
        return accumulate_shocks(self.echoes, self.inner.psi_weights)

    def paths(self, shocks: Floats) -> Floats:
        """The inner distribution gets the shocks that its own psi weights turn into errors with this correlation."""
        if self.wander is not None:  # It has learned how its errors are correlated, whatever the cause.
            return super().paths(shocks)
        own = self.inner.psi_weights
        return super().paths(
            accumulate_shocks(correlate_shocks(shocks, self.psi_weights) * unit_deviations(own), _inverse(own))
        )


def _inverse(psi_weights: Floats) -> Floats:
    """The psi weights that undo these."""
    inverse = np.empty_like(psi_weights)
    inverse[:, 0] = 1 / psi_weights[:, 0]
    for k in range(1, psi_weights.shape[1]):
        inverse[:, k] = -(inverse[:, :k] * psi_weights[:, k:0:-1]).sum(axis=1) * inverse[:, 0]
    return inverse


def _yule_walker(values: Floats, offsets: Ints, order: int) -> Floats:
    count = len(offsets) - 1
    (acf, pairs), scratch = np.empty((2, count * order)), np.empty(np.diff(offsets).max(initial=0))
    lag_offsets, observed = np.arange(count + 1) * order, np.empty(count, np.int64)
    autocorrelations(values, offsets, lag_offsets, acf=acf, pairs=pairs, observed=observed, scratch=scratch)
    acf = np.column_stack([np.ones(count), np.nan_to_num(acf).reshape(count, order)])
    distances = np.abs(np.subtract.outer(np.arange(order), np.arange(order)))
    return np.linalg.solve(acf[:, distances], acf[:, 1:, None])[..., 0].astype(float)
