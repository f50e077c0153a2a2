"""Tells whether a syntax tree is the source of a code object, by compiling it again."""

from __future__ import annotations
import __future__

import ast
import copy
import inspect
import linecache
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import pairwise
from types import CodeType
from typing import Any

Definition = ast.FunctionDef | ast.Lambda

_KINDS = (
    inspect.CO_VARARGS
    | inspect.CO_VARKEYWORDS
    | inspect.CO_GENERATOR
    | inspect.CO_COROUTINE
    | inspect.CO_ASYNC_GENERATOR
)
"""The flags that say what code does, and not where it was written."""


def nested(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of each function inside it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from nested(inner)


def class_around(code: CodeType) -> str | None:
    """The name of the innermost class in which a function was written."""
    pairs = pairwise(code.co_qualname.split("."))
    names = [name for name, then in pairs if name.isidentifier() and then != "<locals>"]
    return names[-1] if names else None


def compiles_to(node: Definition, code: CodeType, imported: Iterable[str]) -> bool:
    """Whether `node` gives the very instructions and constants of `code`.

    `imported` are the names that its module imports, whose methods CPython calls in another way.
    """
    module = _in_context(node, code, imported)
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        with warnings.catch_warnings(action="ignore"):
            if any("@pytest_ar" in inner.co_names for inner in nested(code)):
                module = _as_pytest_has_it(module, code.co_filename)
            twin = compile(module, "", "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    for _ in range(3 if class_around(code) else 2):
        twin = [inner for inner in twin.co_consts if isinstance(inner, CodeType)][-1]
    return _meaning(twin) == _meaning(code)


def _in_context(node: Definition, code: CodeType, imported: Iterable[str]) -> ast.Module:
    """A module in which `node` has the closure and the class that `code` has, and is last."""
    lines = [f"import {name}" for name in imported]
    if cls := class_around(code):
        lines.append(f"class {cls}:")
    is_global = isinstance(node, ast.FunctionDef) and node.name not in code.co_freevars
    first = f"global {code.co_name}" if is_global else "pass"
    lines.append(f"{' ' * bool(cls)}def around({', '.join(code.co_freevars)}): {first}")
    module = ast.parse("\n".join(lines))
    last: Any = module.body[-1]
    statement = copy.copy(node) if isinstance(node, ast.FunctionDef) else ast.Return(node)
    vars(statement).update(type_params=[])  # They are in the closure.
    (last.body[0] if cls else last).body.append(ast.copy_location(statement, node))
    return module


def _as_pytest_has_it(module: ast.Module, filename: str) -> ast.Module:
    """With each `assert` rewritten to explain itself."""
    if rewrite := sys.modules.get("_pytest.assertion.rewrite"):
        hooks = (x for x in sys.meta_path if isinstance(x, rewrite.AssertionRewritingHook))
        text = "".join(linecache.getlines(filename)).encode()
        config = next((hook.config for hook in hooks), None)
        rewrite.rewrite_asserts(module := copy.deepcopy(module), text, None, config)
    return module


def _meaning(value: Any) -> object:
    """Equal only for code that does the same, wherever its lines are."""
    if isinstance(value, CodeType):
        counts = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount
        names = value.co_names, value.co_varnames, value.co_cellvars, value.co_freevars
        steps = value.co_code, value.co_exceptiontable, value.co_flags & _KINDS
        return counts, names, steps, _meaning(value.co_consts)
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_meaning, value))
    return type(value), value if isinstance(value, int | str | bytes) else repr(value)
