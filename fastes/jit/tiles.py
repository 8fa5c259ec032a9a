"""One tile of the product A'B, held in registers while the rows of A and B go by.

Lanes are four registers wide, and most of that would be spent on empty columns or on the mirror image of J'J.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastes.jit.lanes import WIDTH

ROWS, COLUMNS = 8, WIDTH // 4  # A register to a row, and enough rows to keep both multipliers busy.
assert WIDTH % ROWS == 0
_REGISTER = ir.VectorType(ir.DoubleType(), COLUMNS)


@intrinsic
def add_tile(_: Any, left: Any, right: Any, count: Any, total: Any, stride: Any) -> Any:
    """total[i * stride + j] += left[t * WIDTH + i] * right[t * WIDTH + j], for t below `count`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def place(argument: int, index: Any, times: int) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return builder.gep(array.data, [builder.mul(index, index.type(times))])

        def register_at(address: Any) -> Any:
            return builder.bitcast(address, _REGISTER.as_pointer())

        kind = ir.FunctionType(_REGISTER, [_REGISTER] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{COLUMNS}f64")
        homes = [register_at(place(3, arguments[4], row)) for row in range(ROWS)]
        sums = [cgutils.alloca_once_value(builder, builder.load(home, align=8)) for home in homes]
        with cgutils.for_range(builder, arguments[2]) as loop:
            factors = place(0, loop.index, WIDTH)
            values = builder.load(register_at(place(1, loop.index, WIDTH)), align=8)
            for row, own in enumerate(sums):
                factor = builder.load(builder.gep(factors, [loop.index.type(row)]))
                factor = builder.insert_element(_REGISTER(None), factor, ir.IntType(32)(0))
                factor = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), COLUMNS)(None))
                builder.store(builder.call(fma, [values, factor, builder.load(own)]), own)
        for home, own in zip(homes, sums, strict=True):
            builder.store(builder.load(own), home, align=8)

    return types.none(left, right, types.intp, total, types.intp), lower
