# SHIM
from fastes.methods.ets.fitted_ets import find_outgrown as outgrown  # noqa
from fastes.methods.ets.fitted_ets import update_models as updated  # noqa
