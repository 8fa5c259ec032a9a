"""Scale-free facts about a series, which tell the network what kind of series it has.

Each is shifted and stretched to lie within a few units of zero. Their order is that of the network's inputs.
"""

from fastes.base.arrays import Floats, Record
from fastes.jit.compiling import subroutine
from fastes.jit.exponentials import log
from fastes.jit.lanes import greatest, least, sqrt
from fastes.methods.blend.candidates import TEST_BIAS
from fastes.methods.blend.views import ADDITIVE, LOGS, PLAIN, RATIO, Views

# Where each kind starts.
ERROR_FACTS, SALES_FACTS, SHAPE_FACTS, LEVEL_FACTS, CHANGE_FACTS, ENDING_FACTS, FACTS = 23, 28, 35, 40, 43, 47, 52
RECENT_STEPS, LATE_STEPS, LAST_STEPS = 60, 24, 6
ROUNDING = 1e-12  # Of the mean size. Smaller differences are no part of the data.


@subroutine
def log_ratio(top: float, bottom: float) -> float:
    return least(greatest(log((top + 1e-30) / (bottom + 1e-30)), -5.0), 5.0)


@subroutine
def signed_log(x: float) -> float:
    return least(log(1 + abs(x)), 5.0) * (1 if x > 0 else -1)


@subroutine
def count_and_mean(values: Floats) -> tuple[float, float]:
    """Of those that are known. The count is at least 1."""
    count = total = 0.0
    for value in values:
        if value == value:
            count, total = count + 1, total + value
    return greatest(count, 1.0), total / greatest(count, 1.0)


@subroutine
def state_sales(y: Floats, sold: Floats, weights: Floats, size: float, facts: Floats) -> None:
    """How often it sells, lately and in all, and how much at a time."""
    n, silence, sales, volume, late_zeros, last_zeros, last_sale = len(y), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    longest = known = 0.0
    for t in range(n):
        if weights[t] > 0:
            sale, zero = sold[t] * weights[t], (1 - sold[t]) * weights[t]
            longest, silence = greatest(longest, silence * sale), silence * (1 - sale) + zero
            known, sales, volume = known + weights[t], sales + sale, volume + abs(y[t]) * weights[t]
            last_sale += sale * (abs(y[t]) - last_sale)
            late_zeros += zero * (t >= n - LATE_STEPS)
            last_zeros += zero * (t >= n - LAST_STEPS)
    facts[0] = 2 * late_zeros / least(n, LATE_STEPS)
    facts[1] = 2 * last_zeros / least(n, LAST_STEPS)
    facts[2] = log(1 + silence * sales / (known - silence + 1))  # The sales that are overdue.
    facts[3] = log(1.0 + sales) / 2 - 2
    facts[4] = log_ratio(volume / (sales + 0.1) + 0.05, size + 0.05) / 2
    facts[5] = log_ratio(last_sale + 0.2, size + 0.2) / 2
    facts[6] = log(1 + silence / (longest + 2))  # Against its longest earlier lull.


@subroutine
def state_ending(history: Record, unit: float, facts: Floats) -> None:
    """How odd its last rows are."""
    shift, level = history["shift"], abs(history["odd_level"]) + 0.1
    facts[0] = history["odd_rows"]
    facts[1] = 2 * history["odd_last"]
    facts[2] = signed_log(shift / unit)
    facts[3] = 2 * signed_log(shift / level)
    facts[4] = 2 * greatest(least(shift / level, 0.0), -1.0) ** 2  # How near to zero it fell.


@subroutine
def state_shape(y: Floats, unit: float, facts: Floats) -> None:
    """How the values lie around their mean."""
    (count, mean), squares = count_and_mean(y), ROUNDING**2
    cubes = products = absolute = above = before = 0.0
    for value in y:
        now = value - mean if value == value else 0.0
        squares, cubes, products = squares + now * now, cubes + now * now * now, products + now * before
        absolute, above, before = absolute + abs(now), above + now / (abs(now) + 0.3 * unit), now
    deviation = sqrt(squares / count)
    facts[0] = log_ratio(deviation + 0.02 * unit, unit)
    facts[1] = signed_log(cubes / (squares * deviation))  # Skewness.
    facts[2] = 2 * products / squares  # Autocorrelation.
    facts[3] = 4 * absolute / count / deviation - 3  # Low for heavy tails.
    facts[4] = 3 * above / count


