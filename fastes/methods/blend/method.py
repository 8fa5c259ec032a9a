"""Fit the blend.

Four stages run in turn on a batch of series: `history` takes the data to learn from, `views` transforms it,
`evidence` weighs the candidates in each view, and `mixture` averages the views. The weights depend on the horizon,
and the states of all the candidates would far outweigh the data, so what is kept is their mixture up to that horizon.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.blend.distribution import TwoSidedLogistic
from fastes.methods.blend.evidence import SCORES, make_workspace, weigh_views
from fastes.methods.blend.history import HISTORY, take_histories
from fastes.methods.blend.mixture import REPORT, Weighed, mix
from fastes.methods.blend.views import FEWEST, VIEW, make_views, most_views
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted, Options, up_to
from fastes.smoothing.seasons import holds_season, usable_period

MEMORY, SEASONS_KEPT = 300, 5  # The history used is the longer of these. Older data made forecasts no better.
WORK_PER_STEP = 1200  # In lane-steps: about 200 candidates, their backtests, and the seasonal patterns.
BATCH = 30_000  # Steps of history and horizon. The views of so many stay in the processor's cache.
WEEK = 7 * 86_400  # Seconds.
NO_SEASON = (
    "It has fewer than two seasons since its leading zeros, so no season is used.",
    "It has fewer than two seasons of data, so no season is used.",
)


class Mixed(NamedTuple):
    moments: Floats  # See `mix`.
    histories: Records
    reports: Floats
    fitted: Floats  # Empty unless asked for.


def blend(panel: Panel, options: Options) -> Fitted:
    if options.periods:
        periods = np.tile(options.periods, (len(panel), 1))
    else:
        periods = np.column_stack([panel.calendar.periods(), panel.calendar.long_periods()])
        if options.calendar_is_out.any():  # Days and weeks slip against a year of fixed length; months do not.
            steps = panel.calendar.seconds()[:, None]
            periods[(periods * steps > 26 * WEEK) & (steps <= WEEK) & options.calendar_is_out[:, None]] = 0
    return Blend(panel, options, periods, _run(panel, periods, options, with_fitted=False))


@dataclass(frozen=True)
class Blend(Fitted):
    panel: Panel
    options: Options
    periods: Ints
    mixed: Mixed

    def predict(self, future: Future) -> Distribution:
        points, below, above = up_to(future.horizon, self.mixed.moments)
        alphas = np.nan_to_num(self.mixed.reports[:, REPORT.index("alpha")], nan=1)
        return TwoSidedLogistic(points, below, above, alphas)

    def one_step(self, chosen: Mask) -> Floats:
        predictions = np.full(len(self.panel.values), np.nan)
        again = _run(self.panel.only(chosen), self.periods, self.options, with_fitted=True)
        predictions[np.repeat(chosen, self.panel.lengths)] = again.fitted
        return predictions

    def details(self) -> dict[str, Any]:
        histories, shortest = self.mixed.histories, self.periods[:, 0]
        used, too_few = histories["end"] - histories["begin"], histories["known"] < FEWEST
        period = usable_period(used[:, None], self.periods).max(axis=1)
        no_season, was_longer = (shortest > 1) & (period == 1), holds_season(self.panel.lengths, shortest)
        return {
            "reason": first_reason(
                (too_few, "It has fewer than three values, so the last one is repeated."),
                (no_season & was_longer, NO_SEASON[0]),
                (no_season, NO_SEASON[1]),
            ),
            "method": np.array(["blend", "naive"], object)[too_few * 1],
            "period": period,
            "points": used,
            "outliers": histories["spikes"].copy(),
            **dict(zip(REPORT, self.mixed.reports.T.copy(), strict=True)),
        }


def _run(panel: Panel, periods: Ints, options: Options, with_fitted: bool) -> Mixed:
    lengths, horizon = panel.lengths, options.horizon
    memories = np.maximum(MEMORY, SEASONS_KEPT * usable_period(lengths[:, None], periods).max(axis=1))
    work = WORK_PER_STEP * (np.minimum(lengths, memories) + horizon * (lengths > 0))
    runs = parallel.runs(work)
    tasks = (partial(_task, *panel.slice(a, b), periods[a:b], memories[a:b], horizon, with_fitted) for a, b in runs)
    whole = _blank(len(panel), len(panel.values) * with_fitted, horizon)
    for (a, b), part in zip(runs, parallel.perform(tasks, len(runs), work.sum(), options.n_jobs), strict=True):
        whole.moments[:, a:b], whole.histories[a:b], whole.reports[a:b] = part.moments, part.histories, part.reports
        whole.fitted[panel.offsets[a] : panel.offsets[b]] = part.fitted
    return whole


def _blank(count: int, size: int, horizon: int) -> Mixed:
    reports, fitted = np.full((count, len(REPORT)), np.nan), np.full(size, np.nan)
    return Mixed(np.empty((3, count, horizon)), np.zeros(count, HISTORY), reports, fitted)


def _task(values: Floats, offsets: Ints, periods: Ints, memories: Ints, horizon: int, with_fitted: bool) -> Mixed:
    mixed, scaled = _blank(len(periods), len(values) * with_fitted, horizon), np.empty(len(values))
    take_histories(values, offsets, periods[:, 0], memories, scaled=scaled, histories=mixed.histories)
    steps = np.cumsum(mixed.histories["end"] - mixed.histories["begin"] + horizon)
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(steps // BATCH)) + 1).tolist(), len(periods)]):
        histories = mixed.histories[first:last]
        weighed = _weighed_views(scaled, histories, periods[first:last], horizon, with_fitted)
        mix(weighed, histories, mixed.moments[:, first:last], mixed.reports[first:last], mixed.fitted)
    return mixed


def _weighed_views(scaled: Floats, histories: Records, periods: Ints, horizon: int, with_fitted: bool) -> Weighed:
    lengths = histories["end"] - histories["begin"]
    most, steps, longest = most_views(periods.shape[1]), np.sum(lengths + horizon), lengths.max()
    views, (adjusted, patterns) = np.empty(most * len(periods), VIEW), np.empty((2, most * steps))
    outputs = {"views": views, "adjusted": adjusted, "patterns": patterns, "work": np.empty(5 * longest + horizon)}
    views = views[: make_views(scaled, histories, periods, horizon, **outputs)]

    scores, (means, variances) = np.empty(len(views), SCORES), np.empty((2, len(views), horizon))
    fitted, space = (
        np.empty(len(adjusted) * with_fitted),
        make_workspace(longest, views["period"].max(initial=0), horizon),
    )
    outputs = {"scores": scores, "means": means, "variances": variances, "fitted": fitted}
    weigh_views(scaled, histories, views, adjusted, patterns, **outputs, space=space)
    return Weighed(views, scores, means, variances, fitted)
