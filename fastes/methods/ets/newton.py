"""One Gauss-Newton step inside a box: the normal equations from finite differences, and their solution."""

from fastes.base.arrays import Floats, Ints, Record
from fastes.jit.compiling import shared
from fastes.jit.lanes import WIDTH, fma, greatest, least, load, spread, store

assert WIDTH % 2 == 0  # Rows are taken in pairs, and a pair must lie within one block.
SWEEPS = 60  # Of coordinate descent over at most four smoothing parameters.


@shared
def normal_equations(jacobian: Floats, base: Floats, size: int, normal: Floats, gradient: Floats) -> None:
    """J'J and J'r. `jacobian[block]` has a vector of WIDTH columns for each residual.

    The lower blocks are worked out and mirrored, since the last block of columns is often nearly empty.
    """
    for block in range((size + WIDTH - 1) // WIDTH):
        columns, total = jacobian[block], spread(0.0)
        for t in range(len(base)):
            total = fma(load(columns, t * WIDTH), base[t], total)
        store(gradient, block * WIDTH, total)
        for row in range(block * WIDTH, size, 2):  # Two rows at once keep both multipliers busy.
            own, first, second = jacobian[row // WIDTH, row % WIDTH :], spread(0.0), spread(0.0)
            for at in range(0, len(base) * WIDTH, WIDTH):
                values = load(columns, at)
                first, second = fma(values, own[at], first), fma(values, own[at + 1], second)
            store(normal[row], block * WIDTH, first)
            store(normal[row + 1], block * WIDTH, second)
    for row in range(WIDTH, size):
        for column in range(row // WIDTH * WIDTH):
            normal[column, row] = normal[row, column]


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
                best = least(greatest(move[i] - slope / normal[i, i], lower[k] - point[k]), upper[k] - point[k])
                gain -= (best - move[i]) * (2 * slope + normal[i, i] * (best - move[i]))
                move[i] = best
        promise += gain
        if gain <= 1e-4 * promise:
            break
    for i in range(states - 1, -1, -1):
        slope = gradient[i]
        for j in range(i + 1, size):
            slope += normal[i, j] * move[j]
        move[i] = -slope * normal[i, i]
    return promise
