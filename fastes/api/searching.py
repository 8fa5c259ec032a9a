"""`grid_search`: check the request, place the windows, plan the backtest, sweep the grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from fastes.api.calls import Inputs, run_job, takes_options
from fastes.api.forecast_result import Forecast, forecast_model
from fastes.base.arguments import Convention, Data, InitialStates, Kinds, Numbers, Table
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import as_horizon, check_choice, check_size, whole_number
from fastes.base.errors import OptionError, invalid, option
from fastes.base.parts import Parts
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.dataframes import as_table
from fastes.data.jobs import Job, Outcome
from fastes.data.panel import Panel
from fastes.data.pools import Pools, join_labels, pool_labels
from fastes.data.reading import WHOLE_PLAN, find_facts, read_panel
from fastes.data.windows import as_windows
from fastes.effects.drivers import Drivers
from fastes.effects.effects import find_pool_facts
from fastes.effects.pooling import WHOLE_TABLE, PoolFacts
from fastes.effects.wrapping import EffectsRemoved, adjustment_for, before_held_out
from fastes.report import plots
from fastes.results.adjustment import Adjustment
from fastes.results.postprocessing import Limits, RequestedQuantiles
from fastes.search.grid import Grid, crossed_grid, table_grid
from fastes.search.plan import LOSSES, Candidates, Metric, Origins, Plan, first_origins, make_plan, place_windows
from fastes.search.pooled_sweep import JointSweep, PoolCounts, sweep_pools
from fastes.search.ranking import ScoredSets, find_leaders
from fastes.search.search_tables import SearchTables
from fastes.search.sweep import Scorer, Sweep
from fastes.smoothing.initial_states import as_initialisation
from fastes.smoothing.model import KINDS, PARAMETERS, absent_models, as_convention, as_kinds, is_auto, make_form
from fastes.smoothing.model_checks import check_runnable, parse_kind_column
from fastes.smoothing.recursion import ADD, MUL, NONE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROUNDS = 30  # Each halves the spacing, and parameters are kept to twelve decimals.


@dataclass(eq=False, kw_only=True, repr=False)
class SearchOptions(Inputs):
    """The options of `grid_search`."""

    trend: Kinds = "auto"
    seasonal: Kinds = "auto"
    period: int | None = None
    alpha: Numbers | None = None
    beta: Numbers | None = None
    gamma: Numbers | None = None
    phi: Numbers | None = None
    grid: Table | Mapping[str, Numbers] | None = None
    windows: int | None = None
    step: int | None = None
    train_size: int | None = None
    metric: Metric = "mae"
    top: int | None = 10
    refine: int = 0
    initial: InitialStates = "heuristic"
    convention: Convention = "statsmodels"

    table: pd.DataFrame | None = field(init=False)  # Of `grid`.
    candidates: Candidates = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("metric", self.metric, LOSSES)
        self.top = None if self.top is None else whole_number("top", self.top)
        self.refine = whole_number("refine", self.refine, 0, MOST_ROUNDS)
        initial, trend, seasonal = as_initialisation(self.initial), self.trend, self.seasonal
        as_convention(self.convention)
        self.table = None if self.grid is None else _set_table(self.grid, self.convention)
        if self.table is not None:
            if any(axis is not None for axis in self.axes):
                names = f"{option('alpha')}, {option('beta')}, {option('gamma')} and {option('phi')}"
                raise OptionError(f"Pass either {option('grid')}, or {names}, not both.", "grid")
            trend = _implied(self.table, "trend", trend, "beta")
            seasonal = _implied(self.table, "seasonal", seasonal, "gamma")
        kinds = as_kinds("trend", trend, (NONE, ADD)), as_kinds("seasonal", seasonal, (NONE, ADD, MUL))
        self.candidates = Candidates(*initial.narrow(*kinds), not is_auto(seasonal) or initial.given, initial)
        self.period = initial.period(self.period)

    @property
    def axes(self) -> tuple[Numbers | None, ...]:
        return self.alpha, self.beta, self.gamma, self.phi

    def sets_for(self, suited: list[int]) -> Grid:
        """Those whose kind of season suits some series."""
        trends, convention = self.candidates.trends, as_convention(self.convention)
        forms = [
            make_form(trend, each, convention) for trend in trends for each in self.candidates.seasons if each in suited
        ]
        return crossed_grid(forms, self.axes) if self.table is None else table_grid(forms, self.table)


class Search(SearchTables):
    """What `grid_search` returns: parameter sets ranked by their backtest scores, for each series or each pool.

    Examples
    --------
    >>> print(fastes.grid_search([3, 5, 4, 6, 5, 7, 6, 8], 1, trend=None, alpha=[0.2, 0.5]))
    Grid search of 2 sets on 1 series, scored by MAE over 5 windows of 1 step
    Best MAE 1.18281; the naive forecast scores 1.6
     rank trend seasonal  alpha  beta  gamma  phi   score status
        1  none     none    0.5                   1.18281     ok
        2  none     none    0.2                   1.74873     ok
    """

    def forecast(
        self,
        horizon: int | None = None,
        level: Numbers | None = (80, 95),
        top: int | None = None,
        *,
        quantiles: Numbers | None = None,
        future: Table | None = None,
    ) -> Forecast:
        """Forecast from the mean of the sets that the backtest cannot tell from the winner, run over each whole series.

        The best single set is partly lucky, so many are averaged, however few the search kept. Those that are unstable
        or run away are left out. If none is left, they run without their trend, or their season too, as a fallback.

        Parameters
        ----------
        horizon : int, optional
            By default the search's.
        level, quantiles : float or list, optional
            As in `fastes.forecast`.
        top : int, optional
            Average the first so many sets instead, whatever they do. 1 is the winner alone.
        future : table, optional
            The regressors' coming values, in place of those that the search was given.

        Returns
        -------
        Forecast
            Its summary shows the best set that was used, and the number of `sets`.

        Examples
        --------
        >>> search = fastes.grid_search(fastes.datasets.air_passengers(), 12)
        >>> search.forecast(2, level=80).table.set_index("ds").round()
                    forecast  forecast-lo-80  forecast-hi-80
        ds
        1961-01-01     447.0           422.0           471.0
        1961-02-01     423.0           396.0           451.0
        """
        horizon = as_horizon(self.windows.horizon if horizon is None else horizon)
        requested = RequestedQuantiles.of(level, quantiles)
        requested.check_size(len(self.panel), horizon)
        mean = self._mean_of_contenders(horizon) if top is None else self._mean_of_top(whole_number("top", top))
        return forecast_model(mean, self._adjustment.ahead(horizon, future), horizon, requested, Limits(), self._period)

    def plot(self, kind: Literal["parallel", "heatmap", "windows"] = "parallel", **options: Any) -> "Figure":
        """Draw the sets or the windows.

        Parameters
        ----------
        kind : {"parallel", "heatmap", "windows"}, default "parallel"
            As in `plot_search`.
        **options : optional
            As in `plot_search`: `series`, `x`, `y`, `top`, `figsize`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> fastes.grid_search(fastes.datasets.air_passengers(), 12).plot("windows").savefig("windows.png")
        """
        return plots.plot_search(self, kind, **options)


@takes_options(SearchOptions)
def grid_search(data: Data, horizon: int, **options: Any) -> Search:
    """Backtest every parameter set on every series, and rank the sets by their mean score over the windows.

    The last window ends at a series' last row. A short series uses the windows that fit, the same ones for all its
    sets. Initial states and the scale of MASE come from training data only. Ties rank in grid order.

    With drivers, sets are scored on the data without the effects, as estimated before the first window. The search's
    forecast estimates them again on all the data.

    Parameters
    ----------
    data : table, Series or list
        As in `forecast`.
    horizon : int
        The steps in each test window.

    Other Parameters
    ----------------
    trend : {None, "add", "mul"} or list, default "auto"
        The kinds of trend to try. `"auto"` is none and `"add"`.
    seasonal : {None, "add", "mul"} or list, default "auto"
        The kinds of season to try. `"auto"` is every kind that suits each series.
    period : int, optional
        The season's length. By default the dates tell.
    alpha, beta, gamma, phi : float or list, optional
        An axis of the grid, with values from 0 to 1. By default they have 20, 8, 8 and 4. `phi=1` is an undamped trend.
    grid : table, optional
        Sets to try in place of the axes, a row each. With `trend` and `seasonal` columns, each has its own form.
    windows : int, optional
        The number of test windows. By default up to 5. It is an error if no series has room for as many as you pass.
    step : int, optional
        The steps between their origins. By default the horizon.
    train_size : int, optional
        Train on only so many points before each window, starting afresh each time. By default on all.
    metric : {"mae", "mse", "rmse", "mape", "smape", "wape", "mase"}, default "mae"
        As in `accuracy`. WAPE is not a mean over windows: it is all the errors of a series or a pool over all its
        actuals, so it fails if those are all zero.
    top : int or None, default 10
        The sets kept for each series. None keeps all.
    refine : int, default 0
        Rounds of finer grids around the leaders. Each halves the spacing, within the range of the axes.
    initial : {"heuristic", "simple"} or dict, default "heuristic"
        The initial states, as in `holt_winters`.
    convention : {"statsmodels", "winters", "ets"}, default "statsmodels"
        What beta and gamma mean, as in `holt_winters`.
    pool : bool or column, default False
        Rank the sets for all series together, or for each group, by their mean scaled score. A series that is too short
        for the winner's season runs without it. Beside other drivers, a pool also shares its year and its effects.
    **options : optional
        As in `forecast`: `regressors`, `future`, `holidays`, `events`, `exclude`, `id_col`, `time_col`, `target_col`,
        `gaps`, `n_jobs`.

    Returns
    -------
    Search
        For a Dask DataFrame, just its `leaderboard`.

    Examples
    --------
    >>> passengers = fastes.datasets.air_passengers()
    >>> axes = {"alpha": [0.1, 0.3, 0.5], "beta": [0.01, 0.1], "gamma": [0.3, 0.6], "phi": 1}
    >>> fastes.grid_search(passengers, 12, trend="add", seasonal="mul", top=3, **axes).leaderboard.round(2)
       rank trend seasonal  alpha  beta  gamma  phi  score status
    0     1   add      mul    0.3  0.01    0.6  1.0  14.88     ok
    1     2   add      mul    0.1  0.10    0.6  1.0  15.74     ok
    2     3   add      mul    0.5  0.01    0.6  1.0  15.83     ok
    """
    return run_job(SearchJob, data, horizon, options)


class SearchFacts(NamedTuple):
    """What a part cannot tell of its table, in the order in which it is found. The defaults suit a whole table."""

    table: TableFacts | None = None
    effects: PoolFacts = WHOLE_TABLE
    windows_fit: bool = False
    # The rest is for pools whose series lie in several parts, but for `earlier_effects`.
    labels: pd.Index | None = None
    held_out: Ints | None = None  # By pool: the steps from its earliest test window on.
    earlier_effects: PoolFacts = WHOLE_TABLE  # As known before those.
    counts: PoolCounts | None = None
    periods: list[int] | None = None  # The distinct seasonal periods.
    ranking: tuple[Grid, ScoredSets] | None = None


class Windowed(NamedTuple):
    """A panel with its windows placed."""

    adjustment: Adjustment
    origins: Origins
    pools: Pools | None

    def held_out(self, by_pool: Ints | None = None) -> Ints:
        """The steps at each series' end to learn no effect from. A young series must not tell its pool of them."""
        panel = self.adjustment.panel
        own = (panel.lengths - first_origins(self.origins.steps)) * panel.failures.ok
        if self.pools is None:
            return own
        by_pool = self.pools.greatest(own) if by_pool is None else by_pool
        return np.minimum(by_pool[self.pools.of_series], panel.lengths) * panel.failures.ok


