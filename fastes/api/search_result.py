"""`Search`: what `grid_search` returns."""

from typing import TYPE_CHECKING, Any, Literal

from fastes.api.forecast_result import Forecast
from fastes.base.arguments import Numbers, Table
from fastes.base.checks import as_horizon, whole_number
from fastes.report import plots
from fastes.results.postprocessing import RequestedQuantiles
from fastes.search.search_tables import SearchTables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Search(SearchTables):
    """Parameter sets ranked by their backtest scores, for each series or for each pool of series."""

    def forecast(
        self,
        horizon: int | None = None,
        level: Numbers | None = (80, 95),
        top: int | None = None,
        *,
        quantiles: Numbers | None = None,
        future: Table | None = None,
    ) -> Forecast:
        """Forecast from the mean of the sets that the backtest cannot tell from the winner, run over each whole series.

        Sets that are unstable or run away are left out. `top=k` takes the first k sets instead, whatever they do.
        `future` has the regressors' coming values, in place of those that the search was given.
        """
        horizon = as_horizon(self.windows.horizon if horizon is None else horizon)
        requested = RequestedQuantiles.of(level, quantiles)
        requested.check_size(len(self.panel), horizon)
        mean = self._mean_of_contenders(horizon) if top is None else self._mean_of_top(whole_number("top", top))
        ahead = self._adjustment.ahead(horizon, future)
        fitted = ahead.around(mean, horizon)
        return Forecast(ahead.panel, fitted, ahead.panel.future(horizon), requested, self._period)

    def plot(self, kind: Literal["parallel", "heatmap", "windows"] = "parallel", **options: Any) -> "Figure":
        """The sets as "parallel" coordinates, a "heatmap", or the "windows". See `fastes.plot_search`."""
        return plots.plot_search(self, kind, **options)
