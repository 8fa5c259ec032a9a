"""One model per row, on floats: run it over a series, project it ahead with its variances, or simulate it.

A row of `forms` is the kind of trend, the kind of season, the period, and whether errors are relative.
A row of `rates` is alpha, beta, gamma, phi in the state-space convention.
States lie end to end, each from its entry in `places`.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel, shared
from fastes.jit.lanes import least
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND, WINTERS, advance, next_phase, predict, step

OBSERVED, SQUARES, SCALED_SQUARES, LOG_FITTED = range(4)  # The sums that a run leaves; scaled as the errors are.


@kernel
def run(
    values: Floats,
    begins: Ints,
    ends: Ints,
    forms: Ints,
    rates: Floats,
    places: Ints,
    starts: Floats,
    finals: Floats,
    sums: Floats,
    trace: Floats,
) -> None:
    """Unless `trace` is empty, its rows get each step's prediction and its new level, trend and seasonal state."""
    for row in range(len(forms)):
        trend_kind, season_kind, period, relative = forms[row, 0], forms[row, 1], forms[row, 2], forms[row, 3]
        start, final = starts[places[row] :], finals[places[row] :]
        own, season = (rates[row, 0], rates[row, 1], rates[row, 2], rates[row, 3]), final[SEASON:]
        level, trend = start[LEVEL], start[TREND]
        phase = (begins[row] - ends[row]) % period  # So that the pass ends with the next state first.
        for k in range(period):
            season[(phase + k) % period] = start[SEASON + k]
        observed = squares = scaled = log_fitted = 0.0
        for t in range(begins[row], ends[row]):
            y = values[t]
            level, trend, seasonal, fitted, error = step(trend_kind, season_kind, y, level, trend, season[phase], own)
            season[phase], phase = seasonal, next_phase(phase, period)
            if y == y:
                observed, squares = observed + 1, squares + error * error
                if relative:
                    error, log_fitted = error / fitted, log_fitted + np.log(abs(fitted))
                scaled += error * error
            if trace.size:
                trace[0, t], trace[1, t], trace[2, t], trace[3, t] = fitted, level, trend, seasonal
        final[LEVEL], final[TREND] = level, trend
        sums[row, OBSERVED], sums[row, SQUARES] = observed, squares
        sums[row, SCALED_SQUARES], sums[row, LOG_FITTED] = scaled, log_fitted


@shared
def linear_variances(
    points: Floats, period: int, relative: int, rates: tuple[float, ...], sigma2: float, out: Floats, work: Floats
) -> None:
    """Without a multiplicative part, carry the covariances of the level (l), trend (b) and seasonal states (s)."""
    alpha, beta, gamma, phi = rates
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
def product_variances(state: Floats, period: int, rates: tuple[float, ...], sigma2: float, out: Floats) -> None:
    """With relative errors and a multiplicative season, carry the mean and covariance of (l s, b s) for each phase.

    A step multiplies (l, b) by F + G e, and at the phase's own turn multiplies s by 1 + gamma e. (Hyndman, Koehler,
    Ord and Snyder, 2008, call this class 3.)
    """
    alpha, beta, gamma, phi = rates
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
def project(
    forms: Ints,
    rates: Floats,
    places: Ints,
    states: Floats,
    sigma2: Floats,
    points: Floats,
    variances: Floats,
    work: Floats,
) -> None:
    """Point forecasts, and their variances. A form with no formula gets that of its additive twin."""
    for row in range(len(forms)):
        trend_kind, season_kind, period, relative = forms[row, 0], forms[row, 1], forms[row, 2], forms[row, 3]
        alpha, beta, gamma, phi = rates[row, 0], rates[row, 1], rates[row, 2], rates[row, 3]
        state = states[places[row] :]
        level, trend, phase = state[LEVEL], state[TREND], 0
        for h in range(points.shape[1]):
            level, trend = advance(trend_kind, level, trend, phi)
            points[row, h], phase = predict(season_kind, level, state[SEASON + phase]), next_phase(phase, period)
        gamma = 0.0 if season_kind == NONE else gamma * (1 - alpha) if season_kind == WINTERS else gamma
        own = alpha, 0.0 if trend_kind == NONE else beta, gamma, phi
        if trend_kind != MUL and season_kind >= MUL and relative:
            product_variances(state, period, own, sigma2[row], variances[row])
        else:
            linear_variances(points[row], period, relative, own, sigma2[row], variances[row], work)


@kernel
def simulate(forms: Ints, rates: Floats, places: Ints, states: Floats, paths: Floats, season: Floats) -> None:
    """`paths[row, path]` holds errors, and gets the values that they lead to."""
    for row in range(len(forms)):
        trend_kind, season_kind, period, relative = forms[row, 0], forms[row, 1], forms[row, 2], forms[row, 3]
        own = rates[row, 0], rates[row, 1], rates[row, 2], rates[row, 3]
        state = states[places[row] :]
        for path in paths[row]:
            level, trend, phase = state[LEVEL], state[TREND], 0
            for h in range(len(path)):
                seasonal = state[SEASON + h] if h < period else season[phase]
                point = predict(season_kind, advance(trend_kind, level, trend, own[3])[0], seasonal)
                path[h] = point * (1 + path[h]) if relative else point + path[h]
                level, trend, season[phase], _, _ = step(trend_kind, season_kind, path[h], level, trend, seasonal, own)
                phase = next_phase(phase, period)
