"""Loads the extension module that keeps shadows and filters calls. `_accelerator.pyi` describes it.

It comes with the `embee` program, and not with these sources. Without it every dump is whole.
"""

import importlib.machinery
import sys
from typing import Any

_INTERFACE = 2
# Builds without the global lock, and those that trace references, have a larger one.
_HEAD_SIZE = 16

loaded: Any = None
"""The module, once `load` has succeeded."""


def load(path: str | None) -> bool:
    """Loads the library at a path, unless one is loaded. False if this interpreter cannot use it."""
    global loaded
    fits = sys.implementation.name == "cpython" and object.__basicsize__ == _HEAD_SIZE
    if loaded is None and path and fits:
        name = f"{__package__}._accelerator"
        loader = importlib.machinery.ExtensionFileLoader(name, path)
        try:
            module = loader.create_module(importlib.machinery.ModuleSpec(name, loader, origin=path))
        except (ImportError, RuntimeError):
            return False
        loaded = module if module.INTERFACE == _INTERFACE else None
    return loaded is not None
