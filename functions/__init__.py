"""The built-in functions. Each package here is a family, whose modules define them on import."""

from importlib import import_module
from pkgutil import iter_modules

_NAMESPACES = ["gandiva"]
"""These have registries of their own, which their users load."""


def _load(package: str) -> None:
    for module in iter_modules(import_module(package).__path__):
        if not module.ispkg:
            import_module(f"{package}.{module.name}")
        elif module.name not in _NAMESPACES:
            _load(f"{package}.{module.name}")


_load(__name__)
