"""The kernel that estimates ETS models, by descending from several starting points.

The likelihood often has several minima, such as one with a parameter at zero and another inside the bounds, so one
descent is not enough. The descents come in stages, which `selection` orders, so that poor models can be dropped early.
"""

from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.data.runs import copy
from fastes.jit.compiling import inlined, jitable, kernel, subroutine
from fastes.jit.lanes import MAX_WIDTH, WIDTH, fma, least, load, store
from fastes.methods.ets.gauss_newton import Problem, Workspace, broadcast_point, descend, score_trials
from fastes.methods.ets.likelihood import CHUNK, STATE, deviance, predictions_per_log, standardise
from fastes.smoothing.decomposition import is_phase_observed
from fastes.smoothing.initial_states import heuristic_states
from fastes.smoothing.model import Model, Models
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND

# The starting points. In the first three, only the level is smoothed, or the trend too, or the season too. In the
# fourth nothing is. A WARM_START is a given point.
LEVEL_START, TREND_START, SEASON_START, STATIC_START, WARM_START = range(5)
STARTS = WARM_START + 1
# Each start is the best of a small grid. GRID[start, parameter, trial] is that parameter's fraction of its range.
# The trials are repeated, to fill the widest lanes.
_ALPHAS = 0.03, 0.1, 0.2, 0.33, 0.48, 0.64, 0.8, 0.97
_OTHERS = ((0, 0, 1), (0, 0, 0.5)), ((0.15, 0, 0.7), (0.7, 0, 0.3)), ((0, 0.4, 0.9), (0.25, 0.4, 0.6))
GRID = np.array([[(a, *rest) for a in _ALPHAS for rest in pair] * 2 for pair in _OTHERS] + [[(0, 0, 0, 0.9)] * 32])
GRID, TRIALS = GRID.transpose(0, 2, 1).copy(), 16
assert GRID.shape == (STATIC_START + 1, STATE, MAX_WIDTH)

# The stages of estimation. They descend from the most promising start, from all the other starts, from the best point
# of the series' leading model, and from the model's own best point.
FIRST_DESCENT, RESTARTS, FROM_LEADER, POLISH = range(4)
PROGRESS = np.dtype(  # Of one candidate model on one series.
    [
        ("deviance", "f8"),  # -2 log likelihood at its best point so far: inf before it has one.
        ("penalty", "f8"),  # What the information criterion adds to that.
        ("first_start", "i8"),  # The start of its first descent, if it has had one; else -1.
        ("gain", "f8"),  # How far the deviance fell in that descent.
    ]
)

# Beyond this length times period, or this period, initial seasonal states keep their heuristic values.
LARGEST_JACOBIAN, LONGEST_PERIOD = 2e7, 400
# Over many seasons, those states hardly affect which model or minimum is best. If they are also costly, in length times
# period squared, they are estimated only in the last stage.
MANY_SEASONS, COSTLY = 50, 2e7


class Settings(NamedTuple):
    optimal: bool  # Whether the initial states are estimated.
    admissible: bool  # Whether to keep to the admissible region.
    stage: int
    tolerance: float  # The gain in deviance at which a descent stops.
    margin: float  # A descent gives up if it would still be further than this behind the series' best criterion
    patience: int  # after this many more steps like its last.


@kernel
def estimate(
    values: Floats,
    offsets: Ints,
    series: Ints,  # By fit, as are the next two.
    candidates: Ints,
    models: Models,
    residual_loops: Ints,  # By candidate, as are the regions.
    regions: Records,
    settings: Settings,
    given: Floats,  # By fit: a point with heuristic or fixed initial states, or the one to resume from.
    progress: Records,  # By series and candidate, as are the points.
    points: Floats,
    work: Floats,
    free: Ints,
    space: Workspace,
) -> None:
    """Take each fit, one model on one series, through a stage, and keep any better point that it finds.

    A descent may give up against the series' other models, as they stand when its fit begins.
    """
    for fit in range(len(series)):
        row, candidate, model = series[fit], candidates[fit], models[fit]
        raw, region, entry = values[offsets[row] : offsets[row + 1]], regions[candidate], progress[row, candidate]
        y, point = work[: len(raw)], given[fit, : STATE + SEASON + model["period"]]
        is_additive = model["error"] != MUL and model["trend"] != MUL and model["season"] != MUL
        shift = raw[0] if is_additive else 0.0
        scale, known = standardise(raw, shift, y)
        states, count, balancing_state = list_free(y, model, region, settings, free)
        admissible = settings.admissible and count > states and model["trend"] != NONE and model["season"] != NONE
        loop, stride = residual_loops[candidate], predictions_per_log(y) if model["error"] == MUL else CHUNK
        problem = Problem(
            loop, y, scale, known, stride, model, region, free[:count], states, balancing_state, admissible
        )
        best_score = np.inf
        for other in range(progress.shape[1]):
            best_score = least(progress[row, other]["deviance"] + progress[row, other]["penalty"], best_score)
        deviance_to_beat = best_score + settings.margin - entry["penalty"]
        rescale_state(point, model, 1 / scale, -shift / scale)
        if descend_from_starts(problem, settings, space, entry, deviance_to_beat, point, work[len(raw) :]):
            rescale_state(point, model, scale, shift)
            copy(point, points[row, candidate])


