"""Scale-free facts about a series, which tell the network what kind of series it has.

Each is shifted and stretched to lie within a few units of zero. Their order is that of the network's inputs.
"""

from fastes.base.arrays import Floats, Record
from fastes.jit.compiling import subroutine
from fastes.jit.exponentials import log
from fastes.jit.lanes import greatest, least, sqrt
from fastes.methods.blend.candidates import TEST_BIAS
from fastes.methods.blend.views import ADDITIVE, LOGS, PLAIN, RATIO, Views

ERROR_FACTS, SALES_FACTS, SHAPE_FACTS, LEVEL_FACTS, CHANGE_FACTS = 19, 24, 30, 35, 38  # Where each kind starts.
FACTS = 42
ZEROS, LAST_ZEROS, OVERDUE = 5, SALES_FACTS + 1, SALES_FACTS + 2
MEDIUM_WANDER, LONG_WANDER = LEVEL_FACTS + 1, LEVEL_FACTS + 2
RECENT_STEPS, LATE_STEPS, LAST_STEPS = 60, 24, 6


@subroutine
def log_ratio(top: float, bottom: float) -> float:
    return least(greatest(log((top + 1e-30) / (bottom + 1e-30)), -5.0), 5.0)


@subroutine
def signed_log(x: float) -> float:
    return least(log(1 + abs(x)), 5.0) * (1 if x > 0 else -1)


@subroutine
def state_sales(y: Floats, size: float, facts: Floats) -> None:
    """How often it sells, lately and in all, and in how fine units."""
    n, smallest_sale, last_sale = len(y), 1e30, 0.0
    silence = sales = late_zeros = last_zeros = 0
    for t in range(n):
        sold, silent = abs(y[t]) > 0, y[t] == 0
        sales += sold
        silence = 0 if sold else silence + silent
        last_sale = y[t] if sold else last_sale
        smallest_sale = least(abs(y[t]), smallest_sale) if sold else smallest_sale
        late_zeros += silent & (t >= n - LATE_STEPS)
        last_zeros += silent & (t >= n - LAST_STEPS)
    facts[0] = 2 * late_zeros / least(n, LATE_STEPS)
    facts[1] = 2 * last_zeros / least(n, LAST_STEPS)
    facts[2] = log(1 + silence * sales / (n - silence + 1))  # The sales that are overdue.
    facts[3] = log(1.0 + sales) / 2 - 2
    facts[4] = log_ratio(smallest_sale, size + 0.1) / 2
    facts[5] = log_ratio(abs(last_sale) + 0.05, size + 0.05) / 2


@subroutine
def state_shape(y: Floats, unit: float, facts: Floats) -> None:
    """How the values lie around their mean."""
    count = total = 0.0
    for value in y:
        if value == value:
            count, total = count + 1, total + value
    count = greatest(count, 1.0)
    mean, squares = total / count, 1e-24
    cubes = products = absolute = above = before = 0.0
    for value in y:
        now = value - mean if value == value else 0.0
        squares, cubes, products = squares + now * now, cubes + now * now * now, products + now * before
        absolute, above, before = absolute + abs(now), above + (now > 1e-12), now
    deviation = sqrt(squares / count)
    facts[0] = log_ratio(deviation + 0.02 * unit, unit)
    facts[1] = signed_log(cubes / (squares * deviation))  # Skewness.
    facts[2] = 2 * products / squares  # Autocorrelation.
    facts[3] = 4 * absolute / count / deviation - 3  # Low for heavy tails.
    facts[4] = 4 * above / count - 2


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
    count = total = squares = 0.0
    for value in z:
        if value == value:
            count, total, squares = count + 1, total + value, squares + value * value
    mean = total / greatest(count, 1.0)
    variance = greatest(squares / greatest(count, 1.0) - mean * mean, 1e-10)
    facts[0] = variance_ratio(z, mean, variance, 5)
    facts[1] = variance_ratio(z, mean, variance, 1 + len(z) // 12)
    facts[2] = variance_ratio(z, mean, variance, 1 + len(z) // 3) / 2


@subroutine
def state_changes(z: Floats, facts: Floats) -> None:
    """How steadily it has risen or fallen."""
    count = total = products = late = before = 0.0
    squares = absolute = late_absolute = 1e-10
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
    y: Floats,
    history: Record,
    views: Views,
    best: Floats,
    sizes: tuple[float, float, float, float],
    horizon: int,
    facts: Floats,
) -> None:
    unit, size, zeros, consensus = sizes
    n, rows, adjusted = len(y), views.rows, views.rows[ADDITIVE]
    period = greatest(rows[RATIO]["period"], rows[PLAIN]["period"])
    facts[0] = log(float(n)) - 4
    facts[1] = log(float(horizon)) - 2
    facts[2] = log(float(period)) / 2
    facts[3] = least(n / period, 8.0) / 4 - 1
    facts[4] = 8 / (history["known"] + 3.0)
    facts[ZEROS] = 3 * zeros
    facts[6] = history["floored"]
    facts[7] = rows[PLAIN]["period"] != period  # It has several seasons.
    facts[8] = adjusted["period"] > 0
    facts[9] = rows[RATIO]["period"] > 0
    facts[10] = rows[LOGS]["period"] > 0
    facts[11] = log_ratio(unit, size + unit) / 2 + 1
    facts[12] = log_ratio(size + 0.01, 1.0)
    facts[13] = log(1 + sqrt(adjusted["strength"]) / (adjusted["change"] + unit))
    facts[14] = 4 * adjusted["freedom"] / n
    facts[15] = signed_log(adjusted["fitted_slope"] * horizon / unit)
    facts[16] = signed_log((history["last"] - consensus) / unit)
    facts[17] = 3 / (2.0 + n - adjusted["last_jump"]) if adjusted["last_jump"] else -0.1
    facts[18] = log_ratio(adjusted["change"] + 0.02 * unit, unit)
    for measure in range(TEST_BIAS):
        facts[ERROR_FACTS + measure] = log_ratio(best[measure] + 0.02 * unit, unit)
    state_sales(y, size, facts[SALES_FACTS:])
    state_shape(y[greatest(n - RECENT_STEPS, 0) :], unit, facts[SHAPE_FACTS:])
    state_level(views.values[ADDITIVE, :n], facts[LEVEL_FACTS:])
    state_changes(views.values[ADDITIVE, :n], facts[CHANGE_FACTS:])


@subroutine
def is_steady_slow_mover(facts: Floats, known: int) -> bool:
    """A long history, four fifths of it zeros, with no more ups and downs, silence or late sales than chance gives."""
    is_slow = known >= 100 and facts[ZEROS] >= 3 * 0.8
    is_level = facts[MEDIUM_WANDER] < log(1.8) and facts[LONG_WANDER] < log(2.5) / 2
    has_woken = facts[LAST_ZEROS] < 2 * 1.5 / LAST_STEPS  # At most one of its last steps had no sale.
    return is_slow and is_level and not has_woken and facts[OVERDUE] < log(1 + 4.0)
