"""The description of a smoothing model: a `MODEL` record, which searches, fits, saved tables and kernels all use.

A model's form is its kinds of error, trend and season. The record adds the period and the smoothing parameters. A
parameter that the form lacks holds its neutral value, and one that is still to be chosen is NaN.

This module builds such records, converts their parameters between conventions, and tests them for stability.
"""

import math
from typing import Any, Final, TypeAlias

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Real, Records
from fastes.base.checks import check_choice
from fastes.base.errors import invalid
from fastes.jit.compiling import inlined, jitable, kernel
from fastes.jit.lanes import greatest, least
from fastes.smoothing.recursion import ADD, MUL, NONE, WINTERS_MUL

MODEL = np.dtype(
    [
        ("error", "i1"),  # ADD, or MUL for errors that are relative to the prediction.
        ("trend", "i1"),  # NONE, ADD or MUL; ABSENT where there is no model at all.
        ("damped", "?"),  # Whether phi is one of its parameters.
        ("season", "i1"),
        ("convention", "i1"),  # An index into CONVENTIONS, which differ in what beta and gamma mean.
        ("period", "i8"),  # 1 with no season.
        ("alpha", "f8"),
        ("beta", "f8"),
        ("gamma", "f8"),
        ("phi", "f8"),
    ],
    align=True,
)
Models: TypeAlias = Records
Model: TypeAlias = Any  # One record, or an array of them.

ABSENT = -1
KINDS: Final = ("none", "add", "mul")
SPELLINGS = {None: NONE, False: NONE, "none": NONE, "add": ADD, "additive": ADD, "mul": MUL, "multiplicative": MUL}
PARAMETERS = ("alpha", "beta", "gamma", "phi")
NEUTRAL = (np.nan, 0.0, 0.0, 1.0)  # The value of each parameter in a model that lacks it.
CONVENTIONS = ("statsmodels", "winters", "ets")
STATSMODELS, WINTERS, ETS = range(3)


def make_form(trend: int, season: int, convention: int, error: int | None = None, damped: bool | None = None) -> Model:
    """A model of this form, whose parameters and period are still to be chosen.

    The defaults are those of a grid search: any trend has a phi, and errors are relative if a part is multiplicative.
    """
    error = (MUL if MUL in (trend, season) else ADD) if error is None else error
    damped = trend > NONE if damped is None else damped
    parameters = (np.nan if has else neutral for has, neutral in zip(_has(trend, season, damped), NEUTRAL, strict=True))
    return np.array((error, trend, damped, season, convention, 1, *parameters), MODEL)[()]


def absent_models(shape: int | tuple[int, ...]) -> Models:
    """An array of placeholders, for series that have no model."""
    return _ABSENT_MODEL.repeat(shape if isinstance(shape, int | np.integer) else math.prod(shape)).reshape(shape)


def is_present(models: Model) -> Mask:
    return models["trend"] != ABSENT


def has_parameters(models: Model) -> tuple[Any, ...]:
    """Whether each model has an alpha, a beta, a gamma and a phi."""
    return _has(models["trend"], models["season"], models["damped"])


def _has(trend: Any, season: Any, damped: Any) -> tuple[Any, ...]:
    return trend != ABSENT, trend > NONE, season > NONE, damped


def is_multiplicative(models: Model) -> Mask:
    """Which models have a multiplicative error, trend or season, and so need positive data."""
    return (models["error"] == MUL) | (models["trend"] == MUL) | (models["season"] == MUL)


def form_codes(models: Model) -> Ints:
    """A number for each combination of trend and season; negative for an absent model."""
    return len(KINDS) * models["trend"] + models["season"]


def with_periods(models: Models, periods: Ints | int) -> Models:
    """A copy in which the seasonal models have these periods."""
    models = models.repeat(1, axis=0)  # `copy` would go field by field.
    models["period"] = np.where(models["season"] > NONE, periods, 1)
    return models


def drop_component(part: str, models: Models, chosen: Mask) -> Models:
    """A copy of a search's models, in which the chosen ones have no "trend" or no "season"."""
    models, chosen = models.copy(), chosen & is_present(models)
    neutral = {"trend": {"damped": False, "beta": 0, "phi": 1}, "season": {"period": 1, "gamma": 0}}[part]
    for field, value in {part: NONE, **neutral}.items():
        models[field][chosen] = value
    models["error"][chosen & (models["trend"] != MUL) & (models["season"] != MUL)] = ADD
    return models


