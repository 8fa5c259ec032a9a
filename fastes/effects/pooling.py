"""What a pool's series know together, as a prior for each of them.

Columns that differ from series to series, such as a price, are fitted to each and averaged, as random effects. Columns
of the date are fitted to the pool's total, whose own noise shows how far its series share their shocks. Both need only
sums over series, so one pass over a table in parts finds them.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import check_size
from fastes.effects import batches
from fastes.effects.batches import Estimates, Priors, Stretch, as_given, slope_columns
from fastes.effects.columns import Column, Family, prior_deviations
from fastes.effects.design import Design, Group, Inputs
from fastes.effects.estimation import estimate_all, family_variances, make_priors, no_estimates, priors_alone
from fastes.effects.products import FIRST_REGRESSOR, LOADING, SHAPES
from fastes.effects.regressors import means_closed, sales_by_state
from fastes.effects.timelines import Kind, Timeline
from fastes.effects.totals import add_to_pools
from fastes.jit.lanes import WIDTH

UNLIKE = 0.4  # A coefficient's prior standard deviation among a pool's series, as a share of that among pools.
PRIOR_SERIES = 2.0  # The weight of that beside the pool's own series.
MEMBERS = "members"
BY_COLUMN = "families", "outside_level", "roughness", "is_calendar"  # Of `Shared`.


@dataclass(frozen=True)
class PoolSums:
    """Of the pools on one timeline. Every array has a row for each of `labels`."""

    timeline: Timeline
    labels: pd.Index
    totals: Floats  # By row of the timeline: the total, and what was expected of it.
    others: Mapping[Hashable, Floats]

    def __add__(self, other: "PoolSums") -> "PoolSums":
        timeline, labels = self.timeline.covering(other.timeline), self.labels.append(other.labels).unique()
        totals, others = np.zeros((len(labels), 2, timeline.length)), dict[Hashable, Floats]()
        for part in self, other:
            pools, first = labels.get_indexer(part.labels), part.timeline.first - timeline.first
            totals[pools, :, first : first + part.timeline.length] += part.totals
            for key, sums in part.others.items():
                others.setdefault(key, np.zeros((len(labels), sums.shape[1])))[pools] += sums
        return PoolSums(timeline, labels, totals, others)


class PoolFacts(NamedTuple):
    """What a panel cannot tell of its table's pools."""

    sums: Mapping[Kind, PoolSums] | None = None  # None if the panel holds each of its pools whole.

    @classmethod
    def join(cls, parts: "list[PoolFacts]") -> "PoolFacts":
        by_kind: dict[Kind, list[PoolSums]] = {}
        for kind, sums in (item for part in parts for item in (part.sums or {}).items()):
            by_kind.setdefault(kind, []).append(sums)
        return cls({kind: reduce(PoolSums.__add__, each) for kind, each in by_kind.items()})


WHOLE_TABLE = PoolFacts()


class OwnColumn(NamedTuple):
    """A column whose rows differ from series to series, and those series of a group that read it alike."""

    key: tuple[Column, Any]
    place: int  # Among the group's columns.
    members: Ints  # Places among the series asked for.
    scales: Floats  # Of each, from the column's own units to standardised ones.


def sum_pools(inputs: Inputs, n_jobs: int | None) -> PoolFacts:
    design, panel = Design.of(inputs, 0, with_dates=False), inputs.panel
    found, multipliers = no_estimates(len(panel), design), np.ones(len(panel.values))
    if design.named > FIRST_REGRESSOR:
        found = estimate_all(design, partial(priors_alone, design), n_jobs)
        is_own = design.families <= Family.CATEGORY
        logs = design.combine(design.past, found.coefficients, is_own, n_jobs)
        np.exp(logs.clip(-5, 5, out=logs), out=multipliers)
    values = inputs.values()
    return PoolFacts(
        {each.timeline.kind: _sum_group(design, each, found, values, multipliers) for each in design.groups}
    )


