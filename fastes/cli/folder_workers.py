"""Where the parts of a folder are run, and how that run is stopped."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import effective_n_jobs

from fastes.base.extras import extra
from fastes.base.parallel import check_jobs
from fastes.cli.process import on_interrupt, say


@contextmanager
def workers(scheduler: str | None, n_jobs: int | None) -> Iterator[None]:
    """This machine's threads, or the cluster at an address."""
    dask = extra("dask", "dask", "Data in parts")
    if scheduler is None:
        check_jobs(n_jobs)
        with dask.config.set(scheduler="threads", num_workers=effective_n_jobs(n_jobs or -1)):
            yield
        return
    distributed = extra("distributed", "dask", "A cluster")
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No scheduler answers at {scheduler}: {error}. Check the address, and that it runs."
        ) from error
    with client:
        if not client.nthreads():
            say("The cluster has no worker yet. Waiting for one.")
        try:
            yield
        except distributed.KilledWorker as error:
            raise ValueError("Several workers died on one part. Give each 500 MB of memory for each thread.") from error


@contextmanager
def stoppable() -> Iterator[None]:
    """Live long enough to remove the drafts. Then die of the signal, without waiting for the parts that are running."""

    def stop(number: int, _: Any) -> None:
        raise KeyboardInterrupt(number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        with on_interrupt(stop):
            yield
    except KeyboardInterrupt as interrupt:
        signal.signal(signal.SIGTERM, before)
        for number in interrupt.args:
            signal.raise_signal(number)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
