"""What a pool's series know together, as a prior for each of them.

Terms that differ from series to series, such as a price, are fitted to each and then averaged, as random effects.
Terms of the date are fitted to the pool's total, whose own noise shows how far its series share their shocks.
"""

from dataclasses import replace

import numpy as np

from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.compose.effects import tasks
from fastes.compose.effects.design import Laid, Terms
from fastes.compose.effects.layout import NUMBER, Estimates, Priors
from fastes.compose.effects.occasions import FAMILIES
from fastes.compose.effects.terms import NUMBER_SPREAD

UNLIKE = 0.4  # The spread of a term among a pool's series, before any evidence, as a share of its spread among pools.
PRIOR_SERIES = 3.0  # The weight of that beside the pool's own series.
ROUNDS = 4
TRUST = 0.5  # See `Priors`. What many series did at once is more likely a season than what one did.


def pool_priors(terms: Terms, n_jobs: int | None) -> Priors:
    past, values, pools, count = terms.past, terms.panel.values, terms.pools, len(terms.names)
    own = past.without_dates()
    found = tasks.estimate_all(values, own, tasks.no_priors(own, pools.max() + 1), n_jobs)
    priors, sizes = tasks.no_priors(past, pools.max() + 1), np.zeros_like(found.sizes)
    units = np.ones(len(priors.sizes))
    units[pools] = past.series["unit"]

    if count:
        spreads = np.full((len(units), 1, count), NUMBER_SPREAD) * units[:, None, None]
        shared = _random_effects(found.evidence[:, None, :count], found.hessians[:, None], pools, spreads)
        priors.sizes[:, :count], priors.variances[:, :count], sizes[:, :count] = (each[:, 0] for each in shared)
    if len(places := count + np.flatnonzero(~past.terms["by_date"])):
        spreads = (FAMILIES["spread"][past.terms["family"][places - count]] * units[:, None])[..., None]
        shared = _random_effects(
            found.evidence[:, places, None], found.information[:, places, None, None], pools, spreads
        )
        priors.sizes[:, places], priors.variances[:, places], sizes[:, places] = (each[..., 0] for each in shared)

    together = _fit_totals(terms, own, found._replace(sizes=sizes), n_jobs)
    places = count + np.flatnonzero(past.terms["by_date"])
    priors.sizes[:, places] = together.sizes[:, places - count]
    families = FAMILIES.copy()
    families["spread"] *= UNLIKE
    return Priors(priors.sizes, priors.variances, together.years, families, 0.0)


def _random_effects(
    evidence: Floats, information: Floats, pools: Ints, spreads: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each pool's mean sizes, their variance among its series, and each series' own.

    The axes are the series or the pool, then blocks of terms that are independent of each other, then the terms.
    """
    order, size = np.argsort(pools, kind="stable"), evidence.shape[-1]
    starts, identity = offsets_of(np.bincount(pools))[:-1], np.eye(size)

    def total(values: Floats) -> Floats:
        return np.add.reduceat(values[order], starts)

    def times(matrices: Floats, vectors: Floats) -> Floats:
        return np.einsum("...jk,...k->...j", matrices, vectors)

    def inverse(matrices: Floats) -> Floats:
        return 1 / matrices if size == 1 else np.linalg.inv(matrices).astype(float, copy=False)

    variances = expected = (UNLIKE * spreads) ** 2
    for _ in range(ROUNDS):
        precisions = 1 / variances[pools]
        covariances = inverse(information + precisions[..., None] * identity)
        gains = precisions[..., None] * covariances  # Of a series' evidence, towards its pool's mean.
        known = total(gains @ information) + identity / spreads[..., None] ** 2
        means = times(inverse(known), total(times(gains, evidence)))
        own = times(covariances, evidence + precisions * means[pools])
        measured = 1 - np.diagonal(gains, axis1=-2, axis2=-1)  # The share of each size that its own data decided.
        variances = (total((own - means[pools]) ** 2) + PRIOR_SERIES * expected / 4) / (
            total(measured) + PRIOR_SERIES / 4
        )
    return means, variances, own


def _fit_totals(terms: Terms, own: Laid, found: Estimates, n_jobs: int | None) -> Estimates:
    """The terms of the date, and the year, of each pool's total. Series count by how little noise they have."""
    series, pools = terms.past.series, terms.pools
    firsts, lasts = np.full(pools.max() + 1, np.iinfo(np.int64).max), np.zeros(pools.max() + 1, np.int64)
    np.minimum.at(firsts, pools, series["date"])
    np.maximum.at(lasts, pools, series["date"] + terms.panel.lengths)
    offsets, longest = offsets_of(lasts - firsts), np.empty_like(firsts)
    by_length = np.argsort(terms.panel.lengths * (series["memory"] > 0), kind="stable")
    longest[pools[by_length]] = by_length
    # A young series' mean holds its season, which would blunt the pool's.
    maturity = np.minimum(terms.panel.lengths / np.maximum(terms.panel.lengths[longest][pools], 1) * 2, 1) ** 2
    places = offsets[pools] + series["date"] - firsts[pools]
    totals, exposures = tasks.sum_pools(terms.panel.values, own, found, maturity, places, offsets[-1], n_jobs)

    summed = series[longest]
    summed["begin"], summed["end"], summed["date"], summed["shift"], summed["prior"] = (
        offsets[:-1],
        offsets[1:],
        firsts,
        0,
        0,
    )
    by_date = terms.past.terms.copy()
    by_date["last"] = np.where(by_date["by_date"], by_date["last"], by_date["first"])
    laid = replace(terms.past, series=summed, numbers=np.zeros((len(summed), 0), NUMBER), columns=[], terms=by_date)
    trust = TRUST * (len(firsts) < len(pools))
    return tasks.estimate_all(totals, laid, tasks.no_priors(laid, 1)._replace(trust=trust), n_jobs, exposures)
