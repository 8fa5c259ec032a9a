"""`grid_search`: check the request, plan the backtest, sweep the grid."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.base.checks import check_choice, check_size, whole_number
from fastes.data.foreign import as_table
from fastes.data.panel import DataOptions, Panel, as_panel
from fastes.data.windows import as_windows
from fastes.search.grid import as_set_table, crossed_grid, kinds_in, table_grid
from fastes.search.leaders import find_leaders
from fastes.search.plan import LOSSES, Plan, make_plan
from fastes.search.result import Pools, Search, own_sweep
from fastes.search.sweep import Sweep
from fastes.smoothing.initial import as_initial
from fastes.smoothing.model import KINDS, Form, as_convention, as_kinds, is_auto
from fastes.smoothing.recursion import ADD, MUL, NONE

MOST_ROUNDS = 30  # Each halves the spacing, and parameters are kept to twelve decimals.


def grid_search(
    data: Any,
    horizon: int,
    *,
    trend: Any = "auto",
    seasonal: Any = "auto",
    period: int | None = None,
    alpha: Any = None,
    beta: Any = None,
    gamma: Any = None,
    phi: Any = None,
    grid: Any = None,
    pool: Hashable = False,
    windows: int | None = None,
    step: int | None = None,
    train_size: int | None = None,
    metric: str = "mae",
    top: int | None = 10,
    refine: int = 0,
    initial: Any = "heuristic",
    convention: str = "statsmodels",
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Search:
    """Backtest every parameter set on every series, and rank the sets by their mean score over the windows.

    trend, seasonal: None, "add", "mul" or a list. "auto" is no trend and "add", and every season that suits the data.
    period: the season's length, if the dates do not tell.
    alpha, beta, gamma, phi: a number or a sequence in [0, 1]; None is a default axis. phi=1 is an undamped trend.
    grid: a table of sets, in place of the four axes.
    pool: True, or a column of groups, ranks sets by their mean scaled score over series.
    windows, step: how many test blocks (up to 5), and the distance between their origins (the horizon).
    train_size: None trains on all earlier data; a number slides a window of that length.
    metric: "mae", "mse", "rmse", "mape", "smape" or "mase".
    top: the sets kept for each series; None keeps all.
    refine: rounds of finer grids around the leaders.
    initial: "heuristic", "simple", or {"level": ..., "trend": ..., "season": [...]}.
    convention: what beta and gamma mean: "statsmodels", "winters" (R's HoltWinters) or "ets".
    """
    check_choice("metric", metric, LOSSES)
    top, refine = top if top is None else whole_number("top", top), whole_number("refine", refine, 0, MOST_ROUNDS)
    axes, start, data = (alpha, beta, gamma, phi), as_initial(initial), as_table(data)
    table = None if grid is None else as_set_table(grid, convention)
    if table is not None:
        if any(axis is not None for axis in axes):
            raise ValueError("Pass either grid, or alpha, beta, gamma and phi, not both.")
        trend, seasonal = _implied(table, "trend", trend, "beta"), _implied(table, "seasonal", seasonal, "gamma")
    trends, seasons = start.narrow(
        as_kinds("trend", trend, (NONE, ADD)), as_kinds("seasonal", seasonal, (NONE, ADD, MUL))
    )

    panel = as_panel(data, **options)
    layout, periods = as_windows(panel, horizon, windows, step, train_size), panel.periods(start.period(period))
    asked = not is_auto(seasonal) or start.given
    if gamma is not None and not asked and not periods.any():
        raise ValueError("gamma needs a season, and the data has no dates to tell its length. Pass period=.")
    plan, yardsticks = make_plan(
        panel, layout, periods, (trends, seasons), asked, metric, start, as_convention(convention)
    )
    panel.failures.require_any()
    forms = [Form(trend, season) for trend in trends for season in seasons if plan.suits[:, season].any()]
    sets = crossed_grid(forms, axes) if table is None else table_grid(forms, table)

    pools = None if pool is False or pool is None else _pools(data, panel, pool)
    sweep = own_sweep(panel, plan, n_jobs) if pools is None else _pooled_sweep(panel, yardsticks.pooled, pools, n_jobs)
    check_size("The leaderboard", 10 * sweep.count * min(top or sets.count, sets.count), "Pass a smaller top.")
    leaders = find_leaders(sweep, sets, top, refine)

    lost = ~np.isfinite(leaders.scores[:, 0])
    leaders.blocks[lost] = -1
    message = "has no set with a finite score. Try smaller parameters, or an additive model."
    panel.failures.add(panel.failures.among(lost if pools is None else lost[pools.of_series]), message)
    panel.failures.report()
    return Search(panel, sets, plan, sweep, leaders, yardsticks.naive, pools, start.period(period))


def _implied(table: pd.DataFrame, name: str, asked: Any, parameter: str) -> Any:
    """What "auto" means beside a table of sets: the kinds that it names, or none if it lacks their parameter."""
    if not is_auto(asked):
        return asked
    if name in table:
        return [KINDS[kind] for kind in kinds_in(table, name)[1]]
    return asked if parameter in table else None


def _pools(data: Any, panel: Panel, pool: Hashable) -> Pools:
    if pool is True:
        return Pools(None, np.zeros(len(panel), np.int64))
    if not isinstance(data, pd.DataFrame) or not isinstance(pool, Hashable) or pool not in data or panel.ids is None:
        raise ValueError(f"pool must be True, or the name of a column of a long table with ids, not {pool!r}.")
    keys = list(panel.ids)
    pairs = data.reset_index() if any(key not in data for key in keys) else data
    pairs = pairs[list(dict.fromkeys([*keys, pool]))].drop_duplicates()
    found = panel.ids.merge(pairs.assign(_mixed=pairs.duplicated(keys, keep=False)).drop_duplicates(keys), "left", keys)
    message = f"has several values, or none, in the column {pool!r}. Give each series one."
    panel.failures.add(panel.failures.among((found["_mixed"] | found[pool].isna()).to_numpy()), message)
    codes, labels = pd.factorize(found[pool], sort=True, use_na_sentinel=False)
    return Pools(pd.DataFrame({pool: labels}), codes)


def _pooled_sweep(panel: Panel, plan: Plan, pools: Pools, n_jobs: int | None) -> Sweep:
    """Only series that can score every set have a say: not a constant one, nor one too short for the pool's season."""
    count = int(pools.of_series.max()) + 1
    series = panel.failures.among(plan.weights.any(axis=1))
    pool, seasonal = pools.of_series[series], plan.suits[series, ADD]
    mostly_seasonal = 2 * np.bincount(pool, seasonal, count) >= np.bincount(pool, minlength=count)
    series = series[seasonal | ~mostly_seasonal[pool]]
    series = series[np.argsort(pools.of_series[series], kind="stable")]
    speechless = np.bincount(pools.of_series[series], minlength=count) == 0
    message = "is in a pool of constant series, which have no scale to pool by. Use pool=False."
    panel.failures.add(panel.failures.among(speechless[pools.of_series]), message)
    return Sweep(plan, series, pools.of_series[series], count, n_jobs)
