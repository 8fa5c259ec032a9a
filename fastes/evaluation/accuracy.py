"""`accuracy`: gather the forecasts, actuals and training data, find the methods and the groups, and score them."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints
from fastes.base.errors import invalid, option
from fastes.data.dataframes import as_table, column_names
from fastes.data.failures import warn
from fastes.data.groups import Columns, as_columns, find_constant_columns
from fastes.data.ids import as_column, cells_of, number_ids
from fastes.data.panel import view_as_panel
from fastes.data.reading import Reading, read_panel
from fastes.data.rows import DataOptions, Gaps, parse_names
from fastes.evaluation.aligned import (
    Actuals,
    AlignedForecasts,
    MatchedActuals,
    align,
    column_numbers,
    find_actuals,
    match_series,
    numeric_columns,
)
from fastes.evaluation.scores import GroupedRows, ScoreSums, overall_scores, score_table, sum_scores, volume_fractions
from fastes.evaluation.training_data import (
    History,
    find_scales,
    histories_of,
    history_in_actuals,
    stack_results,
    steps_ahead,
)
from fastes.results.forecast_tables import ForecastTables
from fastes.results.metrics import RowGroups
from fastes.results.postprocessing import QUANTILE_COLUMN

LAG = "lag"


def accuracy(
    forecast: ForecastTables | Sequence[ForecastTables] | Data,
    actual: Data | None = None,
    train: Data | None = None,
    *,
    by: Columns = None,
    overall: bool = False,
    methods: Columns = None,
    period: int | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """Score forecasts against what happened, for each series or group and each method.

    With e as the actual y less the forecast f, the measures are:

    - `wape`: `100 * sum(abs(e)) / sum(abs(y))`.
    - `bias`: `100 * sum(f - y) / sum(abs(y))`. It is positive for a forecast that is too high, unlike `me`.
    - `me`, `mse`, `rmse`, `mae`: the mean of e, that of its square, the root of that, and the mean of its size.
    - `mpe`, `mape`, `smape`: the mean of `100 * e / y`, of its size, and of `200 * abs(e) / (abs(y) + abs(f))`.
    - `mase`, `rmsse`: MAE and RMSE over those of the naive forecast one `period` back, in the training data.
      M5's RMSSE differs: it has `period=1`, starts at a series' first sale, and is weighted by revenue.
    - `acf1`, `theil_u`: the autocorrelation of e at lag 1, and Theil's U, as in R.
    - `coverage-95`, `msis-95`: the share of actuals in each interval, and its interval score on the scale of MASE.
    - `quantile_loss`, `sql`: twice the pinball loss, averaged over the quantiles, and that on the scale of MASE.

    `wape` and `bias` sum over all of a group's rows, so large series weigh more. For the others a series gets the mean
    over its windows, and a group the mean over its series. One that would divide by zero is NaN, and a mean skips it.

    Parameters
    ----------
    forecast : Forecast, list or table
        A result, a list of results, a table, a list of numbers, or a backtest, which has its own actuals.
    actual : table, Series or list, optional
        Matched by id and date, or by position if it is a list or an array.
    train : table, Series or list, optional
        The data that gives MASE its scale. A result or a backtest knows its own. For another table, the part of
        `actual` before the forecast serves, if it is longer than a season.
    by : column or list, optional
        Id columns, other columns of the forecast or its data, `"cutoff"`, and `"lag"`, the steps ahead from 1. Methods
        are then compared on the rows that all of them forecast.
    overall : bool, default False
        A row for each method, as with `by=[]`. A backtest's rows also get `seconds`.
    methods : column or list, optional
        The columns to score. By default those that look like forecasts: not the data's own, nor such as a price.
    period : int, optional
        The season's length, for the scale of MASE. By default the dates tell.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        The ids or the `by` columns, the `method`, and the measures.

    Examples
    --------
    >>> train, test = fastes.split(fastes.datasets.air_passengers(), 12)
    >>> result = fastes.forecast(train, 12, method="seasonal_naive")
    >>> fastes.accuracy(result, test)[["mae", "wape", "bias", "mase", "coverage-95"]].round(2)
         mae   wape   bias  mase  coverage-95
    0  47.83  10.05 -10.05  1.57         0.92
    """
    groups = as_columns(by, "by") if by is not None else [] if overall else None
    return _gather(forecast, actual, train, groups or [], methods, period, **options).scores(groups)


def backtest_sums(backtest: pd.DataFrame) -> ScoreSums:
    """One part's share of a backtest that runs in parts. `overall_scores` turns the shares into its overall table."""
    return _gather(backtest).overall_sums()


