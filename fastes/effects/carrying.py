"""Carry estimated effects over to a panel with other rows, series or categories."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.effects.effects import Effects
from fastes.effects.layout import Estimates, Priors
from fastes.effects.terms import Terms, past_columns
from fastes.effects.timelines import Timelines

DESCRIPTION = ("memory", "period", "span", "year", "month_days", "shift", "unit")  # What a `SERIES` was fitted as.


def carried(old: Effects, new: Effects, sources: Ints) -> Effects:
    """`new`, but series `i` has the effects of series `sources[i]` of `old`, unless that is -1.

    A term that `old` lacks has no effect on such a series.
    """
    terms = _terms(old.terms, new.terms, sources, first_old_prior=len(new.priors.sizes))
    slots = max(old.found.years.shape[1], new.found.years.shape[1])
    (new_priors, new_found), (old_priors, old_found) = (_widened(each, terms, slots) for each in (new, old))
    stacked: dict[str, Any] = {
        name: np.concatenate([getattr(new_priors, name), getattr(old_priors, name)])
        for name in ("sizes", "variances", "years")
    }
    rows = np.where(sources >= 0, len(sources) + sources, np.arange(len(sources)))
    found = Estimates(*(np.concatenate(both)[rows] for both in zip(new_found, old_found, strict=True)))
    return Effects(terms, new_priors._replace(**stacked), found, new.n_jobs)


def _terms(old: Terms, new: Terms, sources: Ints, first_old_prior: int) -> Terms:
    """The terms of both on the new rows. Each column enters an old series as it did."""
    panel, kept, origins = new.panel, sources >= 0, sources[sources >= 0]
    series, numbers = new.past.series.copy(), new.past.numbers.copy()
    for field in DESCRIPTION:
        series[field][kept] = old.past.series[field][origins]
    series["prior"][kept] = first_old_prior + old.past.series["prior"][origins]
    numbers[kept] = old.past.numbers[origins]
    usual = {name: np.where(kept, _usual_codes(old, new, name)[sources], own) for name, own in new.usual.items()}
    terms = replace(
        new,
        usual=usual,
        sparse=sorted({*old.sparse, *new.sparse}),
        past=replace(new.past, series=series, numbers=numbers),
    )
    columns = past_columns(panel, tuple(usual)) | dict(zip(new.names, new.past.columns, strict=True))
    return terms.laid_out(Timelines.of(panel.calendar, panel.lengths, new.regions), columns)


def _usual_codes(old: Terms, new: Terms, name: Hashable) -> Floats:
    """The old series' usual categories, in the new codes. The code after the last stands for none."""
    assert old.panel.past is not None and new.panel.past is not None
    labels = new.panel.past.categories[name]
    codes = np.append(labels.get_indexer(old.panel.past.categories[name]), len(labels))
    return codes[old.usual[name].astype(np.int64)]


def _widened(effects: Effects, terms: Terms, slots: int) -> tuple[Priors, Estimates]:
    """With a column for each of these terms, and for so many slots of the year."""
    count = len(terms.names)
    places = {term: place for place, term in enumerate(terms.sparse, count)}
    columns = [*range(count), *(places[term] for term in effects.terms.sparse)]

    def by_term(own: Floats, filler: float = 0.0) -> Floats:
        wide = np.full((len(own), len(terms)), filler)
        wide[:, columns] = own
        return wide

    def by_slot(own: Floats) -> Floats:
        return np.pad(own, [(0, 0), (0, slots - own.shape[1])], constant_values=1)

    priors, found = effects.priors, effects.found
    return (
        priors._replace(
            sizes=by_term(priors.sizes), variances=by_term(priors.variances, np.nan), years=by_slot(priors.years)
        ),
        found._replace(
            sizes=by_term(found.sizes),
            years=by_slot(found.years),
            evidence=by_term(found.evidence),
            information=by_term(found.information),
        ),
    )
