"""What all plots share: the choice of series to draw, figures, colours, lines over time, and legends."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fastes.base.arguments import SeriesId, SeriesIds
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import import_extra, invalid
from fastes.data.panel import Panel
from fastes.data.rows import Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure as Figure
else:
    Axes = Figure = Any

FIRST_FEW = 6
MOST_SERIES = 40  # More small multiples than this take long to lay out, and cannot be read.

Size: TypeAlias = tuple[float, float] | None

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY = "#222222", "#8a8a8a"
WIDTH = 9.0  # Inches.
# The date in an axis' corner, for ticks in years, months, days, hours, minutes and seconds.
OFFSET_FORMATS = ["", "%Y", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}  # So a name with $ or _ is not read as maths.


@dataclass(frozen=True)
class Choice:
    """The series that a plot draws, by their numbers in the panel."""

    numbers: Ints
    titles: list[str]
    heading: str  # Says that series were left out, if the caller did not choose.


def choose_series(ids: pd.DataFrame | None, series: SeriesIds, usable: Mask, few: int = FIRST_FEW) -> Choice:
    """The series with these ids, or else the first few that are usable."""
    if ids is None:
        if series is not None:
            raise ValueError(f"series={series!r} picks by id, but there are no ids to pick from. Leave it out.")
        return Choice(np.zeros(1, np.int64), [""], "")
    numbers = np.flatnonzero(usable if usable.any() else ~usable)[:few] if series is None else _find_ids(ids, series)
    rows = ids.take(numbers).itertuples(index=False)
    titles = [textwrap.fill(", ".join(map(str, row)), 48) for row in rows]
    partial = series is None and len(numbers) < len(ids)
    return Choice(numbers, titles, f"{len(numbers)} of {len(ids):,} series" * partial)


def choose_one_series(ids: pd.DataFrame | None, series: SeriesId, usable: Mask) -> tuple[int, str]:
    """The number and name of the one series that a plot has room for."""
    choice = choose_series(ids, series, usable, 1)
    if len(choice.numbers) > 1:
        raise ValueError(f"This plot shows one series, not {len(choice.numbers)}. Pass one id as series=.")
    return int(choice.numbers[0]), choice.titles[0] + f" ({choice.heading})" * bool(choice.heading)


def _find_ids(ids: pd.DataFrame, series: Any) -> Ints:
    compound = ids.shape[1] > 1
    several = pd.api.types.is_list_like(series) and not (compound and isinstance(series, tuple))
    wanted = list(dict.fromkeys(series)) if several else [series]
    if not 1 <= len(wanted) <= MOST_SERIES:
        raise invalid("series", f"must name from 1 to {MOST_SERIES} series, not {len(wanted):,}.")
    known = pd.MultiIndex.from_frame(ids) if compound else pd.Index(ids.iloc[:, 0])
    if compound and not all(isinstance(each, tuple) and len(each) == ids.shape[1] for each in wanted):
        raise ValueError(f"An id is a tuple of {list(ids)}, such as {known[:1].tolist()[0]!r}, not {series!r}.")
    numbers = known.get_indexer(wanted)
    if (numbers < 0).any():
        raise ValueError(f"There is no series {wanted[numbers.argmin()]!r}. The ids begin {known[:3].tolist()}.")
    return numbers


def join_title(name: str, subject: str) -> str:
    return f"{name}: {subject}" if name else subject


def series_history(panel: Panel, number: int) -> tuple[Any, Floats]:
    """One series' dates and values."""
    values, _ = panel.slice(number, number + 1)
    return series_dates(panel, number, len(values)), values


def series_dates(panel: Panel, number: int, count: int) -> Any:
    return panel.calendar[number : number + 1].dates(np.zeros(1, np.int64), np.array([count]))


def series_rows(table: pd.DataFrame, rows: Rows, number: int) -> pd.DataFrame:
    """One series' part of the long table that `rows` was read from, in the order of time."""
    places = np.arange(rows.starts[number], rows.ends[number])
    part, times = table.take(rows.source_rows(places)), rows.times
    return part.assign(**{"_time": times.type.restore(times.utc[places])}).set_index("_time")


def matplotlib(module: str) -> ModuleType:
    return import_extra(f"matplotlib.{module}", "plot", "Plotting")


def new_figure(size: Size, height: float, heading: str = "") -> Figure:
    figure = matplotlib("pyplot").figure(figsize=size or (WIDTH, height), layout="constrained")
    if heading:
        figure.suptitle(heading, x=0.005, ha="left", fontweight="bold", fontsize="medium", **AS_TYPED)
    return figure


def style_axes(axes: Axes, title: str = "", label: Any = "") -> Axes:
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
        style_axes(figure.add_subplot(rows, columns, place + 1), title, "" if place % columns else label)
        for place, title in enumerate(titles)
    ]


def wall_clock(dates: Any) -> pd.Index:
    """Times that matplotlib can place: whole numbers, or dates as the local clock reads them."""
    dates = pd.Index(dates)
    if isinstance(dates, pd.PeriodIndex):
        return dates.to_timestamp()
    return dates.tz_localize(None) if isinstance(dates, pd.DatetimeIndex) else dates


def set_time_axis(axes: Axes, dates: Any) -> None:
    if wall_clock(dates).dtype.kind == "M":
        locator = matplotlib("dates").AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set_major_formatter(matplotlib("dates").ConciseDateFormatter(locator, offset_formats=OFFSET_FORMATS))
    else:
        locator = matplotlib("ticker").MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.xaxis.set_major_locator(locator)


def draw_line(axes: Axes, places: Any, values: Any, color: str = INK, **style: Any) -> None:
    """A line that breaks at NaN. A value with no neighbour would not show, so it gets a dot."""
    values = np.asarray(values, float)
    known = np.pad(np.isfinite(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    dots = {"marker": "o", "markersize": 3, "markevery": alone} if alone.any() else {}
    axes.plot(wall_clock(places).to_numpy(), values, color=color, **{"linewidth": 1.2, **dots, **style})


def add_legend(figure: Figure) -> None:
    """One row under the plots, with each label once."""
    handles = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        style: dict[str, Any] = {"ncols": min(len(handles), 7), "frameon": False, "fontsize": "small"}
        figure.legend(handles=list(handles.values()), loc="outside lower center", **style)


def draw_failure(axes: Axes, reason: str) -> None:
    """Say why a series has no result, in the place where it would be."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small", "color": RED, **AS_TYPED}
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    axes.text(0.5, 0.5, textwrap.fill(reason, 48), transform=axes.transAxes, bbox=box, **style)
    if not any(len(each.get_xdata()) for each in axes.lines):  # type: ignore[arg-type]
        axes.set(xticks=[], yticks=[])


def format_number(number: float) -> str:
    """Four digits, with no exponent at the sizes that people write out."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:.4g}"


def set_spaced_ticks(axis: Any, places: Any, labels: Sequence[str], most: int) -> None:
    """Ticks at evenly spread places, no more than fit."""
    stride = -(-len(labels) // most)
    axis.set_ticks(places[::stride], labels[::stride])
