"""The memory of a block: WIDTH models side by side, with a vector of lanes for each of their numbers.

    | ALPHAS | BETAS | GAMMAS | PHIS | LEVEL_GAINS | TREND_GAINS | LOSS | LEVELS | TRENDS | SEASONS ... | tail ... |
     `---- state-space parameters --' `-- alpha and beta, as ---'        `------------- state ---------'
                                          the loops use them                          a vector to each phase

Each name is the place of its vector's first lane. The tail starts at `seasons_end(period)` and has a vector to each
step: the multiple of the trend that a forecast adds by then, or that step's one-step error.
"""

from fastes.jit.compiling import everywhere, inlined
from fastes.jit.lanes import WIDTH
from fastes.smoothing.recursion import LEVEL, SEASON, TREND

ALPHAS, BETAS, GAMMAS, PHIS, LEVEL_GAINS, TREND_GAINS, LOSS, LEVELS, TRENDS, SEASONS = range(0, 10 * WIDTH, WIDTH)

# A state is copied into a block as one run, from LEVELS on.
assert tuple(LEVELS + slot * WIDTH for slot in (LEVEL, TREND, SEASON)) == (LEVELS, TRENDS, SEASONS)


def block_size(period: int, steps: int) -> int:
    """The vectors in a block whose tail has this many steps."""
    return seasons_end(period) // WIDTH + steps


@everywhere
def seasons_end(period: int) -> int:
    return SEASONS + period * WIDTH


@inlined
def next_season(at: int, end: int) -> int:
    return at + WIDTH if at + WIDTH != end else SEASONS
