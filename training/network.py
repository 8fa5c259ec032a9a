"""The blend's network in PyTorch, with its loss. `fastes.methods.blend.network` runs the same one."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fastes.methods.blend import candidates
from fastes.methods.blend import network as shape
from fastes.methods.blend.candidates import ABSOLUTE, TEST_ABSOLUTE, TEST_BIAS
from fastes.methods.blend.distribution import knot_weights
from fastes.methods.blend.evidence import CONTEXT, COUNT, FEATURES
from fastes.methods.blend.network import DEVIATION, GAINS, HEAD, HEAD_BIAS, JUDGE, MIDDLE, PERSISTENCE, SCORES, TRUNK
from fastes.methods.blend.views import VIEWS

PROBABILITIES = (0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975)
TAILS = 2.0  # The weight of the outermost of them, whose losses are small.
MEAN, SPREAD, VOLUME, RATE, TOTAL = 0.4, 0.02, 0.3, 0.1, 0.3  # The weights of the other losses.
SERVICE = 0.95  # The quantile of totals that is scored.


class Prediction(NamedTuple):
    means: Tensor
    knots: Tensor
    deviations: Tensor
    persistence: Tensor
    totals: Tensor


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(CONTEXT, TRUNK), nn.Linear(TRUNK, TRUNK)
        self.handed = nn.Linear(TRUNK, shape.HANDED)
        self.judge, self.scores = nn.Linear(FEATURES, JUDGE, bias=False), nn.Linear(JUDGE, SCORES, bias=False)
        # A candidate's description is the sum of its view's, its smoother's and its own.
        self.of_view, self.of_smoother, self.of_own = (
            nn.Parameter(torch.zeros(*size, JUDGE + SCORES))
            for size in ((VIEWS, 1), (1, candidates.COUNT), (VIEWS, candidates.COUNT))
        )
        self.step, self.head = nn.Linear(shape.STEP_FEATURES, HEAD, bias=False), nn.Linear(HEAD, HEAD)
        self.outputs = nn.Linear(HEAD, PERSISTENCE + 1)
        with torch.no_grad():
            self.outputs.weight *= 0.1
            self.outputs.bias[:] = -0.5 * (torch.arange(PERSISTENCE + 1) != MIDDLE)
            self.outputs.bias[PERSISTENCE] = -2
            self.handed.bias[GAINS : GAINS + SCORES * FEATURES].view(SCORES, FEATURES)[:, :TEST_BIAS] = -0.5

    @property
    def descriptions(self) -> Tensor:
        return (self.of_view + self.of_smoother + self.of_own).reshape(COUNT, -1)

    def forward(self, batch: Any) -> Prediction:
        handed = self.handed(self.second(self.first(batch.context).relu()).relu())
        gains = handed[:, GAINS : GAINS + SCORES * FEATURES].view(-1, SCORES, FEATURES)
        described, features = self.descriptions, batch.features
        hidden = (self.judge(features) + described[:, :JUDGE] + handed[:, None, :JUDGE]).relu()
        scores = (self.scores(hidden) + described[:, JUDGE:]).transpose(1, 2) + gains @ features.transpose(1, 2)
        weights = (scores + batch.barred[:, None]).softmax(dim=2)

        lateness = (batch.steps / (batch.horizons[:, None] - 1).clamp(min=1)).sqrt()
        mixed = batch.paths @ weights.transpose(1, 2)
        means, medians = (
            torch.lerp(mixed[..., 0], mixed[..., 1], lateness),
            torch.lerp(mixed[..., 2], mixed[..., 3], lateness),
        )
        with torch.no_grad():
            inputs = self._step_features(batch, weights, lateness, means, medians)
        outputs = self.outputs(self.head((self.step(inputs) + handed[:, None, HEAD_BIAS:]).relu()).relu())
        outputs = outputs.clamp(min=-shape.LARGEST_OUTPUT)
        middle, gaps = (medians + outputs[..., MIDDLE])[..., None], outputs.clamp(max=shape.LARGEST_OUTPUT).exp()
        below, above = gaps[..., :MIDDLE].flip(-1).cumsum(-1).flip(-1), gaps[..., MIDDLE + 1 : DEVIATION].cumsum(-1)
        knots = torch.cat([middle - below, middle, middle + above], dim=-1)
        totals = (batch.totals * weights[:, :2]).sum(dim=(1, 2))
        persistence = outputs[..., PERSISTENCE].clamp(max=shape.LARGEST_OUTPUT).sigmoid().mean(dim=1)
        return Prediction(means, knots, gaps[..., DEVIATION], persistence, totals)

    def _step_features(self, batch: Any, weights: Tensor, lateness: Tensor, means: Tensor, medians: Tensor) -> Tensor:
        squares = batch.paths**2 @ weights[:, :2].transpose(1, 2)
        disagreement = (torch.lerp(squares[..., 0], squares[..., 1], lateness) - means**2).clamp(min=0).sqrt()
        gap, effect = (means - medians).clamp(-30, 30), batch.multipliers.clamp(min=shape.LEAST_MULTIPLIER).log()
        near, far, alphas = (
            weights[:, 2],
            weights[:, 1],
            torch.tensor(np.tile(candidates.ALPHA, VIEWS), dtype=torch.float32),
        )
        by_step = [
            (batch.steps + 1).log() - 1.5,
            lateness,
            (disagreement + 0.05).log() / 2,
            gap / (1 + gap.abs()).sqrt(),
            ((medians - batch.zeros).abs() + 0.1).log().clamp(max=5) / 2,
            (((means - batch.zeros).abs() + 0.2) / (batch.sizes[:, None] + 0.2)).log(),
            2 * effect,
            2 * effect.abs(),
        ]
        features = batch.features
        of_series = (
            near * features[..., ABSOLUTE],
            far * features[..., TEST_ABSOLUTE],
            far * features[..., TEST_BIAS],
            2 * far * alphas,
        )
        return torch.stack([*by_step, *(each.sum(dim=1, keepdim=True).expand_as(means) for each in of_series)], dim=-1)

    def arrays(self) -> dict[str, np.ndarray]:
        """As `Weights` holds them."""

        def layer(linear: nn.Linear) -> Tensor:
            return torch.cat([linear.weight.T, linear.bias[None]])

        tensors = {name: layer(getattr(self, name)) for name in ("first", "second", "handed", "head")}
        tensors |= {"judge": self.judge.weight, "descriptions": self.descriptions.T, "scores": self.scores.weight.T}
        tensors |= {
            "step": self.step.weight.T,
            "outputs": nn.functional.pad(layer(self.outputs), (0, HEAD - PERSISTENCE - 1)),
        }
        return {name: np.ascontiguousarray(tensor.detach().numpy()) for name, tensor in tensors.items()}


def losses(prediction: Prediction, batch: Any) -> dict[str, Tensor]:
    """By example. Each counts in a unit between its own and its naive forecast's error, as scaled measures do."""
    known, actuals = batch.actuals.isfinite(), batch.actuals.nan_to_num()
    say = batch.scales.clamp(0.2, 5) ** -0.5
    counts = known * batch.multipliers.clamp(max=4) / known.sum(dim=1, keepdim=True)

    probabilities = torch.tensor(PROBABILITIES)
    quantiles = prediction.knots @ torch.tensor(knot_weights(PROBABILITIES).T, dtype=torch.float32)
    floors = _floors(batch)
    sunk = (quantiles - floors).clamp(-3, 0) * (actuals[..., None] > floors)  # So that one under the floor can rise.
    pinball = _pinball(actuals[..., None] - torch.maximum(quantiles, floors) - 0.02 * sunk, probabilities)
    pinball = pinball * torch.where((probabilities - 0.5).abs() > 0.45, TAILS, 1)
    squares = nn.functional.huber_loss(prediction.means, actuals, reduction="none", delta=6.0)
    squares = squares / (0.5 + prediction.deviations.detach()).clamp(min=1)
    spread = (
        _tamed_square((actuals - prediction.means.detach()) / prediction.deviations, 8.0)
        + 2 * prediction.deviations.log()
    )
    return {
        "quantiles": say * (pinball.mean(dim=2) * counts).sum(dim=1),
        "mean": MEAN * say * (squares * counts).sum(dim=1),
        "spread": SPREAD * (spread * known).sum(dim=1) / known.sum(dim=1),
        **_total_losses(prediction, batch, counts, say),
    }


