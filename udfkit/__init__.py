"""Plain Python functions and SQL expressions, fused into native loops over Apache Arrow."""

from importlib import import_module
from typing import TYPE_CHECKING

from udfkit import native, registry
from udfkit import rowwise as _rowwise  # noqa: F401  (It takes the calls on columns.)
from udfkit.adapters import register
from udfkit.errors import (
    BindError,
    CompileError,
    Error,
    EvaluationError,
    FallbackWarning,
    InputError,
    LimitError,
    ParseError,
)
from udfkit.registry import Function, Nulls, udf
from udfkit.system import collector_paused as _collector_paused

if TYPE_CHECKING:
    from udfkit.expr.builder import Expression, col, fn, lit, when
    from udfkit.expr.sql import parse_type
    from udfkit.rowwise.entry import apply, explain
    from udfkit.runtime.plan import Plan, compile, evaluate
    from udfkit.runtime.projector import Filter, Projector
    from udfkit.runtime.selection import SelectionVector
    from udfkit.verification import verify

_ON_USE = {
    **dict.fromkeys(["Expression", "col", "fn", "lit", "when"], "udfkit.expr.builder"),
    "parse_type": "udfkit.expr.sql",
    **dict.fromkeys(["Plan", "compile", "evaluate"], "udfkit.runtime.plan"),
    **dict.fromkeys(["Filter", "Projector"], "udfkit.runtime.projector"),
    **dict.fromkeys(["apply", "explain", "__pandas_udf__"], "udfkit.rowwise.entry"),
    "SelectionVector": "udfkit.runtime.selection",
    "verify": "udfkit.verification",
}
"""A module that only defines functions, or applies them to a few rows, needs none of the rest."""

__all__ = [
    "BindError",
    "CompileError",
    "Error",
    "EvaluationError",
    "Expression",
    "FallbackWarning",
    "Filter",
    "Function",
    "InputError",
    "LimitError",
    "Nulls",
    "ParseError",
    "Plan",
    "Projector",
    "SelectionVector",
    "apply",
    "col",
    "compile",
    "evaluate",
    "explain",
    "fn",
    "lit",
    "native",
    "parse_type",
    "register",
    "registry",
    "udf",
    "verify",
    "when",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_USE:
            raise AttributeError(f"module 'udfkit' has no attribute {name!r}")
        with _collector_paused():
            return globals().setdefault(name, getattr(import_module(_ON_USE[name]), name))
