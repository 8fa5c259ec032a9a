"""Threads, processes, Dask and Ctrl-C."""

import multiprocessing
import os
import pickle
import pty
import signal
import subprocess
import sys
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import joblib
import numpy as np
import pytest
from clusters import local_cluster
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes
from fastes.base import parallel

DATA = table([wavy(40 + k % 30, seed=k) for k in range(120)])


def everything(n_jobs=None):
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


@pytest.mark.parametrize(
    ("configured", "passed", "workers"),
    [
        ({}, {}, {-1}),
        ({"n_jobs": 3}, {}, {3}),
        ({"n_jobs": 1}, {}, set()),
        ({"n_jobs": 3, "prefer": "threads"}, {}, {3}),
        ({"require": "sharedmem"}, {}, {-1}),
        ({"backend": "threading"}, {}, {-1}),
        ({"backend": "threading", "n_jobs": 3}, {}, {3}),
        ({"n_jobs": 3}, {"n_jobs": 2}, {2}),
        ({"n_jobs": 1}, {"n_jobs": -1}, {-1}),
        ({"n_jobs": 3}, {"n_jobs": 1}, set()),
    ],
)
@pytest.mark.parametrize("verb", [fastes.forecast, fastes.backtest, fastes.grid_search, fastes.ets])
def test_workers_are_those_passed_else_those_configured_else_every_core(verb, configured, passed, workers, monkeypatch):
    started, on_threads = set(), parallel.on_threads

    def watched(tasks, count, threads):
        started.add(-1 if threads == 64 else threads)
        return on_threads(tasks, count, threads)

    monkeypatch.setattr(joblib._parallel_backends, "cpu_count", lambda: 64)
    monkeypatch.setattr(parallel, "on_threads", watched)
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 1e3)
    with joblib.parallel_config(**configured):
        verb(table([wavy(30), wavy(31), wavy(32)]), *[] if verb is fastes.ets else [4], **passed)
    assert started == workers


@given(st.integers(300, 3000), st.floats(1e7, 1e10), st.integers(1, 6))
def test_even_work_is_cut_into_equal_tasks_that_two_or_four_cores_can_share(items, work, setups):
    runs = parallel.split_work(np.full(items, work / items), setups)
    sizes = [last - first for first, last in runs]
    assert (sum(sizes), len(runs).bit_count()) == (items, 1)
    assert max(sizes) - min(sizes) <= 1


def test_threads_run_on_past_a_slow_task_and_give_results_in_order():
    last_is_done, before = threading.Event(), set(threading.enumerate())
    tasks = [partial(last_is_done.wait, 60), *(partial(int, k) for k in range(50)), last_is_done.set]
    assert list(parallel.on_threads(tasks, len(tasks), 2)) == [True, *range(50), None]
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("fault", ["in a task", "in making a task", "in the caller"])
def test_an_error_reaches_the_caller_and_stops_the_threads(fault):
    made, may_end = [], threading.Event()

    def tasks():
        yield partial(may_end.wait, 60 * (fault != "in the caller"))
        yield partial(int, "x" if fault == "in a task" else 1)
        for k in range(98):
            made.append(int("x" if fault == "in making a task" else k))
            yield partial(may_end.wait, 60)

    with pytest.raises(ValueError, match="'x'"), closing(parallel.on_threads(tasks(), 100, 2)) as results:
        int("x", next(results))
    may_end.set()
    for thread in threading.enumerate():
        if thread.name == "fastes":
            thread.join()
    assert len(made) <= 2


def test_calls_from_several_threads_and_after_a_fork(expected):
    with ThreadPoolExecutor(3) as threads:
        for found in threads.map(everything, [1, 2, 2]):
            assert_same(found, expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(pool.apply(everything, [2]), expected)


def test_a_task_carries_only_its_own_slice(monkeypatch):
    sizes, perform = [], parallel.run_tasks

    def measured(tasks, *rest):
        return perform((sizes.append(len(pickle.dumps(task))) or task for task in tasks), *rest)

    monkeypatch.setattr(parallel, "run_tasks", measured)
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 1e5)
    everything(1)
    assert max(sizes) < DATA.y.nbytes / 5


def test_a_dask_cluster_gives_the_same_bits_even_if_a_worker_dies(expected):
    cluster = local_cluster()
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
import signal, numpy as np, fastes
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start out deaf to it.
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
