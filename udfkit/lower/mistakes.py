"""Operations that CPython is sure to reject, given only the classes of their operands.

They compile, to that error: a value that may be of many classes, as loaded JSON may, is seldom
of the wrong one.
"""

import copy
import operator
from collections.abc import Sequence
from typing import Any

from udfkit.lower.operators import METHODS
from udfkit.lower.types import Value

SAMPLES: dict[type, Any] = {
    type(x): x for x in (None, True, 1, 1.0, "1", b"1", [1, 1], {1: 1}, slice(1))
}
"""A value of each plain class."""
_BY_CLASS = {
    *METHODS,
    *(operator.iadd, operator.imul, operator.ior, operator.setitem, operator.delitem, reversed),
}


def is_type_error(target: Any, args: Sequence[Value]) -> bool:
    classes = [arg.type.python for arg in args]
    if target not in _BY_CLASS or not all(cls in SAMPLES for cls in classes):
        return False
    if target is operator.mod and classes[0] in (str, bytes):  # That depends on the template.
        return False
    try:
        target(*(copy.copy(SAMPLES[cls]) for cls in classes))
    except Exception as error:
        return type(error) is TypeError
    return False
