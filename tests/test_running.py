"""Threads, processes, Dask, Ctrl-C and the cache of compiled code."""

import multiprocessing
import os
import pickle
import pty
import shutil
import signal
import subprocess
import sys
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes
from fastes import parallel

DATA = table([wavy(40 + k % 30, seed=k) for k in range(120)])


def everything(n_jobs=-1):
    return [
        fastes.forecast(DATA, 4, period=4, n_jobs=n_jobs).table,
        fastes.grid_search(DATA, 4, period=4, n_jobs=n_jobs).leaderboard,
        fastes.ets(DATA, period=4, n_jobs=n_jobs).summary,
    ]


@pytest.fixture(scope="module")
def expected():
    return everything(n_jobs=1)


@pytest.fixture(autouse=True)
def tiny_tasks(monkeypatch, expected):
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 2e6)
    monkeypatch.setattr(parallel, "SHORT_JOB", 0)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_every_backend_gives_the_same_bits(backend, expected):
    with joblib.parallel_config(backend=backend):
        assert_same(everything(2), expected)


def test_calls_from_several_threads_and_after_a_fork(expected):
    with ThreadPoolExecutor(3) as threads:
        for found in threads.map(everything, [1, 2, 2]):
            assert_same(found, expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(pool.apply(everything, [2]), expected)


def test_a_task_carries_only_its_own_slice(monkeypatch):
    sizes, perform = [], parallel.perform

    def measured(tasks, *rest):
        return perform((sizes.append(len(pickle.dumps(task))) or task for task in tasks), *rest)

    monkeypatch.setattr(parallel, "perform", measured)
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 1e5)
    everything(1)
    assert max(sizes) < DATA.y.nbytes / 5


def test_a_dask_cluster_gives_the_same_bits_even_if_a_worker_dies(expected):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        assert_same(everything(), expected)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        address, victim = next(iter(client.run(os.getpid).items()))
        finished, killed = threading.Event(), threading.Event()

        def kill_while_it_works():
            while not finished.is_set() and not client.processing()[address]:
                time.sleep(0.001)
            if not finished.is_set():
                os.kill(victim, signal.SIGKILL)
                killed.set()

        killer = threading.Thread(target=kill_while_it_works)
        killer.start()
        try:
            found = everything()
        finally:
            finished.set()
            killer.join()
        assert killed.is_set()
        assert_same(found, expected)


def test_a_terminal_sees_progress_and_ctrl_c_stops_the_run():
    script = """
import numpy as np, fastes
axis = np.linspace(0, 1, 900)
fastes.grid_search(np.sin(np.arange(9000)), 4, trend="add", alpha=axis, beta=axis, phi=axis)
"""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with subprocess.Popen([sys.executable, "-c", script], stderr=terminal) as process:
        os.close(terminal)
        try:
            seen = b""
            while b"%|" not in seen:
                seen += os.read(screen, 1000)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == -signal.SIGINT  # The whole search would take half an hour.
        finally:
            process.kill()
            os.close(screen)


@pytest.fixture
def install(tmp_path):
    """A copy of the package with no cache, and a way to start a script on it."""
    shutil.copytree(Path(fastes.__file__).parent, tmp_path / "fastes", ignore=shutil.ignore_patterns("__pycache__"))

    def start(trend="None", **environment):
        script = f"""
import fastes
options = dict(trend={trend}, alpha=0.5, beta=1, phi=1, windows=1, initial="simple")
print(fastes.grid_search([1, 2, 4, 7, 11, 16], 1, **options).best.score[0])
"""
        inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        return subprocess.Popen(
            [sys.executable, "-c", script], cwd=tmp_path, env=inherited | environment, stdout=subprocess.PIPE
        )

    return start


def score(process):
    return float(process.communicate()[0])


def test_processes_share_a_cache_that_never_goes_stale(install, tmp_path):
    ses, holt = 8.0625, 2.5
    assert [score(process) for process in (install(), install("'add'"))] == [ses, holt]
    assert [score(process) for process in (install("'add'"), install())] == [holt, ses]
    source = tmp_path / "fastes" / "kernels" / "recursion.py"
    source.write_text(source.read_text().replace("fma(alpha, correction, base)", "base + correction"))
    assert score(install()) == 5


def test_a_plain_processor_with_no_writable_cache(install, tmp_path):
    (tmp_path / "fastes" / "kernels" / "__pycache__").touch()  # A file in the folder's place stops even root.
    nowhere = str(tmp_path / "fastes" / "py.typed")
    assert score(install(HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CPU_NAME="generic")) == 8.0625
