"""What a fitted model would forecast over the next seasons, to tell whether it runs away."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.scale import Scale
from fastes.methods.ets.transforms import restored
from fastes.results.distribution import normal_quantiles
from fastes.results.readout import INTERVAL_95
from fastes.smoothing.smoothers import Smoothers

SEASONS_AHEAD, FEWEST_STEPS, MOST_STEPS = 2, 12, 1000


@dataclass(frozen=True)
class Outlook:
    values: Floats  # In the data's own units.
    offsets: Ints
    periods: Ints
    lambdas: Floats | None
    horizon: int = 0  # That of the forecast to come, if it is known.

    def slice(self, first: int, last: int) -> "Outlook":
        offsets, lambdas = self.offsets[first : last + 1], None if self.lambdas is None else self.lambdas[first:last]
        values = self.values[offsets[0] : offsets[-1]]
        return Outlook(values, offsets - offsets[0], self.periods[first:last], lambdas, self.horizon)

    def runs_away(self, series: Ints, final: Smoothers, sigma2: Floats, units: Floats | None = None) -> Mask:
        """Whether the forecast or the 95% interval of each of these series' smoother leaves its scale.

        The smoothers and their variances are in the `units`, which has one for every series.
        """
        away, scale = np.zeros(len(series), bool), Scale.of(self.values, self.offsets)
        horizons = np.maximum(SEASONS_AHEAD * self.periods[series], self.horizon).clip(FEWEST_STEPS, MOST_STEPS)
        for horizon in set(horizons.tolist()):
            rows = np.flatnonzero(horizons == horizon)
            points, variances = final[rows].project(horizon, sigma2[rows])
            bounds = normal_quantiles(points, variances, INTERVAL_95)
            if units is not None:
                with np.errstate(over="ignore"):
                    points, bounds = points * units[series[rows], None], bounds * units[series[rows], None]
            if self.lambdas is not None:
                points, bounds = (restored(each, self.lambdas[series[rows], None]) for each in (points, bounds))
            away[rows] = scale[series[rows]].is_left_by(points, bounds)
        return away
