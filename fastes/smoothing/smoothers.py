"""Smoothers: one model per row, in the kernels' terms, with a state. They run over data, forecast and simulate."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.runs import gather
from fastes.smoothing import paths
from fastes.smoothing.initial import state_places
from fastes.smoothing.model import kernel_terms
from fastes.smoothing.recursion import MUL, NONE, SEASON, to_state_space

SIMULATED_PATHS = 5000  # Puts a 95% bound within about 2% of its distance from the forecast.
SIMULATED_AT_ONCE = 4_000_000


def as_forms(trends: Ints, seasons: Ints, periods: Ints, relative: Mask, convention: Ints | int) -> Ints:
    """The `forms` table of `kernels.paths`."""
    forms = np.empty((len(periods), 4), np.int64)
    forms[:, 0], forms[:, 1], forms[:, 3] = trends, kernel_terms(convention, seasons)[0], relative
    forms[:, 2] = np.where(seasons == NONE, 1, periods)
    return forms


def as_rates(parameters: Floats, seasons: Ints, convention: Ints | int) -> Floats:
    """The `rates` table of `kernels.paths`, from alpha, beta, gamma and phi, which are NaN where a model lacks them."""
    alpha, beta, gamma, phi = np.where(np.isnan(parameters), [np.nan, 0, 0, 1], parameters).T
    return np.column_stack([alpha, *to_state_space(alpha, beta, gamma, *kernel_terms(convention, seasons)[1:]), phi])


def tail_shares(levels: list[float]) -> list[float]:
    """The quantiles of the lower and upper bound of each level in turn."""
    return [0.5 + side * level / 200 for level in levels for side in (-1, 1)]


@np.errstate(invalid="ignore", over="ignore")
def normal_bands(points: Floats, deviations: Floats, levels: list[float]) -> Floats:
    """Bands: the point forecasts, then the lower and upper bounds of each level, stacked on a first axis."""
    return np.stack([points, *(points + NormalDist().inv_cdf(share) * deviations for share in tail_shares(levels))])


@dataclass(frozen=True)
class Smoothers:
    forms: Ints
    rates: Floats
    states: Floats  # End to end.

    @cached_property
    def places(self) -> Ints:
        return state_places(self.forms[:, 2])

    def __len__(self) -> int:
        return len(self.forms)

    def __getitem__(self, rows: Ints | slice) -> "Smoothers":
        return Smoothers(
            self.forms[rows],
            self.rates[rows],
            gather(self.states, self.places[:-1][rows], SEASON + self.forms[rows, 2]),
        )

    def run(self, values: Floats, begins: Ints, ends: Ints, trace: Floats | None = None) -> tuple["Smoothers", Floats]:
        """The smoothers after each has seen `values[begin:end]`, and the sums of `kernels.paths`."""
        finals, sums = np.zeros_like(self.states), np.empty((len(self), 4))
        trace = np.empty((4, 0)) if trace is None else trace
        paths.run(
            values,
            begins,
            ends,
            self.forms,
            self.rates,
            self.places,
            self.states,
            finals=finals,
            sums=sums,
            trace=trace,
        )
        return replace(self, states=finals), sums

    def project(self, horizon: int, sigma2: Floats) -> tuple[Floats, Floats]:
        """Point forecasts and their variances, by row and step."""
        (points, variances), work = np.empty((2, len(self), horizon)), np.empty(3 * horizon)
        paths.project(
            self.forms, self.rates, self.places, self.states, sigma2, points=points, variances=variances, work=work
        )
        return points, np.maximum(variances, 0)

    def bands(self, horizon: int, levels: list[float], sigma2: Floats) -> Floats:
        """Forecasts and intervals (see `normal_bands`): by formula where there is one, else by seeded simulation."""
        points, variances = self.project(horizon, sigma2)
        bands = normal_bands(points, np.sqrt(variances), levels)
        trends, seasons, _, relative = self.forms.T
        if levels and len(rows := np.flatnonzero((trends == MUL) | (seasons >= MUL) & (relative == 0))):
            bands[1:, rows] = self[rows]._simulated_bounds(horizon, tail_shares(levels), np.sqrt(sigma2[rows]))
        return bands

    def simulate(self, errors: Floats) -> Floats:
        """Turn errors of shape (row, path, step) into the values that they lead to, in place."""
        paths.simulate(
            self.forms, self.rates, self.places, self.states, paths=errors, season=np.empty(errors.shape[2] + 1)
        )
        errors[np.isnan(errors)] = 0  # A damped multiplicative trend that turns negative has died out.
        return errors

    def _simulated_bounds(self, horizon: int, shares: list[float], sigma: Floats) -> Floats:
        """Every row gets the same draws, so that its bounds do not depend on its neighbours."""
        count = min(SIMULATED_PATHS, 10 * SIMULATED_AT_ONCE // horizon)
        draws = np.random.default_rng(0).standard_normal((horizon, count // 2)).T
        draws = np.ascontiguousarray(np.concatenate([draws, -draws]))
        bounds, at_once = np.empty((len(shares), len(self), horizon)), max(1, SIMULATED_AT_ONCE // draws.size)
        for first in range(0, len(self), at_once):
            rows = slice(first, first + at_once)
            futures = self[rows].simulate(sigma[rows, None, None] * draws)
            bounds[:, rows] = np.quantile(np.nan_to_num(futures, copy=False), shares, axis=1)
        return bounds
