"""What the caller asks of the reader, and how the reader's messages name its options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from fastes.base.errors import choose_wording, option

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
    notes: list[str] = field(default_factory=list)

    def extras(self) -> dict[str, str]:
        """The name of each extra column to keep, and the keyword that asks for it."""
        return {str(name): key for key in ("groups", "flags", "regressors") for name in as_list(getattr(self, key))}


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
