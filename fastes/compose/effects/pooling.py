"""What a pool's series know together, as a prior for each of them.

Terms that differ from series to series, such as a price, are fitted to each and then averaged, as random effects.
Terms of the date are fitted to the pool's total, whose own noise shows how far its series share their shocks.
"""

from functools import partial, reduce

import numpy as np

from fastes.base.arrays import Floats, Ints, Records, offsets_of
from fastes.compose.effects import tasks
from fastes.compose.effects.dense import NUMBER_SPREAD
from fastes.compose.effects.families import FAMILIES
from fastes.compose.effects.laid import Laid
from fastes.compose.effects.layout import Estimates, Priors
from fastes.compose.effects.terms import Terms
from fastes.data import whole

UNLIKE = 0.4  # The spread of a term among a pool's series, before any evidence, as a share of its spread among pools.
PRIOR_SERIES = 0.75  # The weight of that beside the pool's own series.
ROUNDS = 4
TRUST = 0.5  # See `Priors`. What many series did at once is more likely a season than what one did.


def pool_priors(terms: Terms, n_jobs: int | None) -> Priors:
    past, count, pool_count = terms.past, len(terms.names), len(terms.pool_dates()[0])
    own = past.without_dates()
    alone = tasks.estimate_all(terms.panel.values, own, tasks.no_priors(own, pool_count), n_jobs)
    priors, units = tasks.no_priors(past, pool_count), np.ones((pool_count, 1, 1))
    units[terms.pools, 0, 0] = past.series["unit"]  # A pool's series share one, and no other is over 1.
    sizes = np.zeros_like(alone.sizes)

    def share(blocks: Ints, information: Floats, spreads: Floats) -> None:
        """`blocks` has a row of terms for each group of them that move together."""
        shared = whole.together(_random_effects, alone.evidence[:, blocks], information, terms.pools, spreads, units)
        priors.sizes[:, blocks], priors.variances[:, blocks], sizes[:, blocks] = shared

    if count:
        share(np.arange(count)[None], alone.hessians[:, None], np.full((1, count), NUMBER_SPREAD))
    if len(sparse := np.flatnonzero(~past.terms["by_date"])):
        spreads = FAMILIES["spread"][past.terms["family"][sparse], None]
        share(count + sparse[:, None], alone.information[:, count + sparse, None, None], spreads)

    together = _fit_totals(terms, own, alone._replace(sizes=sizes), n_jobs)
    by_date = np.flatnonzero(past.terms["by_date"])
    priors.sizes[:, count + by_date] = together.sizes[:, by_date]
    families = FAMILIES.copy()
    families["spread"] *= UNLIKE
    return priors._replace(years=together.years, families=families)


def _random_effects(
    evidence: Floats, information: Floats, pools: Ints, spreads: Floats, units: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each pool's mean sizes, their variance among its series, and each series' own.

    The axes are the series or the pool, then blocks of terms that are independent of each other, then the terms.
    A series with no information adds exact zeros to every sum, so that it changes no bit of the others.
    """
    size = evidence.shape[-1]
    identity, spreads = np.eye(size), spreads * whole.over_pools("units", units, np.minimum)

    def total(values: Floats) -> Floats:
        """By pool, in the series' order."""
        width = values[0].size
        places = pools[:, None] * width + np.arange(width)
        sums = np.bincount(places.ravel(), values.ravel(), len(units) * width).astype(float)
        return whole.over_pools("evidence", sums.reshape(-1, *values.shape[1:]))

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
        departures = times(covariances, evidence - times(information, means[pools]))
        measured = (covariances * information).sum(axis=-1)  # The share of each size that its own data decided.
        variances = (total(departures**2) + PRIOR_SERIES * expected) / (total(measured) + PRIOR_SERIES)
    return means, variances, means[pools] + departures


def _fit_totals(terms: Terms, own: Laid, found: Estimates, n_jobs: int | None) -> Estimates:
    """The terms of the date, and the year, of each pool's total. Series count by how little noise they have."""
    series, pools, lengths = terms.past.series, terms.pools, terms.panel.lengths
    firsts, lasts = terms.pool_dates()
    offsets = offsets_of(lasts - firsts)
    summed = whole.ask_pools("longest series", partial(_longest, series, pools, len(firsts)), _longest_of_all).copy()
    # A young series' mean holds its season, which would blunt the pool's.
    maturities = np.minimum(2 * lengths / np.maximum((summed["end"] - summed["begin"])[pools], 1), 1) ** 2
    places = offsets[pools] + series["date"] - firsts[pools]
    sums = partial(tasks.sum_pools, terms.panel.values, own, found, maturities, places, offsets[-1], n_jobs)
    totals, exposures = whole.ask_pools("totals", sums, partial(reduce, np.add))

    # A total is fitted as its longest series is.
    summed["begin"], summed["end"], summed["date"] = offsets[:-1], offsets[1:], firsts
    summed["shift"] = summed["prior"] = 0
    laid = terms.past.dates_for(summed)
    priors = tasks.no_priors(laid, 1)._replace(trust=TRUST * bool(terms.company and terms.company.is_any))
    return tasks.estimate_all(totals, laid, priors, n_jobs, exposures)


def _longest(series: Records, pools: Ints, count: int) -> Records:
    """Each pool's longest series, of those that learn if any does. A pool with none here gets a period of 0."""
    by_length = np.lexsort(((series["end"] - series["begin"]) * (series["memory"] > 0), series["period"] > 0))
    longest = np.zeros(count, series.dtype)
    longest[pools[by_length]] = series[by_length]
    return longest


def _longest_of_all(shares: list[Records]) -> Records:
    count = len(shares[0])
    return _longest(np.concatenate(shares), np.tile(np.arange(count), len(shares)), count)
