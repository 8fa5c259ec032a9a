"""Whole processes: the first compilation, a warm start, the command line, memory and scale."""

import cProfile
import pstats
from linecache import getline

import pandas as pd
import pytest
from memory import command, gigabytes, measured, python
from timing import best_time, once, shown, times

import fastes

SERIES = """
import pandas as pd
y = pd.Series([100.0 + t + 9 * (t % 12) + t * t % 7 for t in range(144)], pd.date_range("2012", periods=144, freq="MS"))
"""
CALLS = {
    "grid_search": "fastes.grid_search(y, 12).best",
    "forecast": "fastes.forecast(y, 12).table",
    "forecast with drivers": "fastes.forecast(y, 12, holidays='US', pool=True).table",
    "ets": "fastes.ets(y).forecast(12)",
}
STATSMODELS = """
from statsmodels.tsa.holtwinters import ExponentialSmoothing
ExponentialSmoothing(y, trend="add", seasonal="add").fit().forecast(12)
"""


@pytest.mark.parametrize("verb", CALLS)
def test_start(verb, tmp_path, row):
    script = f"{SERIES}import fastes, time; t = time.perf_counter(); {CALLS[verb]}; print(time.perf_counter() - t)"
    calls = []

    def run():
        calls.append(float(python(script, NUMBA_CACHE_DIR=str(tmp_path))))

    cold, warm, peer = once(run), best_time(run), best_time(lambda: python(SERIES + STATSMODELS))
    cells = {"empty_cache": cold, "of_which_the_call": calls[0], "warm_cache": warm, "statsmodels": peer}
    cells = {name: shown(seconds) for name, seconds in cells.items()}
    row("A whole script on one series", verb=verb, **cells, ratio=times(peer / warm))


def test_help(ours, row):
    row("Command line", command="fastes --help", fastes=shown(ours(lambda: command("--help"))))


@pytest.mark.parametrize("count", [1, 100, 100_000])
@pytest.mark.parametrize("verb", ["forecast", "search", "backtest"])
def test_command(verb, count, tmp_path, ours, row):
    """The peer's script reads the file and writes its result too. On the largest file it is not run."""
    path, out = tmp_path / "sales.csv", tmp_path / "out.csv"
    fastes.datasets.skus(count, 156).to_csv(path, index=False)
    seconds, cells = ours(lambda: command(verb, path, "--horizon", "8", "-o", out)), {}
    if count <= 100 and verb != "search":
        pytest.importorskip("statsforecast")
        call = "forecast(level=[80, 95]" if verb == "forecast" else "cross_validation(n_windows=5, step_size=8"
        script = f"""
            import pandas as pd, statsforecast, statsforecast.models as models
            data = pd.read_csv({str(path)!r}, parse_dates=["ds"])
            peer = statsforecast.StatsForecast([models.DynamicOptimizedTheta(52)], "7D")
            peer.{call}, df=data, h=8).to_csv({str(out)!r})
        """
        peer = best_time(lambda: python(script))
        cells = {"statsforecast_Theta": shown(peer), "ratio": times(peer / seconds)}
    row("Command line", command=f"{verb}, {count:,} series", fastes=shown(seconds), **cells)


def test_command_beside_its_parts(tmp_path, ours, row):
    """The whole process, with its start and its writing, beside reading and forecasting in one that is warm."""
    path, out = tmp_path / "sales.csv", tmp_path / "out.csv"
    fastes.datasets.skus(100_000, 156).to_csv(path, index=False)
    table = fastes.read(path)
    fastes.forecast(table.head(1560), 8)
    reading, forecasting = best_time(lambda: fastes.read(path)), best_time(lambda: fastes.forecast(table, 8))
    whole = ours(lambda: command("forecast", path, "--horizon", "8", "-o", out))
    cells = {"command": shown(whole), "reading": shown(reading), "forecasting": shown(forecasting)}
    row("CSV to CSV, 100,000 series", pandas=pd.__version__, **cells, cost=f"{whole / (reading + forecasting):.2f}x")


@pytest.mark.parametrize(
    ("name", "data", "axes"),
    [
        ("ten million sets, one series", "fastes.datasets.air_passengers()", (100, 100, 100, 10)),
        ("1,000 sets, 100,000 series", "fastes.datasets.skus(100_000, 156)", (10, 10, 10, 1)),
    ],
)
def test_search_memory(name, data, axes, row):
    grid = ", ".join(
        f"{key}=np.linspace(1, 0.05, {size})" for key, size in zip(("alpha", "beta", "gamma", "phi"), axes, strict=True)
    )
    seconds, _, _, peak, before = measured(
        data, f"fastes.grid_search(data, 12, trend='add', seasonal='add', {grid}).leaderboard"
    )
    row("Sweep: memory", case=name, time=shown(seconds), beyond_the_data=gigabytes(peak - before))


def test_forecast_scale(row):
    for count in 10_000, 100_000, 1_000_000:
        seconds, given, returned, peak, before = measured(
            f"fastes.datasets.skus({count}, 104)", "fastes.forecast(data, 13).table"
        )
        row(
            "Blend: scale, 104 points a series, all cores",
            series=f"{count:,}",
            time=shown(seconds),
            per_series=shown(seconds / count),
            input_and_output=gigabytes(given + returned),
            added_by_the_call=gigabytes(peak - before),
            process_peak=gigabytes(peak),
        )


def test_share_of_time_in_kernels(row):
    data, profile = fastes.datasets.skus(100_000, 104), cProfile.Profile()
    fastes.forecast(data.head(500), 13)
    total = once(lambda: profile.runcall(fastes.forecast, data, 13, n_jobs=1))
    calls = pstats.Stats(profile).stats.items()
    inside = sum(own for (file, line, _), (_, _, own, *_) in calls if getline(file, line).startswith("@kernel"))
    row("Blend: share of time in kernels", series="100,000", share=f"{inside / total:.0%}")


def test_read(tmp_path, ours, row):
    fastes.datasets.skus(100_000, 100).to_csv(path := tmp_path / "sales.csv", index=False)
    seconds, peer = ours(lambda: fastes.read(path)), best_time(lambda: pd.read_csv(path))
    with_dates = best_time(lambda: pd.read_csv(path, parse_dates=["ds"]))
    row(
        "Reading ten million rows",
        pandas=pd.__version__,
        fastes=shown(seconds),
        read_csv=shown(peer),
        cost=f"{seconds / peer:.2f}x",
        read_csv_with_dates=shown(with_dates),
    )
