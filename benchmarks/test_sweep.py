"""`grid_search` beside a scalar loop and statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
from inputs import SHARED, needs_shared, seasonal
from memory import python
from numba import njit
from peers import scalar_sweep, statsmodels_backtest
from timing import best_time, shown, times

import fastes
from fastes.jit.lanes import WIDTH, fma, lane_sum, load

AXES = {
    "alpha": np.linspace(0.02, 1, 25),
    "beta": np.linspace(0, 1, 20),
    "gamma": np.linspace(0, 1, 20),
    "phi": np.linspace(0.8, 1, 10),
}
CASES = {  # Length, period, horizon, windows, trend, season, train_size.
    "144 points, period 12, 6 windows of 12": (144, 12, 12, 6, "add", "add", 0),
    "the same, multiplicative season": (144, 12, 12, 6, "add", "mul", 0),
    "the same, multiplicative trend and season": (144, 12, 12, 6, "mul", "mul", 0),
    "the same, sliding windows of 60": (144, 12, 12, 6, "add", "add", 60),
    "30 points, period 4": (30, 4, 4, 3, "add", "add", 0),
    "260 points, period 52": (260, 52, 13, 6, "add", "add", 0),
    "1,000 points, period 24": (1000, 24, 24, 6, "add", "add", 0),
    "10,000 points, period 168": (10_000, 168, 168, 6, "add", "add", 0),
}
FIRST = next(iter(CASES))
TABLE = "Sweep: time per set, of 100,000, one core"


def job(length, period, horizon, windows, trend, season, train_size):
    y = seasonal(length, period)
    level = y[:period].mean()
    initial = {"level": level, "trend": 1.0, "season": y[:period] / level if season == "mul" else y[:period] - level}
    options = {
        "trend": trend,
        "seasonal": season,
        "windows": windows,
        "train_size": train_size or None,
        "initial": initial,
    }
    return y, initial, length - horizon * np.arange(windows, 0, -1), options


def label_of(name, alphas):
    return name if alphas == len(AXES["alpha"]) else f"the same, {alphas * 4000:,} sets"


def random_shape(seed):
    random = np.random.default_rng(seed)
    period, horizon, windows = (int(random.choice(each)) for each in ([4, 7, 12, 24, 52], range(4, 25), range(3, 9)))
    length = 2 * period + horizon * windows + int(30 * 20 ** random.random())
    return length, period, horizon, windows, "add", str(random.choice(["add", "mul"])), 0


def rivals(shape, alphas):
    """The search, the scalar loop, and their number of sets."""
    _, _, horizon, _, _, season, train_size = shape
    axes = AXES | {"alpha": np.linspace(0.02, 1, alphas)}
    y, initial, origins, options = job(*shape)
    grid = np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(-1, 4)

    def search():
        return fastes.grid_search(y, horizon, **axes, **options, top=10, n_jobs=1).leaderboard

    def scalar():
        scores = scalar_sweep(y, *initial.values(), season == "mul", grid, origins, horizon, train_size)
        return np.sort(np.partition(scores, 10)[:10])

    return search, scalar, len(grid)


def ratio_to_the_loop(shape, alphas):
    search, scalar, _ = rivals(shape, alphas)
    np.testing.assert_allclose(search().score, scalar(), rtol=1e-9)
    return best_time(scalar) / best_time(search)


@pytest.mark.parametrize(("name", "alphas"), [(FIRST, 25), (FIRST, 500), *((name, 25) for name in list(CASES)[1:])])
def test_sweep(name, alphas, ours, row):
    _, _, horizon, _, trend, season, train_size = CASES[name]
    (y, initial, origins, _), (search, scalar, sets) = job(*CASES[name]), rivals(CASES[name], alphas)
    seconds, cells = ours(search), {}
    if trend == "add":
        np.testing.assert_allclose(search().score, scalar(), rtol=1e-9)
        cells = {"scalar_loop": shown((loop := best_time(scalar)) / sets), "ratio": times(loop / seconds)}
    slow = best_time(
        lambda: statsmodels_backtest(y, trend, season, initial, (0.3, 0.1, 0.2, 0.9), origins, horizon, train_size)
    )
    cells |= {"statsmodels": shown(slow), "its_ratio": times(slow * sets / seconds)}
    row(TABLE, case=label_of(name, alphas), fastes=shown(seconds / sets), **cells)


@pytest.mark.parametrize("alphas", [25, 250])
@pytest.mark.parametrize("vectors", ["this processor's", "AVX2"])
def test_sweep_on_random_shapes(vectors, alphas, row):
    """For AVX2, both kernels are compiled as for Zen 3."""
    if vectors == "AVX2" and WIDTH < 32:
        pytest.skip("The processor has no AVX-512 to leave out.")
    script = f"""
        from test_sweep import random_shape, ratio_to_the_loop
        print(*(ratio_to_the_loop(random_shape(seed), {alphas}) for seed in range(10)))
    """
    target = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"} if vectors == "AVX2" else {}
    least, median, most = np.quantile(np.array(python(script, **target).split(), float), [0, 0.5, 1])
    cells = {"median": times(median), "least": times(least), "most": times(most)}
    row("Sweep: ten random shapes, beside the scalar loop", case=f"{alphas * 4000:,} sets, {vectors} vectors", **cells)


@njit
def multiply_add(count, starts):
    """Enough independent chains to keep the processor's multipliers busy, and nothing else."""
    a, b, c = load(starts, 0), load(starts, WIDTH), load(starts, 2 * WIDTH)
    for _ in range(count):
        a, b, c = fma(a, 0.999999, 1.0), fma(b, 0.999999, 1.0), fma(c, 0.999999, 1.0)
    return lane_sum(a + b + c)


