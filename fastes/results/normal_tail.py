"""The upper tail of the standard normal distribution, tabulated to be interpolated in either direction."""

from statistics import NormalDist

import numpy as np

SCORES = np.linspace(-6, 6, 1201)
TAILS = np.array([NormalDist().cdf(-score) for score in SCORES.tolist()])  # The chance of a larger value.
LOSSES = np.exp(-(SCORES**2) / 2) / np.sqrt(2 * np.pi) - SCORES * TAILS  # The mean excess over the score.
