"""Estimate models on series, one job after another: a grid finds each basin, and a descent finds its bottom."""

from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.data.runs import copy
from fastes.jit.compiling import everywhere, kernel, merged, shared
from fastes.jit.lanes import least
from fastes.methods.ets.descent import Problem, Workspace, descend
from fastes.methods.ets.likelihood import RUN, STATE, count_factors, deviance, standardise
from fastes.methods.ets.starts import FROZEN, RESUMED, STARTS, has_start, place
from fastes.smoothing.decomposition import is_seen
from fastes.smoothing.model import Model, Models
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND

# A HEAT descends from the most promising start, and RESTARTS from all the others. A CHASE descends from the best point
# of the leading model, and a POLISH from the model's own.
HEAT, RESTARTS, CHASE, POLISH = range(4)
ENTRY = np.dtype(  # One candidate on one series.
    [
        ("deviance", "f8"),  # -2 log likelihood at its best point so far: inf before it has one.
        ("penalty", "f8"),  # What the criterion adds to that.
        ("heat", "i8"),  # The start of its heat, if it had one; else -1.
        ("gain", "f8"),  # How far the deviance fell in that heat.
    ]
)
LARGEST_JACOBIAN = 2e7  # Points times period. Beyond it, or LONGEST_PERIOD, seasonal initial states stay as decomposed.
LONGEST_PERIOD = 400
# Over many seasons their initial states hardly sway the choice of a model or a basin. If they are costly too, in points
# times period squared, only the last descent moves them.
MANY_SEASONS, COSTLY = 50, 2e7


class Settings(NamedTuple):
    optimal: bool  # Whether the initial states are estimated.
    admissible: bool  # Whether to keep to the admissible region.
    stage: int
    tolerance: float  # The gain in deviance at which a descent stops.
    margin: float  # A descent gives up once it would stay further than this behind the series' best criterion,
    patience: int  # after this many more steps like its last.


@everywhere
def moves_season(length: Any, period: Any, polish: bool) -> Any:
    early = (length < MANY_SEASONS * period) | (length * period * period < COSTLY)
    return (length * period <= LARGEST_JACOBIAN) & (period <= LONGEST_PERIOD) & (polish | early)


@shared
def rescale(point: Floats, model: Model, scale: float, shift: float) -> None:
    """The state for data times `scale`, plus `shift`."""
    point[STATE + LEVEL] = point[STATE + LEVEL] * scale + shift
    point[STATE + TREND] *= scale if model["trend"] == ADD else 1.0
    for k in range(STATE + SEASON, len(point) if model["season"] == ADD else 0):
        point[k] *= scale


@merged
def list_free(y: Floats, model: Model, region: Record, settings: Settings, free: Ints) -> tuple[int, int, int]:
    """List the coordinates to move. Returns how many are states, how many there are in all, and the anchor."""
    count, anchor, period = 0, 0, model["period"]
    for k in range(STATE, STATE + SEASON if settings.optimal else 0):
        free[count], count = k, count + (k != STATE + TREND or model["trend"] != NONE)
    for phase in range(period if settings.optimal and moves_season(len(y), period, settings.stage == POLISH) else 0):
        if is_seen(y, phase, period):  # Data says nothing of the others, which would be free to run wild.
            free[count], count, anchor = anchor, count + (anchor > 0), STATE + SEASON + phase
    states = count
    for k in range(STATE):
        free[count], count = k, count + (region["lower"][k] < region["upper"][k])
    return states, count, anchor


@merged
def is_due(model: Model, start: int, stage: int, heat: int) -> bool:
    """FROZEN begins at its bottom, and would win heats against starts that have yet to descend to a deeper one."""
    if stage >= CHASE:
        return start == RESUMED
    return start < (FROZEN if stage == HEAT else RESUMED) and start != heat and has_start(model, start)


@merged
def descend_from_starts(
    problem: Problem, settings: Settings, space: Workspace, entry: Record, rival: float, point: Floats, work: Floats
) -> bool:
    """Descend from the starts that are due, the lowest first. Returns whether that bettered the entry.

    `point` comes with the given state, and leaves as the better point.
    """
    size, is_better = len(point), False
    objectives, starts, scratch = work[:STARTS], work[STARTS:], work[STARTS + STARTS * size :]
    for start in range(STARTS):
        objectives[start] = np.inf
        if is_due(problem.model, start, settings.stage, entry["heat"]):
            objectives[start] = place(problem, space, start, point, starts[start * size : (start + 1) * size], scratch)
    for _ in range(1 if settings.stage == HEAT else STARTS):
        start = 0
        for other in range(STARTS):
            start = other if objectives[other] < objectives[start] else start
        if objectives[start] == np.inf:
            break
        trial, to_beat = starts[start * size : (start + 1) * size], least(rival, entry["deviance"])
        reached = descend(problem, space, trial, objectives[start], settings.tolerance, to_beat, settings.patience)
        if settings.stage == HEAT:
            entry["heat"], entry["gain"] = start, deviance(objectives[start], problem.known, problem.scale) - reached
        objectives[start] = np.inf
        if reached < entry["deviance"]:
            entry["deviance"], is_better = reached, True
            copy(trial, point)
    return is_better


@kernel
def estimate(
    values: Floats,
    offsets: Ints,
    series: Ints,  # By job, as are the next two.
    numbers: Ints,
    models: Models,
    inner_loops: Ints,  # By candidate, as are the regions.
    regions: Records,
    settings: Settings,
    given: Floats,  # By job: a point with heuristic or fixed initial states, or the one to resume from.
    entries: Records,  # By series and candidate, as are the points.
    points: Floats,
    work: Floats,
    free: Ints,
    space: Workspace,
) -> None:
    """Better each job's entry and point, if it can. A job races against the series' entries as they stand by then."""
    for job in range(len(series)):
        row, number, model = series[job], numbers[job], models[job]
        raw, region, entry = values[offsets[row] : offsets[row + 1]], regions[number], entries[row, number]
        y, point = work[: len(raw)], given[job, : STATE + SEASON + model["period"]]
        is_additive = model["error"] != MUL and model["trend"] != MUL and model["season"] != MUL
        shift = raw[0] if is_additive else 0.0
        scale, known = standardise(raw, shift, y)
        states, count, anchor = list_free(y, model, region, settings, free)
        admissible = settings.admissible and count > states and model["trend"] != NONE and model["season"] != NONE
        loop, stride = inner_loops[number], count_factors(y) if model["error"] == MUL else RUN
        problem = Problem(loop, y, scale, known, stride, model, region, free[:count], states, anchor, admissible)
        lead = np.inf
        for other in range(entries.shape[1]):
            lead = least(entries[row, other]["deviance"] + entries[row, other]["penalty"], lead)
        rival = lead + settings.margin - entry["penalty"]
        rescale(point, model, 1 / scale, -shift / scale)
        if descend_from_starts(problem, settings, space, entry, rival, point, work[len(raw) :]):
            rescale(point, model, scale, shift)
            copy(point, points[row, number])
