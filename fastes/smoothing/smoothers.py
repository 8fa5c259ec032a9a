"""A smoother is a model with its current state. `Smoothers` runs an array of them over data, forecasts and simulates.

The kernels that do the work follow the class. They take one smoother at a time; see `inner_loops` for many at once.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Records, offsets_of
from fastes.data.runs import gather
from fastes.jit.compiling import jitable, kernel, subroutine
from fastes.jit.lanes import greatest, least
from fastes.smoothing.model import Model, Models, linear_parameters, recursion_season, state_space_parameters
from fastes.smoothing.recursion import ADD, LEVEL, MUL, SEASON, TREND, advance, next_phase, predict, step

ERROR_SUMS = np.dtype(  # Of one smoother, over the values that it has seen.
    [
        ("observed", "f8"),  # The number of values that are not missing.
        ("errors", "f8"),  # The sum of squared one-step errors.
        ("innovations", "f8"),  # The same, but in a model with MUL errors each is divided by its prediction first.
        ("log_fitted", "f8"),  # The sum of the predictions' logs, in a model with MUL errors.
    ]
)
# One step of a smoother: its prediction of a value, and its states after that value.
TRACE = np.dtype([("fitted", "f8"), ("level", "f8"), ("trend", "f8"), ("season", "f8")])
_NO_TRACE = np.empty(0, TRACE)


def state_offsets(periods: Ints) -> Ints:
    """Where each smoother's state starts. States lie end to end, so that one long season does not pad the rest."""
    return offsets_of(SEASON + periods)


@dataclass(frozen=True)
class Smoothers:
    models: Models
    states: Floats  # Row i has `states[offsets[i]:offsets[i + 1]]`.

    @cached_property
    def offsets(self) -> Ints:
        return state_offsets(self.models["period"])

    def __len__(self) -> int:
        return len(self.models)

    def __getitem__(self, rows: Ints) -> "Smoothers":
        """The smoothers in these rows, which must be in rising order."""
        if len(rows) == len(self):
            return self
        models = self.models.take(rows)
        return Smoothers(models, gather(self.states, self.offsets[rows], SEASON + models["period"]))

    def run(self, values: Floats, begins: Ints, ends: Ints, trace: Records = _NO_TRACE) -> tuple["Smoothers", Records]:
        """The smoothers after each has seen its `values[begin:end]`, and their `ERROR_SUMS`.

        If `trace` has a `TRACE` row for each value, every step is recorded in it.
        """
        finals, sums = np.empty_like(self.states), np.empty(len(self), ERROR_SUMS)
        inputs = values, begins, ends, self.models, self.offsets, self.states
        run_smoothers(*inputs, finals=finals, sums=sums, trace=trace)
        return Smoothers(self.models, finals), sums

    def project(self, horizon: int, sigma2: Floats) -> tuple[Floats, Floats]:
        """Point forecasts and their variances, each of shape (row, step). `sigma2` is the innovations' variance."""
        (points, variances), work = np.empty((2, len(self), horizon)), np.empty(3 * horizon)
        project_smoothers(self.models, self.offsets, self.states, sigma2, points=points, variances=variances, work=work)
        return points, variances

    def simulate(self, innovations: Floats) -> Floats:
        """Turn innovations of shape (row, path, step) into the values that they lead to, in place."""
        season = np.empty(innovations.shape[2] + 1)
        simulate_smoothers(self.models, self.offsets, self.states, paths=innovations, season=season)
        innovations[np.isnan(innovations)] = 0  # A damped multiplicative trend that turns negative has died out.
        return innovations


@kernel
def run_smoothers(
    values: Floats,
    begins: Ints,
    ends: Ints,
    models: Models,
    offsets: Ints,
    initials: Floats,
    finals: Floats,
    sums: Records,
    trace: Records,  # One row for each value, or empty.
) -> None:
    """Take each state from `initials` through its values, and write the last one to `finals`."""
    for row in range(len(models)):
        model, initial, final = models[row], initials[offsets[row] :], finals[offsets[row] :]
        trend_kind, season_kind, period = model["trend"], recursion_season(model), model["period"]
        parameters, is_relative = state_space_parameters(model), model["error"] == MUL
        level, trend, season = initial[LEVEL], initial[TREND], final[SEASON:]
        phase = (begins[row] - ends[row]) % period  # So that the state that applies next ends up first.
        for k in range(period):
            season[(phase + k) % period] = initial[SEASON + k]
        observed = errors = innovations = log_fitted = 0.0
        for t in range(begins[row], ends[row]):
            y, seasonal = values[t], season[phase]
            level, trend, seasonal, fitted, error = step(trend_kind, season_kind, y, level, trend, seasonal, parameters)
            season[phase], phase = seasonal, next_phase(phase, period)
            if y == y:
                observed, errors = observed + 1, errors + error * error
                if is_relative:
                    error, log_fitted = error / fitted, log_fitted + np.log(abs(fitted))
                innovations += error * error
            if len(trace):
                now = trace[t]
                now["fitted"], now["level"], now["trend"], now["season"] = fitted, level, trend, seasonal
        final[LEVEL], final[TREND], total = level, trend, sums[row]
        total["observed"], total["errors"] = observed, errors
        total["innovations"], total["log_fitted"] = innovations, log_fitted


