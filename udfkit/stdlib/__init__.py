"""Python's built-ins and standard library, as compiled code implements them.

Nothing here runs in CPython: `udfkit.lower` compiles it. CPython itself is each function's twin.
"""

import functools
import importlib
import pkgutil

from udfkit import lowlevel

_LATER = "elementary", "on_demand"


@functools.cache
def load() -> None:
    """Register every implementation, those in `lowlevel` first."""
    _load(lowlevel.__name__)
    _load(__name__)


def _load(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if not module.ispkg:
            importlib.import_module(f"{package}.{module.name}")
        elif module.name not in _LATER:
            _load(f"{package}.{module.name}")
