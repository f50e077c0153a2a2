"""Ufuncs and operators: NumPy's own promotion picks the classes, then a kernel or a loop runs."""

import operator
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from udfkit.lower import FLOAT, Effect, Refusal, decline, inside, macro, refuse, status
from udfkit.lower.calls import Calls
from udfkit.lower.overloads import special
from udfkit.lower.types import (
    Const,
    Union,
    Value,
    constant,
    is_missing,
    known,
    members,
    pack,
    unpack,
)
from udfkit.lowlevel.integers import word
from udfkit.stdlib.floats import libm
from udfkit.stdlib.on_demand.numpy import loops
from udfkit.stdlib.on_demand.numpy.error_state import check_error_state
from udfkit.stdlib.on_demand.numpy.kernels import CLIP, COMPARISONS, KERNELS
from udfkit.stdlib.on_demand.numpy.values import (
    DEFAULTS,
    FORMS,
    IS_NUMPY_1,
    Array,
    as_class,
    cast,
    class_of,
    plain,
    scalar,
    strong,
    tabulate,
)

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
_SEQUENCES = list, tuple, range


def resolve(ufunc: Any, given: Sequence[type]) -> tuple[type, ...] | None:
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


def operand(value: Any, cls: Any) -> Any:
    """A number, cast for a loop. To NumPy, a Python int that is past 64 bits may be an object."""
    return cast(word(value) if type(value) is int and cls is not np.uint64 else value, cls)


def _exact_operand(value: Any, cls: Any) -> Any:
    """Integers are compared as they are, whatever their sizes."""
    return word(value) if type(value) is int else plain(value)


@macro
def _single_power(code: Calls, *args: Value) -> Value:
    code.globals["powf"] = "declare float @powf(float, float) nounwind nobuiltin"
    x, y = (code.emit(f"fptrunc double {code.operand(arg, FLOAT)} to float") for arg in args)
    power = code.emit(f"call float @powf(float {x}, float {y})", Effect.COSTLY)
    return Value(FLOAT, (code.emit(f"fpext float {power} to double"),))


def _double_power(base: float, exponent: float) -> float:
    return libm("pow", base, exponent)


_SCALAR_POWERS: dict[type, Any] = {np.float32: _single_power, np.float64: _double_power}
"""`**` is the C library's, unless neither operand has the result's class. `np.power` may not be."""


def _on_scalars(
    code: Calls, ufunc: Any, classes: tuple[type, ...], args: Sequence[Value], is_operator: bool
) -> Value:
    is_exact = ufunc in COMPARISONS.values() and all(issubclass(x, np.integer) for x in classes[:2])
    enter = _exact_operand if is_exact else operand
    numbers = [code.invoke(enter, arg, constant(cls)) for arg, cls in zip(args, classes)]
    kernel = KERNELS.get((ufunc, np.dtype(classes[0]).char))
    given = [arg.type.python for arg in args]
    if ufunc is np.power and is_operator and classes[0] in given and given[0] is not np.bool_:
        kernel = _SCALAR_POWERS.get(classes[0], kernel)
    if kernel:
        found = code.invoke(kernel, *numbers)
    else:
        found = code.invoke(loops.on_numbers, constant(ufunc), constant(classes), *numbers)
    pairs = zip(classes[ufunc.nin :], unpack(found) or [found])
    return pack([code.invoke(scalar, constant(cls), number) for cls, number in pairs])


def has_array(*values: Any) -> bool:
    found = False
    for value in values:
        found |= isinstance(value, np.ndarray)
    return found


def _spread(value: Any, cls: Any, size: int) -> Any:
    if not isinstance(value, np.ndarray):
        return Array(
            inside(tabulate(cls, 1, lambda _: operand(value, cls))).data, size, 0, cls, None
        )
    data, own_size, step, _, _ = inside(as_class(value, cls))
    if own_size != size and own_size != 1:
        raise ValueError
    return Array(data, size, step if own_size == size else 0, cls, None)


def broadcast(classes: Any, args: Any) -> Any:
    """A tuple of numbers and arrays, as one of arrays of these classes and of one size."""
    size = 1
    for arg in args:
        if isinstance(arg, np.ndarray) and len(arg) != 1:
            size = len(arg)
    return tuple(_spread(arg, classes[at], size) for at, arg in enumerate(args))


def _on_arrays(ufunc: Any, classes: Any, *args: Any) -> Any:
    arrays = broadcast(classes, args)
    if ufunc is np.power and issubclass(classes[0], np.integer) and np.any(arrays[1] < 0):
        decline()  # The loop would raise.
    return loops.on_arrays(ufunc, classes, len(arrays[0]), *arrays)


