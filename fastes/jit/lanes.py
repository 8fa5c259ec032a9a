"""SIMD for numba: a type that holds WIDTH doubles, its lanes, in vector registers and does arithmetic like a float.

This is how many models run at once, one in each lane. Code that uses only the arithmetic operators and `fma`, `least`,
`greatest` and `sqrt` compiles for floats and for lanes, and rounds the same way in both. `load` and `store` move lanes
from and to arrays. From an array of float32 they load singles, which take half the memory and half the time. Singles
stay singles beside plain numbers, and become doubles beside lanes of those.

Everything is lowered straight to LLVM, which splits the vector into whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastes.base.arrays import Floats
from fastes.jit.processors import FEATURES, doubles_per_register

# Four registers: their independent chains hide the latency of the recursion, and more would spill.
WIDTH = 4 * doubles_per_register(FEATURES)
REGISTERS = 32 if "+avx512f" in FEATURES else 16  # How many vector registers the processor has, at least.
MAX_WIDTH = 32  # Tables that are loaded a vector at a time hold a multiple of this.
assert MAX_WIDTH % WIDTH == 0
CACHE_LINE = 64


class LanesType(types.Type):
    def __init__(self, element: types.Float) -> None:
        self.element = element
        self.vector = ir.VectorType(ir.DoubleType() if element == types.float64 else ir.FloatType(), WIDTH)
        super().__init__(f"lanes of {element}")


DOUBLES, SINGLES = LanesType(types.float64), LanesType(types.float32)


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def aligned_zeros(count: int, dtype: type[np.floating] = np.float64) -> Floats:
    """An array for `count` vectors that starts on a cache line, since a load across two lines costs double."""
    padded = np.zeros(count * WIDTH + CACHE_LINE // 4, dtype)
    return padded[-padded.__array_interface__["data"][0] % CACHE_LINE // padded.itemsize :][: count * WIDTH]


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Emit a call of one of LLVM's own functions, on doubles or on vectors."""
    kind = values[0].type
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else "f64"
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _repeat_in(builder: Any, vector: Any, value: Any) -> Any:
    """Emit a vector of this type with `value` in every element."""
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _widest(*kinds: Any) -> Any:
    return DOUBLES if DOUBLES in kinds else SINGLES if SINGLES in kinds else types.float64


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if kind == wanted:
        return value
    if isinstance(kind, LanesType):
        return (builder.fpext if wanted == DOUBLES else builder.fptrunc)(value, wanted.vector)
    if isinstance(wanted, LanesType):
        return _repeat_in(builder, wanted.vector, context.cast(builder, value, kind, wanted.element))
    return context.cast(builder, value, kind, wanted)


def _make_lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A lowering that passes `emit` its arguments in the widest type among them and the result."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted, pairs = _widest(signature.return_type, *signature.args), zip(arguments, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, value, kind, wanted) for value, kind in pairs))

    return lower


def _define_operator(function: Any, emit: Callable[..., Any], *signatures: tuple[Any, ...]) -> None:
    def unary(a: Any) -> Any:
        return a if isinstance(a, LanesType) else None

    def binary(a: Any, b: Any) -> Any:
        return unary(_widest(a, b))

    type_callable(function)(lambda _: unary if len(signatures[0]) == 1 else binary)
    for signature in signatures:
        lower_builtin(function, *signature)(_make_lowering(emit))


_MIXED = (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)
for _name, _emit in (
    ("add", ir.IRBuilder.fadd),
    ("sub", ir.IRBuilder.fsub),
    ("mul", ir.IRBuilder.fmul),
    ("truediv", ir.IRBuilder.fdiv),
):
    _define_operator(getattr(operator, _name), _emit, *_MIXED)
    _define_operator(getattr(operator, f"i{_name}"), _emit, *_MIXED)
_define_operator(abs, lambda builder, a: call_llvm(builder, "fabs", a), (LanesType,))


def elementwise(emit: Callable[..., Any], *kinds: Any, result: Any = None) -> tuple[Any, Callable[..., Any]]:
    """The signature and lowering of an intrinsic that gives lanes if any argument is lanes, and else a float."""
    return (result or _widest(*kinds))(*kinds), _make_lowering(emit)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the processor has it."""
    return elementwise(lambda builder, *values: call_llvm(builder, "fmuladd", *values), a, b, c)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return elementwise(lambda builder, a: call_llvm(builder, "sqrt", a), a)


def _select(comparison: str, a: Any, b: Any) -> Any:
    """The first of two values if the comparison holds, else the second. Integers stay integers.

    This compiles far faster than numba's own min and max.
    """
    if isinstance(a, types.Integer) and isinstance(b, types.Integer):
        return types.intp(types.intp, types.intp), lambda _, builder, __, pair: builder.select(
            builder.icmp_signed(comparison, *pair), *pair
        )
    return elementwise(lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair), a, b)


@intrinsic
def least(_: Any, a: Any, b: Any) -> Any:
    """The smaller; b if either is NaN."""
    return _select("<", a, b)


@intrinsic
def greatest(_: Any, a: Any, b: Any) -> Any:
    """The larger; b if either is NaN."""
    return _select(">", a, b)


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Lanes of doubles: a float in every lane, or singles made wide."""
    return elementwise(lambda _, value: value, value, result=DOUBLES)


