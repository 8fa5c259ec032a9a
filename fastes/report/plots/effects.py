"""What each driver adds to a forecast, or takes from it."""

import numpy as np
import pandas as pd

from fastes.base.arguments import SeriesIds
from fastes.base.arrays import Floats
from fastes.base.errors import option
from fastes.report.plots import canvas, choosing
from fastes.report.plots.canvas import Axes, Figure, Size
from fastes.results.forecast import Forecast

COLORS = canvas.ORANGE, canvas.GREEN, canvas.PINK, canvas.SKY, canvas.RED, "#f0e442"
OTHERS = "other drivers"
FIRST_FEW = 3


def plot_effects(result: Forecast, *, series: SeriesIds = None, figsize: Size = None) -> Figure:
    """The forecast and its baseline. Each driver's gain is stacked above the baseline, and its loss below.

    series: an id or a list of them; by default a panel shows its first three.
    """
    panel, horizon = result.panel, result.horizon
    if "baseline" not in result.table:
        drivers = f"{option('regressors', ...)}, {option('holidays', ...)} or {option('events', ...)}"
        raise ValueError(f"This forecast has no effects to draw. Make it with {drivers}.")
    choice = choosing.choose(panel.ids, series, panel.failures.ok, FIRST_FEW)
    rows = choice.numbers[:, None] * horizon + np.arange(horizon)
    added = _largest(result.contributions.drop(columns=[*panel.names.keys, panel.names.time], errors="ignore"), rows)

    figure, cells = canvas.small_multiples(choice.titles, panel.names.target, choice.heading, figsize)
    for place, (axes, number) in enumerate(zip(cells, choice.numbers, strict=True)):
        if panel.failures.ok[number]:
            table = result.table.take(rows[place])
            _draw(axes, canvas.wall_clock(table[panel.names.time]), table, [values[place] for _, values in added])
        else:
            canvas.explain(axes, panel.failures.reasons()[number])
    _legend(figure, [name for name, _ in added])
    return figure


def _largest(contributions: pd.DataFrame, rows: np.ndarray) -> list[tuple[str, Floats]]:
    """The drivers that act on these rows, the largest first. Those for which no colour is left are summed."""
    added = [(str(name), np.nan_to_num(column.to_numpy()[rows])) for name, column in contributions.items()]
    added = sorted((each for each in added if each[1].any()), key=lambda each: -np.abs(each[1]).sum())
    if len(added) > len(COLORS):
        added[len(COLORS) - 1 :] = [(OTHERS, np.sum([values for _, values in added[len(COLORS) - 1 :]], axis=0))]
    return added


def _draw(axes: Axes, dates: pd.Index, table: pd.DataFrame, added: list[Floats]) -> None:
    edges = _edges(dates)
    top = bottom = baseline = table["baseline"].to_numpy()

    def fill(start: Floats, end: Floats, color: str) -> None:
        axes.fill_between(edges, _held(start), _held(end), step="post", color=color, linewidth=0, alpha=0.85)

    for values, color in zip(added, COLORS, strict=False):
        raised, lowered = top + values.clip(min=0), bottom + values.clip(max=0)
        fill(top, raised, color)
        fill(bottom, lowered, color)
        top, bottom = raised, lowered
    axes.step(edges, _held(baseline), where="post", color=canvas.INK, linewidth=1, label="baseline")
    size = 3.5 if len(dates) < 100 else 1.5
    axes.plot(dates.to_numpy(), table["forecast"], "o", color=canvas.BLUE, markersize=size, label="forecast")
    canvas.time_axis(axes, dates)


def _edges(dates: pd.Index) -> np.ndarray:
    """Half a step before each date, and after the last."""
    places = dates.to_numpy()
    is_dated = places.dtype.kind == "M"
    places = places.astype("M8[ms]") if is_dated else places
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([np.timedelta64(12, "h") if is_dated else 0.5])
    return np.concatenate([places[:1] - halves[0], places[:-1] + halves, places[-1:] + halves[-1]])


def _held(values: Floats) -> Floats:
    """With the last value again, for the last edge."""
    return np.append(values, values[-1])


def _legend(figure: Figure, names: list[str]) -> None:
    """A column's name is drawn as typed, even one that starts with the underscore by which matplotlib hides a label."""
    lines = next((list(axes.lines) for axes in figure.axes if axes.lines), [])
    patches = [canvas.matplotlib("patches").Patch(color=color, alpha=0.85) for color in COLORS[: len(names)]]
    if handles := [*lines, *patches]:
        labels, columns = [*(line.get_label() for line in lines), *names], len(handles) if len(handles) < 7 else 4
        legend = figure.legend(
            handles, [" "] * len(handles), loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **canvas.AS_TYPED)
