"""`ses`, `holt`, `holt_winters` and `ets`: four ways to say which models may be fitted."""

from typing import Any, Unpack

from fastes.data.panel import DataOptions, Panel, as_panel
from fastes.methods.ets.fit import Fit
from fastes.methods.ets.outlook import Outlook
from fastes.methods.ets.selection import select
from fastes.methods.ets.specification import Specification, specify
from fastes.methods.ets.transforms import as_lambdas, require_transformable, transformed
from fastes.smoothing.recursion import MUL


class FitOptions(DataOptions, total=False):
    transform: str | float | None
    n_jobs: int | None


def ses(data: Any, alpha: float | None = None, initial: Any = "optimal", **options: Unpack[FitOptions]) -> Fit:
    """Simple exponential smoothing, by least squares. See `holt_winters` for the arguments."""
    return holt_winters(data, None, None, alpha=alpha, initial=initial, **options)


def holt(
    data: Any,
    trend: str = "add",
    damped: bool = False,
    alpha: float | None = None,
    beta: float | None = None,
    phi: float | None = None,
    *,
    initial: Any = "optimal",
    convention: str = "statsmodels",
    **options: Unpack[FitOptions],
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
    data: Any,
    trend: str | None = "add",
    seasonal: str | None = "add",
    damped: bool = False,
    period: int | None = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    gamma: float | None = None,
    phi: float | None = None,
    initial: Any = "optimal",
    convention: str = "statsmodels",
    **options: Unpack[FitOptions],
) -> Fit:
    """Holt-Winters smoothing, by least squares. A parameter left None is estimated.

    trend, seasonal: None, "add" or "mul". A phi below 1 damps the trend, as does `damped`.
    period: the season's length, if the dates do not tell.
    initial: "optimal" (estimated too), "heuristic", "simple", or {"level": ..., "trend": ..., "season": [...]}.
    convention: what beta and gamma mean: "statsmodels", "winters" (R's HoltWinters) or "ets".
    transform: "log", "boxcox" (which chooses its lambda) or a lambda.
    """
    kinds = {"error": "add", "trend": trend, "seasonal": seasonal}
    return _fit(data, specify(kinds, damped, (alpha, beta, gamma, phi), initial, convention), period, **options)


def ets(
    data: Any,
    error: Any = "auto",
    trend: Any = "auto",
    seasonal: Any = "auto",
    damped: bool | str = "auto",
    ic: str = "aicc",
    period: int | None = None,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    gamma: float | None = None,
    phi: float | None = None,
    initial: Any = "optimal",
    convention: str = "ets",
    **options: Unpack[FitOptions],
) -> Fit:
    """State-space models by maximum likelihood, and the best of them by `ic`: "aicc", "aic" or "bic".

    error, trend, seasonal: "add", "mul", None (not for the error), a list of them, or "auto" for those that suit the
    data. A multiplicative trend is tried only when named. See `holt_winters` for the other arguments.
    """
    kinds, additive = {"error": error, "trend": trend, "seasonal": seasonal}, options.get("transform") is not None
    spec = specify(kinds, damped, (alpha, beta, gamma, phi), initial, convention, True, ic, additive)
    return _fit(data, spec, period, **options)


def _fit(
    data: Any, spec: Specification, period: int | None, transform: Any = None, n_jobs: Any = None, **options: Any
) -> Fit:
    fit = fit_panel(as_panel(data, **options), spec, period, transform, n_jobs)
    fit.panel.failures.report()
    return fit


def fit_panel(
    panel: Panel, spec: Specification, period: int | None, transform: Any, n_jobs: int | None, horizon: int = 0
) -> Fit:
    period = spec.initial.period(period)
    periods = panel.periods(period)
    lambdas = as_lambdas(transform, panel, periods)
    if lambdas is not None:
        require_transformable(panel, any(MUL in kinds for kinds in spec.asked.values()))
    estimates = select(transformed(panel, lambdas), spec, periods, Outlook.of(panel, periods, lambdas, horizon), n_jobs)
    return Fit(panel, spec, periods, estimates, lambdas, period)