@inlined
def descend_from_starts(
    problem: Problem,
    settings: Settings,
    space: Workspace,
    entry: Record,
    deviance_to_beat: float,
    point: Floats,
    work: Floats,
) -> bool:
    """Descend from the starts of this stage, the best first. Returns whether the deviance improved.

    `point` comes in with the given initial state, and leaves as the best point found.
    """
    size, is_better = len(point), False
    objectives, starts, scratch = work[:STARTS], work[STARTS:], work[STARTS + STARTS * size :]
    for start in range(STARTS):
        objectives[start] = np.inf
        if uses_start(problem.model, start, settings.stage, entry["first_start"]):
            trial = starts[start * size : (start + 1) * size]
            objectives[start] = place_start(problem, space, start, point, trial, scratch)
    for _ in range(1 if settings.stage == FIRST_DESCENT else STARTS):
        start = 0
        for other in range(STARTS):
            start = other if objectives[other] < objectives[start] else start
        if objectives[start] == np.inf:
            break
        trial, to_beat = starts[start * size : (start + 1) * size], least(deviance_to_beat, entry["deviance"])
        reached = descend(problem, space, trial, objectives[start], settings.tolerance, to_beat, settings.patience)
        if settings.stage == FIRST_DESCENT:
            entry["first_start"] = start
            entry["gain"] = deviance(objectives[start], problem.known, problem.scale) - reached
        objectives[start] = np.inf
        if reached < entry["deviance"]:
            entry["deviance"], is_better = reached, True
            copy(trial, point)
    return is_better


@inlined
def uses_start(model: Model, start: int, stage: int, first_start: int) -> bool:
    """Whether a stage descends from this start.

    STATIC_START is never first: it begins at its minimum, so it would beat starts that have yet to reach a deeper one.
    """
    if stage >= FROM_LEADER:
        return start == WARM_START
    end = STATIC_START if stage == FIRST_DESCENT else WARM_START
    return start < end and start != first_start and has_start(model, start)


@jitable
def has_start(model: Model, start: int) -> bool:
    """Whether the model has the component that this start smooths."""
    return (start != SEASON_START or model["season"] != NONE) and (start != TREND_START or model["trend"] != NONE)


@inlined
def place_start(problem: Problem, space: Workspace, start: int, given: Floats, point: Floats, work: Floats) -> float:
    """Put `point` at the best trial of a start's grid, and return the objective there.

    The `given` state, from the head of the series, is kept for SEASON_START and WARM_START, and whenever the initial
    states are not estimated. The other starts take theirs from a decomposition of the whole series.
    """
    model, objective, lower, upper = problem.model, np.inf, problem.region["lower"], problem.region["upper"]
    copy(given, point)
    if problem.states and start != SEASON_START and start != WARM_START:
        is_whole, state = start == STATIC_START, point[STATE:]
        heuristic_states(problem.y, model["trend"], model["season"], model["period"], is_whole, state, work)
    trials = TRIALS if start < STATIC_START else 1
    for at in range(0, trials, WIDTH):
        broadcast_point(space.points, point)
        for k in range(STATE if start != WARM_START else 0):
            store(space.points, k * WIDTH, fma(load(GRID[start, k], at), upper[k] - lower[k], lower[k]))
        lane = score_trials(problem, space, least(trials - at, WIDTH))
        if space.objectives[lane] <= objective:
            objective = space.objectives[lane]
            for k in range(STATE):
                point[k] = space.points[k * WIDTH + lane]
    return objective


@inlined
def list_free(y: Floats, model: Model, region: Record, settings: Settings, free: Ints) -> tuple[int, int, int]:
    """List the coordinates to estimate. Returns how many are states, how many there are, and the balancing state."""
    count, balancing_state, period = 0, 0, model["period"]
    for k in range(STATE, STATE + SEASON if settings.optimal else 0):
        free[count], count = k, count + (k != STATE + TREND or model["trend"] != NONE)
    with_season = settings.optimal and estimates_season(len(y), period, settings.stage == POLISH)
    for phase in range(period if with_season else 0):
        if is_phase_observed(y, phase, period):  # The data says nothing of the others, which could take any value.
            free[count], count, balancing_state = balancing_state, count + (balancing_state > 0), STATE + SEASON + phase
    states = count
    for k in range(STATE):
        free[count], count = k, count + (region["lower"][k] < region["upper"][k])
    return states, count, balancing_state


@jitable
def estimates_season(length: Any, period: Any, polish: bool) -> Any:
    """Whether the initial seasonal states are worth estimating, in the POLISH stage or in an earlier one."""
    early = (length < MANY_SEASONS * period) | (length * period * period < COSTLY)
    return (length * period <= LARGEST_JACOBIAN) & (period <= LONGEST_PERIOD) & (polish | early)


@subroutine
def rescale_state(point: Floats, model: Model, scale: float, shift: float) -> None:
    """Convert a point's initial state to that for `data * scale + shift`."""
    point[STATE + LEVEL] = point[STATE + LEVEL] * scale + shift
    point[STATE + TREND] *= scale if model["trend"] == ADD else 1.0
    for k in range(STATE + SEASON, len(point) if model["season"] == ADD else 0):
        point[k] *= scale
