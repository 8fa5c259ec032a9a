"""`Forecaster`, for sktime's pipelines, tuners and evaluations. It loads, with sktime, on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
