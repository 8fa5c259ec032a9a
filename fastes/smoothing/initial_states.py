"""Initial states: the level, trend and season before a series' first value.

They are given by the user, or computed from the start of the series by the "heuristic" or the "simple" rule.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import as_numbers
from fastes.base.errors import invalid
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least
from fastes.smoothing.decomposition import centred_average, fill_gaps, fit_line, seasonal_indices
from fastes.smoothing.model import Models
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND
from fastes.smoothing.smoothers import Smoothers, state_offsets

INITIAL_RULES = ("heuristic", "simple")
HEAD_SEASONS, HEAD_POINTS = 5, 10  # How much of a series a rule reads, with and without a season.


@dataclass(frozen=True)
class Initialisation:
    """What `initial=` asks for."""

    rule: str  # One of INITIAL_RULES, "optimal" if a fit estimates the states, or "given" for the states below.
    level: float = 0.0
    trend: float | None = None
    season: tuple[float, ...] = ()

    @property
    def given(self) -> bool:
        return self.rule == "given"

    def __str__(self) -> str:
        """The rule's name, or the states as JSON: `as_initialisation` reads either."""
        states = {"level": self.level, "trend": self.trend, "season": self.season or None}
        return json.dumps(states) if self.given else self.rule

    def narrow(self, trends: tuple[int, ...], seasons: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Of these kinds of trend and season, keep those that match the given states."""
        if not self.given:
            return trends, seasons
        narrowed = []
        for part, keyword, kinds, states in (
            ("trend", "trend", trends, () if self.trend is None else (self.trend,)),
            ("season", "seasonal", seasons, self.season),
        ):
            usable = tuple(kind for kind in kinds if (kind != NONE) == bool(states)) or kinds
            if any(usable) and not states:
                raise invalid("initial", f'has no "{part}". Give one, or pass {keyword}=None.')
            if len(usable) > 1:
                raise ValueError(f'initial["{part}"] can be read as "add" or "mul". Pass one of them as {keyword}=.')
            if usable == (MUL,) and min(*states, self.level) <= 0:
                raise ValueError(f'{keyword}="mul" needs a positive initial level and {part}.')
            narrowed.append(usable)
        return narrowed[0], narrowed[1]

    def period(self, period: int | None) -> int | None:
        """The seasonal period: the number of given seasonal states if there are any, and else `period`."""
        if self.season and period not in (None, len(self.season)):
            raise ValueError(f'initial["season"] has {len(self.season)} values, but the period is {period}.')
        return len(self.season) or period

    def smoothers(self, models: Models, values: Floats, begins: Ints, ends: Ints, skipped: Ints | int = 0) -> Smoothers:
        """Each model with its state before `values[begin:end]`, which is `skipped` steps into its series."""
        periods = models["period"]
        longest = int(periods.max(initial=1))
        if self.given:
            rows = np.zeros((len(models), SEASON + longest))
            rows[:, LEVEL], rows[:, TREND] = self.level, np.where(models["trend"], self.trend or 0, 0)
            if self.season:
                rows[:, SEASON:] = np.array(self.season).take(np.add.outer(skipped, np.arange(longest)), mode="wrap")
            return Smoothers(models, rows[np.arange(-SEASON, longest) < periods[:, None]])
        offsets = state_offsets(periods)
        states, work = np.zeros(offsets[-1]), np.empty(2 * max(HEAD_SEASONS * longest, HEAD_POINTS))
        find = find_simple_states if self.rule == "simple" else find_heuristic_states
        find(values, begins, ends, models, offsets, states=states, work=work)
        return Smoothers(models, states)


def as_initialisation(value: Any, rules: tuple[str, ...] = INITIAL_RULES) -> Initialisation:
    """Parse `initial=`: one of the `rules`, or states as a mapping or as JSON."""
    if isinstance(value, str) and value in rules:
        return Initialisation(value)
    value = json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    if not isinstance(value, Mapping) or value.get("level") is None or set(value) - {"level", "trend", "season"}:
        states = '{"level": ..., "trend": ..., "season": [...]}'
        raise invalid("initial", f"must be {', '.join(map(repr, rules))} or {states}, not {value!r}.")
    parts = {key: as_numbers(f'initial["{key}"]', each).tolist() for key, each in value.items() if each is not None}
    for key, numbers in parts.items():
        if not all(map(math.isfinite, numbers)) or (len(numbers) < 2 if key == "season" else len(numbers) != 1):
            wanted = "a finite number for each step of the period" if key == "season" else "one finite number"
            raise ValueError(f'initial["{key}"] must be {wanted}, not {value[key]!r}.')
    return Initialisation("given", parts["level"][0], parts.get("trend", [None])[0], tuple(parts.get("season", ())))


@kernel
def find_heuristic_states(
    values: Floats, begins: Ints, ends: Ints, models: Models, offsets: Ints, states: Floats, work: Floats
) -> None:
    """Fill `states` with the heuristic state of each model on its `values[begin:end]`."""
    for row in range(len(begins)):
        model = models[row]
        y = values[first_rows(values, begins[row], ends[row], model["season"], model["period"])]
        if len(y):
            heuristic_states(y, model["trend"], model["season"], model["period"], False, states[offsets[row] :], work)


@kernel
def find_simple_states(
    values: Floats, begins: Ints, ends: Ints, models: Models, offsets: Ints, states: Floats, work: Floats
) -> None:
    """The same by the simple rule. It is a kernel of its own, which most programs then need not compile."""
    for row in range(len(begins)):
        model = models[row]
        y = values[first_rows(values, begins[row], ends[row], model["season"], model["period"])]
        if len(y):
            simple_states(y, model["trend"], model["season"], model["period"], states[offsets[row] :], work)


@inlined
def first_rows(values: Floats, begin: int, end: int, season_kind: int, period: int) -> slice:
    """The rows of a series that a rule reads. With no season to keep in phase, leading gaps are skipped."""
    while begin < end - 1 and period == 1 and values[begin] != values[begin]:
        begin += 1
    return slice(begin, least(begin + (HEAD_POINTS if season_kind == NONE else HEAD_SEASONS * period), end))


@subroutine
def heuristic_states(
    y: Floats, trend_kind: int, season_kind: int, period: int, whole: bool, state: Floats, work: Floats
) -> None:
    """The season from a classical decomposition, then the level and trend from a line through the rest.

    The line is fitted to the start of the seasonally adjusted values, or to all of them if `whole` is set.
    """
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


@subroutine
def simple_states(y: Floats, trend_kind: int, season_kind: int, period: int, state: Floats, work: Floats) -> None:
    """The first season's mean, the change per step to the second's, and the first's deviations from its mean."""
    head = work[: len(y)]
    fill_gaps(y, period, head)
    first = fit_line(head[:period])[0]
    second = fit_line(head[period : 2 * period])[0] if len(y) > period else first
    state[LEVEL] = first
    state[TREND] = exp(log(second / first) / period) if trend_kind == MUL else (second - first) / period * trend_kind
    for phase in range(period if season_kind != NONE else 0):
        state[SEASON + phase] = head[phase] - first if season_kind == ADD else head[phase] / first
