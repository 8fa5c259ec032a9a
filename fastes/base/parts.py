"""A table as a sequence of parts, each of which holds whole series.

What one series borrows from others, such as the table's last date or a pool's prior, is found in passes: `gather` a
small summary of each part, combine the summaries, and hand the result to the next step as an argument. A table in
memory is one part, so the same code serves it. `partitioned` has the parts that do not fit in memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Parts(ABC, Generic[Item]):
    """An item for each part. Each method calls `function(item, *arguments)`, perhaps on another machine."""

    splits_pools = True  # Whether the series of one pool may lie in several parts.

    @abstractmethod
    def map(self, function: Callable[..., Result], *arguments: Any) -> "Parts[Result]":
        """A further step for each part. It may be put off, and done afresh in every pass."""

    @abstractmethod
    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """One pass over the data, for a small result from each part. `function` must not change its item."""

    def any(self, function: Callable[..., Any], *arguments: Any) -> bool:
        """Whether it holds for some part. The pass may stop at the first."""
        return any(self.gather(function, *arguments))

    def keep(self) -> "Parts[Item]":
        """The same items, made once and held, so that later passes read no data. They must be small."""
        return self


class InMemory(Parts[Item]):
    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items

    def map(self, function: Callable[..., Result], *arguments: Any) -> "InMemory[Result]":
        return InMemory(self.gather(function, *arguments))

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [function(item, *arguments) for item in self.items]


def only(parts: Parts[Item]) -> Item:
    """The item of a table that is one part."""
    (item,) = parts.gather(lambda item: item)
    return item
