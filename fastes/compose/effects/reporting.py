"""The estimated effects as users read them."""

from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.display import words_at
from fastes.compose.effects import occasions
from fastes.compose.effects.design import Terms
from fastes.compose.effects.layout import Estimates, Priors
from fastes.compose.effects.terms import NUMBER_SPREAD

NORMAL_95 = 1.959963984540054
KINDS = ("multiplier", "elasticity", "difference")
HOLIDAY_FAMILIES = occasions.ANY_HOLIDAY, occasions.HOLIDAYS, occasions.NEAR_HOLIDAYS


def drivers_of(terms: Terms) -> np.ndarray:
    """The driver that each term belongs to: a column, "holidays" or "events". It is None for the calendar's own."""
    names = {occasions.EVENTS: "events", occasions.NEAR_EVENTS: "events", **dict.fromkeys(HOLIDAY_FAMILIES, "holidays")}
    drivers = np.empty(len(terms), object)
    drivers[:] = [*terms.names, *(names.get(term.family, term.column) for term in terms.sparse)]
    return drivers


def effects_columns(terms: Terms, priors: Priors, found: Estimates) -> tuple[dict[str, Any], Ints]:
    """A row for each series and each effect that it or its pool has seen; and the series of each row.

    An interval is that of the data under a wide prior, so it holds even where the size has been shrunk to nothing.
    """
    count, series, numbers = len(terms.names), terms.past.series, terms.past.numbers
    sizes, (centres, variances) = found.sizes.copy(), _posteriors(terms, priors, found)
    known = {
        term.name: count + place for place, term in enumerate(terms.sparse) if term.family == occasions.ANY_HOLIDAY
    }
    for place, term in enumerate(terms.sparse, count):
        if (parent := known.get(occasions.any_holiday(term.offset))) and term.is_public:
            sizes[:, place] += found.sizes[:, parent]
            centres[:, place] += found.sizes[:, parent]
    reach = NORMAL_95 * np.sqrt(variances)
    bounds = np.stack([sizes, np.minimum(centres - reach, sizes), np.maximum(centres + reach, sizes)])
    bounds[..., :count] /= numbers["scale"]

    is_elasticity, is_closure = np.zeros((2, *sizes.shape), bool)
    is_elasticity[:, :count], is_closure[:, :count] = numbers["in_logs"], ~np.isnan(numbers["closed"])
    is_difference = (series["shift"] != 0)[:, None] & ~is_closure
    with np.errstate(over="ignore"):
        bounds = np.where(
            is_difference, bounds * series["shift"][:, None], np.where(is_elasticity, bounds, np.exp(bounds))
        )
    bounds[:, is_closure] = 0

    families = np.array([-1] * count + [term.family for term in terms.sparse])
    shown = ((found.information > 0) | (found.sizes != 0)) & ~np.isin(
        families, (occasions.ANY_HOLIDAY, occasions.MONTH_DAYS)
    )
    shown[:, :count] = np.isfinite(numbers["scale"]) | is_closure[:, :count]
    cells = rows, places = np.nonzero(shown & terms.panel.failures.ok[:, None])
    names = np.array([*map(str, terms.names), *(term.name for term in terms.sparse)], object)[places]
    states = numbers["closed"][rows[is_closure[cells]], places[is_closure[cells]]]
    names[is_closure[cells]] += np.where(states == 1, "=1", "=0").astype(object)
    kinds = words_at(KINDS, np.where(is_difference[cells], 2, is_elasticity[cells]))
    size, low, high = bounds[:, rows, places]
    return {"effect": names, "size": size, "lo-95": low, "hi-95": high, "kind": kinds}, rows


def _posteriors(terms: Terms, priors: Priors, found: Estimates) -> tuple[Floats, Floats]:
    count, series = len(terms.names), terms.past.series
    spreads = np.append(np.full(count, NUMBER_SPREAD), occasions.FAMILIES["spread"][terms.past.terms["family"]])
    wide, centres = (2 * spreads * series["unit"][:, None]) ** 2, priors.sizes[series["prior"]]
    precisions = 1 / np.where(np.isnan(own := priors.variances[series["prior"]]), wide, 2 * own)
    evidence, variances = found.evidence + precisions * centres, 1 / (found.information + precisions)
    means = evidence * variances
    covariances = np.linalg.inv(found.hessians + precisions[:, :count, None] * np.eye(count))
    means[:, :count] = np.einsum("sjk,sk->sj", covariances, evidence[:, :count])
    variances[:, :count] = np.diagonal(covariances, axis1=1, axis2=2)
    return means, variances


def notes(terms: Terms, found: Estimates, coming: list[Floats], unseen: Mask) -> np.ndarray:
    """For each series, what was done about its awkward drivers. `coming` has each number, by series and step."""
    notes, numbers, pooled = np.full(len(terms.panel), "", object), terms.past.numbers, terms.drivers.pool is not False
    scales = np.sqrt(np.diagonal(found.hessians, axis1=1, axis2=2))
    with np.errstate(divide="ignore", invalid="ignore"):
        alike = np.abs(found.hessians / scales[:, :, None] / scales[:, None, :]) > 0.99
    for place, (name, seen, future) in enumerate(zip(terms.names, terms.surveys, coming, strict=True)):
        number = numbers[:, place]
        used, is_open = np.isfinite(number["scale"]), np.isnan(number["closed"])
        with np.errstate(divide="ignore", invalid="ignore"):
            future_seen = np.where(number["in_logs"][:, None], np.log(future), future)
        beyond = ((future_seen < number["lowest"][:, None]) | (future_seen > number["highest"][:, None])).any(axis=1)
        missing = (seen["missing"] > 0) | ~np.isfinite(future).all(axis=1)
        for holds, text in (
            (~used & is_open, "never changes, so it has no effect"),
            (used & ~(seen["highest"] > seen["lowest"]), "never changes, so its effect is the pool's"),
            (used & missing & number["is_flag"], "is missing in places, where it has no effect"),
            (used & missing & ~number["is_flag"], "is missing in places, where its last value stands in"),
            (used & beyond, "goes far outside its past range, and counts as just outside it"),
            (alike[:, place, :place].any(axis=1), "moves with another regressor, so they share their effect"),
        ):
            notes[holds] += f"{name!r} {text}. "
    source = "its pool's, or none" if pooled else "none"
    notes[unseen] += f"A category or an event is new to it, so the effect is {source}. "
    return np.array([text.rstrip() for text in notes], object)
