"""The default method: a weighted mean of many smoothers.

Four stages run in turn on a batch of series: `history` takes the data to learn from, `views` transforms it,
`evidence` weighs the candidates in each view, and `mixture` averages the views.
"""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.jit.lanes import aligned
from fastes.methods.blend.candidates import CANDIDATES
from fastes.methods.blend.evidence import BLOCKS, SHORTEST_TEST, weigh_views
from fastes.methods.blend.history import BEGIN, END, KNOWN, SPIKES, take_histories
from fastes.methods.blend.mixture import REPORT, Views, mix
from fastes.methods.blend.views import FEWEST, PERIOD, make_views, most_views
from fastes.results.forecast import Outcome
from fastes.results.method import Request
from fastes.smoothing.inner_loops import block_size
from fastes.smoothing.smoothers import tail_shares

MEMORY, SEASONS_KEPT = 300, 5  # The history used is the longer of these. Older data made forecasts no better.
WORK_PER_STEP = 1200  # In lane-steps: about 200 candidates, their backtests, and the seasonal patterns.
BATCH = 30_000  # Steps of history and horizon. The views of so many stay in the processor's cache.


class Blended(NamedTuple):
    bands: Floats
    histories: Ints
    reports: Floats
    fitted: Floats


def blend(panel: Panel, request: Request) -> Outcome:
    if request.periods:
        periods = np.tile(request.periods, (len(panel), 1))
    else:
        periods = np.column_stack([panel.calendar.periods(), panel.calendar.long_periods()])
    # Real errors have longer tails than normal ones, so other levels follow the logistic distribution from 95%.
    shares = np.array(tail_shares(request.levels))
    reaches = np.log(shares / (1 - shares)) / np.log(0.975 / 0.025)
    bands, histories, reports, _ = _run(panel, periods, reaches, request, with_fitted=False)

    def fitted(chosen: Mask) -> Floats:
        predictions = np.full(len(panel.values), np.nan)
        found = _run(panel.only(chosen), periods, reaches[:0], request, with_fitted=True)
        predictions[np.repeat(chosen, panel.lengths)] = found.fitted
        return predictions

    return Outcome(bands, partial(_details, panel.lengths, periods, histories, reports), fitted)


def _run(panel: Panel, periods: Ints, reaches: Floats, request: Request, with_fitted: bool) -> Blended:
    lengths, count, horizon = panel.lengths, len(panel), request.horizon
    memories = np.maximum(MEMORY, SEASONS_KEPT * np.where(2 * periods <= lengths[:, None], periods, 0).max(axis=1))
    work = WORK_PER_STEP * (np.minimum(lengths, memories) + horizon * (lengths > 0))
    runs = parallel.runs(work)
    tasks = (
        partial(_task, *panel.slice(a, b), periods[a:b], memories[a:b], reaches, horizon, with_fitted) for a, b in runs
    )
    bands, fitted = np.empty((1 + len(reaches), count, horizon)), np.empty(len(panel.values) * with_fitted)
    histories, reports = np.empty((count, 4), np.int64), np.empty((count, len(REPORT)))
    for (a, b), part in zip(runs, parallel.perform(tasks, len(runs), work.sum(), request.n_jobs), strict=True):
        bands[:, a:b], histories[a:b], reports[a:b], fitted[panel.offsets[a] : panel.offsets[b]] = part
    return Blended(bands, histories, reports, fitted)


def _task(
    values: Floats, offsets: Ints, periods: Ints, memories: Ints, reaches: Floats, horizon: int, with_fitted: bool
) -> Blended:
    count = len(periods)
    scaled, histories, extents = np.empty(len(values)), np.zeros((count, 4), np.int64), np.ones((count, 4))
    take_histories(values, offsets, periods[:, 0], memories, scaled=scaled, histories=histories, extents=extents)
    bands, reports = np.empty((1 + len(reaches), count, horizon)), np.full((count, len(REPORT)), np.nan)
    fitted, steps = (
        np.full(len(values) * with_fitted, np.nan),
        np.cumsum(histories[:, END] - histories[:, BEGIN] + horizon),
    )
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(steps // BATCH)) + 1).tolist(), count]):
        batch, moments = slice(first, last), np.empty((3, last - first, horizon))
        views = _weighed_views(scaled, histories[batch], periods[batch], horizon, with_fitted)
        mix(views, histories[batch], extents[batch], moments, reports[batch], fitted)
        bands[:, batch] = moments[0]
        bands[1:, batch] += reaches[:, None, None] * moments[1 + (reaches > 0)]
    return Blended(bands, histories, reports, fitted)


def _weighed_views(scaled: Floats, histories: Ints, periods: Ints, horizon: int, with_fitted: bool) -> Views:
    lengths = histories[:, END] - histories[:, BEGIN]
    most, steps, longest = most_views(periods.shape[1]), np.sum(lengths + horizon), lengths.max()
    places, traits = np.empty((most * len(periods), 4), np.int64), np.empty((most * len(periods), 5))
    (adjusted, patterns), work = np.empty((2, most * steps)), np.empty(5 * longest + 3 * horizon)
    outputs = {"places": places, "traits": traits, "adjusted": adjusted, "patterns": patterns}
    count = make_views(scaled, histories, periods, horizon, **outputs, work=work)
    places, verdicts, (means, variances) = places[:count], np.empty((count, 3)), np.empty((2, count, horizon))
    size = block_size(places[:, PERIOD].max(initial=0), max(horizon, SHORTEST_TEST) + longest)
    fitted, blocks = np.empty(len(adjusted) * with_fitted), aligned(BLOCKS * size).reshape(BLOCKS, -1)
    outputs = {"verdicts": verdicts, "means": means, "variances": variances, "fitted": fitted}
    weigh_views(scaled, histories, places, traits, adjusted, patterns, CANDIDATES, **outputs, blocks=blocks, work=work)
    return Views(places, traits[:count], verdicts, means, variances, fitted)


def _details(lengths: Ints, periods: Ints, histories: Ints, reports: Floats) -> dict[str, Any]:
    used, too_few = histories[:, END] - histories[:, BEGIN], histories[:, KNOWN] < FEWEST
    period = np.where(2 * periods <= used[:, None], periods, 1).max(axis=1, initial=1)
    no_season, was_longer = (periods[:, 0] > 1) & (period == 1), lengths >= 2 * periods[:, 0]
    return {
        "reason": first_reason(
            (too_few, "It has fewer than three values, so the last one is repeated."),
            (no_season & was_longer, "It has fewer than two seasons since its leading zeros, so no season is used."),
            (no_season, "It has fewer than two seasons of data, so no season is used."),
        ),
        "method": np.array(["blend", "naive"], object)[too_few * 1],
        "period": period,
        "points": used,
        "outliers": histories[:, SPIKES].copy(),
        **dict(zip(REPORT, reports.T.copy(), strict=True)),
    }
