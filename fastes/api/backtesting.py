"""`backtest`: forecast from several past origins with several methods, side by side with what happened."""

import time
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from fastes.api.calls import run_job, takes_options
from fastes.api.method_choice import MethodChoice, has_moving_average
from fastes.api.specification import Specification, check_averaging, describe_options
from fastes.base.arguments import Data, Numbers
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import check_size
from fastes.base.errors import choose_wording, invalid
from fastes.base.parts import Parts
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.jobs import Job, Outcome
from fastes.data.lifecycles import Donors
from fastes.data.panel import Panel, as_panel, join_columns
from fastes.data.runs import gather
from fastes.data.windows import Windows, as_windows
from fastes.effects.effects import find_pool_facts
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts
from fastes.evaluation.training_data import Backtest, History
from fastes.results.postprocessing import RequestedQuantiles
from fastes.smoothing.decomposition import seasonal_minimum

LEAST_TRAINING = 2  # The fewest points that give a scale.
USUAL_METHODS = "blend", "naive"
# No method sets its own.
FOR_ALL_METHODS = "level", "quantiles", "id_col", "time_col", "target_col", "gaps", "lifecycle", "n_jobs"
AVERAGING = "window", "weights"
Choice: TypeAlias = "MethodChoice | Specification | Mapping[str, Any]"  # A mapping holds options of `forecast`.


