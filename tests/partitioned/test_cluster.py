"""A cluster of two processes on this machine gives the in-memory result, even if it loses one of them."""

import os
import signal

import dask.dataframe as dd
import pandas as pd
import pytest
from click.testing import CliRunner
from clusters import local_cluster
from distributed import Client, WorkerPlugin
from parts import assert_same, scattered, stores

import fastes
from fastes.cli import main

STORES = stores(12)[["unique_id", "ds", "y", "family"]]


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as cluster:
        yield cluster


def lose_a_worker(client, task, mark):
    """The first worker to finish such a task dies at once, with all that it holds. It leaves the file `mark`."""

    class Death(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "memory" and task in str(key):
                try:
                    mark.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    client.wait_for_workers(2)
    client.register_plugin(Death(), name="death")


@pytest.mark.parametrize(("task", "pool"), [("fastes-spill", False), ("fastes-save", False), ("fastes-survey", True)])
def test_a_folder(cluster, tmp_path, task, pool):
    (sales := tmp_path / "sales").mkdir()
    for number, part in enumerate(scattered(STORES)):
        part.to_parquet(sales / f"{number}.parquet")
    with Client(cluster, set_as_default=False) as client:
        lose_a_worker(client, task, tmp_path / "died")
    line = ["forecast", sales, "--horizon", 7, "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address]
    result = CliRunner().invoke(main, [*map(str, line), *["--pool"] * pool], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert sorted(os.listdir(tmp_path)) == ["died", "out", "sales"]
    expected = fastes.forecast(STORES, 7, pool=pool).table.astype({"ds": "datetime64[us]"})  # As Parquet is saved.
    assert_same(pd.read_parquet(tmp_path / "out"), expected, exact=not pool)


@pytest.mark.parametrize("task", ["shuffle", "fastes-survey"])
def test_a_dask_dataframe(cluster, tmp_path, task):
    data = dd.from_pandas(pd.concat(scattered(STORES), ignore_index=True), npartitions=4)
    with Client(cluster) as client:
        lose_a_worker(client, task, tmp_path / "died")
        found = fastes.forecast(data, 7).compute()
    assert (tmp_path / "died").exists()
    assert_same(found, fastes.forecast(STORES, 7).table)
