"""`ses`, `holt`, `holt_winters` and `ets`: four ways to say which models may be fitted."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from fastes.api.calls import Inputs
from fastes.api.forecast_result import Forecast, forecast_model
from fastes.base.arguments import Convention, Data, InitialStates, Kind, Kinds, Numbers, Table
from fastes.base.checks import as_horizon
from fastes.data.reading import WHOLE_PLAN, read_panel
from fastes.effects.wrapping import adjustment_for
from fastes.methods.ets.box_cox import Transform
from fastes.methods.ets.candidate_models import CandidateModels, list_candidates
from fastes.methods.ets.fit_tables import FitTables
from fastes.methods.ets.fitted_ets import FittedETS
from fastes.report import plots
from fastes.results.postprocessing import Limits, RequestedQuantiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit(FitTables):
    """What `ses`, `holt`, `holt_winters` and `ets` return.

    States and statistics are those of the data without its effects, if it has any, and on the scale of any transform.
    """

    def forecast(
        self,
        horizon: int,
        level: Numbers | None = (80, 95),
        *,
        quantiles: Numbers | None = None,
        future: Table | None = None,
    ) -> Forecast:
        """Intervals and quantiles are analytic where a formula exists, and from seeded simulation elsewhere.

        `future` has the regressors' coming values, in place of those that the fit was given.
        """
        horizon, requested = as_horizon(horizon), RequestedQuantiles.of(level, quantiles)
        requested.check_size(len(self.panel), horizon)
        ahead = self._adjustment.ahead(horizon, future)
        return forecast_model(self._fitted, ahead, horizon, requested, Limits(lower=-math.inf), self._period)

    def plot(self, **options: Any) -> "Figure":
        """The data, level, trend, season and residuals. See `fastes.plot_components`."""
        return plots.plot_components(self, **options)


def ses(data: Data, alpha: float | None = None, initial: InitialStates = "optimal", **options: Any) -> Fit:
    """Simple exponential smoothing, by least squares. See `holt_winters` for the arguments."""
    return holt_winters(data, None, None, alpha=alpha, initial=initial, **options)


def holt(
    data: Data,
    trend: Kind = "add",
    damped: bool = False,
    alpha: float | None = None,
    beta: float | None = None,
    phi: float | None = None,
    *,
    initial: InitialStates = "optimal",
    convention: Convention = "statsmodels",
    **options: Any,
) -> Fit:
    """Holt's linear ("add") or exponential ("mul") trend, by least squares. See `holt_winters` for the arguments."""
    parameters: dict[str, Any] = {
        "alpha": alpha,
        "beta": beta,
        "phi": phi,
        "initial": initial,
        "convention": convention,
    }
    return holt_winters(data, trend, None, damped, **parameters, **options)


def holt_winters(
    data: Data,
    trend: Kind = "add",
    seasonal: Kind = "add",
    damped: bool = False,
    period: int | None = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    gamma: float | None = None,
    phi: float | None = None,
    initial: InitialStates = "optimal",
    convention: Convention = "statsmodels",
    **options: Any,
) -> Fit:
    """Holt-Winters smoothing, by least squares. A parameter left None is estimated.

    trend, seasonal: None, "add" or "mul". A phi below 1 damps the trend, as does `damped`.
    period: the season's length, if the dates do not tell.
    initial: "optimal" (estimated too), "heuristic", "simple", or {"level": ..., "trend": ..., "season": [...]}.
    convention: what beta and gamma mean: "statsmodels", "winters" (R's HoltWinters) or "ets".
    transform: "log", "boxcox" (which chooses its lambda) or a lambda.
    regressors, future, holidays, events, exclude, pool: as in `forecast`. The model is of the data without the effects.
    """
    kinds = {"error": "add", "trend": trend, "seasonal": seasonal}
    return _fit(data, list_candidates(kinds, damped, (alpha, beta, gamma, phi), initial, convention), period, **options)


def ets(
    data: Data,
    error: Kinds = "auto",
    trend: Kinds = "auto",
    seasonal: Kinds = "auto",
    damped: bool | Literal["auto"] = "auto",
    ic: Literal["aicc", "aic", "bic"] = "aicc",
    period: int | None = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    gamma: float | None = None,
    phi: float | None = None,
    initial: InitialStates = "optimal",
    convention: Convention = "ets",
    **options: Any,
) -> Fit:
    """State-space models by maximum likelihood, and the best of them by `ic`: "aicc", "aic" or "bic".

    error, trend, seasonal: "add", "mul", None (not for the error), a list of them, or "auto" for those that suit the
    data. A multiplicative trend is tried only when named. See `holt_winters` for the other arguments.
    """
    kinds, additive = {"error": error, "trend": trend, "seasonal": seasonal}, options.get("transform") is not None
    spec = list_candidates(kinds, damped, (alpha, beta, gamma, phi), initial, convention, True, ic, additive)
    return _fit(data, spec, period, **options)


def _fit(data: Data, spec: CandidateModels, period: int | None, transform: Transform = None, **options: Any) -> Fit:
    inputs, spec, period = Inputs(**options), replace(spec, transform=transform), spec.initial.period(period)
    panel = read_panel(data, inputs.reading(data, WHOLE_PLAN), inputs.future)
    adjustment = adjustment_for(panel, inputs.drivers, period, inputs.n_jobs)
    fitted = FittedETS.on(adjustment.adjusted, spec, period, transform, inputs.n_jobs)
    panel.failures.report()
    return Fit(adjustment, fitted, period, transform, inputs.n_jobs)
