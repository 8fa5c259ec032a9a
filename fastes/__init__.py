"""Fast exponential smoothing: parameter sweeps, bulk forecasts and automatic ETS.

Start at `forecast` and `grid_search`. The examples in docstrings assume `fastes`, numpy as `np` and pandas as `pd`.

Names load on first use, so that `fastes --help` does not wait for pandas and numba. `__init__.pyi` lists them.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("sktime")  # A star import would hide the library of that name.
