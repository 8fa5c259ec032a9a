"""Names for the array types that cross the package, and the arithmetic of ragged arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]  # Rows with named fields, whose dtype is declared beside their kernel.
Record: TypeAlias = Any  # One such row.
Real: TypeAlias = Any  # Inside a kernel: a float, or a vector of lanes that behaves like one.


def offsets_of(counts: Ints) -> Ints:
    """Where each of several runs starts when they are laid end to end, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def owners(counts: Ints) -> Ints:
    """The run that each element belongs to: [2, 3] gives [0, 0, 1, 1, 1]."""
    return np.arange(len(counts)).repeat(counts)


def ranges(firsts: Ints | int, counts: Ints) -> Ints:
    """`arange(first, first + count)` for each run, joined: [7, 1] and [2, 3] give [7, 8, 1, 2, 3]."""
    offsets = offsets_of(counts)
    joined = np.repeat(firsts - offsets[:-1], counts)
    joined += np.arange(offsets[-1])
    return joined
