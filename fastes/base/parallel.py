"""Split work into tasks, and run them on threads or on whichever joblib backend the user has configured.

The unit of work is one model advanced over one observation, which takes about a quarter of a nanosecond. The split
never depends on the number of workers, and results come back in order, so `n_jobs` never changes a number.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from numbers import Integral
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import TypeVar

import numpy as np

from fastes.base.errors import invalid

Result = TypeVar("Result")

SMALLEST_TASK = 4e7  # Ten milliseconds: far more than it costs to hand a task out.
LARGEST_TASK = 8e8  # A fifth of a second, so that Ctrl-C takes effect soon.
SHORT_JOB = 1.2e8  # Threads save less on such a job than it takes to import joblib, which counts the cores.
TASKS = 256  # Enough to keep a large machine evenly busy.


def task_size(work: float, setups: int) -> float:
    """How much of `work` goes into one task. The number of tasks is a power of two, so that cores finish together.

    A task with more `setups` to pay for, such as one for each form of model, is larger.
    """
    work = max(work, SMALLEST_TASK * setups)
    count = 2 ** math.floor(math.log2(min(work / (SMALLEST_TASK * setups), TASKS)))
    return min(work / count, LARGEST_TASK)


def split_work(work: np.ndarray, setups: int = 1) -> list[tuple[int, int]]:
    """Split items, which take this much work each, into consecutive `(start, stop)` ranges of about one task."""
    done = np.add.accumulate(work, dtype=float)
    if not len(done) or done[-1] <= (size := task_size(float(done[-1]), setups)):
        return [(0, len(work))] * bool(len(work))
    cuts = np.flatnonzero(np.diff((done - work / 2) // size)) + 1  # An item goes where its middle lies.
    return list(pairwise([0, *cuts.tolist(), len(work)]))


def check_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise invalid("n_jobs", f"must be a number of workers, or -1 for every core, not {n_jobs!r}.")


def run_tasks(
    tasks: Iterable[Callable[[], Result]], count: int, work: float, n_jobs: int | None, threads: bool = True
) -> Iterator[Result]:
    """Run `count` tasks, which add up to this much `work`, and yield their results in order.

    With no `n_jobs`, the number of workers is the one in `joblib.parallel_config`, or else every core.

    Each task holds its own slice of the data. Dask would send a large shared argument to one worker, and lose it if
    that worker died, whereas it can always send a task again.
    """
    check_jobs(n_jobs)
    results: Iterable[Result] = (task() for task in tasks)
    is_long = count > 1 and work > SHORT_JOB
    # A backend cannot be configured without importing joblib, which is slow.
    if n_jobs != 1 and (is_long or "joblib" in sys.modules):
        import joblib

        backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        if n_jobs is None:  # Asked with a preference for threads, joblib answers 1 whatever is configured.
            _, configured = joblib.parallel.get_active_backend(prefer=None, require=None)
            n_jobs = -1 if configured is None else configured
        can_share = count > 1 and threads
        if type(backend) is joblib.parallel.ThreadingBackend:
            if can_share and (workers := backend.effective_n_jobs(n_jobs)) > 1:
                results = on_threads(tasks, count, workers)
        elif n_jobs != 1 and (can_share or not getattr(backend, "supports_sharedmem", False)):
            return_as = "generator" if backend.supports_return_generator else "list"
            run = joblib.Parallel(n_jobs, prefer="threads", return_as=return_as, batch_size=1)
            results = run(joblib.delayed(task)() for task in tasks)
    if is_long and sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        style = "{l_bar}{bar}| {elapsed}<{remaining}"
        results = tqdm(results, "fastes", count, leave=False, delay=1, bar_format=style)
    return iter(results)


def on_threads(tasks: Iterable[Callable[[], Result]], count: int, workers: int) -> Iterator[Result]:
    """Run tasks on threads, and yield their results in order.

    A task is created only when a thread is free for it, and none is created after an error. joblib's own threads poll
    for results only every 10 ms, and those of `concurrent.futures` would delay an exit after Ctrl-C until their tasks
    ended.
    """
    numbered, lock, stopped = enumerate(tasks), Lock(), Event()
    finished: SimpleQueue[tuple[int, Result] | BaseException] = SimpleQueue()

    def take() -> tuple[int, Callable[[], Result]] | None:
        with lock:
            return None if stopped.is_set() else next(numbered, None)

    def work() -> None:
        try:
            for number, task in iter(take, None):
                finished.put((number, task()))
        except BaseException as error:
            stopped.set()
            finished.put(error)

    threads = [Thread(target=work, name="fastes", daemon=True) for _ in range(min(workers, count))]
    waiting: dict[int, Result] = {}
    try:
        for thread in threads:
            thread.start()
        for wanted in range(count):
            while wanted not in waiting:
                if isinstance(outcome := finished.get(), BaseException):
                    raise outcome
                waiting.update([outcome])
            yield waiting.pop(wanted)
        for thread in threads:
            thread.join()
    finally:
        stopped.set()
