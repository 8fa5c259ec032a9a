"""Methods compared in a backtest: what each forecast in each window, and its error."""

import textwrap
from itertools import cycle
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.api.scores.histories import histories_of
from fastes.api.scores.lineup import numeric_columns
from fastes.api.scores.method_columns import method_columns
from fastes.base.arguments import SeriesIds, Table
from fastes.data.foreign import as_table
from fastes.data.panel import DataOptions, rows_of
from fastes.data.rows import Names
from fastes.report.plots import canvas
from fastes.report.plots.canvas import Axes, Figure, Size
from fastes.report.plots.choosing import choose, rows_in

COLORS = (canvas.BLUE, canvas.ORANGE, canvas.GREEN, canvas.PINK, canvas.SKY, canvas.RED, canvas.GREY)


def plot_backtest(
    table: Table, *, series: SeriesIds = None, figsize: Size = None, **options: Unpack[DataOptions]
) -> Figure:
    """The table from `backtest`: each method's forecasts over the actuals, beside its mean absolute error.

    `series` is an id or a list of them; by default a panel shows its first three.
    """
    options = {**(histories[0].panel.options if (histories := histories_of(table)) else {}), **options}
    table = as_table(table)
    if not isinstance(table, pd.DataFrame) or "cutoff" not in table:
        raise ValueError("plot_backtest takes the table from fastes.backtest, which has a column 'cutoff'.")
    rows = rows_of(table, **options)
    methods, choice = _methods(table, rows.names), choose(rows.ids, series, rows.failures.ok, 3)
    figure = canvas.new_figure(figsize, max(4.0, 0.4 + 2.4 * len(choice.numbers)), choice.heading)
    cells = figure.subplots(len(choice.numbers), 2, width_ratios=(4, 1), squeeze=False)
    for (left, right), number, title in zip(cells, choice.numbers, choice.titles, strict=True):
        part = rows_in(table, rows, number).sort_values("cutoff", kind="stable")
        _draw_windows(canvas.styled(left, title, rows.names.target), part, rows.names.target, methods)
        errors = part[methods].sub(part[rows.names.target].to_numpy(), axis=0).abs()
        _draw_errors(canvas.styled(right, "MAE"), errors.groupby(pd.Index(part["cutoff"])).mean().mean())
    canvas.legend(figure)
    return figure


def _methods(table: pd.DataFrame, names: Names) -> list[Any]:
    numeric = [name for name in numeric_columns(table, names) if name != names.target]
    if not numeric:
        raise ValueError(f"The backtest has no column of forecasts; it has {list(table)}.")
    return method_columns(table, numeric, table[names.target].to_numpy(float, na_value=np.nan), histories_of(table))


def _draw_windows(axes: Axes, part: pd.DataFrame, target: Any, methods: list[Any]) -> None:
    """Lines break between windows, unless each window is one point."""
    dates, starts = canvas.wall_clock(part.index).to_numpy(), np.flatnonzero(~part["cutoff"].duplicated())
    breaks = starts[1:] if len(starts) < len(part) else starts[:0]
    places = np.insert(dates, breaks, dates[breaks])

    def broken(name: Any) -> np.ndarray:
        return np.insert(part[name].to_numpy(float, na_value=np.nan), breaks, np.nan)

    canvas.line(axes, places, broken(target), label="actual", linewidth=2)
    for method, color in zip(methods, cycle(COLORS)):
        canvas.line(axes, places, broken(method), color)
    if len(breaks) and part.index.is_unique:
        style: dict[str, Any] = {"colors": canvas.GREY, "linestyles": ":", "linewidth": 0.8, "label": "window starts"}
        axes.vlines(dates[starts], 0, 1, transform=axes.get_xaxis_transform(), **style)
    canvas.time_axis(axes, dates)


def _draw_errors(axes: Axes, errors: pd.Series) -> None:
    """Best first. The bars have the lines' colours, so they are the legend too."""
    order, places = np.argsort(errors.to_numpy(), kind="stable"), np.arange(len(errors))
    ranked = errors.iloc[order]
    bars = axes.barh(places, ranked.fillna(0), 0.6, color=[COLORS[each % len(COLORS)] for each in order])
    texts = ["failed" if np.isnan(error) else canvas.rounded(error) for error in ranked]
    axes.bar_label(bars, texts, padding=3, fontsize="small")
    axes.set_yticks(places, [textwrap.fill(str(name), 22) for name in ranked.index], **canvas.AS_TYPED)
    axes.set(xticks=[], ylim=(max(len(errors), 4) - 0.5, -0.5), xmargin=0.4)
    axes.set_xlim(left=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
