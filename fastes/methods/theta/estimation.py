"""Theta as simple smoothing with a drift of half the history's slope, on the seasonally adjusted series."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.jit.compiling import kernel, shared
from fastes.results.autocorrelations import centre, lagged_products
from fastes.smoothing.decomposition import centred_average, seasonal_indices
from fastes.smoothing.recursion import ADD, NONE, step
from fastes.smoothing.seasons import holds_season

LOWEST_ALPHA, HIGHEST_ALPHA = 0.1, 0.99
GRID, HALVINGS = 8, 10  # Alpha is the best of a grid, whose spacing is then halved around it.
SEASONAL_SCORE = 1.6448536269514722  # Of a two-sided test at 10%.
SMALLEST_INDEX = 0.01  # A season with a smaller one is taken as additive.
THETA = np.dtype(
    [
        ("period", "i8"),  # 1 if no season is used.
        ("multiplies", "?"),
        ("alpha", "f8"),
        ("drift", "f8"),
        ("level", "f8"),  # After the last value.
        ("sigma2", "f8"),
    ],
    align=True,
)


@shared
def is_seasonal(y: Floats, period: int, centred: Floats, products: Floats) -> bool:
    """Whether the autocorrelation one season apart stands out, by Bartlett's standard error."""
    count, squares = centre(y, centred)
    lagged_products(centred, products)
    earlier = 0.0
    for lag in range(period - 1):
        earlier += (products[lag] / squares) * (products[lag] / squares)
    return abs(products[period - 1] / squares) > SEASONAL_SCORE * np.sqrt((1 + 2 * earlier) / count)


@shared
def all_above(values: Floats, bound: float) -> bool:
    """Missing values aside."""
    t = 0
    while t < len(values) and not values[t] <= bound:
        t += 1
    return t == len(values)


@shared
def slope(y: Floats) -> float:
    """Of the least-squares line through the known values."""
    count = times = squares = total = products = 0.0
    for t in range(len(y)):
        if y[t] == y[t]:
            count, times, squares = count + 1, times + t, squares + t * t
            total, products = total + (y[t] - y[0]), products + t * (y[t] - y[0])
    return (products - times * total / count) / (squares - times * times / count) if count > 1 else 0.0


@shared
def least_squares(y: Floats, alpha: float, drift: float) -> tuple[float, float]:
    """The least sum of squared errors, and the initial level that gives it. The errors are linear in that level."""
    level, kept = y[0] - drift, 1.0  # `kept` is the initial level's part in the prediction.
    squares = products = weights = 0.0
    for value in y:
        level, _, _, _, error = step(ADD, NONE, value, level, drift, 0.0, (alpha, 0.0, 0.0, 1.0))
        if value == value:
            squares, products, weights = squares + error * error, products + error * kept, weights + kept * kept
            kept = kept * (1 - alpha) if kept > 1e-30 else 0.0  # Subnormal numbers are slow.
    return squares - products * products / weights, y[0] - drift + products / weights


@shared
def best_alpha(y: Floats, drift: float) -> float:
    spacing = (HIGHEST_ALPHA - LOWEST_ALPHA) / GRID
    best, least, low, high = LOWEST_ALPHA, np.inf, LOWEST_ALPHA, HIGHEST_ALPHA
    for turn in range(1 + HALVINGS):
        count = 2 if turn else GRID + 1
        for k in range(count):
            alpha = low + (high - low) * k / (count - 1)
            if LOWEST_ALPHA <= alpha <= HIGHEST_ALPHA + 1e-12:
                squares, _ = least_squares(y, alpha, drift)
                if squares < least:
                    best, least = alpha, squares
        spacing /= 2
        low, high = best - spacing, best + spacing
    return best


@kernel
def fit_theta(
    values: Floats, offsets: Ints, periods: Ints, thetas: Records, indices: Floats, fitted: Floats, work: Floats
) -> None:
    """`indices` lies beside the values: each series' seasonal indices start at its offset."""
    for series in range(len(thetas)):
        begin, end, period, theta = offsets[series], offsets[series + 1], periods[series], thetas[series]
        if begin == end:
            continue
        y, adjusted, multiplies = values[begin:end], work[: end - begin], False
        season = indices[begin:end]
        if holds_season(len(y), period) and is_seasonal(y, period, adjusted, season[:period]):
            centred_average(y, period, adjusted)
            multiplies = all_above(y, 0.0)
            seasonal_indices(y, adjusted, period, multiplies, season)
            if multiplies and not all_above(season[:period], SMALLEST_INDEX):
                multiplies = False
                seasonal_indices(y, adjusted, period, multiplies, season)
        else:
            period, season[0] = 1, 0.0
        for t in range(len(y)):
            adjusted[t] = y[t] / season[t % period] if multiplies else y[t] - season[t % period]

        drift = slope(adjusted) / 2
        alpha = best_alpha(adjusted, drift)
        _, level = least_squares(adjusted, alpha, drift)
        count = squares = 0.0
        for t in range(len(y)):
            level, _, _, base, error = step(ADD, NONE, adjusted[t], level, drift, 0.0, (alpha, 0.0, 0.0, 1.0))
            fitted[begin + t] = base * season[t % period] if multiplies else base + season[t % period]
            if error == error:
                count, squares = count + 1, squares + error * error
        freedom = count - 2 - period  # Less the level, drift, alpha and the free seasonal indices.
        theta["period"], theta["multiplies"], theta["alpha"], theta["drift"] = period, multiplies, alpha, drift
        theta["level"], theta["sigma2"] = level, squares / freedom if freedom > 1 else squares
