# SHIM
from fastes.tools.filters import decompose as decompose
