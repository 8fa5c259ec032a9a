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
    """The data with a value at every date. Absent rows count as missing, unless `gaps="zero"`.

    A gap takes the shape that the same span has in nearby seasons, tilted to meet the values on either side. With
    no season (`period=1`), or fewer than two, that is a straight line.
    """
    options["gaps"] = options.get("gaps") or "missing"
    panel = view_as_panel(data, **options)
    periods = panel.periods(period)
    panel.failures.report()
    return panel.dated({panel.names.target: fill_panel(panel, periods)})


def find_outliers(
    data: Data, *, period: int | None = None, threshold: float = THRESHOLD, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """A row for each outlier: its date, its value, and the `replacement` that `replace_outliers` would give it.

    An outlier lies over `threshold` robust standard deviations from its neighbours, once trend and season are taken
    out. Up to three in a row are found; a longer run is a change of level.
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
    """The data, with what `find_outliers` finds filled in as if it were missing. Missing values stay missing."""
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
