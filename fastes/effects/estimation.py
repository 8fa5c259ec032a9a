"""Fit a design's series, each under the prior of its families and of any pool."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.effects import batches
from fastes.effects.batches import Estimates, Priors, Stretch, slope_columns
from fastes.effects.columns import Family, prior_deviations
from fastes.effects.design import Design, Group
from fastes.effects.products import AFTER, HIGH, LOADING, LOW, SHAPES, VEE

PRICE_SCALE = 0.1  # In logs. A price that varies less than this is expected to move demand less.

PriorsOf: TypeAlias = Callable[[Group, Ints], Priors]  # For some series of a group, by the group's own columns.


def family_variances(group: Group, families: Ints) -> Floats:
    deviations = np.array([prior_deviations()[family.name.lower()][group.timeline.scale] for family in Family])
    return (group.unit * deviations[families]) ** 2


def priors_alone(design: Design, group: Group, series: Ints) -> Priors:
    """For series that learn from no other."""
    deviations, scale = prior_deviations(), group.timeline.scale
    variances = np.tile(family_variances(group, group.shared.families), (len(series), 1))
    variances[:, LOADING] = 0
    for regressor, column in zip(design.inputs.continuous, slope_columns(len(design.inputs.continuous)), strict=True):
        encodings = regressor.encodings[series]
        narrowing = np.where(encodings["in_logs"], np.minimum(encodings["scale"] / PRICE_SCALE, 1) ** 2, 1)
        variances[:, column : column + SHAPES] *= narrowing[:, None] ** 2
        flags = np.flatnonzero(encodings["is_flag"])
        variances[flags, column] = (group.unit * deviations["flag"][scale]) ** 2
        variances[flags[:, None], column + np.array([VEE, HIGH, LOW])] = 0
        variances[~regressor.has_slope[series], column : column + AFTER + 1] = 0
    return make_priors(group, np.zeros(variances.shape), variances)


def make_priors(group: Group, means: Floats, variances: Floats, of_pools: bool = False) -> Priors:
    """What was seen in one year only may be a shock. In a series, that is often a stock-out, and so may be large. In a
    pool's total it is seldom large, but so well measured that the usual prior would keep all of it.
    """
    deviations = {name: values[group.timeline.scale] for name, values in prior_deviations().items()}
    seen_once, trust_once, yearly = *np.ones((2, len(Family) + 1)), slice(Family.YEAR, Family.DATE + 1)
    seen_once[Family.DATE] = deviations["date_seen_once"] ** 2
    if of_pools:
        seen_once[yearly] *= deviations["pool_seen_once"] ** 2
    else:
        trust_once[yearly] = min(deviations["trust_once"], 1)
    level_variance, is_pattern = (group.unit * deviations["level"]) ** 2, np.zeros(means.shape[1], bool)
    return Priors(means, variances, is_pattern, level_variance, group.unit, seen_once, trust_once)


def estimate_all(design: Design, priors_of: PriorsOf, n_jobs: int | None) -> Estimates:
    panel, values, past = design.inputs.panel, design.inputs.values(), design.past

    def task(group: Group, series: Ints, own: Stretch) -> Callable[[], Estimates]:
        rows, named = past.rows_of(values, series), int((group.used < design.named).sum())
        lacks_rows = panel.absent[series] > 0
        return partial(batches.estimate, group.shared, own, rows, lacks_rows, priors_of(group, series), named)

    found = no_estimates(len(panel), design)
    for group, series, part in design.run(past, task, n_jobs):
        for whole, piece in zip(found[:4], part[:4], strict=True):
            is_all = piece.shape[1] == whole.shape[1]
            whole[series if is_all else np.ix_(series, group.used[: piece.shape[1]])] = piece
        for whole, piece in zip(found[4:], part[4:], strict=True):
            whole[series] = piece
    return found


def no_estimates(count: int, design: Design) -> Estimates:
    return Estimates.blank(count, len(design.columns), design.named, len(design.inputs.continuous))