def test_sweep_without_shortcuts(ours, row):
    """One window of one step, on a long series: no block can be dropped, and nearly all the work is updates."""
    y, _, _, options = job(5000, 12, 1, 1, "add", "add", 0)
    seconds = ours(lambda: fastes.grid_search(y, 1, **AXES, **options, n_jobs=1)) / (5000 * 100_000)
    each = best_time(lambda: multiply_add(10**7, np.arange(3.0 * WIDTH))) / (3 * WIDTH * 10**7)
    limit = 4 * each  # An update has four multiplications.
    cells = {"per_set_and_point": f"{seconds * 1e9:.3f} ns", "processor_limit": f"{limit * 1e9:.3f} ns"}
    row("Sweep: the update alone", **cells, share_of_the_limit=f"{limit / seconds:.0%}")


@pytest.mark.parametrize("form", ["an array", "a dated Series"])
def test_sweep_of_next_to_nothing(form, ours, row):
    """What a call costs besides the sweep: its checks, its plan and its leaderboard."""
    y, _, _, options = job(*CASES["30 points, period 4"])
    data = y if form == "an array" else pd.Series(y, pd.date_range("2020", periods=len(y), freq="QS"))
    axes = {name: axis[::4] for name, axis in AXES.items()}
    seconds = ours(lambda: fastes.grid_search(data, 4, **axes, **options).leaderboard)
    row("Sweep: 525 sets on 30 points, to the leaderboard", data=form, fastes=shown(seconds))


@pytest.mark.parametrize(("series", "values"), [(1, 500), (1, 200), (5000, None), (300, None)])
def test_sweep_on_two_cores(series, values, ours, row):
    if series == 1:
        data, _, _, options = job(*CASES[FIRST])
        options |= {**AXES, "alpha": np.linspace(0.02, 1, values), "beta": np.linspace(0, 1, values)}
        shape = f"one series, {values**2 // 5000} million sets"
    else:
        data, options, shape = fastes.datasets.skus(series, 156), {}, f"{series:,} series, 11,220 sets"
    two = ours(lambda: fastes.grid_search(data, 12, **options, n_jobs=2))
    one = best_time(lambda: fastes.grid_search(data, 12, **options, n_jobs=1))
    row("Sweep: two cores", case=shape, one_core=shown(one), two_cores=shown(two), ratio=f"{one / two:.2f}x")


@needs_shared
def test_sweep_of_a_thousand_sets(ours, row):
    case = json.loads((SHARED / "reference" / "ts_grid.json").read_text())
    y = pd.read_csv(SHARED / "examples" / case["data"]).y.to_numpy()[case["first_index"] : case["train_rows"]]
    options = {"trend": "add", "seasonal": "add", "phi": 1, "windows": 4, "metric": "mape", "convention": "winters"}
    seconds = ours(lambda: fastes.grid_search(y, 4, **case["grid"], **options, initial=case["initial"]).leaderboard)
    origins = len(y) - 4 * np.arange(4, 0, -1)
    one_set = best_time(lambda: statsmodels_backtest(y, "add", "add", case["initial"], (0.1, 0.1, 0.1, 1), origins, 4))
    row(
        "Sweep: R's table",
        fastes_1000_sets=shown(seconds),
        statsmodels_1_set=shown(one_set),
        ratio=times(one_set / seconds),
    )