@takes_options(Specification, without=("method", "future"))
def backtest(
    data: Data,
    horizon: int,
    methods: "Choice | Sequence[Choice]" = USUAL_METHODS,
    *,
    windows: int | None = None,
    step: int | None = None,
    train_size: int | None = None,
    level: Numbers | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Forecast from several past dates with several methods, beside what happened.

    Everything is estimated afresh in each window, from its training rows alone, the effects of drivers too.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    horizon : int
        The steps in each window.
    methods : list or dict, default ("blend", "naive")
        Each is what `forecast` takes as `method`, and the keys of a dict name their columns. A `Specification` or a
        dict of options among them replaces the options of this call, for that method. A search looks better than it is
        if it saw these windows, so run it on earlier data.
    windows, step, train_size : int, optional
        As in `grid_search`. Unless you pass `windows`, none is so early that it lacks a season which the last one has.
    level : float or list, optional
        The coverage of each interval, in per cent. By default there are none.

    Other Parameters
    ----------------
    params : Search, table or path, optional
        Adds a search's winners, as the method `params`.
    **options : optional
        As in `forecast`: `quantiles`, `period`, `calendar`, `hierarchy`, `lower`, `upper`, `window`, `weights`, `ar`,
        `censored`, `lifecycle`, `regressors`, `holidays`, `events`, `exclude`, `pool`, `id_col`, `time_col`,
        `target_col`, `gaps`, `n_jobs`.

    Returns
    -------
    DataFrame
        A row for each series, window and step: the ids, the time, the `cutoff` or last training date, the value, and a
        column for each method, then those such as `naive-lo-80` and `naive-q-10`. `accuracy` scores it.
        `attrs["seconds"]` has each method's time, without compilation.

    Examples
    --------
    >>> table = fastes.backtest(fastes.datasets.air_passengers(), 12, ["naive", "seasonal_naive"], windows=3)
    >>> table.head(2)
              ds     cutoff      y  naive  seasonal_naive
    0 1958-01-01 1957-12-01  340.0  336.0           315.0
    1 1958-02-01 1957-12-01  318.0  336.0           301.0
    >>> fastes.accuracy(table, overall=True)[["method", "mae", "wape"]].round(1)
               method   mae  wape
    0           naive  73.2  17.1
    1  seasonal_naive  35.9   8.4
    """
    own = {"methods": methods, "windows": windows, "step": step, "train_size": train_size, "level": level}
    return run_job(BacktestJob, data, horizon, own | options)


class BacktestFacts(NamedTuple):
    tables: Sequence[TableFacts | None]  # For each of the job's readings.
    donors: Donors | None = None
    windows_fit: bool = False
    pools: Mapping[tuple[int, str], PoolFacts] = {}  # By window and method, for those that pool.


class Windowed(NamedTuple):
    panels: list[Panel]  # For each of the job's readings. The windows lie in the first.
    origins: Ints


class BacktestJob(Job):
    def __init__(
        self,
        data: Data,
        horizon: int,
        methods: Any = USUAL_METHODS,
        windows: int | None = None,
        step: int | None = None,
        train_size: int | None = None,
        level: Numbers | None = None,
        params: Any = None,
        **shared: Any,
    ) -> None:
        """`params` is one more method, before the others. It stands apart so that it can be cut along with the data."""
        if given := [name for name in ("method", "future") if name in shared]:
            raise TypeError(f"There is no argument {given[0]!r}. See help() on the function for those it takes.")
        self.data, self.windows = data, as_windows(horizon, windows, step, train_size)
        self.shared = Specification(level=level, **_without(shared, AVERAGING))
        self.specs = _specify_methods(methods, params, {"level": level, **shared}, self.shared)
        levels = [level for spec in self.specs.values() for level in spec.hierarchy_levels]
        own = {name: spec.reading(data, 1, levels) for name, spec in self.specs.items()}
        # Trailing rows with only a plan are no history, so the windows lie in a panel that was read with regressors.
        ordered = sorted(own.values(), key=lambda reading: not reading.covariates)
        self.readings = [reading for place, reading in enumerate(ordered) if reading not in ordered[:place]]
        self.reading_of = {name: self.readings.index(reading) for name, reading in own.items()}
        self.pools = [spec.drivers.pool for spec in self.specs.values()]

    def run(self, facts: BacktestFacts | None = None) -> Outcome:
        facts = facts or BacktestFacts([None] * len(self.readings))
        (panels, origins), specs, requested = self.place(facts), self.specs, self.shared.requested_quantiles
        panel, horizon, (series, turns) = panels[0], self.windows.horizon, np.nonzero(origins)
        cells = len(series) * horizon * (4 + len(specs) * len(requested))
        check_size("The backtest", cells, "Use fewer windows or methods.")

        found = {name: np.empty((len(requested), len(series), horizon)) for name in specs}
        seconds, blended = dict.fromkeys(specs, 0.0), {name: np.zeros(len(panel), bool) for name in specs}
        failures = {name: panels[self.reading_of[name]].failures.copy() for name in specs}
        for spec in specs.values():
            _warm_up(spec, panel)
        for turn in np.unique(turns).tolist():
            trains = [_training(each, origins[:, turn], self.windows.train_size) for each in panels]
            rows = np.flatnonzero(turns == turn)
            for name, spec in specs.items():
                train = trains[self.reading_of[name]]
                own, started = train.fork(), time.perf_counter()
                prediction = spec.predict(own, horizon, facts.pools.get((turn, name), WHOLE_TABLE))
                found[name][:, rows] = [column[series[rows]] for column in prediction.columns]
                if spec.named_method.kind == "params":
                    blended[name] |= prediction.fitted.details()["method"] == "blend"
                del prediction  # Before the next method takes its memory.
                seconds[name] += time.perf_counter() - started
                lost = np.flatnonzero(train.failures.ok & ~own.failures.ok)
                message = "has NaN for {name!r} in a window. {why}"
                failures[name].add(lost, message, name=[name] * len(lost), why=own.failures.reasons()[lost])
        for each in failures.values():
            panel.failures.absorb(each)
        history = History(panel, self.shared.shortest_period, self.windows.train_size, origins, list(specs), seconds)

        def make_table() -> pd.DataFrame:
            _warn_of_blends(blended)
            table = _table(panel, series, origins[series, turns], horizon, requested, found)
            return Backtest(table, copy=False).remember([history])

        return Outcome(make_table, panel.failures, not all(np.isnan(means).all() for means, *_ in found.values()))

    def place(self, facts: BacktestFacts) -> Windowed:
        panels = [
            self.shared.read(self.data, each, table, facts.donors)
            for each, table in zip(self.readings, facts.tables, strict=True)
        ]
        windows = replace(self.windows, fit_somewhere=facts.windows_fit)
        return Windowed(panels, _origins(panels[0], windows, self.shared.shortest_period))

    def needed_columns(self) -> list[Hashable]:
        for name in (
            name for name, spec in self.specs.items() if spec.hierarchy_levels and not self.shared.hierarchy_levels
        ):
            raise invalid("methods", f"gives {name!r} a hierarchy, which needs all series in memory. Load the table.")
        return super().needed_columns()

    def find_facts(self, parts: Parts[Self]) -> BacktestFacts:
        tables = parts.map(attrgetter("data"))
        donors = self.shared.find_donors(tables)
        facts = BacktestFacts([self.shared.find_facts(tables, reading, donors) for reading in self.readings], donors)
        if self.windows.insisted:  # A part in which they do not fit has no series left.
            facts = facts._replace(windows_fit=parts.map(BacktestJob.place, facts).any(bool))
        if not (pooled := {name: spec for name, spec in self.specs.items() if spec.drivers.pool is not False}):
            return facts
        windowed, pools = parts.map(BacktestJob.place, facts), {}
        for turn in sorted(set().union(*windowed.gather(_turns_in_use))):
            for name, spec in pooled.items():
                trains = windowed.map(self._training_of, name, turn)
                pools[turn, name] = find_pool_facts(trains, spec.drivers, spec.shortest_period)
        return facts._replace(pools=pools)

    def _training_of(self, windowed: Windowed, name: str, turn: int) -> Panel:
        train = _training(windowed.panels[self.reading_of[name]], windowed.origins[:, turn], self.windows.train_size)
        return self.specs[name].history(train)


def _turns_in_use(windowed: Windowed) -> list[int]:
    return np.flatnonzero(windowed.origins.any(axis=0)).tolist()


def _specify_methods(
    methods: Any, params: Any, shared: dict[str, Any], common: Specification
) -> dict[str, Specification]:
    """Each method's options, by the name of its column. `common` is made of the `shared` ones."""
    labelled: list[tuple[str | None, Choice]] = [(None, {"params": params})] if params is not None else []
    if isinstance(methods, Mapping):
        labelled += [(str(label), choice) for label, choice in methods.items()]
    else:
        labelled += [(None, choice) for choice in (methods if isinstance(methods, list | tuple) else [methods])]
    specs, averaged = {}, []
    for label, choice in labelled:
        own = _own_options(choice, common)
        averages = has_moving_average(own.get("method")) and not own.keys() & AVERAGING
        averaged += [own["method"]] if averages else []
        spec = Specification(**{**(shared if averages else _without(shared, AVERAGING)), **own})
        if label is None:
            settings = (
                describe_options(_without(own, ("method", "params"))) if isinstance(choice, Specification) else ""
            )
            label = f"{spec.named_method.name}({settings})" if settings else spec.named_method.name
        if not spec.drivers.given and any(member.needs_drivers for member in spec.named_method.members):
            raise invalid(
                "methods",
                f"has {label!r}, which was made with regressors, holidays, events, exclude or pool. "
                "Pass the same to backtest, so that their effects are estimated in each window.",
            )
        specs[label] = spec
    if not specs or len(specs) < len(labelled):
        advice = choose_wording(' Name them in a dict: {"mine": function}.', command="")
        raise invalid("methods", f"must have distinct names, and at least one.{advice}")
    check_averaging(averaged, shared.get("window"), shared.get("weights"))
    return specs


def _own_options(choice: Choice, shared: Specification) -> Mapping[str, Any]:
    if not isinstance(choice, Specification | Mapping):
        return {"method": choice}
    own = choice
    if isinstance(own, Specification):  # It may also serve a forecast, with intervals and a plan of its own.
        own = _without(own.given, ("level", "quantiles", "n_jobs", "future"))
        own = _without(own, [name for name in FOR_ALL_METHODS if _is_same(own.get(name), getattr(shared, name))])
    allowed = [name for name in Specification.option_names() if name not in (*FOR_ALL_METHODS, "future")]
    if unknown := [name for name in own if name not in allowed]:
        advice = 'For a model\'s own settings, pass functools.partial(fastes.holt_winters, seasonal="mul") or the like.'
        raise invalid(
            "methods",
            f"has the option {unknown[0]!r}, but a method can set only {', '.join(allowed)}. "
            + ("Pass it to backtest itself." if unknown[0] in FOR_ALL_METHODS else advice),
        )
    return own


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, Hashable | list) and isinstance(other, Hashable | list) and one == other)


