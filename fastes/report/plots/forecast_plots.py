"""Plots of forecasts: after their history, split by driver, and compared by method in a backtest."""

import textwrap
from itertools import cycle
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, SeriesIds, Table
from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.base.checks import whole_number
from fastes.base.errors import option
from fastes.data.dataframes import as_table
from fastes.data.failures import warn
from fastes.data.rows import DataOptions, Names, read_rows
from fastes.evaluation.accuracy import find_methods
from fastes.evaluation.aligned import actuals_for, numeric_columns
from fastes.evaluation.training_data import histories_of
from fastes.report.plots import canvas
from fastes.report.plots.canvas import Axes, Figure, Size
from fastes.results.forecast_tables import ForecastTables
from fastes.results.postprocessing import RequestedQuantiles

USUAL_HISTORY, USUAL_HORIZONS = 160, 8  # Points or horizons, whichever is more: enough context, and a visible forecast.

DRIVER_COLORS = canvas.ORANGE, canvas.GREEN, canvas.PINK, canvas.SKY, canvas.RED, "#f0e442"
OTHER_DRIVERS = "other drivers"
FIRST_FEW = 3  # Series in a plot of effects or of a backtest.

METHOD_COLORS = (canvas.BLUE, canvas.ORANGE, canvas.GREEN, canvas.PINK, canvas.SKY, canvas.RED, canvas.GREY)


def plot_forecast(
    result: ForecastTables,
    actual: Data | None = None,
    *,
    series: SeriesIds = None,
    history: int | None = None,
    fitted: bool = True,
    figsize: Size = None,
) -> Figure:
    """Draw the history, the fitted values, the forecast and its intervals.

    Parameters
    ----------
    result : Forecast
        What to draw.
    actual : table, Series or list, optional
        What happened. It is matched by id and date, so it may be the whole data. A list or an array is matched to
        `result.table` by position.
    series : id or list, optional
        As in `plot_series`.
    history : int, optional
        How many of the last points to draw. By default 160, or eight horizons if that is more.
    fitted : bool, default True
        Whether to draw the one-step predictions.
    figsize : tuple, optional
        The width and the height, in inches.

    Returns
    -------
    Figure

    Examples
    --------
    >>> train, test = fastes.split(fastes.datasets.air_passengers(), 12)
    >>> fastes.plot_forecast(fastes.forecast(train, 12), test).savefig("forecast.png")
    """
    panel, horizon = result.panel, result.horizon
    shown = max(USUAL_HISTORY, USUAL_HORIZONS * horizon) if history is None else whole_number("history", history)
    choice = canvas.choose_series(panel.ids, series, panel.failures.ok)
    futures = [result.table.iloc[number * horizon : (number + 1) * horizon] for number in choice.numbers]
    actuals = None if actual is None else _match_actuals(result, actual, choice.numbers)
    predictions = _fitted_by_series(result, choice.numbers) if fitted else {}

    figure, cells = canvas.small_multiples(choice.titles, panel.names.target, choice.heading, figsize)
    for place, (axes, number, future) in enumerate(zip(cells, choice.numbers, futures, strict=True)):
        dates, values = canvas.series_history(panel, number)
        if len(values):
            canvas.draw_line(axes, dates[-shown:], values[-shown:], label="history", zorder=3)
            canvas.set_time_axis(axes, dates)
        if not panel.failures.ok[number]:
            canvas.draw_failure(axes, panel.failures.reasons()[number])
            continue
        if fitted and np.isfinite(predictions[number]).any():
            canvas.draw_line(
                axes, dates[-shown:], predictions[number][-shown:], canvas.ORANGE, label="fitted", linewidth=1
            )
        ahead = canvas.wall_clock(future[panel.names.time])
        _draw_forecast(axes, ahead, future, result.levels)
        if actuals is not None:
            dots = {"marker": "o", "markersize": 3 if horizon < 60 else 1.5, "markevery": None, "linewidth": 0.6}
            canvas.draw_line(axes, ahead, actuals[place], canvas.RED, label="actual", zorder=4, **dots)
    canvas.add_legend(figure)
    return figure


def _draw_forecast(axes: Axes, dates: pd.Index, future: pd.DataFrame, levels: list[float]) -> None:
    canvas.draw_line(axes, dates, future["forecast"], canvas.BLUE, label="forecast", linewidth=1.8, zorder=3)
    levels = sorted(levels, reverse=True)
    blues = canvas.matplotlib("pyplot").get_cmap("Blues")(np.linspace(0.18, 0.36, len(levels)))
    for level, color in zip(levels, blues, strict=True):
        low, high = (future[name].to_numpy() for name in RequestedQuantiles([level], []).names("forecast")[1:])
        style: dict[str, Any] = {"color": color, "label": f"{level:.10g}% interval", "zorder": 1}
        if len(dates) > 1:
            axes.fill_between(dates.to_numpy(), low, high, linewidth=0, **style)
        else:
            axes.vlines(dates.to_numpy(), low, high, linewidth=7, **style)


