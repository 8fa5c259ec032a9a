"""The shape of one step's distribution: quantiles at a few knots, joined by straight lines in the normal score.

Its mean is a weighted sum of the knots, so they can be made to have the forecast as their mean exactly.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import inlined
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.results.scenarios import KNOTS, SCORES

MIDDLE, TAIL, TOP = KNOTS.index(0.5), KNOTS.index(0.7), len(KNOTS) - 1
LOGITS = np.log(KNOTS) - np.log1p(np.negative(KNOTS))
SHARPNESS, OVERSHOOT = 3.0, 1.1  # With which the quantiles pass from one reading of an odd ending to the other.
STRETCHES = -0.8, 8.0  # The least and the most by which the upper tail is stretched, as a share of itself.


def segments(scores: Floats) -> tuple[Ints, Floats]:
    """The knot before each score, and how far it lies towards the next. The tails go on like the outer segments."""
    before = (np.searchsorted(SCORES, scores + 1e-12) - 1).clip(0, len(KNOTS) - 2)
    return before, (scores - SCORES[before]) / np.diff(SCORES)[before]


def knot_weights(scores: Floats) -> Floats:
    """By score and knot."""
    (before, shares), identity = segments(scores), np.eye(len(KNOTS))
    return identity[before] * (1 - shares[:, None]) + identity[before + 1] * shares[:, None]


def _moments() -> tuple[Floats, Floats]:
    scores = np.linspace(SCORES[0], SCORES[-1], 801)
    weights, density = knot_weights(scores), np.exp(-(scores**2) / 2)
    weighted = weights * (density / density.sum())[:, None]
    return weighted.sum(axis=0), np.einsum("sj,sk->jk", weighted, weights)


SHARES, PRODUCTS = _moments()  # The mean is SHARES @ knots, and the mean square is knots @ PRODUCTS @ knots.


@inlined
def place_knots(median: float, unit: float, gaps: Floats, knots: Floats) -> None:
    knots[MIDDLE] = median
    for k in range(MIDDLE - 1, -1, -1):
        knots[k] = knots[k + 1] - unit * gaps[k]
    for k in range(MIDDLE + 1, len(KNOTS)):
        knots[k] = knots[k - 1] + unit * gaps[k]


@inlined
def mix_in_shift(shift: float, chance: float, knots: Floats) -> None:
    """Move the share `chance` of the distribution by `shift`: its upper end for a rise, and its lower for a fall."""
    odds, side = log(chance / (1 - chance)), 1.0 if shift > 0 else -1.0
    for k in range(len(KNOTS)):
        knots[k] += OVERSHOOT * shift / (1 + exp(-SHARPNESS * (odds + side * LOGITS[k])))


@inlined
def match_mean(mean: float, tail_share: float, is_floored: bool, knots: Floats) -> None:
    """Give the knots this mean. The upper tail makes up a share of the difference, and all of them the rest."""
    floor, top_gap, own, tail = 0.0 if is_floored else -np.inf, knots[TOP] - knots[TOP - 1], 0.0, 1e-300
    for k in range(len(KNOTS)):
        knots[k] = greatest(knots[k], floor) if k < TOP else knots[k - 1] + top_gap  # Some sale is always possible.
        own += SHARES[k] * knots[k]
        tail += SHARES[k] * (knots[k] - knots[TAIL]) if k > TAIL else 0.0
    stretch = least(greatest(tail_share * (mean - own) / tail, STRETCHES[0]), STRETCHES[1])
    for k in range(TAIL + 1, len(KNOTS)):
        knots[k] += stretch * (knots[k] - knots[TAIL])
    own += stretch * tail
    scale, offset = (mean / (own + 1e-300), 0.0) if is_floored else (1.0, mean - own)
    for k in range(len(KNOTS)):
        knots[k] = knots[k] * scale + offset
