"""Linear filters over each series: moving averages, seasonal decomposition, and differences with their inverse.

The loops are in `window_kernels`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, Weights
from fastes.base.arrays import Floats, Ints, offsets_of, segment_ids
from fastes.base.checks import as_numbers, check_choice, whole_number
from fastes.base.errors import import_extra
from fastes.data.calendars.times import as_times
from fastes.data.dataframes import as_table
from fastes.data.ids import match_ids
from fastes.data.panel import Panel, as_panel, join_columns, view_as_panel
from fastes.data.rows import DataOptions, Rows, as_rows
from fastes.data.runs import end_to_end
from fastes.methods.baseline_methods import parse_lag_weights
from fastes.smoothing.decomposition import seasonal_minimum
from fastes.smoothing.model_checks import gap_advice
from fastes.tools.cleaning import fill_panel
from fastes.tools.window_kernels import integrate, trend_and_season, weighted_sums, window_means

MOST_DIFFERENCES = 10  # Each one can double the rounding error, and the number of weights.


def moving_average(
    data: Data,
    window: int | None = None,
    *,
    center: bool = False,
    weights: Weights | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """Replace each value by the mean of the points that end at it, or lie around it.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    window : int, optional
        The number of points. Give this or `weights`.
    center : bool, default False
        Put the window around the point. An even one is then the 2 x m average, as in R's `ma`.
    weights : list or dict, optional
        A list with the oldest first, or `{lag: weight}`, where 1 is the point before and -1 the point after. They are
        scaled to add up to 1.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A long table, with NaN where the window leaves the series or covers a missing value.

    Examples
    --------
    >>> fastes.moving_average([1, 2, 6, 4, 5], 3).y.tolist()
    [nan, nan, 3.0, 4.0, 5.0]
    """
    check_choice("center", center, (False, True))
    if (window is None) == (weights is None):
        raise ValueError("Give either window, such as 12, or weights, such as [1, 2, 3], but not both.")
    panel = view_as_panel(data, **options)
    means = np.empty_like(panel.values)
    if weights is None:
        window = whole_number("window", window)
        span = window + (center and window % 2 == 0)
        window_means(panel.values, panel.offsets, window, center, means=means)
    else:
        lags, shares = parse_lag_weights(weights, center)
        span = max(lags[-1], 0) - min(lags[0], 0) + 1
        weighted_sums(panel.values, panel.offsets, lags, shares, sums=means)
    series = panel.failures.among(panel.lengths < span)
    message = f"has {{count:,}} points, but this average spans {span:,}. Use a shorter window."
    panel.failures.add(series, message, count=panel.lengths[series])
    panel.failures.report()
    return panel.dated({panel.names.target: means})


def decompose(
    data: Data,
    seasonal: Literal["add", "mul"] = "add",
    *,
    method: Literal["classical", "stl"] = "classical",
    period: int | None = None,
    robust: bool = False,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """Split each series into its trend, season and remainder. It needs two seasons.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    seasonal : {"add", "mul"}, default "add"
        Whether the parts add up to the data or multiply to it. `"mul"` needs positive values.
    method : {"classical", "stl"}, default "classical"
        `"classical"` has one fixed season, as R's `decompose` has, and no trend within half a season of an end or a
        gap. `"stl"` lets the season change. It needs `fastes[statsmodels]`, and runs one series at a time.
    period : int, optional
        The season's length. By default the dates tell.
    robust : bool, default False
        Whether `"stl"` discounts outliers.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        The data with its `trend`, `season` and `remainder`, and `adjusted`: the data with the season taken out.

    Examples
    --------
    >>> fastes.decompose(fastes.datasets.air_passengers(), "mul").set_index("ds")[6:8].round(2)
                    y   trend  season  remainder  adjusted
    ds
    1949-07-01  148.0  126.79    1.23       0.95    120.66
    1949-08-01  148.0  127.25    1.22       0.95    121.32
    """
    check_choice("seasonal", seasonal, ("add", "mul"))
    check_choice("method", method, ("classical", "stl"))
    check_choice("robust", robust, (False, True))
    if robust and method != "stl":
        raise ValueError('robust=True needs method="stl".')
    panel, multiplicative = as_panel(data, **options), seasonal == "mul"
    periods = _usable_periods(panel, period, multiplicative)
    if method == "stl":
        panel.failures.report()
        trend, season = _decompose_by_stl(panel, periods, multiplicative, robust)
    else:
        trend, season = _decompose_classically(panel, periods, multiplicative)
        panel.failures.report()
    remove = np.divide if multiplicative else np.subtract
    adjusted = remove(panel.values, season)
    parts = {"trend": trend, "season": season, "remainder": remove(adjusted, trend), "adjusted": adjusted}
    return panel.dated(join_columns({panel.names.target: panel.values}, parts))


def _usable_periods(panel: Panel, period: int | None, multiplicative: bool) -> Ints:
    """Each series' period, or 0 if it fails."""
    periods, failures = panel.periods(period), panel.failures
    failures.add(
        failures.among(periods < 2), "has no season to take out. Give a period of 2 or more, such as period=12."
    )
    series = failures.among(panel.lengths < seasonal_minimum(periods))
    message = "has {count:,} points, but decomposing it takes two seasons: {need:,} points. Use more data."
    failures.add(series, message, count=panel.lengths[series], need=seasonal_minimum(periods[series]))
    if multiplicative:
        panel.require_positive('seasonal="mul"', f'Use seasonal="add", {gap_advice()}.')
    return np.where(failures.ok, periods, 0)


