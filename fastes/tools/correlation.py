"""Checks for pattern left in residuals, or in any series: the autocorrelation function and the Ljung-Box test."""

from typing import Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints, offsets_of, ranges, segment_ids
from fastes.base.checks import check_size, whole_number
from fastes.data.panel import Panel, view_as_panel
from fastes.data.rows import DataOptions
from fastes.results.autocorrelations import autocorrelations, chi_squared_tails

MOST_LAGS = 20_000  # Over two years of hours. The work is the points times the lags.
NORMAL_95 = 1.959963984540054


def acf(
    data: Data, lags: int | None = None, *, period: int | None = None, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """The autocorrelations of each series. A pair with a missing value is left out, and a constant series fails.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    lags : int, optional
        The last lag, under the n points of a series. By default 10 log10(n), or two seasons if that is more.
    period : int, optional
        The season's length. By default the dates tell.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A row for each series and `lag` from 1: the `acf`, and the `bound` that noise stays within 95% of the time.

    Examples
    --------
    >>> fastes.acf(fastes.datasets.air_passengers(), 2).round(2)
       lag   acf  bound
    0    1  0.95   0.16
    1    2  0.88   0.16
    """
    panel = view_as_panel(data, **options)
    usual = np.maximum(10 * np.log10(np.maximum(panel.lengths, 1)), 2 * panel.periods(period)).astype(np.int64)
    counts = _lag_counts(panel, lags, usual)
    correlations, _, observed = _correlate(panel, counts)
    panel.failures.report()
    series = segment_ids(counts)
    columns = {"lag": ranges(1, counts), "acf": correlations, "bound": NORMAL_95 / np.sqrt(observed[series])}
    return panel.labelled(columns, series)


def ljung_box(
    data: Data, lags: int | None = None, *, model_df: int = 0, period: int | None = None, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """Test whether each series, such as a model's residuals, is just noise.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    lags : int, optional
        The lags to test. By default two seasons, or 10 with no season, but at most a fifth of the series.
    model_df : int, default 0
        The number of estimated parameters, which is taken off the degrees of freedom.
    period : int, optional
        The season's length. By default the dates tell.
    **options : optional
        As in `forecast`: `id_col`, `time_col`, `target_col`, `gaps`.

    Returns
    -------
    DataFrame
        A row for each series: `lags`, `df`, `statistic` and `p_value`. A small p-value says that a pattern is left.

    Examples
    --------
    >>> fit = fastes.ses(fastes.datasets.air_passengers(), alpha=0.5, initial="simple")
    >>> fastes.ljung_box(fit.components, target_col="residual").round(1)
       lags  df  statistic  p_value
    0    24  24      571.9      0.0
    """
    model_df = whole_number("model_df", model_df, 0)
    panel = view_as_panel(data, **options)
    periods, failures = panel.periods(period), panel.failures
    usual = np.minimum(np.where(periods > 1, 2 * periods, 10), panel.lengths // 5)
    counts = _lag_counts(panel, lags, np.maximum(usual, model_df + 1))
    correlations, pairs, observed = _correlate(panel, counts)

    # Each lag is weighed by its own pairs: n - lag of them, or fewer where values are missing.
    used = pairs > 0
    series = segment_ids(counts)[used]
    statistics = observed * (observed + 2.0) * np.bincount(series, correlations[used] ** 2 / pairs[used], len(panel))
    degrees = np.bincount(series, minlength=len(panel)) - model_df
    short = failures.among(degrees < 1)
    message = f"has {{count}} usable lags, but the test needs more than model_df={model_df}. Use more lags or data."
    failures.add(short, message, count=degrees[short] + model_df)
    failures.report()
    p_values = np.empty(len(panel))
    chi_squared_tails(statistics, degrees, tails=p_values)
    statistics[~failures.ok] = p_values[~failures.ok] = np.nan
    return panel.labelled({"lags": counts, "df": degrees.clip(0), "statistic": statistics, "p_value": p_values})


def _lag_counts(panel: Panel, lags: int | None, usual: Ints) -> Ints:
    wanted = usual if lags is None else whole_number("lags", lags, most=MOST_LAGS)
    counts = np.minimum(wanted, panel.lengths - 1).clip(0, MOST_LAGS)
    check_size("The autocorrelations", counts.sum(), "Use fewer lags.")
    return counts


def _correlate(panel: Panel, counts: Ints) -> tuple[Floats, Floats, Ints]:
    """The autocorrelations, joined; the pairs behind each; and each series' count of values. Constant series fail."""
    lag_offsets, observed = offsets_of(counts), np.empty(len(panel), np.int64)
    correlations, pairs, scratch = np.empty(lag_offsets[-1]), np.empty(lag_offsets[-1]), np.empty(panel.lengths.max())
    autocorrelations(
        panel.values, panel.offsets, lag_offsets, acf=correlations, pairs=pairs, observed=observed, scratch=scratch
    )
    constant = observed < 2
    constant[segment_ids(counts)[np.isnan(correlations) & (pairs > 0)]] = True
    panel.failures.add(panel.failures.among(constant), "never changes, so it has no autocorrelation. Leave it out.")
    return correlations, pairs, observed
