"""The estimated effects as users read them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.display import text_column
from fastes.effects.dense import NUMBER_SPREAD
from fastes.effects.families import (
    ANY_HOLIDAY,
    CATEGORIES,
    EVENTS,
    FAMILIES,
    HOLIDAYS,
    MONTH_DAYS,
    NEAR_EVENTS,
    NEAR_HOLIDAYS,
)
from fastes.effects.layout import Estimates, Priors
from fastes.effects.multipliers import average_over_terms
from fastes.effects.terms import Terms

NORMAL_95 = 1.959963984540054
WIDENING = 1.1  # Of an interval, for the errors of the level, the profile and the other terms.
NOTABLE, LARGE = 0.05, 0.2  # In logs. A period near an occasion is listed if it is notable and sure, or large.
MULTIPLIER, ELASTICITY, DIFFERENCE = range(3)
KINDS = ("multiplier", "elasticity", "difference")
NUMBERS = -1  # As their family.
DRIVERS = {
    **dict.fromkeys((ANY_HOLIDAY, HOLIDAYS, NEAR_HOLIDAYS), "holidays"),
    **dict.fromkeys((EVENTS, NEAR_EVENTS), "events"),
}


def terms_by_driver(terms: Terms) -> dict[Hashable, Mask]:
    """The terms of each regressor, then of "holidays" and "events". The calendar's own belong to none."""
    drivers, count = terms.drivers, len(terms.names)
    given = [name for name, value in (("holidays", drivers.holidays), ("events", drivers.events)) if value is not None]
    masks = {name: np.zeros(len(terms), bool) for name in [*drivers.regressors, *given]}
    for place, name in enumerate(terms.names):
        masks[name][place] = True
    for place, term in enumerate(terms.sparse, count):
        if term.family == CATEGORIES:
            masks[drivers.regressors[term.column]][place] = True
        elif term.family in DRIVERS:
            masks[DRIVERS[term.family]][place] = True
    return masks


def effects_columns(terms: Terms, priors: Priors, found: Estimates) -> tuple[dict[str, Any], Ints]:
    """A row for each series and each effect that it or its pool has seen; and the series of each row."""
    count, numbers, shifts = len(terms.names), terms.past.numbers, terms.past.series["shift"]
    bounds, order = _bounds(terms, priors, found), _reading_order(terms)
    series, places = np.nonzero(_listed(terms, found, bounds)[:, order])
    places = order[places]
    bounds = bounds[:, series, places]

    is_number = places < count
    own = numbers[series[is_number], places[is_number]]
    bounds[:, is_number] /= own["scale"]
    kinds, closed = np.full(len(series), MULTIPLIER), np.full(len(series), np.nan)
    kinds[is_number], closed[is_number] = np.where(own["in_logs"], ELASTICITY, MULTIPLIER), own["closed"]
    is_closure = ~np.isnan(closed)
    kinds[(shifts[series] != 0) & ~is_closure] = DIFFERENCE
    with np.errstate(over="ignore"):
        bounds = np.select(
            [kinds == MULTIPLIER, kinds == DIFFERENCE], [np.exp(bounds), bounds * shifts[series]], bounds
        )
    bounds[:, is_closure] = 0

    # After the terms' names come those of the numbers as closures, at 0 and then at 1.
    names = [*map(str, terms.names), *(term.name for term in terms.sparse)]
    names += [f"{name}={state}" for state in (0, 1) for name in terms.names]
    places[is_closure] += len(terms) + count * closed[is_closure].astype(np.int64)
    effects, (size, low, high) = pd.Index(names, dtype=str).array.take(places), bounds
    return {"effect": effects, "size": size, "lo-95": low, "hi-95": high, "kind": text_column(KINDS, kinds)}, series


def _families(terms: Terms) -> Ints:
    return np.append(np.full(len(terms.names), NUMBERS), terms.past.terms["family"])


def _reading_order(terms: Terms) -> Ints:
    """The regressors, then the events and the holidays, each with the periods around it."""
    keys = [(DRIVERS.get(term.family, ""), term.column, term.occasion, term.offset) for term in terms.sparse]
    count = len(terms.names)
    return np.array([*range(count), *(count + place for place in sorted(range(len(keys)), key=keys.__getitem__))], int)


def _listed(terms: Terms, found: Estimates, bounds: Floats) -> Mask:
    """By series and term."""
    families, numbers, (sizes, lows, highs) = _families(terms), terms.past.numbers, bounds
    listed = (found.information > 0) | (found.sizes != 0)
    listed[:, families == NUMBERS] = np.isfinite(numbers["scale"]) | ~np.isnan(numbers["closed"])
    listed &= ~np.isin(families, (ANY_HOLIDAY, MONTH_DAYS))

    sizes, is_sure = np.abs(sizes) / terms.past.series["unit"][:, None], (lows > 0) | (highs < 0)
    matters = (sizes >= LARGE) | (sizes >= NOTABLE) & is_sure
    listed &= matters | ~np.isin(families, (NEAR_HOLIDAYS, NEAR_EVENTS))
    return listed & terms.panel.failures.ok[:, None]


def _bounds(terms: Terms, priors: Priors, found: Estimates) -> Floats:
    """The size, and the ends of its interval, in logs, by series and term.

    An interval is that of the data under a wide prior, so it holds even where the size has been shrunk to nothing.
    """
    (centres, variances), common = _posteriors(terms, priors, found), _share_of_any_holiday(terms, found)
    reach = WIDENING * NORMAL_95 * np.sqrt(variances)
    sizes = found.sizes
    return common + np.stack([sizes, np.minimum(centres - reach, sizes), np.maximum(centres + reach, sizes)])


def _share_of_any_holiday(terms: Terms, found: Estimates) -> Floats:
    """What the terms of any holiday add to each one by name, on average over its rows in the series or its pool."""
    past, count, shares = terms.past, len(terms.names), np.zeros_like(found.sizes)
    families = past.terms["family"]
    if (is_general := families == ANY_HOLIDAY).any():
        holidays = past.terms_within(is_general | np.isin(families, (HOLIDAYS, NEAR_HOLIDAYS)))
        firsts, lasts = (dates[terms.pools] for dates in terms.pool_dates())
        sizes, sums = found.sizes[:, count:] * is_general, np.empty((lasts - firsts).max())
        averages = np.empty(sizes.shape)
        average_over_terms(holidays, past.rows, firsts, lasts, sizes, averages=averages, sums=sums)
        shares[:, count:] = averages
    return shares


def _posteriors(terms: Terms, priors: Priors, found: Estimates) -> tuple[Floats, Floats]:
    """Means and variances, under twice the family's spread, or twice the pool's variance."""
    count, series = len(terms.names), terms.past.series
    spreads = np.append(np.full(count, NUMBER_SPREAD), FAMILIES["spread"][terms.past.terms["family"]])
    wide, pooled = (2 * spreads * series["unit"][:, None]) ** 2, priors.variances[series["prior"]]
    precisions = 1 / np.where(np.isnan(pooled), wide, 2 * pooled)
    evidence = found.evidence + precisions * priors.sizes[series["prior"]]
    variances = 1 / (found.information + precisions)
    means = evidence * variances

    covariances = np.linalg.inv(found.hessians + precisions[:, :count, None] * np.eye(count))
    means[:, :count] = np.einsum("sjk,sk->sj", covariances, evidence[:, :count])
    variances[:, :count] = np.diagonal(covariances, axis1=1, axis2=2)
    return means, variances
