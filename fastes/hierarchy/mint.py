"""MinT (Wickramasuriya, Athanasopoulos and Hyndman, 2019): move forecasts until they add up, the surest the least.

With C as the constraints (each sum less its members) and W as the errors' covariance, the forecasts y become
y - W C' (C W C')^-1 C y. Here W is a diagonal plus F F', where F has a column for each run of dates, and conjugate
gradients solve the system by products alone. So no matrix over series or sums is ever built.

Arrays over all forecasts have the sums' rows first.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.data.addition import spread_rows, sums_by
from fastes.results.totals import row_norms

LEAST_SHRINKAGE = 0.1  # The errors of sums are nearly those of their members, so an unshrunk covariance is singular.
MOST_SAMPLED = 1000  # Series that the shrinkage is estimated from.
TOLERANCE, MOST_ROUNDS = 1e-10, 500


@dataclass(frozen=True)
class Constraints:
    memberships: Ints  # By level and series: its sum, or -1.
    count: int  # Of sums.

    def added(self, of_series: Floats) -> Floats:
        """For each sum, the total of its members' rows."""
        return sums_by(self.memberships, self.count, of_series)

    def spread(self, of_sums: Floats) -> Floats:
        """For each series, the total of the rows of the sums that it is in."""
        rows = np.zeros((self.memberships.shape[1], of_sums.shape[1]))
        spread_rows(of_sums, self.memberships, rows=rows)
        return rows

    def gaps(self, rows: Floats) -> Floats:
        """C times the rows."""
        return rows[: self.count] - self.added(rows[self.count :])


def adjustments(constraints: Constraints, means: Floats, variances: Floats, factors: Floats) -> Floats:
    """What to add to each series' means, by step. `variances` is the diagonal of W, as a column, and `factors` is F."""
    count, shared = constraints.count, constraints.gaps(factors)
    of_sums, of_series = variances[:count], variances[count:]
    of_members = constraints.added(of_series)
    of_sums = np.maximum(of_sums, 1e-3 * of_members) + 1e-200  # No sum is certain, or the system could be singular.
    can_move = of_members > 0

    def product(x: Floats) -> Floats:
        return of_sums * x + constraints.added(of_series * constraints.spread(x)) + shared @ (shared.T @ x)

    multipliers = _solve(product, of_sums + of_members, constraints.gaps(means) * can_move)
    return of_series * constraints.spread(multipliers) - factors[count:] @ (shared.T @ multipliers)


def shrinkage_of(parts: list[Floats]) -> float:
    """Schäfer and Strimmer's (2005) weight for the diagonal: the correlations' variance over their squares."""
    stride = -(-sum(map(len, parts)) // MOST_SAMPLED)
    errors = np.vstack([part[::stride] for part in parts])
    scores, dates = unit_rows(errors), errors.shape[1]
    squares = scores**2
    correlations = np.sum((scores.T @ scores) ** 2) - np.sum(squares.sum(axis=1) ** 2)  # Squared, over all pairs.
    products = np.sum(squares.sum(axis=0) ** 2) - np.sum(squares**2)
    if dates < 2 or correlations < 1e-9:
        return 1.0
    return float(np.clip((dates * products - correlations) / (dates - 1) / correlations, LEAST_SHRINKAGE, 1))


def unit_rows(rows: Floats) -> Floats:
    sizes = row_norms(rows)
    return rows / np.where(sizes > 0, sizes, 1)[:, None]


def _solve(product: Callable[[Floats], Floats], diagonal: Floats, targets: Floats) -> Floats:
    """Conjugate gradients, preconditioned by `diagonal`, for all columns at once."""
    solution, residual = np.zeros_like(targets), targets.copy()
    direction = residual / diagonal
    size = first_size = np.einsum("ij,ij->j", residual, direction)
    for _ in range(MOST_ROUNDS):
        if not (unsolved := size > TOLERANCE**2 * first_size).any():
            break
        moved = product(direction)
        step = np.divide(size, np.einsum("ij,ij->j", direction, moved), out=np.zeros_like(size), where=unsolved)
        solution += step * direction
        residual -= step * moved
        scaled = residual / diagonal
        size, before = np.einsum("ij,ij->j", residual, scaled), size
        direction = scaled + np.divide(size, before, out=np.zeros_like(size), where=unsolved) * direction
    return solution
