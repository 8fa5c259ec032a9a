"""Wrap any method in a hierarchy."""

from fastes.compose.hierarchy.levels import Levels
from fastes.data.panel import Panel
from fastes.results.method import Fitted, Method, Options


def reconciled(method: Method, levels: Levels, panel: Panel, options: Options) -> Fitted:
    return method(panel, options)
