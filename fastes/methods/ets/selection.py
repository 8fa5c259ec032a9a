"""Choose an ETS model for each series by an information criterion.

Fitting every candidate in full would be slow. So all are fitted roughly, and only those near the best are polished. A
winner whose forecast runs away, far beyond the range of the data, is passed over for the next best.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.data.scale import Scale
from fastes.methods.ets.best_fits import PATIENCE, BestFits, Estimates, divide_states
from fastes.methods.ets.box_cox import inverse_box_cox
from fastes.methods.ets.candidate_models import CandidateModels
from fastes.methods.ets.multistart import FIRST_DESCENT, FROM_LEADER, LONGEST_PERIOD, POLISH, RESTARTS, estimates_season
from fastes.results.distribution import normal_quantiles
from fastes.results.postprocessing import INTERVAL_95
from fastes.results.smoothed import innovation_variances
from fastes.smoothing.decomposition import has_two_seasons, seasonal_minimum
from fastes.smoothing.model_checks import fail_unsuitable_series, gap_advice
from fastes.smoothing.recursion import MUL
from fastes.smoothing.smoothers import Smoothers

ROUGH_TOLERANCE, FINE_TOLERANCE = 0.05, 1e-8  # A descent stops when a step gains less deviance than this.
POLISH_MARGIN = 1.0  # How far behind the best criterion a model is still polished.
# A model gets its other starts if its first descent ends within this margin of the best, plus a share of what that
# descent gained: the further a start lay above its minimum, the less it says about the other starts.
RESTART_MARGIN, SHARE_OF_GAIN = 8.0, 0.5

# The work (see `base.parallel`) for one model and one value: forty passes of differences and line searches for a full
# fit, a third of that for a rough one, and six passes over grids for ETS(A,N,N).
DESCENT_WORK, ROUGH_WORK, SES_WORK = 2000, 700, 200
SETUP_STEPS = 20  # The fixed cost of a pass, in values.
CHEAP_PERIOD = 24  # The normal equations grow with the square of the period, and from here on they take most time.

SEASONS_AHEAD, MIN_HORIZON, MAX_HORIZON = 2, 12, 1000  # How far ahead `RunawayCheck` looks.


@dataclass(frozen=True)
class RunawayCheck:
    """Tells whether a fitted model's forecast of the next seasons runs far beyond the range of its series."""

    values: Floats  # In the data's own units, before any transform.
    offsets: Ints
    periods: Ints
    lambdas: Floats | None
    horizon: int = 0  # That of the forecast to come, if it is known.

    def slice(self, first: int, last: int) -> "RunawayCheck":
        offsets, lambdas = self.offsets[first : last + 1], None if self.lambdas is None else self.lambdas[first:last]
        values = self.values[offsets[0] : offsets[-1]]
        return RunawayCheck(values, offsets - offsets[0], self.periods[first:last], lambdas, self.horizon)

    def runs_away(self, series: Ints, final: Smoothers, sigma2: Floats, units: Floats | None = None) -> Mask:
        """Whether the forecast or 95% interval of each of these series leaves its `Scale`.

        `final` and `sigma2` have a row for each of `series`. They are in `units`, which has a row for every series.
        """
        away, scale = np.zeros(len(series), bool), Scale.of(self.values, self.offsets)
        horizons = np.maximum(SEASONS_AHEAD * self.periods[series], self.horizon).clip(MIN_HORIZON, MAX_HORIZON)
        for horizon in set(horizons.tolist()):
            rows = np.flatnonzero(horizons == horizon)
            points, variances = final[rows].project(horizon, sigma2[rows])
            bounds = normal_quantiles(points, variances, INTERVAL_95)
            if units is not None:
                with np.errstate(over="ignore"):
                    points, bounds = points * units[series[rows], None], bounds * units[series[rows], None]
            if self.lambdas is not None:
                points, bounds = (inverse_box_cox(each, self.lambdas[series[rows], None]) for each in (points, bounds))
            away[rows] = scale[series[rows]].is_left_by(points, bounds)
        return away


