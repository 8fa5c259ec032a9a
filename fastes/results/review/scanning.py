"""The kernels of the review: one pass over each history that notes its signs, and the sum of many histories.

They know nothing of the method, so every method's data is judged alike.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Record, Records
from fastes.jit.compiling import inlined, kernel
from fastes.results.anomalies import MEMORY, SEASONS_KEPT, find_anomalies, make_workspace
from fastes.results.review.exposures import CLOSED, apply_week, level_of, mean_of
from fastes.results.review.steps import find_step
from fastes.results.review.zeros import find_launch, find_zeros

RECENT = 6  # Values whose level is due of a last one that is not odd.
CYCLES = np.dtype(  # How to judge a series.
    [
        ("week", "i8"),  # The steps of a cycle that is short enough to estimate, or 1.
        ("year", "i8"),  # The steps of a long one, or 0.
        ("recent", "i8"),  # The last steps, in which a step or a stock-out is news.
        ("long_dead", "i8"),  # So many zeros are the end of even the slowest mover.
        ("filled", "f8"),  # A last value above this share of what was due is never part-filled.
        ("is_floored", "?"),  # If not, zero is a value like any other.
        ("is_current", "?"),  # Whether it ends with the table, on the table's usual step.
    ],
    align=True,
)
SIGNS = np.dtype(
    [
        ("launch", "i8"),  # Steps count from here: the first sale after many zeros, or else 0.
        ("zeros_begin", "i8"),
        ("zeros_end", "i8"),  # 0 if no run of zeros is odd.
        ("lost", "f8"),  # What was due in that run.
        ("rate", "f8"),  # The mean before it.
        ("step", "i8"),  # 0 if there is none.
        ("old", "f8"),  # The mean that was due since the step.
        ("new", "f8"),
        ("due", "f8"),  # In place of the last value.
        ("level", "f8"),  # The recent mean.
        ("is_short", "?"),
        ("is_dead", "?"),
        ("never_sold", "?"),
    ],
    align=True,
)


def signs_of(values: Floats, multipliers: Floats, begins: Ints, ends: Ints, cycles: Records, closed: Mask) -> Records:
    """`multipliers` may be empty. `closed` marks steps of the current series to pass over, from the last backwards."""
    signs, longest = np.zeros(len(cycles), SIGNS), (ends - begins).max()
    space = {"rows": np.empty((4, longest)), "workspace": make_workspace(longest)}
    scan(values, multipliers, begins, ends, cycles, closed, all_signs=signs, **space)
    return signs


@inlined
def judge_ending(y: Floats, exposures: Floats, cycles: Record, rows: Floats, workspace: Floats, signs: Record) -> None:
    """The last period looks part-filled if it is at all odd, and fell suddenly to far below what was expected."""
    start = max(len(y) - max(MEMORY, SEASONS_KEPT * cycles["year"] * (cycles["year"] < len(y))), 0)
    y, exposures = y[start:], exposures[start:]
    roots, departures, certainties, last = rows[1, : len(y)], rows[2], rows[3], len(y) - 1
    for t in range(len(y)):  # In square roots, the noise of the peaks does not hide a shortfall in a trough.
        roots[t] = np.sqrt(0.0 if y[t] < 0 else y[t] / exposures[t]) if exposures[t] > 0 else np.nan
    find_anomalies(roots, cycles["year"] if 0 < cycles["year"] < last else 1, departures, certainties, workspace)
    is_odd, recent = certainties[last] > 0, level_of(y, exposures, last - RECENT, last)
    signs["due"] = ((roots[last] - departures[last]) ** 2 if is_odd else recent) * exposures[last]
    is_sudden = last > 0 and departures[last - 1] > departures[last] / 2
    signs["is_short"] = is_odd and is_sudden and y[last] < cycles["filled"] * signs["due"]


@kernel
def scan(
    values: Floats,
    multipliers: Floats,
    begins: Ints,
    ends: Ints,
    all_cycles: Records,
    closed: Mask,
    all_signs: Records,
    rows: Floats,  # Workspaces.
    workspace: Floats,
) -> None:
    """Each finding takes the exposures of its steps away, so that the next search does not find it again."""
    for series in range(len(begins)):
        y, cycles, signs = values[begins[series] : ends[series]], all_cycles[series], all_signs[series]
        exposures, last_sale = rows[0, : len(y)], -1
        for t in range(len(y)):
            multiplier, age = multipliers[begins[series] + t] if len(multipliers) else 1.0, len(y) - 1 - t
            is_closed = multiplier <= CLOSED or (cycles["is_current"] and age < len(closed) and closed[age])
            exposures[t] = 0.0 if is_closed or np.isnan(y[t]) else multiplier
            last_sale = t if abs(y[t]) > 0 else last_sale
        if last_sale < 0:
            signs["never_sold"] = len(y) > 0
            continue
        launch = signs["launch"] = find_launch(y, exposures, last_sale) if cycles["is_floored"] else 0
        y, exposures = y[launch:], exposures[launch:]
        signs["level"] = mean_of(y, len(y) - cycles["recent"], len(y))
        if cycles["is_floored"]:
            if cycles["week"] > 1 and last_sale - launch >= 2 * cycles["week"]:
                apply_week(y, cycles["week"], last_sale + 1 - launch, exposures)
            find_zeros(y, cycles, exposures, signs)
            judge_ending(y, exposures, cycles, rows, workspace, signs)
            if signs["is_short"]:
                exposures[len(y) - 1] = 0.0
        find_step(y, cycles, exposures, rows[1], signs)


@kernel
def add_up(
    values: Floats, multipliers: Floats, begins: Ints, ends: Ints, totals: Floats, usual: Floats, sellers: Floats
) -> None:
    """By step from the last backwards: the sum of these series, the sum that their means lead to, and how many sold.

    A spike that was left out, or any other missing value, is no sign of a closure. So it counts as sold.
    """
    for series in range(len(begins)):
        begin, end = max(begins[series], ends[series] - len(totals)), ends[series]
        mean = mean_of(values, begin, end)
        for t in range(begin, end):
            if not np.isnan(values[t]):
                totals[end - 1 - t] += values[t]
                usual[end - 1 - t] += mean * (multipliers[t] if len(multipliers) else 1.0)
            sellers[end - 1 - t] += not values[t] <= 0