@kernel
def project_smoothers(
    models: Models, offsets: Ints, states: Floats, sigma2: Floats, points: Floats, variances: Floats, work: Floats
) -> None:
    """Point forecasts and their variances. A form with no exact variance gets that of the additive model."""
    for row in range(len(models)):
        model, state, variance = models[row], states[offsets[row] :], variances[row]
        level, trend, period, phase = state[LEVEL], state[TREND], model["period"], 0
        for h in range(len(variance)):
            level, trend = advance(model["trend"], level, trend, model["phi"])
            points[row, h] = predict(recursion_season(model), level, state[SEASON + phase])
            phase = next_phase(phase, period)
        parameters = linear_parameters(model)
        if model["season"] == MUL and has_exact_variance(model):
            product_variances(state, period, parameters, sigma2[row], variance)
        else:
            linear_variances(points[row], period, model["error"] == MUL, parameters, sigma2[row], variance, work)
        for h in range(len(variance)):
            variance[h] = greatest(0.0, variance[h])


@jitable
def has_exact_variance(model: Model) -> Any:
    """Whether there is a formula for the variance of this model's forecasts."""
    return (model["trend"] != MUL) & ((model["season"] != MUL) | (model["error"] == MUL))


@subroutine
def linear_variances(
    points: Floats, period: int, relative: bool, parameters: tuple[float, ...], sigma2: float, out: Floats, work: Floats
) -> None:
    """Forecast variances for an additive trend and season.

    They follow from propagating the covariances of the level (l), the trend (b) and each seasonal state (s).
    """
    alpha, beta, gamma, phi = parameters
    ll = lb = bb = 0.0
    phases = least(period, len(points))
    ls, bs, ss = work[:phases], work[phases : 2 * phases], work[2 * phases : 3 * phases]
    work[: 3 * phases] = 0.0
    for h in range(len(points)):
        ll, lb, bb = ll + 2 * phi * lb + phi * phi * bb, phi * (lb + phi * bb), phi * phi * bb
        for k in range(phases if gamma else 0):
            ls[k], bs[k] = ls[k] + phi * bs[k], phi * bs[k]
        k = h % period
        state_variance = ll + 2 * ls[k] + ss[k]
        noise = sigma2 * (points[h] * points[h] + state_variance) if relative else sigma2
        out[h] = state_variance + noise
        ll, lb, bb = ll + alpha * alpha * noise, lb + alpha * beta * noise, bb + beta * beta * noise
        ls[k] += alpha * gamma * noise
        bs[k] += beta * gamma * noise
        ss[k] += gamma * gamma * noise


@subroutine
def product_variances(state: Floats, period: int, parameters: tuple[float, ...], sigma2: float, out: Floats) -> None:
    """Forecast variances for relative errors and a multiplicative season.

    For each phase, they follow from propagating the mean and covariance of (l s, b s). A step multiplies (l, b) by
    F + G e, and at the phase's own turn multiplies s by 1 + gamma e. (Hyndman, Koehler, Ord and Snyder, 2008, call
    this class 3.) ll, lb and bb are covariances; lq, lb_raw and bb_raw are second moments about zero.
    """
    alpha, beta, gamma, phi = parameters
    for phase in range(min(period, len(out))):
        level, trend = state[LEVEL] * state[SEASON + phase], state[TREND] * state[SEASON + phase]
        ll = lb = bb = 0.0
        for h in range(len(out)):
            level, trend = advance(ADD, level, trend, phi)
            ll, lb, bb = ll + 2 * phi * lb + phi * phi * bb, phi * (lb + phi * bb), phi * phi * bb
            g = 0.0
            if h % period == phase:
                out[h], g = ll + sigma2 * (ll + level * level), gamma
            lq, lb_raw, bb_raw = ll + level * level, lb + level * trend, bb + trend * trend
            own, cross, shock = g * g * sigma2, 2 * g * sigma2, sigma2 * (1 + 3 * g * g * sigma2) * lq
            shift_l, shift_b = g * sigma2 * alpha * level, g * sigma2 * beta * level
            ll += own * lq + 2 * cross * alpha * lq + alpha * alpha * shock - shift_l * (2 * level + shift_l)
            lb += own * lb_raw + cross * (beta * lq + alpha * lb_raw) + alpha * beta * shock
            lb -= shift_l * trend + shift_b * (level + shift_l)
            bb += own * bb_raw + 2 * cross * beta * lb_raw + beta * beta * shock - shift_b * (2 * trend + shift_b)
            level, trend = level + shift_l, trend + shift_b


@kernel
def simulate_smoothers(models: Models, offsets: Ints, states: Floats, paths: Floats, season: Floats) -> None:
    """Replace the innovations in `paths[row, path]` with the values that they lead to."""
    for row in range(len(models)):
        model, state = models[row], states[offsets[row] :]
        trend_kind, season_kind, period = model["trend"], recursion_season(model), model["period"]
        parameters, is_relative, phi = state_space_parameters(model), model["error"] == MUL, model["phi"]
        for path in paths[row]:
            level, trend, phase = state[LEVEL], state[TREND], 0
            for h in range(len(path)):
                seasonal = state[SEASON + h] if h < period else season[phase]
                point = predict(season_kind, advance(trend_kind, level, trend, phi)[0], seasonal)
                y = path[h] = point * (1 + path[h]) if is_relative else point + path[h]
                level, trend, season[phase], _, _ = step(trend_kind, season_kind, y, level, trend, seasonal, parameters)
                phase = next_phase(phase, period)
