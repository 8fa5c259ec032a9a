"""What users look at. It loads on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["formats", "plots"])
