"""Hash texts in Arrow's own buffers, so that none becomes a Python object.

This kernel stands apart from its caller in `pieces`, which imports pandas.
"""

import numpy as np

from fastes.base.arrays import Ints
from fastes.jit.compiling import kernel

FNV_PRIME = 0x100000001B3


@kernel
def hash_texts(letters: np.ndarray, offsets: Ints, hashes: Ints) -> None:
    """The FNV-1 hash of `letters[offsets[i]:offsets[i + 1]]`, begun from its length."""
    for row in range(len(hashes)):
        value = offsets[row + 1] - offsets[row]
        for letter in letters[offsets[row] : offsets[row + 1]]:
            value = (value * FNV_PRIME) ^ np.int64(letter)
        hashes[row] = value
