"""Plots of what a model or a decomposition made of one series: its components, and its residuals."""

from typing import Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, SeriesId, Table
from fastes.base.arrays import Mask
from fastes.data.dataframes import as_table
from fastes.data.panel import Panel, as_panel
from fastes.data.rows import DataOptions, Rows, read_rows
from fastes.methods.ets.fit_tables import FitTables
from fastes.report.plots import canvas
from fastes.report.plots.canvas import Axes, Figure, Size
from fastes.results.forecast_tables import ForecastTables
from fastes.tools.correlation import acf, ljung_box

COMPONENTS = ("level", "trend", "season", "residual", "remainder")


def plot_components(
    fit: FitTables | Table, *, series: SeriesId = None, figsize: Size = None, **options: Unpack[DataOptions]
) -> Figure:
    """Draw one series above its parts.

    Parameters
    ----------
    fit : Fit or table
        A fit, or what `decompose` returned.
    series : id, optional
        By default the first that did not fail.
    figsize : tuple, optional
        The width and the height, in inches.
    **options : optional
        For a table, as in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fastes.plot_components(fastes.decompose(fastes.datasets.air_passengers(), "mul")).savefig("parts.png")
    """
    if isinstance(fit, FitTables):
        number, name = _choose_usable(fit.panel, series)
        part, target = _components(fit, number), fit.panel.names.target
        heading = canvas.join_title(name, fit.summary["model"].iloc[number])
    else:
        table = as_table(fit)
        if not isinstance(table, pd.DataFrame) or not any(name in table for name in COMPONENTS):
            raise ValueError("plot_components takes a fit, such as fastes.ets(data), or a table from fastes.decompose.")
        rows = read_rows(table, **options)
        number, heading = canvas.choose_one_series(rows.ids, series, _has_components(table, rows))
        part, target = canvas.series_rows(table, rows, number), rows.names.target
    parts = [name for name in COMPONENTS if name in part and name != target and part[name].notna().any()]
    if not parts:
        raise ValueError(canvas.join_title(heading, "there are no components to draw. Pick another id with series=."))

    figure = canvas.new_figure(figsize, 2.4 + 1.1 * len(parts), heading)
    cells = figure.subplots(1 + len(parts), sharex=True, height_ratios=[1.8] + [1] * len(parts))
    for axes, column in zip(cells, [target, *parts], strict=True):
        canvas.style_axes(axes, label=column)
        canvas.draw_line(axes, part.index, part[column], canvas.INK if column == target else canvas.BLUE)
    for name in ("fitted", "adjusted"):
        if name in part and name != target:
            canvas.draw_line(cells[0], part.index, part[name], canvas.ORANGE, label=name, linewidth=1)
            cells[0].legend(loc="lower right", bbox_to_anchor=(1, 1), borderpad=0, frameon=False, fontsize="small")
    canvas.set_time_axis(cells[-1], part.index)
    figure.align_ylabels()
    return figure


def plot_residuals(
    result: FitTables | ForecastTables | Data,
    *,
    series: SeriesId = None,
    lags: int | None = None,
    model_df: int = 0,
    period: int | None = None,
    figsize: Size = None,
    **options: Unpack[DataOptions],
) -> Figure:
    """Draw one series' residuals over time, their autocorrelations with the Ljung-Box test, and their histogram.

    Parameters
    ----------
    result : Fit, Forecast or data
        A model, or the residuals themselves.
    series : id, optional
        By default the first that did not fail.
    lags, model_df, period : int, optional
        As in `ljung_box`. By default the period is the model's.
    figsize : tuple, optional
        The width and the height, in inches.
    **options : optional
        For a table, as in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fastes.plot_residuals(fastes.ets(fastes.datasets.air_passengers())).savefig("residuals.png")
    """
    panel = result.panel if isinstance(result, FitTables | ForecastTables) else as_panel(result, **options)
    number, name = _choose_usable(panel, series)
    dates, residuals = canvas.series_history(panel, number)
    if isinstance(result, FitTables):
        residuals, own = _components(result, number)["residual"].to_numpy(), result.summary["period"].iloc[number]
        period = period or (own if own > 1 else None)
    elif isinstance(result, ForecastTables):
        residuals, period = result.fitted_of(np.array([number]))["residual"].to_numpy(), period or result.period
    period = period or max(panel.calendar[number : number + 1].periods()[0], 1)
    known = residuals[np.isfinite(residuals)]
    if len(known) < 2 or not np.ptp(known):
        raise ValueError(
            canvas.join_title(name, "The residuals are missing or never change, so there is nothing to check.")
        )
    correlations = acf(residuals, lags, period=period)
    test = ljung_box(residuals, lags, model_df=model_df, period=period).iloc[0]

    figure = canvas.new_figure(figsize, 5.0, name)
    cells = figure.subplot_mosaic([["time", "time"], ["acf", "spread"]], width_ratios=(3, 2))
    canvas.style_axes(cells["time"], "Residuals").axhline(0, color=canvas.GREY, linewidth=0.8)
    canvas.draw_line(cells["time"], dates, residuals)
    canvas.set_time_axis(cells["time"], dates)
    p_value = "p < 0.001" if test["p_value"] < 0.001 else f"p = {test['p_value']:.3f}"
    title = f"Autocorrelation (Ljung-Box to lag {test['lags']:.0f}: {p_value})"
    _draw_correlations(canvas.style_axes(cells["acf"], title), correlations)
    canvas.style_axes(cells["spread"], "Distribution", "count").set_xlabel("residual")
    cells["spread"].hist(known, min(int(np.sqrt(len(known))) + 4, 50), color=canvas.BLUE, edgecolor="white")
    return figure


def _choose_usable(panel: Panel, series: SeriesId) -> tuple[int, str]:
    number, name = canvas.choose_one_series(panel.ids, series, panel.failures.ok)
    if not panel.failures.ok[number]:
        raise ValueError(panel.failures.reasons()[number])
    return number, name


def _has_components(table: pd.DataFrame, rows: Rows) -> Mask:
    """Which series of a table from `decompose` have components. Those that failed have only NaN."""
    known = table[[name for name in COMPONENTS if name in table][-1]].notna().to_numpy()
    series, _ = rows.first_flagged(known if rows.source is None else known[rows.source])
    return np.isin(np.arange(len(rows.starts)), series)


def _components(fit: FitTables, number: int) -> pd.DataFrame:
    return fit.components_of([number]).set_index(fit.panel.names.time)


def _draw_correlations(axes: Axes, table: pd.DataFrame) -> None:
    bound = table["bound"].iloc[0]
    axes.axhspan(-bound, bound, color=canvas.SKY, alpha=0.25, linewidth=0)
    axes.axhline(0, color=canvas.GREY, linewidth=0.8)
    colors = np.where(table["acf"].abs() > bound, canvas.RED, canvas.BLUE).tolist()
    axes.vlines(table["lag"], 0, table["acf"], colors, linewidth=2.5 if len(table) < 60 else 1)
    axes.set_xlabel("lag (noise stays in the band at 95% of lags)")
    canvas.set_time_axis(axes, table["lag"])
