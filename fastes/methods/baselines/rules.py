# SHIM
from fastes.methods.baseline_methods import LagModel as Rule  # noqa
from fastes.methods.baseline_methods import LagModels as Rules  # noqa
from fastes.methods.baseline_methods import summarise_series as summary  # noqa