def _fitted_by_series(result: ForecastTables, numbers: Ints) -> dict[int, Floats]:
    numbers = np.sort(numbers)
    values = result.fitted_of(numbers)["fitted"].to_numpy()
    return dict(zip(numbers, np.split(values, offsets_of(result.panel.lengths[numbers])[1:-1]), strict=True))


def _match_actuals(result: ForecastTables, actual: Data | None, numbers: Ints) -> Floats:
    found = actuals_for(result, actual)[numbers]
    if np.isnan(found).all():
        warn("The actuals share no id and date with the forecasts drawn. Pass a plain array to match by position.")
    return found


def plot_effects(result: ForecastTables, *, series: SeriesIds = None, figsize: Size = None) -> Figure:
    """Draw a forecast and its baseline, with each driver's gain stacked above the baseline and its loss below.

    Parameters
    ----------
    result : Forecast
        One with regressors, holidays or events.
    series : id or list, optional
        As in `plot_series`, but by default the first three.
    figsize : tuple, optional
        The width and the height, in inches.

    Returns
    -------
    Figure

    Examples
    --------
    >>> result = fastes.forecast(fastes.datasets.grocery(), 28, regressors=["price", "promotion"], holidays="US")
    >>> fastes.plot_effects(result, series="coffee").savefig("effects.png")
    """
    panel, horizon = result.panel, result.horizon
    if "baseline" not in result.table:
        drivers = f"{option('regressors', ...)}, {option('holidays', ...)} or {option('events', ...)}"
        raise ValueError(f"This forecast has no effects to draw. Make it with {drivers}.")
    choice = canvas.choose_series(panel.ids, series, panel.failures.ok, FIRST_FEW)
    rows = choice.numbers[:, None] * horizon + np.arange(horizon)
    added = _largest_drivers(result.contributions.iloc[:, len(result.id_columns) + 3 :], rows)  # After the season.

    figure, cells = canvas.small_multiples(choice.titles, panel.names.target, choice.heading, figsize)
    for place, (axes, number) in enumerate(zip(cells, choice.numbers, strict=True)):
        if panel.failures.ok[number]:
            table = result.table.take(rows[place])
            _draw_effects(
                axes, canvas.wall_clock(table[panel.names.time]), table, [values[place] for _, values in added]
            )
        else:
            canvas.draw_failure(axes, panel.failures.reasons()[number])
    _add_driver_legend(figure, [name for name, _ in added])
    return figure


def _largest_drivers(contributions: pd.DataFrame, rows: np.ndarray) -> list[tuple[str, Floats]]:
    """The drivers that act on these rows, the largest first. Those for which no colour is left are summed."""
    added = [(str(name), np.nan_to_num(column.to_numpy()[rows])) for name, column in contributions.items()]
    added = sorted((each for each in added if each[1].any()), key=lambda each: -np.abs(each[1]).sum())
    if len(added) > len(DRIVER_COLORS):
        added[len(DRIVER_COLORS) - 1 :] = [
            (OTHER_DRIVERS, np.sum([values for _, values in added[len(DRIVER_COLORS) - 1 :]], axis=0))
        ]
    return added


def _draw_effects(axes: Axes, dates: pd.Index, table: pd.DataFrame, added: list[Floats]) -> None:
    edges = _step_edges(dates)
    top = bottom = baseline = table["baseline"].to_numpy()

    def fill(start: Floats, end: Floats, color: str) -> None:
        axes.fill_between(
            edges, _repeat_last(start), _repeat_last(end), step="post", color=color, linewidth=0, alpha=0.85
        )

    for values, color in zip(added, DRIVER_COLORS, strict=False):
        raised, lowered = top + values.clip(min=0), bottom + values.clip(max=0)
        fill(top, raised, color)
        fill(bottom, lowered, color)
        top, bottom = raised, lowered
    axes.step(edges, _repeat_last(baseline), where="post", color=canvas.INK, linewidth=1, label="baseline")
    size = 3.5 if len(dates) < 100 else 1.5
    axes.plot(dates.to_numpy(), table["forecast"], "o", color=canvas.BLUE, markersize=size, label="forecast")
    canvas.set_time_axis(axes, dates)


def _step_edges(dates: pd.Index) -> np.ndarray:
    """Half a step before each date, and after the last."""
    places = dates.to_numpy()
    is_dated = places.dtype.kind == "M"
    places = places.astype("M8[ms]") if is_dated else places
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([np.timedelta64(12, "h") if is_dated else 0.5])
    return np.concatenate([places[:1] - halves[0], places[:-1] + halves, places[-1:] + halves[-1]])


def _repeat_last(values: Floats) -> Floats:
    """A step plot needs a value at its last edge too."""
    return np.append(values, values[-1])


