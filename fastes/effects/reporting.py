"""The estimated effects as users read them: the table of their sizes, and the summary's notes."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, ranges, segment_ids
from fastes.base.display import text_column
from fastes.effects import batches, events, holidays
from fastes.effects.batches import Stretch, slope_columns
from fastes.effects.columns import Column, Family
from fastes.effects.design import Design, Group, category_columns
from fastes.effects.drivers import Drivers
from fastes.effects.effects import Coming, Effects
from fastes.effects.products import AFTER
from fastes.effects.solver import NOISE_TAILS

NORMAL_95 = 1.959963984540054
WIDE = 1.0  # In logs: the prior standard deviation behind an interval, so that it holds for an effect shrunk to 0.
NOTABLE, LARGE = 0.05, 0.2  # In logs. A minor column is listed if it is notable and sure, or large.
SURE = 1.75  # Times the reach of its interval. There are many minor columns, and few must pass by chance.
FAR_OUTSIDE = 1.0  # Scales beyond a regressor's past range.
COLLINEAR = 0.99  # The correlation of two regressors' changes, beyond which their effects cannot be told apart.
MULTIPLIER, ELASTICITY, DIFFERENCE = range(3)
KINDS = "multiplier", "elasticity", "difference"
MAJOR = Family.SLOPE, Family.CATEGORY, Family.EVENT, Family.HOLIDAY
MINOR = Family.AFTER, Family.EVENT_EDGE, Family.NEAR_HOLIDAY
EDGES = {events.FIRST_DAY: " (first day)", events.LAST_DAY: " (last day)"}


def columns_by_driver(design: Design) -> dict[Hashable, Mask]:
    """The columns of each regressor, then of "holidays" and "events". The calendar's own belong to none."""
    drivers, families = design.inputs.drivers, design.families
    regressors = np.array([column.regressor for column in design.columns])
    masks = {name: regressors == place for place, name in enumerate(drivers.regressors)}
    if drivers.holidays is not None:
        masks["holidays"] = masks.get("holidays", False) | _are_holidays(families)
    if drivers.events is not None:
        masks["events"] = masks.get("events", False) | np.isin(families, (Family.EVENT, Family.EVENT_EDGE))
    return masks


@np.errstate(divide="ignore", invalid="ignore")
def past_contributions(effects: Effects) -> dict[Hashable, Floats]:
    """Aligned with the values: the part of each that a driver accounts for, on top of the drivers before it."""
    if not (drivers := columns_by_driver(effects.design)):
        return {}
    panel, kept, added = effects.inputs.panel, effects.design.families >= Family.YEAR, {}
    adjusted = (panel.values + effects.inputs.shifts.repeat(panel.lengths)) / effects.multipliers()
    adjusted, before = np.where(np.isfinite(adjusted), adjusted, 0), effects.multipliers(kept=kept)
    for driver, own in drivers.items():
        kept = kept | own
        after = effects.multipliers(kept=kept)
        added[driver], before = adjusted * (after - before), after
    return added


def mean_calendar_multipliers(effects: Effects) -> Floats:
    """By series, over its last year. That much of the calendar's effect is level, and not season."""
    panel = effects.inputs.panel
    counts = np.minimum(panel.calendar.steps_per_year().clip(1).astype(np.int64), panel.lengths)
    last_year = effects.multipliers(kept=effects.design.families >= Family.YEAR)[
        ranges(panel.offsets[1:] - counts, counts)
    ]
    return np.bincount(segment_ids(counts), last_year, len(panel)) / counts.clip(1)


def effects_columns(effects: Effects, coming: Coming | None = None) -> tuple[dict[str, Any], Ints]:
    """A row for each series and each effect that it or its pool has seen; and the series of each row.

    With `coming`, only the categories, holidays and events that fall in those rows.
    """
    design, inputs, units = effects.design, effects.inputs, effects.design.units[:, None]
    bounds, families = _bounds(effects, units), design.families[: design.named]
    sizes, is_sure = np.abs(bounds[0]) / units, np.abs(bounds[1] + bounds[2]) > SURE * (bounds[2] - bounds[1])
    is_seen = (effects.found.information > 0) | (np.abs(effects.found.coefficients[:, : design.named]) > 1e-50)
    is_notable = (sizes >= LARGE) | (sizes >= NOTABLE) & is_sure
    is_listed = is_seen & (np.isin(families, MAJOR) | np.isin(families, MINOR) & is_notable)
    if coming is not None:
        is_listed &= _occur_in(effects, coming.stretch)[:, : design.named] | (families < Family.CATEGORY)

    kinds, closed = np.full(is_listed.shape, MULTIPLIER), np.full(is_listed.shape, np.nan)
    for regressor, column in zip(inputs.continuous, slope_columns(len(inputs.continuous)), strict=True):
        bounds[:, :, column : column + AFTER + 1] /= regressor.encodings["scale"][:, None]
        kinds[regressor.encodings["in_logs"], column : column + AFTER + 1] = ELASTICITY
        closed[:, column] = np.where(regressor.has_slope, np.nan, regressor.encodings["closed"])
    kinds[inputs.heights > 0] = DIFFERENCE
    is_closure = ~np.isnan(closed)
    kinds[is_closure], bounds[:, is_closure] = MULTIPLIER, -np.inf

    order = np.array(sorted(range(design.named), key=lambda place: _reading_order(design.columns[place])))
    series, places = np.nonzero(((is_listed | is_closure) & inputs.panel.failures.ok[:, None])[:, order])
    places = order[places]
    bounds, kinds, closed = bounds[:, series, places], kinds[series, places], closed[series, places]
    with np.errstate(over="ignore", invalid="ignore"):
        converted = np.exp(bounds), bounds, bounds * inputs.heights[series]
    size, low, high = np.choose(kinds, converted)

    names = [_name(column, inputs.drivers) for column in design.columns[: design.named]]
    names += [f"{name}={state}" for state in (0, 1) for name in names]  # As closures.
    labels = pd.Index(names, dtype=str).array.take(places + design.named * np.nan_to_num(closed + 1).astype(np.int64))
    return {"effect": labels, "size": size, "lo-95": low, "hi-95": high, "kind": text_column(KINDS, kinds)}, series


