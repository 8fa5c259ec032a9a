"""The processor that kernels are compiled for, and the families of processors for which a wheel may carry them."""

from numba import config
from numba.core.codegen import get_host_cpu_features

# As LLVM spells them: "+avx2" if the processor has those instructions, and "-avx2" if not.
FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")

# The levels of the x86-64 psABI, each with every feature that LLVM takes its name to promise.
_V2 = "+cmov,+cx8,+cx16,+fxsr,+mmx,+popcnt,+sahf,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3"
_V3 = f"{_V2},+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
FAMILIES = {"x86-64-v3": _V3, "x86-64-v4": f"{_V3},+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"}


def doubles_per_register(features: list[str]) -> int:
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


def can_run(family: str, features: list[str]) -> bool:
    return all(each in features and f"-{each[1:]}" not in features for each in FAMILIES[family].split(","))


def family_of(features: list[str]) -> str | None:
    """The family whose code such a processor can use. Python lays out the kernels' arrays, so the lanes must agree."""
    for family, own in FAMILIES.items():
        if can_run(family, features) and doubles_per_register(own.split(",")) == doubles_per_register(features):
            return family
    return None


FAMILY = family_of(FEATURES)