@dataclass(frozen=True)
class Evaluation:
    """Forecasts beside their actuals and their training data, ready to be scored by any groups."""

    forecasts: AlignedForecasts
    actuals: Actuals
    methods: list[Hashable]
    histories: Sequence[History] = ()  # Those that the forecasts came with.
    train: History | None = None  # It replaces them for the scale of MASE.
    period: int | None = None

    def scores(self, by: list[Hashable] | None) -> pd.DataFrame:
        """A row for each method and group: each series if `by` is None, and all of them together if it is empty."""
        if by is None:
            return score_table(self._sums(self.forecasts.series, same_rows=False), self.forecasts.ids)
        if not by:
            return overall_scores([self.overall_sums()])
        groups, labels = _find_groups(self, by)
        return score_table(self._sums(groups, by_step=LAG in by or self.forecasts.names.time in by), labels)

    def volume_scores(self, by: list[Hashable] | None, predictions: Floats) -> dict[str, Floats]:
        """The WAPE and bias of other predictions of the same rows, for the groups of `scores`."""
        groups = self.forecasts.series if by is None else np.zeros(len(predictions), np.int64)
        if by:
            groups, _ = _find_groups(self, by)
        fractions = volume_fractions(RowGroups(groups, int(groups.max()) + 1), self.actuals.values, predictions)
        return {name: errors / np.where(volume > 0, volume, np.nan) for name, (errors, volume) in fractions.items()}

    def overall_sums(self) -> ScoreSums:
        sums = self._sums(np.zeros(len(self.forecasts), np.int64))
        return replace(sums, seconds=self.forecasts.table.attrs.get("seconds") or {})

    def _sums(self, groups: Ints, same_rows: bool = True, by_step: bool = False) -> ScoreSums:
        rows = GroupedRows.of(self.forecasts, groups, self.actuals.values, self._method_columns())
        methods, histories = list(map(str, self.methods)), [self.train] if self.train else self.histories
        scales = find_scales(histories, rows.forecasts, rows.blocks, methods, self.period) if histories else {}
        return sum_scores(rows, methods, scales, same_rows, by_step)

    def _method_columns(self) -> dict[str, Floats]:
        """The methods' forecasts, bounds and quantiles."""
        forecasts = self.forecasts
        columns = {str(name): forecasts.finite_numbers(name) for name in self.methods}
        spread = [name for name in numeric_columns(forecasts.table, forecasts.names) if _owner(str(name)) in columns]
        return columns | {str(name): forecasts.numbers(name) for name in spread}


def _owner(column: str) -> str | None:
    """The method of a column of bounds or quantiles: "ets" for "ets-lo-80"."""
    return found["method"] if (found := QUANTILE_COLUMN.fullmatch(column)) else None


def _gather(
    forecast: Any,
    actual: Any = None,
    train: Any = None,
    by: Sequence[Hashable] = (),
    methods: Columns = None,
    period: int | None = None,
    **options: Unpack[DataOptions],
) -> Evaluation:
    """Read the arguments of `accuracy`."""
    table, histories = _table_and_histories(forecast)
    options = {**(histories[0].panel.options if histories else {}), **options}
    forecasts, actual = align(table, parse_names(options), by), as_table(actual)
    actuals = _require_actuals(forecasts, actual, options.get("gaps"))

    taken = [*forecasts.actual_columns(), *by]
    numeric = [name for name in numeric_columns(forecasts.table, forecasts.names) if name not in taken]
    if methods is None:
        in_table_order = np.empty(len(forecasts))
        in_table_order[forecasts.source] = actuals.values
        data_columns = [*column_names(actual), *column_names(train)]
        chosen = find_methods(forecasts.table, numeric, in_table_order, histories, data_columns)
    elif not (chosen := as_columns(methods, "methods")) or not set(chosen) <= set(numeric):
        raise invalid("methods", f"must list some of the columns {numeric}, not {methods!r}.")

    history = None
    if train is not None:
        panel = (
            read_panel(train, Reading(parse_names(options), options.get("gaps")))
            if by
            else view_as_panel(train, **options)
        )
        history = History(panel, histories[0].period, histories[0].train_size) if histories else History(panel)
    elif not histories and isinstance(actuals, MatchedActuals):
        history = history_in_actuals(forecasts, actuals, period)
    return Evaluation(forecasts, actuals, chosen, histories, history, period)


