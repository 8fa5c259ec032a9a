"""Initial states: a named rule, or states that the user gives."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import as_numbers
from fastes.base.errors import invalid
from fastes.smoothing.initial_states import find_heuristic_states, find_simple_states, scratch_size
from fastes.smoothing.model import Models
from fastes.smoothing.recursion import LEVEL, MUL, NONE, SEASON, TREND
from fastes.smoothing.smoothers import Smoothers, state_offsets

RULES = ("heuristic", "simple")


@dataclass(frozen=True)
class Initial:
    rule: str  # "given" for the states below.
    level: float = 0.0
    trend: float | None = None
    season: tuple[float, ...] = ()

    @property
    def given(self) -> bool:
        return self.rule == "given"

    def __str__(self) -> str:
        """The rule's name, or the states as JSON: `as_initial` reads either."""
        states = {"level": self.level, "trend": self.trend, "season": self.season or None}
        return json.dumps(states) if self.given else self.rule

    def narrow(self, trends: tuple[int, ...], seasons: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Of the kinds on offer, those that given states can start."""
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
        if self.season and period not in (None, len(self.season)):
            raise ValueError(f'initial["season"] has {len(self.season)} values, but the period is {period}.')
        return len(self.season) or period

    def smoothers(self, models: Models, values: Floats, begins: Ints, ends: Ints, skipped: Ints | int = 0) -> Smoothers:
        """Each model with its state before `values[begin:end]`, which lies `skipped` steps into its series."""
        periods = models["period"]
        longest = int(periods.max(initial=1))
        if self.given:
            rows = np.zeros((len(models), SEASON + longest))
            rows[:, LEVEL], rows[:, TREND] = self.level, np.where(models["trend"], self.trend or 0, 0)
            if self.season:
                rows[:, SEASON:] = np.array(self.season).take(np.add.outer(skipped, np.arange(longest)), mode="wrap")
            return Smoothers(models, rows[np.arange(-SEASON, longest) < periods[:, None]])
        offsets = state_offsets(periods)
        states, work = np.zeros(offsets[-1]), np.empty(scratch_size(longest))
        find = find_simple_states if self.rule == "simple" else find_heuristic_states
        find(values, begins, ends, models, offsets, states=states, work=work)
        return Smoothers(models, states)


def as_initial(value: Any, rules: tuple[str, ...] = RULES) -> Initial:
    if isinstance(value, str) and value in rules:
        return Initial(value)
    value = json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    if not isinstance(value, Mapping) or value.get("level") is None or set(value) - {"level", "trend", "season"}:
        states = '{"level": ..., "trend": ..., "season": [...]}'
        raise invalid("initial", f"must be {', '.join(map(repr, rules))} or {states}, not {value!r}.")
    parts = {key: as_numbers(f'initial["{key}"]', each).tolist() for key, each in value.items() if each is not None}
    for key, numbers in parts.items():
        if not all(map(math.isfinite, numbers)) or (len(numbers) < 2 if key == "season" else len(numbers) != 1):
            wanted = "a finite number for each step of the period" if key == "season" else "one finite number"
            raise ValueError(f'initial["{key}"] must be {wanted}, not {value[key]!r}.')
    return Initial("given", parts["level"][0], parts.get("trend", [None])[0], tuple(parts.get("season", ())))
