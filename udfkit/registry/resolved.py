"""A function as the engine sees it: one signature, specialized for a call's types and constants."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from typing import Any

import pyarrow as pa

from udfkit.frozen import frozen
from udfkit.registry.kinds import Kind


@frozen()
class Parameter:
    name: str
    type: pa.DataType
    optional: bool = False
    """Whether the function sees a null, as None. If not, a null makes the result null."""
    shapes_code: bool = False
    """Whether a literal here is compiled in, as a divisor is, instead of read from a slot."""
    refuses_null_items: bool = False
    """Whether it is a list in which a null fails the call."""
    kind: Kind | None = field(default=None, compare=False)
    """What its annotation means, unless the body sees stored forms."""
    is_array: bool = False
    """Whether the entry makes an array of its list, and so can take the items as they lie."""


@frozen()
class Baked:
    """A constant argument that is part of the entry, and so not a parameter."""

    position: int
    """Its place among all the arguments, as the call was written."""
    name: str
    type: pa.DataType
    value: Any


@frozen(eq=False)
class Resolved:
    """Compares by identity: equal calls of an unchanged function resolve to one object."""

    name: str
    parameters: tuple[Parameter, ...]
    result: pa.DataType
    entry: Callable[..., Any]
    """From stored forms to a stored form: the interpreter calls it, and `lower` compiles it.

    For a batch function, from Arrow arrays to an Arrow array.
    """
    may_return_null: bool = False
    builtin: bool = False
    strict: bool = False
    volatile: bool | None = None
    """None: volatile if, and only if, it cannot be compiled."""
    batch: bool = False
    baked: tuple[Baked, ...] = ()
    body: Callable[..., Any] | None = None
    """The decorated Python function, which `entry` calls."""
