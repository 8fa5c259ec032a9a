"""Totals of a forecast over spans of steps. Their quantiles are normal, or gamma above a floor at zero."""

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats
from fastes.base.checks import check_size
from fastes.data.panel import Panel
from fastes.results.distribution import normal_quantiles
from fastes.results.gamma import gamma_quantiles
from fastes.results.limits import Limited, rounded
from fastes.results.readout import Readout
from fastes.results.spans import Spans
from fastes.results.sums import sum_steps


def totals_table(panel: Panel, distribution: Limited, spans: Spans, readout: Readout) -> pd.DataFrame:
    series, ones = spans.series, np.ones_like(spans.series)
    check_size("The totals", len(series) * (3 + len(readout)), "Ask for fewer quantiles or longer periods.")
    (means, variances), scales = np.empty((2, len(series))), np.empty(distribution.mean.shape[1])
    moments = distribution.mean, distribution.deviations, distribution.responses
    sum_steps(*moments, *spans, means=means, variances=variances, scales=scales)
    failed = ~panel.failures.ok[series]
    means[failed] = variances[failed] = np.nan

    calendar, origins = panel.calendar[series], panel.lengths[series]
    start, end = calendar.dates(origins + spans.firsts, ones), calendar.dates(origins + spans.ends - 1, ones)
    quantiles = _quantiles(means, variances, readout.probabilities, distribution, spans)
    numbers = dict(zip(readout.names("forecast"), [means, *quantiles], strict=True))
    return panel.labelled({"start": start, "end": end, **numbers}, series)


def _quantiles(means: Floats, variances: Floats, probabilities: list[float], steps: Limited, spans: Spans) -> Floats:
    counts = spans.ends - spans.firsts
    lower = steps.lower[spans.series, 0] * counts
    upper = None if steps.upper is None else steps.upper[spans.series, 0] * counts
    if not probabilities:
        return np.empty((0, len(means)))
    quantiles, floored = normal_quantiles(means, variances, probabilities)[:, 0], lower >= 0
    if floored.any():
        moments = means[floored], variances[floored]
        for values, probability in zip(quantiles, probabilities, strict=True):
            values[floored] = gamma_quantiles(*moments, probability)
    return rounded(quantiles.clip(lower, upper, out=quantiles), steps.whole[spans.series], lower, upper)