def _decompose_classically(panel: Panel, periods: Ints, multiplicative: bool) -> tuple[Floats, Floats]:
    trend, season, too_sparse = np.empty_like(panel.values), np.empty_like(panel.values), np.zeros(len(panel), bool)
    trend_and_season(
        panel.values, panel.offsets, periods, multiplicative, trend=trend, season=season, too_sparse=too_sparse
    )
    message = 'has too many gaps to show its whole season. Use fastes.fill_missing first, or method="stl".'
    panel.failures.add(panel.failures.among(too_sparse), message)
    return trend, season


def _decompose_by_stl(panel: Panel, periods: Ints, multiplicative: bool, robust: bool) -> tuple[Floats, Floats]:
    """STL is additive and takes no gaps, so it is given logs for a multiplicative season, and filled values."""
    STL = import_extra("statsmodels.tsa.seasonal", "statsmodels", 'method="stl"').STL
    if multiplicative:
        panel = replace(panel, values=np.log(np.where(panel.values > 0, panel.values, np.nan)))
    values, parts = fill_panel(panel, periods), np.full((2, len(panel.values)), np.nan)
    for series in np.flatnonzero(periods):
        rows = slice(panel.offsets[series], panel.offsets[series + 1])
        fit = STL(values[rows], period=int(periods[series]), robust=robust).fit()
        parts[:, rows] = fit.trend, fit.seasonal
    trend, season = np.exp(parts) if multiplicative else parts
    return trend, season


