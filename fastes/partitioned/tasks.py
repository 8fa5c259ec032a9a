"""Dask's tasks: on the cluster of the current client if there is one, and else on this machine's threads."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import dask
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from tqdm import tqdm


def cluster() -> Any:
    """The current client, or None. A scheduler that the user has named in Dask's settings comes before it."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def task(function: Callable[..., Any], *arguments: Any) -> Delayed:
    """Only the arguments that are tasks are Dask's business. It would look into any other, and rebuild it."""
    plain = [None if isinstance(each, Delayed) else (each,) for each in arguments]
    name = getattr(function, "__name__", "work").strip("_")
    call, key = delayed(partial(_call, function, plain), pure=False), f"fastes-{name}-{uuid4().hex}"
    return call(*(each for each in arguments if isinstance(each, Delayed)), dask_key_name=key)


def _call(function: Callable[..., Any], plain: list[tuple[Any] | None], *results: Any) -> Any:
    coming = iter(results)
    return function(*(next(coming) if each is None else each[0] for each in plain))


def kept(tasks: Sequence[Delayed], doing: str) -> list[Delayed]:
    """Run them, and leave their results where they were made. A terminal sees the progress."""
    is_silent = not (sys.stderr and sys.stderr.isatty())
    style = "{l_bar}{bar}| {n}/{total} parts, {elapsed}<{remaining}"
    with tqdm(desc=doing, total=len(tasks), leave=False, delay=1, bar_format=style, disable=is_silent) as bar:
        if (client := cluster()) is None:
            keys = {each.key for each in tasks}
            progress = Callback(posttask=lambda key, *_: bar.update(key in keys))
            return list(dask.persist(*tasks, callbacks=[progress._callback]))
        from distributed import as_completed, futures_of

        results = client.persist(list(tasks))
        for future in as_completed(futures_of(results)):
            if future.status != "finished":
                future.result()
            bar.update()
        return results


def gathered(tasks: Sequence[Delayed], doing: str) -> list[Any]:
    return list(dask.compute(*kept(tasks, doing))) if tasks else []
