"""Training examples: the blend's own evidence at random origins, beside what happened next."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fastes.base.arrays import Floats, Ints, Records, offsets_of
from fastes.data.scale import find_floors
from fastes.jit.compiling import kernel
from fastes.methods.blend.evidence import CONTEXT, COUNT, FEATURES, Evidence, gather_evidence
from fastes.methods.blend.method import evidence_for, prepare
from fastes.methods.blend.network import FAR, LAST_STEP, LEAST_MULTIPLIER
from training.simulator import between, with_event, with_gaps, without_growth
from training.sources import Source

STEPS = 6  # Of each example's horizon that are scored, one from each sixth of it.
YOUNG = 0.12  # The share of examples whose history is cut short.
GAPPY = 0.03  # The share whose history gets long gaps.
SHORT, STALLING = 40, 0.15  # Of histories with fewer steps and no season, the share whose trend stops at the origin.
FARTHEST = 60.0  # Units by which a forecast or an actual may lie from the example's origin of units.
NUDGE = 0.07  # Between the factors on the last values of two twins.


class Case(NamedTuple):
    past: Floats
    coming: Floats
    multipliers: Floats  # Of the coming values.
    rate: float = np.nan  # Their true mean.
    is_real: bool = True


class Examples(NamedTuple):
    """Forecasts and actuals are in the example's `unit`, from a centre of its own. A missing actual is NaN."""

    context: Floats
    features: Floats  # By feature and candidate.
    mask: Floats
    paths: Floats  # By sampled step and candidate.
    totals: Floats  # Over the whole horizon, times the multipliers: the near and the far part, by candidate.
    steps: Floats  # From 0.
    lateness: Floats
    horizons: Floats
    multipliers: Floats
    actuals: Floats  # Without the multipliers.
    actual_totals: Floats
    exposures: Floats  # Over the whole horizon: the sum of the multipliers, and where a total of zero lies.
    zeros: Floats  # Where zero lies.
    floored: Floats
    sizes: Floats
    scales: Floats  # The naive forecast's error.
    endings: Floats  # The shift of an odd ending, and the history's mean size.
    shifts: Floats  # That shift at each sampled step.
    rates: Floats  # The true mean, from zero; or NaN.
    are_real: Floats
    units: Floats  # In the data's own.


@kernel
def _gather(
    scaled: Floats,
    weights: Floats,
    histories: Records,
    periods: Ints,
    evidence: Evidence,
    context: Floats,
    features: Floats,
    mask: Floats,
    paths: Floats,
    sizes: Floats,
    is_open: Floats,
    shifts: Floats,
) -> None:
    for series in range(len(histories)):
        history, horizon = histories[series], paths.shape[1]
        found = gather_evidence(scaled, weights, history, periods[series], horizon, evidence)
        sizes[series, 0], sizes[series, 1], sizes[series, 2] = found
        for k in range(CONTEXT):
            context[series, k] = evidence.context[k]
        for k in range(COUNT):
            mask[series, k] = evidence.mask[k]
            for feature in range(FEATURES):
                features[series, feature, k] = evidence.features[feature, k]
        for h in range(horizon):
            is_open[series, h] = evidence.views.open[history["end"] - history["begin"] + h]
            shifts[series, h] = evidence.shifts[h]
            for k in range(COUNT):
                paths[series, h, k] = evidence.paths[h, k]


