"""Smoothers: models with their states. They run over data, forecast and simulate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastes.base.arrays import Floats, Ints, Records, offsets_of
from fastes.data.runs import gather
from fastes.smoothing import paths
from fastes.smoothing.model import Models
from fastes.smoothing.paths import SUMS, TRACE
from fastes.smoothing.recursion import SEASON

_NO_TRACE = np.empty(0, TRACE)


def state_offsets(periods: Ints) -> Ints:
    """States lie end to end, so that one long season does not widen all the others."""
    return offsets_of(SEASON + periods)


@dataclass(frozen=True)
class Smoothers:
    models: Models
    states: Floats  # End to end.

    @cached_property
    def offsets(self) -> Ints:
        return state_offsets(self.models["period"])

    def __len__(self) -> int:
        return len(self.models)

    def __getitem__(self, rows: Ints) -> "Smoothers":
        """These rows, in rising order."""
        if len(rows) == len(self):
            return self
        models = self.models.take(rows)
        return Smoothers(models, gather(self.states, self.offsets[rows], SEASON + models["period"]))

    def run(self, values: Floats, begins: Ints, ends: Ints, trace: Records = _NO_TRACE) -> tuple["Smoothers", Records]:
        """The smoothers after each has seen `values[begin:end]`, and the `SUMS` of its errors.

        A `TRACE` beside the values gets every step.
        """
        finals, sums = np.empty_like(self.states), np.empty(len(self), SUMS)
        paths.run(values, begins, ends, self.models, self.offsets, self.states, finals=finals, sums=sums, trace=trace)
        return Smoothers(self.models, finals), sums

    def project(self, horizon: int, sigma2: Floats) -> tuple[Floats, Floats]:
        """Point forecasts and their variances, by row and step."""
        (points, variances), work = np.empty((2, len(self), horizon)), np.empty(3 * horizon)
        paths.project(self.models, self.offsets, self.states, sigma2, points=points, variances=variances, work=work)
        return points, variances

    def simulate(self, innovations: Floats) -> Floats:
        """Turn innovations of shape (row, path, step) into the values that they lead to, in place."""
        season = np.empty(innovations.shape[2] + 1)
        paths.simulate(self.models, self.offsets, self.states, paths=innovations, season=season)
        innovations[np.isnan(innovations)] = 0  # A damped multiplicative trend that turns negative has died out.
        return innovations
