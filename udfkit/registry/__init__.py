"""The decorator, signatures, and lookup with implicit casts."""

from udfkit.registry.definition import Nulls
from udfkit.registry.function import Function
from udfkit.registry.namespaces import DEFAULT, Registry, namespace

udf = DEFAULT.udf
lookup = DEFAULT.lookup
functions = DEFAULT.functions

__all__ = ["Function", "Nulls", "Registry", "functions", "lookup", "namespace", "udf"]
