"""Methods made of other methods: their average, and one corrected by an AR model of its own errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, offsets_of, ranges
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.baselines.method import Rule, follow, summary
from fastes.results.autocorrelations import autocorrelations
from fastes.results.forecast import Outcome
from fastes.results.method import Method, Request

ERRORS_PER_LAG = 4  # With fewer errors than this for each coefficient, a forecast is left as it is.


def average(methods: list[Method], panel: Panel, request: Request) -> Outcome:
    """The mean of the forecasts, and of each bound. A series that fails in one method fails."""
    outcomes = [method(panel, request) for method in methods]

    def details() -> dict[str, Any]:
        parts = [outcome.details() for outcome in outcomes]
        names, reason = np.full(len(panel), "", object), np.full(len(panel), "", object)
        for k, part in enumerate(parts):
            names += " + " * bool(k) + part["method"]
            reason = np.where(reason != "", reason, part.get("reason", ""))
        periods = np.max([part["period"] + np.zeros(len(panel), np.int64) for part in parts], axis=0)
        return {"reason": reason, "method": names, "period": periods}

    bands = np.mean([outcome.bands for outcome in outcomes], axis=0)
    has_bounds = all(outcome.has_bounds for outcome in outcomes)
    return Outcome(
        bands, details, lambda chosen: np.mean([each.fitted(chosen) for each in outcomes], axis=0), has_bounds
    )


def corrected(method: Method, order: int, panel: Panel, request: Request) -> Outcome:
    """Add the forecast of the method's one-step errors, from a Yule-Walker fit. The intervals move with it."""
    outcome = method(panel, request)
    fitted = outcome.fitted(panel.failures.ok)
    errors = replace(panel, values=panel.values - fitted).only(panel.failures.ok)
    counts, means, _ = summary(errors)
    enough = counts >= ERRORS_PER_LAG * order
    errors, weights = errors.only(enough), np.zeros((len(panel), order))
    weights[enough] = _yule_walker(errors.values, offsets_of(errors.lengths[enough]), order)
    rule, expected = Rule(np.flatnonzero(enough), np.arange(1, order + 1), weights), np.empty(len(errors.values))
    shifts, _ = follow(errors, [rule], means * (1 - weights.sum(axis=1)), request.horizon, expected)
    fitted[ranges(panel.offsets[1:] - errors.lengths, errors.lengths)] += np.nan_to_num(expected)
    bands = outcome.bands + np.where(enough[:, None], shifts, 0)

    def details() -> dict[str, Any]:
        own = {"reason": "", **outcome.details()}
        why = first_reason((~enough, "Its method gives too few one-step errors for this ar, so it is not corrected."))
        return own | {"reason": np.where(own["reason"] != "", own["reason"], why), "ar": order * enough}

    return Outcome(bands, details, lambda _: fitted, outcome.has_bounds)


def _yule_walker(values: Floats, offsets: Any, order: int) -> Floats:
    count = len(offsets) - 1
    (acf, pairs), scratch = np.empty((2, count * order)), np.empty(np.diff(offsets).max(initial=0))
    places, observed = np.arange(count + 1) * order, np.empty(count, np.int64)
    autocorrelations(values, offsets, places, acf=acf, pairs=pairs, observed=observed, scratch=scratch)
    acf = np.column_stack([np.ones(count), np.nan_to_num(acf).reshape(count, order)])
    distances = np.abs(np.subtract.outer(np.arange(order), np.arange(order)))
    return np.linalg.solve(acf[:, distances], acf[:, 1:, None])[..., 0].astype(float)