def estimate_in_pools(inputs: Inputs, horizon: int, facts: PoolFacts, n_jobs: int | None) -> tuple[Design, Estimates]:
    sums = sum_pools(inputs, n_jobs).sums if facts.sums is None else facts.sums
    assert sums is not None
    design = Design.of(inputs, horizon, {kind: each.timeline for kind, each in sums.items()})
    pools, patterns = np.zeros(len(inputs.panel), np.int64), {}
    for group in design.groups:
        own = sums[group.timeline.kind]
        pools[group.series] = own.labels.get_indexer(_labels_of(inputs, group.series))
        patterns[group.timeline.kind] = _fit_totals(design, group, own, np.unique(pools[group.series]))
        _share_closures(inputs, group.series, own, pools[group.series])

    def priors_of(group: Group, series: Ints) -> Priors:
        return _priors(design, group, series, sums[group.timeline.kind], pools[series], patterns[group.timeline.kind])

    return design, estimate_all(design, priors_of, n_jobs)


def _labels_of(inputs: Inputs, series: Ints) -> pd.Index:
    groups, pool = inputs.panel.groups, inputs.drivers.pool
    return pd.Index(np.zeros(len(series)) if pool is True or groups is None else groups[pool].to_numpy(object)[series])


def _own_columns(design: Design, group: Group, series: Ints) -> Iterator[OwnColumn]:
    """Series read a regressor alike if both or neither take it in logs, or if they have the same usual category."""
    inputs, ones = design.inputs, np.ones(len(series))
    readings: dict[int, tuple[Ints, Any, Floats]] = {
        each.place: (each.encodings["in_logs"][series] * 1, "01", each.encodings["scale"][series])
        for each in inputs.continuous
    }
    readings |= {each.place: (each.usual[series], [*map(str, each.labels), None], ones) for each in inputs.categories}
    readings[-1] = np.zeros(len(series), np.int64), [None], ones
    alike = {
        regressor: [(names[code], np.flatnonzero(codes == code)) for code in np.unique(codes)]
        for regressor, (codes, names, _) in readings.items()
    }
    for place in np.flatnonzero(_are_own(group.shared.families)).tolist():
        column = design.columns[group.used[place]]
        for reading, members in alike[column.regressor]:
            yield OwnColumn((column, reading), place, members, readings[column.regressor][2][members])


def _are_own(families: Ints) -> np.ndarray:
    return (families > Family.LOADING) & (families <= Family.EVENT_EDGE) & (families != Family.BEND)


def _sum_group(design: Design, group: Group, found: Estimates, values: Floats, multipliers: Floats) -> PoolSums:
    inputs, series, timeline = design.inputs, group.series, group.timeline
    pools, labels = _labels_of(inputs, series).factorize(use_na_sentinel=False)
    check_size("The pools' totals", 2 * len(labels) * timeline.length, "Use fewer pools, or a shorter span of dates.")
    totals = np.zeros((2, len(labels) * timeline.length))
    places, work = pools * timeline.length + design.firsts[series], np.empty((timeline.length + 1, 2))
    where = inputs.panel.offsets, series, places
    add_to_pools(
        values, multipliers, *where, timeline.year, group.unit, totals=totals[0], exposures=totals[1], sums=work
    )

    def by_pool(members: Ints | slice, *terms: Floats) -> Floats:
        return np.column_stack([np.bincount(pools[members], each, len(labels)) for each in terms])

    others: dict[Hashable, Floats] = {MEMBERS: by_pool(slice(None), np.ones(len(series)))}
    for regressor in inputs.continuous:
        for state, (sales, missed) in enumerate(sales_by_state(regressor.seen)):
            others[regressor.place, state] = by_pool(slice(None), sales[series], missed[series])

    coefficients, information = found.coefficients[series, : design.named], found.information[series]
    slopes = slope_columns(len(inputs.continuous))
    coefficients[:, slopes] = found.slopes[series]
    information[:, slopes] = found.hessians[series].diagonal(0, 1, 2).clip(0)
    variances = priors_alone(design, group, series).variances
    for key, place, members, scales in _own_columns(design, group, series):
        column, prior = group.used[place], variances[members, place]
        known = information[members, column] * (information[members, column] * prior > 1e-6)
        moves = found.scores[series[members], column] / np.maximum(known, 1e-9)
        alone = (coefficients[members, column] + moves) / scales
        shares = 1 / (1 + known * UNLIKE**2 * prior)  # Of each estimate's variance that is noise.
        weights = known * shares * scales**2
        others[key] = by_pool(members, weights, weights * alone, weights * alone**2, shares * (known > 0), 1 - shares)
    return PoolSums(timeline, labels, totals.reshape(2, len(labels), -1).swapaxes(0, 1), others)


