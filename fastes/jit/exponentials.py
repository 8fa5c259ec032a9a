"""exp, log and power for lanes and floats, as polynomials. LLVM would call the C library once for each lane.

They are right to a few units in the last place. `exp` saturates beyond +-708; `log` is NaN unless its argument is
positive, and takes no special care of infinite or subnormal numbers.
"""

import math
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from fastes.jit.lanes import VECTOR, WIDTH, any_lane, call_llvm, elementwise

LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # Short enough for an exact product with any exponent.
LN2_LOW = 1.9082149292705877e-10  # ln 2 - LN2_HIGH
ROUNDER = 1.5 * 2**52  # Adding it leaves the nearest whole number in the low bits.
ROUNDER_BITS, ROOT_HALF_BITS, MANTISSA, BIAS = 0x4338 << 48, 0x3FE6A09E667F3BCD, 52, 1023


def _integers(value: Any) -> Any:
    return ir.VectorType(ir.IntType(64), WIDTH) if value.type == VECTOR else ir.IntType(64)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    total = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = call_llvm(builder, "fmuladd", total, x, x.type(coefficient))
    return total


def _exp(builder: Any, x: Any) -> Any:
    """2^k exp(r), where x = k ln 2 + r."""
    real, whole = x.type, _integers(x)
    for comparison, limit in (">", real(708.0)), ("<", real(-708.0)):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    rounded = call_llvm(builder, "fmuladd", x, real(1 / math.log(2)), real(ROUNDER))
    k = builder.fsub(rounded, real(ROUNDER))
    r = call_llvm(builder, "fmuladd", k, real(-LN2_LOW), call_llvm(builder, "fmuladd", k, real(-LN2_HIGH), x))
    scale = builder.shl(builder.add(builder.bitcast(rounded, whole), whole(BIAS)), whole(MANTISSA))
    series = _polynomial(builder, r, [1 / math.factorial(n) for n in range(13)])
    return builder.fmul(series, builder.bitcast(scale, real))


def _log(builder: Any, x: Any) -> Any:
    """k ln 2 + 2 artanh((m - 1) / (m + 1)), where x = 2^k m and m is within a factor sqrt(2) of 1."""
    real, whole = x.type, _integers(x)
    bits = builder.bitcast(x, whole)
    exponent = builder.ashr(builder.sub(bits, whole(ROOT_HALF_BITS)), whole(MANTISSA))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(MANTISSA))), real)
    k = builder.fsub(builder.bitcast(builder.add(exponent, whole(ROUNDER_BITS)), real), real(ROUNDER))
    s = builder.fdiv(builder.fsub(m, real(1.0)), builder.fadd(m, real(1.0)))
    series = builder.fmul(s, _polynomial(builder, builder.fmul(s, s), [2 / n for n in range(1, 21, 2)]))
    result = call_llvm(builder, "fmuladd", k, real(math.log(2)), series)
    return builder.select(builder.fcmp_ordered(">", x, real(0.0)), result, real(math.nan))


def _power(builder: Any, base: Any, exponent: Any) -> Any:
    raised = builder.fcmp_ordered("!=", exponent, exponent.type(1.0))
    before = builder.block
    with builder.if_then(any_lane(builder, raised) if base.type == VECTOR else raised):
        computed = builder.select(raised, _exp(builder, builder.fmul(exponent, _log(builder, base))), base)
        inside = builder.block
    result = builder.phi(base.type)
    result.add_incoming(base, before)
    result.add_incoming(computed, inside)
    return result


@intrinsic
def exp(_: Any, x: Any) -> Any:
    return elementwise(_exp, x)


@intrinsic
def log(_: Any, x: Any) -> Any:
    return elementwise(_log, x)


@intrinsic
def power(_: Any, base: Any, exponent: Any) -> Any:
    """base ** exponent. It is exact, and costs nothing, for an exponent of 1."""
    return elementwise(_power, base, exponent)
