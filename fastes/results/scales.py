# SHIM
from fastes.results.metrics import naive_lags, naive_scales  # noqa: F401
