"""Estimate every candidate model that suits each series, and keep the best by an information criterion."""

from functools import partial

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.methods.ets.estimation import CHASE, HEAT, LONGEST_PERIOD, POLISH, RESTARTS, moves_season
from fastes.methods.ets.outlook import Outlook
from fastes.methods.ets.specification import Specification
from fastes.methods.ets.trials import PATIENCE, Estimates, Trials
from fastes.methods.ets.units import in_units
from fastes.results.smoothed import innovation_variances
from fastes.smoothing.recursion import MUL
from fastes.smoothing.seasons import holds_season, length_needed
from fastes.smoothing.suitability import check_suits, or_mark_a_gap

ROUGH, FINE = 0.05, 1e-8  # The gain in -2 log likelihood at which a descent stops: for all, then for the contenders.
CONTENDER = 1.0  # How far behind the best criterion a model is still polished.
# A model gets its other starts if its heat leaves it within this much of the best, plus a share of what the heat
# gained: the further a start lay above its minimum, the less it says of the others.
REACH, SHARE_OF_GAIN = 8.0, 0.5
# Lane-steps for one model and one step: forty passes of differences and line searches, a third of that in a race, or
# six over finer grids.
DESCENT_WORK, RACE_WORK, LEVEL_WORK = 2000, 700, 200
SETUP_STEPS = 20  # What a pass costs besides its steps.
CHEAP_PERIOD = 24  # The normal equations grow with the square of the period, and from here on they take most time.


def select(panel: Panel, spec: Specification, periods: Ints, outlook: Outlook, n_jobs: int | None) -> Estimates:
    counts = panel.counts()
    tried = _competing(_suitable(panel, spec, periods), spec, counts, periods)
    periods = np.where(tried[:, spec.has_season].any(axis=1), periods, 1)
    per_step = tried @ np.where(spec.is_level_only, LEVEL_WORK, RACE_WORK if len(spec.models) > 2 else DESCENT_WORK)
    work = per_step * (panel.lengths + SETUP_STEPS) * (1 + np.minimum(periods, LONGEST_PERIOD) / CHEAP_PERIOD) ** 2
    runs = parallel.runs(work, len(spec.models) // 2 + 1)
    tasks = (
        partial(_choose, *panel.slice(a, b), counts[a:b], periods[a:b], tried[a:b], outlook.slice(a, b), spec)
        for a, b in runs
    )
    found = Estimates.joined(list(parallel.perform(tasks, len(runs), work.sum(), n_jobs)))
    message = "has no admissible fit. Lower the beta or gamma that you fixed, or try another model."
    panel.failures.add(panel.failures.among(found.chosen < 0), message)
    return found


def _suitable(panel: Panel, spec: Specification, periods: Ints) -> Mask:
    """By series and model. A series fails if it cannot take what the user asked for."""
    asked, failures = spec.asked, panel.failures
    if MUL in asked.get("error", ()):
        panel.require_positive('error="mul"', f'Use error="add", {or_mark_a_gap()}.')
    check_suits(panel, asked.get("trend", ()), asked.get("seasonal", ()), periods)
    has_season = periods > 1 if spec.initial.given else holds_season(panel.lengths, periods)
    if any(asked.get("seasonal", ())):
        short = failures.among(~has_season)
        message = "has {length} points, but a seasonal model needs two seasons: {needed}. Use seasonal=None."
        failures.add(short, message, length=panel.lengths[short], needed=length_needed(periods[short]))
    right_sign = panel.positive()[:, None] | ~spec.needs_positive
    return right_sign & (has_season[:, None] | ~spec.has_season) & failures.ok[:, None]


def _competing(suits: Mask, spec: Specification, counts: Ints, periods: Ints) -> Mask:
    """A model competes only with values to spare. Where none has, or there is no criterion, the first is used."""
    if len(spec.models) == 1:
        return suits
    roomy = suits & spec.has_room(counts, periods)
    first = suits & (suits.cumsum(axis=1) == 1)
    return np.where(roomy.any(axis=1, keepdims=True) & bool(spec.criterion), roomy, first)


def _choose(
    values: Floats, offsets: Ints, counts: Ints, periods: Ints, tried: Mask, outlook: Outlook, spec: Specification
) -> Estimates:
    """One task: a race of rough fits, then a fine one of the contenders."""
    trials = Trials(values, offsets, counts, periods, tried, spec)
    if len(spec.models) == 1:
        return _fit_alone(trials)
    _race(trials)
    return _decide(trials, outlook)


def _race(trials: Trials) -> None:
    """A heat for every model, the other starts for those within reach, then a chase from the leader's point."""
    has_starts = trials.tried & ~trials.spec.is_level_only
    trials.descend(trials.tried, HEAT, ROUGH, CONTENDER)
    within_reach = _within(REACH + SHARE_OF_GAIN * trials.entries["gain"], trials.scores())
    trials.descend(has_starts & within_reach, RESTARTS, ROUGH, CONTENDER, 2 * PATIENCE)
    trials.descend(has_starts & trials.chasers(), CHASE, ROUGH, CONTENDER, 2 * PATIENCE)


def _decide(trials: Trials, outlook: Outlook) -> Estimates:
    """Polish the contenders. A winner that runs away is passed over, and its series is decided again."""
    has_starts, undecided = trials.tried & ~trials.spec.is_level_only, np.ones(len(trials.periods), bool)
    while True:
        scores = trials.scores()
        contenders = _within(CONTENDER, scores) & (scores < np.inf) & undecided[:, None] & ~trials.finished
        trials.descend(contenders, POLISH, FINE)
        trials.finished |= contenders
        found = trials.best()
        has_others = (np.count_nonzero(scores < np.inf, axis=1) > 1) & bool(trials.spec.criterion)
        away = _running_away(found, trials, outlook, np.flatnonzero(undecided & has_others))
        if not len(away):
            return found
        undecided = np.isin(np.arange(len(undecided)), away)
        # Those that gave up the race against a runaway start afresh, with no leader to give up against.
        left_behind = has_starts & ~trials.finished & (undecided & ~trials.runaways.any(axis=1))[:, None]
        trials.entries["heat"][left_behind] = -1
        trials.descend(left_behind, RESTARTS, ROUGH)
        trials.runaways[away, found.chosen[away]] = True


def _within(margin: Floats | float, scores: Floats) -> Mask:
    return scores <= scores.min(axis=1, keepdims=True) + margin


def _fit_alone(trials: Trials) -> Estimates:
    """With no rival, a model is fitted finely at once. Only a costly season is left for a second descent."""
    trials.descend(trials.tried, RESTARTS, FINE)
    lengths = np.diff(trials.offsets)
    unfinished = moves_season(lengths, trials.periods, True) > moves_season(lengths, trials.periods, False)
    if unfinished.any():
        trials.descend(trials.tried & unfinished[:, None], POLISH, FINE)
    trials.finished |= trials.tried
    return trials.best()


def _running_away(found: Estimates, trials: Trials, outlook: Outlook, series: Ints) -> Ints:
    values, offsets, smoothers, units = trials.values, trials.offsets, found.smoothers[series], found.units
    if units is not None:
        values, smoothers = values / units.repeat(np.diff(offsets)), in_units(smoothers, units[series])
    final, sums = smoothers.run(values, offsets[series], offsets[series + 1])
    return series[outlook.runs_away(series, final, innovation_variances(sums), units)]
