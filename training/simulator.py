"""Made-up demand, and made-up events to lay over any series: what happens too seldom for a corpus to teach.

A series is a level, a season and a way of selling, each drawn by itself, so their combinations go far beyond the list.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from fastes.base.arrays import Floats

Event: TypeAlias = tuple[Callable[[Floats, Generator], None], float, float]  # With its least and greatest age.


def between(random: Generator, low: float, high: float) -> float:
    """Evenly in logs."""
    return float(low * (high / low) ** random.random())


def one_of(random: Generator, *choices: float) -> float:
    return choices[random.integers(len(choices))]


def demand(length: int, periods: Sequence[int], random: Generator) -> Floats:
    mean = _level(length, random) * _season(length, periods[0], random)
    for period in periods[1:]:  # The week of hourly data changes day by day.
        days = _season(length // periods[0] + 1, period // periods[0], random) ** one_of(random, 0, 0.2, 1)
        mean *= days.repeat(periods[0])[:length]
    return SELLING[random.integers(len(SELLING))](mean, random).astype(float)


def smooth_demand(length: int, period: int, random: Generator) -> Floats:
    """A clean season whose size and level drift slowly, as in temperatures, loads and large sums."""
    time, noise = np.arange(length), between(random, 0.002, 0.1)
    turns = [2 * np.pi * (k * time / period + random.random()) for k in (1, 2, 3)]
    wave = np.cos(turns[0]) + random.uniform(0, 0.5) * np.cos(turns[1]) + random.uniform(0, 0.3) * np.cos(turns[2])
    places = np.arange(0, length + 4 * period, period * between(random, 1, 4))
    walks = random.normal(0, noise * between(random, 0.2, 3), (2, len(places))).cumsum(axis=1)
    level, size = (np.interp(time, places, walk) for walk in walks)
    logs = level + between(random, 0.05, 0.6) * np.exp(np.tanh(size)) * wave + random.normal(0, noise / 3, length)
    return between(random, 10, 5000) * np.exp(logs)


def steady_demand(length: int, period: int, random: Generator) -> Floats:
    """With little noise, around a level that stands still or moves in a straight line."""
    growth = one_of(random, 1, between(random, 0.5, 3)) if period > 4 else 1  # Short real trends seldom have slips.
    mean = _season(length, period, random) * np.linspace(1, growth, length)
    return between(random, 20, 5000) * mean * random.lognormal(0, between(random, 0.01, 0.15), length)


def sparse_demand(length: int, random: Generator) -> tuple[Floats, float]:
    """At a rate that never changes, so that a lull or a run of sales is only chance. Also that rate."""
    chance, size, kind = between(random, 16 / min(length, 730), 0.6), between(random, 1, 40), random.integers(4)
    sizes = np.ceil(size * (random.exponential(1, 2000) if kind == 2 else random.lognormal(0, random.random(), 2000)))
    if kind < 2:
        return random.poisson(chance, length) * 1.0, chance
    return (random.random(length) < chance) * random.choice(sizes, length), chance * sizes.mean()


def waking_demand(length: int, horizon: int, random: Generator) -> Floats:
    """A slow mover that begins to sell at most steps, a little before the horizon."""
    sales, rate = sparse_demand(length + horizon, random)
    awake = horizon + int(between(random, 5, 60))
    sales[-awake:] = random.poisson(max(rate * between(random, 3, 30), 1.5), awake)
    return sales


def ended_demand(length: int, period: int, random: Generator) -> tuple[Floats, float]:
    """It sold at most steps, and then no more. Also the rate that its small chance of a return is worth."""
    sales, life = _counts(_season(length, period, random), random, high=200), int(length * random.uniform(0.2, 0.7))
    sales[life:] = 0
    return sales, 0.002 * (sales[:life].mean() + 1)


def balance(length: int, random: Generator) -> Floats:
    """Nothing but noise, around zero or near it."""
    return random.normal(one_of(random, 0, random.normal()), 1, length)


def _level(length: int, random: Generator) -> Floats:
    """Around 1. Most stand still; the others wander, grow, fade or run through a life cycle."""
    time, kind = np.linspace(0, 1, length), random.random()
    if kind < 0.62:
        return np.ones(length)
    if kind < 0.76:
        return np.exp(random.normal(0, between(random, 0.05, 0.8) / length**0.5, length).cumsum())
    if kind < 0.86:
        return np.exp(random.normal(0.1, 0.5) * time)
    if kind < 0.95:
        return 1 + random.uniform(-0.8, 2.5) * time
    return np.exp(-(((time - random.uniform(0.2, 1.2)) / random.uniform(0.25, 0.7)) ** 2))


def _season(length: int, period: int, random: Generator) -> Floats:
    phases, kind = (np.arange(period) + random.integers(period)) % period, random.random()
    if period == 1 or kind < 0.3:
        return np.ones(length)
    if kind < 0.85:
        wave = np.cos(2 * np.pi * phases / period) + random.normal(0, one_of(random, 0, 0.3, 1), period)
        return np.resize(np.exp(between(random, 0.05, 0.9) * wave), length)
    rest = one_of(random, 0, 0, random.uniform(0.05, 0.6))  # A sharp season, or closed days.
    return np.resize(np.where(phases < random.integers(1, period), 1, rest), length)


def _counts(mean: Floats, random: Generator, low: float = 2, high: float = 5000) -> Floats:
    shape = between(random, 0.02, 0.45) ** -2
    return random.poisson(between(random, low, high) * mean * random.gamma(shape, 1 / shape, len(mean))) * 1.0


def _slow(mean: Floats, random: Generator) -> Floats:
    return _counts(mean**0.3, random, 15 / max(len(mean), 30), 0.8)


def _lumpy(mean: Floats, random: Generator) -> Floats:
    size, count = between(random, 1, 60), len(mean)
    sizes = (
        random.lognormal(0, random.uniform(0.1, 1.1), count) if random.random() < 0.5 else random.exponential(1, count)
    )
    chance = between(random, 15 / max(count, 30), 0.7) * mean ** one_of(random, 0, 0, 0.5)
    return (random.random(count) < chance) * np.ceil(size * sizes)


def _cycle(mean: Floats, random: Generator) -> Floats:
    """Orders every so many steps. Some are skipped or late, and a little may sell in between."""
    cycle = int(between(random, 2, min(max(len(mean) // 8, 3), 36)))
    places = np.arange(random.integers(cycle), len(mean) - 1, cycle)
    places = places + (random.random(len(places)) < one_of(random, 0, 0, 0, 0.2))
    pattern = np.full(len(mean), one_of(random, 0, 0, 0, 0.05))
    pattern[places] = random.random(len(places)) > one_of(random, 0, 0.05, 0.2)
    return _counts(pattern * mean ** one_of(random, 0, 1), random, 20)


def _promoted(mean: Floats, random: Generator) -> Floats:
    """Nothing announces the promotions."""
    lifts = between(random, 1.6, 8) * random.lognormal(0, one_of(random, 0, 0.3), len(mean))
    return _counts(mean * np.where(random.random(len(mean)) < random.uniform(0.04, 0.3), lifts, 1), random, 10)


def _net(mean: Floats, random: Generator) -> Floats:
    """A balance, which may lie around zero."""
    noise = random.standard_t(one_of(random, 5, 100, 100), len(mean)) * between(random, 0.05, 3)
    return mean - mean.mean() + one_of(random, 0, 0, random.normal()) + noise


def _precise(mean: Floats, random: Generator) -> Floats:
    """Next to no noise, as in prices, subscriptions and textbook examples."""
    count, noise = len(mean), between(random, 1e-4, 0.05)
    line = 1 + one_of(random, 0, random.uniform(-0.6, 3)) * np.linspace(0, 1, count)
    errors = random.normal(0, noise, count)
    signal = mean * line if random.random() < 0.5 else mean + line
    return signal + errors + one_of(random, 0, 0, 0.1, 1) * (errors.cumsum() - errors)


SELLING = _counts, _counts, _counts, _counts, _slow, _lumpy, _cycle, _promoted, _net, _net, _precise, _precise


def with_event(y: Floats, origin: int, events: Sequence[Event], random: Generator) -> Floats:
    """A copy of a series with one event. It may end in the forecast's horizon, but it starts before the origin."""
    factors = np.ones(len(y))
    event, soonest, furthest = events[random.integers(len(events))]
    event(factors[max(origin - int(between(random, soonest, furthest)), 1) :], random)
    if event is _launch:
        factors[: np.argmax(factors != 1)] = 0
    known = y[np.isfinite(y)]
    if (known >= 0).all() and (known % 1 == 0).all() and known.mean() < 30:  # Small counts stay counts.
        counts = np.nan_to_num(y).astype(np.int64)
        scaled = random.binomial(counts, np.minimum(factors, 1)) + random.poisson(counts * np.maximum(factors - 1, 0))
        return np.where(np.isnan(y), np.nan, scaled)
    return y * factors


