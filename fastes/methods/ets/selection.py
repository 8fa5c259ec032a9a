"""Estimate every candidate model that suits each series, and keep the best by an information criterion."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.data.runs import gather
from fastes.methods.ets.descent import Bench, make_bench
from fastes.methods.ets.estimation import GRID, LONGEST_PERIOD, estimate, moves_season
from fastes.methods.ets.levels import TABLE, estimate_level
from fastes.methods.ets.likelihood import STATE, to_parameters
from fastes.methods.ets.outlook import Outlook
from fastes.methods.ets.specification import Model, Specification
from fastes.smoothing.initial import state_places
from fastes.smoothing.inner_loops import ERRORS, compiled_stretch
from fastes.smoothing.model import check_suits
from fastes.smoothing.paths import OBSERVED, SCALED_SQUARES
from fastes.smoothing.recursion import ADD, MUL, NONE, SEASON
from fastes.smoothing.smoothers import Smoothers, as_forms, as_rates

ROUGH, FINE = 0.05, 1e-8  # The gain in -2 log likelihood at which a descent stops: for all, then for the contenders.
CONTENDER = 1.0  # How far behind the best criterion a model is still polished.
# Lane-steps for one model and one step: forty passes of differences and line searches, or six over finer grids.
DESCENT_WORK, LEVEL_WORK = 2000, 200
SETUP_STEPS = 20  # What a pass costs besides its steps.
CHEAP_PERIOD = 24  # The normal equations grow with the square of the period, and from here on they take most time.
LEVEL_ONLY = Model(ADD, NONE, False, NONE)


class Estimates(NamedTuple):
    """By series: the chosen model's number (-1 for none), parameters and start state; and every model's deviance."""

    chosen: Ints
    parameters: Floats
    periods: Ints  # 1 for a model with no season.
    states: Floats  # End to end.
    deviances: Floats  # -2 log likelihood; NaN for a model that was not tried.
    runaways: Mask  # The models that were passed over because they run away.
    counts: Ints  # The values that they were estimated on.

    def padded(self, count: int) -> "Estimates":
        """With further series, which have no model."""
        extra = count - len(self.chosen)
        parts = self.chosen, self.parameters, self.periods, self.deviances, self.runaways, self.counts
        chosen, parameters, periods, deviances, runaways, counts = (
            np.concatenate([part, np.full((extra, *part.shape[1:]), filler)])
            for part, filler in zip(parts, (-1, np.nan, 1, np.nan, False, 0), strict=True)
        )
        states = np.append(self.states, np.zeros(extra * (SEASON + 1)))
        return Estimates(chosen, parameters, periods, states, deviances, runaways, counts)

    def smoothers(self, spec: Specification, rows: Ints) -> Smoothers:
        """The chosen models of these series, before their first value."""
        models = np.array(spec.models)[self.chosen[rows]].T
        forms = model_forms(models, self.periods[rows], spec.convention)
        states = gather(self.states, state_places(self.periods)[rows], SEASON + self.periods[rows])
        return Smoothers(forms, as_rates(self.parameters[rows], models[3], spec.convention), states)


def criteria(deviance: Any, k: Any, n: Any) -> dict[str, Floats]:
    """AICc is infinite where there are too few values for so many parameters."""
    aic, spare = deviance + 2 * k, n - k - 1
    aicc = aic + np.where(spare > 0, 2 * k * (k + 1) / np.maximum(spare, 1), np.inf)
    return {"loglik": -deviance / 2, "aic": aic, "aicc": aicc, "bic": deviance + k * np.log(np.maximum(n, 1))}


def suitable(panel: Panel, spec: Specification, periods: Ints) -> Mask:
    """By series and model. A series fails if it cannot take what the user asked for."""
    asked, failures = spec.asked, panel.failures
    if MUL in asked.get("error", ()):
        panel.require_positive('error="mul"', 'Use error="add", or set that value to NaN if it marks a gap.')
    check_suits(panel, asked.get("trend", ()), asked.get("seasonal", ()), periods, True)
    has_season = (periods > 1) & ((panel.lengths >= 2 * periods) | spec.initial.given)
    if any(asked.get("seasonal", ())):
        short = failures.among(~has_season)
        message = "has {length} points, but a seasonal model needs two seasons: {needed}. Use seasonal=None."
        failures.add(short, message, length=panel.lengths[short], needed=2 * periods[short])
    positive = panel.first_not_positive() == panel.lengths
    suits = [(positive | (not m.multiplies)) & (has_season | (m.season == NONE)) & failures.ok for m in spec.models]
    return np.column_stack(suits)


def select(panel: Panel, spec: Specification, periods: Ints, outlook: Outlook, n_jobs: int | None) -> Estimates:
    suits, counts = suitable(panel, spec, periods), panel.counts()
    # A model competes only with values to spare. Where none has, the plainest is used.
    roomy = suits & np.column_stack([counts > spec.sizes(model, periods)[0] + 1 for model in spec.models])
    suits = np.where(
        roomy.any(axis=1, keepdims=True) & bool(spec.criterion), roomy, suits & (suits.cumsum(axis=1) == 1)
    )
    periods = np.where(suits[:, [model.season != NONE for model in spec.models]].any(axis=1), periods, 1)
    work = suits @ [LEVEL_WORK if model == LEVEL_ONLY else DESCENT_WORK for model in spec.models]
    work = work * (panel.lengths + SETUP_STEPS) * (1 + np.minimum(periods, LONGEST_PERIOD) / CHEAP_PERIOD) ** 2
    runs = parallel.runs(work, len(spec.models) // 2 + 1)
    tasks = (
        partial(_select, *panel.slice(a, b), counts[a:b], periods[a:b], suits[a:b], outlook[a:b], spec) for a, b in runs
    )
    parts = parallel.perform(tasks, len(runs), work.sum(), n_jobs)
    found = Estimates(*map(np.concatenate, zip(*parts, strict=True)))
    message = "has no admissible fit. Lower the beta or gamma that you fixed, or try another model."
    panel.failures.add(panel.failures.among(found.chosen < 0), message)
    return found


class _Trials:
    """The best point so far of each model on each series, and -2 log likelihood there."""

    def __init__(self, values: Floats, offsets: Ints, periods: Ints, spec: Specification) -> None:
        self.values, self.offsets, self.periods, self.spec = values, offsets, periods, spec
        self.size, self.length = STATE + SEASON + int(periods.max()), max(int(np.diff(offsets).max()), 1)
        self.points = np.zeros((len(spec.models), len(periods), self.size))
        self.deviances = np.full((len(periods), len(spec.models)), np.nan)
        self.regions = [spec.region(model) for model in spec.models]
        self.work = np.empty(3 * self.length + 2 * self.size)

    @cached_property
    def bench(self) -> Bench:
        moving = self.periods[moves_season(np.diff(self.offsets), self.periods, True)].max(initial=1)
        return make_bench(self.length, int(self.periods.max()), STATE + SEASON + int(moving))

    def improve(self, number: int, series: Ints, polish: bool, tolerance: float) -> None:
        spec, data, (ranges, box) = self.spec, (self.values, self.offsets, series), self.regions[number]
        forms, points = (
            model_forms(spec.models[number], self.periods[series], spec.convention),
            self.points[number, series],
        )
        if not polish:
            states = spec.initial.states(self.values, self.offsets[series], self.offsets[series + 1], forms)
            points[_in_state(self.size, forms[:, 2])] = states
        optimal, outputs = spec.initial.rule == "optimal", {"points": points, "deviances": np.empty(len(series))}
        if spec.models[number] == LEVEL_ONLY:
            estimate_level(*data, box, optimal, tolerance, **outputs, work=self.work, table=np.zeros(TABLE))
        else:
            stretch, free = compiled_stretch(*forms[0, :2].tolist(), ERRORS), np.empty(self.size + 1, np.int64)
            problem = forms, ranges, box, GRID, (optimal, spec.is_ets, polish), tolerance
            estimate(stretch.address, *data, *problem, **outputs, free=free, work=self.work, bench=self.bench)
        self.points[number, series], self.deviances[series, number] = points, outputs["deviances"]

    def improve_all(self, tried: Mask, polish: bool, tolerance: float) -> None:
        for number in np.flatnonzero(tried.any(axis=0)).tolist():
            self.improve(number, np.flatnonzero(tried[:, number]), polish, tolerance)

    def scores(self, counts: Ints, runaways: Mask) -> Floats:
        """The criterion by series and model; inf for a model that is out of the running."""
        scores = criteria(self.deviances, self.spec.counted_sizes(self.periods), counts[:, None])
        finite = np.minimum(scores[self.spec.criterion or "aic"], np.finfo(float).max / 2)
        return np.where(np.isfinite(self.deviances) & ~runaways, finite, np.inf)

    def best(self, counts: Ints, runaways: Mask) -> Estimates:
        """Each series' best model so far. Of equals, the plainest."""
        scores, models = self.scores(counts, runaways), self.spec.models
        chosen = (scores <= scores.min(axis=1, keepdims=True) + 1e-6).argmax(axis=1)
        points = self.points[chosen, np.arange(len(chosen))]
        ranges = np.array([region[0] for region in self.regions])[chosen].T
        points[:, 1], points[:, 2] = to_parameters(points[:, 0], points[:, 1], points[:, 2], ranges)
        parameters = np.where(np.array([model.has for model in models])[chosen], points[:, :STATE], np.nan)
        periods = np.where(np.array([model.season != NONE for model in models])[chosen], self.periods, 1)
        states, chosen = points[_in_state(self.size, periods)], np.where(scores.min(axis=1) < np.inf, chosen, -1)
        return Estimates(chosen, parameters, periods, states, self.deviances, runaways, counts)


