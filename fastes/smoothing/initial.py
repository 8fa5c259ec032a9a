# SHIM
from fastes.smoothing.initial_states import Initialisation as Initial  # noqa
from fastes.smoothing.initial_states import as_initialisation as as_initial  # noqa
