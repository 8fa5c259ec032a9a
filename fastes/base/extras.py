"""Libraries that only some features need."""

import importlib
from types import ModuleType


def extra(module: str, name: str, feature: str) -> ModuleType:
    """Import an optional library, or say which of the package's extras brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0].replace("_", "-")
        raise ValueError(f"{feature} needs the extra fastes[{name}]. Add it with: pip install {library}") from error