def with_gaps(past: Floats, random: Generator) -> Floats:
    """A copy that lacks a stretch of each cycle, as where an off-season or a stock-out is left out."""
    cycle = between(random, 6, 200)
    phases = (np.arange(len(past)) / cycle + random.random()) % 1
    return np.where(phases < random.uniform(0.15, 0.8), np.nan, past)


def without_growth(past: Floats, coming: Floats, random: Generator) -> Floats:
    """The coming values less about the history's slope. Collections of short series favour those that kept growing."""
    known = past[np.isfinite(past)]
    if not (known > 0).all():
        return coming
    slope = random.uniform(0.5, 1.5) * (known[-1] - known[0]) / len(past)
    return np.maximum(coming - slope * np.arange(1, len(coming) + 1), 0)


def _step(factors: Floats, random: Generator) -> None:
    factors[:] = np.exp(one_of(random, -1, 1) * between(random, 0.25, 3))


def _shock(factors: Floats, random: Generator) -> None:
    """A holiday, a stock-out, a lockdown or a rush, after which all is as before."""
    length = int(between(random, 1, 7))
    depth = one_of(random, 0, random.uniform(0, 0.6), between(random, 1.5, 10))
    factors[:length] = (depth + (1 - depth) * np.linspace(0, one_of(random, 0, 0.7), length))[: len(factors)]


