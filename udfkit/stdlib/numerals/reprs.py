"""`repr` of text, bytes, lists and tuples."""

from typing import Any

from udfkit.lower import Address, Static, implements, inside, outlined, refuse, table
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.strings import Text
from udfkit.lowlevel.task import spend
from udfkit.stdlib.text import utf8
from udfkit.stdlib.text.tables import passes

__udfkit_unchecked__ = True

_BACKSLASH = ord("\\")
_ESCAPES = bytes({9: ord("t"), 10: ord("n"), 13: ord("r"), 92: 92}.get(n, 0) for n in range(128))


def _write_code(to: Address, code: int) -> Address:
    to[0], to[1] = (
        _BACKSLASH,
        ord("x") if code < 0x100 else ord("u") if code < 0x10000 else ord("U"),
    )
    count = 2 if code < 0x100 else 4 if code < 0x10000 else 8
    for at in range(count):
        to[2 + at] = table(b"0123456789abcdef")[code >> 4 * (count - 1 - at) & 15]
    return to + 2 + count


@outlined
def _quoted(value: Any, keeps_printable: Static[bool]) -> str:
    data, size, is_text = inside(value).data, inside(value).size, isinstance(value, str)
    single, double = ("'", '"') if is_text else (b"'", b'"')
    quote = ord('"') if single in value and double not in value else ord("'")
    spend(size)
    start = reserve(4 * size + 3)
    start[0] = ord("b")
    to, at = start + (not is_text), 0
    to[0], to = quote, to + 1
    while at < size:
        code, step = utf8.read(data + at) if is_text else (data[at], 1)
        escape = quote if code == quote else table(_ESCAPES)[code] if code < 0x80 else 0
        if escape:
            to[0], to[1], to = _BACKSLASH, escape, to + 2
        elif 0x20 <= code < 0x7F or (keeps_printable and passes(str.isprintable, code)):
            to = utf8.write(to, code)
        else:
            to = _write_code(to, code)
        at += step
    to[0] = quote
    commit(to + 1)
    return Text(start, to + 1 - start, not keeps_printable or inside(value).ascii)


@implements(repr)
def repr_text(value: str) -> str:
    return _quoted(value, True)


@implements(ascii)
def ascii_text(value: str) -> str:
    return _quoted(value, False)


@implements(str, repr, ascii)
def repr_bytes(value: bytes) -> str:
    return _quoted(value, False)


@implements(str, repr)
def repr_list(items: list[Any]) -> str:
    return f"[{', '.join(repr(item) for item in items)}]"


@implements(str, repr)
def repr_tuple(items: tuple[Any, ...]) -> str:
    if type(items) is not tuple:
        refuse("the text of a named tuple is not compiled")
    return f"({', '.join(repr(item) for item in items)}{',' if len(items) == 1 else ''})"
