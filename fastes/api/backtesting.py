"""`backtest`: forecast from several past origins with several methods, side by side with what happened."""

import time
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.api.configured import Configured
from fastes.api.entries import Choice, Entry, entries_of
from fastes.api.partitioned import is_partitioned, lazy_table
from fastes.api.registry import as_method, parts_of, with_ar
from fastes.api.scores.histories import Backtest, History
from fastes.base.arguments import Data, Numbers, Table, Weights
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import as_horizon, check_size
from fastes.data import whole
from fastes.data.groups import Columns
from fastes.data.panel import DataOptions, Panel, as_panel, joined
from fastes.data.runs import gather
from fastes.data.windows import Windows, as_windows
from fastes.results.limits import Limits
from fastes.results.method import Fitted, as_periods
from fastes.results.readout import Readout
from fastes.smoothing.seasons import length_needed

LEAST_TRAINING = 2  # The fewest points that give a scale.


def backtest(
    data: Data,
    horizon: int,
    methods: "Choice | Sequence[Choice]" = ("blend", "naive"),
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

    `methods` is a list of what `forecast` takes as `method`, or a dict of them by column name. That includes a search
    or its winners, a fit, and `partial(fastes.ets, ...)` and its like, which are fitted afresh in each window. A method
    may also be a dict of `forecast`'s options, such as {"method": "ses", "regressors": "price"}, which replace those
    given here. `windows`, `step` and `train_size` are those of `grid_search`; the other arguments are those of
    `forecast`. `table.attrs["seconds"]` has each method's time, and `accuracy(table)` its errors.
    """
    if is_partitioned(data):
        return lazy_table(backtest, dict(locals()))
    shared: dict[str, Any] = {"period": period, "window": window, "weights": weights, "ar": ar}
    shared |= {"lower": lower, "upper": upper, "hierarchy": hierarchy}
    shared |= {"regressors": regressors, "holidays": holidays, "events": events, "exclude": exclude, "pool": pool}
    entries = entries_of(methods, as_horizon(horizon), n_jobs, **shared)
    runners = {name: entry.method() for name, entry in entries.items()}
    levels = [level for entry in entries.values() for level in entry.levels]
    # Trailing rows with only a plan are no history, so the windows lie in a panel that was read with regressors.
    distinct = sorted(dict.fromkeys(entry.drivers for entry in entries.values()), key=lambda each: not each.regressors)
    panels = {drivers: drivers.read(data, horizon=1, levels=levels, **options) for drivers in distinct}
    panel, shortest = panels[distinct[0]], next(iter(as_periods(period)), None)
    layout, readout = as_windows(panel, horizon, windows, step, train_size), Readout.of(level, quantiles)
    origins = _origins(panel, layout, shortest)
    series, turns = np.nonzero(origins)
    cells = len(series) * layout.horizon * (4 + len(entries) * len(readout))
    check_size("The backtest", cells, "Use fewer windows or methods.")

    found = {name: np.empty((len(readout), len(series), layout.horizon)) for name in entries}
    seconds, blended = dict.fromkeys(entries, 0.0), {name: np.zeros(len(panel), bool) for name in entries}
    failures = {name: panels[entry.drivers].failures.copy() for name, entry in entries.items()}
    with whole.aside():
        for entry in entries.values():
            _warm_up(entry, panel, readout)
    for turn in np.unique(turns):
        trains = {drivers: _training(each, origins[:, turn], layout.train_size) for drivers, each in panels.items()}
        rows = np.flatnonzero(turns == turn)
        for name, entry in entries.items():
            train = trains[entry.drivers]
            own, started = train.fork(), time.perf_counter()
            with whole.branch((int(turn), name)):
                fitted = runners[name](own, entry.settings)
                found[name][:, rows] = [column[series[rows]] for column in _read(fitted, own, entry, readout)]
                if isinstance(entry.choice, Configured) and entry.choice.name == "params":
                    blended[name] |= fitted.details()["method"] == "blend"
            seconds[name] += time.perf_counter() - started
            lost = np.flatnonzero(train.failures.ok & ~own.failures.ok)
            message = "has NaN for {name!r} in a window. {why}"
            failures[name].add(lost, message, name=[name] * len(lost), why=own.failures.reasons()[lost])
    for each in failures.values():
        panel.failures.absorb(each)
    panel.failures.report(fatal=all(np.isnan(means).all() for means, *_ in found.values()))
    _warn_of_blends(blended)

    table = Backtest(_table(panel, series, origins[series, turns], layout.horizon, readout, found), copy=False)
    return table.remember([History(panel, shortest, layout.train_size, origins, list(entries), seconds)])


def _origins(panel: Panel, layout: Windows, period: int | None) -> Ints:
    """Unless the user counted the windows, none is so early that it lacks a season which the last one has."""
    layout.require(panel, LEAST_TRAINING)
    needed = length_needed(panel.periods(period))
    keeps_season = (needed <= (layout.train_size or panel.lengths - layout.horizon)) & (not layout.insisted)
    return layout.origins(panel, np.maximum(LEAST_TRAINING, needed * keeps_season))


def _training(panel: Panel, ends: Ints, train_size: int) -> Panel:
    ends = np.minimum(ends, panel.lengths)  # A series may have failed on one method's own columns.
    firsts = np.maximum(ends - train_size, 0) if train_size else np.zeros_like(ends)
    train = panel.window(firsts, ends - firsts)
    train.failures.ok &= train.lengths > 0
    return train


def _read(fitted: Fitted, train: Panel, entry: Entry, readout: Readout) -> list[Floats]:
    distribution = entry.limits.on(fitted.predict(train.future(entry.settings.horizon)), train)
    return readout.read(distribution, train.failures)


def _warm_up(entry: Entry, panel: Panel, readout: Readout) -> None:
    """Load or compile a method's code, so that its time is that of the work alone."""
    for part in parts_of(entry.choice):
        if isinstance(part, str):
            small, periods = as_panel(np.arange(40.0) % 4 + 1), [4]
        elif isinstance(part, Configured):  # Its settings suit only the real series.
            small, periods = panel.only(np.arange(len(panel)) == panel.failures.ok.argmax()), entry.settings.periods
            small.failures.ok &= small.lengths > 0
        else:  # A user's function must see no made-up data.
            continue
        brief = replace(entry, settings=replace(entry.settings, horizon=1, periods=periods, n_jobs=1), limits=Limits())
        _read(with_ar(as_method(part), entry.ar)(small, brief.settings), small, brief, readout)


def _warn_of_blends(blended: dict[str, Mask]) -> None:
    """A backtest has no summary to say so."""
    for name, series in blended.items():
        if series.any():
            warnings.warn(
                f"The blend stands in for {name!r} in {series.sum():,} of {len(series):,} series, in some or all "
                "windows. They have no saved set, or one that diverges or needs more data or positive values.",
                stacklevel=3,
            )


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
