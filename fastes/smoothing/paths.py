# SHIM
from fastes.smoothing.smoothers import TRACE as TRACE
from fastes.smoothing.smoothers import has_exact_variance as has_exact_variance
