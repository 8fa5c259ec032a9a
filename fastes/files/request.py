"""What the caller asks of the reader, and how the reader's messages name its options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from fastes.base.errors import OptionError, choose_wording, option
from fastes.data.calendars.times import Clock
from fastes.files.cells import clean, fold

COMMAND_FLAGS = {"groups": "--pool-by", "flags": "--exclude"}  # The others are spelled like their keywords.

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Request:
    """The options of `read`, and the notes on what was left out or interpreted, which become its warning."""

    id_col: Names = None
    time_col: Names = None
    target_col: Names = None
    period_cols: Names = None
    date_order: str | None = None
    decimal: str | None = None
    regressors: Names = None
    flags: Names = None
    groups: Names = None
    offered: Sequence[str] = ()  # Kept as groups if the file has them. Unlike `groups`, they may be taken for ids.
    describe: bool = False  # Whether to keep every other column that is constant within each series.
    count: bool = False
    clock: Clock = None
    header: list[str] = field(default_factory=list)  # Filled in by the reader, as the notes are.
    notes: list[str] = field(default_factory=list)

    def extras(self) -> dict[str, str]:
        """The name of each extra column to keep, and the keyword that asks for it."""
        return {str(name): key for key in ("groups", "flags", "regressors") for name in as_list(getattr(self, key))}

    def names(self) -> set[str]:
        """All the names of columns that the caller gives, folded."""
        options = self.id_col, self.time_col, self.target_col, list(self.extras())
        return {fold(clean(name)) for each in options for name in as_list(each)}


class TextFormat(NamedTuple):
    """How a file spells its text, dates and numbers, for when its content does not tell."""

    encoding: str = "utf-8"
    date_order: str | None = None
    decimal: str | None = None


def as_list(names: Names) -> Iterable[object]:
    return [] if names is None else names if pd.api.types.is_list_like(names) else [names]


def name_option(name: str, *values: str) -> str:
    """`time_col= (--time)` in Python, since the same file is often tried both ways; `--time` under a command."""
    flag = COMMAND_FLAGS.get(name) or "--" + name.removesuffix("_col").replace("_", "-")
    return option(name, *values or [...]) + choose_wording(f" ({flag})", command="")


def ask_for_ids() -> str:
    return f"Name the column that tells the series apart with {name_option('id_col')}."


class Question(NamedTuple):
    """A choice that the file leaves open. Reading goes on with the likeliest answer, to find what else to ask."""

    keyword: str
    answer: list[str]  # Names of columns.
    text: str


class OpenQuestions(OptionError):
    """All that a file leaves open, in one error. `times` has the dates of a log, whose lines must also be added up."""

    def __init__(self, questions: list[Question], times: pd.Index | None = None) -> None:
        super().__init__("\n".join(each.text for each in questions), questions[0].keyword)
        self.questions, self.times = questions, times
