"""Fit the blend.

For each series, `history` takes the data to learn from, `views` transforms it, `evidence` runs the `candidates` on
each view, and the `network` weighs them. The states of all the candidates would far outweigh the data, so what is kept
is the distribution up to the horizon. A step's distribution is the same whatever that horizon.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of, ranges
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.blend.blending import MIXTURE, REPORT, blend_series
from fastes.methods.blend.distribution import Knotted
from fastes.methods.blend.evidence import FEWEST, Evidence, make_evidence
from fastes.methods.blend.history import HISTORY, LONGEST_CYCLE, take_histories
from fastes.methods.blend.network import make_layers, shipped_weights
from fastes.results.anomalies import MEMORY, ODD, SEASONS_KEPT, Anomalies, make_workspace
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted, Options, up_to
from fastes.results.scenarios import KNOTS
from fastes.results.season import find_season
from fastes.smoothing.decomposition import has_two_seasons, usable_period

WORK_PER_STEP, WORK_PER_SERIES = 500, 30_000  # In lane-steps: the candidates and their backtests; the network.
WEEK = 7 * 86_400  # Seconds.
NO_SEASON = (
    "It has fewer than two seasons since its leading zeros, so no season is used.",
    "It has fewer than two seasons of data, so no season is used.",
)


class Prepared(NamedTuple):
    """The first arguments of the kernels, in forecasting and in training alike."""

    scaled: Floats  # Aligned with the values.
    weights: Floats
    histories: Records
    periods: Ints


class Blended(NamedTuple):
    means: Floats
    knots: Floats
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
        (means, knots), reports = (up_to(future.horizon, each) for each in self.found[:2]), self.found.reports
        return Knotted(means, knots, np.column_stack([reports["level_variance"], reports["step_variance"]]))

    def one_step(self, chosen: Mask) -> Floats:
        if self.options.needs_one_step:
            return self.found.fitted.copy()
        predictions = np.full(len(self.panel.values), np.nan)
        again = _run(self.panel.only(chosen), self.periods, self.options, with_fitted=True)
        predictions[np.repeat(chosen, self.panel.lengths)] = again.fitted
        return predictions

    def season(self, future: Future) -> Floats:
        """Only the horizon was kept, so the series that have a season are run again, for as long as it takes."""
        periods = self.details()["period"]
        panel = replace(self.panel.only(periods > 1), removed=None)

        def means_up_to(steps: int) -> Floats:
            return _run(panel, self.periods, replace(self.options, horizon=steps), with_fitted=False).means

        return find_season(means_up_to, periods, future.horizon)

    def anomalies(self) -> Anomalies:
        """Only their number was kept, so the histories that have any are taken again."""
        panel = self.panel.only(self.found.histories["outliers"] > 0)
        scaled, weights, histories, _ = prepare(panel.values, panel.offsets, self.periods, panel.floors_at_zero())
        used = ranges(histories["begin"], histories["end"] - histories["begin"])
        rows = used[(weights[used] < 1 - ODD) & ~np.isnan(panel.values[used])]
        series = np.searchsorted(panel.offsets, rows, side="right") - 1
        certainties, removed = 1 - weights[rows], panel.values[rows] - scaled[rows] * histories["size"][series]
        return Anomalies(series, rows - panel.offsets[series], removed / certainties, certainties)

    def details(self) -> dict[str, Any]:
        histories, shortest = self.found.histories, self.periods[:, 0]
        used, too_few = histories["end"] - histories["begin"], histories["known"] < FEWEST
        period = usable_period(used[:, None], with_cycles(self.periods, histories)).max(axis=1)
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
            "outliers": histories["outliers"].copy(),
            **{name: self.found.reports[name].copy() for name in MIXTURE},
        }


def memories_for(lengths: Ints, periods: Ints) -> Ints:
    return np.maximum(MEMORY, SEASONS_KEPT * usable_period(lengths[:, None], periods).max(axis=1))


def prepare(values: Floats, offsets: Ints, periods: Ints, floored: Mask, seeks_cycles: bool = True) -> Prepared:
    (scaled, weights), histories, lengths = (
        np.empty((2, len(values))),
        np.zeros(len(periods), HISTORY),
        np.diff(offsets),
    )
    histories["floored"] = floored
    outputs = {"scaled": scaled, "weights": weights, "histories": histories}
    workspace = make_workspace(lengths.max(initial=0) + LONGEST_CYCLE)
    memories = memories_for(lengths, periods)
    take_histories(values, offsets, periods[:, 0], memories, seeks_cycles, **outputs, workspace=workspace)
    return Prepared(scaled, weights, histories, with_cycles(periods, histories))


def with_cycles(periods: Ints, histories: Records) -> Ints:
    cycles = histories["cycle"][:, None]
    return np.where(cycles > 0, cycles * (np.arange(periods.shape[1]) == 0), periods)


def evidence_for(prepared: Prepared, horizon: int) -> Evidence:
    lengths = prepared.histories["end"] - prepared.histories["begin"]
    return make_evidence(lengths.max(), usable_period(lengths[:, None], prepared.periods).max(), horizon)


def _run(panel: Panel, periods: Ints, options: Options, with_fitted: bool) -> Blended:
    lengths, horizon, floored = panel.lengths, options.horizon, panel.floors_at_zero()
    memories = memories_for(lengths, periods)
    multipliers = panel.removed.multipliers if panel.removed else np.empty((len(panel), 0))
    work = (WORK_PER_STEP * (np.minimum(lengths, memories) + 2 * horizon) + WORK_PER_SERIES) * (lengths > 0)
    runs = parallel.split_work(work)
    task = partial(_task, horizon=horizon, with_fitted=with_fitted)
    tasks = (partial(task, *panel.slice(a, b), periods[a:b], floored[a:b], multipliers[a:b]) for a, b in runs)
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
    means, knots = np.empty((count, horizon)), np.empty((count, len(KNOTS), horizon))
    return Blended(means, knots, np.empty(count, REPORT), histories, np.full(size, np.nan))


def _task(
    values: Floats, offsets: Ints, periods: Ints, floored: Mask, multipliers: Floats, horizon: int, with_fitted: bool
) -> Blended:
    """A series that may have an order cycle is blended with it and without, and gets the weighted mean of the two."""
    found = _blend(prepare(values, offsets, periods, floored), multipliers, horizon, with_fitted)
    unsure = np.flatnonzero((found.histories["cycle"] > 0) & (found.histories["cycle_weight"] < 1))
    if not len(unsure):
        return found
    lengths, shares = np.diff(offsets)[unsure], 1 - found.histories["cycle_weight"][unsure]
    rows = ranges(offsets[unsure], lengths)
    prepared = prepare(values[rows], offsets_of(lengths), periods[unsure], floored[unsure], seeks_cycles=False)
    plain = _blend(prepared, multipliers[unsure], horizon, with_fitted)
    found.means[unsure] += shares[:, None] * (plain.means - found.means[unsure])
    found.knots[unsure] += shares[:, None, None] * (plain.knots - found.knots[unsure])
    for name in REPORT.names or ():
        found.reports[name][unsure] += shares * (plain.reports[name] - found.reports[name][unsure])
    if with_fitted:
        found.fitted[rows] += shares.repeat(lengths) * (plain.fitted - found.fitted[rows])
    return found


def _blend(prepared: Prepared, multipliers: Floats, horizon: int, with_fitted: bool) -> Blended:
    found = _blank(prepared.histories, len(prepared.scaled) * with_fitted, horizon)
    is_empty = prepared.histories["known"] == 0
    for array in found[:3] if is_empty.any() else ():
        array[is_empty] = np.nan
    outputs = {"means": found.means, "quantiles": found.knots, "reports": found.reports, "fitted": found.fitted}
    space = {"evidence": evidence_for(prepared, horizon), "layers": make_layers(horizon)}
    blend_series(*prepared, multipliers, shipped_weights(), **outputs, **space, knots=np.empty((horizon, len(KNOTS))))
    return found
