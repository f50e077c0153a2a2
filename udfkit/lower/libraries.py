"""Loads a library's compiled forms when the front end first meets one of its objects.

They are in `udfkit.stdlib.on_demand`, under the library's own name. A function that never names a
library does not pay for importing it.
"""

import functools
import importlib.util
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from udfkit.lower.source import is_library, package_of
from udfkit.system import import_whole

AS_WRITTEN = "colorsys", "dateutil.easter", "html", "shlex", "textwrap"
"""Modules of plain Python, compiled from their own source as a user's helpers are."""

_NAMED = type, FunctionType, BuiltinFunctionType
_met: set[str | None] = set()


def meet(value: Any) -> None:
    """Make sure that the forms for `value`, and for all else in its library, are registered."""
    if isinstance(value, ModuleType):
        name = value.__name__
    else:
        name = (value if isinstance(value, _NAMED) else type(value)).__module__
    if name not in _met and is_library(name):
        _load(package_of(name).lstrip("_"))
        _met.add(name)


@functools.cache
def _load(package: str) -> None:
    name = f"udfkit.stdlib.on_demand.{package}"
    if package.isidentifier() and importlib.util.find_spec(name):
        import_whole(name)
