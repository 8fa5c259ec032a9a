"""Training examples: the blend's own evidence at random origins, beside what happened next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Records, offsets_of
from fastes.jit.compiling import kernel
from fastes.methods.blend.evidence import (
    CONTEXT,
    COUNT,
    FEATURES,
    LONGEST_HORIZON,
    Evidence,
    gather_evidence,
    make_evidence,
)
from fastes.methods.blend.method import histories_of, memories_for
from fastes.methods.blend.network import LEAST_MULTIPLIER
from training.shapes import with_event, without_growth
from training.sources import Source

STEPS = 6  # Of each example's horizon that are scored, one from each sixth of it.
YOUNG, EVENTFUL = 0.12, 0.12  # The shares of examples whose history is cut short, or has a made-up event.
SHORT, STALLING = 40, 0.15  # Of histories with fewer steps and no season, the share whose trend stops at the origin.
FARTHEST = 60.0  # Units by which a forecast or an actual may lie from the example's origin of units.


class Examples(NamedTuple):
    """Forecasts and actuals are in the example's `unit`, from a centre of its own. A missing actual is NaN."""

    context: Floats
    features: Floats
    barred: Floats
    paths: Floats  # By sampled step and candidate.
    totals: Floats  # Over the whole horizon, times the multipliers: the near and the far part, by candidate.
    steps: Floats  # From 0.
    horizons: Floats
    multipliers: Floats
    actuals: Floats  # Without the multipliers.
    actual_totals: Floats
    exposures: Floats  # Over the whole horizon: the sum of the multipliers, and where a total of zero lies.
    zeros: Floats  # Where zero lies.
    floored: Floats
    sizes: Floats
    scales: Floats  # The naive forecast's error.


@kernel
def _gather(
    scaled: Floats,
    histories: Records,
    periods: Ints,
    evidence: Evidence,
    context: Floats,
    features: Floats,
    barred: Floats,
    paths: Floats,
    sizes: Floats,
    is_open: Floats,
) -> None:
    for series in range(len(histories)):
        y = scaled[histories[series]["begin"] : histories[series]["end"]]
        sizes[series, 0], sizes[series, 1] = gather_evidence(y, histories[series], periods, evidence)
        for k in range(CONTEXT):
            context[series, k] = evidence.context[k]
        for k in range(COUNT):
            barred[series, k] = evidence.barred[k]
            for feature in range(FEATURES):
                features[series, k, feature] = evidence.features[feature, k]
            for h in range(paths.shape[1]):
                paths[series, h, k], is_open[series, h] = evidence.paths[h, k], evidence.views.open[len(y) + h]


def examples_from(source: Source, count: int, random: np.random.Generator) -> Iterator[Examples]:
    usual = min(source.horizon, LONGEST_HORIZON)
    longer = usual if source.futures else min(2 * usual, LONGEST_HORIZON)
    for horizon, share in (usual, 0.6), (max(usual // 2, 1), 0.15), (longer, 0.15), (int(random.integers(1, 5)), 0.1):
        cases = [_case(source, min(horizon, longer), random) for _ in range(int(count * share))]
        if cases := [case for case in cases if case]:
            yield _described(*zip(*cases, strict=True), source.periods, random)


def _case(source: Source, horizon: int, random: np.random.Generator) -> tuple[Floats, Floats, Floats] | None:
    """A history, the values that followed, and their multipliers."""
    number = random.integers(len(source.series))
    y = source.series[number]
    if source.futures:
        past, (actuals, multipliers) = y, (each[:horizon] for each in source.futures[number])
    elif (last := len(y) - horizon) < 2:
        return None
    else:
        origin = random.integers(max(2, last // 2), last + 1)
        if random.random() < EVENTFUL:
            y = with_event(y[: origin + horizon], origin, source.periods[0], random)
        past, actuals, multipliers = y[:origin], y[origin : origin + horizon], np.ones(horizon)
    if random.random() < YOUNG:
        past = past[-int(np.exp(random.uniform(np.log(2), np.log(max(3 * max(source.periods), 30))))) :]
    past = past[np.argmax(np.isfinite(past)) :][-2000:]
    if len(actuals) < horizon or not np.nan_to_num(past).any():
        return None
    if len(past) < SHORT and source.periods == [1] and not source.futures and random.random() < STALLING:
        actuals = without_growth(past, actuals, random)
    return past, actuals, multipliers


def _described(
    pasts: tuple[Floats, ...],
    coming: tuple[Floats, ...],
    effects: tuple[Floats, ...],
    periods: list[int],
    random: np.random.Generator,
) -> Examples:
    count, horizon, lengths = len(pasts), len(coming[0]), np.array([len(past) for past in pasts])
    floored, table = np.array([np.nanmin(past) >= 0 for past in pasts]), np.tile(periods, (count, 1))
    scaled, histories = histories_of(
        np.concatenate(pasts), offsets_of(lengths), table, memories_for(lengths, table), floored
    )
    context, features, barred = np.empty((count, CONTEXT)), np.empty((count, COUNT, FEATURES)), np.empty((count, COUNT))
    paths, sizes, is_open = np.empty((count, horizon, COUNT)), np.empty((count, 2)), np.empty((count, horizon))
    outputs = {
        "context": context,
        "features": features,
        "barred": barred,
        "paths": paths,
        "sizes": sizes,
        "is_open": is_open,
    }
    _gather(
        scaled, histories, np.array(periods), evidence=make_evidence(lengths.max(), max(periods), horizon), **outputs
    )

    unit, multipliers = sizes[:, :1], np.array(effects) * is_open
    best = np.argmin(features[:, :, :5].sum(axis=2) - barred, axis=1)
    centres = paths[np.arange(count), :, best]
    with np.errstate(divide="ignore", invalid="ignore"):
        actuals = np.where(multipliers > LEAST_MULTIPLIER, np.array(coming) / multipliers, np.nan)
    actuals /= histories["size"][:, None]
    paths = ((paths - centres[..., None]) / unit[..., None]).clip(-10 * FARTHEST, 10 * FARTHEST)
    actuals, lateness = (actuals - centres) / unit, np.sqrt(np.arange(horizon) / max(horizon - 1, 1))
    counted = multipliers * np.isfinite(actuals)
    totals = np.einsum("shc,sh,ph->spc", paths, counted, [1 - lateness, lateness])
    steps = ((np.arange(STEPS) + random.random((count, STEPS))) * horizon / STEPS).astype(int)
    rows = np.arange(count)[:, None]
    changes = [np.abs(np.diff(past[-400:])) for past in pasts]
    scales = np.array([np.nansum(each) / max(np.isfinite(each).sum(), 1) for each in changes]) / histories["size"]
    zeros = -centres / unit
    examples = Examples(
        context=context,
        features=features,
        barred=barred,
        paths=paths[rows, steps],
        totals=totals,
        steps=steps,
        horizons=np.full(count, horizon),
        multipliers=multipliers[rows, steps],
        actuals=actuals[rows, steps].clip(-FARTHEST, FARTHEST),
        actual_totals=np.nansum(actuals * counted, axis=1),
        exposures=np.column_stack([counted.sum(axis=1), (zeros * counted).sum(axis=1)]),
        zeros=zeros[rows, steps],
        floored=floored,
        sizes=sizes[:, 1] / unit[:, 0],
        scales=scales / unit[:, 0],
    )
    usable = np.isfinite(examples.actuals).any(axis=1) & (unit[:, 0] > 1e-7) & np.isfinite(context).all(axis=1)
    return Examples(*(part[usable].astype(np.float32) for part in examples))
