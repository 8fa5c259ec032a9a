"""What PyTorch forecasts for a few fixed series. It is saved with the weights, and a test asks fastes for the same.

The test fails if the two networks differ, or if the features have changed since the weights were trained.
"""

import numpy as np
import torch

from fastes.base.arrays import offsets_of
from training.examples import Case, Examples, describe
from training.network import Network

PERIODS, MULTIPLIERS = (1, 7, 12), np.resize([1, 2.5, 0.7, 1], 18)


@torch.no_grad()
def probe(network: Network) -> dict[str, np.ndarray]:
    """The series, and by period, series and sampled step the answers, in the data's units."""
    t = np.arange(120.0)
    wave = 20 + 0.1 * t + 6 * np.cos(2 * np.pi * t / 7) + 4 * np.cos(np.pi * t / 6) + 3 * np.sin(t * t)
    orders, lumps, balance = wave * (t % 5 == 0), np.tile(np.maximum(wave - 30, 0), 5), wave - 25
    step, rush, gap = wave * (1 + (t > 90)), wave * np.where(t > 117, 3, 1), np.where(t % 50 == 9, np.nan, wave)
    pasts = gap, wave[:9], orders, lumps, balance, np.r_[balance, -70], step, rush, np.r_[wave, 0]
    cases, found = [Case(past, MULTIPLIERS, MULTIPLIERS) for past in pasts], []
    for period in PERIODS:
        examples = describe(cases, [period], np.random.default_rng(0))
        means, knots, _, wander, _ = (each.numpy() for each in network(Examples(*map(torch.from_numpy, examples))))  # type: ignore[arg-type]
        numbers = (np.dstack([means, knots]) - examples.zeros[..., None]) * examples.units[:, None, None]
        found.append((examples.steps.astype(int), numbers, wander))
    return {
        "probe_values": np.concatenate(pasts),
        "probe_offsets": offsets_of(np.array([len(past) for past in pasts])),
        "probe_periods": np.array(PERIODS),
        "probe_multipliers": MULTIPLIERS,
        **dict(
            zip(("probe_steps", "probe_numbers", "probe_wander"), map(np.array, zip(*found, strict=True)), strict=True)
        ),
    }
