"""Plots of the data itself: over time, season over season, and each part of the season by itself."""

import calendar
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, SeriesIds
from fastes.data.panel import Panel, as_panel
from fastes.data.rows import DataOptions
from fastes.report.plots import canvas
from fastes.report.plots.canvas import Axes, Figure, Size


def plot_series(
    data: Data, *, series: SeriesIds = None, figsize: Size = None, **options: Unpack[DataOptions]
) -> Figure:
    """Draw the data over time.

    Every plot needs `fastes[plot]`. It returns its matplotlib figure and never shows it: call `savefig` or
    `matplotlib.pyplot.show`, and restyle it through `axes`.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    series : id or list, optional
        Up to 40 ids, each a tuple if there are several id columns. By default the first six that did not fail.
    figsize : tuple, optional
        The width and the height, in inches.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fastes.plot_series(fastes.datasets.skus(20), series=["sku_03", "sku_17"]).savefig("two.png")
    """

    def draw(axes: Axes, panel: Panel, number: int) -> None:
        dates, values = canvas.series_history(panel, number)
        canvas.draw_line(axes, dates, values)
        canvas.set_time_axis(axes, dates)

    return _plot_each(as_panel(data, **options), series, figsize, draw)


def plot_seasonal(
    data: Data,
    *,
    period: int | None = None,
    series: SeriesIds = None,
    figsize: Size = None,
    **options: Unpack[DataOptions],
) -> Figure:
    """Draw a line for each season, such as each year across its months, coloured from the oldest to the latest.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    period : int, optional
        The season's length. By default the dates tell.
    series : id or list, optional
        As in `plot_series`.
    figsize : tuple, optional
        The width and the height, in inches.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fastes.plot_seasonal(fastes.datasets.air_passengers()).savefig("years.png")
    """
    return _plot_each_by_season(as_panel(data, **options), period, series, figsize, _draw_seasons)


def plot_subseries(
    data: Data,
    *,
    period: int | None = None,
    series: SeriesIds = None,
    figsize: Size = None,
    **options: Unpack[DataOptions],
) -> Figure:
    """Draw each part of the season by itself, such as all Januaries in order, with a bar at their mean.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    period : int, optional
        The season's length. By default the dates tell.
    series : id or list, optional
        As in `plot_series`.
    figsize : tuple, optional
        The width and the height, in inches.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fastes.plot_subseries(fastes.datasets.air_passengers()).savefig("months.png")
    """
    return _plot_each_by_season(as_panel(data, **options), period, series, figsize, _draw_subseries)


def _plot_each(panel: Panel, series: SeriesIds, size: Size, draw: Callable[[Axes, Panel, int], None]) -> Figure:
    panel.failures.report()
    choice = canvas.choose_series(panel.ids, series, panel.failures.ok)
    figure, cells = canvas.small_multiples(choice.titles, panel.names.target, choice.heading, size)
    for axes, number in zip(cells, choice.numbers, strict=True):
        if panel.failures.ok[number]:
            draw(axes, panel, number)
        else:
            canvas.draw_failure(axes, panel.failures.reasons()[number])
    return figure


def _plot_each_by_season(
    panel: Panel, period: int | None, series: SeriesIds, size: Size, draw: Callable[[Axes, pd.DataFrame], None]
) -> Figure:
    periods, failures = panel.periods(period), panel.failures
    failures.add(failures.among(periods < 2), "has no season to draw. Give a period of 2 or more, such as period=12.")
    failures.add(failures.among(panel.lengths < periods), "is shorter than one season. Use plot_series.")
    return _plot_each(
        panel, series, size, lambda axes, _, number: draw(axes, _seasons_table(panel, number, periods[number]))
    )


def _seasons_table(panel: Panel, number: int, period: int) -> pd.DataFrame:
    """A row for each season and a column for each part of it, named by the calendar if the period is its own."""
    dates, values = canvas.series_history(panel, number)
    own = panel.calendar[number : number + 1]
    if own.is_even() and period == own.periods()[0]:
        step = canvas.wall_clock(canvas.series_dates(panel, number, 8)).diff().median()
        seasons, parts, name = _calendar_seasons(canvas.wall_clock(dates), step, period)
    else:
        seasons, parts = np.divmod(np.arange(len(values)), period)
        seasons, name = seasons + 1, lambda part: str(part + 1)
    table = pd.Series(values).groupby([np.asarray(seasons), np.asarray(parts)]).mean().unstack()
    return table.set_axis(table.index.astype(str)).rename(columns=name)


def _calendar_seasons(
    dates: pd.DatetimeIndex, step: pd.Timedelta, period: int
) -> tuple[Any, Any, Callable[[int], str]]:
    """Each date's season, its part of the season, and the name of a part."""
    days = dates.normalize()
    if step.days >= 28 and 12 % period == 0:
        if period == 4:
            return dates.year, dates.quarter, "Q{}".format
        return dates.year, dates.month, lambda month: calendar.month_abbr[month]
    if step.days > 1:
        return dates.year, (dates.day_of_year - 1) // step.days, lambda part: f"W{part * step.days // 7 + 1}"
    if step.days == 1:
        return days - pd.to_timedelta(dates.day_of_week, "D"), dates.day_of_week, lambda day: calendar.day_abbr[day]
    pattern = "%H:%M:%S" if step.seconds % 60 else "%H:%M"
    return days, (dates - days) // step, lambda part: (days[0] + part * step).strftime(pattern)


def _draw_seasons(axes: Axes, table: pd.DataFrame) -> None:
    count, parts = len(table), np.arange(table.shape[1])
    points = np.stack(np.broadcast_arrays(parts, table.to_numpy()), axis=-1)
    shades = canvas.matplotlib("pyplot").get_cmap("viridis_r")(np.linspace(0.1, 1, min(count, 256)))
    colors = canvas.matplotlib("colors").ListedColormap(shades)
    lines = canvas.matplotlib("collections").LineCollection(
        points, array=np.arange(count), cmap=colors, clim=(-0.5, count - 0.5), linewidths=1.3 if count < 50 else 0.5
    )
    axes.add_collection(lines)
    axes.autoscale()
    key = axes.figure.colorbar(lines, ax=axes, aspect=30, pad=0.02)
    key.ax.tick_params(labelsize="small")
    canvas.set_spaced_ticks(key.ax.yaxis, np.arange(count), list(table.index), 12 if _is_wide(axes) else 6)
    _label_parts(axes, table)


def _draw_subseries(axes: Axes, table: pd.DataFrame) -> None:
    parts = np.arange(table.shape[1])
    across = np.append(np.linspace(-0.4, 0.4, len(table)) * (len(table) > 1), 0.5)
    values = np.pad(table.to_numpy().T, ((0, 0), (0, 1)), constant_values=np.nan)
    canvas.draw_line(axes, (parts[:, None] + across).ravel(), values.ravel(), linewidth=0.9)
    axes.hlines(table.mean(), parts - 0.4, parts + 0.4, canvas.BLUE, linewidth=2, zorder=3)
    axes.set_xlabel(f"Each runs from {table.index[0]} to {table.index[-1]}; bars are means", fontsize="small")
    _label_parts(axes, table)


def _label_parts(axes: Axes, table: pd.DataFrame) -> None:
    canvas.set_spaced_ticks(axes.xaxis, np.arange(table.shape[1]), list(table.columns), 14 if _is_wide(axes) else 7)


def _is_wide(axes: Axes) -> bool:
    return axes.get_position().width > 0.5
