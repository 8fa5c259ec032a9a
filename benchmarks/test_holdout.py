"""Accuracy and speed on the fifteen holdout sets, beside statsforecast."""

import json

import numpy as np
import pandas as pd
import pytest
from inputs import HOLDOUT, SHARED, holdout, needs_shared, sample, seasonal
from peers import augurs_mstl, smooth_es, statsforecast, statsmodels_fit
from timing import best_time, shown, times

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
PEER_SERIES = 40  # statsforecast is timed on this many series of a set, and on ten times as many of m3_monthly.
FITTED = {
    "48 points, period 12": (seasonal(48, 12), 12),
    "airline passengers": (fastes.datasets.air_passengers().to_numpy(float), 12),
    "500 points, period 24": (seasonal(500, 24), 24),
}


def scores(result, name, train, test):
    """The error, MSIS and coverage. Absolute errors are those of the median, if the table has one."""
    spec = HOLDOUT[name]
    table = result.table.rename(columns={"forecast-q-50": "median"})
    measures = fastes.accuracy(table, test, train, overall=True, period=spec["scale_lag"]).set_index("method")
    centre = "median" if spec["metric"] == "mase" and "median" in table else "forecast"
    return measures.loc[centre, spec["metric"]], *measures.loc["forecast", ["msis-95", "coverage-95"]]


def peer_time(model, name, train):
    spec = HOLDOUT[name]
    some, factor = sample(train, PEER_SERIES * (10 if name == "m3_monthly" else 1))
    peer = statsforecast(model, spec["periods"][0])
    peer.forecast(df=sample(train, 1)[0], h=spec["horizon"], level=[80, 95])
    return best_time(lambda: peer.forecast(df=some, h=spec["horizon"], level=[80, 95])) * factor


FORECASTERS = {
    "Blend": lambda train, spec: fastes.forecast(train, spec["horizon"], period=spec["periods"], quantiles=[0.5]),
    "Search": lambda train, spec: fastes.grid_search(train, spec["horizon"], period=spec["periods"][0]).forecast(),
}


@needs_shared
@pytest.mark.parametrize("forecaster", FORECASTERS)
def test_accuracy(forecaster, row):
    peers, ratios = json.loads((SHARED / "holdout" / "peers.json").read_text()), {}
    for name, spec in HOLDOUT.items():
        train, test = holdout(name)
        error, msis, coverage = scores(FORECASTERS[forecaster](train, spec), name, train, test)
        theirs = pd.DataFrame(peers[name]).loc[spec["metric"]]
        ratios[name] = error / theirs["AutoETS"], error / theirs.min(), msis / peers[name]["AutoETS"]["msis"], coverage
    table = pd.DataFrame(ratios, index=["error_/_AutoETS", "error_/_best_peer", "MSIS_/_AutoETS", "95%_coverage"]).T
    table.loc["mean (geometric for ratios)"] = [*np.exp(np.log(table.iloc[:, :3]).mean()), table.iloc[:, 3].mean()]
    for name, cells in table.iterrows():
        row(f"{forecaster}: accuracy", set=name, **cells.map("{:.3f}".format))


@pytest.mark.parametrize("name", HOLDOUT)
def test_blend_speed(name, ours, row):
    spec, (train, _) = HOLDOUT[name], holdout(name)
    seconds = ours(lambda: fastes.forecast(train, spec["horizon"], period=spec["periods"], n_jobs=1).table)
    ets, theta = (peer_time(model, name, train) for model in ("AutoETS", "DynamicOptimizedTheta"))
    each = {
        key: shown(value / spec["series"]) for key, value in {"fastes": seconds, "AutoETS": ets, "Theta": theta}.items()
    }
    row(
        "Blend: time per series, one core",
        set=name,
        **each,
        AutoETS_ratio=times(ets / seconds),
        Theta_ratio=times(theta / seconds),
    )


