"""What a pool's series know together, as a prior for each of them.

Terms that differ from series to series, such as a price, are fitted to each and then averaged, as random effects.
Terms of the date are fitted to the pool's total, whose own noise shows how far its series share their shocks.
"""

from dataclasses import dataclass
from functools import reduce
from operator import attrgetter, getitem
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.base.parts import InMemory, Parts, only
from fastes.data.panel import Panel
from fastes.effects import tasks
from fastes.effects.dense import NUMBER_SPREAD
from fastes.effects.drivers import Drivers
from fastes.effects.families import FAMILIES
from fastes.effects.layout import Estimates, Priors
from fastes.effects.occasions import Term
from fastes.effects.placing import Axes, PoolIndex, place_in_pools
from fastes.effects.terms import RegressorSums, Surveyed, Terms

UNLIKE = 0.4  # The spread of a term among a pool's series, before any evidence, as a share of its spread among pools.
PRIOR_SERIES = 0.75  # The weight of that beside the pool's own series.
ROUNDS = 4
TRUST = 0.5  # See `Priors`. What many series did at once is more likely a season than what one did.


class Shared(NamedTuple):
    """A kind of term as random effects. The axes are the pool, blocks of terms that move together, and the terms."""

    means: Floats
    variances: Floats  # Among the pool's series.
    assumed: Floats  # The variances under which the means were found.


@dataclass(frozen=True)
class PoolSummary:
    """All that pools learn from their series, wherever those lie."""

    axes: Axes
    index: PoolIndex
    regressors: RegressorSums
    sparse: list[Term]
    shared: list[Shared]  # For each of `_blocks`.
    totals: Floats  # The pools' totals end to end, and their exposures.


@dataclass(frozen=True)
class PoolFacts:
    """What a panel cannot tell of its table's pools. The defaults suit a panel that is the whole table."""

    has_several: bool = False  # Whether some pool elsewhere has several series.
    summary: PoolSummary | None = None  # None if the panel holds each of its pools whole.


WHOLE_TABLE = PoolFacts()


def summarise_pools(panels: Parts[Panel], drivers: Drivers, period: int | None) -> PoolFacts:
    if panels.splits_pools:
        return PoolFacts(summary=_summarise(panels, drivers, period, n_jobs=1)[0])
    return PoolFacts(has_several=panels.any(_has_several, drivers, period))


def pooled_terms(
    panel: Panel, drivers: Drivers, period: int | None, facts: PoolFacts, n_jobs: int | None
) -> tuple[Terms, Priors]:
    if (summary := facts.summary) is None:
        summary, found = _summarise(InMemory([panel]), drivers, period, n_jobs)
        terms = only(found)
    else:
        surveyed = Surveyed.of(place_in_pools(panel, drivers, period, summary.axes), summary.index)
        terms = Terms.of(surveyed, summary.regressors).widened(summary.sparse)
    return terms, _priors(terms, summary, TRUST * (facts.has_several or summary.index.has_several), n_jobs)


def _has_several(panel: Panel, drivers: Drivers, period: int | None) -> bool:
    return PoolIndex.of(place_in_pools(panel, drivers, period, Axes.of(panel, drivers))).has_several


def _summarise(
    panels: Parts[Panel], drivers: Drivers, period: int | None, n_jobs: int | None
) -> tuple[PoolSummary, Parts[Terms]]:
    axes = Axes.join(panels.gather(Axes.of, drivers))
    placed = panels.map(place_in_pools, drivers, period, axes)
    index = PoolIndex.join(placed.gather(PoolIndex.of))
    surveyed = placed.map(Surveyed.of, index)
    regressors = RegressorSums.join(surveyed.gather(Surveyed.sums)) if drivers.regressors else RegressorSums([], {})
    terms = surveyed.map(Terms.of, regressors)
    sparse = sorted(set().union(*terms.gather(attrgetter("sparse"))))
    terms = terms.map(Terms.widened, sparse)

    alone = terms.map(_fit_alone, n_jobs)
    count = len(regressors.numbers)
    blocks, units = _blocks(count, sparse), index.longest["unit"][:, None, None]
    evidence = alone.map(_evidence).keep() if blocks else InMemory([])
    shared = [_share(evidence.map(getitem, kind), spreads * units) for kind, (_, spreads) in enumerate(blocks)]
    totals = reduce(np.add, alone.gather(_sum_pools, index, shared, n_jobs))
    return PoolSummary(axes, index, regressors, sparse, shared, totals), terms


def _priors(terms: Terms, summary: PoolSummary, trust: float, n_jobs: int | None) -> Priors:
    past, count = terms.past, len(terms.names)
    priors = tasks.no_priors(past, len(summary.index.keys))
    for (places, _), shared in zip(_blocks(count, terms.sparse), summary.shared, strict=True):
        priors.sizes[:, places], priors.variances[:, places] = shared.means, shared.variances

    # A total is fitted as its longest series is.
    (firsts, lasts), summed = summary.index.spans, summary.index.longest.copy()
    offsets = offsets_of(lasts - firsts)
    summed["begin"], summed["end"], summed["date"] = offsets[:-1], offsets[1:], firsts
    summed["shift"] = summed["prior"] = 0
    laid, (totals, exposures) = past.dates_for(summed), summary.totals
    together = tasks.estimate_all(totals, laid, tasks.no_priors(laid, 1)._replace(trust=trust), n_jobs, exposures)

    by_date = np.flatnonzero(past.terms["by_date"])
    priors.sizes[:, count + by_date] = together.sizes[:, by_date]
    families = FAMILIES.copy()
    families["spread"] *= UNLIKE
    return priors._replace(years=together.years, families=families)


