"""What to fit: the candidate models, the parameters that are fixed, and the region in which the others may lie."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.checks import as_shares, check_choice
from fastes.smoothing.initial import RULES, Initial, as_initial
from fastes.smoothing.model import CONVENTIONS, PARAMETERS, as_convention, as_kinds, is_auto, kernel_terms
from fastes.smoothing.recursion import ADD, MUL, NONE

CRITERIA = ("aicc", "aic", "bic")
ETS_MARGIN, ETS_PHI = 1e-4, (0.8, 0.98)  # R's bounds.
CLASSIC_PHI = 0.8, 0.995  # statsmodels' bounds.


class Model(NamedTuple):
    error: int
    trend: int
    damped: bool
    season: int

    def __str__(self) -> str:
        return f"ETS({'NAM'[self.error]},{'NAM'[self.trend]}{'d' * self.damped},{'NAM'[self.season]})"

    @property
    def has(self) -> tuple[bool, bool, bool, bool]:
        return True, self.trend != NONE, self.season != NONE, self.damped

    @property
    def multiplies(self) -> bool:
        return MUL in (self.error, self.trend, self.season)


@dataclass(frozen=True)
class Specification:
    models: list[Model]  # The plainest first.
    fixed: tuple[float | None, ...]
    initial: Initial
    convention: int
    is_ets: bool  # R's bounds and the admissible region, in place of the textbook's [0, 1].
    asked: dict[str, tuple[int, ...]]  # The kinds that the user named, by option. Data that cannot take them fails.
    criterion: str | None  # None takes the first model that suits.

    def sizes(self, model: Model, periods: Any) -> tuple[Any, Any]:
        """The model's number of parameters, with the variance; and how many of them count in a criterion.

        As in R, a parameter that the user fixed does not count, unless the whole model is given: it was then
        estimated somewhere.
        """
        states = 1 + (model.trend != NONE) + (periods - 1) * (model.season != NONE)
        free = sum(has and value is None for has, value in zip(model.has, self.fixed, strict=True))
        every = sum(model.has) + states + 1
        return every, every if self.initial.given and not free else free + states * (not self.initial.given) + 1

    def counted_sizes(self, periods: Ints) -> Ints:
        """By series and model, the parameters that count in a criterion."""
        return np.column_stack([np.broadcast_to(self.sizes(model, periods)[1], len(periods)) for model in self.models])

    def region(self, model: Model) -> tuple[Floats, Floats]:
        """The `ranges` and the `box` of `kernels.likelihood`."""
        alpha, beta, gamma, phi = (
            value if has else default for value, has, default in zip(self.fixed, model.has, (0, 0, 0, 1), strict=True)
        )
        convention = CONVENTIONS[self.convention]
        as_in_r = self.is_ets or convention == "ets"
        low = ETS_MARGIN * as_in_r
        alphas = low, 1 - low
        if as_in_r and alpha is None:
            alphas = (
                max(low, (beta or 0) * (convention == "ets")),
                min(1 - low, 1 - (gamma or 0) * (convention != "winters")),
            )
            if alphas[0] > alphas[1]:
                raise ValueError(
                    f"No alpha lies between beta and 1 - gamma, here {alphas[0]:g} and {alphas[1]:g}. Lower them."
                )
        elif alpha is not None:
            low = min(low, alpha, 1 - alpha)
        betas = (low, -low, 1) if convention == "ets" else (low, 1 - low, 0)
        gammas = low, 1 - low, -1.0 * (convention != "winters")
        ranges = [*(betas if beta is None else (beta, 0, 0)), *(gammas if gamma is None else (gamma, 0, 0))]
        box = [
            alphas if alpha is None else (alpha, alpha),
            (0, beta is None),
            (0, gamma is None),
            (ETS_PHI if as_in_r else CLASSIC_PHI) if phi is None else (phi, phi),
        ]
        return np.array([*ranges, *kernel_terms(self.convention, model.season)[1:]], float), np.array(box, float).T


def specify(
    kinds: dict[str, Any],
    damped: Any,
    parameters: tuple[Any, ...],
    initial: Any,
    convention: str,
    is_ets: bool = False,
    criterion: str = "aicc",
    additive_only: bool = False,
) -> Specification:
    """`kinds` holds the arguments error, trend and seasonal. A parameter that is given asks for its component."""
    check_choice("ic", criterion, CRITERIA)
    check_choice("damped", damped, (False, True, "auto"))
    fixed = tuple(_fixed(name, value) for name, value in zip(PARAMETERS, parameters, strict=True))
    start, both = as_initial(initial, ("optimal", *RULES)), (ADD,) if additive_only else (ADD, MUL)
    for each in kinds["error"] if isinstance(kinds["error"], list | tuple) else [kinds["error"]]:
        check_choice("error", each, ("auto", "add", "mul", "additive", "multiplicative"))
    errors = as_kinds("error", kinds["error"], both)
    trends, seasons = start.narrow(
        as_kinds("trend", kinds["trend"], (NONE, ADD)), as_kinds("seasonal", kinds["seasonal"], (NONE, *both))
    )
    phi = fixed[3]
    dampings = (
        (phi < 1 or damped not in (False, "auto"),)
        if phi is not None
        else (False, True)
        if is_auto(damped)
        else (bool(damped),)
    )
    models = [
        Model(error, trend, damping, season)
        for season, trend, damping, error in itertools.product(seasons, trends, dampings, errors)
        if (trend != NONE or (not damping and fixed[1] is None)) and (season != NONE or fixed[2] is None)
    ]
    if not models:
        raise ValueError("beta, phi and damped=True need a trend, and gamma needs a season. Add it, or leave them out.")
    if is_auto(kinds["error"]) or is_auto(kinds["seasonal"]):
        models = [model for model in models if _is_stable(model)] or models
    named = {"error": errors, "trend": trends, "seasonal": seasons}
    asked = {name: named[name] for name in named if not is_auto(kinds[name])}
    if all(model.season != NONE for model in models):
        asked.setdefault("seasonal", (ADD,))
    return Specification(models, fixed, start, as_convention(convention), is_ets, asked, criterion)


def _fixed(name: str, value: Any) -> float | None:
    if value is not None and len(value := as_shares(name, value)) > 1:
        raise ValueError(f"{name} must be one number, or None to estimate it. For several, see fastes.grid_search.")
    return None if value is None else float(value[0])


def _is_stable(model: Model) -> bool:
    """R leaves out models that add errors or seasons to a state they also divide by: their variance is infinite."""
    return not (model.error == ADD and model.multiplies) and not (model.trend == MUL and model.season == ADD)
