"""Facts about the whole table, for code that may hold only one part of it.

Code that lets a series borrow from others calls `ask` with its part's share, and a function that combines shares. In
memory there is one part, so the answer comes at once. Among several, a `Part` notes the share and guesses that the
others are alike; `partitioned.settling` combines the shares, and runs again the parts that guessed wrong.

Given the same answers, all parts must ask the same questions in the same order. A part may stop early.
"""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

Result = TypeVar("Result")
Combine: TypeAlias = Callable[[list[Any]], Any]  # It travels between machines, so it is no closure.
Answers: TypeAlias = dict[tuple[Hashable, int], Any]  # By branch, and place among that branch's questions.
NO_GUESS = b""  # The pickle of no answer, so the part always runs again.


class Unanswered(Exception):
    """The part cannot go on until the others have given their shares, or has asked all that it will."""


@dataclass
class Question:
    topic: str
    share: Any = None
    combine: Combine | None = None  # None if the share is work to be settled by itself: see `together`.
    guess: bytes | None = None  # The pickle of the answer that the part assumed, if it did.


@dataclass
class Part:
    answers: Answers
    splits_pools: bool = False  # Whether a pool's series may lie in several parts.
    until: str | None = None  # The stage at which to stop.
    asked: dict[Hashable, list[Question]] = field(default_factory=dict)
    branch: Hashable = None
    is_waiting: bool = False  # Whether some branch was left unanswered.
    failures: Any = None  # Those that the verb would have warned of.
    has_numbers: bool = False  # Whether it would have returned a result, were this part the whole table.

    def note(self, topic: str) -> tuple[Question, tuple[Hashable, int]]:
        questions = self.asked.setdefault(self.branch, [])
        questions.append(Question(topic))
        return questions[-1], (self.branch, len(questions) - 1)


_part: ContextVar[Part | None] = ContextVar("part", default=None)
current = _part.get


@contextmanager
def working_on(part: Part | None) -> Iterator[None]:
    token = _part.set(part)
    try:
        yield
    finally:
        _part.reset(token)


@contextmanager
def aside() -> Iterator[None]:
    """For work on other data, which is a whole table of its own."""
    with working_on(None):
        yield


def combined(combine: Combine, shares: Iterable[Any]) -> Any:
    """A share of None says nothing, and if all are, so is the answer."""
    given = [share for share in shares if share is not None]
    return combine(given) if given else None


def ask(topic: str, share: Callable[[], Any], combine: Combine, needed: bool = True) -> Any:
    """A part that has not `needed` the answer only gives its share, and gets None."""
    if (part := current()) is None:
        return combined(combine, [share()]) if needed else None
    question, key = part.note(topic)
    if key in part.answers:
        return part.answers[key] if needed else None
    with aside():
        question.share, question.combine = share(), combine
        guess = combined(combine, [question.share]) if needed else None
    question.guess = pickle.dumps(guess) if needed else None
    return guess


def anywhere(topic: str, holds: Any) -> bool:
    """Whether it holds in any part."""
    return ask(topic, lambda: bool(holds), any)


def union(topic: str, items: Iterable[Any]) -> list[Any]:
    """The distinct items of all parts, in order."""
    return ask(topic, lambda: set(items), _sorted_union)


def _sorted_union(shares: list[set[Any]]) -> list[Any]:
    return sorted(set().union(*shares))


def reached(stage: str) -> None:
    """Marks a place after which a verb may have no more questions."""
    if (part := current()) and part.until == stage:
        raise Unanswered


@contextmanager
def branch(name: Hashable) -> Iterator[None]:
    """For questions that only some parts ask, and on which no other branch depends. One pass serves all branches."""
    if (part := current()) is None:
        yield
        return
    part.branch = name
    try:
        yield
    except Unanswered:
        part.is_waiting = True
    finally:
        part.branch = None


def splits_pools() -> bool:
    return (part := current()) is not None and part.splits_pools


def ask_pools(topic: str, share: Callable[[], Any], combine: Combine) -> Any:
    """For arrays by pool. They are right as they are if pools are whole, and if not, no guess could be."""
    if (part := current()) is None or not part.splits_pools:
        return share()
    question, key = part.note(topic)
    if key in part.answers:
        return part.answers[key]
    question.share, question.combine, question.guess = share(), combine, NO_GUESS
    raise Unanswered


def over_pools(topic: str, values: Any, operation: np.ufunc = np.add) -> Any:
    """An array by pool, summed over the parts."""
    return ask_pools(topic, lambda: values, partial(reduce, operation))


def together(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function that asks many questions about pools. Its arguments are kept, so the data is read only once."""
    if (part := current()) is None or not part.splits_pools:
        return function(*arguments)
    question, key = part.note(function.__name__)
    if key not in part.answers:
        question.share, question.guess = partial(function, *arguments), NO_GUESS
        raise Unanswered
    with working_on(Part(part.answers[key], splits_pools=True)):
        return function(*arguments)
