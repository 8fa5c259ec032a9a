"""How much data a season needs."""

from typing import Any

from fastes.jit.compiling import everywhere


@everywhere
def length_needed(period: Any) -> Any:
    """Two whole seasons: one cannot tell a season from a trend or from noise."""
    return 2 * period


@everywhere
def holds_season(length: Any, period: Any) -> Any:
    return (period > 1) & (length >= length_needed(period))


@everywhere
def usable_period(length: Any, period: Any) -> Any:
    """The period if a series of this length holds it, else 1."""
    return 1 + (period - 1) * holds_season(length, period)