@np.errstate(divide="ignore", invalid="ignore")
def notes(effects: Effects, coming: Coming) -> np.ndarray:
    """What was done about each series' awkward drivers."""
    design, inputs, found = effects.design, effects.inputs, effects.found
    texts, scales = np.full(len(inputs.panel), "", object), np.sqrt(found.hessians.diagonal(0, 1, 2))
    is_alike = np.abs(found.hessians / scales[:, :, None] / scales[:, None, :]) > COLLINEAR
    for k, (regressor, plan) in enumerate(zip(inputs.continuous, coming.plans, strict=True)):
        name, seen, encodings = inputs.drivers.regressors[regressor.place], regressor.seen, regressor.encodings
        future, varies = coming.future.covariates[name], seen["highest"] > seen["lowest"]
        is_invalid = encodings["in_logs"] & ((future <= 0) & (future != encodings["closed"][:, None])).any(axis=1)
        is_used = regressor.has_slope & (varies | (found.slopes[:, k] != 0))
        is_missing = is_used & ((seen["missing"] > regressor.outlier_counts) | ~np.isfinite(future).all(axis=1))
        stand_in = "its last value stands in, or later its usual one for the season"
        closes_at_zero = regressor.has_slope & (encodings["closed"] == 0)
        for holds, text in (
            (regressor.outlier_counts > 0, "has a few past values far from all its others, which count as missing"),
            (closes_at_zero, "is 0 only where nothing sells, so that means closed"),
            (regressor.has_slope & ~is_used, "never changes, so it has no effect"),
            (is_used & ~varies, "never changes, so its effect is the pool's"),
            (is_missing & encodings["is_flag"], "is missing in places, where it has no effect"),
            (is_missing & ~encodings["is_flag"], f"is missing in places, where {stand_in}"),
            (is_invalid, f"is 0 or less in places, where {stand_in}"),
            (
                is_used & (plan.excess > FAR_OUTSIDE).any(axis=1),
                "goes far outside its past range, where its effect levels off",
            ),
            (is_used & is_alike[:, k, :k].any(axis=1), "moves with another regressor, so they share their effect"),
        ):
            texts[holds] += f"{name!r} {text}. "

    is_unseen = np.isin(design.families, (Family.CATEGORY, Family.EVENT))
    if is_unseen.any():
        met = design.combine(coming.stretch, 1.0 * (found.information == 0), is_unseen, effects.n_jobs)
        source = "none" if inputs.drivers.pool is False else "its pool's, or none"
        texts[met.reshape(len(texts), -1).any(axis=1)] += (
            f"A category or an event is new to it, so the effect is {source}. "
        )
    for group in design.groups:
        if group.timeline.kind.region and (years := holidays.unknown_years(group.timeline)):
            span = f"{years[0]}" if len(years) == 1 else f"years from {years[0]} to {years[-1]}"
            texts[group.series] += f"The holidays package lacks holidays of {group.timeline.kind.region} for {span}. "
    return np.array([text.rstrip() for text in texts], object)


def doubtful_plans(effects: Effects, coming: Coming) -> np.ndarray:
    """For each series, why its forecast rests on a guess, or "" if it does not."""
    texts, units = np.full(len(effects.inputs.panel), "", object), effects.design.units
    for k, (regressor, plan) in enumerate(zip(effects.inputs.continuous, coming.plans, strict=True)):
        name, slopes = effects.inputs.drivers.regressors[regressor.place], np.abs(effects.found.slopes[:, k]) / units
        possible, excess = np.hypot(slopes, effects.extrapolation_variances(k) ** 0.5 / units), plan.excess.max(axis=1)
        texts[slopes * plan.off_schedule.max(axis=1) > LARGE] = (
            f"{name!r} has had the same dates every year, so its effect on others cannot be told from the season."
        )
        texts[(excess > FAR_OUTSIDE) & (possible * excess > LARGE)] = (
            f"The plan for {name!r} lies far outside its past range, so its effect there is a guess."
        )
    return texts


