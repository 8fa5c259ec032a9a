"""Plots, the HTML report and the planner's workbook. Each loads, with its library, on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["formats", "plots"])
