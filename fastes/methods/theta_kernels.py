"""The kernel of the Theta method: simple exponential smoothing with drift, on the seasonally adjusted series.

The drift is half the slope of a line through the history.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.jit.compiling import kernel, subroutine
from fastes.results.autocorrelations import centre, lagged_products
from fastes.smoothing.decomposition import centred_average, has_two_seasons, seasonal_indices
from fastes.smoothing.recursion import ADD, NONE, step

LOWEST_ALPHA, HIGHEST_ALPHA = 0.1, 0.99
GRID, HALVINGS = 8, 10  # Alpha is the best of a grid, whose spacing is then halved around it.
CRITICAL_Z = 1.6448536269514722  # Of a two-sided test at 10%.
SMALLEST_INDEX = 0.01  # A season with a smaller multiplicative index is taken as additive.
THETA = np.dtype(
    [
        ("period", "i8"),  # 1 if no season is used.
        ("multiplicative", "?"),
        ("alpha", "f8"),
        ("drift", "f8"),
        ("level", "f8"),  # After the last value.
        ("sigma2", "f8"),
    ],
    align=True,
)


@kernel
def fit_theta(
    values: Floats, offsets: Ints, periods: Ints, thetas: Records, indices: Floats, fitted: Floats, work: Floats
) -> None:
    """Fill in the `THETA` of each series. Its seasonal indices go in `indices`, starting at the series' offset."""
    for series in range(len(thetas)):
        begin, end, period, theta = offsets[series], offsets[series + 1], periods[series], thetas[series]
        if begin == end:
            continue
        y, adjusted, multiplicative = values[begin:end], work[: end - begin], False
        season = indices[begin:end]
        if has_two_seasons(len(y), period) and is_seasonal(y, period, adjusted, season[:period]):
            centred_average(y, period, adjusted)
            multiplicative = all_above(y, 0.0)
            seasonal_indices(y, adjusted, period, multiplicative, season)
            if multiplicative and not all_above(season[:period], SMALLEST_INDEX):
                multiplicative = False
                seasonal_indices(y, adjusted, period, multiplicative, season)
        else:
            period, season[0] = 1, 0.0
        for t in range(len(y)):
            adjusted[t] = y[t] / season[t % period] if multiplicative else y[t] - season[t % period]

        drift = fit_slope(adjusted) / 2
        alpha = best_alpha(adjusted, drift)
        _, level = fit_initial_level(adjusted, alpha, drift)
        count = squares = 0.0
        for t in range(len(y)):
            level, _, _, base, error = step(ADD, NONE, adjusted[t], level, drift, 0.0, (alpha, 0.0, 0.0, 1.0))
            fitted[begin + t] = base * season[t % period] if multiplicative else base + season[t % period]
            if error == error:
                count, squares = count + 1, squares + error * error
        freedom = count - 2 - period  # Less the level, drift, alpha and the free seasonal indices.
        theta["period"], theta["multiplicative"], theta["alpha"], theta["drift"] = period, multiplicative, alpha, drift
        theta["level"], theta["sigma2"] = level, squares / freedom if freedom > 1 else squares


@subroutine
def is_seasonal(y: Floats, period: int, centred: Floats, products: Floats) -> bool:
    """Whether the autocorrelation at a lag of one period is significant, by Bartlett's standard error."""
    count, squares = centre(y, centred)
    lagged_products(centred, products)
    earlier = 0.0
    for lag in range(period - 1):
        earlier += (products[lag] / squares) * (products[lag] / squares)
    return abs(products[period - 1] / squares) > CRITICAL_Z * np.sqrt((1 + 2 * earlier) / count)


@subroutine
def all_above(values: Floats, bound: float) -> bool:
    """Whether every value that is not missing exceeds the bound."""
    t = 0
    while t < len(values) and not values[t] <= bound:
        t += 1
    return t == len(values)


@subroutine
def fit_slope(y: Floats) -> float:
    """The slope of the least-squares line through the known values."""
    count = times = squares = total = products = 0.0
    for t in range(len(y)):
        if y[t] == y[t]:
            count, times, squares = count + 1, times + t, squares + t * t
            total, products = total + (y[t] - y[0]), products + t * (y[t] - y[0])
    return (products - times * total / count) / (squares - times * times / count) if count > 1 else 0.0


@subroutine
def best_alpha(y: Floats, drift: float) -> float:
    spacing = (HIGHEST_ALPHA - LOWEST_ALPHA) / GRID
    best, lowest, low, high = LOWEST_ALPHA, np.inf, LOWEST_ALPHA, HIGHEST_ALPHA
    for halving in range(1 + HALVINGS):
        count = 2 if halving else GRID + 1
        for k in range(count):
            alpha = low + (high - low) * k / (count - 1)
            if LOWEST_ALPHA <= alpha <= HIGHEST_ALPHA + 1e-12:
                squares, _ = fit_initial_level(y, alpha, drift)
                if squares < lowest:
                    best, lowest = alpha, squares
        spacing /= 2
        low, high = best - spacing, best + spacing
    return best


@subroutine
def fit_initial_level(y: Floats, alpha: float, drift: float) -> tuple[float, float]:
    """The least sum of squared errors, and the initial level that gives it. Errors are linear in that level."""
    level, kept = y[0] - drift, 1.0  # `kept` is the initial level's weight in the prediction.
    squares = products = weights = 0.0
    for value in y:
        level, _, _, _, error = step(ADD, NONE, value, level, drift, 0.0, (alpha, 0.0, 0.0, 1.0))
        if value == value:
            squares, products, weights = squares + error * error, products + error * kept, weights + kept * kept
            kept = kept * (1 - alpha) if kept > 1e-30 else 0.0  # Subnormal numbers are slow.
    return squares - products * products / weights, y[0] - drift + products / weights
