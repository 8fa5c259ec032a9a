"""exp, log and power for lanes and floats, as polynomials. LLVM would call the C library once for each lane.

They are right to a few units in the last place. `exp` saturates beyond +-708, or +-87 for singles; `log` is NaN unless
its argument is positive, and takes no special care of infinite or subnormal numbers.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from fastes.jit.lanes import SINGLES, WIDTH, any_lane, call_llvm, elementwise


class Precision(NamedTuple):
    bits: int
    mantissa: int
    bias: int
    largest_power: float
    ln2_high: float  # Short enough for an exact product with any exponent.
    ln2_low: float  # The rest of ln 2.
    exp_terms: int
    log_terms: int

    @property
    def rounder(self) -> float:
        """Adding it leaves the nearest whole number in the low bits."""
        return 1.5 * 2**self.mantissa

    def bits_of(self, number: float) -> int:
        return int(np.array(number, f"f{self.bits // 8}").view(f"i{self.bits // 8}"))

    def integers_like(self, value: Any) -> Any:
        is_vector = isinstance(value.type, ir.VectorType)
        return ir.VectorType(ir.IntType(self.bits), WIDTH) if is_vector else ir.IntType(self.bits)


DOUBLE = Precision(64, 52, 1023, 708.0, math.floor(math.log(2) * 2**32) / 2**32, 1.9082149292705877e-10, 13, 10)
SINGLE = Precision(32, 23, 127, 87.0, 355 / 512, math.log(2) - 355 / 512, 8, 4)
ROUNDER = DOUBLE.rounder


def _precision_of(value: Any) -> Precision:
    return SINGLE if value.type == SINGLES.vector else DOUBLE


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    total = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = call_llvm(builder, "fmuladd", total, x, x.type(coefficient))
    return total


def _exp(builder: Any, x: Any) -> Any:
    """2^k exp(r), where x = k ln 2 + r."""
    precision = _precision_of(x)
    real, whole, rounder = x.type, precision.integers_like(x), x.type(precision.rounder)
    for comparison, limit in (">", real(precision.largest_power)), ("<", real(-precision.largest_power)):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    rounded = call_llvm(builder, "fmuladd", x, real(1 / math.log(2)), rounder)
    k = builder.fsub(rounded, rounder)
    r = call_llvm(builder, "fmuladd", k, real(-precision.ln2_high), x)
    r = call_llvm(builder, "fmuladd", k, real(-precision.ln2_low), r)
    scale = builder.shl(builder.add(builder.bitcast(rounded, whole), whole(precision.bias)), whole(precision.mantissa))
    series = _polynomial(builder, r, [1 / math.factorial(n) for n in range(precision.exp_terms)])
    return builder.fmul(series, builder.bitcast(scale, real))


def _log(builder: Any, x: Any) -> Any:
    """k ln 2 + 2 artanh((m - 1) / (m + 1)), where x = 2^k m and m is within a factor sqrt(2) of 1."""
    precision = _precision_of(x)
    real, whole = x.type, precision.integers_like(x)
    bits, mantissa = builder.bitcast(x, whole), whole(precision.mantissa)
    exponent = builder.ashr(builder.sub(bits, whole(precision.bits_of(0.5**0.5))), mantissa)
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa)), real)
    rounded = builder.bitcast(builder.add(exponent, whole(precision.bits_of(precision.rounder))), real)
    k = builder.fsub(rounded, real(precision.rounder))
    s = builder.fdiv(builder.fsub(m, real(1.0)), builder.fadd(m, real(1.0)))
    terms = [2 / (2 * n + 1) for n in range(precision.log_terms)]
    series = builder.fmul(s, _polynomial(builder, builder.fmul(s, s), terms))
    result = call_llvm(builder, "fmuladd", k, real(math.log(2)), series)
    return builder.select(builder.fcmp_ordered(">", x, real(0.0)), result, real(math.nan))


def _power(builder: Any, base: Any, exponent: Any) -> Any:
    raised = builder.fcmp_ordered("!=", exponent, exponent.type(1.0))
    before = builder.block
    with builder.if_then(any_lane(builder, raised) if isinstance(base.type, ir.VectorType) else raised):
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
