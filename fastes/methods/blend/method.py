"""Fit the blend.

For each series, `history` takes the data to learn from, `views` transforms it, `evidence` runs the `candidates` on
each view, and the `network` weighs them. The weights depend on the horizon, and the states of all the candidates
would far outweigh the data, so what is kept is the distribution up to that horizon.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask, Records, ranges
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.blend.blending import REPORT, blend_series
from fastes.methods.blend.distribution import Knotted
from fastes.methods.blend.evidence import FEWEST, make_evidence
from fastes.methods.blend.falls import note_falls
from fastes.methods.blend.history import HISTORY, make_work, take_histories
from fastes.methods.blend.network import KNOTS, PERSISTENCE, make_layers, shipped_weights
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted, Options, Places, up_to
from fastes.smoothing.decomposition import has_two_seasons, usable_period

MEMORY, SEASONS_KEPT = 365, 5  # The history used is the longer of these.
WORK_PER_STEP, WORK_PER_SERIES = 500, 30_000  # In lane-steps: the candidates and their backtests; the network.
WEEK, YEAR = 7 * 86_400, 366 * 86_400  # Seconds.
SHORTEST_YEAR, UNDATED_YEAR = 12, 52  # Steps.
NO_SEASON = (
    "It has fewer than two seasons since its leading zeros, so no season is used.",
    "It has fewer than two seasons of data, so no season is used.",
)


class Blended(NamedTuple):
    means: Floats
    knots: Floats
    deviations: Floats
    reports: Records
    histories: Records
    fitted: Floats  # Empty unless asked for.


def blend(panel: Panel, options: Options) -> Fitted:
    if options.periods:
        periods = np.tile(options.periods, (len(panel), 1))
    else:
        periods = np.column_stack([panel.calendar.periods(), panel.calendar.long_periods()])
        if panel.removed:  # Days and weeks slip against a year of fixed length; months do not.
            steps = panel.calendar.seconds()[:, None]
            periods[(periods * steps > 26 * WEEK) & (steps <= WEEK) & panel.removed.calendar[:, None]] = 0
    return Blend(panel, options, periods, _run(panel, periods, options, with_fitted=options.needs_one_step))


@dataclass(frozen=True)
class Blend(Fitted):
    panel: Panel
    options: Options
    periods: Ints
    found: Blended

    def predict(self, future: Future) -> Distribution:
        means, knots, deviations = (up_to(future.horizon, each) for each in self.found[:3])
        return Knotted(means, knots, deviations, self.found.reports["persistence"])

    def one_step(self, chosen: Mask) -> Floats:
        if self.options.needs_one_step:
            return self.found.fitted.copy()
        predictions = np.full(len(self.panel.values), np.nan)
        again = _run(self.panel.only(chosen), self.periods, self.options, with_fitted=True)
        predictions[np.repeat(chosen, self.panel.lengths)] = again.fitted
        return predictions

    def outliers(self) -> Places:
        """Only their number was kept, so the histories that have any are taken again."""
        panel = self.panel.only(self.found.histories["spikes"] > 0)
        memories = memories_for(panel.lengths, self.periods)
        scaled, histories = histories_of(panel.values, panel.offsets, self.periods, memories, panel.floors_at_zero())
        used = ranges(histories["begin"], histories["end"] - histories["begin"])
        rows = used[np.isnan(scaled[used]) & ~np.isnan(panel.values[used])]
        series = np.searchsorted(panel.offsets, rows, side="right") - 1
        return Places(series, rows - panel.offsets[series])

    def details(self) -> dict[str, Any]:
        histories, shortest = self.found.histories, self.periods[:, 0]
        used, too_few = histories["end"] - histories["begin"], histories["known"] < FEWEST
        period = usable_period(used[:, None], self.periods).max(axis=1)
        no_season, was_longer = (shortest > 1) & (period == 1), has_two_seasons(self.panel.lengths, shortest)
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
            **{
                name: self.found.reports[name].copy()
                for name in ("alpha", "trend_weight", "season_weight", "log_weight")
            },
        }


def memories_for(lengths: Ints, periods: Ints) -> Ints:
    return np.maximum(MEMORY, SEASONS_KEPT * usable_period(lengths[:, None], periods).max(axis=1))


def histories_of(values: Floats, offsets: Ints, periods: Ints, memories: Ints, floored: Mask) -> tuple[Floats, Records]:
    scaled, histories = np.empty(len(values)), np.zeros(len(periods), HISTORY)
    histories["floored"] = floored
    work = make_work(np.diff(offsets).max(initial=0))
    take_histories(values, offsets, periods[:, 0], memories, scaled=scaled, histories=histories, work=work)
    return scaled, histories


def _years(panel: Panel, periods: Ints) -> Ints:
    """The steps that it takes to know that a fall is no season."""
    if panel.calendar.has_dates:
        return np.maximum(YEAR // np.maximum(panel.calendar.seconds(), 1), periods.max(axis=1)).clip(SHORTEST_YEAR)
    return np.maximum(2 * periods.max(axis=1), UNDATED_YEAR)


def _run(panel: Panel, periods: Ints, options: Options, with_fitted: bool) -> Blended:
    lengths, horizon, floored = panel.lengths, options.horizon, panel.floors_at_zero()
    memories = memories_for(lengths, periods)
    multipliers = panel.removed.multipliers if panel.removed else np.empty((len(panel), 0))
    work = (WORK_PER_STEP * (np.minimum(lengths, memories) + 2 * horizon) + WORK_PER_SERIES) * (lengths > 0)
    runs = parallel.split_work(work)
    years, task = _years(panel, periods), partial(_task, horizon=horizon, with_fitted=with_fitted)
    tasks = (
        partial(task, *panel.slice(a, b), periods[a:b], memories[a:b], years[a:b], floored[a:b], multipliers[a:b])
        for a, b in runs
    )
    parts = parallel.run_tasks(tasks, len(runs), work.sum(), options.n_jobs)
    if len(runs) == 1:
        return next(parts)
    whole = _blank(np.empty(len(panel), HISTORY), len(panel.values) * with_fitted, horizon)
    for (a, b), part in zip(runs, parts, strict=True):
        for array, piece in zip(whole[:-1], part, strict=False):
            array[a:b] = piece
        whole.fitted[panel.offsets[a] : panel.offsets[b]] = part.fitted
    return whole


def _blank(histories: Records, size: int, horizon: int) -> Blended:
    count = len(histories)
    (means, deviations), knots = np.empty((2, count, horizon)), np.empty((count, len(KNOTS), horizon))
    return Blended(means, knots, deviations, np.empty(count, REPORT), histories, np.full(size, np.nan))


def _task(
    values: Floats,
    offsets: Ints,
    periods: Ints,
    memories: Ints,
    years: Ints,
    floored: Mask,
    multipliers: Floats,
    horizon: int,
    with_fitted: bool,
) -> Blended:
    scaled, histories = histories_of(values, offsets, periods, memories, floored)
    note_falls(scaled, years, histories=histories)
    found, lengths = _blank(histories, len(values) * with_fitted, horizon), histories["end"] - histories["begin"]
    for array in found[:4] if not lengths.all() else ():
        array[lengths == 0] = np.nan
    evidence = make_evidence(lengths.max(), usable_period(lengths[:, None], periods).max(), horizon)
    outputs = {"means": found.means, "quantiles": found.knots, "deviations": found.deviations, "reports": found.reports}
    space = {"evidence": evidence, "layers": make_layers(), "shapes": np.empty((horizon, PERSISTENCE + 1))}
    blend_series(scaled, histories, periods, multipliers, shipped_weights(), **outputs, fitted=found.fitted, **space)
    return found
