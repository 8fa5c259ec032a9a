# SHIM
from fastes.smoothing.decomposition import has_two_seasons as holds_season  # noqa
from fastes.smoothing.decomposition import seasonal_minimum as length_needed  # noqa
from fastes.smoothing.decomposition import usable_period as usable_period