@needs_shared
def test_every_peer_on_monthly_series(row):
    """Each forecasts with intervals, and is scored and timed on all 1,428 series."""
    train, test = holdout("m3_monthly")
    test, series = test.sort_values(["unique_id", "ds"]), [y.to_numpy(float) for _, y in train.groupby("unique_id").y]
    ets, theta = statsforecast("AutoETS", 12), statsforecast("DynamicOptimizedTheta", 12)
    calls = {
        "fastes": lambda: fastes.forecast(train, 18, period=12, n_jobs=1).table.forecast,
        "fastes' ets": lambda: fastes.ets(train, period=12, n_jobs=1).forecast(18).table.forecast,
        "augurs' MSTL": lambda: np.concatenate([augurs_mstl(y, 12, 18) for y in series]),
        "statsforecast's Theta": lambda: theta.forecast(df=train, h=18, level=[80, 95]).DynamicOptimizedTheta,
        "smooth's ES": lambda: np.concatenate([smooth_es(y, 12, 18) for y in series]),
        "statsforecast's AutoETS": lambda: ets.forecast(df=train, h=18, level=[80, 95]).AutoETS,
    }
    seconds = {}
    for name, call in calls.items():
        found = [call()] if name.startswith("fastes") else []
        seconds[name] = best_time(lambda call=call, found=found: found.append(call()))
        table = test[["unique_id", "ds"]].assign(forecast=np.asarray(found[-1]))
        mase = fastes.accuracy(table, test, train, overall=True, period=12).mase.item()
        cells = {"per_series": shown(seconds[name] / len(series)), "ratio": times(seconds[name] / seconds["fastes"])}
        row("Monthly M3, one core", forecaster=name, MASE=f"{mase:.3f}", **cells)


@pytest.mark.parametrize("name", [name for name in HOLDOUT if name.startswith("m3")])
def test_automatic_ets(name, ours, row):
    spec, (train, test), theirs = HOLDOUT[name], holdout(name), []
    period, peer = spec["periods"][0], statsforecast("AutoETS", spec["periods"][0])
    seconds = ours(lambda: fastes.ets(train, period=period, n_jobs=1).forecast(spec["horizon"]).table)
    slow = best_time(lambda: theirs.append(peer.fit(train).predict(spec["horizon"], level=[80, 95])))
    fit, aicc = fastes.ets(train, period=period), np.array([model.model_["aicc"] for model in peer.fitted_[:, 0]])
    mase = fastes.accuracy(theirs[0], test, train, overall=True, period=period).mase[0]
    row(
        "Automatic ETS, one core",
        set=name,
        AICc_no_worse=f"{np.mean(fit.summary.aicc <= aicc + 0.1):.1%}",
        MASE=f"{scores(fit.forecast(spec['horizon']), name, train, test)[0]:.3f}",
        AutoETS_MASE=f"{mase:.3f}",
        per_series=shown(seconds / len(aicc)),
        AutoETS=shown(slow / len(aicc)),
        ratio=times(slow / seconds),
    )


@pytest.mark.parametrize("season", ["add", "mul"])
@pytest.mark.parametrize("name", FITTED)
def test_one_holt_winters_fit(name, season, ours, row):
    y, period = FITTED[name]
    seconds = ours(lambda: fastes.holt_winters(y, seasonal=season, period=period).summary)
    alone = best_time(lambda: fastes.holt_winters(y, seasonal=season, period=period))
    slow = best_time(lambda: statsmodels_fit(y, season, period))
    sse = fastes.holt_winters(y, seasonal=season, period=period).summary.sse[0] / statsmodels_fit(y, season, period).sse
    row(
        "One Holt-Winters fit",
        case=f"{name}, {season}",
        statsmodels=shown(slow),
        fit=f"{shown(alone)}, {times(slow / alone)}",
        with_its_summary_table=f"{shown(seconds)}, {times(slow / seconds)}",
        SSE_ratio=f"{sse:.6f}",
    )