def examples_from(source: Source, count: int, random: Generator) -> Iterator[Examples]:
    usual = min(source.horizon, LAST_STEP)
    longest = usual if source.futures else LAST_STEP
    shorter = (max(usual // 2, 1), 0.15), (int(random.integers(1, 5)), 0.08)
    for horizon, share in (usual, 0.62), *shorter, (2 * usual, 0.11), (6 * usual, 0.04):
        if cases := _cases(source, min(horizon, longest), int(count * share), random):
            examples = describe(cases, source.periods, random)
            yield Examples(*(part[_are_usable(examples)] for part in examples))


def twins_from(source: Source, count: int, random: Generator) -> Iterator[tuple[Examples, Examples]]:
    """Pairs whose last few values differ a little. Their `scales` hold the change that the naive forecast makes."""
    is_economic = max(source.periods) <= 4 and not source.futures and not source.is_made_up  # Its trends are real.
    cases = _cases(source, min(source.horizon, LAST_STEP), count * (not is_economic), random)
    cases = [case for case in cases if len(case.past) >= 24 and np.nanmin(case.past) >= 0 and case.past[-1] >= 0]
    if not cases:
        return
    rows, factors = random.integers(1, 5, len(cases)), 3 * random.random(len(cases)) ** 1.5
    factors[random.random(len(cases)) < 0.1] = 0
    usual = np.array(
        [max(np.nanmean(c.past[-12:]), np.nanmean(c.past[-k - 1 :])) for c, k in zip(cases, rows, strict=True)]
    )
    twins = []
    for nudge in 0, NUDGE:
        scaled = [
            Case(np.r_[past[:-k], past[-k:] * (factor + nudge)], np.zeros_like(coming), np.ones_like(coming))
            for (past, coming, *_), k, factor in zip(cases, rows, factors, strict=True)
        ]
        twin = describe(scaled, source.periods, np.random.default_rng(0))
        twins.append(twin._replace(scales=(NUDGE * usual).astype(np.float32)))
    usable = _are_usable(twins[0]) & _are_usable(twins[1]) & (usual > 0)
    yield Examples(*(part[usable] for part in twins[0])), Examples(*(part[usable] for part in twins[1]))


def _cases(source: Source, horizon: int, count: int, random: Generator) -> list[Case]:
    return list(filter(None, (_case(source, horizon, random) for _ in range(count))))


def _case(source: Source, horizon: int, random: Generator) -> Case | None:
    number = random.integers(len(source.series))
    y = source.series[number]
    if source.futures:
        past, (actuals, multipliers) = y, (each[:horizon] for each in source.futures[number])
    elif (last := len(y) - horizon) < 2:
        return None
    else:
        origin = random.integers(max(2, last // 2), last + 1)
        y, origin = y[max(origin - 2000, 0) : origin + horizon], min(origin, 2000)
        if random.random() < source.eventful:
            y = with_event(y, origin, source.events, random)
        past, actuals, multipliers = y[:origin], y[origin:], np.ones(horizon)
    if random.random() < YOUNG and not (source.rates and source.futures):  # A dead item's end alone looks slow.
        past = past[-int(between(random, 2, max(3 * max(source.periods), 30))) :]
    if random.random() < GAPPY and not source.rates:
        past = with_gaps(past, random)
    past = past[np.argmax(np.isfinite(past)) :]
    if len(actuals) < horizon or not (np.abs(past) > 0).any():
        return None
    if len(past) < SHORT and source.periods == [1] and not source.futures and not source.is_made_up:
        actuals = without_growth(past, actuals, random) if random.random() < STALLING else actuals
    rate = source.rates[number] if source.rates and len(past) >= SHORT else np.nan
    return Case(past, actuals, multipliers, rate, not source.is_made_up)


def _are_usable(examples: Examples) -> np.ndarray:
    is_exact = examples.endings[:, 1] > 1e6  # Single precision would lose its errors.
    return np.isfinite(examples.actuals).any(axis=1) & np.isfinite(examples.context).all(axis=1) & ~is_exact


def describe(cases: Sequence[Case], periods: list[int], random: Generator) -> Examples:
    """Through the same preparation, and the same kernel, as a forecast."""
    pasts, coming, effects, rates, are_real = zip(*cases, strict=True)
    count, horizon, floored = len(pasts), len(coming[0]), np.empty(len(pasts), bool)
    values, offsets = np.concatenate(pasts), offsets_of(np.array([len(past) for past in pasts]))
    find_floors(values, offsets, floors=floored)
    prepared = prepare(values, offsets, np.tile(periods, (count, 1)), floored)
    context, features, mask = np.empty((count, CONTEXT)), np.empty((count, FEATURES, COUNT)), np.empty((count, COUNT))
    paths, sizes = np.empty((count, horizon, COUNT)), np.empty((count, 3))
    is_open, shifts = np.empty((2, count, horizon))
    outputs = {"context": context, "features": features, "mask": mask, "paths": paths, "sizes": sizes}
    _gather(*prepared, evidence=evidence_for(prepared, horizon), **outputs, is_open=is_open, shifts=shifts)

    histories, unit, multipliers, rows = prepared.histories, sizes[:, :1], np.array(effects) * is_open, np.arange(count)
    centres = paths[rows, :, np.argmin(features[:, :5].sum(axis=1) - mask, axis=1)]
    with np.errstate(divide="ignore", invalid="ignore"):
        actuals = np.where(multipliers > LEAST_MULTIPLIER, np.array(coming) / multipliers, np.nan)
    actuals = (actuals / histories["size"][:, None] - centres) / unit
    paths -= centres[..., None]
    paths /= unit[..., None]
    paths.clip(-10 * FARTHEST, 10 * FARTHEST, out=paths)
    lateness = np.sqrt(np.arange(horizon) / (FAR * sizes[:, 2:])).clip(max=1)
    counted, zeros = multipliers * np.isfinite(actuals), -centres / unit
    steps = ((np.arange(STEPS) + random.random((count, STEPS))) * horizon / STEPS).astype(int)
    sampled, changes = (rows[:, None], steps), [np.abs(np.diff(past[-400:])) for past in pasts]
    scales = np.array([np.nansum(each) / max(np.isfinite(each).sum(), 1) for each in changes]) / histories["size"]
    examples = Examples(
        context=context,
        features=features,
        mask=mask,
        paths=paths[sampled],
        totals=np.stack([counted * (1 - lateness), counted * lateness], axis=1) @ paths,
        steps=steps,
        lateness=lateness[sampled],
        horizons=np.full(count, horizon),
        multipliers=multipliers[sampled],
        actuals=actuals[sampled].clip(-FARTHEST, FARTHEST),
        actual_totals=np.nansum(actuals * counted, axis=1),
        exposures=np.column_stack([counted.sum(axis=1), (zeros * counted).sum(axis=1)]),
        zeros=zeros[sampled],
        floored=floored,
        sizes=sizes[:, 1] / unit[:, 0],
        scales=scales / unit[:, 0],
        endings=np.column_stack([histories["shift"], np.ones(count)]) / unit,
        shifts=shifts[sampled] / unit,
        rates=np.array(rates) / histories["size"] / unit[:, 0],
        are_real=np.array(are_real),
        units=unit[:, 0] * histories["size"],
    )
    return Examples(*(part.astype(np.float32) for part in examples))
