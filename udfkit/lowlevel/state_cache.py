"""A thread's table of prepared states, from a function and its arguments' bytes to the state.

The table has an arena of its own. Nothing leaves it before `forget`, since any value may be a view
of a state: once it is full, a new state is prepared for its row alone.
"""

import ctypes
import types
import typing
import weakref
from collections.abc import Callable
from ctypes import c_int64, c_void_p
from typing import Annotated, Any

from udfkit import native
from udfkit.jit.cache import digest
from udfkit.lower import (
    BOOL,
    FLOAT,
    INT,
    Address,
    Refusal,
    Static,
    attempt,
    brief,
    compile_time,
    decline,
    halt,
    implements,
    inside,
    macro,
    outlined,
    status,
)
from udfkit.lower.classes import shape_of
from udfkit.lower.lattice import optional
from udfkit.lower.types import (
    CONSTANT,
    FIXED,
    NONE,
    Const,
    List,
    Record,
    Type,
    Union,
    Value,
    constant,
    members,
    pack,
    unpack,
)
from udfkit.lowlevel.arena import allocate, free_chunks, held, reserve
from udfkit.lowlevel.cpython import in_cpython, name_of
from udfkit.lowlevel.integers import width
from udfkit.lowlevel.intrinsics import (
    address_at,
    copy,
    fill,
    float_bits,
    free,
    malloc,
    multiply_high,
    unlikely,
)
from udfkit.lowlevel.strings import Bytes, Text, same_bytes
from udfkit.lowlevel.task import spend_on, task

__udfkit_unchecked__ = True

_SLOTS, _MAX_STATES, _MAX_BYTES = 2**13, 2**12, 2**26
_MIXER = 0x2545F4914F6CDD1D
_SCALARS = {bool: BOOL, int: INT, float: FLOAT, type(None): NONE}
_VIEWS: dict[type, Any] = {str: Text, bytes: Bytes}

_preparers: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()
"""Keeps what compiled code calls back for as long as its `prepare` lives."""


class _Table(ctypes.Structure):
    """A hash table of states.

    Each slot is null, or the address of a key and then its state. A key starts with its size.
    """

    _fields_ = (
        ("top", c_void_p),
        ("end", c_void_p),
        ("chunk", c_void_p),
        ("count", c_int64),
        ("slots", c_void_p * _SLOTS),
    )


_TABLE_SIZE = ctypes.sizeof(_Table)


@compile_time
def _state_type(hint: Any) -> Type:
    origin: Any = typing.get_origin(hint)
    args = typing.get_args(hint)
    if origin is Annotated:
        return _state_type(args[0])
    if origin in (types.UnionType, typing.Union) and len(args) == 2 and type(None) in args:
        return optional(_state_type(args[args[0] is type(None)]))
    if origin is list:
        # Every row shares the list, so none may change it.
        return List(_state_type(args[0]), frozenset([FIXED, CONSTANT]))
    if origin is None and isinstance(hint, type) and hasattr(hint, "_fields"):
        origin, args = hint, tuple(typing.get_type_hints(hint).values())
    is_tuple = isinstance(origin, type) and issubclass(origin, tuple)
    if is_tuple and args and ... not in args and (shape := shape_of(origin)):
        return Record(shape, tuple(map(_state_type, args)))
    if view := _VIEWS.get(hint):
        return Record(view.shape, view.declared)
    if hint in _SCALARS:
        return _SCALARS[hint]
    raise Refusal(f"state that is prepared from a column must be plain data, not {hint}")


def _conforms(value: Any, kind: Type) -> bool:
    if isinstance(kind, Union):
        return any(_conforms(value, member) for member in kind.members)
    cls: Any = kind.python
    if type(value) is not cls:
        return False
    if isinstance(kind, List):
        return all(_conforms(item, kind.element) for item in value)
    if isinstance(value, tuple):
        return len(value) == len(kind.children) and all(map(_conforms, value, kind.children))
    if isinstance(value, str):
        value.encode()  # Raises for a lone surrogate.
    return kind != INT or -(2**63) <= value < 2**63


def _restored(boxed: Any, kind: Type) -> Any:
    """Boxing made every named tuple a plain one."""
    if not isinstance(boxed, list | tuple):
        return boxed
    cls = type(boxed)
    kind = next(member for member in members(kind) if issubclass(member.python, cls))
    if isinstance(kind, List):
        return [_restored(item, kind.element) for item in boxed]
    if isinstance(kind, Const):
        return kind.value
    return getattr(kind.python, "_make", tuple)(map(_restored, boxed, kind.children))


@compile_time
def _preparer(prepare: Any, state: Type, kinds: tuple[Type, ...]) -> Callable[..., Any]:
    """`prepare`, as a function of the arguments that are not constants."""
    reference: Any = weakref.ref(prepare)

    def preparer(*boxed: Any) -> Any:
        rest = iter(boxed)
        args = (k.value if isinstance(k, Const) else _restored(next(rest), k) for k in kinds)
        if not _conforms(prepared := native.remembered(reference(), None, *args), state):
            raise TypeError
        return prepared

    preparer.__qualname__ = getattr(prepare, "__qualname__", "prepare")
    return _preparers.setdefault(prepare, {}).setdefault((state, kinds), preparer)


