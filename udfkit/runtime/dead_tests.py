"""Warns of a body that tests for pandas's missing values in a way that can never be true."""

from __future__ import annotations

import ast
import functools
import warnings
from collections.abc import Collection, Iterator
from types import FunctionType
from typing import Any, NamedTuple

from udfkit.expr import bound
from udfkit.stored import family

_FINDS_NAN = {"isnan", "isfinite"}
_FINDS_EITHER = {"isna", "isnull", "notna", "notnull"}
_MARKERS = {"nan", "NaN", "NaT", "NA"}
_DEEPEST_HELPER = 3


class Test(NamedTuple):
    text: str
    finds_none: bool
    function: FunctionType
    line: int


def warn(query: bound.Query, with_missing: Collection[str]) -> None:
    """`with_missing` names the columns from pandas in which some values are missing."""
    calls = (node for node in bound.walk(query.roots) if isinstance(node, bound.Call))
    for call in calls:
        function = call.function
        for arg, parameter in zip(call.args, function.parameters):
            if getattr(arg, "name", None) not in with_missing or function.builtin or function.batch:
                continue
            tests, name = _tests_of(function.body, parameter.name), parameter.name
            if family(parameter.type) in ("integer", "float"):  # NaN's class is any number's.
                tests = [test for test in tests if not test.text.startswith("isinstance(")]
            if not tests or (parameter.optional and any(test.finds_none for test in tests)):
                continue
            if parameter.optional:
                problem, advice = "reaches it as None, never as NaN", "Test"
            else:
                problem = "gives null without a call"
                advice = f"To handle it, add `| None` to the annotation of {name}, and test"
            text, _, where, line = tests[0]
            message = (
                f"{function.name}() tests `{text}`, but what pandas counts as missing, NaN too, "
                f"{problem}. {advice} `{name} is None`."
            )
            scope, filename = where.__globals__, where.__code__.co_filename
            seen = scope.setdefault("__warningregistry__", {})
            warnings.warn_explicit(message, UserWarning, filename, line, scope["__name__"], seen)


@functools.lru_cache(maxsize=256)
def _tests_of(function: Any, parameter: str | int, depth: int = 0) -> list[Test]:
    """Those of a parameter, by name or place, as it came in: here, or in a helper that gets it."""
    from udfkit.lower import Refusal, source

    function = getattr(function, "__wrapped__", function)
    if not isinstance(function, FunctionType) or source.is_fixed(function.__module__):
        return []
    try:
        tree = source.definition(function)
    except Refusal:
        return []
    if isinstance(parameter, int):
        plain = function.__code__.co_varnames[: function.__code__.co_argcount]
        parameter = plain[parameter] if parameter < len(plain) else ""
    nodes = list(ast.walk(tree))
    stores = (n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    last = min((store.lineno for store in stores if store.id == parameter), default=None)
    loops = (node for node in nodes if isinstance(node, ast.For | ast.comprehension))
    names = {parameter, *(ast.unparse(x.target) for x in loops if _lists(x.iter, {parameter}))}
    return [
        test
        for node in nodes
        if isinstance(node, ast.Compare | ast.Call) and (last is None or node.lineno <= last)
        for test in _tests_in(node, function, names, depth)
    ]


def _tests_in(
    node: ast.Compare | ast.Call, function: FunctionType, names: set[str], depth: int
) -> Iterator[Test]:
    def test(finds_none: bool) -> Test:
        return Test(ast.unparse(node), finds_none, function, node.lineno)

    match node:
        case ast.Compare(ast.Constant(None), [_], [right]) if _lists(right, names):
            yield test(True)
        case ast.Compare(left, [_], [right]) if _is(left, names):
            others = set(map(ast.unparse, getattr(right, "elts", [right])))
            if "None" in others:
                yield test(True)
            elif ast.unparse(left) in others or {x.rpartition(".")[2] for x in others} & _MARKERS:
                yield test(False)
        case ast.Compare(ast.Call(ast.Name("str"), [arg]), [_], [ast.Constant("nan" | "NaT")]):
            if _is(arg, names):
                yield test(False)
        case ast.Call(ast.Name("isinstance"), [arg, ast.Name("str" | "list" | "float" as cls)]):
            if _is(arg, names):
                yield test(cls != "float")
        case ast.Call(ast.Name(called) | ast.Attribute(_, called), args):
            for at in (at for at, arg in enumerate(args) if _is(arg, names)):
                if called in _FINDS_NAN | _FINDS_EITHER:
                    yield test(called in _FINDS_EITHER)
                elif isinstance(node.func, ast.Name) and depth < _DEEPEST_HELPER:
                    helper = function.__globals__.get(called)
                    yield from _tests_of(helper, at, depth + 1) if callable(helper) else ()


def _is(node: ast.AST, names: set[str]) -> bool:
    """Whether a node is one of these variables, or `float` of one."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("float"), [ast.Name(name)]):
            return name in names
    return False


def _lists(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Tuple | ast.List) and any(_is(x, names) for x in node.elts)
