"""Reconciled forecasts beside AutoETS with hierarchicalforecast's MinT, and what reconciling costs on a large panel."""

from time import perf_counter

import numpy as np
import pandas as pd
import pytest
from inputs import SHARED, needs_shared
from memory import gigabytes, measured
from peers import statsforecast
from timing import best_time, shown, times

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
ORIGINS = 3
SETS = {  # Frequency, period, horizon and levels.
    "tourism_regions": ("QS", 4, 8, [["state"], ["state", "region"], ["purpose"], ["state", "purpose"]]),
    "tourism_large": (
        *("MS", 12, 12),
        [["state"], ["zone"], ["region"], ["purpose"], ["state", "purpose"], ["zone", "purpose"]],
    ),
}


def reconciled_by_peer(train, freq, period, horizon, levels):
    """The bottom level's means, by id and date."""
    core, methods, utils = (
        pytest.importorskip(f"hierarchicalforecast.{name}") for name in ("core", "methods", "utils")
    )
    train = train.rename(columns={"unique_id": "item"}).assign(all="all")
    bottom = ["all", *dict.fromkeys(name for level in levels for name in level), "item"]
    sums, summing, tags = utils.aggregate(train, [["all"], *(["all", *level] for level in levels), bottom])
    model = statsforecast("AutoETS", period, freq)
    base = model.forecast(df=sums, h=horizon, fitted=True)
    reconciler = core.HierarchicalReconciliation([methods.MinTrace("mint_shrink")])
    found = reconciler.reconcile(Y_hat_df=base, Y_df=model.forecast_fitted_values(), S_df=summing, tags=tags)
    items = train.drop_duplicates("item")
    found["unique_id"] = found.unique_id.map(dict(zip(items[bottom].agg("/".join, axis=1), items.item, strict=True)))
    return found.dropna(subset="unique_id").set_index(["unique_id", "ds"]).iloc[:, -1]


def by_date(table, level, column):
    return table.assign(all=0).groupby([*(level or ["all"]), "ds"])[column].sum().unstack("ds")


def rmsse(train, test, level, column, period):
    changes, errors = (
        by_date(train, level, "y").diff(period, axis=1),
        by_date(test, level, column) - by_date(test, level, "y"),
    )
    return np.sqrt((errors**2).mean(axis=1) / (changes**2).mean(axis=1)).mean()


@needs_shared
@pytest.mark.parametrize("name", SETS)
def test_hierarchy_beside_mint(name, row):
    """Each side goes from the long table to the means of every level, on one core; fastes gives their intervals too."""
    freq, period, horizon, levels = SETS[name]
    table = pd.read_parquet(SHARED / "hierarchies" / f"{name}.parquet").astype({"y": float})
    dates, errors, inside, ours, theirs = np.sort(table.ds.unique()), [], [], 0, 0
    for end in len(dates) - horizon * np.arange(1, ORIGINS + 1):
        train, test = table[table.ds < dates[end]], table[table.ds.isin(dates[end : end + horizon])]

        def forecast(train=train):
            result = fastes.forecast(train, horizon, hierarchy=levels, n_jobs=1)
            return result.table, [result.total(by=level, every=1) for level in result.hierarchy]

        (bottom, sums), started = forecast(), perf_counter()
        peer = reconciled_by_peer(train, freq, period, horizon, levels)
        theirs, ours = theirs + perf_counter() - started, ours + best_time(forecast)
        test = test.merge(bottom).join(peer.rename("peer"), on=["unique_id", "ds"])
        scored = [[], *levels, ["unique_id"]]
        errors.append([[rmsse(train, test, level, side, period) for level in scored] for side in ("forecast", "peer")])
        for level, rows in zip(scored, sums, strict=False):
            actual = by_date(test, level, "y").to_numpy().ravel()
            inside.append((rows["forecast-lo-80"] <= actual) & (actual <= rows["forecast-hi-80"]))
    ratios = np.divide(*np.mean(errors, axis=0))
    row(
        "Hierarchies, three origins, one core",
        set=name,
        RMSSE_ratio=f"{np.exp(np.log(ratios).mean()):.3f}",
        worst_level=f"{ratios.max():.3f}",
        coverage_of_sums=f"{np.concatenate(inside).mean():.2f}",
        fastes=shown(ours / ORIGINS),
        peer=shown(theirs / ORIGINS),
        ratio=times(theirs / ours),
    )


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [("nested", "n // 10_000, n // 500, n // 20"), ("crossed", "n // 10_000, n // 100, n % 100")],
)
def test_hierarchy_at_scale(shape, sizes, row):
    """100,000 weekly series in four levels above them, the grand total included."""
    groups = f"dict(zip('abc', (lambda n: ({sizes}))(np.arange(100_000).repeat(104))))"
    data = f"fastes.datasets.skus(100_000, 104).assign(**{groups})"
    plain, whole = (
        measured(data, f"fastes.forecast(data, 13, hierarchy={levels}).table") for levels in (None, list("abc"))
    )
    row(
        "Hierarchies: 100,000 series in four levels, two cores",
        levels=shape,
        forecast=f"{shown(plain.seconds)}, {gigabytes(plain.added)}",
        reconciled=f"{shown(whole.seconds)}, {gigabytes(whole.added)}",
        ratio=f"{whole.seconds / plain.seconds:.2f}x, {whole.added / plain.added:.2f}x",
    )
