"""Compilation with numba, its cache on disk, and SIMD arithmetic. No other package imports numba."""