def _are_holidays(families: Ints) -> Mask:
    return (families >= Family.ANY_HOLIDAY) & (families <= Family.AROUND_HOLIDAY)


def _occur_in(effects: Effects, stretch: Stretch) -> Mask:
    """By series and column, whether any of these rows has it."""
    design, coefficients = effects.design, effects.found.coefficients
    occurs, every = np.zeros(coefficients.shape, bool), np.ones(coefficients.shape[1], bool)

    def task(group: Group, series: Ints, own: Stretch) -> Callable[[], Floats]:
        return partial(batches.average_by_column, group.shared, own, coefficients[series], group.picks(every))

    for group, series, averages in design.run(stretch, task, effects.n_jobs):
        occurs[np.ix_(series, group.used)] = ~np.isnan(averages)
    return occurs


def _bounds(effects: Effects, units: Floats) -> Floats:
    """The size, and the ends of its interval, in logs, by series and named column."""
    design, found = effects.design, effects.found
    own, prior = found.coefficients[:, : design.named].copy(), 1 / (WIDE * units) ** 2
    posterior_precisions = 1 / (found.posterior_variances + 1e-100)
    variances = 1 / (found.information + np.where(found.information > 0, prior, posterior_precisions))
    moves = variances * found.scores
    for category in effects.inputs.categories:  # Each is measured against the usual one, which has its own error.
        places = [design.places[column] for column in category_columns(category)]
        variances[:, places] *= 1 + category.counts[:, :-1] / category.counts.max(axis=1, keepdims=True, initial=1)

    slopes = slope_columns(len(effects.inputs.continuous))
    is_known = found.hessians.diagonal(0, 1, 2) * found.posterior_variances[:, slopes] > 1e-6
    precisions = np.where(is_known, prior, posterior_precisions[:, slopes])
    covariances = np.linalg.inv(found.hessians + precisions[:, :, None] * np.eye(len(slopes)))
    own[:, slopes], variances[:, slopes] = found.slopes + found.lasting, covariances.diagonal(0, 1, 2)
    moves[:, slopes] = (covariances * found.scores[:, None, slopes]).sum(axis=2)

    # Where a flag's rows sold less than was fitted, they also hold less information than it seemed.
    is_flag = np.ones(moves.shape, bool)
    for regressor, column in zip(effects.inputs.continuous, slopes, strict=True):
        is_flag[:, column : column + AFTER + 1] = regressor.encodings["is_flag"][:, None]
    growth = np.where(is_flag, np.clip(1 + moves, np.exp(-WIDE), 1), 1)
    moves, variances = np.where(growth < 1, np.log(growth), moves), variances / growth

    tails = np.maximum(found.tails, NOISE_TAILS)[:, None]
    variances *= tails / (tails - 2)  # From the scale of Student's t to its variance.
    sizes, reach = _on_own_days(effects, own), NORMAL_95 * np.sqrt(np.abs(variances))
    return np.stack([sizes, np.minimum(sizes + moves - reach, sizes), np.maximum(sizes + moves + reach, sizes)])


def _on_own_days(effects: Effects, sizes: Floats) -> Floats:
    """Holidays share columns, and so do the days of an event. Each is given what its own rows get from all of those."""
    design, coefficients, sizes = effects.design, effects.found.coefficients, sizes.copy()
    for kept in _are_holidays(design.families), np.isin(design.families, (Family.EVENT, Family.EVENT_EDGE)):

        def task(group: Group, series: Ints, own: Stretch, kept: Mask = kept) -> Callable[[], Floats]:
            return partial(batches.average_by_column, group.shared, own, coefficients[series], group.picks(kept))

        for group, series, averages in design.run(design.past, task, effects.n_jobs) if kept.any() else ():
            cells, averages = np.ix_(series, group.used[kept[group.used]]), averages[:, kept[group.used]]
            sizes[cells] = np.where(np.isnan(averages), sizes[cells], averages)
    return sizes


def _name(column: Column, drivers: Drivers) -> str:
    if column.family == Family.CATEGORY:
        return f"{drivers.regressors[column.regressor]}={column.name}"
    name = column.name if column.regressor < 0 else str(drivers.regressors[column.regressor])
    if column.family == Family.EVENT_EDGE and column.offset in EDGES:
        return name + EDGES[column.offset]
    return f"{name} {column.offset:+d}" if column.offset else name


def _reading_order(column: Column) -> tuple[Any, ...]:
    """The regressors, then the events and the holidays, each with the periods around it."""
    return column.regressor < 0, column.regressor, column.family >= Family.ANY_HOLIDAY, column.name, column.offset