def _array_power(base: Any, exponent: Any) -> Any:
    """`base ** exponent`. Newer releases take these short cuts in the ufunc's loop too."""
    if class_of(base) is np.bool_:
        refuse("`**` of an array of booleans is not compiled")
    if issubclass(class_of(base), np.floating) and type(exponent) in (int, float):
        if exponent == 2:
            return np.square(base)
        if exponent == 0.5 or exponent == -1:
            return np.sqrt(base) if exponent > 0 else 1 / base
    return np.power(base, exponent)


def decline_missing(code: Calls, args: Sequence[Value]) -> None:
    """Leave None and the like to CPython. They are most often the row's error, not the code's."""
    if any(is_missing(arg.type) and not _is_numeric(arg) for arg in args):
        raise code.fail(status.DECLINED)


def prepared(code: Calls, args: Sequence[Value]) -> tuple[list[Value], list[type]]:
    """Operands as Python's numbers, scalars and arrays of one dimension, and the class of each."""
    decline_missing(code, args)
    values = [x if x.type.python in (*DEFAULTS, *FORMS) else code.invoke(strong, x) for x in args]
    classes = [code.invoke(class_of, value) for value in values]
    if not all(isinstance(cls.type, Const) for cls in classes):
        raise Refusal("an array's dtype depends on the row")
    return values, list(map(known, classes))


def _apply(code: Calls, ufunc: Any, args: Sequence[Value], is_operator: bool) -> Value:
    values, given = prepared(code, args)
    if not (classes := resolve(ufunc, given)):
        raise code.fail(status.DECLINED)
    if not any(value.type.python is np.ndarray for value in values):
        if is_operator:  # Of two classes with one dtype, as on Windows, it keeps its operand's.
            own = {np.dtype(cls): cls for cls in reversed(given) if cls in FORMS}
            classes = tuple(own.get(np.dtype(cls), cls) for cls in classes)
        results = _on_scalars(code, ufunc, classes, values, is_operator and values == list(args))
    elif ufunc is np.power and is_operator and values[0].type.python is np.ndarray:
        return code.invoke(_array_power, *values)
    else:
        results = code.invoke(_on_arrays, constant(ufunc), constant(classes), *values)
    return results if ufunc.nout > 1 else code.invoke(operator.getitem, results, constant(0))


def on_members(code: Calls, callee: Value, args: Sequence[Value]) -> Value | None:
    """If an argument is a union, the call for whichever member it holds."""
    for at, arg in enumerate(args):
        if isinstance(arg.type, Union):
            before, after = args[:at], args[at + 1 :]
            return code.split(arg, lambda x: code.call(callee, [*before, x, *after], {}))  # noqa: B023
    return None


def _is_numeric(value: Value) -> bool:
    return value.type.python in (*DEFAULTS, *FORMS, *_SEQUENCES, np.ndarray)


def _is_trusted(ufunc: Any) -> bool:
    """Whether it is NumPy's or SciPy's. Another's loop may raise, or have effects."""
    homes = np, sys.modules.get("scipy.special"), sys.modules.get("scipy.special._ufuncs")
    return ufunc is CLIP or any(getattr(home, ufunc.__name__, None) is ufunc for home in homes)


@special(np.ufunc.__call__, fold=False)
def _call(code: Calls, callee: Value, *args: Value, **named: Value) -> Value | None:
    ufunc = known(callee)
    if named or len(args) != ufunc.nin:
        raise Refusal(f"{ufunc.__name__}() is compiled only with its operands, and no options")
    if not _is_trusted(ufunc):
        return None
    if found := on_members(code, callee, args):
        return found
    return None if ufunc.signature else _apply(code, ufunc, args, is_operator=False)


def _operate(target: Any, code: Calls, *args: Value) -> Value | None:
    classes = {member.python for arg in args for member in members(arg.type)}
    if len(args) != OPERATORS[target].nin or classes.isdisjoint([*FORMS, np.ndarray]):
        return None
    if found := on_members(code, constant(target), args):
        return found
    is_repeated = target is operator.mul and np.ndarray not in classes and classes & {*_SEQUENCES}
    if all(map(_is_numeric, args)) and not is_repeated:
        return _apply(code, OPERATORS[target], args, is_operator=True)
    if np.ndarray in classes and str not in classes:
        raise code.fail(status.DECLINED)
    return None


for _target in OPERATORS:
    special(_target, first=True)(partial(_operate, _target))
