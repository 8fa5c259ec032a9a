"""Fit the sparse terms of one series, each in turn, from what was seen and expected on its rows.

Counts here are divided by the dispersion, so that they vary as Poisson counts do.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.effects.families import ANY_HOLIDAY
from fastes.effects.layout import NO_COLUMN, Design
from fastes.effects.workspace import TINY, Noise, Workspace
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import greatest, least, sqrt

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


@subroutine
def move_term(exposure: Floats, mean: Floats, rows: Ints, place: Record, factor: float) -> None:
    origin = place["origin"]
    for row in rows[place["first"] : place["last"]]:
        t = np.uint64(row - origin)  # Unsigned, it is not checked for counting from the end.
        exposure[t] *= factor
        mean[t] *= factor


@subroutine
def start_term(exposure: Floats, mean: Floats, rows: Ints, place: Record, centre: float) -> None:
    """Measure the runs of a term that has rows, and give it the prior's size."""
    runs, last = 0, -2
    for row in rows[place["first"] : place["last"]]:
        runs, last = runs + (row != last + 1), row
    place["run"], place["prior"], place["factor"] = (place["last"] - place["first"]) / runs, 1.0, 1.0
    if centre:
        place["prior"] = exp(centre)
        move_term(exposure, mean, rows, place, place["prior"])


@inlined
def weigh_row(y: float, mean: float, per_quiet: float, noise: Noise, robust: bool) -> tuple[float, float]:
    """The value that counts, and its weight. Quiet rows count for less."""
    if robust and (y - mean) ** 2 > WILD * WILD * noise.dispersion * mean:  # Most rows are spared the root.
        limit = WILD * sqrt(noise.dispersion * mean) + noise.dispersion
        y = least(greatest(y, mean - limit), mean + limit)
    return y, least(mean * per_quiet, 1.0) ** 2


@subroutine
def count_term(
    values: Floats, means: Floats, rows: Ints, place: Record, noise: Noise, robust: bool, must_recur: bool
) -> tuple[float, float]:
    """What was seen on its rows, less a lone shock, and what was expected at the prior's size.

    Neighbouring rows count for less, as their errors run together. A run of rows is a shock as far as its excess is
    more than all the others' together. Unless the term `must_recur`, its only run is none, and one may show twice the
    others' rate.
    """
    origin, per_quiet = place["origin"], 1 / (place["prior"] * place["factor"] * noise.quiet)
    own, seen, expected = rows[place["first"] : place["last"]], 0.0, 0.0
    for row in own:
        t = np.uint64(row - origin)
        y, say = weigh_row(values[t], means[t], per_quiet, noise, robust)
        seen, expected = seen + say * y, expected + say * means[t]
    expected /= place["factor"]
    dispersion = noise.busy_dispersion if robust else noise.dispersion
    dispersion *= least(place["run"], (1 + noise.correlation) / (1 - noise.correlation))
    dispersion *= 1 + 3 * noise.correlation**8  # Errors that last, as the weather's do, reach the terms nearby too.
    if surprise_of(seen, expected) <= STANDS_OUT * dispersion:
        return seen / dispersion, expected / dispersion

    says, excess, volume, highest, lowest, largest, last = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -2
    for row in own:
        if row != last + 1:
            excess = volume = 0.0
        y, say = weigh_row(values[row - origin], means[row - origin], per_quiet, noise, robust)
        usual = means[row - origin] / place["factor"]
        says, excess, volume, last = says + say, excess + say * (y - usual), volume + say * usual, row
        highest, lowest, largest = greatest(highest, excess), least(lowest, excess), greatest(largest, volume)
    if must_recur or says > 1.5 * place["run"]:
        allowed = 1.0 if must_recur else greatest(2 * largest / (expected - largest + TINY), 1.0)
        others = seen - expected - (highest if seen > expected else lowest)
        seen = least(greatest(expected + (1 + allowed) * others, least(seen, expected)), greatest(seen, expected))
    return seen / dispersion, expected / dispersion


@subroutine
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


@subroutine
def surprise_of(seen: float, expected: float) -> float:
    """The squared error, on a scale where Poisson noise has a variance of 1."""
    return 4 * (sqrt(seen) - sqrt(expected)) ** 2


@subroutine
def information_in(seen: float, expected: float) -> float:
    """About the log of their ratio, which is their difference over this. With few counts, that stays finite."""
    if least(seen, expected) < 2 or abs(seen - expected) < 1e-6 * expected:
        return (seen + expected) / 2
    return (seen - expected) / log(seen / expected)


@subroutine
def judge_term(seen: float, expected: float, variance: float, prior: float, spread: Record) -> float:
    """The variance to shrink a term by: its own if it stands out. Otherwise it counts towards its family's."""
    surprise = surprise_of(seen, expected)
    if surprise > STANDS_OUT * (1 + variance * expected):
        return surprise / expected
    noise = 1 / expected
    weight = 1 / (prior + noise) ** 2
    spread["excess"] += weight * (least(surprise, (seen - expected) ** 2 * noise) - 1) * noise
    spread["weight"] += weight
    return variance


@subroutine
def step_terms(
    space: Workspace, n: int, design: Design, families: Records, noise: Noise, unit: float, is_last: bool, own: Sizes
) -> None:
    """Move each term to its posterior mean, then learn from them all how large each family's terms are.

    Only the last round writes to `own`.
    """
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
        must_recur = kind["of_month"] or term["family"] == ANY_HOLIDAY  # One holiday must not speak for the others.
        seen, expected = count_term(space.y, space.mean, design.rows, place, noise, kind["of_month"], must_recur)
        if not expected > 1e-100:
            continue
        variance = own.variances[k] if own.variances[k] == own.variances[k] else spread["variance"]
        variance = judge_term(seen, expected, variance, (kind["spread"] * unit) ** 2, spread)
        factor = (seen * variance + 1) / (expected * variance + 1)  # The mean under a gamma prior.
        move_term(space.exposure, space.mean, design.rows, place, factor / place["factor"])
        place["factor"] = factor
        if is_last:
            information = information_in(seen, expected)
            share = 1.0 if term["column"] == NO_COLUMN else usual / (usual + information)  # Both sides have noise.
            own.information[k], own.evidence[k] = share * information, share * (centre * information + seen - expected)
            own.sizes[k] = centre + log(factor)

    for spread in space.spreads:
        spread["variance"] = greatest(spread["excess"] / spread["weight"], (LEAST_SPREAD * unit) ** 2)
