"""Fill missing values, and find and replace outliers. `cleaning_kernels` has the method."""

from numbers import Real
from typing import Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints
from fastes.base.errors import invalid
from fastes.data.panel import Panel, join_columns, view_as_panel
from fastes.data.rows import DataOptions
from fastes.tools.cleaning_kernels import flag_outliers, interpolate_gaps

THRESHOLD = 5.0  # Standard deviations. Normal noise almost never goes so far.


def fill_missing(data: Data, *, period: int | None = None, **options: Unpack[DataOptions]) -> pd.DataFrame:
    """Give every date a value. Absent rows count as missing, unless `gaps="zero"`.

    A gap takes the shape that the same span has in nearby seasons, tilted to meet the values on either side. With fewer
    than two seasons that is a straight line. A series that is never negative stays so.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    period : int, optional
        The season's length, or 1 for none. By default the dates tell.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A long table, from each series' first value on.

    Examples
    --------
    >>> fastes.fill_missing([1, 2, np.nan, np.nan, 5]).y.tolist()
    [1.0, 2.0, 3.0, 4.0, 5.0]
    """
    options["gaps"] = options.get("gaps") or "missing"
    panel = view_as_panel(data, **options)
    periods = panel.periods(period)
    panel.failures.report()
    return panel.dated({panel.names.target: fill_panel(panel, periods)})


def find_outliers(
    data: Data, *, period: int | None = None, threshold: float = THRESHOLD, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """Find the values that lie far from their neighbours, once trend and season are taken out.

    Up to three in a row are found, and a longer run is a change of level. It takes about a dozen values to tell an
    outlier from noise, and two seasons to tell it from a seasonal peak. Holidays that move and the sales of a slow
    mover can be flagged too, so look before you replace.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    period : int, optional
        The season's length, or 1 for none. By default the dates tell.
    threshold : float, default 5
        How far is too far, in robust standard deviations. In a series that is never negative, that goes for logs too.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A row for each outlier: the ids, the time, the value, and the `replacement` that `replace_outliers` gives it.

    Examples
    --------
    >>> fastes.find_outliers([10, 11, 9, 10, 12, 10, 9, 90, 11, 10, 8, 11, 10, 12, 9, 10])
       ds     y  replacement
    0   7  90.0         10.0
    """
    panel = view_as_panel(data, **options)
    positions, replacements = _locate_outliers(panel, period, threshold)
    series = np.searchsorted(panel.offsets, positions, side="right") - 1
    dates = panel.calendar[series].dates(positions - panel.offsets[series], np.ones_like(positions))
    found = {panel.names.time: dates, panel.names.target: panel.values[positions]}
    return panel.labelled(join_columns(found, {"replacement": replacements}), series)


def replace_outliers(
    data: Data, *, period: int | None = None, threshold: float = THRESHOLD, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """Fill in what `find_outliers` finds, as if it were missing. Missing values stay missing.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    period, threshold : number, optional
        As in `find_outliers`.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A long table.

    Examples
    --------
    >>> fastes.replace_outliers([10, 11, 9, 10, 12, 10, 9, 90, 11, 10, 8, 11, 10, 12, 9, 10]).y[6:9].tolist()
    [9.0, 10.0, 11.0]
    """
    panel = view_as_panel(data, **options)
    positions, replacements = _locate_outliers(panel, period, threshold)
    values = panel.values.copy()
    values[positions] = replacements
    return panel.dated({panel.names.target: values})


def fill_panel(panel: Panel, periods: Ints, without: Ints | None = None) -> Floats:
    """The panel's values with their gaps filled. The values at the positions `without` are treated as gaps too."""
    values = panel.values.copy()
    logs, path, differences = np.empty((3, panel.lengths.max()))
    if without is not None:
        values[without] = np.nan
    interpolate_gaps(panel.offsets, periods, values=values, logs=logs, path=path, differences=differences)
    return values


def _locate_outliers(panel: Panel, period: int | None, threshold: float) -> tuple[Ints, Floats]:
    """The outliers' positions in the panel's values, and their replacements."""
    if not isinstance(threshold, Real) or not 0 < float(threshold) < np.inf:
        raise invalid("threshold", f"must be a positive number of standard deviations, such as 5, not {threshold!r}.")
    periods = panel.periods(period)
    panel.failures.report()
    flags = np.empty(len(panel.values), bool)
    logs, path, adjusted = np.empty((3, panel.lengths.max()))
    flag_outliers(
        panel.values, panel.offsets, periods, float(threshold), flags=flags, logs=logs, path=path, adjusted=adjusted
    )
    positions = np.flatnonzero(flags)
    return positions, fill_panel(panel, periods, without=positions)[positions]
