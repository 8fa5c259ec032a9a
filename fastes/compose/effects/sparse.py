"""Fit the sparse terms of one series, each in turn, from what was seen and expected on its rows.

Counts here are divided by the dispersion, so that they vary as Poisson counts do.
"""

from typing import NamedTuple

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.compose.effects.layout import NO_COLUMN, Design
from fastes.compose.effects.workspace import Noise, Workspace
from fastes.jit.compiling import shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least, root

STANDS_OUT = 9.0  # A term whose square exceeds this many variances is no ordinary member of its family.
WILD = 2.5  # Standard deviations. A robust term takes no more notice of a row than of one so far out.
PRIOR_TERMS = 2.0  # The weight of a family's spread beside the evidence of its terms.
LEAST_SPREAD = 1e-3
ADRIFT = 4.0  # Variances by which the square of the usual category's error must show before the level is moved to it.


class Sizes(NamedTuple):
    """One series' part of `Priors` and `Estimates`, by sparse term."""

    centres: Floats
    variances: Floats
    sizes: Floats
    evidence: Floats
    information: Floats


@shared
def move_term(space: Workspace, rows: Ints, place: Record, move: float) -> None:
    factor, origin = exp(move), place["origin"]
    for row in rows[place["first"] : place["last"]]:
        space.exposure[row - origin] *= factor
        space.mean[row - origin] *= factor


@shared
def count_term(
    space: Workspace, rows: Ints, place: Record, noise: Noise, robust: bool, size: float
) -> tuple[float, float]:
    """What was seen and expected on its rows. Neighbouring rows count for less, as their errors run together."""
    own, origin = rows[place["first"] : place["last"]], place["origin"]
    seen, expected, runs, last, per_quiet = 0.0, 0.0, 0, -2, exp(-size) / noise.quiet
    for row in own:
        y, mean = space.y[row - origin], space.mean[row - origin]
        if robust:
            limit = WILD * root(noise.dispersion * mean) + noise.dispersion
            y = least(greatest(y, mean - limit), mean + limit)
        say = least(mean * per_quiet, 1.0) ** 2
        seen, expected = seen + say * y, expected + say * mean
        runs, last = runs + (row != last + 1), row
    dispersion = noise.dispersion * least(len(own) / runs, (1 + noise.correlation) / (1 - noise.correlation))
    return seen / dispersion, expected / dispersion


@shared
def anchor_column(space: Workspace, n: int, design: Design, first: int, noise: Noise) -> float:
    """Scale the means to fit the usual category of the column whose terms start at `first`, and return its count.

    The other categories are measured against that one. Left to the level, it would be reached only over many rounds.
    """
    seen = expected = 0.0
    for t in range(n):
        seen, expected = seen + space.y[t], expected + space.mean[t]
    for k in range(first, len(design.terms)):
        if design.terms[k]["column"] != design.terms[first]["column"]:
            break
        place = space.places[k]
        for row in design.rows[place["first"] : place["last"]]:
            seen, expected = seen - space.y[row - place["origin"]], expected - space.mean[row - place["origin"]]
    seen, expected = greatest(seen, 0.0) / noise.dispersion, greatest(expected, 0.0) / noise.dispersion
    surprise = surprise_of(seen, expected) * (1 - noise.correlation) / (1 + noise.correlation)
    if surprise > ADRIFT and expected > 1:
        factor = 1 + (seen / expected - 1) * (1 - ADRIFT / surprise)
        for t in range(n):
            space.mean[t] *= factor
    return greatest(expected, 1e-9)


@shared
def surprise_of(seen: float, expected: float) -> float:
    """The squared error, on a scale where Poisson noise has a variance of 1."""
    return 4 * (root(seen) - root(expected)) ** 2


@shared
def information_in(seen: float, expected: float) -> float:
    """About the log of their ratio, which is their difference over this. With few counts, that stays finite."""
    if least(seen, expected) < 2 or abs(seen - expected) < 1e-6 * expected:
        return (seen + expected) / 2
    return (seen - expected) / log(seen / expected)


@shared
def judge_term(seen: float, expected: float, variance: float, prior: float, spread: Record) -> float:
    """The variance to shrink a term by: its own if it stands out. Otherwise it counts towards its family's."""
    surprise = surprise_of(seen, expected)
    if surprise > STANDS_OUT * (1 + variance * expected):
        return surprise / expected
    weight = 1 / (prior + 1 / expected) ** 2
    spread["excess"] += weight * (least(surprise, (seen - expected) ** 2 / expected) - 1) / expected
    spread["weight"] += weight
    return variance


@shared
def step_terms(
    space: Workspace, n: int, design: Design, families: Records, noise: Noise, unit: float, own: Sizes
) -> None:
    """Move each term to its posterior mean, then learn from them all how large each family's terms are."""
    for family in range(len(families)):
        prior, spread = (families[family]["spread"] * unit) ** 2, space.spreads[family]
        spread["excess"], spread["weight"] = PRIOR_TERMS / prior, PRIOR_TERMS / (prior * prior)

    anchored, usual = NO_COLUMN, 0.0
    for k in range(len(design.terms)):
        term, place, centre = design.terms[k], space.places[k], own.centres[k]
        if place["first"] == place["last"]:
            continue
        if term["column"] != NO_COLUMN and term["column"] != anchored:
            anchored, usual = term["column"], anchor_column(space, n, design, k, noise)
        kind, spread = families[term["family"]], space.spreads[term["family"]]
        seen, expected = count_term(space, design.rows, place, noise, kind["of_month"], own.sizes[k])
        if not expected > 1e-100:
            continue
        expected *= exp(centre - own.sizes[k])  # As if it had the prior's size.

        information = information_in(seen, expected)
        share = 1.0 if term["column"] == NO_COLUMN else usual / (usual + information)  # Both sides have noise.
        own.information[k], own.evidence[k] = share * information, share * (centre * information + seen - expected)

        variance = own.variances[k] if own.variances[k] == own.variances[k] else spread["variance"]
        variance = judge_term(seen, expected, variance, (kind["spread"] * unit) ** 2, spread)
        size = centre + log((seen + 1 / variance) / (expected + 1 / variance))  # The mean under a gamma prior.
        move_term(space, design.rows, place, size - own.sizes[k])
        own.sizes[k] = size

    for spread in space.spreads:
        spread["variance"] = greatest(spread["excess"] / spread["weight"], (LEAST_SPREAD * unit) ** 2)
