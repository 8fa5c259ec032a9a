"""`backtest`: forecast from several past origins with several methods, side by side with what happened."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from fastes.api.registry import as_method, check_averaging, method_name, with_ar
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import check_size
from fastes.data.panel import DataOptions, Panel, as_panel, joined
from fastes.data.runs import gather
from fastes.data.windows import as_windows
from fastes.results.forecast import band_names, check_request, floor_at_zero, settled
from fastes.results.method import Method, Request, as_periods

LEAST_TRAINING = 2  # The fewest points that give a scale.


class Backtest(pd.DataFrame):
    """A plain table that also remembers its data, from which `accuracy` takes the scale of MASE."""

    _metadata: ClassVar[list[str]] = ["history"]
    history: tuple[Panel, int | None, int] | None = None  # The data, the period given, and the train_size.

    @property
    def _constructor(self) -> type["Backtest"]:
        return Backtest


def backtest(
    data: Any,
    horizon: int,
    methods: Any = ("blend", "naive"),
    *,
    windows: int | None = None,
    step: int | None = None,
    train_size: int | None = None,
    level: Any = None,
    period: Any = None,
    window: int | None = None,
    weights: Any = None,
    ar: int = 0,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """A row for each series, window and step: the date, the `cutoff` before it, the value, and a column per method.

    `methods` is a list of what `forecast` takes as `method`, or a dict of them by column name. `windows`, `step` and
    `train_size` are those of `grid_search`; the other arguments are those of `forecast`.
    `table.attrs["seconds"]` has each method's time, and `accuracy(table)` its errors.
    """
    named, panel = _named(methods), as_panel(data, **options)
    check_averaging(list(named.values()), window, weights)
    horizon, levels = check_request(len(panel), horizon, level)
    layout, request = (
        as_windows(panel, horizon, windows, step, train_size),
        Request(horizon, levels, as_periods(period), n_jobs, window, weights),
    )
    layout.require(panel, LEAST_TRAINING)
    panel.failures.require_any()
    # Unless the user counted the windows, none is so early that it lacks a season which the last one has.
    seasons = 2 * panel.periods(request.period)
    has_seasons = (seasons <= (layout.train_size or panel.lengths - horizon)) & (not layout.insisted)
    origins = layout.origins(panel, np.maximum(LEAST_TRAINING, seasons * has_seasons))
    series, turns = np.nonzero(origins)
    cells = len(series) * horizon * (4 + len(named) * (1 + 2 * len(levels)))
    check_size("The backtest", cells, "Use fewer windows or methods.")

    runners = {name: with_ar(as_method(method), ar) for name, method in named.items()}
    bands = {name: np.empty((1 + 2 * len(levels), len(series), horizon)) for name in named}
    seconds, failures = dict.fromkeys(named, 0.0), {name: panel.failures.copy() for name in named}
    for method in named.values():
        for part in method if isinstance(method, list | tuple) else [method]:
            if isinstance(part, str):  # A user's function must see no made-up data.
                _warm_up(with_ar(as_method(part), ar), request)
    for turn in np.unique(turns):
        ends, rows = origins[:, turn], np.flatnonzero(turns == turn)
        firsts = np.maximum(ends - layout.train_size, 0) if layout.train_size else np.zeros_like(ends)
        train = panel.window(firsts, ends - firsts)
        train.failures.ok &= train.lengths > 0
        for name, runner in runners.items():
            own, started = train.fork(), time.perf_counter()
            found = settled(own, floor_at_zero(own, runner(own, request).bands))
            seconds[name] += time.perf_counter() - started
            bands[name][:, rows] = found[:, series[rows]]
            lost = np.flatnonzero(train.failures.ok & ~own.failures.ok)
            message = "has NaN for {name!r} in a window. {why}"
            failures[name].add(lost, message, name=[name] * len(lost), why=own.failures.reasons()[lost])
    for each in failures.values():
        panel.failures.absorb(each)
    panel.failures.report(fatal=all(np.isnan(found[0]).all() for found in bands.values()))

    table = Backtest(_table(panel, series, origins[series, turns], horizon, levels, bands), copy=False)
    table.history = panel, request.period, layout.train_size
    table.attrs["seconds"] = seconds
    return table


def _named(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        named = {str(name): method for name, method in methods.items()}
    else:
        methods = list(methods) if isinstance(methods, list | tuple) else [methods]
        named = {method_name(method): method for method in methods}
    if not named or len(named) < len(methods):
        raise ValueError('methods must have distinct names, and at least one. Name them in a dict: {"mine": function}.')
    return named


def _warm_up(method: Method, request: Request) -> None:
    """Load or compile a method's code, so that its time is that of the work alone."""
    method(as_panel(np.arange(40.0) % 4 + 1), replace(request, horizon=1, periods=[4], n_jobs=1))


def _table(
    panel: Panel, series: Ints, origins: Ints, horizon: int, levels: list[float], bands: dict[str, Floats]
) -> pd.DataFrame:
    calendar, counts = panel.calendar[series], np.full(len(series), horizon)
    cutoffs = calendar.dates(origins - 1, np.ones_like(origins)).repeat(horizon)
    columns = joined({panel.names.time: calendar.dates(origins, counts)}, {"cutoff": cutoffs})
    columns = joined(columns, {panel.names.target: gather(panel.values, panel.offsets[series] + origins, counts)})
    for name, found in bands.items():
        columns = joined(columns, dict(zip(band_names(name, levels), found.reshape(len(found), -1), strict=True)))
    return panel.labelled(columns, series.repeat(horizon))
