"""Small tables that are cut into many parts, and a comparison that ignores the order of rows."""

import numpy as np
import pandas as pd
from demand import shop
from pandas.testing import assert_frame_equal

PART_ROWS = 400


def stores(count=9, days=120):
    """Daily sales with regressors, in three families and two countries. Some series start late."""
    table = shop(count, days).drop(columns=["mean", "baseline"])
    number = table.unique_id
    table = table.assign(
        unique_id=number.map("{:03}".format),
        family=(number % 3).map("f{}".format),
        country=np.where(number < 6, "US", "DE"),
        out=table.index % 41 == 7,
    )
    return table[table.ds >= table.ds.min() + pd.to_timedelta(number % 4 * 17, "D")].reset_index(drop=True)


def with_failures(table, count=3):
    """The first series each have their last date twice."""
    firsts = table[table.unique_id.isin(table.unique_id.unique()[:count])]
    return pd.concat([table, firsts.groupby("unique_id").tail(1)], ignore_index=True)


def by_series(table, each=2, key="unique_id"):
    return [part for _, part in table.groupby(pd.factorize(table[key], sort=True)[0] // each)]


def scattered(table, count=3):
    mixed = table.sample(frac=1, random_state=0)
    return [mixed[first::count] for first in range(count)]


def assert_same(found, expected, exact=True, types=True):
    def ordered(table):
        table = pd.DataFrame(dict(table.items()))
        labels = [name for name, column in table.items() if column.dtype.kind not in "fiubM"]
        table = table.assign(**{name: table[name].astype("string") for name in labels})
        keys = [name for name in table if table[name].dtype.kind != "f"]
        keys.sort(key=lambda name: name in ("trend", "seasonal", "status"))
        return table.sort_values(keys, kind="stable").reset_index(drop=True)

    assert len(expected)
    tolerance = {} if exact else {"rtol": 1e-7, "atol": 1e-9}
    assert_frame_equal(ordered(found), ordered(expected), check_exact=exact, check_dtype=types, **tolerance)
