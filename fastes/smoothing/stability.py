# SHIM
from fastes.smoothing.model import are_stable as are_stable
