# SHIM
from fastes.smoothing.inner_loops import ABSOLUTE as ABSOLUTE
from fastes.smoothing.inner_loops import RELATIVE as RELATIVE
from fastes.smoothing.inner_loops import SQUARED as SQUARED
from fastes.smoothing.inner_loops import SYMMETRIC as SYMMETRIC
from fastes.smoothing.inner_loops import add_loss as add_loss
