"""The default method: a weighted mean of many smoothers (see `kernels.blend`), run over a panel in tasks."""

from functools import partial
from typing import Any

import numpy as np

from fastes import parallel
from fastes.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.kernels import blend as kernels
from fastes.kernels.candidates import CANDIDATES
from fastes.kernels.views import make_room
from fastes.methods.request import Request, reasons
from fastes.models.smoothers import tail_shares
from fastes.results import Outcome

WORK_PER_STEP = 1200  # In lane-steps: about 200 candidates, their backtests, and the seasonal patterns.


def blend(panel: Panel, request: Request) -> Outcome:
    if request.periods:
        periods = np.tile(request.periods, (len(panel), 1))
    else:
        periods = np.column_stack([panel.calendar.periods(), panel.calendar.long_periods()])
    # Real errors have longer tails than normal ones, so other levels follow the logistic distribution from 95%.
    shares = np.array(tail_shares(request.levels))
    reaches = np.log(shares / (1 - shares)) / np.log(0.975 / 0.025)
    bands, reports, _ = _run(panel, periods, reaches, request, with_fitted=False)

    def fitted(chosen: Mask) -> Floats:
        predictions = np.full(len(panel.values), np.nan)
        found = _run(panel.only(chosen), periods, reaches[:0], request, with_fitted=True)[2]
        predictions[np.repeat(chosen, panel.lengths)] = found
        return predictions

    return Outcome(bands, partial(_details, panel.lengths, periods[:, 0], reports), fitted)


def _run(panel: Panel, periods: Ints, reaches: Floats, request: Request, with_fitted: bool) -> tuple[Floats, ...]:
    memory = np.maximum(kernels.MEMORY, kernels.SEASONS_KEPT * periods.max(axis=1))
    work = WORK_PER_STEP * (np.minimum(panel.lengths, memory) + request.horizon * (panel.lengths > 0))
    runs = parallel.runs(work)
    tasks = (partial(_blend, *panel.slice(a, b), periods[a:b], reaches, request.horizon, with_fitted) for a, b in runs)
    bands, reports = np.empty((1 + len(reaches), len(panel), request.horizon)), np.empty((len(panel), 7))
    fitted = np.empty(len(panel.values) * with_fitted)
    for (a, b), result in zip(runs, parallel.perform(tasks, len(runs), work.sum(), request.n_jobs), strict=True):
        bands[:, a:b], reports[a:b], fitted[panel.offsets[a] : panel.offsets[b]] = result
    return bands, reports, fitted


def _blend(
    values: Floats, offsets: Ints, periods: Ints, reaches: Floats, horizon: int, with_fitted: bool
) -> tuple[Floats, Floats, Floats]:
    bands, reports = np.full((1 + len(reaches), len(periods), horizon), np.nan), np.zeros((len(periods), 7))
    fitted, moments = np.full(len(values) * with_fitted, np.nan), np.empty((8, horizon))
    room = make_room(int(np.diff(offsets).max()), periods, horizon, with_fitted)
    inputs = values, offsets, periods, reaches, CANDIDATES
    kernels.blend(*inputs, bands=bands, reports=reports, fitted=fitted, moments=moments, room=room)
    return bands, reports, fitted


def _details(lengths: Ints, shortest: Ints, reports: Floats) -> dict[str, Any]:
    used, period, spikes = reports[:, [kernels.USED, kernels.PERIOD_USED, kernels.SPIKES]].astype(np.int64).T
    unweighted = reports[:, kernels.MEAN_ALPHA] == 0
    no_season = (shortest > 1) & (period == 1)
    weights = np.where(unweighted[:, None], np.nan, reports[:, kernels.MEAN_ALPHA :])
    return {
        "reason": reasons(
            (unweighted, "It has fewer than three values, so the last one is repeated."),
            (
                no_season & (lengths >= 2 * shortest),
                "It has fewer than two seasons since its leading zeros, so no season is used.",
            ),
            (no_season, "It has fewer than two seasons of data, so no season is used."),
        ),
        "method": np.array(["blend", "naive"], object)[unweighted * 1],
        "period": period,
        "points": used,
        "outliers": spikes,
        **dict(zip(("alpha", "trend_weight", "season_weight", "log_weight"), weights.T, strict=True)),
    }
