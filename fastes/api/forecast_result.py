"""`Forecast`: what every way of forecasting returns."""

from typing import TYPE_CHECKING, Any

from fastes.base.arguments import Data, FilePath, Table
from fastes.report import formats, plots
from fastes.report.briefing import Briefing
from fastes.results.adjustment import Adjustment
from fastes.results.forecast_tables import ForecastTables
from fastes.results.method import Fitted
from fastes.results.postprocessing import Limits, Prediction, RequestedQuantiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Forecast(ForecastTables):
    """Forecasts with their intervals in `table`, and in `summary` what was done for each series, and why."""

    def report(
        self,
        path: FilePath,
        previous: "Forecast | Table | FilePath | None" = None,
        *,
        title: str | None = None,
        source: str | None = None,
        unit: str | None = None,
    ) -> None:
        """Save the forecast with its totals and exceptions, to hand on.

        Parameters
        ----------
        path : str or path
            A page to browse if it ends in .html, and the planner's workbook if in .xlsx.
        previous : Forecast, DataFrame or path, optional
            The last plan. Its large changes are exceptions, and a page compares every sum and series with it.
        title, source, unit : str, optional
            What the report is called, where its data came from, and what its numbers count.

        Returns
        -------
        None

        Examples
        --------
        >>> import tempfile
        >>> import fastes
        >>> result = fastes.forecast(fastes.datasets.skus(5), 8)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.report(f"{folder}/plan.html", title="Winter plan", unit="cases")
        """
        formats.writer_for(path)(Briefing(self, previous, title, source, unit), path)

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
