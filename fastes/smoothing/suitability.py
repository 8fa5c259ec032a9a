"""Fail the series that cannot take a trend or a season that the user asked for."""

from fastes.base.arrays import Ints
from fastes.data.panel import Panel
from fastes.smoothing.recursion import MUL


def check_suits(panel: Panel, trends: tuple[int, ...], seasons: tuple[int, ...], periods: Ints) -> None:
    if any(seasons):
        message = "has no seasonal period. Pass period=, such as 12 for months, or seasonal=None."
        panel.failures.add(panel.failures.among(periods < 2), message)
    for name, kinds in ("trend", trends), ("seasonal", seasons):
        if MUL in kinds:
            advice = f'Use {name}="add", or set that value to NaN if it marks a gap.'
            panel.require_positive(f'{name}="mul"', advice)
