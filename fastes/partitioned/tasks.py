"""Passes over parts as Dask's tasks: on the current client's cluster if there is one, and else on threads."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import uuid4

import dask
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from tqdm import tqdm

from fastes.base.parts import Item, Parts, Result
from fastes.data.failures import FailureCounts, NoSeriesLeft

Step = tuple[Callable[..., Any], tuple[Any, ...]]  # A function, and its arguments after the item.


class Dropped(NamedTuple):
    """In place of the item of a part that has no series left, and so no say in the table's facts."""

    counts: FailureCounts | None  # None if it had no rows.


@dataclass(frozen=True)
class DaskParts(Parts[Item]):
    """Each pass loads every part afresh, and takes it through all the steps in one task."""

    inputs: list[tuple[Any, ...]]  # Of each part's first step: pieces to load, or tasks that give them.
    steps: tuple[Step, ...] = ()
    splits_pools: bool = True

    def map(self, function: Callable[..., Result], *arguments: Any) -> "DaskParts[Result]":
        return DaskParts(self.inputs, (*self.steps, (function, arguments)), self.splits_pools)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return _of_remaining(gathered(self.map(function, *arguments).tasks("survey"), "Surveying"))

    def any(self, function: Callable[..., Any], *arguments: Any) -> bool:
        first, *others = self.map(function, *arguments).tasks("survey")
        if (found := first.compute()) and not isinstance(found, Dropped):
            return True
        return any(_of_remaining([found, *gathered(others, "Surveying")]))

    def keep(self) -> "DaskParts[Item]":
        inputs = [(each,) for each in kept(self.tasks("keep"), "Surveying")]
        return replace(self, inputs=inputs, steps=((itemgetter(0), ()),))

    def tasks(self, name: str, finish: Callable[[Item, int], Any] | None = None) -> list[Delayed]:
        """For each part, its item or a `Dropped`. `finish` is a last step, which is also told the part's number."""
        steps = task(tuple, self.steps)  # Which then travel once to each worker.
        return [
            task(_take_steps, steps, [(finish, (number,))] if finish else [], *inputs, name=name)
            for number, inputs in enumerate(self.inputs)
        ]


def _take_steps(shared: Sequence[Step], own: Sequence[Step], *inputs: Any) -> Any:
    item: Any = inputs
    for function, arguments in (*shared, *own):
        try:
            item = function(item, *arguments)
        except NoSeriesLeft as error:
            return Dropped(error.failures.counts())
        if isinstance(item, Dropped):
            break
    return item


def _of_remaining(found: list[Any]) -> list[Any]:
    if remaining := [each for each in found if not isinstance(each, Dropped)]:
        return remaining
    raise nothing_left([each.counts for each in found if each.counts])


def nothing_left(counts: Sequence[FailureCounts]) -> ValueError:
    """The error when no part has a result. A part with no rows has no counts."""
    return ValueError(str(FailureCounts.join(counts)) if counts else "The data is empty: there is nothing to work on.")


def cluster() -> Any:
    """The current client, or None. A scheduler that the user has named in Dask's settings comes before it."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def task(function: Callable[..., Any], *arguments: Any, name: str = "") -> Delayed:
    """Only the arguments that are tasks are Dask's business. It would look into any other, and rebuild it."""
    plain = [None if isinstance(each, Delayed) else (each,) for each in arguments]
    name = name or getattr(function, "__name__", "work").strip("_")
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