@compile_time
def _tag(preparer: Callable[..., Any]) -> int:
    return int(digest(name_of(preparer).decode()), 16) % 2**63


@macro
def _apart(code: Any, args: Value) -> Value:
    """The arguments' types, and those of them that are not constants."""
    values = unpack(args) or []
    varying = [value for value in values if not isinstance(value.type, Const)]
    for kind in (member for value in varying for member in members(value.type)):
        if not issubclass(kind.python, (*_SCALARS, *_VIEWS, list, tuple)):
            raise Refusal(f"state is prepared from a column of {kind}")
    return pack([constant(tuple(value.type for value in values)), pack(varying)])


def _key_size(value: Any) -> int:
    """At least the bytes that `_write_key` writes."""
    size = 17
    if isinstance(value, (str, bytes)):
        size += inside(value).size
    elif isinstance(value, (list, tuple)):
        for item in value:
            size += _key_size(item)
    return size


def _write_word(to: Address, letter: int, word: int) -> Address:
    to[0], (to + 1).view(c_int64)[0] = letter, word
    return to + 9


def _write_key(to: Address, value: Any) -> Address:
    if value is None:
        return _write_word(to, 0, 0)
    if isinstance(value, bool):
        return _write_word(to, 1, value)
    if isinstance(value, int):
        if width(value) > 64:
            to = _write_word(to, 2, value >> 64)
        return _write_word(to, 3, value)
    if isinstance(value, float):
        return _write_word(to, 4, float_bits(value))
    if isinstance(value, (str, bytes)):
        data, size = inside(value).data, inside(value).size
        return copy(_write_word(to, 5 + isinstance(value, str), size), data, size)
    to = _write_word(to, 7 + isinstance(value, list), len(value))
    for item in value:
        to = _write_key(to, item)
    return to


@outlined
def _slot_for(key: Address, size: int) -> Any:
    """The slot that holds a key, or else the empty one that would."""
    if unlikely(not task().remembered):
        task().remembered = malloc(_TABLE_SIZE)
        if not task().remembered:
            halt(status.TOO_LARGE)
        fill(task().remembered, 0, _TABLE_SIZE)
    spend_on(size)
    key.view(c_int64)[0], (key + size).view(c_int64)[0] = size, 0
    slots, mixed, at = task().remembered.view(_Table).slots, 0, 0
    while at < size:
        mixed ^= (key + at).view(c_int64)[0]
        mixed, at = mixed * _MIXER ^ multiply_high(mixed, _MIXER), at + 8
    while (found := slots[mixed & _SLOTS - 1]) and not same_bytes(found, key, size):
        mixed += 1
    return slots + (mixed & _SLOTS - 1)


def _swap_arenas() -> None:
    this, table = task(), task().remembered.view(_Table)
    this.top, table.top = table.top, this.top
    this.end, table.end = table.end, this.end
    this.chunk, table.chunk = table.chunk, this.chunk


def _new_entry(preparer: Any, kind: Any, args: Any, key: Address) -> Address:
    size = key.view(c_int64)[0]
    entry = allocate(size + kind.size)
    state = copy(entry, key, size).view(kind)
    state[0] = in_cpython(preparer, kind, *args)
    return entry


@outlined
def _miss(preparer: Static[Any], kind: Static[Type], args: Any, key: Address, slot: Any) -> Address:
    table = task().remembered.view(_Table)
    if table.count == _MAX_STATES:
        return _new_entry(preparer, kind, args, key)
    _swap_arenas()
    outcome, entry = attempt(_new_entry, preparer, kind, args, key)
    table.count = _MAX_STATES if held() > _MAX_BYTES else table.count + (outcome == status.OK)
    _swap_arenas()
    if outcome == status.STOPPED:
        halt(status.STOPPED)
    if outcome != status.OK:
        decline()
    slot[0] = entry
    return entry


@implements(native.remembered, fold=False)
def remembered(prepare: Static[Any], annotation: Static[Any], *args: Any) -> Any:
    kind = _state_type(annotation)
    kinds, varying = _apart(args)
    preparer = _preparer(prepare, kind, kinds)
    key = reserve(16 + _key_size(varying))
    key.view(c_int64)[1], end = _tag(preparer), key + 16
    for value in varying:
        end = _write_key(end, value)
    slot = _slot_for(key, end - key)
    entry = slot[0]
    if unlikely(not entry):
        entry = _miss(preparer, kind, varying, key, slot)
    return (entry + (end - key)).view(kind)[0]


@brief
def forget() -> None:
    """Free this thread's table, and every state in it."""
    if task().remembered:
        _swap_arenas()
        free_chunks(address_at(0))
        _swap_arenas()
        free(task().remembered)
        task().remembered = None