def ets_name(model: Model) -> str:
    """Such as "ETS(M,Ad,M)"."""
    error, trend, season = ("NAM"[model[part]] for part in ("error", "trend", "season"))
    return f"ETS({error},{trend}{'d' if model['damped'] else ''},{season})"


def parameter_columns(models: Models) -> dict[str, Floats]:
    """A column for each smoothing parameter, with NaN for the models that lack it."""
    pairs = zip(PARAMETERS, has_parameters(models), strict=True)
    return {name: np.where(has, models[name], np.nan) for name, has in pairs}


@jitable
def recursion_season(model: Model) -> Any:
    """The model's kind of season as `recursion` knows it: MUL becomes WINTERS_MUL in Winters' convention."""
    return model["season"] + (WINTERS_MUL - MUL) * ((model["convention"] == WINTERS) & (model["season"] == MUL))


@jitable
def to_state_space(model: Model, alpha: Real, beta: Real, gamma: Real) -> tuple[Real, Real]:
    """Convert beta and gamma from the model's convention, where they may be shares of alpha and of 1 - alpha."""
    beta_is_share = 1.0 * (model["convention"] != ETS)
    gamma_is_share = 1.0 * ((model["convention"] == WINTERS) & (model["season"] == ADD))
    return beta * (alpha * beta_is_share + (1.0 - beta_is_share)), gamma * (1.0 - alpha * gamma_is_share)


@jitable
def state_space_parameters(model: Model) -> tuple[Real, Real, Real, Real]:
    """alpha, beta, gamma and phi, as `recursion` takes them."""
    beta, gamma = to_state_space(model, model["alpha"], model["beta"], model["gamma"])
    return model["alpha"], beta, gamma, model["phi"]


@jitable
def linear_parameters(model: Model) -> tuple[Real, Real, Real, Real]:
    """The state-space parameters of the additive model that behaves most like this one."""
    alpha, beta, gamma, phi = state_space_parameters(model)
    return alpha, beta, gamma * (1.0 - alpha * (recursion_season(model) == WINTERS_MUL)), phi


def are_stable(models: Models) -> Mask:
    """Which models are stable: in which of them old data loses weight with age."""
    stable = np.empty(models.shape, bool)
    _find_stable(models.ravel(), stable=stable.ravel())
    return stable


@kernel
def _find_stable(models: Models, stable: Mask) -> None:
    for row in range(len(models)):
        alpha, beta, gamma, phi = linear_parameters(models[row])
        stable[row] = is_stable(alpha, beta, gamma, phi, models[row]["period"])


@inlined
def is_stable(alpha: float, beta: float, gamma: float, phi: float, period: int) -> bool:
    """For state-space parameters in [0, 1]. Only a model with both a trend and a season can be unstable.

    With H the filter from data to errors of the same model without a season, the characteristic roots solve
    z^period = 1 - gamma H(z). On the unit circle the right side exceeds 1 in size only at frequencies below `edge`.
    By the argument principle, a root lies outside the circle exactly if the two sides' phases drift a whole turn apart
    by then. A multiplicative model is judged by the additive one with the same parameters.
    """
    if gamma == 0 or phi * beta == 0:
        return True
    distance = phi * beta * (1 + phi) / (2 - alpha - gamma + 1e-300) + 1e-300  # Squared, from phi to that edge.
    cosine = (1 + phi * phi - distance) / (2 * phi + 1e-300)
    edge = math.acos(least(1.0, greatest(-1.0, cosine)))
    drift = period * edge + 2 * math.atan2(gamma * math.tan(edge / 2), alpha + phi * beta * (1 - phi) / distance)
    return drift <= 2 * math.pi + 1e-9


def as_kinds(name: str, value: Any, auto: tuple[int, ...]) -> tuple[int, ...]:
    """Parse an argument such as `trend=` into kinds: NONE, ADD or MUL. `auto` is what "auto" stands for."""
    if is_auto(value):
        return auto
    choices = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not choices or not all(isinstance(each, str | bool | None) and each in SPELLINGS for each in choices):
        raise invalid(name, f'must be None, "add", "mul", a list of them, or "auto", not {value!r}.')
    return tuple(dict.fromkeys(SPELLINGS[each] for each in choices))


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def as_convention(name: str) -> int:
    check_choice("convention", name, CONVENTIONS)
    return CONVENTIONS.index(name)


_ABSENT_MODEL = make_form(ABSENT, ABSENT, STATSMODELS)
