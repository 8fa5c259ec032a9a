"""Totals over spans of steps. Their quantiles are normal, gamma above a floor at zero, or a single step's own."""

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats
from fastes.base.checks import check_size
from fastes.data.panel import Panel
from fastes.results.gamma import moment_quantiles
from fastes.results.limits import Limited, rounded
from fastes.results.readout import Readout
from fastes.results.spans import Spans
from fastes.results.sums import sum_steps


def totals_table(panel: Panel, distribution: Limited, spans: Spans, readout: Readout) -> pd.DataFrame:
    series, ones = spans.series, np.ones_like(spans.series)
    check_size("The totals", len(series) * (3 + len(readout)), "Ask for fewer quantiles or longer periods.")
    (means, variances), scales = np.empty((2, len(series))), np.empty(distribution.mean.shape[1])
    deviations = distribution.deviations
    units = np.ldexp(0.5, np.frexp(deviations.max(axis=1))[1])  # In these, no variance underflows or overflows.
    moments = distribution.mean, deviations / units[:, None], distribution.responses
    sum_steps(*moments, *spans, means=means, variances=variances, scales=scales)
    failed = ~panel.failures.ok[series]
    means[failed] = variances[failed] = np.nan

    calendar, origins = panel.calendar[series], panel.lengths[series]
    start, end = calendar.dates(origins + spans.firsts, ones), calendar.dates(origins + spans.ends - 1, ones)
    quantiles = _quantiles(means, variances, units[series], readout.probabilities, distribution, spans)
    single = np.flatnonzero((spans.ends - spans.firsts == 1) & ~failed)
    if len(single):
        for values, probability in zip(quantiles, readout.probabilities, strict=True):
            values[single] = distribution.quantiles([probability])[0, series[single], spans.firsts[single]]
    numbers = dict(zip(readout.names("forecast"), [means, *quantiles], strict=True))
    return panel.labelled({"start": start, "end": end, **numbers}, series)


def _quantiles(
    means: Floats, variances: Floats, units: Floats, probabilities: list[float], steps: Limited, spans: Spans
) -> Floats:
    """The variances are in squared `units`."""
    counts = spans.ends - spans.firsts
    lower = steps.lower[spans.series, 0] * counts
    upper = None if steps.upper is None else steps.upper[spans.series, 0] * counts
    if not probabilities:
        return np.empty((0, len(means)))
    quantiles = moment_quantiles((means / units)[:, None], variances[:, None], lower >= 0, probabilities)[..., 0]
    quantiles *= units
    return rounded(quantiles.clip(lower, upper, out=quantiles), steps.whole[spans.series], lower, upper)
