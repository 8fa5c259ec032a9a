"""`Fit`: what the fitting verbs return."""

from typing import TYPE_CHECKING, Any

from fastes.api.forecast_result import Forecast
from fastes.base.arguments import Numbers, Table
from fastes.base.checks import as_horizon
from fastes.methods.ets.fit_tables import FitTables
from fastes.report import plots
from fastes.results.postprocessing import RequestedQuantiles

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
        fitted = ahead.around(self._fitted, horizon)
        return Forecast(ahead.panel, fitted, ahead.panel.future(horizon), requested, self._period, floor=False)

    def plot(self, **options: Any) -> "Figure":
        """The data, level, trend, season and residuals. See `fastes.plot_components`."""
        return plots.plot_components(self, **options)
