"""What training asks of the network: good quantiles, true volumes, totals that keep their promise, and no cliffs."""

from typing import Any

import torch
from torch import Tensor, nn

from fastes.methods.blend import knots
from fastes.results.scenarios import normal_scores
from training.network import SHARES, Prediction, floors_of, single

# The quantiles that are scored, and their weights. The losses of the outer ones are small.
QUANTILES = {0.003: 2, 0.025: 2, **{k / 10: 1 for k in range(1, 10)}, 0.95: 1, 0.975: 1.5, 0.99: 1.5, 0.998: 2}
# For totals: a quantile, the share of totals that it is trained to cover, and its weight. Real series err together,
# and more than their past suggests, so the high one is given a margin.
TOTAL_QUANTILES = (0.1, 0.1, 0.3), (0.95, 0.964, 1.2)
MEAN, VOLUME, RATE, TRUTH, TOTAL, CLIFFS = 0.4, 0.3, 0.12, 5.0, 0.3, 0.25  # The weights of the other losses.
STEEPEST = 1.7  # A forecast may move this many times as far as the naive one, when the last values change.

NOMINAL, COVERED, TOTAL_WEIGHTS = single(TOTAL_QUANTILES).T
PROBABILITIES, WEIGHTS = single(list(QUANTILES)), single(list(QUANTILES.values())) / 11
INTERPOLATION, PRODUCTS = single(knots.knot_weights(normal_scores(list(QUANTILES))).T), single(knots.PRODUCTS)
WITH_SCORE = single(knots.PRODUCTS @ knots.SCORES)  # Gives the covariance of a step with its normal score.


def losses(prediction: Prediction, batch: Any) -> dict[str, Tensor]:
    """By example. Each counts in a unit between its own and its naive forecast's error, as scaled measures do."""
    known, actuals, floors = batch.actuals.isfinite(), batch.actuals.nan_to_num(), floors_of(batch)
    say = batch.scales.clamp(0.2, 5) ** -0.5
    counts = known * batch.multipliers.clamp(max=4) / known.sum(dim=1, keepdim=True)
    with torch.no_grad():
        errors = prediction.knots - (prediction.knots @ SHARES)[..., None]
        errors[..., [0, -1]] = (errors[..., [0, -1]] + errors[..., [1, -2]]) / 2  # So far out, it hardly moves a total.
        deviations = ((errors @ PRODUCTS) * errors).sum(dim=2).clamp(min=1e-6).sqrt()
        linearity = ((errors @ WITH_SCORE / deviations) ** 2).mean(dim=1).clamp(max=1)

    sunk = (prediction.unfloored - floors).clamp(-3, 0) * (actuals[..., None] > floors)  # So that it can rise again.
    pinball = _pinball(actuals[..., None] - (prediction.knots + 0.02 * sunk) @ INTERPOLATION, PROBABILITIES) @ WEIGHTS
    squares = nn.functional.huber_loss(prediction.means, actuals, reduction="none", delta=10.0)
    squares = squares / (0.5 + deviations).clamp(min=1)
    summed = (deviations * counts).sum(dim=1) / counts.sum(dim=1) * batch.exposures[:, 0]
    missed = (batch.actual_totals - prediction.totals) / (0.7 * summed + 0.1 * batch.exposures[:, 0])
    return {
        "quantiles": say * (pinball * counts).sum(dim=1),
        "mean": MEAN * say * (squares * counts).sum(dim=1),
        "volume": VOLUME * _tamed_square(missed, 6.0) / 2,
        "rate": RATE * _deviance(prediction, batch),
        "truth": TRUTH * _missed_rate(prediction, batch),
        "total": TOTAL * say * _total_pinball(prediction, batch, summed, linearity),
    }


def cliffs(totals: Tensor, twins: Any) -> Tensor:
    """By pair, for a batch that has the first twins and then the second."""
    exposure, zero = twins.exposures.T
    first, second = ((totals - zero) / exposure * twins.units).chunk(2)
    return CLIFFS * _tamed_square(((second - first).abs() / twins.scales.chunk(2)[0] - STEEPEST).relu(), 1.5)


def _tamed_square(x: Tensor, limit: float) -> Tensor:
    """Beyond the limit it grows as a logarithm, so that a few freaks do not steer the fit."""
    return torch.where(x.abs() < limit, x**2, limit**2 * (1 + 2 * (x.abs().clamp(min=limit) / limit).log()))


def _pinball(errors: Tensor, probabilities: Tensor) -> Tensor:
    return 2 * torch.maximum(probabilities * errors, (probabilities - 1) * errors)


def _total_pinball(prediction: Prediction, batch: Any, summed: Tensor, linearity: Tensor) -> Tensor:
    """Of the sum over the horizon, which teaches the wander. Paths would be slow, so it is taken as gamma or normal."""
    steps, (level, step), (exposure, zero) = batch.horizons, prediction.wander.T, batch.exposures.T
    correlation = (level + step * (steps - 2).clamp(min=0) / 3) / (1 + level + step * (steps - 1) / 2)
    correlation = correlation * (linearity + (1 - linearity) * correlation)  # Of the values, not of their scores.
    deviation = (summed * (correlation + (1 - correlation) / steps).sqrt())[:, None]
    total = prediction.totals.detach()[:, None]
    mean, scores = (total - zero[:, None]).clamp(min=1e-3), torch.special.ndtri(NOMINAL)
    ninth = (deviation / mean).clamp(max=2.5) ** 2 / 9
    excess = mean * ((1 - ninth + scores * ninth.sqrt()).clamp(min=0) ** 3 - 1)
    is_gamma = (batch.floored[:, None] > 0) & (deviation > 1e-3 * mean)
    errors = (batch.actual_totals[:, None] - total - torch.where(is_gamma, excess, scores * deviation)) / exposure[
        :, None
    ]
    return _pinball(errors.clamp(-60, 60), torch.lerp(NOMINAL, COVERED, batch.are_real[:, None])) @ TOTAL_WEIGHTS


def _missed_rate(prediction: Prediction, batch: Any) -> Tensor:
    """Where the true rate is known, each step's Poisson deviance from that, which has none of a sample's noise."""
    ratios = ((prediction.means - batch.zeros) / batch.rates.nan_to_num(1.0)[:, None]).clamp(1e-3, 1e3)
    return 2 * batch.rates.isfinite() * (ratios - 1 - ratios.log()).log1p().mean(dim=1)


def _deviance(prediction: Prediction, batch: Any) -> Tensor:
    """Poisson's, of the total. Slow movers need it: beside their noise, half the true rate is a small error."""
    exposure, zero = batch.exposures.T
    usual = (batch.sizes + 0.2) * exposure
    forecast = ((prediction.totals - zero) / usual).clamp(min=0) + 0.05
    actual = ((batch.actual_totals - zero) / usual).clamp(0, 10) + 0.05
    return 2 * batch.floored * (forecast - actual - actual * (forecast / actual).log())
