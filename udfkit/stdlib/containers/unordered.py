"""Going through a set where the order, which cannot be CPython's, is sure not to show."""

import ast
from collections.abc import Iterator
from datetime import date
from types import GeneratorType
from typing import Any

from udfkit.lower import compile_time, decline, macro, refuse
from udfkit.lower.types import NONE, Record, Type, Value, constant, members, record
from udfkit.stdlib.containers.tables import keys_of

__udfkit_unchecked__ = True

MUTATORS = frozenset(
    name
    for mutable, frozen in ((list, tuple), (set, frozenset), (dict, type(type.__dict__)))
    for name in vars(mutable).keys() - vars(frozen).keys() - {"copy"}
)
_ITERABLE = ".0"
"""The variable in which a comprehension holds what it goes through."""


def sealed(keys: Any) -> Iterator[Any]:
    """A set's iterator, which only `in_any_order` can open."""
    refuse("the order of a set's members could show: go through sorted(...) of it")
    yield from keys


def _is_local_set(value: Value) -> bool:
    return isinstance(value.type, Record) and value.type.python in (set, frozenset)


def _only_reads(generator: Value, builtins: Any) -> bool:
    """Whether a comprehension can change nothing: it has no list to change, or calls no helper."""
    kind: Any = generator.type
    nodes = list(ast.walk(kind.shape.payload.node))
    if any(isinstance(node, ast.Attribute) and node.attr in MUTATORS for node in nodes):
        return False
    calls = (node.func for node in nodes if isinstance(node, ast.Call))
    calls_helper = any(isinstance(name, ast.Name) and name.id not in builtins for name in calls)
    held = (item for name, item in zip(kind.shape.names, kind.items) if name != _ITERABLE)
    return not (calls_helper and any(item.has_list for item in held))


def _opened(code: Any, items: Value) -> Value | None:
    if _is_local_set(items):
        return code.invoke(keys_of, items)
    kind = items.type
    if not (isinstance(kind, Record) and kind.python is GeneratorType):
        return None
    if kind.shape.payload.function is sealed:
        return items.fields[0]
    if _ITERABLE in kind.shape.names:
        fields, at = items.fields, kind.shape.names.index(_ITERABLE)
        if _only_reads(items, __builtins__) and (inner := _opened(code, fields[at])):
            return record(kind.shape, [*fields[:at], inner, *fields[at + 1 :]])
    return None


def _declining(items: Any) -> Iterator[Any]:
    """Which item fails first depends on the order."""
    try:
        yield from items
    except Exception:
        decline()


@macro
def is_unordered(code: Any, items: Value) -> Value:
    """Whether the items come from a set that the row has made."""
    return constant(_opened(code, items) is not None)


@macro
def in_any_order(code: Any, items: Value) -> Value:
    """An iterable's items, for a caller whose result does not depend on their order."""
    opened = _opened(code, items)
    return items if opened is None else code.invoke(_declining, opened)


@compile_time
def has_no_twins(kind: Type) -> bool:
    """Whether equal values of a type cannot be told apart, unlike 1 and 1.0, or 0.0 and -0.0."""
    kinds = [member for member in members(kind) if member != NONE]
    if len(kinds) == 1 and kinds[0].python is tuple:
        return all(map(has_no_twins, kinds[0].children))
    return len(kinds) < 2 and all(x.python in (bool, int, str, bytes, date) for x in kinds)