def _add_driver_legend(figure: Figure, names: list[str]) -> None:
    """A column's name is drawn as typed, even one that starts with the underscore by which matplotlib hides a label."""
    lines = next((list(axes.lines) for axes in figure.axes if axes.lines), [])
    patches = [canvas.matplotlib("patches").Patch(color=color, alpha=0.85) for color in DRIVER_COLORS[: len(names)]]
    if handles := [*lines, *patches]:
        labels, columns = [*(line.get_label() for line in lines), *names], len(handles) if len(handles) < 7 else 4
        legend = figure.legend(
            handles, [" "] * len(handles), loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **canvas.AS_TYPED)


def plot_backtest(
    table: Table, *, series: SeriesIds = None, figsize: Size = None, **options: Unpack[DataOptions]
) -> Figure:
    """Draw each method's past forecasts over the actuals, beside its mean absolute error.

    Parameters
    ----------
    table : table
        What `backtest` returned.
    series : id or list, optional
        As in `plot_series`, but by default the first three.
    figsize : tuple, optional
        The width and the height, in inches.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fastes.plot_backtest(fastes.backtest(fastes.datasets.air_passengers(), 12)).savefig("backtest.png")
    """
    options = {**(histories[0].panel.options if (histories := histories_of(table)) else {}), **options}
    table = as_table(table)
    if not isinstance(table, pd.DataFrame) or "cutoff" not in table:
        raise ValueError("plot_backtest takes the table from fastes.backtest, which has a column 'cutoff'.")
    rows = read_rows(table, **options)
    methods, choice = (
        _find_methods(table, rows.names),
        canvas.choose_series(rows.ids, series, rows.failures.ok, FIRST_FEW),
    )
    figure = canvas.new_figure(figsize, max(4.0, 0.4 + 2.4 * len(choice.numbers)), choice.heading)
    cells = figure.subplots(len(choice.numbers), 2, width_ratios=(4, 1), squeeze=False)
    for (left, right), number, title in zip(cells, choice.numbers, choice.titles, strict=True):
        part = canvas.series_rows(table, rows, number).sort_values("cutoff", kind="stable")
        _draw_windows(canvas.style_axes(left, title, rows.names.target), part, rows.names.target, methods)
        errors = part[methods].sub(part[rows.names.target].to_numpy(), axis=0).abs()
        _draw_errors(canvas.style_axes(right, "MAE"), errors.groupby(pd.Index(part["cutoff"])).mean().mean())
    canvas.add_legend(figure)
    return figure


def _find_methods(table: pd.DataFrame, names: Names) -> list[Any]:
    numeric = [name for name in numeric_columns(table, names) if name != names.target]
    if not numeric:
        raise ValueError(f"The backtest has no column of forecasts; it has {list(table)}.")
    return find_methods(table, numeric, table[names.target].to_numpy(float, na_value=np.nan), histories_of(table))


def _draw_windows(axes: Axes, part: pd.DataFrame, target: Any, methods: list[Any]) -> None:
    """Lines break between windows, unless each window is one point."""
    dates, starts = canvas.wall_clock(part.index).to_numpy(), np.flatnonzero(~part["cutoff"].duplicated())
    breaks = starts[1:] if len(starts) < len(part) else starts[:0]
    places = np.insert(dates, breaks, dates[breaks])

    def broken(name: Any) -> np.ndarray:
        return np.insert(part[name].to_numpy(float, na_value=np.nan), breaks, np.nan)

    canvas.draw_line(axes, places, broken(target), label="actual", linewidth=2)
    for method, color in zip(methods, cycle(METHOD_COLORS)):
        canvas.draw_line(axes, places, broken(method), color)
    if len(breaks) and part.index.is_unique:
        style: dict[str, Any] = {"colors": canvas.GREY, "linestyles": ":", "linewidth": 0.8, "label": "window starts"}
        axes.vlines(dates[starts], 0, 1, transform=axes.get_xaxis_transform(), **style)
    canvas.set_time_axis(axes, dates)


def _draw_errors(axes: Axes, errors: pd.Series) -> None:
    """Best first. The bars have the lines' colours, so they are the legend too."""
    order, places = np.argsort(errors.to_numpy(), kind="stable"), np.arange(len(errors))
    ranked = errors.iloc[order]
    bars = axes.barh(places, ranked.fillna(0), 0.6, color=[METHOD_COLORS[each % len(METHOD_COLORS)] for each in order])
    texts = ["failed" if np.isnan(error) else canvas.format_number(error) for error in ranked]
    axes.bar_label(bars, texts, padding=3, fontsize="small")
    axes.set_yticks(places, [textwrap.fill(str(name), 22) for name in ranked.index], **canvas.AS_TYPED)
    axes.set(xticks=[], ylim=(max(len(errors), 4) - 0.5, -0.5), xmargin=0.4)
    axes.set_xlim(left=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
