"""Putting text together: concatenation and repetition."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Int64, Stored, Utf8
from udfkit_functions._calls import cast_between
from udfkit_functions._sizes import repeated

Writer = Callable[[Any], bytes]
ItemWriters = tuple[tuple[bool, Writer], ...]
"""For each argument, whether it is a list, and the writer of it or of its items."""


def _writer(type: pa.DataType) -> Writer:
    """The cast to text of a stored form that is not null."""
    return cast_between(pa.string() if type == pa.null() else type, pa.string())


def _writers(*types: pa.DataType) -> tuple[Writer, ...]:
    return tuple(map(_writer, types))


def _text_unless_lists(*types: pa.DataType) -> pa.DataType | None:
    return None if any(map(pa.types.is_list, types)) else pa.string()


@udf(name="||")
def concatenate(a: Utf8, b: Utf8) -> Utf8:
    """`a` and then `b`, or null if either is. A value of another type is cast to text.

    >>> sql("'row ' || 7")
    'row 7'
    """
    return a + b


@concatenate.overload
def _concatenate_blobs(a: bytes, b: bytes) -> bytes:
    return a + b


@concatenate.overload(
    returns=lambda a, b: _text_unless_lists(a, b),
    prepare=lambda a_type, b_type: _writers(a_type, b_type),
)
def _concatenate_values(a: Stored, b: Stored, *, state: tuple[Writer, ...]) -> Utf8:
    return state[0](a) + state[1](b)


@udf(
    returns=lambda first, others: _text_unless_lists(first, *others),
    prepare=lambda first_type, others_type: _writers(first_type, *others_type),
)
def concat(first: Stored | None, *others: Stored | None, state: tuple[Writer, ...]) -> Utf8:
    """The values as text, one after another. Nulls are left out.

    >>> concat("a", None, 1)
    'a1'
    """
    text = b""
    for write, value in zip(state, (first, *others)):
        if value is not None:
            text += write(value)
    return text


def _item_writers(first_type: pa.DataType, others_type: tuple[pa.DataType, ...]) -> ItemWriters:
    types = first_type, *others_type
    items = [type.value_type if pa.types.is_list(type) else type for type in types]
    if any(map(pa.types.is_list, items)):
        raise ValueError("a list of lists cannot be joined")
    return tuple(zip(map(pa.types.is_list, types), _writers(*items)))


def _written(writers: ItemWriters, values: tuple[Any, ...]) -> Iterator[bytes]:
    for (is_list, write), value in zip(writers, values):
        if value is not None:
            for item in value if is_list else (value,):
                if item is not None:
                    yield write(item)


@udf(prepare=_item_writers)
def concat_ws(
    separator: Utf8, first: Stored | None, *others: Stored | None, state: ItemWriters
) -> Utf8:
    """The values as text, with `separator` between them.

    A list gives its items. Nulls are left out.

    >>> concat_ws(", ", "a", None, "b")
    'a, b'
    """
    return separator.join(_written(state, (first, *others)))


@udf
def repeat(text: Utf8, count: Int64) -> Utf8:
    """`text`, `count` times.

    >>> repeat("ab", 3)
    'ababab'
    """
    return repeated(text, count)


@repeat.overload
def _repeat_blob(blob: bytes, count: Int64) -> bytes:
    return repeated(blob, count)
