"""Ufuncs and operators: NumPy's own promotion picks the classes, then a kernel or a loop runs."""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from udfkit.lower import FLOAT, Effect, Refusal, macro, status
from udfkit.lower.calls import Calls
from udfkit.lower.overloads import special
from udfkit.lower.types import Value, constant, known, pack, unpack
from udfkit.lowlevel.integers import word
from udfkit.stdlib.floats import libm
from udfkit.stdlib.on_demand.numpy import loops
from udfkit.stdlib.on_demand.numpy.kernels import COMPARISONS, KERNELS
from udfkit.stdlib.on_demand.numpy.values import FORMS, IS_NUMPY_1, cast, plain, scalar

__udfkit_unchecked__ = True

OPERATORS: dict[Any, np.ufunc] = {
    operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply,
    operator.truediv: np.divide, operator.floordiv: np.floor_divide, operator.mod: np.remainder,
    operator.pow: np.power, pow: np.power, divmod: np.divmod,
    operator.and_: np.bitwise_and, operator.or_: np.bitwise_or, operator.xor: np.bitwise_xor,
    operator.lshift: np.left_shift, operator.rshift: np.right_shift,
    operator.neg: np.negative, operator.pos: np.positive, operator.invert: np.invert,
    abs: np.absolute, **COMPARISONS,
}  # fmt: skip
DEFAULTS: dict[type, type] = {bool: np.bool_, int: np.int64, float: np.float64}
"""What Python's numbers are to NumPy, when nothing beside them says otherwise."""


def check_error_state() -> None:
    """Compiled code does not look at the floating-point flags, and so cannot act on them."""
    for event, action in np.geterr().items():
        if action not in ("ignore", "warn"):
            raise Refusal(f"NumPy's error state has {event}={action!r}")


def resolve(ufunc: np.ufunc, given: Sequence[type]) -> tuple[type, ...] | None:
    """The classes of a loop's operands and results, or None if NumPy has no loop.

    Python's int and float are weak: they take the class of what is beside them.
    """
    check_error_state()
    is_weak = not IS_NUMPY_1 and not all(cls in DEFAULTS for cls in given)
    if IS_NUMPY_1 and len(set(given)) > 1 and {*given} - {*DEFAULTS, *DEFAULTS.values()}:
        raise Refusal("NumPy 1 promotes numbers of different sizes by their values")
    dtypes = [x if is_weak and x in (int, float) else np.dtype(DEFAULTS.get(x, x)) for x in given]
    try:
        found = ufunc.resolve_dtypes((*dtypes, *[None] * ufunc.nout))
    except TypeError:
        return None
    return tuple(dtype.type for dtype in found)


def _operand(value: Any, cls: Any) -> Any:
    """To NumPy, a Python int that is past 64 bits may be an object."""
    return cast(word(value) if type(value) is int and cls is not np.uint64 else value, cls)


def _exact_operand(value: Any, cls: Any) -> Any:
    """Integers are compared as they are, whatever their sizes."""
    return word(value) if type(value) is int else plain(value)


@macro
def _single_power(code: Calls, base: Value, exponent: Value) -> Value:
    code.globals["powf"] = "declare float @powf(float, float) nounwind nobuiltin"
    x, y = (
        code.emit(f"fptrunc double {code.operand(v, FLOAT)} to float") for v in (base, exponent)
    )
    power = code.emit(f"call float @powf(float {x}, float {y})", Effect.COSTLY)
    return Value(FLOAT, (code.emit(f"fpext float {power} to double"),))


def _double_power(base: float, exponent: float) -> float:
    return libm("pow", base, exponent)


_SCALAR_POWERS: dict[type, Any] = {np.float32: _single_power, np.float64: _double_power}
"""`**` is the C library's, unless neither operand has the result's class. `np.power` may not be."""


def apply(code: Calls, ufunc: np.ufunc, operands: Sequence[Value], is_operator: bool) -> Value:
    given = [operand.type.python for operand in operands]
    if not (classes := resolve(ufunc, given)):
        raise code.fail(status.DECLINED)
    is_exact = ufunc in COMPARISONS.values() and all(issubclass(x, np.integer) for x in classes[:2])
    enter = _exact_operand if is_exact else _operand
    numbers = [code.invoke(enter, x, constant(cls)) for x, cls in zip(operands, classes)]
    kernel = KERNELS.get((ufunc, np.dtype(classes[0]).char))
    if ufunc is np.power and is_operator and classes[0] in given and given[0] is not np.bool_:
        kernel = _SCALAR_POWERS.get(classes[0], kernel)
    if kernel:
        found = code.invoke(kernel, *numbers)
    else:
        found = code.invoke(loops.run_once, constant(ufunc), constant(classes), *numbers)
    pairs = zip(classes[ufunc.nin :], unpack(found) or [found])
    results = [code.invoke(scalar, constant(cls), number) for cls, number in pairs]
    return pack(results) if ufunc.nout > 1 else results[0]


def _is_number(value: Value) -> bool:
    return value.type.python in FORMS or value.type.python in DEFAULTS


@special(np.ufunc.__call__, fold=False)
def _call(code: Calls, callee: Value, *args: Value, **named: Value) -> Value | None:
    ufunc = known(callee)
    if named or ufunc.signature or len(args) != ufunc.nin or not all(map(_is_number, args)):
        return None
    return apply(code, ufunc, args, is_operator=False)


def _operate(ufunc: np.ufunc, code: Calls, *args: Value) -> Value | None:
    if len(args) != ufunc.nin or not any(arg.type.python in FORMS for arg in args):
        return None
    if all(map(_is_number, args)):
        return apply(code, ufunc, args, is_operator=True)
    if ufunc is not np.multiply and any(
        issubclass(x.type.python, list | tuple | range) for x in args
    ):
        raise Refusal("one of NumPy's scalars meets a sequence, and makes an array of it")
    return None


for _target, _ufunc in OPERATORS.items():
    special(_target, first=True)(partial(_operate, _ufunc))