class Planned(NamedTuple):
    adjustment: Adjustment
    pools: Pools | None
    plan: Plan
    naive: Floats


class SearchJob(Job):
    other_tables = "leaderboard", "best"

    def __init__(self, data: Data, horizon: int, **given: Any) -> None:
        self.data, self.options = data, SearchOptions(**given)
        options, drivers = self.options, self.options.drivers
        self.windows = as_windows(horizon, options.windows, options.step, options.train_size)
        self.readings, self.pools = [options.reading(data, WHOLE_PLAN)], [drivers.pool]
        self.drivers = (
            drivers if drivers.named or drivers.exclude is not None else Drivers()
        )  # A pool alone only ranks.

    def run(self, facts: SearchFacts | None = None) -> Outcome:
        facts = facts or SearchFacts()
        adjustment, pools, plan, naive = planned = self.plan(self.place(self.read(facts.table), facts), facts)
        sweep, failures = self.sweep(planned, facts.counts), adjustment.panel.failures
        sets, leaders = facts.ranking or self.rank(sweep, _suited_seasons(plan))
        if (lost := ~np.isfinite(leaders.scores[:, 0])).any():
            leaders.models[lost] = absent_models(1)
            message = "has no set with a finite score. Try smaller parameters, or an additive model."
            failures.add(failures.among(lost if pools is None else lost[pools.of_series]), message)
        settings = self.options.period, as_convention(self.options.convention), facts.periods
        result = partial(Search, adjustment, sets, plan, sweep, leaders, naive, pools, *settings)
        return Outcome(result, failures, bool(failures.ok.any()))

    def read(self, facts: TableFacts | None) -> Panel:
        return read_panel(self.data, self.readings[0], self.options.future, facts)

    def place(self, panel: Panel, facts: SearchFacts) -> Windowed:
        options, periods = self.options, panel.periods(self.options.period)
        if options.gamma is not None and not options.candidates.season_asked and not periods.any():
            advice = f"Pass {option('period', ...)}."
            raise invalid("gamma", f"needs a season, and the data has no dates to tell its length. {advice}")
        adjustment = adjustment_for(panel, self.drivers, options.period, options.n_jobs, facts.effects)
        windows = replace(self.windows, fit_somewhere=True) if facts.windows_fit else self.windows
        origins = place_windows(adjustment.adjusted, windows, periods, options.candidates)
        return Windowed(adjustment, origins, Pools.of(panel, options.drivers.pool, facts.labels))

    def plan(self, windowed: Windowed, facts: SearchFacts) -> Planned:
        (adjustment, origins, pools), options = windowed, self.options
        scored = final = adjustment.adjusted
        if isinstance(adjustment, EffectsRemoved):
            scored = adjustment.learned_without(windowed.held_out(facts.held_out), facts.earlier_effects)
        plan, naive = make_plan(scored, final, origins, options.candidates, options.metric, pools is not None)
        final.failures.require_any()
        return Planned(adjustment, pools, plan, naive)

    def sweep(self, planned: Planned, counts: PoolCounts | None) -> Sweep:
        panel, pools, n_jobs = planned.adjustment.panel, planned.pools, self.options.n_jobs
        if pools is None:
            return Sweep.by_series(panel, planned.plan, n_jobs)
        pooled = planned.plan.pooled()
        return sweep_pools(panel, pooled, pools, counts or PoolCounts.of(panel, pooled, pools), n_jobs)

    def rank(self, scorer: Scorer, seasons: list[int]) -> tuple[Grid, ScoredSets]:
        sets, top = self.options.sets_for(seasons), self.options.top
        cells = 10 * scorer.count * min(top or sets.count, sets.count)
        check_size("The leaderboard", cells, f"Pass a smaller {option('top')}.")
        return sets, find_leaders(scorer, sets, top, self.options.refine)

    def find_facts(self, parts: Parts[Self]) -> SearchFacts:
        options, pool = self.options, self.options.drivers.pool
        table = find_facts(parts.map(attrgetter("data")), self.readings[0], options.future is not None)
        panels, is_split = parts.map(SearchJob.read, table), parts.splits_pools and pool is not False
        facts = SearchFacts(table, find_pool_facts(panels, self.drivers, options.period))
        if self.windows.insisted:  # A part in which they do not fit has no series left.
            facts = facts._replace(windows_fit=panels.map(self.place, facts).any(bool))
        if is_split and pool is not True:
            facts = facts._replace(labels=join_labels(panels.gather(pool_labels, pool)))
        windowed = panels.map(self.place, facts)
        if self.drivers.pool is not False:
            held_out = np.max(windowed.gather(_held_out_by_pool), axis=0) if is_split else None
            earlier = find_pool_facts(windowed.map(_training, held_out), self.drivers, options.period)
            facts = facts._replace(held_out=held_out, earlier_effects=earlier)
        if not is_split:
            return facts
        planned = windowed.map(self.plan, facts)
        own_counts, seasons, periods = zip(*planned.gather(_count_series), strict=True)
        counts = PoolCounts.join(list(own_counts))
        ranking = self.rank(JointSweep(planned.map(self.sweep, counts), len(counts.series)), list(chain(*seasons)))
        return facts._replace(counts=counts, periods=sorted(set().union(*periods)), ranking=ranking)