def _share_closures(inputs: Inputs, series: Ints, sums: PoolSums, pools: Ints) -> None:
    """A flag's value under which the whole pool sold nothing means closed, also to a series too young to tell."""
    for regressor in inputs.continuous:
        for state in 0, 1:
            sales, missed = sums.others[regressor.place, state][pools].T
            chosen = np.zeros(len(inputs.panel), bool)
            chosen[series] = means_closed(sales, missed)
            regressor.close(state, chosen)


def _fit_totals(design: Design, group: Group, sums: PoolSums, pools: Ints) -> Floats:
    """By pool, the coefficients of the columns of the date. A total's exposure is a regressor with a known slope."""
    patterns, shared = np.zeros((len(sums.labels), len(group.used))), group.shared
    pools = pools[sums.others[MEMBERS][pools, 0] > 1]
    if not len(pools) or not (shared.families > Family.EVENT_EDGE).any():
        return patterns
    totals, exposures = sums.totals[pools].swapaxes(0, 1)
    ends = totals.shape[1] - (exposures[:, ::-1] > 0).argmax(axis=1)
    inside = np.arange(totals.shape[1]) < ends[:, None]
    with np.errstate(all="ignore"):
        values = np.where(exposures > 0, totals, np.nan)[inside]
        logs = np.log(exposures / exposures.max(axis=1, keepdims=True))[inside]
    none, firsts = np.empty(0, np.int64), np.full(len(pools), sums.timeline.first - group.timeline.first)
    stretch = Stretch(ends, firsts, [(logs, as_given(len(pools)))], np.zeros_like(ends), none, none)

    # The exposure's columns go in front of the others, so the entries move along.
    padded: dict[str, Any] = {
        name: np.append(getattr(shared, name)[:1].repeat(SHAPES), getattr(shared, name)) for name in BY_COLUMN
    }
    shared = shared._replace(
        columns=shared.columns + SHAPES * WIDTH, splits=shared.splits + np.array([0, SHAPES, SHAPES]), **padded
    )
    widening = prior_deviations()["of_pool"][group.timeline.scale] ** 2
    variances = family_variances(group, shared.families) * (shared.families >= Family.EVENT) * widening
    means = np.zeros((len(pools), len(variances)))
    means[:, FIRST_REGRESSOR] = 1
    priors = make_priors(group, means, np.tile(variances, (len(pools), 1)), of_pools=True)
    found = batches.estimate(shared, stretch, values, np.zeros(len(pools), bool), priors, 0)
    patterns[pools] = found.coefficients[:, SHAPES:] * (group.shared.families > Family.EVENT_EDGE)
    return patterns


def _priors(design: Design, group: Group, series: Ints, sums: PoolSums, pools: Ints, patterns: Floats) -> Priors:
    priors, families = priors_alone(design, group, series), group.shared.families
    deviations, scale, counts = prior_deviations(), group.timeline.scale, sums.others[MEMBERS][pools, 0]
    means, variances, is_pattern = patterns[pools], priors.variances, families > Family.EVENT_EDGE
    is_pattern &= families != Family.PROFILE
    narrowing = np.where(is_pattern, deviations["within_pool"][scale] ** 2, 1)
    np.multiply(variances, narrowing, out=variances, where=True if (counts > 1).all() else counts[:, None] > 1)
    variances[:, LOADING] = deviations["loading"][scale] ** 2
    for key, place, members, scales in _own_columns(design, group, series):
        if key in sums.others:
            weight, total, squares, noise, measured = sums.others[key][pools[members]].T
            weight, total, prior = weight / scales**2, total / scales, variances[members, place]
            with np.errstate(all="ignore"):
                among = np.nan_to_num((squares - total**2 / weight - noise).clip(0) / weight, posinf=0)
            among = (measured * among + PRIOR_SERIES * UNLIKE**2 * prior) / (measured + PRIOR_SERIES)
            of_mean = prior / (1 + weight * prior)  # The posterior variance of the pool's mean.
            is_shared = (counts[members] > 1) & (prior > 0)
            means[members, place] = total * of_mean * is_shared
            variances[members, place] = np.where(is_shared, np.minimum(among + of_mean, prior), prior)
    return priors._replace(means=means, is_pattern=is_pattern)
