"""Checks of the arguments that several verbs share."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastes.base.errors import invalid

MOST_CELLS = 1_000_000_000  # Eight gigabytes of numbers: the most that one call may hold in one table.
LONGEST_HORIZON = 100_000  # Over ten years of hours.


def whole_number(name: str, value: Any, least: int = 1, most: int = MOST_CELLS, lead: str = "") -> int:
    is_whole = isinstance(value, int | Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not is_whole or not least <= value <= most:
        raise invalid(name, f"must be a whole number from {least} to {most:,}, not {value!r}.", lead)
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise invalid(name, f"must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_size(what: str, cells: float, advice: str) -> None:
    if cells > MOST_CELLS:
        raise ValueError(f"{what} would hold {int(cells):,} numbers; the limit is {MOST_CELLS:,}. {advice}")


def as_numbers(name: str, value: Any) -> np.ndarray:
    """A number or a sequence of numbers, as a flat array of its own."""
    try:
        numbers = np.array(value, float, ndmin=1)
    except (TypeError, ValueError):
        raise invalid(name, f"must be a number or a sequence of numbers, not {value!r}.") from None
    if numbers.ndim != 1:
        raise invalid(name, f"must be a number or a flat sequence of numbers, not of shape {numbers.shape}.")
    return numbers


def as_shares(name: str, value: Any) -> np.ndarray:
    """Smoothing parameters. The rounding error of a range such as `arange(0, 1.01, 0.1)` is forgiven."""
    shares = as_numbers(name, value)
    if not len(shares):
        raise invalid(name, "is empty. Give at least one value between 0 and 1.")
    if shares[shares.argmin()] >= 0 and shares[shares.argmax()] <= 1:
        return shares
    if len(wrong := shares[~((shares >= -1e-12) & (shares <= 1 + 1e-12))]):
        raise invalid(name, f"must lie between 0 and 1, not {wrong[0]}.")
    return shares.clip(0, 1, out=shares)


def as_horizon(horizon: int) -> int:
    return whole_number("horizon", horizon, most=LONGEST_HORIZON)


def as_generator(seed: Any) -> np.random.Generator:
    if isinstance(seed, Real | str) and not (isinstance(seed, Integral) and int(seed) >= 0):
        raise invalid("seed", f"must be a whole number from 0, a numpy Generator or None, not {seed!r}.")
    return np.random.default_rng(seed)
