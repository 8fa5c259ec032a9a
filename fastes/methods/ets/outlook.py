"""What a fitted model would forecast over the next seasons, to tell whether it runs away."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.data.scale import Scale
from fastes.methods.ets.transforms import restored
from fastes.smoothing.smoothers import Smoothers, normal_bands

SEASONS_AHEAD, FEWEST_STEPS, MOST_STEPS = 2, 12, 1000


@dataclass(frozen=True)
class Outlook:
    """A row for each series."""

    scale: Scale  # In the data's own units.
    horizons: Ints
    lambdas: Floats | None

    @classmethod
    def of(cls, panel: Panel, periods: Ints, lambdas: Floats | None, horizon: int = 0) -> "Outlook":
        """`horizon` is that of the forecast to come, if it is known."""
        horizons = np.maximum(SEASONS_AHEAD * periods, horizon).clip(FEWEST_STEPS, MOST_STEPS)
        return cls(Scale.of(panel.values, panel.offsets), horizons, lambdas)

    def __getitem__(self, rows: Ints | slice) -> "Outlook":
        return Outlook(self.scale[rows], self.horizons[rows], None if self.lambdas is None else self.lambdas[rows])

    def runs_away(self, final: Smoothers, sigma2: Floats) -> Mask:
        """Whether the forecast or the 95% interval of each row's smoother leaves the scale of its series."""
        away = np.zeros(len(final), bool)
        for horizon in set(self.horizons.tolist()):
            rows = np.flatnonzero(self.horizons == horizon)
            points, variances = final[rows].project(horizon, sigma2[rows])
            bands = normal_bands(points, np.sqrt(variances), [95])
            bands = bands if self.lambdas is None else restored(bands, self.lambdas[rows, None])
            away[rows] = self.scale[rows].is_left_by(bands)
        return away
