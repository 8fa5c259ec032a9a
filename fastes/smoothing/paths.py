"""One `MODEL` per row, on floats: run it over a series, project it ahead with its variances, or simulate it.

States lie end to end, each from its entry in `offsets`.
"""

from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.jit.compiling import everywhere, kernel, shared
from fastes.jit.lanes import greatest, least
from fastes.smoothing.model import Model, Models, linear_parameters, recursion_season, state_space_parameters
from fastes.smoothing.recursion import ADD, LEVEL, MUL, SEASON, TREND, advance, next_phase, predict, step

SUMS = np.dtype(
    [
        ("observed", "f8"),
        ("errors", "f8"),  # Squared.
        ("innovations", "f8"),  # Squared. They are the errors, or for a MUL error those over the prediction.
        ("log_fitted", "f8"),  # For a MUL error.
    ]
)
TRACE = np.dtype([("fitted", "f8"), ("level", "f8"), ("trend", "f8"), ("season", "f8")])  # The states after a value.


@kernel
def run(
    values: Floats,
    begins: Ints,
    ends: Ints,
    models: Models,
    offsets: Ints,
    initials: Floats,
    finals: Floats,
    sums: Records,
    trace: Records,  # Beside the values, or empty.
) -> None:
    for row in range(len(models)):
        model, initial, final = models[row], initials[offsets[row] :], finals[offsets[row] :]
        trend_kind, season_kind, period = model["trend"], recursion_season(model), model["period"]
        parameters, is_relative = state_space_parameters(model), model["error"] == MUL
        level, trend, season = initial[LEVEL], initial[TREND], final[SEASON:]
        phase = (begins[row] - ends[row]) % period  # So that the pass ends with the next state first.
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


@shared
def linear_variances(
    points: Floats, period: int, relative: bool, parameters: tuple[float, ...], sigma2: float, out: Floats, work: Floats
) -> None:
    """Without a multiplicative part, carry the covariances of the level (l), trend (b) and seasonal states (s)."""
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
        unknown = ll + 2 * ls[k] + ss[k]
        noise = sigma2 * (points[h] * points[h] + unknown) if relative else sigma2
        out[h] = unknown + noise
        ll, lb, bb = ll + alpha * alpha * noise, lb + alpha * beta * noise, bb + beta * beta * noise
        ls[k] += alpha * gamma * noise
        bs[k] += beta * gamma * noise
        ss[k] += gamma * gamma * noise


@shared
def product_variances(state: Floats, period: int, parameters: tuple[float, ...], sigma2: float, out: Floats) -> None:
    """With relative errors and a multiplicative season, carry the mean and covariance of (l s, b s) for each phase.

    A step multiplies (l, b) by F + G e, and at the phase's own turn multiplies s by 1 + gamma e. (Hyndman, Koehler,
    Ord and Snyder, 2008, call this class 3.) ll, lb and bb are covariances, and lq and those marked raw are
    second moments about zero.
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


@everywhere
def has_exact_variance(model: Model) -> Any:
    return (model["trend"] != MUL) & ((model["season"] != MUL) | (model["error"] == MUL))


@kernel
def project(
    models: Models, offsets: Ints, states: Floats, sigma2: Floats, points: Floats, variances: Floats, work: Floats
) -> None:
    """Point forecasts, and their variances. A form with no formula gets that of its additive twin."""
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


@kernel
def simulate(models: Models, offsets: Ints, states: Floats, paths: Floats, season: Floats) -> None:
    """`paths[row, path]` holds innovations, and gets the values that they lead to."""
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
