"""Finds the adapter of the library that an object comes from."""

import functools
from importlib import import_module
from types import ModuleType
from typing import Any

ADAPTERS: dict[str, str] = {}
"""From a library's package to the module that adapts it. `udfkit.adapters` fills this."""


@functools.lru_cache(maxsize=256)
def _adapter_of_class(cls: type) -> ModuleType | None:
    packages = (str(base.__module__).partition(".")[0] for base in cls.__mro__)
    return next((import_module(ADAPTERS[name]) for name in packages if name in ADAPTERS), None)


def adapter_of(value: Any) -> Any:
    """The adapter of the library that `value` comes from, imported now if need be; or None."""
    cls: Any = type(value)
    return _adapter_of_class(cls)
