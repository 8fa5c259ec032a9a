"""Series to train on, from folders of long tables that an index.json describes.

An entry has `horizon`, and `periods` or `period`. One with `cutoffs` is used only up to the first of them. One with
`regressors`, `holidays` or `pool` goes through the effects first, as it would in a forecast.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastes.api.calls import Inputs
from fastes.base.arrays import Floats
from fastes.data.panel import Panel
from fastes.data.reading import read_panel
from fastes.effects.effects import Effects
from training import simulator
from training.simulator import EVENTS, IN_STEADY_DEMAND, Event, between

MOST_SERIES = 1500
LONGEST_PERIOD = 200  # Steps. The calendar takes care of a year of days.
ORIGINS = 8, 100  # At which the effects of a set are estimated afresh: more for a set of few series.
OPEN_LICENCE = re.compile("CC|MIT|GPL|(modified )?ODC")
COMPETITIONS = {"vn1": (13, 26), "vn2": (8, 26)}  # The horizon, and the last weeks that are left out.
# Of made-up demand: the periods, the horizon, the range of the length, and the share of the series.
CALENDARS = (
    ([7], 28, (40, 1200), 0.15),
    ([7], 42, (400, 1200), 0.05),
    ([1], 13, (8, 350), 0.28),
    ([52], 13, (60, 350), 0.05),
    ([12], 6, (20, 120), 0.16),
    ([12], 12, (30, 200), 0.17),
    ([4], 8, (10, 120), 0.09),
    ([24, 168], 48, (200, 1200), 0.05),
)
SPARSE_CALENDARS = ([7], 28, (350, 2000), 0.5), ([1], 13, (130, 500), 0.35), ([12], 6, (70, 130), 0.15)


@dataclass(frozen=True)
class Source:
    name: str
    periods: list[int]
    horizon: int
    series: list[Floats]
    # Each series' coming values and multipliers, if it ends at its one usable origin, as it does after effects.
    futures: list[tuple[Floats, Floats]] | None = None
    is_made_up: bool = False
    eventful: float = 0.08  # The share of its examples that get one of the `events`.
    events: Sequence[Event] = EVENTS
    rates: Sequence[float] | None = None  # Each series' true mean, if it is known and never changes.


def made_up_sources(count: int, random: np.random.Generator) -> Iterator[Source]:
    def draw(lengths: tuple[int, int], share: float) -> list[int]:
        return [int(between(random, *lengths)) for _ in range(int(count * share))]

    for periods, horizon, lengths, share in CALENDARS:
        source = Source("made-up", periods, horizon, [], is_made_up=True)
        varied = [simulator.demand(size + horizon, periods, random) for size in draw(lengths, 0.55 * share)]
        steady = [simulator.steady_demand(size + horizon, periods[0], random) for size in draw(lengths, 0.25 * share)]
        yield replace(source, series=varied, eventful=0.3)
        yield replace(source, series=steady, eventful=0.75, events=IN_STEADY_DEMAND)
        balances = [simulator.balance(size + horizon, random) for size in draw(lengths, 0.05 * share)]
        yield replace(source, series=balances, eventful=0)
        if ended := [simulator.ended_demand(size, periods[0], random) for size in draw(lengths, 0.03 * share)]:
            series, rates = zip(*ended, strict=True)
            yield replace(
                source, series=[*series], futures=[(np.zeros(horizon), np.ones(horizon))] * len(series), rates=rates
            )
        if periods != [1]:
            smooth = [simulator.smooth_demand(size + horizon, periods[0], random) for size in draw(lengths, 0.01)]
            yield replace(source, series=smooth)
    for periods, horizon, lengths, share in SPARSE_CALENDARS:
        series, rates = zip(
            *(simulator.sparse_demand(size, random) for size in draw(lengths, 0.2 * share)), strict=True
        )
        yield Source("made-up", periods, horizon, [*series], is_made_up=True, eventful=0, rates=rates)
        waking = [simulator.waking_demand(size, horizon, random) for size in draw(lengths, 0.015 * share)]
        futures = [(y[-horizon:], np.ones(horizon)) for y in waking]
        yield Source("made-up", periods, horizon, [y[:-horizon] for y in waking], futures, is_made_up=True)


def competition_sources(folder: Path, random: np.random.Generator) -> Iterator[Source]:
    """VN1 and VN2, without the weeks on which fastes is scored."""
    for name, (horizon, scored) in COMPETITIONS.items():
        table = pd.read_parquet(folder / f"{name}.parquet")
        table = table[table["ds"] < np.sort(table["ds"].unique())[-scored]]
        yield from _sources(name, table, {"horizon": horizon}, random)


def read_sources(folders: list[Path], open_only: bool, random: np.random.Generator) -> Iterator[Source]:
    for folder in folders:
        if not (folder / "index.json").exists():
            yield from () if open_only else competition_sources(folder, random)
            continue
        for name, about in json.loads((folder / "index.json").read_text()).items():
            if open_only and not OPEN_LICENCE.match(about.get("licence", "")):
                continue
            table = pd.read_parquet(folder / about.get("file", f"{name}.parquet"))
            if "cutoffs" in about:
                table = table[table["ds"] <= about["cutoffs"][0]]
            yield from _sources(name, table, about, random)


def _sources(name: str, table: pd.DataFrame, about: dict[str, Any], random: np.random.Generator) -> Iterator[Source]:
    ids = np.asarray(table["unique_id"].unique())
    table = table[table["unique_id"].isin(random.permutation(ids)[:MOST_SERIES])]
    periods = [period for period in about.get("periods") or [about.get("period", 1)] if period < LONGEST_PERIOD]
    periods = [24, 168] if periods == [24] else periods or [1]
    series = [y.to_numpy(float) for _, y in table.groupby("unique_id", observed=True)["y"]]
    yield Source(name, periods, about["horizon"], series)
    if about.get("regressors") or about.get("holidays") or about.get("pool"):
        yield _after_effects(name, table, about, periods, random)


def _after_effects(
    name: str, table: pd.DataFrame, about: dict[str, Any], periods: list[int], random: np.random.Generator
) -> Source:
    inputs = Inputs(regressors=about["regressors"], holidays=about["holidays"], pool=about["pool"])
    drivers, horizon = inputs.drivers, about["horizon"]
    whole, series, futures = read_panel(table, inputs.reading(table, 0)), [], []
    spare = max(int(0.45 * whole.lengths.max()) - horizon, 1)
    origins = int(np.clip(4 * MOST_SERIES // len(whole), *ORIGINS))
    for back in horizon + (spare * (np.arange(origins) + random.random(origins)) / origins).astype(int):
        ends = np.maximum(whole.lengths - back, 0)
        train = whole.window(np.zeros_like(ends), ends)
        train.failures.ok &= train.lengths > 0
        effects = Effects.of(train, drivers, None, train.failures.ok, None, horizon=horizon)
        adjusted, multipliers = effects.adjusted(), effects.multipliers(effects.coming(train.future(horizon)))
        for number in np.flatnonzero(train.failures.ok):
            series.append(_values(adjusted, number)[-2000:].copy())
            futures.append((_values(whole, number)[ends[number] :][:horizon], multipliers[number]))
    return Source(name, [1] if periods == [52] else periods, horizon, series, futures)


def _values(panel: Panel, number: int) -> Floats:
    return panel.slice(number, number + 1)[0]
