"""One Gauss-Newton step inside a box: the normal equations from finite differences, and their solution."""

from fastes.base.arrays import Floats, Ints, Record
from fastes.jit.compiling import merged, shared
from fastes.jit.lanes import WIDTH, fma, greatest, least, load, store
from fastes.jit.tiles import COLUMNS, ROWS, add_tile

SWEEPS = 60  # Of coordinate descent over at most four smoothing parameters.


@merged
def add_products(jacobian: Floats, count: int, size: int, normal: Floats) -> None:
    """Add `count` rows' share to the upper half of J'J. `jacobian[block]` has WIDTH columns to a row."""
    for row in range(0, size, ROWS):
        for column in range(row, size, COLUMNS):
            left, right = jacobian[row // WIDTH, row % WIDTH :], jacobian[column // WIDTH, column % WIDTH :]
            add_tile(left, right, count, normal[row, column:], normal.shape[1])


@merged
def add_slopes(normal: Floats, gradient: Floats, size: int, slopes: Floats, squares: float) -> None:
    """Turn J'J and J'r into those of J + r slopes'. `squares` is r'r."""
    for row in range(size):
        target, slope = normal[row], slopes[row]
        own = fma(slope, squares, gradient[row])
        for at in range(0, size, WIDTH):
            store(target, at, fma(load(gradient, at), slope, fma(load(slopes, at), own, load(target, at))))
    for row in range(size):
        gradient[row] += slopes[row] * squares


@shared
def solve_step(
    normal: Floats,
    gradient: Floats,
    states: int,
    free: Ints,
    point: Floats,
    region: Record,
    damping: float,
    move: Floats,
) -> float:
    """Minimise the quadratic model over the `free` coordinates, and return the fall that it promises.

    The first `states` have no bounds and are eliminated. The few others are then solved within their box.
    """
    size, promise, lower, upper = len(free), 0.0, region["lower"], region["upper"]
    for i in range(size):
        normal[i, i] = normal[i, i] * (1 + (damping if i >= states else 1e-10)) + 1e-300
    for pivot in range(states):
        source = normal[pivot]
        inverse = 1 / source[pivot] if source[pivot] > 1e-290 else 0.0
        for row in range(pivot + 1, size):
            factor, target = -source[row] * inverse, normal[row]
            gradient[row] += factor * gradient[pivot]
            for at in range(row // WIDTH * WIDTH, size, WIDTH):
                store(target, at, fma(load(source, at), factor, load(target, at)))
        promise += gradient[pivot] * gradient[pivot] * inverse
        source[pivot] = inverse

    for i in range(states, size):
        move[i] = 0.0
    for _ in range(SWEEPS):
        gain = 0.0
        for i in range(states, size):
            slope, k = gradient[i], free[i]
            for j in range(states, size):
                slope += normal[min(i, j), max(i, j)] * move[j]
            if normal[i, i] > 1e-290:
                best = least(greatest(move[i] - slope * (1 / normal[i, i]), lower[k] - point[k]), upper[k] - point[k])
                gain -= (best - move[i]) * (2 * slope + normal[i, i] * (best - move[i]))
                move[i] = best
        promise += gain
        if gain <= 1e-4 * promise:
            break
    for i in range(states - 1, -1, -1):
        slope = gradient[i]
        for j in range(size - 1, i, -1):  # The newest move comes last, so the sum need not wait for it.
            slope += normal[i, j] * move[j]
        move[i] = -slope * normal[i, i]
    return promise
