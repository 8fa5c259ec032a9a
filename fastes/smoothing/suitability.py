# SHIM
from fastes.smoothing.model_checks import fail_unsuitable_series as check_suits  # noqa
