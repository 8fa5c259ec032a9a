"""What all plots share: figures, colours, lines over time, and text that is drawn as typed."""

import textwrap
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fastes.base.extras import extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure as Figure
else:
    Axes = Figure = Any

Size: TypeAlias = tuple[float, float] | None

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY = "#222222", "#8a8a8a"
WIDTH = 9.0  # Inches.
CORNERS = ["", "%Y", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d %H:%M"]  # What ticks in years, months, days... leave unsaid.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


def matplotlib(module: str) -> ModuleType:
    return extra(f"matplotlib.{module}", "plot", "Plotting")


def new_figure(size: Size, height: float, heading: str = "") -> Figure:
    figure = matplotlib("pyplot").figure(figsize=size or (WIDTH, height), layout="constrained")
    if heading:
        figure.suptitle(heading, x=0.005, ha="left", fontweight="bold", fontsize="medium", **AS_TYPED)
    return figure


def styled(axes: Axes, title: str = "", label: Any = "") -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize="small")
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set_title(title, loc="left", fontsize="medium", **AS_TYPED)
    axes.set_ylabel(str(label), **AS_TYPED)
    return axes


def small_multiples(titles: Sequence[str], label: Any, heading: str, size: Size) -> tuple[Figure, list[Axes]]:
    """Axes for each title: one above the other if there are few, else in two columns."""
    columns = 1 if len(titles) < 4 else 2
    rows = -(-len(titles) // columns)
    figure = new_figure(size, max(4.0, 0.6 + 2.2 * rows), heading)
    return figure, [
        styled(figure.add_subplot(rows, columns, place + 1), title, "" if place % columns else label)
        for place, title in enumerate(titles)
    ]


def wall_clock(dates: Any) -> pd.Index:
    """Times that matplotlib can place: whole numbers, or dates as the local clock reads them."""
    dates = pd.Index(dates)
    if isinstance(dates, pd.PeriodIndex):
        return dates.to_timestamp()
    return dates.tz_localize(None) if isinstance(dates, pd.DatetimeIndex) else dates


def time_axis(axes: Axes, dates: Any) -> None:
    if wall_clock(dates).dtype.kind == "M":
        locator = matplotlib("dates").AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set_major_formatter(matplotlib("dates").ConciseDateFormatter(locator, offset_formats=CORNERS))
    else:
        locator = matplotlib("ticker").MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.xaxis.set_major_locator(locator)


def line(axes: Axes, places: Any, values: Any, color: str = INK, **style: Any) -> None:
    """A line that breaks at NaN. A value with no neighbour would not show, so it gets a dot."""
    values = np.asarray(values, float)
    known = np.pad(np.isfinite(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    dots = {"marker": "o", "markersize": 3, "markevery": alone} if alone.any() else {}
    axes.plot(wall_clock(places).to_numpy(), values, color=color, **{"linewidth": 1.2, **dots, **style})


def legend(figure: Figure) -> None:
    """One row under the plots, with each label once."""
    handles = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        style: dict[str, Any] = {"ncols": min(len(handles), 7), "frameon": False, "fontsize": "small"}
        figure.legend(handles=list(handles.values()), loc="outside lower center", **style)


def explain(axes: Axes, reason: str) -> None:
    """Say why a series has no result, in the place where it would be."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small", "color": RED, **AS_TYPED}
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    axes.text(0.5, 0.5, textwrap.fill(reason, 48), transform=axes.transAxes, bbox=box, **style)
    if not any(len(each.get_xdata()) for each in axes.lines):  # type: ignore[arg-type]
        axes.set(xticks=[], yticks=[])


def rounded(number: float) -> str:
    """Four digits, with no exponent at the sizes that people write out."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:.4g}"


def label_some(axis: Any, places: Any, labels: Sequence[str], most: int) -> None:
    """Ticks at evenly spread places, no more than fit."""
    stride = -(-len(labels) // most)
    axis.set_ticks(places[::stride], labels[::stride])
