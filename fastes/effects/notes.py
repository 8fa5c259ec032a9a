"""What the summary says was done about each series' awkward drivers."""

import numpy as np

from fastes.base.arrays import Floats, Mask
from fastes.effects.layout import Estimates
from fastes.effects.terms import Terms

COLLINEAR = 0.99  # The correlation of two numbers' changes, beyond which their effects cannot be told apart.


@np.errstate(divide="ignore", invalid="ignore")
def notes(terms: Terms, found: Estimates, coming: list[Floats], unseen: Mask) -> np.ndarray:
    """`coming` has each number's future, by series and step. `unseen` marks those that meet a new category or event."""
    notes, numbers = np.full(len(terms.panel), "", object), terms.past.numbers
    scales = np.sqrt(np.diagonal(found.hessians, axis1=1, axis2=2))
    alike = np.abs(found.hessians / scales[:, :, None] / scales[:, None, :]) > COLLINEAR
    for place, (name, seen, future) in enumerate(zip(terms.names, terms.surveys, coming, strict=True)):
        number = numbers[:, place]
        used, is_open = np.isfinite(number["scale"]), np.isnan(number["closed"])
        future_seen = np.where(number["in_logs"][:, None], np.log(future), future)
        outside = (future_seen < number["lowest"][:, None]) | (future_seen > number["highest"][:, None])
        beyond = (outside & np.isfinite(future_seen)).any(axis=1)
        strays = terms.strays[:, place]
        missing = (seen["missing"] > strays) | ~np.isfinite(future).all(axis=1)
        no_logarithm = number["in_logs"] & ((seen["lowest"] <= 0) | (future <= 0).any(axis=1))
        for holds, text in (
            (strays > 0, "has a few past values far from all its others, which count as missing"),
            (~used & is_open, "never changes, so it has no effect"),
            (used & ~(seen["highest"] > seen["lowest"]), "never changes, so its effect is the pool's"),
            (used & missing & number["is_flag"], "is missing in places, where it has no effect"),
            (used & missing & ~number["is_flag"], "is missing in places, where its last value stands in"),
            (no_logarithm, "is 0 or less in places, where an elasticity cannot apply and its last value stands in"),
            (used & beyond, "goes far outside its past range, and counts as just outside it"),
            (alike[:, place, :place].any(axis=1), "moves with another regressor, so they share their effect"),
        ):
            notes[holds] += f"{name!r} {text}. "
    source = "none" if terms.drivers.pool is False else "its pool's, or none"
    notes[unseen] += f"A category or an event is new to it, so the effect is {source}. "
    return np.array([text.rstrip() for text in notes], object)
