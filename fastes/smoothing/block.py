# SHIM
from fastes.smoothing.inner_loops import ALPHAS as ALPHAS  # noqa
from fastes.smoothing.inner_loops import BETAS as BETAS
from fastes.smoothing.inner_loops import GAMMAS as GAMMAS
from fastes.smoothing.inner_loops import LEVELS as LEVELS
from fastes.smoothing.inner_loops import LEVEL_GAINS as LEVEL_GAINS
from fastes.smoothing.inner_loops import LOSS as LOSS
from fastes.smoothing.inner_loops import PHIS as PHIS
from fastes.smoothing.inner_loops import SEASONS as SEASONS
from fastes.smoothing.inner_loops import TRENDS as TRENDS
from fastes.smoothing.inner_loops import TREND_GAINS as TREND_GAINS
from fastes.smoothing.inner_loops import block_size as block_size
from fastes.smoothing.inner_loops import next_season as next_season
from fastes.smoothing.inner_loops import seasons_end as seasons_end
