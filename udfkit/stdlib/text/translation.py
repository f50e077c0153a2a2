"""Replacing single characters by a table."""

from typing import Any

from udfkit.lower import (
    Address,
    Static,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
)
from udfkit.lowlevel.arena import allocate, commit, reserve
from udfkit.lowlevel.intrinsics import copy, fill
from udfkit.lowlevel.strings import Bytes, is_narrow, like, size_of
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.text import buffer
from udfkit.stdlib.text.utf8 import character

__udfkit_unchecked__ = True

_IDENTITY = bytes(range(256))


@outlined
def _map_bytes(value: Any, targets: Address, kept: Address) -> Any:
    data, at = inside(value).data, 0
    spend_on(size_of(value))
    to = start = reserve(size_of(value))
    while at < size_of(value):
        to[0] = targets[data[at]]
        to, at = to + kept[data[at]], at + 1
    commit(to)
    return like(value, start, to - start, True)


@compile_time
def _kept_constant(deleted: bytes) -> bytes:
    return bytes(byte not in deleted for byte in _IDENTITY)


def _kept(deleted: bytes) -> Address:
    if is_constant(deleted):
        return inside(_kept_constant(deleted)).data
    flags = allocate(256)
    fill(flags, 1, 256)
    for byte in deleted:
        flags[byte] = 0
    return flags


@implements(bytes.translate)
def translate_bytes(value: bytes, table: bytes | None, /, delete: bytes = b"") -> bytes:
    targets = _IDENTITY if table is None else table
    if len(targets) != 256:
        raise ValueError
    return _map_bytes(value, inside(targets).data, _kept(delete))


@implements(bytes.maketrans)
def make_byte_table(old: bytes, new: bytes, /) -> bytes:
    if len(old) != len(new):
        raise ValueError
    targets = allocate(256)
    copy(targets, inside(_IDENTITY).data, 256)
    for at, byte in enumerate(old):
        targets[byte] = new[at]
    return Bytes(targets, 256)


@compile_time
def _for_ascii(table: dict[Any, Any]) -> tuple[bytes, bytes] | None:
    """The arguments of `bytes.translate` that do the same to ASCII, if there are any."""
    try:
        results = [chr(code).translate(table).encode("ascii") for code in range(128)]
    except (TypeError, ValueError):
        return None
    if any(len(result) > 1 for result in results):
        return None
    deleted = bytes(code for code, result in enumerate(results) if not result)
    return b"".join(result or b"\0" for result in results), deleted


@implements(str.translate)
def translate(text: str, table: dict[Any, Any], /) -> str:
    if is_constant(table) and _for_ascii(table) is not None and is_narrow(text):
        targets, deleted = _for_ascii(table)  # type: ignore[misc]
        return _map_bytes(text, inside(targets).data, _kept(deleted))
    out, ascii = buffer.new(size_of(text)), True
    for old in text:
        found = table.get(ord(old), old)
        if found is not None:
            new = character(found) if isinstance(found, int) else found
            if not isinstance(new, str):
                raise TypeError
            out, ascii = buffer.put_value(out, new), ascii & is_narrow(new)
    return buffer.finish(out, text, ascii)


@compile_time
def _made(*args: Any) -> dict[int, Any] | None:
    try:
        return str.maketrans(*args)
    except (TypeError, ValueError):
        return None


@implements(str.maketrans)
def make_constant_table(*args: Static[str | dict[Any, Any]]) -> dict[int, Any]:
    """Folding would not share a dict between rows, and `translate` needs it to be a constant."""
    table = _made(*args)
    return decline() if table is None else table


@implements(str.maketrans)
def make_table_from_dict(given: dict[Any, Any], /) -> dict[int, Any]:
    return {_code(key): value for key, value in given.items()}


def _code(key: Any) -> int:
    if isinstance(key, str) and len(key) == 1:
        return ord(key)
    if not isinstance(key, int):
        decline()
    return key


@implements(str.maketrans)
def make_table(old: str, new: str, deleted: str = "", /) -> dict[int, Any]:
    if len(old) != len(new):
        raise ValueError
    table: dict[int, int | None] = {ord(a): ord(b) for a, b in zip(old, new)}
    for unwanted in deleted:
        table[ord(unwanted)] = None
    return table