def _select(
    values: Floats, offsets: Ints, counts: Ints, periods: Ints, suits: Mask, outlook: Outlook, spec: Specification
) -> Estimates:
    """One task: a rough fit of every model, then a fine one of the contenders, until one wins that stays in scale."""
    trials, runaways = _Trials(values, offsets, periods, spec), np.zeros_like(suits)
    if len(spec.models) == 1:
        lengths = np.diff(offsets)
        unfinished = moves_season(lengths, periods, True) > moves_season(lengths, periods, False)
        trials.improve_all(suits, False, FINE)
        trials.improve_all(suits & unfinished[:, None], True, FINE)
        return trials.best(counts, runaways)

    trials.improve_all(suits, False, ROUGH)
    polished, undecided = np.zeros_like(suits), np.ones(len(periods), bool)
    while True:
        scores = trials.scores(counts, runaways)
        contenders = (scores < np.inf) & (scores <= scores.min(axis=1, keepdims=True) + CONTENDER) & undecided[:, None]
        trials.improve_all(contenders & ~polished, True, FINE)
        polished |= contenders
        found = trials.best(counts, runaways)
        has_others = (np.count_nonzero(scores < np.inf, axis=1) > 1) & bool(spec.criterion)
        rows = np.flatnonzero(undecided & has_others)
        final, sums = found.smoothers(spec, rows).run(values, offsets[rows], offsets[rows + 1])
        rows = rows[outlook[rows].runs_away(final, sums[:, SCALED_SQUARES] / sums[:, OBSERVED])]
        if not len(rows):
            return found
        runaways[rows, found.chosen[rows]], undecided = True, np.isin(np.arange(len(periods)), rows)


def _in_state(size: int, periods: Ints) -> Mask:
    """Which coordinates of each point are its state."""
    return (np.arange(size) >= STATE) & (np.arange(size) < STATE + SEASON + periods[:, None])


def model_forms(model: Any, periods: Ints, convention: int) -> Ints:
    """The kernels' forms for one `Model`, or for the transposed table of one model per series."""
    error, trend, _, season = model
    return as_forms(trend, season, periods, error == MUL, convention)