def _without(options: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def _origins(panel: Panel, layout: Windows, period: int | None) -> Ints:
    """Unless the user counted the windows, none is so early that it lacks a season which the last one has."""
    layout.require(panel, LEAST_TRAINING)
    needed = seasonal_minimum(panel.periods(period))
    keeps_season = (needed <= (layout.train_size or panel.lengths - layout.horizon)) & (not layout.insisted)
    return layout.origins(panel, np.maximum(LEAST_TRAINING, needed * keeps_season))


def _training(panel: Panel, ends: Ints, train_size: int) -> Panel:
    ends = np.minimum(ends, panel.lengths)  # A series may have failed on one method's own columns.
    firsts = np.maximum(ends - train_size, 0) if train_size else np.zeros_like(ends)
    train = panel.window(firsts, ends - firsts)
    train.failures.ok &= train.lengths > 0
    return train


def _warm_up(spec: Specification, panel: Panel) -> None:
    """Load or compile a method's code, so that its time is that of the work alone."""
    for member in spec.named_method.members:
        if member.kind == "function":  # It must see no made-up data.
            continue
        if member.kind == "built-in":
            small, period = as_panel(np.arange(40.0) % 4 + 1), [4]
        else:  # Its settings suit only the real series.
            small, period = panel.only(np.arange(len(panel)) == panel.failures.ok.argmax()), spec.periods
            small.failures.ok &= small.lengths > 0
        brief = Specification(method=member, period=period or None, ar=spec.ar_order, level=spec.level, n_jobs=1)
        brief.predict(small, 1)


def _warn_of_blends(blended: dict[str, Mask]) -> None:
    """A backtest has no summary to say so."""
    for name, series in blended.items():
        if series.any():
            warnings.warn(
                f"The blend stands in for {name!r} in {series.sum():,} of {len(series):,} series, in some or all "
                "windows. They have no saved set, or one that diverges or needs more data or positive values.",
                stacklevel=6,
            )


def _table(
    panel: Panel, series: Ints, origins: Ints, horizon: int, requested: RequestedQuantiles, found: dict[str, Floats]
) -> pd.DataFrame:
    calendar, counts = panel.calendar[series], np.full(len(series), horizon)
    cutoffs = calendar.dates(origins - 1, np.ones_like(origins)).repeat(horizon)
    columns = join_columns({panel.names.time: calendar.dates(origins, counts)}, {"cutoff": cutoffs})
    columns = join_columns(columns, {panel.names.target: gather(panel.values, panel.offsets[series] + origins, counts)})
    for name, values in found.items():
        columns = join_columns(columns, dict(zip(requested.names(name), values.reshape(len(values), -1), strict=True)))
    return panel.labelled(columns, series.repeat(horizon))
