"""The order in which sums and series get a place in the report, for when there is not room for all."""

import numpy as np

from fastes.base.arrays import Floats, Ints, owners, ranges


def by_importance(sizes: list[Floats], impacts: Floats) -> list[tuple[int, int]]:
    """Pairs of a tier and a member. `sizes` has an array for each tier, the series' last.

    `impacts` is that of each series' largest exception, or -inf. The largest series, those with the largest exceptions
    and the sums take turns. Among the sums each tier takes turns, so that the small tiers are soon whole.
    """
    *sums, series = sizes
    turns = [_ranks(each) * len(sums) for each in sums]
    turns.append(np.minimum(_ranks(series), np.where(impacts > -np.inf, _ranks(impacts), len(series))))
    counts = np.array([len(each) for each in sizes])
    order = np.argsort(np.concatenate(turns), kind="stable")
    return list(zip(owners(counts)[order].tolist(), ranges(0, counts)[order].tolist(), strict=True))


def _ranks(values: Floats) -> Ints:
    """0 for the largest."""
    return np.argsort(np.argsort(-values, kind="stable"))