def _table_and_histories(forecast: Any) -> tuple[Any, Sequence[History]]:
    if isinstance(forecast, ForecastTables):
        return forecast.table, [History.of(forecast)]
    if isinstance(forecast, list | tuple) and forecast and all(isinstance(each, ForecastTables) for each in forecast):
        forecast = stack_results(forecast)
    return forecast, histories_of(forecast)


def _require_actuals(forecasts: AlignedForecasts, actual: Any, gaps: Gaps) -> Actuals:
    if actual is None:
        if not (own := forecasts.actual_columns()):
            raise ValueError("Pass the actual values: accuracy(forecast, actual). Only a backtest has its own.")
        return Actuals(forecasts.finite_numbers(own[0]))
    if (actuals := find_actuals(forecasts, actual, gaps)) is None:
        raise ValueError("The actuals share no id and date with the forecast. Pass a plain array to match by position.")
    return actuals


# Which columns are methods.

NOT_A_METHOD = re.compile(
    r"""
    ((unit|sell|selling|sale|sales|list|net|shelf|avg|log)_?)?(price|cost)s?
    | discount | promo(tion)? | on_?promo(tion)? | holiday | temp(erature)? | is_.+
    | stock | revenue | turnover | margin | baseline | actuals? | (abs_)?(error|residual)
    | year | quarter | month | week | weekday | day | hour | lag | step | horizon | h | fold
    | (.+_)?(id|code|nbr) | index | level_\d+ | unnamed_\d+
    """,
    re.VERBOSE,
)
SIZE_FACTOR = 4  # A column is of another size than the actuals if its volume is off by this factor,
MOST_ROWS = 0.7  # with this share of its rows on that side.


def find_methods(
    table: pd.DataFrame,
    numeric: list[Hashable],
    actuals: Floats,
    histories: Sequence[History] = (),
    data_columns: Collection[Hashable] = (),
) -> list[Hashable]:
    """Those of the `numeric` columns that hold forecasts. `actuals` are in the order of the table's rows.

    A column is known to be a method if fastes made it or it has bounds, and known to be none if the data has it or
    its name says so. If no method is known, the columns of the actuals' size are taken as known. Any other column
    must be near a known method or the actuals, or else it is left out with a warning.
    """
    names = {name: re.sub(r"_[xy]$", "", str(name)) for name in numeric}  # As they were before a merge.
    columns = [name for name in numeric if _owner(names[name]) not in names.values()]
    made = {"forecast", *map(_owner, names.values()), *(name for history in histories for name in history.methods)}
    of_data = {*map(str, data_columns), *(str(name) for history in histories for name in history.columns)}
    known = [name for name in columns if names[name] in made]
    others = [name for name in columns if name not in known and not NOT_A_METHOD.fullmatch(_snake_case(names[name]))]
    unknown = [name for name in others if not of_data & {str(name), names[name]}]

    if not known:
        unknown = unknown or others  # Data that has them all is the table of forecasts itself.
        known = [name for name in unknown if _has_size_of(column_numbers(table, name), actuals)] or unknown
    if not known:
        raise invalid("methods", f"must list the columns of forecasts, as none of {columns} is named like one.")
    doubtful = [name for name in unknown if name not in known]
    references = [actuals, *(column_numbers(table, name) for name in known)] if doubtful else []
    if far := [name for name in doubtful if not _is_near(column_numbers(table, name), references)]:
        warn(
            f"Left out the columns {far}, which are far from the actuals and from the forecasts. "
            f"To choose the columns that are scored, list them in {option('methods', ...)}."
        )
    return [name for name in columns if name in known or (name in doubtful and name not in far)]


