"""`backtest`: forecast from several past origins with several methods, side by side with what happened."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from fastes.api.registry import (
    MethodChoice,
    as_method,
    check_averaging,
    method_name,
    parts_of,
    with_ar,
    with_drivers,
    with_hierarchy,
)
from fastes.base.arguments import Data, Numbers, Table, Weights
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import check_size
from fastes.base.errors import invalid, worded
from fastes.compose.effects.drivers import Drivers
from fastes.compose.hierarchy.levels import as_levels
from fastes.data.groups import Columns
from fastes.data.panel import DataOptions, Panel, as_panel, joined
from fastes.data.runs import gather
from fastes.data.windows import Windows, as_windows
from fastes.results.limits import Limits
from fastes.results.method import Method, Options, as_periods
from fastes.results.readout import Readout
from fastes.smoothing.seasons import length_needed

LEAST_TRAINING = 2  # The fewest points that give a scale.


class Backtest(pd.DataFrame):
    """A plain table that also remembers its data, from which `accuracy` takes the scale of MASE."""

    _metadata: ClassVar[list[str]] = ["history"]
    history: tuple[Panel, int | None, int] | None = None  # The data, the period given, and the train_size.

    @property
    def _constructor(self) -> type["Backtest"]:
        return Backtest


def backtest(
    data: Data,
    horizon: int,
    methods: MethodChoice | Mapping[str, MethodChoice] = ("blend", "naive"),
    *,
    windows: int | None = None,
    step: int | None = None,
    train_size: int | None = None,
    level: Numbers | None = None,
    quantiles: Numbers | None = None,
    period: Numbers | None = None,
    regressors: Hashable | Sequence[Hashable] = None,
    holidays: Hashable = None,
    events: Table | None = None,
    exclude: Hashable = None,
    pool: Hashable = False,
    hierarchy: Hashable | Sequence[Columns] = None,
    lower: float | None = None,
    upper: float | None = None,
    window: int | None = None,
    weights: Weights | None = None,
    ar: int = 0,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """A row for each series, window and step: the date, the `cutoff` before it, the value, and a column per method.

    `methods` is a list of what `forecast` takes as `method`, or a dict of them by column name. `windows`, `step` and
    `train_size` are those of `grid_search`; the other arguments are those of `forecast`.
    `table.attrs["seconds"]` has each method's time, and `accuracy(table)` its errors.
    """
    named, drivers = _named(methods), Drivers.of(regressors, holidays, events, exclude, pool)
    levels = as_levels(hierarchy)
    panel = drivers.read(data, horizon=1, levels=levels, **options)  # Trailing rows with only a plan are no history.
    check_averaging(list(named.values()), window, weights)
    layout, readout = as_windows(panel, horizon, windows, step, train_size), Readout.of(level, quantiles)
    settings, limits = Options(layout.horizon, as_periods(period), n_jobs, window, weights), Limits.of(lower, upper)
    origins = _origins(panel, layout, settings.period)
    series, turns = np.nonzero(origins)
    cells = len(series) * layout.horizon * (4 + len(named) * len(readout))
    check_size("The backtest", cells, "Use fewer windows or methods.")

    runners = {
        name: with_drivers(with_hierarchy(with_ar(as_method(method), ar), levels), method, drivers)
        for name, method in named.items()
    }
    found = {name: np.empty((len(readout), len(series), layout.horizon)) for name in named}
    seconds, failures = dict.fromkeys(named, 0.0), {name: panel.failures.copy() for name in named}
    for method in named.values():
        _warm_up(method, ar, settings, readout)
    for turn in np.unique(turns):
        train, rows = _training(panel, origins[:, turn], layout.train_size), np.flatnonzero(turns == turn)
        for name, runner in runners.items():
            own, started = train.fork(), time.perf_counter()
            columns = _forecast(runner, own, settings, readout, limits)
            seconds[name] += time.perf_counter() - started
            found[name][:, rows] = [column[series[rows]] for column in columns]
            lost = np.flatnonzero(train.failures.ok & ~own.failures.ok)
            message = "has NaN for {name!r} in a window. {why}"
            failures[name].add(lost, message, name=[name] * len(lost), why=own.failures.reasons()[lost])
    for each in failures.values():
        panel.failures.absorb(each)
    panel.failures.report(fatal=all(np.isnan(means).all() for means, *_ in found.values()))

    table = Backtest(_table(panel, series, origins[series, turns], layout.horizon, readout, found), copy=False)
    table.history = panel, settings.period, layout.train_size
    table.attrs["seconds"] = seconds
    return table


def _origins(panel: Panel, layout: Windows, period: int | None) -> Ints:
    """Unless the user counted the windows, none is so early that it lacks a season which the last one has."""
    layout.require(panel, LEAST_TRAINING)
    needed = length_needed(panel.periods(period))
    keeps_season = (needed <= (layout.train_size or panel.lengths - layout.horizon)) & (not layout.insisted)
    return layout.origins(panel, np.maximum(LEAST_TRAINING, needed * keeps_season))


def _training(panel: Panel, ends: Ints, train_size: int) -> Panel:
    firsts = np.maximum(ends - train_size, 0) if train_size else np.zeros_like(ends)
    train = panel.window(firsts, ends - firsts)
    train.failures.ok &= train.lengths > 0
    return train


def _forecast(method: Method, train: Panel, settings: Options, readout: Readout, limits: Limits) -> list[Floats]:
    distribution = limits.on(method(train, settings).predict(train.future(settings.horizon)), train)
    return readout.read(distribution, train.failures)


def _named(methods: MethodChoice | Mapping[str, MethodChoice]) -> dict[str, MethodChoice]:
    if isinstance(methods, Mapping):
        named = {str(name): method for name, method in methods.items()}
    else:
        methods = list(methods) if isinstance(methods, list | tuple) else [methods]
        named = {method_name(method): method for method in methods}
    if not named or len(named) < len(methods):
        advice = worded(' Name them in a dict: {"mine": function}.', command="")
        raise invalid("methods", f"must have distinct names, and at least one.{advice}")
    return named


def _warm_up(method: MethodChoice, ar: int, settings: Options, readout: Readout) -> None:
    """Load or compile a method's code, so that its time is that of the work alone."""
    for part in parts_of(method):
        if isinstance(part, str):  # A user's function must see no made-up data.
            small = replace(settings, horizon=1, periods=[4], n_jobs=1)
            _forecast(with_ar(as_method(part), ar), as_panel(np.arange(40.0) % 4 + 1), small, readout, Limits())


def _table(
    panel: Panel, series: Ints, origins: Ints, horizon: int, readout: Readout, found: dict[str, Floats]
) -> pd.DataFrame:
    calendar, counts = panel.calendar[series], np.full(len(series), horizon)
    cutoffs = calendar.dates(origins - 1, np.ones_like(origins)).repeat(horizon)
    columns = joined({panel.names.time: calendar.dates(origins, counts)}, {"cutoff": cutoffs})
    columns = joined(columns, {panel.names.target: gather(panel.values, panel.offsets[series] + origins, counts)})
    for name, values in found.items():
        columns = joined(columns, dict(zip(readout.names(name), values.reshape(len(values), -1), strict=True)))
    return panel.labelled(columns, series.repeat(horizon))
