"""NumPy's scalars: their constructors and methods, and what Python's built-ins make of them."""

import datetime
import decimal
import inspect
import math
import operator
from typing import Any

import numpy as np

from udfkit import native
from udfkit.lower import Refusal, Static, compile_time, decline, protocol, watch
from udfkit.lower.operators import SYMBOLS
from udfkit.lower.source import is_standard
from udfkit.stdlib.containers.hashing import STAND_INS
from udfkit.stdlib.on_demand.numpy.values import (
    FORMS,
    IS_NUMPY_1,
    class_named,
    converted,
    overload,
    plain,
)

__udfkit_unchecked__ = True

STAND_INS.update(dict.fromkeys(FORMS, lambda value: value.item()))

_SCALING = operator.mul, operator.truediv, operator.floordiv
_WANT_A_TRUE_INT = datetime.timedelta, decimal.Decimal, math.trunc
_FORMATS_AS_A_FLOAT = format(np.float32(0.1)) != str(np.float32(0.1))


def methods(name: str) -> set[Any]:
    """What the scalar classes have under a name. Most share theirs, but not in every release."""
    return {getattr(cls, name) for cls in FORMS if hasattr(cls, name)}


def _define_constructor(cls: Any) -> None:
    @overload(cls)
    def from_number(value: int | float | np.generic = 0, /) -> Any:
        return converted(value, cls)

    @overload(cls)
    def from_text(text: str, /) -> Any:
        if issubclass(cls, np.floating):
            return converted(float(text), cls)
        return converted(int(text) if issubclass(cls, np.integer) else bool(text), cls)


for _cls in FORMS:
    _define_constructor(_cls)


@overload(*methods("item"), *methods("tolist"))
def item(value: np.generic) -> Any:
    return plain(value)


@overload(*methods("astype"))
def as_type(value: np.generic, dtype: Static[Any]) -> Any:
    return converted(value, class_named(dtype))


@overload(*methods("real"), *methods("copy"))
def itself(value: np.generic) -> Any:
    return value


@overload(*methods("is_integer"))
def is_integer(value: np.number) -> bool:
    return float(value).is_integer()


def _define_conversion(convert: Any, accepted: Any) -> None:
    def conversion(value: Any, /) -> Any:
        return convert(plain(value))

    conversion.__annotations__["value"] = accepted
    overload(convert)(conversion)


for _convert in (bool, int, float):
    _define_conversion(_convert, np.generic)
_define_conversion(operator.index, np.integer)
_define_conversion(round, np.number)


@compile_time
def _seen_as(cls: type, target: Any) -> type | None:
    """The class of Python's that a scalar is to a function, if the function cannot tell them apart.

    One that is written in C sees a float64 as the float that it is, and an integer by its
    `__index__`. `math` sees any of them by its `__float__`.
    """
    if target in SYMBOLS or target in (pow, divmod):
        is_scale = target in _SCALING and issubclass(cls, float | np.integer)
        return (float if issubclass(cls, float) else int) if is_scale else None
    owner = getattr(target, "__objclass__", target)
    module = getattr(owner, "__module__", None) or type(getattr(owner, "__self__", 0)).__module__
    code = vars(target).values() if isinstance(target, type) else [target]
    if isinstance(target, str) or any(map(inspect.isfunction, code)) or not is_standard(module):
        return None
    if issubclass(cls, float):
        return float
    if owner in _WANT_A_TRUE_INT:
        return None
    if issubclass(cls, np.integer) and target not in (math.floor, math.ceil):
        return int
    return float if module == "math" else None


@overload(protocol.as_builtin)
def as_builtin(value: np.generic, target: Any) -> Any:
    seen_as = _seen_as(type(value), target)
    return value if seen_as is None else seen_as(plain(value))


@compile_time
def _affixes(cls: type) -> tuple[str, str]:
    """What `repr` puts around a scalar's text."""
    if watch(lambda: np.get_printoptions()["legacy"]):
        raise Refusal("NumPy is set to print as an older release did")
    if IS_NUMPY_1:
        return "", ""
    return ("np.", "_") if cls is np.bool_ else (repr(cls(0)).partition("(")[0] + "(", ")")


@overload(str)
def to_text(value: np.generic) -> str:
    _affixes(type(value))
    number = plain(value)
    if not isinstance(value, np.float32):
        return str(number)
    if 0 < abs(number) < 1e-4 or 1e6 <= abs(number) < math.inf:
        decline()  # Where the exponents begin depends on the release.
    return native.float32_text(number)


@overload(repr, ascii)
def represent(value: np.generic) -> str:
    before, after = _affixes(type(value))
    return f"{before}{value!s}{after}"


@overload(format)
def formatted(value: np.generic, spec: str = "") -> str:
    if isinstance(value, np.float32) and not _FORMATS_AS_A_FLOAT and not spec:
        return str(value)
    return format(plain(value), spec)
