"""Calls of `@njit` and `@vectorize` functions, as the machine code that Numba made of them.

Their answers therefore stay Numba's own. A call that raises is declined, and raises in its replay.
"""

import ctypes
import functools
import inspect
import operator
from collections.abc import Iterator, Sequence
from ctypes import c_int64, c_void_p
from types import ModuleType
from typing import Any

import numpy as np

from udfkit.jit import numba_bridge, symbols
from udfkit.jit.numba_bridge import JITTED, VECTORIZED
from udfkit.lower import (
    ADDRESS,
    FLOAT,
    INT,
    Effect,
    Refusal,
    compile_time,
    decline,
    external_data,
    inside,
    instruction,
    macro,
    refuse,
    stack,
)
from udfkit.lower.arithmetic import int_operand
from udfkit.lower.calls import Calls
from udfkit.lower.overloads import special
from udfkit.lower.source import names_read
from udfkit.lower.types import Value, constant, known, unpack
from udfkit.lowlevel.task import spend
from udfkit.stdlib.on_demand.numpy.ufuncs import (
    broadcast,
    decline_missing,
    has_array,
    on_members,
    operand,
    prepared,
    resolve,
)
from udfkit.stdlib.on_demand.numpy.values import (
    DEFAULTS,
    FORMS,
    Array,
    Own,
    copied,
    form,
    get,
    has_form,
    plain,
    scalar,
    tabulate,
    width_of,
)

__udfkit_unchecked__ = True

_GAVE_NONE = -2
"""A status of Numba's calling convention. Zero is success, and all others are exceptions."""
_UNSAFE = {"random", "print", "objmode", "prange"}
_release = instruction("call void $0(ptr $1) nounwind", [ADDRESS] * 2, None, Effect.COSTLY)
_release_array = external_data(symbols.provide("release", numba_bridge.RELEASE_ARRAY, None))


class _NumbasArray(ctypes.Structure):
    """An array of one dimension, as Numba's code returns it."""

    _fields_ = (
        *(("memory", c_void_p), ("parent", c_void_p), ("count", c_int64), ("width", c_int64)),
        *(("data", c_void_p), ("size", c_int64), ("stride", c_int64)),
    )


def _check_pure(function: Any, seen: set[int]) -> None:
    """A call may be folded, shared, or made from any thread, and is made again if it raises."""
    python = inspect.unwrap(function)
    names = names_read(python.__code__)
    if names & _UNSAFE or getattr(function, "targetoptions", {}).get("parallel"):
        raise Refusal(f"{python.__name__}() is random or parallel, or it prints or calls Python")
    seen.add(id(function))
    scope = python.__globals__ | dict(inspect.getclosurevars(python).nonlocals)
    found = [scope[name] for name in (*names, *python.__code__.co_freevars) if name in scope]
    found += [vars(x).get(name) for x in found if isinstance(x, ModuleType) for name in names]
    for value in found:
        if "random" in str(getattr(value, "__module__", "")) + type(value).__module__:
            raise Refusal(f"{python.__name__}() is random")
        if isinstance(value, JITTED | VECTORIZED) and id(value) not in seen:
            _check_pure(value, seen)


def _example(code: Calls, value: Value) -> Any:
    """An object that Numba gives the type that it would give a value."""
    cls = value.type.python
    if cls is tuple and (items := unpack(value)) is not None:
        return tuple(_example(code, item) for item in items)
    if cls is np.ndarray:
        _, _, step, item, owner = code.invoke(inside, value).fields
        array = np.zeros(4, known(item))[:: 1 if step == constant(1) else 2]
        array.flags.writeable = owner == constant(Own)
        return array
    if cls not in (*DEFAULTS, *FORMS, type(None)):
        raise TypeError(f"it is given a {value.type}")
    return cls()


def _operands(code: Calls, value: Value, kind: Any) -> Iterator[str]:
    """An argument, in the registers that Numba's code takes it in."""
    if kind is None:
        yield "ptr null"
    elif isinstance(kind, tuple):
        for item, inner in zip(unpack(value) or (), kind):
            yield from _operands(code, item, inner)
    elif isinstance(kind, list):
        data, size, step, *_ = code.invoke(inside, value).fields
        count, width = f"i64 {int_operand(code, size)}", width_of(*kind)
        stride = code.emit(f"mul i64 {int_operand(code, step)}, {width}")
        yield from ("ptr null", "ptr null", count, f"i64 {width}")
        yield from (f"ptr {data.operand}", count, f"i64 {stride}")
    else:
        number = code.invoke(operand, value, constant(kind))
        letter, bits, *_ = form(kind)
        if letter != "f":
            yield f"i{bits} {int_operand(code, number, f'i{bits}')}"
        elif bits == 32:
            yield f"float {code.emit(f'fptrunc double {code.operand(number, FLOAT)} to float')}"
        else:
            yield f"double {code.operand(number, FLOAT)}"


@functools.cache
def _structure(elements: tuple[Any, ...]) -> Any:
    fields = [(f"f{at}", element) for at, element in enumerate(elements)]
    return type("Returned", (ctypes.Structure,), {"_fields_": fields})


