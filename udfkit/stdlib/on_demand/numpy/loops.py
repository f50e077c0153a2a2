"""Calls of a ufunc's own inner loop, which NumPy chose for this processor.

Its `log` need not be the C library's, nor the same on two machines, so nothing else is exact.
"""

import ctypes
import functools
from ctypes import c_int64, c_void_p
from typing import Any

import numpy as np

from udfkit.jit import symbols
from udfkit.lower import (
    ADDRESS,
    INT,
    Effect,
    Refusal,
    compile_time,
    decline,
    external_data,
    instruction,
    stack,
)
from udfkit.stdlib.on_demand.numpy.values import form

__udfkit_unchecked__ = True

_APART = 128
"""Bytes between operands. Some loops take a slower way, with other results, if they are near."""

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_call = instruction(
    "call i32 $0(ptr $1, ptr $2, ptr $3, ptr $4, ptr $5) nounwind\n sext i32 $a to i64",
    [ADDRESS] * 6,
    INT,
    Effect.COSTLY,
)


class _CallInfo(ctypes.Structure):
    """NumPy's `ufunc_call_info`."""

    _fields_ = (
        ("loop", c_void_p),
        ("context", c_void_p),
        ("data", c_void_p),
        ("needs_python", ctypes.c_bool),
    )


@compile_time
@functools.cache
def _call_info(ufunc: Any, classes: tuple[type, ...]) -> Any:
    """A macro for the address of the loop whose operands and results are of these classes."""
    inputs = tuple(map(np.dtype, classes[: ufunc.nin]))
    dtypes, capsule = ufunc._resolve_dtypes_and_context(
        (*inputs, *[None] * ufunc.nout), signature=tuple(map(np.dtype, classes))
    )
    ufunc._get_strided_loop(capsule)
    address = _capsule_pointer(capsule, b"numpy_1.24_ufunc_call_info")
    if _CallInfo.from_address(address).needs_python:
        raise Refusal(f"the ufunc {ufunc.__name__}() needs the interpreter")
    name = f"ufunc.{ufunc.__name__}.{''.join(dtype.name for dtype in dtypes)}"
    return external_data(symbols.provide(name, address, (ufunc, capsule)))


def run(ufunc: Any, classes: Any, operands: Any, sizes: Any, strides: Any) -> None:
    """Run a loop, given tuples of its operands' addresses, its sizes, and its strides in bytes."""
    info = _call_info(ufunc, classes)().view(_CallInfo)
    words = stack(8 * len(operands + sizes + strides)).view(c_int64)
    for at, word in enumerate(operands + sizes + strides):
        words[at] = int(word)
    at_sizes = words + len(operands)
    if _call(info.loop, info.context, words, at_sizes, at_sizes + len(sizes), info.data):
        decline()


@compile_time
def _strides(classes: tuple[type, ...], inputs: int) -> tuple[int, ...]:
    """As NumPy has them for scalars. A loop may go by them: `power` squares by multiplying."""
    return tuple(np.dtype(cls).itemsize * (at >= inputs) for at, cls in enumerate(classes))


def run_once(ufunc: Any, classes: Any, *numbers: Any) -> Any:
    """A tuple of the results for some numbers, which have been cast."""
    room = stack(_APART * len(classes))
    cells = tuple((room + _APART * at).view(form(cls).element) for at, cls in enumerate(classes))
    for at, number in enumerate(numbers):
        cells[at][0] = number
    run(ufunc, classes, cells, (1,), _strides(classes, len(numbers)))
    return tuple(cell[0] for cell in cells[len(numbers) :])
