"""Chooses a prefilter for a built-in test of a text against constants.

The test itself is then called only on the rows that the prefilter leaves open.
"""

import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from udfkit.expr import bound
from udfkit.layouts import prefilters
from udfkit.layouts.prefilters import LONG
from udfkit.lowlevel.strings import HEAD, head_of

_SHORTEST_NEEDLE = 3
"""A shorter one is in too many rows."""
_MOST_HEADS = 12


class Prefilter(NamedTuple):
    """A test of 64 texts at once, with its constants."""

    function: Any
    given: bytes
    """Its slots, so that other constants need no other code."""
    constants: tuple[Any, ...] = ()
    is_negated: bool = False
    """Whether the call is true of the rows that do not match."""


def _by_heads(mask: int, heads: list[int]) -> Prefilter:
    given = struct.pack(f"{1 + len(heads)}q", mask, *heads)
    return Prefilter(prefilters.by_head, given, (len(heads),))


def _among(values: list[bytes | None]) -> Prefilter | None:
    texts = sorted({value for value in values if value is not None})
    if 0 < len(texts) <= _MOST_HEADS and max(map(len, texts)) <= HEAD:
        return _by_heads(-1, list(map(head_of, texts)))
    mask = sum({1 << min(len(text), LONG) for text in texts})
    return Prefilter(prefilters.by_size, struct.pack("Q", mask))


def _starting(prefix: bytes) -> Prefilter | None:
    """A head has zeros past its value's end, so its size need not be compared."""
    if not 0 < len(prefix) <= HEAD or 0 in prefix:
        return None
    mask = head_of(b"\xff" * len(prefix)) & -256
    return _by_heads(mask, [head_of(prefix) & mask])


def _containing(needle: bytes) -> Prefilter | None:
    if len(needle) < _SHORTEST_NEEDLE:
        return None
    return Prefilter(prefilters.by_needle, struct.pack("q", prefilters.probe_of(needle)))


def _like(pattern: bytes) -> Prefilter | None:
    """A run at either end is quicker to compare than to search for."""
    if prefix := re.fullmatch(b"([^%_]*)%+", pattern):
        return _starting(prefix[1])
    inner = b"%".join(pattern.split(b"%")[1:-1])
    return _containing(max(re.split(b"[%_]", inner), key=len))


_RULES: dict[str | None, Callable[[Any], Prefilter | None]] = {
    "=": lambda value: _among([value]),
    "<>": lambda value: (found := _among([value])) and found._replace(is_negated=True),
    "in": _among,
    "starts_with": _starting,
    "contains": _containing,
    "~~": _like,
}


def prefilter_of(node: bound.Call) -> Prefilter | None:
    """The prefilter for a call whose first argument is text, if it has one."""
    rule = _RULES.get(bound.builtin_name(node))
    literals = [arg.value for arg in node.args[1:] if isinstance(arg, bound.Literal)]
    constants = [*literals, *(baked.value for baked in node.function.baked if baked.position)]
    if rule and len(node.args) == 1 + len(literals) and len(constants) == 1 and constants[0]:
        return rule(constants[0])
    return None
