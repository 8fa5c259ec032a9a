"""Plots of a grid search: its sets as parallel coordinates or as a heat map, and its backtest windows."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from fastes.base.arguments import SeriesId
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import check_choice, whole_number
from fastes.base.display import metric_label, pluralise
from fastes.data.ids import match_ids
from fastes.report.plots import canvas
from fastes.report.plots.canvas import Axes, Figure, Size
from fastes.search.search_tables import SearchTables
from fastes.smoothing.model import KINDS, PARAMETERS

MOST_LINES = 1500  # More only paint over each other.
MOST_LEADERS = 100
ABSENT = -0.12  # Where a line crosses the axis of a parameter that its model lacks.

SHADES = ("#0b1f5c", "#2678b8", "#86cfc4", "#dfe3bd")  # Poor sets fade, and warm colours are left for the leaders.
MOST_CELLS = 120  # Along one side of a heat map. More values than this, as in a random grid, are binned.


def plot_search(
    search: SearchTables,
    kind: Literal["parallel", "heatmap", "windows"] = "parallel",
    *,
    series: SeriesId = None,
    x: str | None = None,
    y: str | None = None,
    top: int = 10,
    figsize: Size = None,
) -> Figure:
    """Draw the search of one series or pool, from its whole grid. Darker is better, and colour follows rank.

    Parameters
    ----------
    search : Search
        What to draw.
    kind : {"parallel", "heatmap", "windows"}, default "parallel"
        A line for each set, of which a large grid is sampled; the best score for each pair of values of two parameters;
        or each window's training and test data, with the winner's score in it.
    series : id, optional
        The series or the pool. By default the first that did not fail.
    x, y : str, optional
        The parameters of a heat map. By default the first two that vary.
    top : int, default 10
        The leaders, whose lines are drawn on top in warm colours.
    figsize : tuple, optional
        The width and the height, in inches.

    Returns
    -------
    Figure

    Examples
    --------
    >>> search = fastes.grid_search(fastes.datasets.air_passengers(), 12)
    >>> fastes.plot_search(search, "heatmap", x="alpha", y="gamma").savefig("grid.png")
    """
    check_choice("kind", kind, ("parallel", "heatmap", "windows"))
    if kind != "heatmap" and (x or y):
        raise ValueError('x and y are the axes of a heat map. Pass kind="heatmap".')
    top, board = whole_number("top", top, most=MOST_LEADERS), search.leaderboard
    firsts = np.flatnonzero(board["rank"] == 1)
    usable = (board["status"].take(firsts) != "failed").to_numpy()
    number, name = canvas.choose_one_series(search.labels, series, usable)
    if not usable[number]:
        reason = f"Every series of {name} failed." if _is_pooled(search) else search.best["reason"].iloc[number]
        raise ValueError(reason)
    if kind == "windows":
        return _plot_windows(search, number, name, figsize)
    leaders = board.iloc[firsts[number] : np.append(firsts, len(board))[number + 1]].head(top)
    leaders, sets = leaders[np.isfinite(leaders["score"])], search.scores(number)
    if kind == "parallel":
        return _plot_parallel(sets, leaders, _metric_name(search), name, figsize)
    return _plot_heatmap(sets, leaders.head(1), _heatmap_axes(sets, x, y), _metric_name(search), name, figsize)


def _is_pooled(search: SearchTables) -> bool:
    return search.labels is not search.panel.ids


def _metric_name(search: SearchTables) -> str:
    scaled = _is_pooled(search) and search.metric in ("mae", "mse", "rmse")
    return "scaled " * scaled + metric_label(search.metric)


def _varying_parameters(sets: pd.DataFrame) -> list[str]:
    return [name for name in PARAMETERS if sets[name].min() < sets[name].max()]


def _describe_winner(leaders: pd.DataFrame, metric: str) -> str:
    best = leaders.iloc[0]
    values = ", ".join(f"{name} {best[name]:.4g}" for name in PARAMETERS if pd.notna(best[name]))
    score = canvas.format_number(best["score"])
    return f"Best: trend {best['trend']}, seasonal {best['seasonal']}, {values}; {metric} {score}"


@dataclass(frozen=True)
class ScoreScale:
    """Scores by rank, from 0 for the best to 1 for the worst, so that a few huge ones do not flatten the rest.

    A place is the root of the share of scores that are better: the best quarter gets half of the room.
    """

    ranked: Floats

    @classmethod
    def of(cls, scores: Any) -> "ScoreScale":
        scores = np.ravel(scores)
        return cls(np.sort(scores[np.isfinite(scores)]))

    def __call__(self, scores: Any) -> Floats:
        return np.sqrt(np.searchsorted(self.ranked, scores) / max(len(self.ranked) - 1, 1)).clip(0, 1)

    @property
    def colors(self) -> Any:
        return canvas.matplotlib("colors").LinearSegmentedColormap.from_list("scores", SHADES)

    def label(self, axis: Any) -> None:
        scores = np.unique(np.quantile(self.ranked, np.linspace(0, 1, 7) ** 2, method="nearest"))
        axis.set_ticks(self(scores), list(map(canvas.format_number, scores)), fontsize="small")


def _plot_parallel(sets: pd.DataFrame, leaders: pd.DataFrame, metric: str, name: str, size: Size) -> Figure:
    order = np.argsort(sets["score"].to_numpy(), kind="stable")
    if len(order) > MOST_LINES:  # Thickest among the best, as the score's axis is.
        order = order[np.unique(np.rint(np.linspace(0, 1, MOST_LINES) ** 2 * (len(order) - 1)).astype(np.int64))]
    drawn = pd.concat([sets.take(order[::-1]), leaders[list(sets)][::-1]], ignore_index=True)
    names = [each for each in ("trend", "seasonal") if drawn[each].nunique() > 1] + (
        _varying_parameters(sets) or ["alpha"]
    )
    scale = ScoreScale.of(np.append(sets["score"], leaders["score"][~leaders["score"].isin(sets["score"])]))

    heading = f"{pluralise(len(sets), 'set')}" + f", {len(order):,} drawn" * (len(order) < len(sets))
    figure = canvas.new_figure(size, 5.0, canvas.join_title(name, heading))
    axes = canvas.style_axes(figure.add_subplot(), _describe_winner(leaders, metric))
    heights = [_draw_axis(axes, place, drawn[each], sets[each]) for place, each in enumerate(names)]
    heights.append(scale(drawn["score"]))
    points = np.stack(np.broadcast_arrays(np.arange(len(heights)), np.column_stack(heights)), axis=-1)
    _draw_sets(axes, points[: len(order)], points[len(order) :], scale)

    axes.set_xticks(range(len(heights)), [*names, f"{metric}, by rank"], fontsize="medium")
    axes.set(xlim=(-0.09 * len(names), 1.02 * len(names)), ylim=(points[..., 1].min(initial=0) - 0.04, 1.04), yticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    key = axes.inset_axes((len(names), 0, 0.02 * len(names), 1), transform=axes.transData)
    figure.colorbar(canvas.matplotlib("cm").ScalarMappable(cmap=scale.colors), cax=key)
    scale.label(key.yaxis)
    canvas.add_legend(figure)
    return figure


def _draw_axis(axes: Axes, place: int, drawn: pd.Series, every: pd.Series) -> Floats:
    """One upright axis with its labels. Returns the height at which each drawn set crosses it."""
    if drawn.name in PARAMETERS:
        low, high = np.fmin(every.min(), drawn.min()), np.fmax(every.max(), drawn.max())
        ticks = np.sort(every.dropna().unique())
        if len(ticks) > 11 or np.diff(ticks).min(initial=1) < (high - low) / 25:
            ticks = canvas.matplotlib("ticker").MaxNLocator(5).tick_values(low, high)
            ticks = np.unique([low, *ticks[np.abs(ticks - (low + high) / 2) < 0.45 * (high - low)], high])
        values, labels = drawn.to_numpy(), [f"{tick:.3g}" for tick in ticks]
    else:
        labels = [kind for kind in KINDS if (drawn == kind).any()]
        values, ticks = pd.Index(labels).get_indexer(drawn), np.arange(len(labels))
        low, high = -0.3, len(labels) - 0.7
    span = [low, high] if high > low else [low - 1, low + 1]
    marks = dict(zip(np.interp(ticks, span, [0, 1]), labels, strict=True)) | ({ABSENT: "none"} if drawn.hasnans else {})
    axes.vlines(place, 0, 1, canvas.INK, linewidth=0.9, zorder=4)
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
    for height, label in marks.items():
        style: dict[str, Any] = {"ha": "right", "va": "center", "fontsize": "small", "bbox": box, "zorder": 6}
        axes.annotate(label, (place, height), (-6, 0), textcoords="offset points", **style)
    return np.nan_to_num(np.interp(values, span, [0, 1]), nan=ABSENT)


def _draw_sets(axes: Axes, others: Floats, leaders: Floats, scale: ScoreScale) -> None:
    """Both come worst first, so that better sets paint over worse ones."""
    lines = canvas.matplotlib("collections").LineCollection
    opacity = np.clip(8 / np.sqrt(len(others)), 0.2, 0.8)
    axes.add_collection(lines(others, colors=scale.colors(others[:, -1, 1], opacity), linewidths=0.5 + opacity))
    if len(leaders) > 1:
        label = f"the next {len(leaders) - 1}"
        axes.add_collection(lines(leaders[:-1], colors=canvas.ORANGE, linewidths=1.6, zorder=3, label=label))
    halo = [canvas.matplotlib("patheffects").withStroke(linewidth=5, foreground="white")]
    axes.plot(*leaders[-1].T, "o-", color="crimson", linewidth=2.5, path_effects=halo, zorder=5, label="the best set")


@dataclass(frozen=True)
class HeatmapAxis:
    """One side of a heat map: a cell for "none", if some sets lack the parameter, then one for each value or bin."""

    centres: Floats
    has_none: bool

    @classmethod
    def of(cls, values: pd.Series) -> "HeatmapAxis":
        centres = np.sort(values.dropna().unique())
        if len(centres) > min(MOST_CELLS, max(len(values) // 2, 20)):
            bins = int(np.clip(np.sqrt(len(centres)) / 2, 10, 40))  # About four random sets to a cell.
            width = np.ptp(centres) / bins
            centres = np.round(centres[0] + width * (np.arange(bins) + 0.5), 1 - int(np.log10(width)))
        return cls(centres, values.hasnans)

    @property
    def labels(self) -> list[str]:
        return ["none"] * self.has_none + [f"{centre:.4g}" for centre in self.centres]

    def places(self, values: Any) -> Floats:
        places = np.interp(values, self.centres, np.arange(len(self.centres))) + self.has_none
        return np.where(np.isnan(values), 0, places)

    def numbers(self, values: Any) -> Ints:
        return np.rint(self.places(values)).astype(np.int64)


def _heatmap_axes(sets: pd.DataFrame, x: str | None, y: str | None) -> tuple[str, str]:
    used = [name for name in PARAMETERS if sets[name].notna().any()]
    if len(used) < 2:
        raise ValueError('A heat map needs two parameters, but this search has only alpha. Use kind="parallel".')
    spare = (name for name in dict.fromkeys([*_varying_parameters(sets), *used]) if name not in (x, y))
    x, y = x or next(spare), y or next(spare)
    check_choice("x", x, used)
    check_choice("y", y, [name for name in used if name != x])
    return x, y


def _plot_heatmap(
    sets: pd.DataFrame, winner: pd.DataFrame, pair: tuple[str, str], metric: str, name: str, size: Size
) -> Figure:
    (x, y), (across, up) = pair, (HeatmapAxis.of(sets[each]) for each in pair)
    best = np.full((len(up.labels), len(across.labels)), np.nan)
    np.fmin.at(best, (up.numbers(sets[y]), across.numbers(sets[x])), sets["score"].to_numpy())
    scale = ScoreScale.of(best if np.isfinite(best).any() else winner["score"])

    figure = canvas.new_figure(
        size, 5.5, canvas.join_title(name, f"{metric} by {x} and {y}, the best of each cell's sets")
    )
    axes = canvas.style_axes(figure.add_subplot(), _describe_winner(winner, metric), y)
    shades = np.where(np.isnan(best), np.nan, scale(best))
    image = axes.imshow(shades, scale.colors, vmin=0, vmax=1, origin="lower", aspect="auto", interpolation="nearest")
    scale.label(figure.colorbar(image, label=f"{metric}, by rank", pad=0.02).ax.yaxis)
    star: dict[str, Any] = {"color": "crimson", "markeredgecolor": "white", "markersize": 17, "clip_on": False}
    axes.plot(across.places(winner[x]), up.places(winner[y]), "*", label="the best set", **star)
    for axis, cells in (axes.xaxis, across), (axes.yaxis, up):
        canvas.set_spaced_ticks(axis, np.arange(len(cells.labels)), cells.labels, 14)
    axes.set_xlabel(x)
    axes.grid(False)
    canvas.add_legend(figure)
    return figure


def _plot_windows(search: SearchTables, number: int, name: str, size: Size) -> Figure:
    """A pool's series have their own dates, so its windows are drawn in steps from their ends."""
    panel, layout, pooled, scores = search.panel, search.windows, _is_pooled(search), search.window_scores
    scores = scores[scores["rank"] == 1]
    if search.labels is not None:
        scores = scores[match_ids(scores[list(search.labels)], search.labels.iloc[[number]]) == 0]
    windows, length = scores["window"].to_numpy(), panel.lengths.max() if pooled else panel.lengths[number]
    origins = length - layout.horizon - layout.step * (layout.count - windows)
    starts = origins - layout.train_size if layout.train_size else np.zeros_like(origins)
    times = (
        np.arange(-length, 1)
        if pooled
        else canvas.wall_clock(canvas.series_dates(panel, number, int(length) + 1)).to_numpy()
    )

    heading = canvas.join_title(name, f"{pluralise(len(windows), 'window')} of {pluralise(layout.horizon, 'step')}")
    figure = canvas.new_figure(size, 3.0 if pooled else 5.0, heading)
    if pooled:
        axes = figure.add_subplot(xlabel="steps from the end of each series")
    else:
        above, axes = figure.subplots(2, sharex=True)
        canvas.draw_line(canvas.style_axes(above, label=panel.names.target), *canvas.series_history(panel, number))
    canvas.style_axes(axes, label="window").grid(False)
    blocks = ("train", canvas.SKY, starts, origins), ("test", canvas.RED, origins, origins + layout.horizon)
    for label, color, firsts, ends in blocks:
        axes.hlines(windows, times[firsts], times[ends], color, linewidth=min(12, 80 / len(windows)), label=label)
    axes.set_ylim(windows.max() + 0.6, windows.min() - 0.6)
    canvas.set_spaced_ticks(axes.yaxis, windows, list(map(str, windows)), 10)
    right = axes.secondary_yaxis("right", ylabel=f"the best set's {_metric_name(search)}")
    right.tick_params(labelsize="small")
    canvas.set_spaced_ticks(right.yaxis, windows, list(map(canvas.format_number, scores["score"])), 10)
    canvas.set_time_axis(axes, times)
    canvas.add_legend(figure)
    return figure