def _blocks(count: int, sparse: list[Term]) -> list[tuple[Ints, Floats]]:
    """The places and spreads of the terms that differ by series: the numbers in one block, and others each alone."""
    blocks = [(np.arange(count)[None], np.full((1, count), NUMBER_SPREAD))] if count else []
    if own := [place for place, term in enumerate(sparse) if not term.by_date]:
        spreads = FAMILIES["spread"][[sparse[place].family for place in own]]
        blocks.append((count + np.array(own)[:, None], spreads[:, None]))
    return blocks


class Alone(NamedTuple):
    """Each series fitted by itself, without the terms of the date."""

    terms: Terms
    found: Estimates


def _fit_alone(terms: Terms, n_jobs: int | None) -> Alone:
    own = terms.past.without_dates()
    priors = tasks.no_priors(own, len(terms.pool_dates()[0]))
    return Alone(terms, tasks.estimate_all(terms.panel.values, own, priors, n_jobs))


class Evidence(NamedTuple):
    """Of one kind of term, by series, block and term. A series with no information adds exact zeros to every sum."""

    scores: Floats
    information: Floats
    pools: Ints


class Posterior:
    """Of each series' sizes, if they vary within their pools by these variances."""

    def __init__(self, evidence: Evidence, variances: Floats) -> None:
        (self.scores, self.information, self.pools), self.count = evidence, len(variances)
        self.precisions = 1 / variances[self.pools][..., None]
        self.covariances = _inverse(self.information + self.precisions * np.eye(variances.shape[-1]))

    def towards_means(self) -> tuple[Floats, Floats]:
        """By pool: the information on its means, and their score."""
        gains = self.precisions * self.covariances
        return self._by_pool(gains @ self.information), self._by_pool(_times(gains, self.scores))

    def towards_variances(self, means: Floats) -> tuple[Floats, Floats]:
        """By pool: its series' squared departures, and the shares of their sizes that their own data decided."""
        measured = (self.covariances * self.information).sum(axis=-1)
        return self._by_pool(self.departures(means) ** 2), self._by_pool(measured)

    def departures(self, means: Floats) -> Floats:
        """Of each series' sizes from its pool's means."""
        return _times(self.covariances, self.scores - _times(self.information, means[self.pools]))

    def _by_pool(self, values: Floats) -> Floats:
        width = values[0].size
        places = self.pools[:, None] * width + np.arange(width)
        sums = np.bincount(places.ravel(), values.ravel(), self.count * width).astype(float)
        return sums.reshape(-1, *values.shape[1:])


def _evidence(alone: Alone) -> list[Evidence]:
    """For each of `_blocks`."""
    (terms, found), kinds = alone, []
    for places, _ in _blocks(len(terms.names), terms.sparse):
        are_numbers = places[0, 0] < len(terms.names)
        information = found.hessians[:, None] if are_numbers else found.information[:, places, None]
        kinds.append(Evidence(found.evidence[:, places], information, terms.pools))
    return kinds


def _share(evidence: Parts[Evidence], spreads: Floats) -> Shared:
    """Estimate each pool's means and variances in turn."""
    variances = expected = (UNLIKE * spreads) ** 2
    for _ in range(ROUNDS):
        assumed, posteriors = variances, evidence.map(Posterior, variances)
        information, scores = _add(posteriors.gather(Posterior.towards_means))
        means = _times(_inverse(information + np.eye(spreads.shape[-1]) / spreads[..., None] ** 2), scores)
        squares, measured = _add(posteriors.gather(Posterior.towards_variances, means))
        variances = (squares + PRIOR_SERIES * expected) / (measured + PRIOR_SERIES)
    return Shared(means, variances, assumed)


def _sum_pools(alone: Alone, index: PoolIndex, shared: list[Shared], n_jobs: int | None) -> Floats:
    """The pools' totals and exposures. Series count by how little noise they have."""
    (terms, found), sizes = alone, np.zeros_like(alone.found.sizes)
    blocks, pools = _blocks(len(terms.names), terms.sparse), terms.pools
    for (places, _), evidence, kind in zip(blocks, _evidence(alone), shared, strict=True):
        sizes[:, places] = kind.means[pools] + Posterior(evidence, kind.assumed).departures(kind.means)

    firsts, lasts = index.spans
    offsets, longest = offsets_of(lasts - firsts), index.longest["end"] - index.longest["begin"]
    # A young series' mean holds its season, which would blunt the pool's.
    maturities = np.minimum(2 * terms.panel.lengths / np.maximum(longest[pools], 1), 1) ** 2
    starts = offsets[pools] + terms.past.series["date"] - firsts[pools]
    own, found = terms.past.without_dates(), found._replace(sizes=sizes)
    return tasks.sum_pools(terms.panel.values, own, found, maturities, starts, offsets[-1], n_jobs)


def _add(parts: list[tuple[Floats, Floats]]) -> list[Floats]:
    return [reduce(np.add, each) for each in zip(*parts, strict=True)]


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...jk,...k->...j", matrices, vectors)


def _inverse(matrices: Floats) -> Floats:
    return 1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices).astype(float, copy=False)
