"""Python's built-ins and standard library, as compiled code implements them.

Nothing here runs in CPython: `udfkit.lower` compiles it. CPython itself is each function's twin.
"""

import functools
import importlib
import pkgutil

from udfkit import lowlevel


@functools.cache
def load() -> None:
    """Register every implementation, those in `lowlevel` first."""
    for path, package in (lowlevel.__path__, lowlevel.__name__), (__path__, __name__):
        for module in pkgutil.walk_packages(path, f"{package}."):
            if not module.name.startswith(f"{__name__}.elementary."):  # It is seldom needed.
                importlib.import_module(module.name)
