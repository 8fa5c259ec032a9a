"""A forecast after its history, with fitted values, intervals and what really happened."""

from typing import Any

import numpy as np
import pandas as pd

from fastes.api.scoring import actuals_for
from fastes.base.arguments import Data, SeriesIds
from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.base.checks import whole_number
from fastes.data.failures import warn
from fastes.report.plots import canvas, choosing
from fastes.report.plots.canvas import Axes, Figure, Size
from fastes.results.forecast import Forecast
from fastes.results.readout import Readout

USUAL_HISTORY, USUAL_HORIZONS = 160, 8  # Points or horizons, whichever is more: enough context, and a visible forecast.


def plot_forecast(
    result: Forecast,
    actual: Data | None = None,
    *,
    series: SeriesIds = None,
    history: int | None = None,
    fitted: bool = True,
    figsize: Size = None,
) -> Figure:
    """The history, its one-step `fitted` values, the forecast and its intervals.

    actual: the held-out data, matched by id and date; a list or an array is matched to `result.table` by position.
    series: an id or a list of them; by default a panel shows its first six.
    history: how many of the last points to draw; by default 160, or eight horizons if that is more.
    """
    panel, horizon = result.panel, result.horizon
    shown = max(USUAL_HISTORY, USUAL_HORIZONS * horizon) if history is None else whole_number("history", history)
    choice = choosing.choose(panel.ids, series, panel.failures.ok)
    futures = [result.table.iloc[number * horizon : (number + 1) * horizon] for number in choice.numbers]
    actuals = None if actual is None else _actuals(result, actual, choice.numbers)
    predictions = _fitted(result, choice.numbers) if fitted else {}

    figure, cells = canvas.small_multiples(choice.titles, panel.names.target, choice.heading, figsize)
    for place, (axes, number, future) in enumerate(zip(cells, choice.numbers, futures, strict=True)):
        dates, values = choosing.history(panel, number)
        if len(values):
            canvas.line(axes, dates[-shown:], values[-shown:], label="history", zorder=3)
            canvas.time_axis(axes, dates)
        if not panel.failures.ok[number]:
            canvas.explain(axes, panel.failures.reasons()[number])
            continue
        if fitted and np.isfinite(predictions[number]).any():
            canvas.line(axes, dates[-shown:], predictions[number][-shown:], canvas.ORANGE, label="fitted", linewidth=1)
        ahead = canvas.wall_clock(future[panel.names.time])
        _draw_forecast(axes, ahead, future, result.levels)
        if actuals is not None:
            dots = {"marker": "o", "markersize": 3 if horizon < 60 else 1.5, "markevery": None, "linewidth": 0.6}
            canvas.line(axes, ahead, actuals[place], canvas.RED, label="actual", zorder=4, **dots)
    canvas.legend(figure)
    return figure


def _draw_forecast(axes: Axes, dates: pd.Index, future: pd.DataFrame, levels: list[float]) -> None:
    canvas.line(axes, dates, future["forecast"], canvas.BLUE, label="forecast", linewidth=1.8, zorder=3)
    levels = sorted(levels, reverse=True)
    blues = canvas.matplotlib("pyplot").get_cmap("Blues")(np.linspace(0.18, 0.36, len(levels)))
    for level, color in zip(levels, blues, strict=True):
        low, high = (future[name].to_numpy() for name in Readout([level], []).names("forecast")[1:])
        style: dict[str, Any] = {"color": color, "label": f"{level:.10g}% interval", "zorder": 1}
        if len(dates) > 1:
            axes.fill_between(dates.to_numpy(), low, high, linewidth=0, **style)
        else:
            axes.vlines(dates.to_numpy(), low, high, linewidth=7, **style)


def _fitted(result: Forecast, numbers: Ints) -> dict[int, Floats]:
    numbers = np.sort(numbers)
    values = result.fitted_of(numbers)["fitted"].to_numpy()
    return dict(zip(numbers, np.split(values, offsets_of(result.panel.lengths[numbers])[1:-1]), strict=True))


def _actuals(result: Forecast, actual: Data | None, numbers: Ints) -> Floats:
    found = actuals_for(result, actual)[numbers]
    if np.isnan(found).all():
        warn("The actuals share no id and date with the forecasts drawn. Pass a plain array to match by position.")
    return found
