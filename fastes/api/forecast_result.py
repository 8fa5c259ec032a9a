"""`Forecast`: what every way of forecasting returns."""

from typing import TYPE_CHECKING, Any

from fastes.base.arguments import Data, FilePath, Table
from fastes.report import formats, plots
from fastes.results.adjustment import Adjustment
from fastes.results.forecast_tables import ForecastTables
from fastes.results.method import Fitted
from fastes.results.postprocessing import Limits, Prediction, RequestedQuantiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Forecast(ForecastTables):
    """Forecasts with their intervals in `table`, and in `summary` what was done for each series, and why."""

    def report(self, path: FilePath, previous: "Forecast | Table | FilePath | None" = None) -> None:
        """Save the forecast with its totals and exceptions: as a page if `path` ends in .html, a workbook if in .xlsx.

        previous: as in `exceptions`.
        """
        formats.writer_for(path)(self, path, previous)

    def plot(self, actual: Data | None = None, **options: Any) -> "Figure":
        """The history, fitted values, forecast and intervals, and `actual` if given. See `fastes.plot_forecast`."""
        return plots.plot_forecast(self, actual, **options)


def forecast_model(
    model: Fitted, ahead: Adjustment, horizon: int, requested: RequestedQuantiles, limits: Limits, period: int | None
) -> Forecast:
    """For a search or a fit, whose `model` is of the adjusted data."""
    prediction = Prediction.of(ahead.panel, ahead.around(model, horizon), horizon, requested, limits)
    ahead.panel.failures.report()
    return Forecast(prediction, period)
