"""The fitted models as methods of `forecast` and `backtest`."""

from dataclasses import replace

from fastes.data.panel import Panel
from fastes.methods.ets.api import fit_panel
from fastes.methods.ets.specification import specify
from fastes.results.forecast import Outcome
from fastes.results.method import Request, required_periods

KINDS = {
    "ets": ("auto", "auto", "auto"),
    "ses": ("add", None, None),
    "holt": ("add", "add", None),
    "holt_winters": ("add", "add", "add"),
}


def fitted_method(name: str, panel: Panel, request: Request) -> Outcome:
    """Each with the defaults of its own function, except that a series too short for a season goes without."""
    is_ets = name == "ets"
    kinds = dict(zip(("error", "trend", "seasonal"), KINDS[name], strict=True))
    spec = specify(kinds, is_ets and "auto", (None,) * 4, "optimal", "ets" if is_ets else "statsmodels", is_ets)
    if name == "holt_winters":
        required_periods(panel, request)
        spec = replace(spec, asked={}, models=[*spec.models, spec.models[0]._replace(season=0)], criterion=None)
    fit = fit_panel(panel, spec, request.period, None, request.n_jobs, request.horizon)
    outcome = fit.outcome(request.horizon, request.levels)
    return replace(outcome, details=lambda: {"method": name, **outcome.details()})
