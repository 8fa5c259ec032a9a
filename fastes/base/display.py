"""How results print: a few lines of text and the head of a table, in a terminal or a notebook."""

import html
from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

ROWS_SHOWN = 10


class Printable(ABC):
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


def words_at(words: tuple[str | None, ...], codes: np.ndarray) -> Any:
    """A column of text from each row's place in a few words. pandas would look at every row to find its type."""
    return _as_text(words).take(codes)


@cache
def _as_text(words: tuple[str | None, ...]) -> Any:
    return pd.Series(words).array


def without_midnight(date: object) -> str:
    return str(date).removesuffix(" 00:00:00")


def metric_label(metric: str) -> str:
    return metric.upper().replace("SM", "sM")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun == 'series' else 's'}"
