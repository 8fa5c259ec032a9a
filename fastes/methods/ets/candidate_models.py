"""The ETS models that compete for a series: their forms, any fixed parameters, and the bounds on the free ones."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fastes.base.arguments import InitialStates
from fastes.base.arrays import Ints, Mask, Records
from fastes.base.checks import as_fractions, check_choice
from fastes.base.errors import invalid
from fastes.methods.ets.likelihood import REGION
from fastes.smoothing.initial_states import INITIAL_RULES, Initialisation, as_initialisation
from fastes.smoothing.model import (
    ETS,
    MODEL,
    PARAMETERS,
    WINTERS,
    Model,
    Models,
    as_convention,
    as_kinds,
    ets_name,
    has_parameters,
    is_auto,
    is_multiplicative,
    make_form,
)
from fastes.smoothing.recursion import ADD, MUL, NONE

CRITERIA = ("aicc", "aic", "bic")
ETS_MARGIN, ETS_PHI = 1e-4, (0.8, 0.98)  # R's bounds.
CLASSIC_PHI = 0.8, 0.995  # statsmodels' bounds.


@dataclass(frozen=True)
class CandidateModels:
    models: Models  # The simplest first. A parameter to be estimated is NaN.
    initial: Initialisation
    is_ets: bool  # Whether to use R's bounds and the admissible region, in place of the textbook's [0, 1].
    asked: dict[str, tuple[int, ...]]  # The kinds that the user named, by option. A series that cannot take them fails.
    criterion: str | None  # None takes the first model that suits the series.
    transform: Any = None  # As the user gave it, for fitting the same model to other data.

    def sizes(self, periods: Ints) -> Ints:
        """By series and model: the number of smoothing parameters and initial states, plus one for the variance."""
        return self._parameters[0] + self._states(periods) + 1

    def has_room(self, counts: Ints, periods: Ints) -> Mask:
        """By series and model: whether `counts` values are enough for an information criterion."""
        return counts[:, None] > self.sizes(periods) + 1

    def counted_sizes(self, periods: Ints) -> Ints:
        """The number of parameters that count in an information criterion.

        As in R, what the user fixed does not count, unless the whole model is given: it was then estimated elsewhere.
        """
        _, free = self._parameters
        return np.where(free, free + 1, self.sizes(periods)) if self.initial.given else free + self._states(periods) + 1

    @cached_property
    def regions(self) -> Records:
        """Each model's parameter bounds, as a `REGION`."""
        return np.array([_make_region(model, self.is_ets) for model in self.models], REGION)

    @cached_property
    def _parameters(self) -> tuple[Ints, Ints]:
        """Each candidate's number of smoothing parameters, and how many of them are estimated."""
        free = [np.isnan(self.models[name]) for name in PARAMETERS]
        return np.sum(has_parameters(self.models), axis=0), np.sum(free, axis=0)

    @cached_property
    def has_season(self) -> Mask:
        return self.models["season"] != NONE

    @cached_property
    def is_level_only(self) -> Mask:
        """Which model is ETS(A,N,N), which has a quicker estimator of its own."""
        return (self.models["error"] == ADD) & (self.models["trend"] == NONE) & ~self.has_season

    @cached_property
    def needs_positive(self) -> Mask:
        return is_multiplicative(self.models)

    @cached_property
    def names(self) -> np.ndarray:
        """The candidates' names, then None for no model."""
        return np.array([*map(ets_name, self.models), None], object)

    def _states(self, periods: Ints) -> Ints:
        return 1 + (self.models["trend"] != NONE) + (periods[:, None] - 1) * self.has_season


def list_candidates(
    kinds: Mapping[str, Any],
    damped: bool | str,
    parameters: tuple[float | None, ...],
    initial: InitialStates,
    convention: str,
    is_ets: bool = False,
    criterion: str = "aicc",
    additive_only: bool = False,
) -> CandidateModels:
    """Check the arguments of `ets`, `holt_winters` and the like, and list the models that they allow.

    `kinds` holds the arguments error, trend and seasonal, and `parameters` holds alpha, beta, gamma and phi. Fixing a
    parameter rules out the models that lack it.
    """
    check_choice("ic", criterion, CRITERIA)
    check_choice("damped", damped, (False, True, "auto"))
    fixed = tuple(_as_fixed_parameter(name, value) for name, value in zip(PARAMETERS, parameters, strict=True))
    initialisation = as_initialisation(initial, ("optimal", *INITIAL_RULES))
    kinds_allowed = (ADD,) if additive_only else (ADD, MUL)
    for each in kinds["error"] if isinstance(kinds["error"], list | tuple) else [kinds["error"]]:
        check_choice("error", each, ("auto", "add", "mul", "additive", "multiplicative"))
    errors = as_kinds("error", kinds["error"], kinds_allowed)
    trends, seasons = initialisation.narrow(
        as_kinds("trend", kinds["trend"], (NONE, ADD)), as_kinds("seasonal", kinds["seasonal"], (NONE, *kinds_allowed))
    )
    named = {"error": errors, "trend": trends, "seasonal": seasons}
    automatic, dampings = tuple(name for name in named if is_auto(kinds[name])), _list_dampings(damped, fixed[-1])
    forms = errors, trends, seasons, dampings
    return _build_candidates(*forms, automatic, fixed, initialisation, as_convention(convention), is_ets, criterion)


