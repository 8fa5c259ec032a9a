# SHIM
from fastes.tools.filters import moving_average as moving_average