def _tamed_square(x: Tensor, limit: float) -> Tensor:
    """Beyond the limit it grows as a logarithm, so that a few freaks do not steer the fit."""
    return torch.where(x.abs() < limit, x**2, limit**2 * (1 + 2 * (x.abs().clamp(min=limit) / limit).log()))


def _pinball(errors: Tensor, probabilities: Any) -> Tensor:
    return 2 * torch.maximum(probabilities * errors, (probabilities - 1) * errors)


@torch.no_grad()
def _deviations(prediction: Prediction, batch: Any) -> Tensor:
    """Each step's, as `deviation_of` gives it to totals."""
    errors = torch.maximum(prediction.knots, _floors(batch)) - prediction.means[..., None]
    variances = errors**2 @ torch.tensor(shape.KNOT_SHARES, dtype=torch.float32)
    return torch.maximum(variances, prediction.deviations**2 - variances).sqrt()


def _floors(batch: Any) -> Tensor:
    return torch.where(batch.floored[:, None] > 0, batch.zeros, -torch.inf)[..., None]


def _total_losses(prediction: Prediction, batch: Any, counts: Tensor, say: Tensor) -> dict[str, Tensor]:
    """Of the sum over the horizon: its mean, which keeps volumes true, and a quantile, which teaches persistence."""
    steps, alpha, (exposure, zero) = batch.horizons, prediction.persistence, batch.exposures.T
    later, squares = (steps - 1) / 2, (steps - 1) * (2 * steps - 1) / 6
    correlation = ((1 + 2 * alpha * later + alpha**2 * squares) / (1 + later * alpha**2) / steps).clamp(max=1)
    summed = (_deviations(prediction, batch) * counts).sum(dim=1) / counts.sum(dim=1) * exposure
    deviation = summed * correlation.sqrt()
    total, score = prediction.totals.detach(), float(torch.special.ndtri(torch.tensor(SERVICE)))
    mean = (total - zero).clamp(min=1e-3)
    ninth = (deviation / mean).clamp(max=2.5) ** 2 / 9
    excess = mean * ((1 - ninth + score * ninth.sqrt()) ** 3 - 1)
    is_gamma = (batch.floored > 0) & (deviation > 1e-3 * mean)
    errors = (batch.actual_totals - total - torch.where(is_gamma, excess, score * deviation)) / exposure
    volume = _tamed_square((batch.actual_totals - prediction.totals) / (0.7 * summed + 0.1 * exposure), 6.0) / 2
    return {
        "volume": VOLUME * volume,
        "rate": RATE * _deviance(prediction, batch),
        "total": TOTAL * say * _pinball(errors.clamp(-60, 60), SERVICE),
    }


def _deviance(prediction: Prediction, batch: Any) -> Tensor:
    """Poisson's, of the total. Slow movers need it: beside their noise, half the true rate is a small error."""
    exposure, zero = batch.exposures.T
    usual = (batch.sizes + 0.2) * exposure
    forecast = ((prediction.totals - zero) / usual).clamp(min=0) + 0.05
    actual = ((batch.actual_totals - zero) / usual).clamp(0, 10) + 0.05
    return 2 * batch.floored * (forecast - actual - actual * (forecast / actual).log())
