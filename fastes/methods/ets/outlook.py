# SHIM
from fastes.methods.ets.selection import RunawayCheck as Outlook  # noqa
