"""Moving averages: trailing, centred and weighted."""

from typing import Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data, Weights
from fastes.base.checks import check_choice, whole_number
from fastes.data.panel import DataOptions, borrowed_panel
from fastes.methods.baselines.rules import lags_and_shares
from fastes.tools.filters import weighted_sums, window_means


def moving_average(
    data: Data,
    window: int | None = None,
    *,
    center: bool = False,
    weights: Weights | None = None,
    **options: Unpack[DataOptions],
) -> pd.DataFrame:
    """The data, with each value replaced by the mean of the `window` points that end at it.

    With `center=True` the window lies around the point, and an even one is the 2 x m average, as in R's `ma`.
    `weights` takes the place of `window`: a list, oldest first, or `{lag: weight}`, where lag 1 is the point before
    and -1 the point after. They are scaled to add up to 1. A window that is incomplete or has a gap gives NaN.
    """
    check_choice("center", center, (False, True))
    if (window is None) == (weights is None):
        raise ValueError("Give either window, such as 12, or weights, such as [1, 2, 3], but not both.")
    panel = borrowed_panel(data, **options)
    means = np.empty_like(panel.values)
    if weights is None:
        window = whole_number("window", window)
        span = window + (center and window % 2 == 0)
        window_means(panel.values, panel.offsets, window, center, means=means)
    else:
        lags, shares = lags_and_shares(weights, center)
        span = max(lags[-1], 0) - min(lags[0], 0) + 1
        weighted_sums(panel.values, panel.offsets, lags, shares, sums=means)
    series = panel.failures.among(panel.lengths < span)
    message = f"has {{count:,}} points, but this average spans {span:,}. Use a shorter window."
    panel.failures.add(series, message, count=panel.lengths[series])
    panel.failures.report()
    return panel.dated({panel.names.target: means})
