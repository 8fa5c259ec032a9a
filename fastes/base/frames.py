"""Build a DataFrame from finished columns.

pandas' constructor inspects every column, which is a measurable share of a call on one short series, and adds up in a
loop over many. pandas 3 has a public way around that. pandas 2 has none, so there the constructor is used.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

IS_PANDAS_2 = pd.__version__.startswith("2.")
NUMPY_TYPES = frozenset(map(np.dtype, ("f8", "i8", "?", "M8[s]", "M8[ms]", "M8[us]", "M8[ns]")))
LABEL_ARRAYS = pd.Categorical, pd.arrays.ArrowStringArray, pd.arrays.StringArray

if not IS_PANDAS_2:
    from pandas.api.internals import create_dataframe_from_blocks


def frame(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """The same as `pd.DataFrame(columns, copy=False)`."""
    if IS_PANDAS_2:
        return pd.DataFrame(columns, copy=False)
    blocks = [_as_block(column) for column in columns.values()]
    lengths = {None if block is None else block.shape[-1] for block in blocks}
    if len(lengths) != 1 or (length := lengths.pop()) is None or set(map(type, columns)) != {str}:
        return pd.DataFrame(columns, copy=False)
    index, header = pd.RangeIndex.from_range(range(length)), _header(*columns).repeat(1)  # The quickest copy.
    positions = np.arange(len(blocks))[:, None]
    return create_dataframe_from_blocks(list(zip(blocks, positions, strict=True)), index, header)


def _as_block(column: Any) -> Any:
    """The column as pandas stores it, or None if pandas must inspect it first."""
    if type(column) is np.ndarray:
        return column[None] if column.ndim == 1 and column.dtype in NUMPY_TYPES else None
    return column if isinstance(column, LABEL_ARRAYS) else None


@lru_cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)