def _in_memory(kind: Any) -> Any:
    if isinstance(kind, tuple):
        return _structure(tuple(map(_in_memory, kind)))
    return c_void_p if kind is None else _NumbasArray if type(kind) is list else form(kind).element


@compile_time
def _places(kind: Any) -> tuple[int, ...]:
    return tuple(getattr(_in_memory(kind), f"f{at}").offset for at in range(len(kind)))


def _returned(room: Any, kind: Any) -> Any:
    """What Numba's code has left in memory, as CPython would be given it."""
    if kind is None:
        return None
    if isinstance(kind, tuple):
        return tuple(_returned(room + place, kind[at]) for at, place in enumerate(_places(kind)))
    if not isinstance(kind, list):
        return plain(scalar(kind, room.view(form(kind).element)[0]))
    theirs, cls = room.view(_NumbasArray), kind[0]
    ours = copied(Array(theirs.data, theirs.size, theirs.stride // width_of(cls), cls, None), cls)
    if theirs.memory:
        _release(_release_array(), theirs.memory)
    return ours


@macro
def _enter(code: Calls, jitted: Value, room: Value, args: Value) -> Value:
    """Call Numba's code, for its status. The result goes in `room`, after the exception's word."""
    address, parameters, _, _, owner = known(jitted)
    symbol = symbols.provide("numba", address, owner)
    callee, result = (
        code.invoke(external_data(symbol)),
        code.invoke(operator.add, room, constant(8)),
    )
    operands = [f"ptr {result.operand}", f"ptr {room.operand}", *_operands(code, args, parameters)]
    outcome = code.emit(f"call i32 {callee.operand}({', '.join(operands)}) nounwind", Effect.COSTLY)
    return Value(INT, (code.resize(outcome, "i32", "i64"),))


@compile_time
def _size_of(kind: Any) -> int:
    return ctypes.sizeof(_in_memory(kind))


def _run(jitted: Any, *args: Any) -> Any:
    room = stack(8 + _size_of(jitted.result))
    spend(64)  # It may take long, and cannot be interrupted.
    outcome = _enter(jitted, room, args)
    if outcome != 0 and outcome != _GAVE_NONE:
        decline()
    if jitted.may_give_none and outcome == _GAVE_NONE:
        return None
    return _returned(room + 8, jitted.result)


def _with_unit_step(array: Any) -> Any:
    """Numba has other code for an array that it finds to be contiguous."""
    if not has_form(array, Array):
        refuse("Numba's function is given an array that is not of numbers in one dimension")
    data, size, step, cls, owner = inside(array)
    return step == 1 or size < 2, Array(data, size, 1, cls, owner)


def _refusal(function: Any, error: Exception) -> Refusal:
    return Refusal(f"Numba's {function.__name__}() cannot be called from compiled code: {error}")


def _call_with(code: Calls, function: Any, args: Sequence[Value], settled: int = 0) -> Value:
    """The first `settled` arguments are known to be contiguous, or not to be."""
    for at, arg in list(enumerate(args))[settled:]:
        if arg.type.python is np.ndarray:
            is_packed, packed = code.invoke(_with_unit_step, arg).fields
            either = [*args[:at], packed, *args[at + 1 :]], args
            arms = (functools.partial(_call_with, code, function, x, at + 1) for x in either)
            return code.branch(is_packed, *arms)
    jitted = numba_bridge.jitted_for(function, [_example(code, arg) for arg in args])
    return code.invoke(_run, constant(jitted), *args)


@special(JITTED.__call__, fold=False)
def _call_jitted(code: Calls, callee: Value, *args: Value, **named: Value) -> Value:
    function = known(callee)
    _check_pure(function, set())
    try:
        bound = inspect.signature(function.py_func).bind(*args, **named)
        bound.apply_defaults()
        values = [x if isinstance(x, Value) else constant(x) for x in bound.args]
        return on_members(code, callee, values) or _call_with(code, function, values)
    except TypeError as error:
        decline_missing(code, args)
        raise _refusal(function, error) from None


def _each(jitted: Any, classes: Any, *args: Any) -> Any:
    if not has_array(*args):
        return scalar(classes[-1], _run(jitted, *args))
    arrays = broadcast(classes, args)
    return tabulate(
        classes[-1], len(arrays[0]), lambda at: _run(jitted, *tuple(get(x, at) for x in arrays))
    )


@special(VECTORIZED.__call__, fold=False)
def _call_vectorized(code: Calls, callee: Value, *args: Value, **named: Value) -> Value | None:
    function = known(callee)
    _check_pure(function, set())
    if named or len(args) != function.nin:
        return None
    if found := on_members(code, callee, args):
        return found
    values, given = prepared(code, args)
    try:
        if not resolve(function.ufunc, given):
            numba_bridge.add_loop(function, [cls() for cls in given])
        if not (classes := resolve(function.ufunc, given)):
            raise TypeError("it has no loop for these arguments")
        jitted = numba_bridge.kernel_of(function, list(map(np.dtype, classes[:-1])))
    except TypeError as error:
        raise _refusal(function, error) from None
    return code.invoke(_each, constant(jitted), constant(classes), *values)
