"""Initial states: the state before a series' first observation, taken from the head of that series."""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel, merged, shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.smoothing.decomposition import centred_average, seasonal_indices
from fastes.smoothing.model import Models
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND

HEAD_SEASONS, HEAD_POINTS = 5, 10  # The most that the heuristic looks at, with and without a season.


def scratch_size(period: int) -> int:
    return 2 * max(HEAD_SEASONS * period, HEAD_POINTS)


@shared
def fill_gaps(y: Floats, period: int, filled: Floats) -> None:
    """A gap takes the nearest earlier value of its phase, else the next one, else the series' mean."""
    total, count = 0.0, 0
    for t in range(len(y)):
        filled[t] = y[t] if y[t] == y[t] or t < period else filled[t - period]
        if y[t] == y[t]:
            total, count = total + y[t], count + 1
    for t in range(len(y) - 1 if count < len(y) else -1, -1, -1):
        if filled[t] != filled[t]:
            filled[t] = filled[t + period] if t + period < len(y) else total / count


@shared
def fit_line(y: Floats) -> tuple[float, float]:
    """The mean and the least-squares slope of the values that are known."""
    count = times = squares = total = moment = 0.0
    first = np.nan
    for t in range(len(y)):
        if y[t] == y[t]:
            first = first if count else y[t]
            count, times, squares = count + 1, times + t, squares + t * t
            total, moment = total + (y[t] - first), moment + t * (y[t] - first)
    slope = (count * moment - times * total) / (count * squares - times * times) if count > 1 else 0.0
    return first + total / count, slope


@shared
def heuristic_states(
    y: Floats, trend_kind: int, season_kind: int, period: int, whole: bool, state: Floats, work: Floats
) -> None:
    """A classical decomposition of `y`, then a line through the `whole` of it, or else through its start."""
    head, trend, season = work[: len(y)], work[len(y) : 2 * len(y)], state[SEASON : SEASON + period]
    fill_gaps(y, period, head)
    if season_kind != NONE:
        centred_average(head, period, trend)
        seasonal_indices(head, trend, period, season_kind >= MUL, season)
    head = head if whole else head[: greatest(HEAD_POINTS, period if trend_kind == NONE else 2 * period)]
    for t in range(len(head)):
        if season_kind != NONE:
            head[t] = head[t] - season[t % period] if season_kind == ADD else head[t] / season[t % period]
        if trend_kind == MUL:  # Taking out an additive season can leave a value with no logarithm.
            head[t] = log(head[t] if head[t] > 0 else head[t] + season[t % period])
    mean, slope = fit_line(head)
    level = mean if trend_kind == NONE else mean - slope * (len(head) + 1) / 2
    if trend_kind == MUL:
        level, slope = exp(level), exp(slope)
    elif season_kind >= MUL and least(level + slope, level) <= 0:  # Seasonal factors need a positive level.
        level, slope = head[0], 0.0
    state[LEVEL], state[TREND] = level, 0.0 if trend_kind == NONE else slope


@shared
def simple_states(y: Floats, trend_kind: int, season_kind: int, period: int, state: Floats, work: Floats) -> None:
    """The mean of the first season, its change to the second, and the first season's offsets from that mean."""
    head = work[: len(y)]
    fill_gaps(y, period, head)
    first = fit_line(head[:period])[0]
    second = fit_line(head[period : 2 * period])[0] if len(y) > period else first
    state[LEVEL] = first
    state[TREND] = exp(log(second / first) / period) if trend_kind == MUL else (second - first) / period * trend_kind
    for phase in range(period if season_kind != NONE else 0):
        state[SEASON + phase] = head[phase] - first if season_kind == ADD else head[phase] / first


@merged
def head_of(y: Floats, season_kind: int, period: int) -> Floats:
    """The values that a rule may look at. Without a season to keep in phase, they start at the first known one."""
    begin = 0
    while begin < len(y) - 1 and period == 1 and y[begin] != y[begin]:
        begin += 1
    return y[begin : begin + (HEAD_POINTS if season_kind == NONE else HEAD_SEASONS * period)]


@kernel
def find_heuristic_states(
    values: Floats, begins: Ints, ends: Ints, models: Models, offsets: Ints, states: Floats, work: Floats
) -> None:
    """A state for each model and its `values[begin:end]`."""
    for run in range(len(begins)):
        model = models[run]
        y = head_of(values[begins[run] : ends[run]], model["season"], model["period"])
        if len(y):
            heuristic_states(y, model["trend"], model["season"], model["period"], False, states[offsets[run] :], work)


@kernel
def find_simple_states(
    values: Floats, begins: Ints, ends: Ints, models: Models, offsets: Ints, states: Floats, work: Floats
) -> None:
    """The same by the other rule, which most programs need not compile."""
    for run in range(len(begins)):
        model = models[run]
        y = head_of(values[begins[run] : ends[run]], model["season"], model["period"])
        if len(y):
            simple_states(y, model["trend"], model["season"], model["period"], states[offsets[run] :], work)