@lru_cache(maxsize=64)  # Building them takes as long as fitting a short series.
def _build_candidates(
    errors: tuple[int, ...],
    trends: tuple[int, ...],
    seasons: tuple[int, ...],
    dampings: tuple[bool, ...],
    automatic: tuple[str, ...],
    fixed: tuple[float | None, ...],
    initialisation: Initialisation,
    convention: int,
    is_ets: bool,
    criterion: str,
) -> CandidateModels:
    _, beta, gamma, _ = fixed
    models = [
        make_form(trend, season, convention, error, damping)
        for season, trend, damping, error in itertools.product(seasons, trends, dampings, errors)
        if (trend != NONE or (not damping and beta is None)) and (season != NONE or gamma is None)
    ]
    if not models:
        raise ValueError("beta, phi and damped=True need a trend, and gamma needs a season. Add it, or leave them out.")
    if "error" in automatic or "seasonal" in automatic:
        models = [model for model in models if _has_finite_variance(model)] or models
    named = {"error": errors, "trend": trends, "seasonal": seasons}
    asked = {name: named[name] for name in named if name not in automatic}
    if all(model["season"] != NONE for model in models):
        asked.setdefault("seasonal", (ADD,))
    candidates = np.array(models, MODEL)
    for name, value, has in zip(PARAMETERS, fixed, has_parameters(candidates), strict=True):
        if value is not None:
            candidates[name][has] = value
    return CandidateModels(candidates, initialisation, is_ets, asked, criterion)


def _list_dampings(damped: bool | str, phi: float | None) -> tuple[bool, ...]:
    if phi is not None:
        return (phi < 1 or damped not in (False, "auto"),)
    return (False, True) if is_auto(damped) else (bool(damped),)


def _as_fixed_parameter(name: str, value: Any) -> float | None:
    if value is not None and len(value := as_fractions(name, value)) > 1:
        raise invalid(name, "must be one number, or None to estimate it. For several, see fastes.grid_search.")
    return None if value is None else float(value[0])


def _has_finite_variance(model: Model) -> bool:
    """R leaves out models that add errors or seasons to a state that they also divide by."""
    adds_errors = model["error"] == ADD and is_multiplicative(model)
    return not adds_errors and not (model["trend"] == MUL and model["season"] == ADD)


def _make_region(model: Model, is_ets: bool) -> tuple[Any, ...]:
    """The bounds on a model's parameters, as a row of `REGION`. A fixed parameter has a range of zero width."""
    alpha, beta, gamma, phi = (None if np.isnan(value := float(model[name])) else value for name in PARAMETERS)
    beta_under_alpha, gamma_under_rest = model["convention"] == ETS, model["convention"] != WINTERS
    as_in_r = bool(is_ets or beta_under_alpha)
    margin = ETS_MARGIN * as_in_r
    alphas = margin, 1 - margin
    if alpha is not None:
        alphas, margin = (alpha, alpha), min(margin, alpha, 1 - alpha)
    elif as_in_r:
        alphas = max(margin, (beta or 0) * beta_under_alpha), min(1 - margin, 1 - (gamma or 0) * gamma_under_rest)
        if alphas[0] > alphas[1]:
            raise ValueError(
                f"No alpha lies between beta and 1 - gamma, here {alphas[0]:g} and {alphas[1]:g}. Lower them."
            )
    phis = (ETS_PHI if as_in_r else CLASSIC_PHI) if phi is None else (phi, phi)
    lower, upper = zip(alphas, (0, beta is None), (0, gamma is None), phis, strict=True)
    betas = (margin, -margin, 1) if beta_under_alpha else (margin, 1 - margin, 0)
    gammas = margin, 1 - margin, -1.0 * gamma_under_rest
    return lower, upper, *(betas if beta is None else (beta, 0, 0)), *(gammas if gamma is None else (gamma, 0, 0))
