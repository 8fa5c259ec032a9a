"""A Dask DataFrame as a source of pieces."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.utils import has_known_categories
from dask.delayed import Delayed

from fastes.partitioned.arranging import Source
from fastes.partitioned.pieces import Loaded, as_arrow, hashes_of, with_types
from fastes.partitioned.spilling import spilled
from fastes.partitioned.tasks import cluster, task

HASH = "__fastes_hash__"


class Frame(Source):
    def __init__(self, frame: dd.DataFrame) -> None:
        self.frame, self.pieces = frame, _pieces(frame)

    @cached_property
    def rows(self) -> int:  # type: ignore[override]
        return len(self.frame)

    def shuffled(self, keys: Sequence[Hashable], count: int) -> list[Any]:
        """A cluster shuffles for itself. Dask's way on one machine would hold up to two gigabytes in a buffer."""
        frame, dtypes = self.frame, dtypes_of(self.frame._meta)
        if cluster() is None:
            fewer = frame.repartition(npartitions=count) if frame.npartitions > count else frame
            return spilled(_pieces(fewer), keys, count, dask.config.get("temporary_directory", None), dtypes)
        hashed = frame.map_partitions(_hashed, keys, meta=_hashed(frame._meta, keys), enforce_metadata=False)
        moved = hashed.shuffle(HASH, npartitions=count, ignore_index=True).persist()
        return [task(_restored, each, dtypes) for each in moved.to_delayed()]


def _pieces(frame: dd.DataFrame) -> list[Delayed]:
    return [task(Loaded, each) for each in frame.to_delayed()]


def open_categoricals(meta: pd.DataFrame) -> list[Hashable]:
    """The columns whose categories may differ from part to part."""
    return [name for name, column in meta.select_dtypes("category").items() if not has_known_categories(column)]


def dtypes_of(meta: pd.DataFrame) -> dict[Hashable, Any]:
    return dict(meta.dtypes) | dict.fromkeys(open_categoricals(meta), "category")


def _hashed(frame: pd.DataFrame, keys: Sequence[Hashable]) -> pd.DataFrame:
    """Parts may differ in their categories, so the values travel."""
    plain = {name: _values(column) for name, column in frame.items()}
    return pd.DataFrame({**plain, HASH: hashes_of(as_arrow(frame[list(keys)]), keys)})


def _values(column: pd.Series) -> Any:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    return column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)


def _restored(frame: pd.DataFrame, dtypes: dict[Hashable, Any]) -> Loaded:
    return Loaded(with_types(frame.drop(columns=HASH), dtypes))
