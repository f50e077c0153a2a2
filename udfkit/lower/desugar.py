"""Syntax that is short for other syntax: comprehensions and `match`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from udfkit.lower import protocol

SUBJECT = ".subject"
_SELF_MATCHING = bool, bytes, float, int, list, str, tuple, dict, set


@functools.lru_cache(maxsize=4096)
def generator_of(
    node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp, shared: tuple[str, ...] = ()
) -> Any:
    """A comprehension as a generator function of its first iterable. `:=` may assign `shared`."""
    item = (
        ast.Tuple([node.key, node.value], ast.Load())
        if isinstance(node, ast.DictComp)
        else node.elt
    )
    body: ast.stmt = ast.Expr(ast.Yield(item))
    for at, clause in reversed(list(enumerate(node.generators))):
        for test in reversed(clause.ifs):
            body = ast.If(test, [body], [])
        body = ast.For(clause.target, clause.iter if at else _load(".0"), [body], [])
    function = ast.parse("def comprehension(_): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.args.args[0].arg, function.body = ".0", [ast.Nonlocal(list(shared)), body]
    return ast.fix_missing_locations(ast.copy_location(function, node))


@functools.lru_cache(maxsize=1024)
def true_items(node: ast.GeneratorExp | ast.ListComp) -> ast.GeneratorExp:
    """A comprehension of bools as one of just those that are true."""
    *outer, last = node.generators
    tests = [*last.ifs, _call(protocol.exact_bool, node.elt)]
    clauses = [*outer, ast.comprehension(last.target, last.iter, tests, 0)]
    made = ast.GeneratorExp(_constant(1), clauses)
    return ast.fix_missing_locations(ast.copy_location(made, node))


@functools.lru_cache(maxsize=1024)
def if_chain(node: ast.Match) -> list[ast.stmt]:
    """The cases of a `match` as `if` statements on the variable SUBJECT."""
    chain: list[ast.stmt] = []
    for case in reversed(node.cases):
        tests, captures = _match(case.pattern, _load(SUBJECT))
        test = _all([*tests, *captures, *filter(None, [case.guard])])
        chain = [ast.copy_location(ast.If(test, case.body, chain), case.pattern)]
    return [ast.fix_missing_locations(statement) for statement in chain]


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _constant(value: Any) -> ast.expr:
    return ast.Constant(value)


def _call(function: Any, *args: ast.expr) -> ast.expr:
    return ast.Call(_constant(function), list(args), [])


def _all(tests: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), [_constant(True), *tests])


def _capture(name: str | None, value: ast.expr) -> list[ast.expr]:
    """A test that assigns, and holds."""
    if not name:
        return []
    return [ast.Tuple([ast.NamedExpr(ast.Name(name, ast.Store()), value)], ast.Load())]


def positional_attribute(value: Any, cls: type, position: int) -> Any:
    """What the pattern `cls(...)` matches its positional argument against."""
    return value if cls in _SELF_MATCHING else getattr(value, cls.__match_args__[position])  # type: ignore[attr-defined]


def without_keys(mapping: Any, *keys: Any) -> dict[Any, Any]:
    """What `**rest` captures."""
    rest = dict(mapping.items())
    for key in keys:
        del rest[key]
    return rest


def _match(pattern: ast.pattern, subject: ast.expr) -> tuple[list[ast.expr], list[ast.expr]]:
    """A pattern's tests, and the captures that follow when all of them hold."""
    tests: list[ast.expr] = []
    captures: list[ast.expr] = []
    parts: list[tuple[ast.pattern, ast.expr]] = []
    match pattern:
        case ast.MatchValue(value):
            tests = [ast.Compare(subject, [ast.Eq()], [value])]
        case ast.MatchSingleton(value):
            tests = [ast.Compare(subject, [ast.Is()], [_constant(value)])]
        case ast.MatchAs(inner, name):
            parts, captures = [(inner, subject)] if inner else [], _capture(name, subject)
        case ast.MatchStar(name):
            captures = _capture(name, _call(list, subject))
        case ast.MatchOr(options):
            arms = (_match(option, subject) for option in options)
            tests = [ast.BoolOp(ast.Or(), [_all([*first, *then]) for first, then in arms])]
        case ast.MatchSequence(items):
            tests, parts = _sequence(items, subject)
        case ast.MatchClass(cls, items, names, named):
            tests = [_call(isinstance, subject, cls)]
            for at, item in enumerate(items):
                parts.append((item, _call(positional_attribute, subject, cls, _constant(at))))
            parts += [(p, ast.Attribute(subject, n, ast.Load())) for n, p in zip(names, named)]
        case ast.MatchMapping(keys, items, rest):
            tests = [_call(isinstance, subject, _constant(Mapping))]
            tests += [ast.Compare(key, [ast.In()], [subject]) for key in keys]
            parts = [(p, ast.Subscript(subject, key, ast.Load())) for key, p in zip(keys, items)]
            captures = _capture(rest, _call(without_keys, subject, *keys))
    for part, value in parts:
        more_tests, more_captures = _match(part, value)
        tests, captures = tests + more_tests, captures + more_captures
    return tests, captures


def _sequence(
    items: list[ast.pattern], subject: ast.expr
) -> tuple[list[ast.expr], list[tuple[ast.pattern, ast.expr]]]:
    count = len(items)
    star = next((at for at, item in enumerate(items) if isinstance(item, ast.MatchStar)), count)
    relation = ast.Eq() if star == count else ast.GtE()
    tests = [
        _call(isinstance, subject, _constant(Sequence)),
        ast.UnaryOp(ast.Not(), _call(isinstance, subject, _constant((str, bytes, bytearray)))),
        ast.Compare(_call(len, subject), [relation], [_constant(count - (star < count))]),
    ]
    indexes = [_constant(at if at < star else at - count) for at in range(count)]
    if star < count:
        indexes[star] = ast.Slice(_constant(star), _constant(star + 1 - count or None))
    return tests, [(p, ast.Subscript(subject, at, ast.Load())) for p, at in zip(items, indexes)]
