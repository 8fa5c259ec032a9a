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
    """What `ses`, `holt`, `holt_winters` and `ets` return: an estimated model for each series.

    States and statistics are those of the data without its effects, if it has any, and on the scale of any transform.

    Examples
    --------
    >>> print(fastes.ses([3, 5, 4, 6, 5, 7], alpha=0.5, initial="simple"))
    ETS(A,N,N) on 6 points
    Parameters (statsmodels convention): alpha 0.5
    Initial states (simple): level 3
     sse  sigma2   loglik     aic    aicc    bic
      12       2 -7.45472 18.9094 22.9094 18.493
    """

    def forecast(
        self,
        horizon: int,
        level: Numbers | None = (80, 95),
        *,
        quantiles: Numbers | None = None,
        future: Table | None = None,
    ) -> Forecast:
        """Forecast from each series' last states. As in the textbook, there is no floor at zero.

        Intervals and quantiles are analytic where a formula exists, and from seeded simulation elsewhere.

        Parameters
        ----------
        horizon : int
            The steps to forecast.
        level, quantiles : float or list, optional
            As in `fastes.forecast`.
        future : table, optional
            The regressors' coming values, in place of those that the fit was given.

        Returns
        -------
        Forecast

        Examples
        --------
        >>> fastes.ses([3, 5, 4, 6, 5, 7], alpha=0.5).forecast(2, level=80).table.round(1)
           ds  forecast  forecast-lo-80  forecast-hi-80
        0   6       6.0             3.9             8.1
        1   7       6.0             3.7             8.4
        """
        horizon, requested = as_horizon(horizon), RequestedQuantiles.of(level, quantiles)
        requested.check_size(len(self.panel), horizon)
        ahead = self._adjustment.ahead(horizon, future)
        return forecast_model(self._fitted, ahead, horizon, requested, Limits(lower=-math.inf), self._period)

    def plot(self, **options: Any) -> "Figure":
        """Draw the data above its level, trend, season and residuals.

        Parameters
        ----------
        **options : optional
            As in `plot_components`: `series`, `figsize`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> fastes.holt_winters(fastes.datasets.air_passengers(), seasonal="mul").plot().savefig("fit.png")
        """
        return plots.plot_components(self, **options)


def ses(data: Data, alpha: float | None = None, initial: InitialStates = "optimal", **options: Any) -> Fit:
    """Fit simple exponential smoothing to each series, by least squares.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    alpha : float, optional
        The smoothing of the level, from 0 to 1. By default it is estimated.
    initial : str or dict, default "optimal"
        As in `holt_winters`.
    **options : optional
        The transform, the drivers and the options for the data, as in `holt_winters`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> fastes.ses([10, 12, 11, 13], alpha=0.5, initial={"level": 10}).forecast(1, level=None).table
       ds  forecast
    0   4      12.0
    """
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
    """Fit Holt's trend method to each series, by least squares.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    trend : {"add", "mul"}, default "add"
        A linear or an exponential trend.
    damped : bool, default False
        Whether the trend fades.
    alpha, beta, phi : float, optional
        As in `holt_winters`.
    initial, convention : str
        As in `holt_winters`.
    **options : optional
        The transform, the drivers and the options for the data, as in `holt_winters`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> fastes.holt([10, 12, 14, 16, 18, 20]).forecast(2, level=None).table.round()
       ds  forecast
    0   6      22.0
    1   7      24.0
    """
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
    """Fit Holt-Winters smoothing to each series, by least squares.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    trend, seasonal : {"add", "mul", None}, default "add"
        The kind of each. A season needs two of its length, and `"mul"` needs positive values.
    damped : bool, default False
        Whether the trend fades. A `phi` below 1 damps it too.
    period : int, optional
        The season's length. By default the dates tell.
    alpha, beta, gamma, phi : float, optional
        The smoothing of the level, the trend and the season, and the damping, from 0 to 1. Any left out is estimated.
    initial : {"optimal", "heuristic", "simple"} or dict, default "optimal"
        The initial states: estimated too, from a decomposition, from the first values, or given as
        `{"level": ..., "trend": ..., "season": [...]}`. A very long season always starts from a decomposition.
    convention : {"statsmodels", "winters", "ets"}, default "statsmodels"
        What beta and gamma mean: as in statsmodels' `ExponentialSmoothing`, in R's `HoltWinters`, or in the state-space
        form of R's `ets`.

    Other Parameters
    ----------------
    transform : {"log", "boxcox"} or float, optional
        A Box-Cox transform of the data, or its lambda. `"boxcox"` takes Guerrero's. Forecasts are then medians.
    **options : optional
        As in `forecast`: `regressors`, `future`, `holidays`, `events`, `exclude`, `pool`, `id_col`, `time_col`,
        `target_col`, `gaps`, `n_jobs`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> fit = fastes.holt_winters(fastes.datasets.air_passengers(), seasonal="mul", alpha=0.4)
    >>> fit.forecast(2, level=None).table.round({"forecast": 0})
              ds  forecast
    0 1961-01-01     450.0
    1 1961-02-01     430.0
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
    """Fit state-space models to each series by maximum likelihood, and keep the best.

    Left to itself it tries 15 models on positive seasonal data: no multiplicative trend, and no additive error with a
    multiplicative part. Name all three components to fit any of the 30. Where there is a choice, it passes over a model
    whose forecast would soon leave the scale of the data.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    error : {"add", "mul"} or list, default "auto"
        The kinds of error to try. `"auto"` is those that suit the data.
    trend, seasonal : {"add", "mul", None} or list, default "auto"
        The kinds to try, likewise.
    damped : bool, default "auto"
        Whether the trend fades. `"auto"` tries both.
    ic : {"aicc", "aic", "bic"}, default "aicc"
        The criterion to choose by.
    period : int, optional
        The season's length. By default the dates tell.
    alpha, beta, gamma, phi : float, optional
        As in `holt_winters`.
    initial, convention : str
        As in `holt_winters`, but the convention is `"ets"` by default.
    **options : optional
        The transform, the drivers and the options for the data, as in `holt_winters`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> fastes.ets(fastes.datasets.air_passengers()).summary[["model", "period", "status"]]
            model  period status
    0  ETS(M,A,M)      12     ok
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
