"""Type aliases for the arguments that several public functions share."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd


class ForeignTable(Protocol):
    """A Polars or Arrow table or column."""

    def to_pandas(self) -> Any: ...


Numbers: TypeAlias = float | Sequence[float] | np.ndarray
Table: TypeAlias = pd.DataFrame | ForeignTable
Data: TypeAlias = Table | pd.Series | Sequence[float] | np.ndarray
FilePath: TypeAlias = str | os.PathLike[str]
Time: TypeAlias = str | int | date | np.datetime64 | np.integer | pd.Period
Frequency: TypeAlias = str | int | timedelta | pd.offsets.BaseOffset
SeriesId: TypeAlias = Hashable  # A tuple, where several columns make the id.
SeriesIds: TypeAlias = SeriesId | Iterable[SeriesId]

Kind: TypeAlias = Literal["none", "add", "mul", "additive", "multiplicative", False] | None  # Of a trend or a season.
Kinds: TypeAlias = Kind | Sequence[Kind] | Literal["auto"]
Convention: TypeAlias = Literal["statsmodels", "winters", "ets"]
InitialStates: TypeAlias = Literal["optimal", "heuristic", "simple"] | Mapping[str, Numbers | None]
Weights: TypeAlias = Sequence[float] | Mapping[int, float]  # Oldest first, or by lag.
Seed: TypeAlias = int | np.random.Generator | None
