"""Check and convert the arguments that several public functions share. `name` is the option that an error will name."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastes.base.errors import invalid

MAX_CELLS = 1_000_000_000  # Eight gigabytes of numbers: the most that one call may hold in one table.
LONGEST_HORIZON = 100_000  # Over ten years of hours.


def whole_number(name: str, value: Any, least: int = 1, most: int = MAX_CELLS, lead: str = "") -> int:
    """`value` as an int from `least` to `most`. 3.0 is accepted and True is not. `lead` opens any error message."""
    is_whole = isinstance(value, int | Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not is_whole or not least <= value <= most:
        raise invalid(name, f"must be a whole number from {least} to {most:,}, not {value!r}.", lead)
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise invalid(name, f"must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_size(what: str, cells: float, advice: str) -> None:
    """Refuse a result that is too large for memory, before it is allocated."""
    if cells > MAX_CELLS:
        raise ValueError(f"{what} would hold {int(cells):,} numbers; the limit is {MAX_CELLS:,}. {advice}")


def as_numbers(name: str, value: Any) -> np.ndarray:
    """A number or a sequence of numbers, as a flat array of its own."""
    try:
        numbers = np.array(value, float, ndmin=1)
    except (TypeError, ValueError):
        raise invalid(name, f"must be a number or a sequence of numbers, not {value!r}.") from None
    if numbers.ndim != 1:
        raise invalid(name, f"must be a number or a flat sequence of numbers, not of shape {numbers.shape}.")
    return numbers


def as_fractions(name: str, value: Any) -> np.ndarray:
    """Numbers from 0 to 1, such as smoothing parameters. Rounding error, as in `arange(0, 1.01, 0.1)`, is clipped."""
    fractions = as_numbers(name, value)
    if not len(fractions):
        raise invalid(name, "is empty. Give at least one value between 0 and 1.")
    if fractions[fractions.argmin()] >= 0 and fractions[fractions.argmax()] <= 1:
        return fractions
    if len(wrong := fractions[~((fractions >= -1e-12) & (fractions <= 1 + 1e-12))]):
        raise invalid(name, f"must lie between 0 and 1, not {wrong[0]}.")
    return fractions.clip(0, 1, out=fractions)


def as_horizon(horizon: int) -> int:
    return whole_number("horizon", horizon, most=LONGEST_HORIZON)


def as_generator(seed: Any) -> np.random.Generator:
    if isinstance(seed, Real | str) and not (isinstance(seed, Integral) and int(seed) >= 0):
        raise invalid("seed", f"must be a whole number from 0, a numpy Generator or None, not {seed!r}.")
    return np.random.default_rng(seed)
