"""The forms a model can take, the three parameter conventions, and which series a form suits."""

from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import check_choice
from fastes.data.panel import Panel
from fastes.smoothing.recursion import ADD, MUL, NONE, WINTERS

KINDS = ("none", "add", "mul")
PARAMETERS = ("alpha", "beta", "gamma", "phi")
CONVENTIONS = ("statsmodels", "winters", "ets")
SPELLINGS = {None: NONE, False: NONE, "none": NONE, "add": ADD, "additive": ADD, "mul": MUL, "multiplicative": MUL}


class Form(NamedTuple):
    trend: int
    season: int

    @property
    def has(self) -> tuple[bool, bool, bool, bool]:
        """Which of alpha, beta, gamma and phi it uses."""
        return True, self.trend != NONE, self.season != NONE, self.trend != NONE


def as_kinds(name: str, value: Any, auto: tuple[int, ...]) -> tuple[int, ...]:
    """The kinds of trend or season that an argument asks for."""
    if is_auto(value):
        return auto
    choices = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not choices or not all(isinstance(each, str | bool | None) and each in SPELLINGS for each in choices):
        raise ValueError(f'{name} must be None, "add", "mul", a list of them, or "auto", not {value!r}.')
    return tuple(dict.fromkeys(SPELLINGS[each] for each in choices))


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def as_convention(name: str) -> int:
    check_choice("convention", name, CONVENTIONS)
    return CONVENTIONS.index(name)


def kernel_terms(convention: Any, season: Any) -> tuple[Any, Any, Any]:
    """The kernels' kind of season, and whether beta and gamma are shares (see `recursion.to_state_space`)."""
    winters = convention == CONVENTIONS.index("winters")
    kind = season + (WINTERS - MUL) * (winters & (season == MUL))
    return kind, 1.0 * (convention != CONVENTIONS.index("ets")), 1.0 * (winters & (season == ADD))


def form_columns(trends: Ints, seasons: Ints, rates: Floats) -> dict[str, Any]:
    """Forms and parameters as table columns. A kind of -1 stands for no model; what a model lacks is NaN."""
    names = np.array([*KINDS, None], object)
    has = (trends >= NONE, trends > NONE, seasons > NONE, trends > NONE)
    columns = {name: np.where(has[k], rates[:, k], np.nan) for k, name in enumerate(PARAMETERS)}
    return {"trend": names[trends], "seasonal": names[seasons], **columns}


def check_suits(panel: Panel, trends: tuple[int, ...], seasons: tuple[int, ...], periods: Ints, asked: bool) -> None:
    """Fail the series that cannot take a form that was asked for."""
    if asked and any(seasons):
        message = "has no seasonal period. Pass period=, such as 12 for months, or seasonal=None."
        panel.failures.add(panel.failures.among(periods < 2), message)
    for name, kinds in ("trend", trends), ("seasonal", seasons if asked else ()):
        if MUL in kinds:
            advice = f'Use {name}="add", or set that value to NaN if it marks a gap.'
            panel.require_positive(f'{name}="mul"', advice)
