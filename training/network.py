"""The blend's network in PyTorch. `fastes.methods.blend.network` runs the same one."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fastes.methods.blend import candidates, knots
from fastes.methods.blend import network as shape
from fastes.methods.blend.candidates import ABSOLUTE, TEST_ABSOLUTE, TEST_BIAS
from fastes.methods.blend.evidence import CONTEXT, COUNT, FEATURES
from fastes.methods.blend.knots import MIDDLE, TAIL, TOP
from fastes.methods.blend.network import ENDING_ODDS, GAINS, HEAD, HEAD_BIAS, OUTPUTS, SCORER, SCORES, TRUNK, WANDER
from fastes.methods.blend.views import VIEWS


def single(array: Any) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


ALPHAS, LOGITS, SHARES = single(np.tile(candidates.ALPHA, VIEWS)), single(knots.LOGITS), single(knots.SHARES)
# By gap and knot: each knot lies its own gap beyond its neighbour on the median's side.
_PLACES = np.arange(TOP + 1)
GAP_SIGNS = single(
    np.triu(np.outer(_PLACES > MIDDLE, _PLACES >= 0)) * 1 - np.tril(np.outer(_PLACES < MIDDLE, _PLACES >= 0))
)


class Prediction(NamedTuple):
    means: Tensor
    knots: Tensor
    unfloored: Tensor  # The knots before they were floored and given their mean.
    wander: Tensor
    totals: Tensor


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(CONTEXT, TRUNK), nn.Linear(TRUNK, TRUNK)
        self.trunk = nn.Linear(TRUNK, shape.TRUNK_OUTPUTS)
        self.scorer, self.scores = nn.Linear(FEATURES, SCORER, bias=False), nn.Linear(SCORER, SCORES, bias=False)
        # A candidate's description is the sum of its view's, its smoother's and its own.
        self.of_view, self.of_smoother, self.of_own = (
            nn.Parameter(torch.zeros(*size, SCORER + SCORES))
            for size in ((VIEWS, 1), (1, candidates.COUNT), (VIEWS, candidates.COUNT))
        )
        self.step, self.head = nn.Linear(shape.STEP_FEATURES, HEAD, bias=False), nn.Linear(HEAD, HEAD)
        self.outputs = nn.Linear(HEAD, OUTPUTS)
        with torch.no_grad():
            self.outputs.weight *= 0.1
            gaps = np.log(np.diff(knots.SCORES))
            self.outputs.bias[:] = single([*gaps[:MIDDLE], 0, *gaps[MIDDLE:], 0])
            self.trunk.bias[ENDING_ODDS:HEAD_BIAS] = single([-1, -1, -2, -3])
            self.trunk.bias[GAINS : GAINS + SCORES * FEATURES].view(SCORES, FEATURES)[:, :TEST_BIAS] = -0.5

    @property
    def descriptions(self) -> Tensor:
        return (self.of_view + self.of_smoother + self.of_own).reshape(COUNT, -1)

    def weigh(self, batch: Any) -> tuple[Tensor, Tensor]:
        """What the trunk hands on, and the weights by score and candidate."""
        trunk = self.trunk(self.second(self.first(batch.context).relu()).relu())
        gains = trunk[:, GAINS : GAINS + SCORES * FEATURES].view(-1, SCORES, FEATURES)
        described, count = self.descriptions.T, len(trunk)
        biases = described[:SCORER] + trunk[:, :SCORER, None]
        hidden = torch.baddbmm(biases, self.scorer.weight.expand(count, -1, -1), batch.features).relu_()
        scores = torch.baddbmm(described[SCORER:] + batch.mask[:, None], gains, batch.features)
        return trunk, torch.baddbmm(scores, self.scores.weight.expand(count, -1, -1), hidden).softmax(dim=2)

    def forward(self, batch: Any) -> Prediction:
        trunk, weights = self.weigh(batch)
        mixed = batch.paths @ weights.transpose(1, 2)
        means, medians = (torch.lerp(mixed[..., k], mixed[..., k + 1], batch.lateness) for k in (0, 2))
        with torch.no_grad():
            inputs = self._step_features(batch, weights, means, medians)
        outputs = self.outputs(self.head((self.step(inputs) + trunk[:, None, HEAD_BIAS:]).relu()).relu())
        outputs = outputs.clamp(min=-shape.LARGEST_OUTPUT)
        sizes = outputs.clamp(max=shape.LARGEST_OUTPUT).exp()
        placed = (medians + outputs[..., MIDDLE])[..., None] + sizes[..., :-1] @ GAP_SIGNS

        lasts = shape.LEAST_CHANCE + (1 - 1e-3 - shape.LEAST_CHANCE) * trunk[:, ENDING_ODDS:WANDER].sigmoid()
        chances = torch.lerp(lasts[:, :1], lasts[:, 1:], batch.lateness)
        shifts = torch.maximum(batch.shifts, (floors_of(batch)[..., 0] - means.detach()).clamp(max=0))
        moved = (knots.SHARPNESS * (chances.logit()[..., None] + shifts.sign()[..., None] * LOGITS)).sigmoid()
        placed, means = placed + knots.OVERSHOOT * shifts[..., None] * moved, means + chances * shifts
        shifted = (chances * shifts).mean(dim=1) * batch.exposures[:, 0]
        totals = (batch.totals * weights[:, :2]).sum(dim=(1, 2)) + shifted

        level, step = trunk[:, WANDER:HEAD_BIAS].clamp(max=shape.LARGEST_OUTPUT).exp().T
        one_reading = shape.ONE_READING * batch.endings[:, 0] ** 2 * (1 + shape.READING_STEPS * step)
        wander = torch.stack([level + one_reading, step], dim=1)
        tail_shares = sizes[..., -1] / (1 + sizes[..., -1])
        return Prediction(means, _match_mean(batch, means, tail_shares, placed), placed, wander, totals)

    def _step_features(self, batch: Any, weights: Tensor, means: Tensor, medians: Tensor) -> Tensor:
        squares = batch.paths**2 @ weights[:, :2].transpose(1, 2)
        disagreement = (torch.lerp(squares[..., 0], squares[..., 1], batch.lateness) - means**2).clamp(min=0).sqrt()
        gap, effect = (means - medians).clamp(-30, 30), batch.multipliers.clamp(min=shape.LEAST_MULTIPLIER).log()
        near, far, features = weights[:, 2], weights[:, 1], batch.features
        by_step = [
            (batch.steps + 1).clamp(max=shape.LAST_STEP).log() - 1.5,
            batch.lateness,
            (disagreement + 0.05).log() / 2,
            gap / (1 + gap.abs()).sqrt(),
            ((medians - batch.zeros).abs() + 0.1).log().clamp(max=5) / 2,
            (((means - batch.zeros).abs() + 0.2) / (batch.sizes[:, None] + 0.2)).log(),
            2 * effect,
            2 * effect.abs(),
        ]
        of_series = (
            near * features[:, ABSOLUTE],
            far * features[:, TEST_ABSOLUTE],
            far * features[:, TEST_BIAS],
            2 * far * ALPHAS,
        )
        return torch.stack([*by_step, *(each.sum(dim=1, keepdim=True).expand_as(means) for each in of_series)], dim=-1)

    def arrays(self) -> dict[str, np.ndarray]:
        """As `Weights` holds them."""

        def layer(linear: nn.Linear) -> Tensor:
            return torch.cat([linear.weight.T, linear.bias[None]])

        tensors = {name: layer(getattr(self, name)) for name in ("first", "second", "trunk", "head")}
        tensors |= {"scorer": self.scorer.weight, "descriptions": self.descriptions.T, "scores": self.scores.weight.T}
        tensors |= {
            "step": self.step.weight.T,
            "outputs": nn.functional.pad(layer(self.outputs), (0, HEAD - OUTPUTS)),
        }
        return {name: np.ascontiguousarray(tensor.detach().numpy()) for name, tensor in tensors.items()}


def floors_of(batch: Any) -> Tensor:
    return torch.where(batch.floored[:, None] > 0, batch.zeros, -1e9)[..., None]


def _match_mean(batch: Any, means: Tensor, tail_shares: Tensor, placed: Tensor) -> Tensor:
    body = torch.maximum(placed[..., :TOP], floors_of(batch))
    floored = torch.cat([body, body[..., -1:] + placed[..., TOP:] - placed[..., TOP - 1 : TOP]], dim=-1)
    tails = (floored - floored[..., TAIL : TAIL + 1]).clamp(min=0)
    stretch = (tail_shares * (means - floored @ SHARES) / (tails @ SHARES + 1e-9)).clamp(*knots.STRETCHES)
    stretched = floored + stretch[..., None] * tails
    heights = stretched - batch.zeros[..., None]
    scaling = torch.where(batch.floored[:, None, None] > 0, heights / (heights @ SHARES).clamp(min=1e-6)[..., None], 1)
    return stretched + (means - stretched @ SHARES)[..., None] * scaling
