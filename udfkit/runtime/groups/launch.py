"""Calls a kernel on NumPy arrays, without the GIL, and on several threads if it has many calls."""

import ctypes
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from udfkit.jit import units
from udfkit.lower import INT, Session
from udfkit.lower.types import Const, Pointer, Type
from udfkit.lowlevel.cpython import raise_kept
from udfkit.lowlevel.task import Task
from udfkit.runtime import threads as pool

Array: TypeAlias = np.ndarray
Kernel = Callable[..., None]

PIECE = 2**18
"""Rows for one call. Between calls Python looks for Ctrl-C, so most kernels need not."""


def empty(count: int, dtype: Any = np.int32) -> Array:
    """An array from Arrow's pool, which unlike NumPy's keeps its pages from one run to the next."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype, count)


def zeros(count: int) -> Array:
    (made := empty(count)).fill(0)
    return made


def pieces(rows: int) -> Iterator[tuple[int, int]]:
    return ((start, min(start + PIECE, rows)) for start in range(0, rows, PIECE))


def cut(chunks: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """The pieces of a column's chunks, each with the number of its first row."""
    before = 0
    for chunk in chunks:
        yield from ((before + start, chunk[start:stop]) for start, stop in pieces(len(chunk)))
        before += len(chunk)


def call(kernel: Kernel, *args: Any) -> None:
    launch(kernel, [args])


def launch(kernel: Kernel, calls: Iterable[Sequence[Any]], threads: int = 1) -> None:
    """Make the calls in order or, given several threads, in any order.

    An argument is an array, an integer, or a constant that shapes the code: None or a function.
    """
    stop, lock, pending = ctypes.c_int64(), threading.Lock(), iter(calls)
    errors: list[BaseException] = []

    def work() -> None:
        is_main = threading.current_thread() is threading.main_thread()
        task = Task(stop=ctypes.pointer(stop), next_poll=is_main - 1)
        try:
            while not stop.value:
                with lock:
                    if (args := next(pending, None)) is None:
                        return
                words = (_word(arg) for arg in args if isinstance(arg, np.ndarray | int))
                _compiled(kernel, tuple(map(_form, args)))[1](ctypes.addressof(task), *words)
                raise_kept(task.exception)
        except BaseException as error:
            stop.value = 1
            errors.append(error)

    helpers = [pool.start(work) for _ in range(threads - 1)]
    try:
        work()
        for done in helpers:
            done.wait()
    finally:
        stop.value = 1
    if errors:
        raise errors.pop()


def _word(arg: Array | int) -> int:
    return arg if isinstance(arg, int) else arg.ctypes.data


def _form(arg: Any) -> Type:
    if isinstance(arg, np.ndarray):
        return Pointer(np.ctypeslib.as_ctypes_type(arg.dtype))
    return INT if isinstance(arg, int) else Const(arg)


@functools.cache
def _compiled(kernel: Kernel, forms: tuple[Type, ...]) -> tuple[units.Unit, Any]:
    unit = units.load_routine(Session().lower(kernel, *forms).routine)
    passed = (
        ctypes.c_void_p if isinstance(x, Pointer) else ctypes.c_int64 for x in forms if x.parts
    )
    return unit, ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, *passed)(unit.address)