def select_models(
    panel: Panel, candidates: CandidateModels, periods: Ints, check: RunawayCheck, n_jobs: int | None
) -> Estimates:
    """Choose and estimate a model for each series, in parallel. A series that no model fits fails."""
    counts = panel.counts()
    tried = _find_competing(_find_suitable(panel, candidates, periods), candidates, counts, periods)
    periods = np.where(tried[:, candidates.has_season].any(axis=1), periods, 1)
    per_model = np.where(candidates.is_level_only, SES_WORK, ROUGH_WORK if len(candidates.models) > 2 else DESCENT_WORK)
    steps = panel.lengths + SETUP_STEPS
    work = tried @ per_model * steps * (1 + np.minimum(periods, LONGEST_PERIOD) / CHEAP_PERIOD) ** 2
    runs = parallel.split_work(work, len(candidates.models) // 2 + 1)
    select = partial(_select_in_task, candidates)
    tasks = (
        partial(select, *panel.slice(a, b), counts[a:b], periods[a:b], tried[a:b], check.slice(a, b)) for a, b in runs
    )
    found = Estimates.concatenate(list(parallel.run_tasks(tasks, len(runs), work.sum(), n_jobs)))
    message = "has no admissible fit. Lower the beta or gamma that you fixed, or try another model."
    panel.failures.add(panel.failures.among(found.chosen < 0), message)
    return found


def _find_suitable(panel: Panel, candidates: CandidateModels, periods: Ints) -> Mask:
    """By series and model: whether the data allows the model. A series fails if it cannot take what was asked."""
    asked, failures = candidates.asked, panel.failures
    if MUL in asked.get("error", ()):
        panel.require_positive('error="mul"', f'Use error="add", {gap_advice()}.')
    fail_unsuitable_series(panel, asked.get("trend", ()), asked.get("seasonal", ()), periods)
    has_season = periods > 1 if candidates.initial.given else has_two_seasons(panel.lengths, periods)
    if any(asked.get("seasonal", ())):
        short = failures.among(~has_season)
        message = "has {length} points, but a seasonal model needs two seasons: {needed}. Use seasonal=None."
        failures.add(short, message, length=panel.lengths[short], needed=seasonal_minimum(periods[short]))
    right_sign = panel.positive()[:, None] | ~candidates.needs_positive
    return right_sign & (has_season[:, None] | ~candidates.has_season) & failures.ok[:, None]


def _find_competing(suits: Mask, candidates: CandidateModels, counts: Ints, periods: Ints) -> Mask:
    """The suitable models with enough values for a criterion. With none, or no criterion, the first suitable."""
    if len(candidates.models) == 1:
        return suits
    has_room = suits & candidates.has_room(counts, periods)
    first = suits & (suits.cumsum(axis=1) == 1)
    return np.where(has_room.any(axis=1, keepdims=True) & bool(candidates.criterion), has_room, first)


def _select_in_task(
    candidates: CandidateModels,
    values: Floats,
    offsets: Ints,
    counts: Ints,
    periods: Ints,
    tried: Mask,
    check: RunawayCheck,
) -> Estimates:
    """`select_models` for one worker's slice of the panel."""
    best_fits = BestFits(values, offsets, counts, periods, tried, candidates)
    if len(candidates.models) == 1:
        return _fit_alone(best_fits)
    _fit_roughly(best_fits)
    return _polish_and_choose(best_fits, check)


def _fit_alone(best_fits: BestFits) -> Estimates:
    """A lone model is fitted in full at once. Only costly seasonal states are left for a second descent."""
    best_fits.descend(best_fits.tried, RESTARTS, FINE_TOLERANCE)
    lengths = np.diff(best_fits.offsets)
    unfinished = estimates_season(lengths, best_fits.periods, True) > estimates_season(
        lengths, best_fits.periods, False
    )
    if unfinished.any():
        best_fits.descend(best_fits.tried & unfinished[:, None], POLISH, FINE_TOLERANCE)
    best_fits.finished |= best_fits.tried
    return best_fits.best()


def _fit_roughly(best_fits: BestFits) -> None:
    """Descend from each model's best start, from its others if it is close, and then from the leader's point."""
    has_starts = best_fits.tried & ~best_fits.candidates.is_level_only
    best_fits.descend(best_fits.tried, FIRST_DESCENT, ROUGH_TOLERANCE, POLISH_MARGIN)
    is_close = _is_within(RESTART_MARGIN + SHARE_OF_GAIN * best_fits.progress["gain"], best_fits.scores())
    best_fits.descend(has_starts & is_close, RESTARTS, ROUGH_TOLERANCE, POLISH_MARGIN, 2 * PATIENCE)
    best_fits.descend(
        has_starts & best_fits.can_follow_leader(), FROM_LEADER, ROUGH_TOLERANCE, POLISH_MARGIN, 2 * PATIENCE
    )


def _polish_and_choose(best_fits: BestFits, check: RunawayCheck) -> Estimates:
    """Polish the models near the best, and choose. If a winner runs away, its series is decided again."""
    has_starts, undecided = best_fits.tried & ~best_fits.candidates.is_level_only, np.ones(len(best_fits.periods), bool)
    while True:
        scores = best_fits.scores()
        contenders = _is_within(POLISH_MARGIN, scores) & (scores < np.inf) & undecided[:, None] & ~best_fits.finished
        best_fits.descend(contenders, POLISH, FINE_TOLERANCE)
        best_fits.finished |= contenders
        found = best_fits.best()
        has_others = (np.count_nonzero(scores < np.inf, axis=1) > 1) & bool(best_fits.candidates.criterion)
        away = _find_runaways(found, best_fits, check, np.flatnonzero(undecided & has_others))
        if not len(away):
            return found
        undecided = np.isin(np.arange(len(undecided)), away)
        # Models that gave up against a runaway start afresh, and this time do not give up.
        left_behind = has_starts & ~best_fits.finished & (undecided & ~best_fits.runaways.any(axis=1))[:, None]
        best_fits.progress["first_start"][left_behind] = -1
        best_fits.descend(left_behind, RESTARTS, ROUGH_TOLERANCE)
        best_fits.runaways[away, found.chosen[away]] = True


def _find_runaways(found: Estimates, best_fits: BestFits, check: RunawayCheck, series: Ints) -> Ints:
    """Those of these series whose chosen model runs away."""
    values, offsets, smoothers, units = best_fits.values, best_fits.offsets, found.smoothers[series], found.units
    if units is not None:
        values, smoothers = values / units.repeat(np.diff(offsets)), divide_states(smoothers, units[series])
    final, sums = smoothers.run(values, offsets[series], offsets[series + 1])
    return series[check.runs_away(series, final, innovation_variances(sums), units)]


def _is_within(margin: Floats | float, scores: Floats) -> Mask:
    return scores <= scores.min(axis=1, keepdims=True) + margin
