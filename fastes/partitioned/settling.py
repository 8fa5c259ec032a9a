"""Run every part until all agree on the facts of the whole table. `data/whole.py` describes the parts' side.

A pass runs some parts. Their questions are then answered in order, as far as the first that some part guessed wrong,
and those parts run again. Where all parts are alike, one pass is enough. Only the answers come to the caller.
"""

import pickle
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import count, zip_longest
from typing import Any, NamedTuple

from dask.delayed import Delayed

from fastes.data.whole import Answers, Part, Question, Unanswered, combined, working_on
from fastes.partitioned.tasks import kept, task

Key = tuple[Hashable, int]


@dataclass
class Outcome:
    asked: dict[Hashable, list[Question]]
    result: Any = None
    error: Exception | None = None  # It may come of a wrong guess.


class Verdict(NamedTuple):
    answers: Answers  # The new ones.
    wrong: set[int]  # The parts to run again.
    work: dict[Key, list[int]]  # Questions that are work to be settled, and the parts that have some.
    error: Exception | None


def settled(
    calls: Sequence[tuple[Any, ...]], doing: str, splits_pools: bool, until: str | None = None
) -> tuple[Answers, list[Delayed]]:
    """The answers, and each part's result. A call is a function and its arguments, any of which may be a task."""
    answers: Answers = {}
    outcomes: dict[int, Delayed] = {}
    waiting = list(range(len(calls)))
    for number in count(1):
        known = task(dict, dict(answers))
        attempts = [task(_attempt, known, splits_pools, until, *calls[each]) for each in waiting]
        outcomes |= zip(waiting, kept(attempts, doing + f", pass {number}" * (number > 1)), strict=True)
        verdict: Verdict = task(_judge, known, *(task(_in_brief, each) for each in outcomes.values())).compute()
        answers |= verdict.answers
        for key, parts in verdict.work.items():
            answers[key], _ = settled([(task(_work_of, outcomes[each], key),) for each in parts], "Pooling", True)
        if not (waiting := sorted(verdict.wrong)):
            break
    if verdict.error:
        raise verdict.error
    return answers, [task(getattr, each, "result") for each in outcomes.values()]


def _attempt(
    answers: Answers, splits_pools: bool, until: str | None, function: Callable[..., Any], *arguments: Any
) -> Outcome:
    part = Part(answers, splits_pools, until)
    try:
        with working_on(part):
            return Outcome(part.asked, function(*arguments))
    except Unanswered:
        return Outcome(part.asked)
    except (OSError, MemoryError):
        raise
    except Exception as error:
        if all(question.guess is None for questions in part.asked.values() for question in questions):
            raise
        return Outcome(part.asked, error=_without_frames(error))


def _without_frames(error: Exception) -> Exception:
    """Those of a message for the user would keep the part's data in memory."""
    return error.with_traceback(None) if isinstance(error, ValueError) else error


def _in_brief(outcome: Outcome) -> Outcome:
    """Without the result, and without work that is to stay where it is."""
    asked = {
        branch: [question if question.combine else replace(question, share=None) for question in questions]
        for branch, questions in outcome.asked.items()
    }
    return Outcome(asked, error=outcome.error)


def _work_of(outcome: Outcome, key: Key) -> Callable[[], Any]:
    return outcome.asked[key[0]][key[1]].share


def _judge(known: Answers, *outcomes: Outcome) -> Verdict:
    """The first error counts only if no part is to run again."""
    verdict = Verdict({}, set(), {}, next((each.error for each in outcomes if each.error), None))
    _judge_branch(None, known, outcomes, verdict)
    if not verdict.wrong:  # The other branches start from the trunk's answers.
        for branch in {name for each in outcomes for name in each.asked} - {None}:
            _judge_branch(branch, known, outcomes, verdict)
    return verdict


def _judge_branch(branch: Hashable, known: Answers, outcomes: Sequence[Outcome], verdict: Verdict) -> None:
    """Answer its questions in order, up to the first that some part got wrong. That part's later shares are void."""
    for place, row in enumerate(zip_longest(*(each.asked.get(branch, []) for each in outcomes))):
        if (key := (branch, place)) in known:
            continue
        questions = {part: question for part, question in enumerate(row) if question}
        topics = {question.topic for question in questions.values()}
        assert len(topics) == 1, f"The parts ask different questions: {topics}"
        if combine := next(iter(questions.values())).combine:
            verdict.answers[key] = combined(combine, (question.share for question in questions.values()))
            right = pickle.dumps(verdict.answers[key])
            wrong = [part for part, question in questions.items() if question.guess not in (None, right)]
        else:
            verdict.work[key] = wrong = list(questions)
        verdict.wrong.update(wrong)
        if wrong:
            return
