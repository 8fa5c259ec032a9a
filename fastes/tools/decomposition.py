"""Split each series into trend, season and remainder: the classical way, or by STL from statsmodels."""

from dataclasses import replace
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import check_choice
from fastes.base.extras import extra
from fastes.data.panel import DataOptions, Panel, as_panel, joined
from fastes.smoothing.seasons import length_needed
from fastes.smoothing.suitability import or_mark_a_gap
from fastes.tools.cleaning import filled
from fastes.tools.filters import trend_and_season


def decompose(
    data: Data,
    seasonal: Literal["add", "mul"] = "add",
    *,
    method: Literal["classical", "stl"] = "classical",
    period: int | None = None,
    robust: bool = False,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """The data with its `trend`, `season` and `remainder`, and `adjusted`: the data with the season taken out.

    The parts add up to the data, or multiply to it with `seasonal="mul"`. "classical" has one fixed season, and no
    trend within half a season of an end or a gap. "stl" lets the season change, and with `robust=True` it discounts
    outliers; it needs `fastes[statsmodels]`.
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
        trend, season = _stl(panel, periods, multiplicative, robust)
    else:
        trend, season = _classical(panel, periods, multiplicative)
        panel.failures.report()
    remove = np.divide if multiplicative else np.subtract
    adjusted = remove(panel.values, season)
    parts = {"trend": trend, "season": season, "remainder": remove(adjusted, trend), "adjusted": adjusted}
    return panel.dated(joined({panel.names.target: panel.values}, parts))


def _usable_periods(panel: Panel, period: int | None, multiplicative: bool) -> Ints:
    """Each series' period, or 0 if it fails."""
    periods, failures = panel.periods(period), panel.failures
    failures.add(
        failures.among(periods < 2), "has no season to take out. Give a period of 2 or more, such as period=12."
    )
    series = failures.among(panel.lengths < length_needed(periods))
    message = "has {count:,} points, but decomposing it takes two seasons: {need:,} points. Use more data."
    failures.add(series, message, count=panel.lengths[series], need=length_needed(periods[series]))
    if multiplicative:
        panel.require_positive('seasonal="mul"', f'Use seasonal="add", {or_mark_a_gap()}.')
    return np.where(failures.ok, periods, 0)


def _classical(panel: Panel, periods: Ints, multiplicative: bool) -> tuple[Floats, Floats]:
    trend, season, blind = np.empty_like(panel.values), np.empty_like(panel.values), np.zeros(len(panel), bool)
    trend_and_season(panel.values, panel.offsets, periods, multiplicative, trend=trend, season=season, blind=blind)
    message = 'has too many gaps to show its whole season. Use fastes.fill_missing first, or method="stl".'
    panel.failures.add(panel.failures.among(blind), message)
    return trend, season


def _stl(panel: Panel, periods: Ints, multiplicative: bool, robust: bool) -> tuple[Floats, Floats]:
    """STL is additive and takes no gaps, so it is given logs for a multiplicative season, and filled values."""
    STL = extra("statsmodels.tsa.seasonal", "statsmodels", 'method="stl"').STL
    if multiplicative:
        panel = replace(panel, values=np.log(np.where(panel.values > 0, panel.values, np.nan)))
    values, parts = filled(panel, periods), np.full((2, len(panel.values)), np.nan)
    for series in np.flatnonzero(periods):
        rows = slice(panel.offsets[series], panel.offsets[series + 1])
        fit = STL(values[rows], period=int(periods[series]), robust=robust).fit()
        parts[:, rows] = fit.trend, fit.seasonal
    trend, season = np.exp(parts) if multiplicative else parts
    return trend, season
