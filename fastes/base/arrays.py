"""Names for the array types that the package uses, and index arithmetic for ragged arrays.

A ragged array stores segments of different lengths, such as the series of a panel, end to end in one flat array.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]  # Rows with named fields, whose dtype is declared beside their kernel.
Record: TypeAlias = Any  # One such row.
Real: TypeAlias = Any  # Inside a kernel: a float, or a SIMD vector of floats (see `jit.lanes`).


def offsets_of(counts: Ints) -> Ints:
    """Where each segment starts, and where the last one ends: [2, 3] gives [0, 2, 5]."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def segment_ids(counts: Ints) -> Ints:
    """The segment that each element belongs to: [2, 3] gives [0, 0, 1, 1, 1]."""
    return np.arange(len(counts)).repeat(counts)


def ranges(firsts: Ints | int, counts: Ints) -> Ints:
    """`arange(first, first + count)` for each segment, concatenated: [7, 1] and [2, 3] give [7, 8, 1, 2, 3]."""
    offsets = offsets_of(counts)
    joined = np.repeat(firsts - offsets[:-1], counts)
    joined += np.arange(offsets[-1])
    return joined
