"""Fail the series that cannot take a trend or a season that the user asked for."""

from fastes.base.arrays import Ints
from fastes.base.errors import option, worded
from fastes.data.panel import Panel
from fastes.smoothing.recursion import MUL


def check_suits(panel: Panel, trends: tuple[int, ...], seasons: tuple[int, ...], periods: Ints) -> None:
    if any(seasons):
        advice = f"Pass {option('period', ...)}, such as 12 for months, or {option('seasonal', None)}."
        panel.failures.add(panel.failures.among(periods < 2), f"has no seasonal period. {advice}")
    for name, kinds in ("trend", trends), ("seasonal", seasons):
        if MUL in kinds:
            panel.require_positive(option(name, "mul"), f"Use {option(name, 'add')}, {or_mark_a_gap()}.")


def or_mark_a_gap() -> str:
    return f"or {worded('set that value to NaN', command='empty that cell')} if it marks a gap"
