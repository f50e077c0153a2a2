"""`np.where` and `np.select` among texts. Each gives an array of no dimensions."""

import operator
from typing import Any

import numpy as np

from udfkit.lower import Fields, decline, inside, refuse, represents
from udfkit.lower.overloads import special
from udfkit.lower.types import Record, Value, members
from udfkit.stdlib.on_demand.numpy.values import class_of, has_form, overload, strong

__udfkit_unchecked__ = True


@represents(np.ndarray)
class Label(Fields):
    """The compiled form of an array that holds one text, with room for `width` characters."""

    item: Any
    width: int


def _label(value: Any) -> Any:
    if has_form(value, Label):
        return inside(value)
    if isinstance(value, str) and not value.endswith("\0"):  # An array would drop that.
        return value, max(len(value), 1)
    return decline()


def _choose(condition: Any, x: Any, y: Any) -> Any:
    (yes, room), (no, other) = _label(x), _label(y)
    return Label(yes if condition else no, max(room, other))


def _is_label(value: Value) -> bool:
    return isinstance(value.type, Record) and value.type.shape == Label.shape


@special(np.where, fold=False)
def _where(code: Any, *args: Value) -> Any:
    texts = [any(x.python is str for x in members(y.type)) or _is_label(y) for y in args[1:]]
    return code.invoke(_where_one, *args) if texts == [True, True] else None


def _where_one(condition: Any, x: Any, y: Any) -> Any:
    if isinstance(test := strong(condition), np.ndarray):
        refuse("an array of texts is not compiled")
    return _choose(test, x, y)


@overload(np.select)
def select(condlist: list[Any], choicelist: list[Any], default: str) -> Any:
    tests, chosen = strong(condlist), Label(*_label(default))
    if class_of(tests) is not np.bool_ or len(tests) != len(choicelist):
        decline()
    for at in range(len(tests) - 1, -1, -1):
        chosen = _choose(tests[at], choicelist[at], chosen)
    return chosen


def _define(target: Any, function: Any) -> None:
    @special(target, fold=False, first=True)
    def method(code: Any, /, *args: Value) -> Any:
        if args and _is_label(args[0]):
            return code.invoke(function, args[0].fields[0], *args[1:])
        return None


def _is_equal(text: str, other: Any) -> Any:
    if not isinstance(other, str):
        refuse("an array that holds a text is compared with something else")
    return np.bool_(text == _label(other)[0])


for _target in str, format, np.ndarray.item, np.ndarray.tolist:
    _define(_target, format if _target is format else str)
_define(np.ndarray.ndim, lambda text: 0)
_define(operator.eq, _is_equal)
_define(operator.ne, lambda text, other: ~_is_equal(text, other))
