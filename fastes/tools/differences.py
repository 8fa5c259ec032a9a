# SHIM
from fastes.tools.filters import difference as difference
from fastes.tools.filters import undifference as undifference
