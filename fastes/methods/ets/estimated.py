# SHIM
from fastes.methods.ets.fitted_ets import FittedETS as Estimated  # noqa
