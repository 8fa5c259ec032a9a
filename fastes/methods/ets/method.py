"""The fitted models as methods of `forecast` and `backtest`."""

from dataclasses import replace

import numpy as np

from fastes.data.panel import Panel
from fastes.methods.ets.estimated import Estimated
from fastes.methods.ets.specification import Specification, specify
from fastes.results.method import Fitted, Options, required_periods

FREE = None, None, None, None


def ets(panel: Panel, options: Options) -> Fitted:
    kinds = {"error": "auto", "trend": "auto", "seasonal": "auto"}
    return _fit(panel, specify(kinds, "auto", FREE, "optimal", "ets", is_ets=True), options)


def ses(panel: Panel, options: Options) -> Fitted:
    return _fit(panel, _least_squares(None, None), options)


def holt(panel: Panel, options: Options) -> Fitted:
    return _fit(panel, _least_squares("add", None), options)


def holt_winters(panel: Panel, options: Options) -> Fitted:
    """A series too short for a season goes without."""
    required_periods(panel, options)
    seasonal, plain = _least_squares("add", "add"), _least_squares("add", None)
    spec = replace(seasonal, models=np.concatenate([seasonal.models, plain.models]), asked={}, criterion=None)
    return _fit(panel, spec, options)


def _least_squares(trend: str | None, seasonal: str | None) -> Specification:
    return specify({"error": "add", "trend": trend, "seasonal": seasonal}, False, FREE, "optimal", "statsmodels")


def _fit(panel: Panel, spec: Specification, options: Options) -> Fitted:
    return Estimated.on(panel, spec, options.period, None, options.n_jobs, options.horizon)
