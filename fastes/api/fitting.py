"""`ses`, `holt`, `holt_winters` and `ets`: four ways to say which models may be fitted."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

from fastes.base.arguments import Convention, Data, InitialStates, Kind, Kinds, Table
from fastes.compose.effects.adjustment import adjustment_for
from fastes.compose.effects.drivers import Drivers
from fastes.data.columns import WHOLE_PLAN
from fastes.data.panel import DataOptions
from fastes.methods.ets.estimated import Estimated
from fastes.methods.ets.fit import Fit
from fastes.methods.ets.specification import Specification, specify
from fastes.methods.ets.transforms import Transform


class FitOptions(DataOptions, total=False):
    transform: Transform
    regressors: Hashable | Sequence[Hashable]
    future: Table | None
    holidays: Hashable
    events: Table | None
    exclude: Hashable
    pool: Hashable
    n_jobs: int | None


def ses(
    data: Data, alpha: float | None = None, initial: InitialStates = "optimal", **options: Unpack[FitOptions]
) -> Fit:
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
    **options: Unpack[FitOptions],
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
    return _fit(data, specify(kinds, damped, (alpha, beta, gamma, phi), initial, convention), period, **options)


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
    data: Data,
    spec: Specification,
    period: int | None,
    transform: Transform = None,
    regressors: Hashable | Sequence[Hashable] = None,
    future: Table | None = None,
    holidays: Hashable = None,
    events: Table | None = None,
    exclude: Hashable = None,
    pool: Hashable = False,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Fit:
    drivers, spec = Drivers.of(regressors, holidays, events, exclude, pool), replace(spec, transform=transform)
    panel, period = drivers.read(data, future, WHOLE_PLAN, **options), spec.initial.period(period)
    adjustment = adjustment_for(panel, drivers, period, n_jobs)
    fitted = Estimated.on(adjustment.adjusted, spec, period, transform, n_jobs)
    panel.failures.report()
    return Fit(adjustment, fitted, period, transform, n_jobs)
