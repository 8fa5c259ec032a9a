"""Build a DataFrame from finished columns. pandas' own checks of them take longer than a small forecast."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

IS_PANDAS_2 = pd.__version__.startswith("2.")
PLAIN = frozenset(map(np.dtype, ("f8", "i8", "?", "M8[s]", "M8[ms]", "M8[us]", "M8[ns]")))
LABELS = pd.Categorical, pd.arrays.ArrowStringArray, pd.arrays.StringArray


def frame(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """The same as `pd.DataFrame(columns, copy=False)`."""
    blocks = [_as_block(column) for column in columns.values()]
    lengths = {None if block is None else block.shape[-1] for block in blocks}
    if len(lengths) != 1 or (length := lengths.pop()) is None or set(map(type, columns)) != {str}:
        return pd.DataFrame(columns, copy=False)
    header = _header(*columns).repeat(1)  # The quickest copy.
    return _from_blocks(blocks, pd.RangeIndex.from_range(range(length)), header)


def _as_block(column: Any) -> Any:
    """The column as pandas stores it; None for one that pandas would look into first."""
    if type(column) is np.ndarray:
        return column[None] if column.ndim == 1 and column.dtype in PLAIN else None
    if IS_PANDAS_2 and type(column) is pd.arrays.NumpyExtensionArray:  # It keeps text as objects.
        cells = np.asarray(column)
        return cells[None] if len(cells) and type(cells[0]) is str else None
    return column if isinstance(column, LABELS) else None


@lru_cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


if IS_PANDAS_2:  # It has no public way, but will not change any more.
    from pandas._libs.internals import BlockPlacement
    from pandas.core.internals.blocks import NumpyBlock, new_block_2d
    from pandas.core.internals.managers import BlockManager

    def _from_blocks(blocks: list[Any], index: pd.Index, header: pd.Index) -> pd.DataFrame:
        stored = [
            NumpyBlock(cells, BlockPlacement(place), 2)
            if cells.ndim == 2 and cells.dtype.kind != "M"
            else new_block_2d(cells, BlockPlacement(place))
            for place, cells in enumerate(blocks)
        ]
        manager = BlockManager(tuple(stored), [header, index], verify_integrity=False)
        return pd.DataFrame._from_mgr(manager, manager.axes)

else:
    from pandas.api.internals import create_dataframe_from_blocks

    def _from_blocks(blocks: list[Any], index: pd.Index, header: pd.Index) -> pd.DataFrame:
        places = np.arange(len(blocks))[:, None]
        return create_dataframe_from_blocks(list(zip(blocks, places, strict=True)), index, header)
