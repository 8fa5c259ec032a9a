"""`grid_search`: check the request, plan the backtest, sweep the grid."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from fastes.api.partitioned import is_partitioned, lazy_table
from fastes.base.arguments import Convention, Data, InitialStates, Kinds, Numbers, Table
from fastes.base.checks import check_choice, check_size, whole_number
from fastes.base.errors import OptionError, invalid, option
from fastes.compose.effects.adjustment import adjustment_for
from fastes.compose.effects.drivers import Drivers
from fastes.data import whole
from fastes.data.columns import WHOLE_PLAN
from fastes.data.foreign import as_table
from fastes.data.panel import DataOptions
from fastes.data.pools import Pools
from fastes.data.windows import as_windows
from fastes.search.grid import crossed_grid, table_grid
from fastes.search.leaders import find_leaders
from fastes.search.plan import LOSSES, Metric, make_plan
from fastes.search.result import Search
from fastes.search.sweep import Sweep
from fastes.smoothing.initial import as_initial
from fastes.smoothing.model import KINDS, PARAMETERS, as_convention, as_kinds, form, is_auto, no_models
from fastes.smoothing.recursion import ADD, MUL, NONE
from fastes.smoothing.tables import check_runnable, kinds_in

MOST_ROUNDS = 30  # Each halves the spacing, and parameters are kept to twelve decimals.


def grid_search(
    data: Data,
    horizon: int,
    *,
    trend: Kinds = "auto",
    seasonal: Kinds = "auto",
    period: int | None = None,
    alpha: Numbers | None = None,
    beta: Numbers | None = None,
    gamma: Numbers | None = None,
    phi: Numbers | None = None,
    grid: Table | Mapping[str, Numbers] | None = None,
    regressors: Hashable | Sequence[Hashable] = None,
    future: Table | None = None,
    holidays: Hashable = None,
    events: Table | None = None,
    exclude: Hashable = None,
    pool: Hashable = False,
    windows: int | None = None,
    step: int | None = None,
    train_size: int | None = None,
    metric: Metric = "mae",
    top: int | None = 10,
    refine: int = 0,
    initial: InitialStates = "heuristic",
    convention: Convention = "statsmodels",
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Search:
    """Backtest every parameter set on every series, and rank the sets by their mean score over the windows.

    trend, seasonal: None, "add", "mul" or a list. "auto" is no trend and "add", and every season that suits the data.
    period: the season's length, if the dates do not tell.
    alpha, beta, gamma, phi: a number or a sequence in [0, 1]; None is a default axis. phi=1 is an undamped trend.
    grid: a table of sets, in place of the four axes.
    regressors, future, holidays, events, exclude: as in `forecast`. Sets are scored on the data without the effects,
        as estimated before the first test window. The search's forecast estimates them on all the data.
    pool: True, or a column of groups, ranks sets by their mean scaled score over series. Beside any of the drivers
        above, those series also share their year and their effects.
    windows, step: how many test blocks (up to 5), and the distance between their origins (the horizon).
    train_size: None trains on all earlier data; a number slides a window of that length.
    metric: "mae", "mse", "rmse", "mape", "smape", "wape" or "mase". WAPE is all the errors of a series or a pool over
        all its actuals, in per cent.
    top: the sets kept for each series; None keeps all.
    refine: rounds of finer grids around the leaders.
    initial: "heuristic", "simple", or {"level": ..., "trend": ..., "season": [...]}.
    convention: what beta and gamma mean: "statsmodels", "winters" (R's HoltWinters) or "ets".
    """
    if is_partitioned(data):
        return lazy_table(grid_search, dict(locals()))
    check_choice("metric", metric, LOSSES)
    top, refine = top if top is None else whole_number("top", top), whole_number("refine", refine, 0, MOST_ROUNDS)
    axes, states, meaning = (alpha, beta, gamma, phi), as_initial(initial), as_convention(convention)
    table = None if grid is None else _set_table(grid, convention)
    if table is not None:
        if any(axis is not None for axis in axes):
            names = f"{option('alpha')}, {option('beta')}, {option('gamma')} and {option('phi')}"
            raise OptionError(f"Pass either {option('grid')}, or {names}, not both.", "grid")
        trend, seasonal = _implied(table, "trend", trend, "beta"), _implied(table, "seasonal", seasonal, "gamma")
    kinds = as_kinds("trend", trend, (NONE, ADD)), as_kinds("seasonal", seasonal, (NONE, ADD, MUL))
    trends, seasons = states.narrow(*kinds)

    drivers = Drivers.of(regressors, holidays, events, exclude, pool)
    panel, period = drivers.read(data, future, WHOLE_PLAN, **options), states.period(period)
    layout, periods = as_windows(panel, horizon, windows, step, train_size), panel.periods(period)
    season_asked = not is_auto(seasonal) or states.given
    if gamma is not None and not season_asked and not periods.any():
        raise invalid(
            "gamma", f"needs a season, and the data has no dates to tell its length. Pass {option('period', ...)}."
        )
    only_ranks = not drivers.named and drivers.exclude is None  # That is all that a pool alone does.
    adjustment = adjustment_for(panel, Drivers() if only_ranks else drivers, period, n_jobs)
    pools = Pools.of(panel, pool)
    plan, naive = make_plan(
        adjustment, layout, periods, (trends, seasons), season_asked, metric, states, pools is not None
    )
    panel.failures.require_any()
    suited = whole.union("seasons", (season for season in seasons if plan.suits[:, season].any()))
    whole.reached("forms")
    forms = [form(trend, season, meaning) for trend in trends for season in seasons if season in suited]
    sets = crossed_grid(forms, axes) if table is None else table_grid(forms, table)

    sweep = Sweep.by_series(panel, plan, n_jobs) if pools is None else Sweep.by_pool(panel, plan, pools, n_jobs)
    check_size(
        "The leaderboard", 10 * sweep.count * min(top or sets.count, sets.count), f"Pass a smaller {option('top')}."
    )
    leaders = find_leaders(sweep, sets, top, refine)

    if (lost := ~np.isfinite(leaders.scores[:, 0])).any():
        leaders.models[lost] = no_models(1)
        message = "has no set with a finite score. Try smaller parameters, or an additive model."
        panel.failures.add(panel.failures.among(lost if pools is None else lost[pools.of_series]), message)
    panel.failures.report()
    return Search(adjustment, sets, plan, sweep, leaders, naive, pools, period, meaning)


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
        return [KINDS[kind] for kind in pd.unique(kinds_in(table, name))]
    return asked if parameter in table else None
