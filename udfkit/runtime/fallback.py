"""Tells the user what does not compile in a function: all of it at once."""

import warnings
from collections.abc import Sequence
from typing import Any

from udfkit.errors import CompileError, FallbackWarning
from udfkit.lower import Refusal
from udfkit.registry.inference import listed


def report(
    name: str, body: Any, refusals: Sequence[Refusal], is_partial: bool, strict: bool
) -> None:
    """Warn if there are refusals or, for a strict function, raise CompileError."""
    if not refusals:
        return
    problems = f" {refusals[0]}" if len(refusals) == 1 else f"\n{listed(refusals)}"
    if strict:
        raise CompileError(f"{name}() cannot be compiled:{problems}")
    if is_partial:
        these = "this line" if len(refusals) == 1 else "these lines"
        message = f"part of {name}() cannot be compiled:{problems}\nThe rows that reach {these} run"
    else:
        message = f"{name}() cannot be compiled:{problems}\nIt runs"
    _warn(f"{message} in CPython, which is slower. strict=True makes this an error.", body)


def _warn(message: str, body: Any) -> None:
    """At the function's own definition, so that Python shows it once however many plans use it."""
    code, scope = getattr(body, "__code__", None), getattr(body, "__globals__", {})
    filename, line = (code.co_filename, code.co_firstlineno) if code else ("<unknown>", 0)
    seen = scope.setdefault("__warningregistry__", {})
    warnings.warn_explicit(message, FallbackWarning, filename, line, scope.get("__name__"), seen)