def difference(
    data: Data, lag: int | Sequence[int] = 1, order: int = 1, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """Replace each value by `y[t] - y[t - lag]`.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    lag : int or list, default 1
        Several, such as `[1, 12]`, are applied in turn.
    order : int, default 1
        How many times to apply them. There may be ten differences in all.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A long table. The first rows, which have nothing to subtract, are NaN.

    Examples
    --------
    >>> fastes.difference([1, 4, 9, 16]).y.tolist()
    [nan, 3.0, 5.0, 7.0]
    """
    lags, weights = _expand_differences(lag, order)
    panel = view_as_panel(data, **options)
    series = panel.failures.among(panel.lengths <= lags[-1])
    message = f"has {{count:,}} points, but this difference needs {lags[-1] + 1:,}. Use a smaller lag or order."
    panel.failures.add(series, message, count=panel.lengths[series])
    panel.failures.report()
    differences = np.empty_like(panel.values)
    weighted_sums(panel.values, panel.offsets, lags, weights, sums=differences)
    return panel.dated({panel.names.target: differences})


def undifference(
    data: Data, history: Data, lag: int | Sequence[int] = 1, order: int = 1, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """Turn differences back into levels.

    Parameters
    ----------
    data : table, Forecast or list
        What `difference` returned, or a forecast of it. A list or an array follows on from the history's last point.
    history : table, Series or list
        The data that the differences were taken from.
    lag, order : int, default 1
        Those that `difference` was given.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A long table. A forecast's intervals are left out, since the bounds of a sum are not sums of bounds.

    Examples
    --------
    >>> fastes.undifference([9, 11], history=[1, 4, 9, 16])
       ds     y
    0   4  25.0
    1   5  36.0
    """
    lags, weights = _expand_differences(lag, order)
    past = view_as_panel(history, **options)
    rows = _read_differences(data, past)
    histories = _match_history(rows, past)
    counts = np.where(rows.failures.ok, rows.ends - rows.starts, 0)
    starts, ends = past.offsets[histories], past.offsets[histories + 1]
    firsts = past.calendar.steps(histories, rows.times.take(rows.starts))
    future = replace(past, calendar=past.calendar[histories], ids=rows.ids, failures=rows.failures)

    differences, offsets = end_to_end(rows.values, rows.starts, counts), offsets_of(counts)
    levels, first_unknown = np.empty_like(differences), np.empty_like(counts)
    inputs = past.values, starts, ends, differences, offsets, firsts, lags, weights
    integrate(*inputs, levels=levels, first_unknown=first_unknown)
    table = future.dated({rows.names.target: levels}, firsts, counts)

    off_calendar = as_times(table[past.names.time], None).utc != end_to_end(rows.times.utc, rows.starts, counts)
    series, first = replace(rows, starts=offsets[:-1], ends=offsets[1:]).first_flagged(off_calendar)
    message = "has differences that leave the history's calendar at {date}. Give one row for each of its dates."
    rows.failures.add(series, message, date=rows.times.text(first + (rows.starts - offsets[:-1])[series]))
    placed, series = rows.failures.ok.copy(), rows.failures.among(first_unknown < counts)
    message = (
        "has no level at {date}, because an earlier one that it builds on is unknown. Give the history up to the "
        "first difference, and fill its gaps with fastes.fill_missing."
    )
    rows.failures.add(series, message, date=rows.times.text((rows.starts + first_unknown)[series]))
    rows.failures.report()
    return table if placed.all() else table[placed[segment_ids(counts)]].reset_index(drop=True)


def _expand_differences(lag: int | Sequence[int], order: int) -> tuple[Ints, Floats]:
    """The lags and weights of the product of (1 - B^lag)^order over all the lags, B being the backshift."""
    lags, order = [whole_number("lag", each) for each in as_numbers("lag", lag).tolist()], whole_number("order", order)
    if not 1 <= len(lags) * order <= MOST_DIFFERENCES:
        raise ValueError(f"lag and order ask for {len(lags) * order:,} differences; allowed: 1 to {MOST_DIFFERENCES}.")
    terms = Counter({0: 1})
    for each in lags * order:
        terms.subtract({power + each: weight for power, weight in terms.items()})
    powers = sorted(power for power, weight in terms.items() if weight)
    return np.array(powers), np.array([terms[power] for power in powers], float)


def _read_differences(data: Data, past: Panel) -> Rows:
    """The rows of `data`, with times of the history's type, as a forecast may be too short to show a calendar."""
    data, names = as_table(data), past.names
    if not isinstance(data, pd.DataFrame | pd.Series):
        data = getattr(data, "table", data)
    if isinstance(data, pd.DataFrame) and names.target not in data and "forecast" in data:
        names = names._replace(target="forecast")
    rows = as_rows(data, names)
    if isinstance(data, pd.DataFrame | pd.Series):
        rows.times = rows.times.as_type(past.calendar.type)
    elif past.ids is None:
        rows.times = as_times(past.calendar.dates(past.lengths, rows.ends), None).as_type(past.calendar.type)
    return rows


def _match_history(rows: Rows, past: Panel) -> Ints:
    """For each series of differences, its number in the history. One that has none there fails."""
    if rows.ids is None and past.ids is None:
        past.failures.report()
        return np.zeros(1, np.int64)
    if rows.ids is None or past.ids is None:
        raise ValueError("Only one of the differences and the history has ids. Give both the same id column.")
    histories = match_ids(rows.ids, past.ids)
    rows.failures.add(rows.failures.among(histories < 0), "is not in the history. Add it, or check the ids' type.")
    series = rows.failures.among(~past.failures.ok[histories])
    rows.failures.add(series, "has an unusable history. {why}", why=past.failures.reasons()[histories[series]])
    return np.maximum(histories, 0)
