"""The part of a series that the blend learns from: recent, after the product's launch, and with a weight for each row.

An odd row is moved towards what was expected, and loses weight, as far as it is certain to be odd. What that takes
from the last rows is kept as a `shift`, since an odd ending may be the new level.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.exponentials import log, power
from fastes.jit.lanes import WIDTH, broadcast, greatest, lane_sum, least, load
from fastes.results.anomalies import ODD, find_anomalies, ramp
from fastes.smoothing.decomposition import usable_period

LONG_RUN = 3  # Memories over which a slow mover's rate is taken.
SLOW = 0.3, 0.7  # Shares of zeros, between which a series becomes a slow mover.
ORDER = 1.5  # A value of so many times the mean may be an order of a cycle.
LONGEST_CYCLE = 64  # Steps.
SAME_GAP = 0.33, 0.55  # Between these a cycle gains its weight: the share of the orders that follow its gap,
ON_CYCLE = 0.6, 0.8  # the share at one phase,
CYCLE_EVIDENCE = 5.0, 11.0  # and their log likelihood ratio.
LEFT_OVER = 0.15  # Of an odd ending's shift, if the very last row is as usual.

HISTORY = np.dtype(
    [
        ("begin", "i8"),  # Its run of the values.
        ("end", "i8"),
        ("known", "i8"),
        ("outliers", "i8"),
        ("cycle", "i8"),  # Of orders, which takes the place of the seasons; or 0.
        ("floored", "i8"),  # Whether its forecasts stop at zero. The caller sets it.
        ("cycle_weight", "f8"),  # The rest goes to the forecast without the cycle.
        ("size", "f8"),  # The mean absolute value, which is the unit of the rest.
        ("lowest", "f8"),
        ("highest", "f8"),
        ("last", "f8"),
        ("older_mean", "f8"),  # Of the values before it,
        ("older_share", "f8"),  # and how far the slowest level should move to it.
        ("shift", "f8"),  # Of the level, if the odd ending lasts.
        ("odd_level", "f8"),  # What was expected of the odd ending.
        ("odd_rows", "f8"),  # The sum of their certainties,
        ("odd_last", "f8"),  # and that of the very last.
    ]
)


@inlined
def find_launch(y: Floats) -> int:
    """Skip leading zeros beyond the longest later run of zeros."""
    launch = 0
    while launch < len(y) and not abs(y[launch]) > 0:
        launch += 1
    t, sales, run, longest = launch, 0, 0, 0
    while t < len(y) and longest < launch:
        sold = abs(y[t]) > 0
        sales, run = sales + sold, 0 if sold else run + (y[t] == 0)
        t, longest = t + 1, greatest(longest, run)
    return greatest(0, launch - longest) if sales > 1 else 0  # One sale is no launch.


@inlined
def find_start(y: Floats, memory: int) -> int:
    """Where the last `memory` values begin."""
    start, known = len(y), 0
    while start > 0 and known < memory:
        start -= 1
        known += y[start] == y[start]
    return start


@subroutine
def add_up(y: Floats, most: float) -> tuple[float, float]:
    """The sum of the known values, each kept between zero and `most`, and their count."""
    totals, counts, whole = broadcast(0.0), broadcast(0.0), len(y) - len(y) % WIDTH
    for at in range(0, whole, WIDTH):
        values = load(y, at)
        totals, counts = totals + least(greatest(values, 0.0), most), counts + greatest(0 * values + 1, 0.0)
    total, count = lane_sum(totals), lane_sum(counts)
    for t in range(whole, len(y)):
        total, count = total + least(greatest(y[t], 0.0), most), count + (y[t] == y[t])
    return total, count


@inlined
def find_cycle(y: Floats, places: Floats, counts: Floats) -> tuple[int, float]:
    """The commonest gap between large values, and a weight that grows as more of them fall at one phase of it."""
    large, cycle, orders = ORDER * add_up(y, np.inf)[0] / len(y), 0, 0
    for t in range(len(y)):
        places[orders] = t
        orders += y[t] > large
    for gap in range(LONGEST_CYCLE):
        counts[gap] = 0
    for k in range(1, orders):
        gap = int(places[k] - places[k - 1])
        if gap < LONGEST_CYCLE:
            counts[gap] += 1
            cycle = gap if counts[gap] > counts[cycle] else cycle
    if not 2 <= cycle <= len(y) // 4 or counts[cycle] <= SAME_GAP[0] * orders:
        return 0, 0.0
    weight = ramp(counts[cycle] / orders, SAME_GAP[0], SAME_GAP[1])
    for phase in range(cycle):
        counts[phase] = 0
    kept = 0.0
    for k in range(orders):
        phase = int(places[k]) % cycle
        counts[phase] += 1
        kept = greatest(counts[phase], kept)
    share = kept / orders
    evidence = (kept - 2) * log(share * cycle) + (orders - kept) * log((1 - share + 1e-9) / (1 - 1 / cycle))
    weight *= ramp(share, ON_CYCLE[0], ON_CYCLE[1])
    return cycle, weight * ramp(evidence, CYCLE_EVIDENCE[0], CYCLE_EVIDENCE[1])


@inlined
def weigh_rows(values: Floats, y: Floats, weights: Floats, run: int, history: Record) -> None:
    """`y` comes with the departures and `weights` with the certainties. They leave as their names say."""
    shift = level = rows = total = 0.0
    known = 0
    for t in range(len(y) - 1, -1, -1):
        certainty, removed = weights[t], weights[t] * y[t]
        y[t], weights[t] = values[t] - removed, (1 - certainty) * (values[t] == values[t])
        if y[t] == y[t]:
            if known < run:
                shift, level, rows = shift + removed, level + certainty * y[t], rows + certainty
                history["odd_last"] = history["odd_last"] if known else certainty
            total, known = total + abs(y[t]) * (1 / len(y)), known + 1
            history["outliers"] += certainty > ODD
    size = total * (len(y) / known) if total else 1.0
    shift, level = shift / size / greatest(rows, 1.0), level / size / (rows + 1e-12)
    # A shift is believable up to 2, 5 or 28 times the level, if 1, 2 or 3 rows show it. Far beyond, it is a slip.
    believable = (1 + power(greatest(rows, 1.0), rows)) * greatest(abs(level), 1.0)
    belief = 1 / (1 + (shift / believable) ** 4)
    history["shift"] = shift * belief * (LEFT_OVER + (1 - LEFT_OVER) * history["odd_last"])
    history["odd_level"], history["odd_rows"], history["odd_last"] = level, rows * belief, history["odd_last"] * belief
    history["known"], history["size"] = known, size


@inlined
def normalise(y: Floats, older: Floats, history: Record) -> None:
    """Divide by the mean size, and note the extremes."""
    lowest, highest, last, zeros, size = np.inf, -np.inf, 0.0, 0, history["size"]
    for t in range(len(y)):
        y[t] /= size
        lowest, highest, last = least(y[t], lowest), greatest(y[t], highest), y[t] if y[t] == y[t] else last
        zeros += y[t] == 0
    history["lowest"], history["highest"], history["last"] = lowest, highest, last
    total, count = add_up(older, 3 * highest * size)  # Nothing has looked for slips among the older values.
    history["older_mean"] = total / size / greatest(count, 1)
    history["older_share"] = count / (count + len(y)) * ramp(zeros / history["known"], SLOW[0], SLOW[1])


@kernel
def take_histories(
    values: Floats,
    offsets: Ints,
    periods: Ints,
    memories: Ints,
    seeks_cycles: bool,
    scaled: Floats,
    weights: Floats,
    histories: Records,
    workspace: Floats,
) -> None:
    """Copy each series' history into `scaled`, at its own place, in units of its mean size."""
    for series in range(len(periods)):
        first, end, history = offsets[series], offsets[series + 1], histories[series]
        if first == end:
            continue
        begin = first + find_start(values[first:end], memories[series])
        first = greatest(first, end - LONG_RUN * (end - begin))
        first += find_launch(values[first:end])
        begin = greatest(first, begin)
        while values[begin] != values[begin]:
            begin += 1
        history["begin"], history["end"] = begin, end
        given, y = values[begin:end], scaled[begin:end]
        period = usable_period(len(y), periods[series])
        cycle, weight = find_cycle(given, workspace[0], workspace[1])
        if seeks_cycles and weight and period % cycle:
            history["cycle"], history["cycle_weight"], period = cycle, weight, cycle
        run = find_anomalies(given, period, y, weights[begin:end], workspace)
        weigh_rows(given, y, weights[begin:end], run, history)
        normalise(y, values[first:begin], history)
