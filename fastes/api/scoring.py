"""`accuracy`: line forecasts up with what happened, and measure their errors."""

from collections.abc import Hashable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.api.scores.breakdown import LAG, Breakdown, break_down
from fastes.api.scores.histories import History, as_backtest, histories_of, history_before, scales_of
from fastes.api.scores.lineup import Actuals, Lineup, actuals_of, line_up
from fastes.api.scores.measuring import Pairs, measure
from fastes.api.scores.method_columns import method_columns
from fastes.base.arguments import Data
from fastes.base.arrays import Floats
from fastes.base.errors import invalid
from fastes.data.columns import panel_with
from fastes.data.foreign import as_table, column_names
from fastes.data.groups import Columns, as_columns
from fastes.data.panel import DataOptions, borrowed_panel, labelled, names_of
from fastes.results.forecast import Forecast
from fastes.results.readout import SPREAD_COLUMN


def accuracy(
    forecast: Forecast | Sequence[Forecast] | Data,
    actual: Data | None = None,
    train: Data | None = None,
    *,
    by: Columns = None,
    overall: bool = False,
    methods: Columns = None,
    period: int | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """Error measures for each series and method, or for each group of `by`.

    forecast: a result, a list of results, a table, a list of numbers, or a backtest, which has its own actuals and is
        scored by the mean over its windows.
    actual: matched by id and date, or by position if it is a list or an array.
    train: MASE, RMSSE and MSIS are scaled by its changes over one `period`. A result or a backtest knows its own.
        For another table, the part of `actual` before the forecast serves, if it is longer than a season.
    by: id columns, other columns of the forecast or its data, and "lag", the steps ahead. A group gets the mean over
        its series, but `wape` and `bias` are in per cent of its volume. A positive bias is a forecast too high.
    overall: a row for each method, as with `by=[]`.
    methods: the columns to score. By default, those that hold forecasts.
    """
    table, histories = _with_histories(forecast)
    options = {**(histories[0].panel.options if histories else {}), **options}
    names, actual, gaps = names_of(options), as_table(actual), options.get("gaps")
    groups = as_columns(by, "by") if by is not None else [] if overall else None
    lineup = line_up(table, names, groups or ())
    actuals = _actuals(lineup, actual, gaps)
    chosen = _methods(lineup, methods, actuals.values, histories, [*column_names(actual), *column_names(train)], groups)

    scaling = histories
    if train is not None:
        panel = panel_with(train, **options) if groups else borrowed_panel(train, **options)
        scaling = [History(panel, histories[0].period, histories[0].train_size) if histories else History(panel)]
        histories = [*histories, *scaling]
    elif not histories and actuals.rows and (earlier := history_before(lineup, actuals.rows, gaps, period)):
        scaling = histories = [earlier]
    breakdown = Breakdown(lineup.ids, lineup.series)
    if groups is not None:
        breakdown = break_down(groups, lineup, histories, actuals, actual)

    pairs = Pairs.of(lineup, breakdown.of_rows, actuals.values, _columns(lineup, chosen))
    labels = list(map(str, chosen))
    scales = scales_of(scaling, pairs.lineup, pairs.blocks, pairs.actuals, labels, period) if scaling else {}
    by_step = bool({LAG, names.time} & set(groups or ()))
    scores = measure(pairs, labels, scales, groups is not None, by_step).sort_index(kind="stable")
    if groups == [] and (seconds := getattr(table, "attrs", {}).get("seconds")):
        scores["seconds"] = scores["method"].map(seconds)
    columns = {name: column.to_numpy() for name, column in scores.items()}
    return labelled(breakdown.labels, columns, scores.index.to_numpy())


def actuals_for(result: Forecast, actual: Any) -> Floats:
    """What happened, by series and step of a forecast; NaN where `actual` does not tell."""
    panel, found = result.panel, np.full(len(result.table), np.nan)
    lineup = line_up(result.table, panel.names)
    if actuals := actuals_of(lineup, as_table(actual), panel.gaps):
        found[lineup.source] = actuals.values
    return found.reshape(len(panel), -1)


def _with_histories(forecast: Any) -> tuple[Any, Sequence[History]]:
    if isinstance(forecast, Forecast):
        return forecast.table, [History.of(forecast)]
    if isinstance(forecast, list | tuple) and forecast and all(isinstance(each, Forecast) for each in forecast):
        forecast = as_backtest(forecast)
    return forecast, histories_of(forecast)


def _targets(lineup: Lineup) -> list[Hashable]:
    """The table's own columns of actuals. A merge with the data leaves two."""
    target = lineup.names.target
    return [name for name in (target, f"{target}_x", f"{target}_y") if name in lineup.numeric()]


def _actuals(lineup: Lineup, actual: Any, gaps: str | None) -> Actuals:
    if actual is None:
        if not (targets := _targets(lineup)):
            raise ValueError("Pass the actual values: accuracy(forecast, actual). Only a backtest has its own.")
        return Actuals(_finite(lineup, targets[0]))
    if (actuals := actuals_of(lineup, actual, gaps)) is None:
        raise ValueError("The actuals share no id and date with the forecast. Pass a plain array to match by position.")
    return actuals


def _methods(
    lineup: Lineup,
    methods: Columns,
    actuals: Floats,
    histories: Sequence[History],
    data_columns: list[Hashable],
    by: list[Hashable] | None,
) -> list[Hashable]:
    taken = [*_targets(lineup), *(by or ())]
    numeric = [name for name in lineup.numeric() if name not in taken]
    if methods is None:
        beside_table = np.empty(len(actuals))
        beside_table[lineup.source] = actuals
        return method_columns(lineup.table, numeric, beside_table, histories, data_columns)
    chosen = as_columns(methods, "methods")
    if not chosen or not set(chosen) <= set(numeric):
        raise invalid("methods", f"must list some of the columns {numeric}, not {methods!r}.")
    return chosen


def _columns(lineup: Lineup, methods: list[Hashable]) -> dict[str, Floats]:
    """The methods' forecasts, bounds and quantiles."""
    columns = {str(name): _finite(lineup, name) for name in methods}
    spread = [
        name for name in lineup.numeric() if (found := SPREAD_COLUMN.fullmatch(str(name))) and found[1] in columns
    ]
    return columns | {str(name): lineup.numbers(name) for name in spread}


def _finite(lineup: Lineup, name: Hashable) -> Floats:
    if np.isinf(numbers := lineup.numbers(name)).any():
        raise ValueError(f"The column {name!r} holds an infinite value. Replace it with NaN to leave it out.")
    return numbers
