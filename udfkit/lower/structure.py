"""Built-ins whose answer is in the types: tuples, identity, and class tests."""

from __future__ import annotations

import enum
import operator

from udfkit.lower.convert import holds
from udfkit.lower.errors import Retry
from udfkit.lower.expressions import Expressions
from udfkit.lower.flow import Label
from udfkit.lower.lattice import lift
from udfkit.lower.overloads import foldable, special
from udfkit.lower.types import (
    BOOL,
    FLOAT,
    NONE,
    Const,
    Record,
    Union,
    Value,
    constant,
    is_missing,
    known,
    pack,
    unpack,
)

foldable(operator.contains, issubclass, callable)


@special(isinstance)
def _is_instance(code: Expressions, value: Value, classes: Value) -> Value | None:
    if not isinstance(classes.type, Const):
        return None
    return holds(code, value, lambda kind: issubclass(kind.python, known(classes)))


@special(type)
def _type(code: Expressions, value: Value) -> Value:
    return code.split(value, lambda member: constant(member.type.python))


@special(operator.is_)
def _is(code: Expressions, a: Value, b: Value) -> Value | None:
    if not isinstance(b.type, Const):
        a, b = b, a
    if not isinstance(wanted := b.type, Const):
        return None
    if wanted.python is bool and not isinstance(a.type, Union):
        return code.invoke(operator.eq, a, b) if lift(a.type) is BOOL else constant(False)
    if wanted.python is float and is_missing(wanted):
        return code.split(a, lambda member: _is_nan_object(code, member, wanted))
    if lift(wanted) != wanted:
        return None  # Whether equal numbers or strings are one object is CPython's secret.
    return holds(code, a, lambda kind: kind == wanted)


def _is_nan_object(code: Expressions, value: Value, nan: Const) -> Value:
    """`value is np.nan`. Which object a NaN in a register is, only CPython knows."""
    if value.type is FLOAT:
        code.decline_when(code.invoke(operator.ne, value, value))
    return constant(value.type == nan)


def _is_singleton(value: Value) -> bool:
    return isinstance(value.type, Const) and (
        value.type == NONE or (isinstance(known(value), enum.Enum) and _eq_is_identity(value))
    )


def _eq_is_identity(value: Value) -> bool:
    return value.type.python.__eq__ is object.__eq__


@special(operator.eq)
def _equals_singleton(code: Expressions, a: Value, b: Value) -> Value | None:
    if _is_singleton(a):
        a, b = b, a
    return holds(code, a, lambda kind: kind == b.type) if _is_singleton(b) else None


@special(operator.ne)
def _differs_from_singleton(code: Expressions, a: Value, b: Value) -> Value | None:
    equal = _equals_singleton(code, a, b)
    return equal and code.invoke(operator.not_, equal)


@special(bool)
def _truth(code: Expressions, value: Value) -> Value | None:
    if isinstance(value.type, Union):
        return None
    if (items := unpack(value)) is not None and not hasattr(value.type.python, "__bool__"):
        return constant(bool(items))
    has_own = any(hasattr(value.type.python, name) for name in ("__bool__", "__len__"))
    return None if has_own else constant(True)


@special(len)
def _length(code: Expressions, value: Value) -> Value | None:
    items = unpack(value)
    return None if items is None else constant(len(items))


@special(operator.getitem)
def _item(code: Expressions, value: Value, index: Value) -> Value | None:
    items = unpack(value)
    if items is None or not isinstance(index.type, Const):
        return None
    try:
        found = items[known(index)]
    except (IndexError, TypeError) as error:
        raise code.fail(type(error)) from None
    return pack(found) if isinstance(known(index), slice) else found


@special(operator.add)
def _concatenate(code: Expressions, a: Value, b: Value) -> Value | None:
    first, second = unpack(a), unpack(b)
    return None if first is None or second is None else pack(first + second)


@special(tuple)
def _tuple(code: Expressions, items: Value) -> Value | None:
    """A tuple with a type for each item, if the loop over `items` unrolls."""
    key, depth = (code.site, tuple), code.open_loops
    if key in code.guesses.flags or isinstance(items.type, Union):
        return None
    collected = key, "items"

    def give_up() -> Retry:
        code.guesses.flags.add(key)
        return Retry()

    def consume(item: Value, again: Label) -> None:
        so_far = unpack(code.variables[collected])
        if so_far is None or code.open_loops > depth:
            raise give_up()
        code.variables[collected] = pack([*so_far, item])

    code.variables[collected] = pack([])
    code.resume(code.iterate(key, items, [], consume))
    result = code.variables.pop(collected)
    if not isinstance(result.type, Record | Const):
        raise give_up()
    return result
