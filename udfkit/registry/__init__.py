"""The decorator, signatures, and lookup with implicit casts."""

import copyreg
from typing import Any

from udfkit.registry.definition import Nulls
from udfkit.registry.function import Function
from udfkit.registry.namespaces import DEFAULT, Registry, namespace

udf = DEFAULT.udf
lookup = DEFAULT.lookup
functions = DEFAULT.functions


def _reduce(function: Function[..., Any]) -> tuple[Any, ...]:
    from udfkit.registry import pickling  # It brings the front end with it.

    return pickling.reduce(pickling.same, function)


copyreg.pickle(Function, _reduce)

__all__ = ["Function", "Nulls", "Registry", "functions", "lookup", "namespace", "udf"]