@subroutine
def variance_ratio(z: Floats, mean: float, variance: float, window: int) -> float:
    """In logs: the variance of sums over a window, against that of independent values."""
    total, squares = 0.0, window * variance
    for t in range(len(z)):
        total += z[t] - mean if z[t] == z[t] else 0.0
        if t >= window and z[t - window] == z[t - window]:
            total -= z[t - window] - mean
        squares += total * total
    return log_ratio(squares / len(z), window * variance)


@subroutine
def state_level(z: Floats, facts: Floats) -> None:
    """How far the level has wandered, over short, medium and long spans."""
    (count, mean), squares = count_and_mean(z), 0.0
    for value in z:
        squares += (value - mean) ** 2 if value == value else 0.0
    variance = greatest(squares / count, ROUNDING**2)
    facts[0] = variance_ratio(z, mean, variance, 5)
    facts[1] = variance_ratio(z, mean, variance, 1 + len(z) // 12)
    facts[2] = variance_ratio(z, mean, variance, 1 + len(z) // 3) / 2


@subroutine
def state_changes(z: Floats, facts: Floats) -> None:
    """How steadily it has risen or fallen."""
    count = total = products = late = before = 0.0
    squares, absolute, late_absolute = ROUNDING**2, ROUNDING, ROUNDING
    for t in range(1, len(z)):
        change = z[t] - z[t - 1]
        if change == change:
            count, total, absolute = count + 1, total + change, absolute + abs(change)
            squares, products, before = squares + change * change, products + change * before, change
            late, late_absolute = 0.8 * late + change, 0.8 * late_absolute + abs(change)
    facts[0] = 2 * total / absolute
    facts[1] = 2 * late / late_absolute
    facts[2] = 3 * (products - total * total / greatest(count, 1.0)) / squares  # Autocorrelation.
    facts[3] = signed_log(total / sqrt(squares))


@subroutine
def state_facts(
    history: Record,
    views: Views,
    best: Floats,
    sizes: tuple[float, float, float, float],
    tested: int,
    facts: Floats,
) -> None:
    unit, size, zeros, consensus = sizes
    n, rows, adjusted = history["end"] - history["begin"], views.rows, views.rows[ADDITIVE]
    y, period = views.values[PLAIN, :n], rows[RATIO]["period"]
    facts[0] = log(float(n)) - 4
    facts[1] = log(float(tested)) - 2
    facts[2] = log(float(period)) / 2
    facts[3] = least(n / period, 8.0) / 4 - 1
    facts[4] = 8 / (history["known"] + 3.0)
    facts[5] = 3 * zeros
    facts[6] = history["floored"]
    facts[7] = rows[PLAIN]["period"] != period  # It has several seasons.
    facts[8] = adjusted["suitability"]
    facts[9] = rows[RATIO]["suitability"]
    facts[10] = rows[LOGS]["suitability"]
    facts[11] = log_ratio(unit, size + unit) / 2 + 1
    facts[12] = log_ratio(size + 0.01, 1.0)
    facts[13] = log(1 + sqrt(adjusted["strength"]) / (adjusted["change"] + unit))
    facts[14] = 4 * adjusted["freedom"] / n
    facts[15] = signed_log(adjusted["fitted_slope"] * tested / unit)
    facts[16] = signed_log((history["last"] - consensus) / unit)
    facts[17] = adjusted["lately_jumped"]
    facts[18] = log_ratio(adjusted["change"] + 0.02 * unit, unit)
    facts[19] = 2 * history["older_share"]
    facts[20] = log_ratio(history["older_mean"] + 0.05, 1.05) * history["older_share"] * 2
    facts[21] = signed_log(adjusted["jumped"] / (adjusted["change"] + unit)) / 2
    facts[22] = log_ratio(abs(consensus) + 0.1 * unit, unit) / 2
    for measure in range(TEST_BIAS):
        facts[ERROR_FACTS + measure] = log_ratio(best[measure] + 0.02 * unit, unit)
    state_sales(y, views.sold, views.weights[PLAIN], size, facts[SALES_FACTS:])
    state_shape(y[greatest(n - RECENT_STEPS, 0) :], unit, facts[SHAPE_FACTS:])
    state_level(views.values[ADDITIVE, :n], facts[LEVEL_FACTS:])
    state_changes(views.values[ADDITIVE, :n], facts[CHANGE_FACTS:])
    state_ending(history, unit, facts[ENDING_FACTS:])