def _suited_seasons(plan: Plan) -> list[int]:
    return [season for season, suits in enumerate(plan.suits.T) if np.count_nonzero(suits)]


def _held_out_by_pool(windowed: Windowed) -> Ints:
    assert windowed.pools is not None
    return windowed.pools.greatest(windowed.held_out())


def _training(windowed: Windowed, held_out: Ints | None) -> Panel:
    return before_held_out(windowed.adjustment.panel, windowed.held_out(held_out))


def _count_series(planned: Planned) -> tuple[PoolCounts, list[int], set[int]]:
    """With the kinds of season that suit them, and their periods."""
    panel, pools, plan = planned.adjustment.panel, planned.pools, planned.plan
    assert pools is not None
    periods = set(np.unique(plan.periods[panel.failures.ok]).tolist())
    return PoolCounts.of(panel, plan.pooled(), pools), _suited_seasons(plan), periods


def _set_table(grid: Table | Mapping[str, Numbers], convention: str) -> pd.DataFrame:
    table = pd.DataFrame(as_table(grid))
    if "alpha" not in table or not len(table):
        raise invalid("grid", "must be a table with at least one row and the column alpha; beta, gamma, phi as needed.")
    check_runnable(table, "grid")
    if others := [each for each in table.get("convention", pd.Series()).dropna().unique() if each != convention]:
        raise OptionError(
            f"The sets of {option('grid')} are in the convention {others[0]!r}. "
            f"Pass {option('convention', others[0])}.",
            "grid",
        )
    unknown = [name for name in table if name not in (*PARAMETERS, "trend", "seasonal")]
    if unknown and "status" not in table:  # A leaderboard may bring its other columns along.
        raise invalid("grid", f"has the column {unknown[0]!r}. It takes {', '.join(PARAMETERS)}, trend and seasonal.")
    return table


def _implied(table: pd.DataFrame, name: str, asked: Kinds, parameter: str) -> Kinds:
    """What "auto" means beside a table of sets: the kinds that it names, or none if it lacks their parameter."""
    if not is_auto(asked):
        return asked
    if name in table:
        return [KINDS[kind] for kind in pd.unique(parse_kind_column(table, name))]
    return asked if parameter in table else None