def _slip(factors: Floats, random: Generator) -> None:
    """A period that is not over, or a slip of the keys."""
    factors[:1] = one_of(random, random.uniform(0, 0.6), between(random, 1.3, 6))


def _part_filled(factors: Floats, random: Generator) -> None:
    factors[:1] = random.uniform(0.05, 0.5)


def _holiday(factors: Floats, random: Generator) -> None:
    factors[:2] = one_of(random, 0, random.uniform(0, 0.5), between(random, 2, 15))


def _launch(factors: Floats, random: Generator) -> None:
    """A slow start or a large first order."""
    factors[:] = 1 + one_of(random, -0.8, 2, 5) * np.exp(-np.arange(len(factors)) / one_of(random, 0.4, 0.4, 3))


def _death(factors: Floats, random: Generator) -> None:
    factors[:] = np.clip(1 - np.arange(1, len(factors) + 1) / one_of(random, 1, 1, 5, 15), 0, 1)


# A change that has only just come is more often a shock than a step.
IN_STEADY_DEMAND = (
    *[(_slip, 1, 2), (_holiday, 2, 3)] * 3,
    *[(_part_filled, 1, 2)] * 2,
    (_holiday, 2, 6),
    (_step, 4, 60),
    (_step, 6, 100),
    (_step, 3, 9),
)
EVENTS = (
    (_step, 2.5, 120),
    (_step, 3, 30),
    (_step, 5, 40),
    (_step, 3, 9),
    (_step, 8, 100),
    (_slip, 1, 2),
    (_slip, 1, 2),
    (_slip, 1, 12),
    (_holiday, 2, 3.5),
    (_shock, 1, 6),
    (_shock, 3, 100),
    (_launch, 2, 120),
    (_death, 6, 150),
)
