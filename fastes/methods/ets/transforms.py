# SHIM
from fastes.methods.ets.box_cox import Transform as Transform
from fastes.methods.ets.box_cox import inverse_box_cox as restored  # noqa
