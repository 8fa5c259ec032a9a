"""Carry estimated models over to a merged panel, and estimate one for each series that has none."""

from dataclasses import fields, replace

import numpy as np

from fastes.base.arrays import Ints, Mask, ranges
from fastes.data.panel import Panel
from fastes.methods.ets.estimated import Estimated
from fastes.methods.ets.transforms import Transform, require_transformable, transformed
from fastes.methods.ets.trials import Estimates
from fastes.smoothing.initial import RULES
from fastes.smoothing.model import multiplies
from fastes.smoothing.recursion import SEASON
from fastes.smoothing.seasons import holds_season
from fastes.smoothing.smoothers import Smoothers


def outgrown(fitted: Estimated, old: Panel, new: Panel, sources: Ints) -> Mask:
    """The series that were too short for some candidate, and no longer are. Their model was only a stopgap."""
    spec, periods = fitted.spec, fitted.periods[sources]

    def has_room(lengths: Ints, counts: Ints) -> Mask:
        return spec.has_room(counts, periods) & (holds_season(lengths, periods)[:, None] | ~spec.has_season)

    before = has_room(old.lengths[sources], old.counts()[sources])
    return (has_room(new.lengths, new.counts()) & ~before).any(axis=1) & new.failures.ok


def updated(
    old: Estimated, panel: Panel, sources: Ints, period: int | None, transform: Transform, n_jobs: int | None
) -> Estimated:
    """Series `i` has the model of the old series `sources[i]`. Where that is -1, it is fitted as the old ones were."""
    if not multiplies(old.spec.models).all():  # A model that was only a choice gives way to a zero.
        sources = np.where(multiplies(old.estimates.smoothers.models)[sources] & ~panel.positive(), -1, sources)
    kept, parts = sources >= 0, [old]
    if not kept.all():
        newcomers = panel.only(~kept)
        newcomers.failures.ok &= ~kept
        parts.append(Estimated.on(newcomers, old.spec, period, transform, n_jobs))
        panel.failures.absorb(newcomers.failures)
    rows = np.where(kept, sources, len(old.panel) + np.arange(len(panel)))
    estimates = _taken(Estimates.joined([part.estimates for part in parts]), rows)
    periods = np.concatenate([part.periods for part in parts])[rows]
    lambdas = None if old.lambdas is None else np.concatenate([np.asarray(part.lambdas) for part in parts])[rows]

    if lambdas is not None:
        require_transformable(panel, multiplies(estimates.smoothers.models))
    panel.require_positive("its model", "Fit it again.", multiplies(estimates.smoothers.models))
    fitted = Estimated(panel, old.spec, periods, estimates, lambdas)
    return _restarted(fitted, old.panel, sources) if old.spec.initial.rule in RULES else fitted


def _taken(estimates: Estimates, rows: Ints) -> Estimates:
    return Estimates(*(getattr(estimates, field.name)[rows] for field in fields(estimates)))


def _restarted(fitted: Estimated, old: Panel, sources: Ints) -> Estimated:
    """Initial states that a rule reads from the data are read again, where an old value has changed."""
    panel, smoothers = fitted.panel, fitted.estimates.smoothers
    counts = old.lengths[sources] * ((sources >= 0) & panel.failures.ok)
    before, now = old.values[ranges(old.offsets[sources], counts)], panel.values[ranges(panel.offsets[:-1], counts)]
    changes = np.flatnonzero((before != now) & ~(np.isnan(before) & np.isnan(now)))
    if not len(series := np.unique(np.searchsorted(counts.cumsum(), changes, "right"))):
        return fitted
    values, models = transformed(panel, fitted.lambdas).values, smoothers.models[series]
    anew = fitted.spec.initial.smoothers(models, values, panel.offsets[series], panel.offsets[series + 1])
    states = smoothers.states.copy()
    states[ranges(smoothers.offsets[series], SEASON + models["period"])] = anew.states
    return replace(fitted, estimates=replace(fitted.estimates, smoothers=Smoothers(smoothers.models, states)))
