"""Estimate every candidate model that suits each series, and keep the best by an information criterion."""

from functools import partial

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.methods.ets.estimation import LONGEST_PERIOD, moves_season
from fastes.methods.ets.outlook import Outlook
from fastes.methods.ets.specification import Specification
from fastes.methods.ets.trials import Estimates, Trials, is_level_only
from fastes.results.smoothed import innovation_variances
from fastes.smoothing.model import multiplies
from fastes.smoothing.recursion import MUL, NONE
from fastes.smoothing.seasons import holds_season, length_needed
from fastes.smoothing.suitability import check_suits, or_mark_a_gap

ROUGH, FINE = 0.05, 1e-8  # The gain in -2 log likelihood at which a descent stops: for all, then for the contenders.
CONTENDER = 1.0  # How far behind the best criterion a model is still polished.
# Lane-steps for one model and one step: forty passes of differences and line searches, or six over finer grids.
DESCENT_WORK, LEVEL_WORK = 2000, 200
SETUP_STEPS = 20  # What a pass costs besides its steps.
CHEAP_PERIOD = 24  # The normal equations grow with the square of the period, and from here on they take most time.


def select(panel: Panel, spec: Specification, periods: Ints, outlook: Outlook, n_jobs: int | None) -> Estimates:
    counts = panel.counts()
    tried = _competing(_suitable(panel, spec, periods), spec, counts, periods)
    periods = np.where(tried[:, spec.models["season"] != NONE].any(axis=1), periods, 1)
    per_step = tried @ np.where(is_level_only(spec.models), LEVEL_WORK, DESCENT_WORK)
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
    asked, failures, models = spec.asked, panel.failures, spec.models
    if MUL in asked.get("error", ()):
        panel.require_positive('error="mul"', f'Use error="add", {or_mark_a_gap()}.')
    check_suits(panel, asked.get("trend", ()), asked.get("seasonal", ()), periods)
    has_season = periods > 1 if spec.initial.given else holds_season(panel.lengths, periods)
    if any(asked.get("seasonal", ())):
        short = failures.among(~has_season)
        message = "has {length} points, but a seasonal model needs two seasons: {needed}. Use seasonal=None."
        failures.add(short, message, length=panel.lengths[short], needed=length_needed(periods[short]))
    right_sign = panel.positive()[:, None] | ~multiplies(models)
    return right_sign & (has_season[:, None] | (models["season"] == NONE)) & failures.ok[:, None]


def _competing(suits: Mask, spec: Specification, counts: Ints, periods: Ints) -> Mask:
    """A model competes only with values to spare. Where none has, or there is no criterion, the first is used."""
    roomy = suits & (counts[:, None] > spec.sizes(periods) + 1)
    first = suits & (suits.cumsum(axis=1) == 1)
    return np.where(roomy.any(axis=1, keepdims=True) & bool(spec.criterion), roomy, first)


def _choose(
    values: Floats, offsets: Ints, counts: Ints, periods: Ints, tried: Mask, outlook: Outlook, spec: Specification
) -> Estimates:
    """One task: a rough fit of every model, then a fine one of the contenders, until one wins that stays in scale."""
    trials = Trials(values, offsets, counts, periods, spec)
    if len(spec.models) == 1:
        return _fit_alone(trials, tried)
    trials.start(tried, ROUGH)
    undecided = np.ones(len(periods), bool)
    while True:
        scores = trials.scores()
        contenders = (scores < np.inf) & (scores <= scores.min(axis=1, keepdims=True) + CONTENDER)
        trials.polish(contenders & undecided[:, None], FINE)
        found = trials.best()
        has_others = (np.count_nonzero(scores < np.inf, axis=1) > 1) & bool(spec.criterion)
        away = _running_away(found, trials, outlook, np.flatnonzero(undecided & has_others))
        if not len(away):
            return found
        trials.runaways[away, found.chosen[away]] = True
        undecided = np.isin(np.arange(len(periods)), away)


def _fit_alone(trials: Trials, tried: Mask) -> Estimates:
    """With no rival, a model is fitted finely at once. Only a costly season is left for a second descent."""
    trials.start(tried, FINE)
    lengths = np.diff(trials.offsets)
    unfinished = moves_season(lengths, trials.periods, True) > moves_season(lengths, trials.periods, False)
    trials.polish(tried & unfinished[:, None], FINE)
    return trials.best()


def _running_away(found: Estimates, trials: Trials, outlook: Outlook, series: Ints) -> Ints:
    final, sums = found.smoothers[series].run(trials.values, trials.offsets[series], trials.offsets[series + 1])
    return series[outlook.runs_away(series, final, innovation_variances(sums))]