@intrinsic
def broadcast_single(_: Any, value: Any) -> Any:
    """The same, in single precision."""
    return elementwise(lambda _, value: value, value, result=SINGLES)


def any_lane(builder: Any, flags: Any) -> Any:
    """Emit a test of whether any lane of a vector of booleans is true."""
    return builder.icmp_unsigned("!=", builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


@intrinsic
def any_at_most(_: Any, a: Any, b: Any) -> Any:
    """Whether a <= b in any lane."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return any_lane(builder, builder.fcmp_ordered("<=", a, b))

    return elementwise(emit, a, b, result=types.boolean)


@intrinsic
def lane_sum(_: Any, a: Any) -> Any:
    """The sum of all the lanes, as a float."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            pick = ir.VectorType(ir.IntType(32), half)
            low, high = (builder.shuffle_vector(vector, vector, pick(list(range(k, k + half)))) for k in (0, half))
            vector = builder.fadd(low, high)
        return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())

    return elementwise(emit, a, result=types.float64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.function.attributes.alignstack = CACHE_LINE  # Or vectors that spill may straddle two cache lines.
    kind, data = signature.args[0], arguments[0]
    if not isinstance(kind, types.CPointer):
        array = context.make_array(kind)(context, builder, data)
        data = array.data
        if context.enable_boundscheck:
            last = builder.sub(array.nitems, array.nitems.type(WIDTH - 1))
            cgutils.do_boundscheck(context, builder, arguments[1], last)
    return builder.bitcast(builder.gep(data, [arguments[1]]), LanesType(kind.dtype).vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """WIDTH numbers of a contiguous array, from flat position `start`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=array.dtype.bitwidth // 8)

    return LanesType(array.dtype)(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write WIDTH numbers to a contiguous array, in its precision, from flat position `start`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _convert(context, builder, arguments[2], value, LanesType(array.dtype))
        builder.store(vector, _address(context, builder, signature, arguments), align=array.dtype.bitwidth // 8)

    return types.none(array, types.intp, value), lower


@intrinsic
def memory_barrier(_: Any) -> Any:
    """Make later loads read memory again. LLVM would keep unchanged vectors in registers, and spill busier ones."""

    def lower(_: Any, builder: Any, *__: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

    return types.none(), lower


TILE_ROWS, TILE_COLUMNS = 8, WIDTH // 4  # One register per row, and enough rows to keep both multipliers busy.
assert WIDTH % TILE_ROWS == 0
_REGISTER = ir.VectorType(ir.DoubleType(), TILE_COLUMNS)


@intrinsic
def add_tile(_: Any, left: Any, right: Any, count: Any, total: Any, stride: Any) -> Any:
    """Add one tile of the matrix product A'B to `total`, holding it in registers while the rows of A and B go by.

        total[i * stride + j] += left[t * WIDTH + i] * right[t * WIDTH + j]

    for t below `count`, i below TILE_ROWS and j below TILE_COLUMNS. A tile is one register wide. Whole lanes are four,
    and most of that would be spent on empty columns, or on the lower half of a symmetric product.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def element_at(argument: int, index: Any, times: int) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return builder.gep(array.data, [builder.mul(index, index.type(times))])

        def register_at(address: Any) -> Any:
            return builder.bitcast(address, _REGISTER.as_pointer())

        kind = ir.FunctionType(_REGISTER, [_REGISTER] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{TILE_COLUMNS}f64")
        targets = [register_at(element_at(3, arguments[4], row)) for row in range(TILE_ROWS)]
        sums = [cgutils.alloca_once_value(builder, builder.load(target, align=8)) for target in targets]
        with cgutils.for_range(builder, arguments[2]) as loop:
            factors = element_at(0, loop.index, WIDTH)
            values = builder.load(register_at(element_at(1, loop.index, WIDTH)), align=8)
            for row, row_sum in enumerate(sums):
                factor = _repeat_in(builder, _REGISTER, builder.load(builder.gep(factors, [loop.index.type(row)])))
                builder.store(builder.call(fma, [values, factor, builder.load(row_sum)]), row_sum)
        for target, row_sum in zip(targets, sums, strict=True):
            builder.store(builder.load(row_sum), target, align=8)

    return types.none(left, right, types.intp, total, types.intp), lower