def _snake_case(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


@np.errstate(invalid="ignore")
def _is_near(column: Floats, references: list[Floats]) -> bool:
    """Whether it differs from any reference by at most half of that one's volume, or there is nothing to compare."""
    verdicts = []
    for reference in references:
        distances = np.abs(column - reference)
        if (known := np.isfinite(distances)).any():
            verdicts.append(2 * distances[known].sum() <= np.abs(reference[known]).sum())
    return any(verdicts) or not verdicts


def _has_size_of(column: Floats, actuals: Floats) -> bool:
    """Even a poor forecast has the actuals' size, or errs to both sides. Zeros pass, as a benchmark for rare demand."""
    known = np.isfinite(column) & np.isfinite(actuals)
    sizes, volumes = np.abs(column[known]), np.abs(actuals[known])
    if not sizes.any() or not volumes.any():
        return True
    ratio, above = sizes.sum() / volumes.sum(), (sizes > volumes)[volumes > 0].mean()
    is_large = ratio > SIZE_FACTOR and above > MOST_ROWS
    is_small = ratio < 1 / SIZE_FACTOR and 1 - above > MOST_ROWS
    return not (is_large or is_small)


# The groups of `by`.


class GroupColumn(NamedTuple):
    """Row `i` of the aligned forecasts has `cells[places[i]]`, or no value if that place is -1."""

    cells: Any
    places: Ints

    def sort(self) -> "GroupColumn":
        """The same column with each distinct cell once, in order, and then an empty one if a row needs it."""
        codes, distinct = pd.factorize(self.cells, sort=True)
        places = np.append(codes, -1)[self.places]
        if (places >= 0).all():
            return GroupColumn(distinct, places)
        cells = pd.api.extensions.take(distinct, np.append(np.arange(len(distinct)), -1), allow_fill=True)
        return GroupColumn(cells, np.where(places < 0, len(distinct), places))


def _find_groups(evaluation: Evaluation, by: list[Hashable]) -> tuple[Ints, pd.DataFrame]:
    """Each row's group, and the groups' labels in order. Rows with no value in a column are a group of their own."""
    columns = {name: _find_column(evaluation, name).sort() for name in by}
    groups, places = number_ids({name: column.places for name, column in columns.items()})
    labels = {name: as_column(column.cells.take(places[name].to_numpy())) for name, column in columns.items()}
    return groups, pd.DataFrame(labels)


def _find_column(evaluation: Evaluation, name: Hashable) -> GroupColumn:
    """Look in the forecasts, then in their training data, then in the actuals."""
    forecasts, actuals = evaluation.forecasts, evaluation.actuals
    histories = [*evaluation.histories, *filter(None, [evaluation.train])]
    if forecasts.ids is not None and name in forecasts.ids:
        return GroupColumn(cells_of(forecasts.ids[name]), forecasts.series)
    if name in forecasts.table:
        return GroupColumn(cells_of(forecasts.table[name]), forecasts.source)
    if name == LAG:
        ahead = steps_ahead(evaluation.histories or histories, forecasts)
        return GroupColumn(np.arange(ahead.max() + 1), ahead)
    if labelled := [history for history in histories if name in history.panel.labels]:
        return _column_of_histories(labelled, name, forecasts)
    actual_columns = column_names(actuals.table) if isinstance(actuals, MatchedActuals) else []
    if isinstance(actuals, MatchedActuals) and name in actual_columns:
        return _column_of_actuals(actuals, name, forecasts)

    if any(name in history.columns for history in histories):
        raise invalid("by", f"names {name!r}, which changes within a series. Pass actuals that have that column.")
    known = [*forecasts.table.select_dtypes(exclude="float"), LAG, *actual_columns]
    known += [each for history in histories for each in history.panel.labels]
    choices = [each for each in dict.fromkeys(known) if each != forecasts.names.target]
    raise invalid("by", f"names {name!r}, which neither the forecast nor its data has. Choose from {choices}.")


def _column_of_histories(histories: list[History], name: Hashable, forecasts: AlignedForecasts) -> GroupColumn:
    """Where several histories have a series, the last one gives its value."""
    places, columns, count = np.full(forecasts.series_count, -1), [], 0
    for panel in (history.panel for history in histories):
        matches = match_series(forecasts.ids, panel.ids, "its data")
        places = np.where(matches < 0, places, count + matches)
        columns.append(panel.labels[name])
        count += len(panel)
    return GroupColumn(cells_of(pd.concat(columns)), places[forecasts.series])


def _column_of_actuals(actuals: MatchedActuals, name: Hashable, forecasts: AlignedForecasts) -> GroupColumn:
    """A column that is constant within each series also labels the dates for which the actuals have no row."""
    constant, _ = find_constant_columns(actuals.table, [name], actuals.rows)
    if constant:
        return GroupColumn(cells_of(constant[name]), actuals.series[forecasts.series])
    places = np.where(actuals.places < 0, -1, actuals.rows.source_rows(actuals.places))
    return GroupColumn(cells_of(actuals.table[name]), places)
