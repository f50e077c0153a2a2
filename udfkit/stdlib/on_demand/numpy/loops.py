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
    for_this_process,
    inside,
    instruction,
    stack,
)
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.on_demand.numpy.error_state import check_error_state
from udfkit.stdlib.on_demand.numpy.values import APART, form, new, scalar, width_of

__udfkit_unchecked__ = True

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
def _call_info(ufunc: Any, classes: tuple[type, ...]) -> Any:
    for_this_process()
    return _provide_call_info(ufunc, classes)


@functools.cache
def _provide_call_info(ufunc: Any, classes: tuple[type, ...]) -> Any:
    """A macro for the address of the loop whose operands and results are of these classes."""
    dtypes = tuple(np.dtype(cls) for cls in classes if form(cls))
    given = *dtypes[: ufunc.nin], *[None] * ufunc.nout
    _, capsule = ufunc._resolve_dtypes_and_context(given, signature=dtypes)
    ufunc._get_strided_loop(capsule)
    address = _capsule_pointer(capsule, b"numpy_1.24_ufunc_call_info")
    if _CallInfo.from_address(address).needs_python:
        raise Refusal(f"the ufunc {ufunc.__name__}() needs the interpreter")
    name = ".".join(["ufunc", ufunc.__name__, *(dtype.name for dtype in dtypes)])
    return external_data(symbols.provide(name, address, (ufunc, capsule)))


def _run(ufunc: Any, classes: Any, operands: Any, sizes: Any, strides: Any) -> None:
    """Run a loop, given tuples of its operands' addresses, its sizes, and its strides in bytes."""
    check_error_state()
    info = _call_info(ufunc, classes)().view(_CallInfo)
    words = stack(8 * len(operands + sizes + strides)).view(c_int64)
    for at, word in enumerate(operands + sizes + strides):
        words[at] = int(word)
    at_sizes = words + len(operands)
    if _call(info.loop, info.context, words, at_sizes, at_sizes + len(sizes), info.data):
        decline()


def on_numbers(ufunc: Any, classes: Any, *numbers: Any) -> Any:
    """A tuple of the results for some numbers, which have been cast."""
    room, count = stack(APART * len(classes)), len(numbers)
    cells = tuple((room + APART * at).view(form(cls).element) for at, cls in enumerate(classes))
    for at, number in enumerate(numbers):
        cells[at][0] = number
    # These are NumPy's strides for scalars. A loop may go by them: `power` then squares exactly.
    strides = tuple(width_of(cls) * (at >= count) for at, cls in enumerate(classes))
    _run(ufunc, classes, cells, (1,), strides)
    return tuple(cell[0] for cell in cells[count:])


def _stride(array: Any) -> int:
    return inside(array).step * width_of(inside(array).cls)


def on_arrays(ufunc: Any, classes: Any, size: int, *arrays: Any) -> Any:
    """A tuple of the results for some arrays, which have been cast and broadcast."""
    results = tuple(new(cls, size) for cls in classes[len(arrays) :])
    operands = tuple(inside(array).data for array in arrays + results)
    _run(ufunc, classes, operands, (size,), tuple(_stride(array) for array in arrays + results))
    return results


def reduced(ufunc: Any, start: Any, array: Any) -> Any:
    """`ufunc.reduce(array, initial=start)`. A loop knows a reduction by its strides of zero."""
    data, size, _, cls, _ = inside(array)
    total = stack(8).view(form(cls).element)
    total[0] = start
    spend_on(size)
    if size:
        _run(ufunc, (cls, cls, cls), (total, data, total), (size,), (0, _stride(array), 0))
    return scalar(cls, total[0])


def inner_product(a: Any, b: Any) -> Any:
    """Of two arrays of one class and size. For floats, the loop calls NumPy's BLAS."""
    data, size, _, cls, _ = inside(a)
    total = stack(8).view(form(cls).element)
    spend_on(size)
    strides = 0, 0, 0, 0, _stride(a), _stride(b), 0, 0, 0
    _run(np.matmul, (cls, cls, cls), (data, inside(b).data, total), (1, 1, size, 1), strides)
    return scalar(cls, total[0])


def matrix_product(cells: Any, shape: Any, vector: Any, is_transposed: bool) -> Any:
    """`matrix @ vector`, or `vector @ matrix`. Both are contiguous, and of one class."""
    (height, width), cls = shape, inside(cells).cls
    made, item = new(cls, width if is_transposed else height), width_of(cls)
    matrix, given, result = inside(cells).data, inside(vector).data, inside(made).data
    spend_on(height * width)
    if is_transposed:
        strides = 0, 0, 0, 0, item, width * item, item, 0, item
        _run(np.matmul, (cls,) * 3, (given, matrix, result), (1, 1, height, width), strides)
    else:
        strides = 0, 0, 0, width * item, item, item, 0, item, 0
        _run(np.matmul, (cls,) * 3, (matrix, given, result), (1, height, width, 1), strides)
    return made
