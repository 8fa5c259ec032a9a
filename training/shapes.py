"""Made-up events, laid over real series: what demand does too seldom for any corpus to teach."""

import numpy as np

from fastes.base.arrays import Floats


def with_event(y: Floats, origin: int, period: int, random: np.random.Generator) -> Floats:
    """A copy of a series with one event. It may end in the forecast's horizon, but it starts before the origin."""
    factors = np.ones(len(y))
    event, soonest, furthest = EVENTS[random.integers(len(EVENTS))]
    age = int(np.exp(random.uniform(np.log(soonest), np.log(furthest))))
    event(factors, max(origin - age, 1), period, random)
    known = y[np.isfinite(y)]
    if (known >= 0).all() and (known % 1 == 0).all() and known.mean() < 30:  # Small counts stay counts.
        counts = np.nan_to_num(y).astype(np.int64)
        scaled = random.binomial(counts, np.minimum(factors, 1)) + random.poisson(counts * np.maximum(factors - 1, 0))
        return np.where(np.isnan(y), np.nan, scaled)
    return y * factors


def without_growth(past: Floats, coming: Floats, random: np.random.Generator) -> Floats:
    """The coming values less about the history's slope. Collections of short series favour those that kept growing."""
    known = past[np.isfinite(past)]
    if not (known > 0).all():
        return coming
    slope = random.uniform(0.5, 1.5) * (known[-1] - known[0]) / len(past)
    return np.maximum(coming - slope * np.arange(1, len(coming) + 1), 0)


def _step(factors: Floats, start: int, period: int, random: np.random.Generator) -> None:
    factors[start:] = np.exp(random.choice([-1, 1]) * np.exp(random.uniform(np.log(0.3), np.log(5))))


def _shock(factors: Floats, start: int, period: int, random: np.random.Generator) -> None:
    """A holiday, a stock-out, a lockdown or a rush, after which all is as before."""
    length = int(np.exp(random.uniform(0, np.log(7))))
    depth = random.choice([0, 0.1, 0.2, 0.3, 0.5, 3])
    recovery = np.linspace(0, random.random(), length)
    factors[start : start + length] = (depth + (1 - depth) * recovery)[: len(factors) - start]


def _launch(factors: Floats, start: int, period: int, random: np.random.Generator) -> None:
    """Nothing, then a slow start or a large first order."""
    age = np.arange(len(factors) - start)
    factors[:start] = 0
    factors[start:] = 1 + random.choice([-0.8, 2, 5]) * np.exp(-age / random.choice([0.4, 0.4, 3]))


def _death(factors: Floats, start: int, period: int, random: np.random.Generator) -> None:
    factors[start:] = np.clip(1 - np.arange(1, len(factors) - start + 1) / random.choice([1, 1, 5, 15]), 0, 1)


def _promotions(factors: Floats, start: int, period: int, random: np.random.Generator) -> None:
    """All along, and announced by nothing."""
    factors[random.random(len(factors)) < random.uniform(0.04, 0.25)] = random.uniform(1.8, 7)


# Each with its least and greatest age. A change that has only just come is more often a shock than a step.
EVENTS = (
    (_step, 3, 120),
    (_step, 3, 30),
    (_step, 5, 20),
    (_shock, 1, 3.5),
    (_shock, 1, 60),
    (_launch, 2, 120),
    (_death, 4, 60),
    (_death, 10, 80),
    (_promotions, 1, 2),
)


def steady_demand(
    count: int, period: int, rates: tuple[float, float], lengths: tuple[int, int], random: np.random.Generator
) -> list[Floats]:
    """Counts around a level and a season that never change."""
    series = []
    for _ in range(count):
        length, rate = int(np.exp(random.uniform(*np.log(lengths)))), np.exp(random.uniform(*np.log(rates)))
        wave = np.cos(2 * np.pi * np.arange(length) / period + random.uniform(0, 7))
        season = np.exp(random.choice([0, 0, 0.1, 0.3]) * (wave + np.resize(random.normal(0, 0.7, period), length)))
        series.append(random.poisson(rate * season).astype(float))
    return series


def clean_demand(count: int, period: int, lengths: tuple[int, int], random: np.random.Generator) -> list[Floats]:
    """A strong season, little noise and often a trend. Each part stands still or wanders."""
    series = []
    for _ in range(count):
        length, noise = int(np.exp(random.uniform(*np.log(lengths)))), np.exp(random.uniform(*np.log([0.001, 0.08])))
        alpha, gamma = random.choice([0, 0, 0.1, 0.7]), random.choice([0, 0, 0.2, 0.9])
        errors = random.normal(0, noise, (length // period + 1, period))
        season = random.uniform(0.05, 0.3) * (np.cos(2 * np.pi * np.arange(period) / period + random.uniform(0, 7)))
        season = season + random.normal(0, random.choice([0.01, 0.1]), period) + gamma * (errors.cumsum(0) - errors)
        trend = np.linspace(0, random.choice([0, random.uniform(-0.3, 1)]), errors.size)
        parts = alpha * (errors.cumsum() - errors.ravel()) + trend + (season + errors).ravel()
        series.append(100 * (np.exp(parts) if random.random() < 0.5 else 2 + parts)[:length])
    return series
