"""Scale-free facts about a series, which tell the network what kind of series it has."""

from fastes.base.arrays import Floats, Record, Records
from fastes.jit.compiling import shared
from fastes.jit.exponentials import log
from fastes.jit.lanes import greatest, least, root
from fastes.methods.blend.candidates import TEST_BIAS
from fastes.methods.blend.views import ADDITIVE, LOGS, PLAIN, RATIO

FACTS = 35
RECENT_STEPS = 60


@shared
def log_ratio(top: float, bottom: float) -> float:
    return least(greatest(log((top + 1e-30) / (bottom + 1e-30)), -5.0), 5.0)


@shared
def signed_log(x: float) -> float:
    return least(log(1 + abs(x)), 5.0) * (1 if x > 0 else -1)


@shared
def state_sales(y: Floats, size: float, facts: Floats) -> None:
    """How often it sells, lately and in all, and in how fine units."""
    silence, sales, late_zeros, very_late_zeros, smallest, last = 0, 0, 0, 0, 1e30, 0.0
    for t in range(len(y)):
        sold, silent = abs(y[t]) > 0, y[t] == 0
        silence, sales, last = 0 if sold else silence + silent, sales + sold, y[t] if sold else last
        smallest = least(abs(y[t]), smallest) if sold else smallest
        late_zeros, very_late_zeros = (
            late_zeros + (silent & (t >= len(y) - 24)),
            very_late_zeros + (silent & (t >= len(y) - 6)),
        )
    facts[0], facts[1] = 2 * late_zeros / least(len(y), 24), 2 * very_late_zeros / least(len(y), 6)
    facts[2], facts[3] = log(1 + silence * sales / (len(y) - silence + 1)), log(1.0 + sales) / 2 - 2
    facts[4], facts[5] = log_ratio(smallest, size + 0.1) / 2, log_ratio(abs(last) + 0.05, size + 0.05) / 2


@shared
def state_shape(y: Floats, unit: float, facts: Floats) -> None:
    """The spread, skew and persistence of the recent values."""
    count = total = 0.0
    for value in y:
        if value == value:
            count, total = count + 1, total + value
    mean, squares, cubes, products, absolute, above, before = total / greatest(count, 1.0), 1e-24, 0.0, 0.0, 0.0, 0, 0.0
    for value in y:
        now = value - mean if value == value else 0.0
        squares, cubes, products = squares + now * now, cubes + now * now * now, products + now * before
        absolute, above, before = absolute + abs(now), above + (now > 1e-12), now
    deviation = root(squares / greatest(count, 1.0))
    facts[0], facts[1] = log_ratio(deviation + 0.02 * unit, unit), signed_log(cubes / (squares * deviation))
    facts[2], facts[3] = 2 * products / squares, 4 * absolute / greatest(count, 1.0) / deviation - 3
    facts[4] = 4 * above / greatest(count, 1.0) - 2


@shared
def state_facts(
    y: Floats,
    history: Record,
    views: Records,
    best: Floats,
    sizes: tuple[float, float, float, float],
    horizon: int,
    facts: Floats,
) -> None:
    (unit, size, zeros, consensus), n, seasonal = sizes, len(y), views[ADDITIVE]
    period = greatest(views[RATIO]["period"], views[PLAIN]["period"])
    facts[0], facts[1], facts[2] = log(float(n)) - 4, log(float(horizon)) - 2, log(float(period)) / 2
    facts[3], facts[4] = least(n / period, 8.0) / 4 - 1, 8 / (history["known"] + 3.0)
    facts[5], facts[6], facts[7] = 3 * zeros, history["floored"], views[PLAIN]["period"] != period
    facts[8], facts[9], facts[10] = seasonal["period"] > 0, views[RATIO]["period"] > 0, views[LOGS]["period"] > 0
    facts[11], facts[12] = log_ratio(unit, size + unit) / 2 + 1, log_ratio(size + 0.01, 1.0)
    facts[13], facts[14] = (
        log(1 + root(seasonal["strength"]) / (seasonal["change"] + unit)),
        4 * seasonal["freedom"] / n,
    )
    facts[15], facts[16] = (
        signed_log(seasonal["fitted_slope"] * horizon / unit),
        signed_log((history["last"] - consensus) / unit),
    )
    facts[17] = 3 / (2.0 + n - seasonal["last_jump"]) if seasonal["last_jump"] else -0.1
    facts[18] = log_ratio(seasonal["change"] + 0.02 * unit, unit)
    for measure in range(TEST_BIAS):
        facts[19 + measure] = log_ratio(best[measure] + 0.02 * unit, unit)
    state_sales(y, size, facts[24:])
    state_shape(y[greatest(n - RECENT_STEPS, 0) :], unit, facts[30:])
