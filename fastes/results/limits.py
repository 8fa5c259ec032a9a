# SHIM
from fastes.results.postprocessing import Limits  # noqa: F401
