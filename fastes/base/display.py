"""Text for people: how results print in a terminal or a notebook, and how dates, metrics and counts are written."""

import html
from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

ROWS_SHOWN = 10


class Printable(ABC):
    """A result that prints as a few paragraphs and the first rows of its tables."""

    @abstractmethod
    def _sections(self) -> list[str | pd.DataFrame]:
        """Paragraphs and tables, in order."""

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else _render(part, "to_string") for part in self._sections())

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else _render(part, "to_html")
            for part in self._sections()
        )


def _render(table: pd.DataFrame, method: str) -> str:
    shown = table.head(ROWS_SHOWN)
    text = getattr(shown, method)(index=False, na_rep="", float_format="{:.6g}".format)
    return text + f"\n... {len(table) - len(shown):,} more rows" * (len(table) > len(shown))


def text_column(words: tuple[str | None, ...], codes: np.ndarray) -> Any:
    """The column `words[codes]`. It is quicker than pandas' constructor, which inspects every row for its type."""
    return _as_text(words).take(codes)


@cache
def _as_text(words: tuple[str | None, ...]) -> Any:
    return pd.Series(words).array


def format_date(date: object) -> str:
    """The date as text, without its time if that is midnight."""
    return str(date).removesuffix(" 00:00:00")


def metric_label(metric: str) -> str:
    """ "MASE" for "mase", and "sMAPE" for "smape"."""
    return metric.upper().replace("SM", "sM")


def pluralise(count: int, noun: str) -> str:
    """A count with its noun: "1 point", "2,500 points", "3 series"."""
    return f"{count:,} {noun}{'' if count == 1 or noun == 'series' else 's'}"
