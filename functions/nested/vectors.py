"""Lists of floats as vectors. Two must be of one length, and hold no null."""

from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Real, divide, libm, to_float32
from udfkit_functions._calls import Convert
from udfkit_functions._ordering import itself

Vector = list[Real | None]


def _rounding(a_type: pa.DataType) -> Convert:
    """Each step is rounded to the items' own precision."""
    return to_float32 if a_type.value_type == pa.float32() else itself


def _pairs(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError(f"the lists have {len(a)} and {len(b)} items")
    for x, y in zip(a, b):
        if x is None or y is None:
            raise ValueError("a vector holds a null")
        yield x, y


def _dot(a: Any, b: Any, rounded: Convert) -> float:
    total = 0.0
    for x, y in _pairs(a, b):
        total = rounded(total + rounded(x * y))
    return total


def _cosine(a: Any, b: Any, rounded: Convert) -> float | None:
    product = _dot(a, b, rounded)
    norms = rounded(libm("sqrt", rounded(_dot(a, a, rounded) * _dot(b, b, rounded))))
    return max(min(rounded(divide(product, norms)), 1.0), -1.0) if a else None


@udf(aliases=["list_inner_product", "array_dot_product", "array_inner_product"], prepare=_rounding)
def list_dot_product(a: Vector, b: Vector, *, state: Convert) -> Real:
    """The sum of the products of the items.

    >>> list_dot_product([1, 2], [3, 4])
    11.0
    """
    return _dot(a, b, state)


@udf(
    aliases=[
        "list_negative_inner_product",
        "array_negative_dot_product",
        "array_negative_inner_product",
    ],
    prepare=_rounding,
)
def list_negative_dot_product(a: Vector, b: Vector, *, state: Convert) -> Real:
    """The negative of the dot product.

    >>> list_negative_dot_product([1, 2], [3, 4])
    -11.0
    """
    return -_dot(a, b, state)


@udf(aliases=["array_distance"], prepare=_rounding)
def list_distance(a: Vector, b: Vector, *, state: Convert) -> Real:
    """The Euclidean distance, written `a <-> b`.

    >>> list_distance([0, 0], [3, 4])
    5.0
    """
    total = 0.0
    for x, y in _pairs(a, b):
        total = state(total + state(state(x - y) * state(x - y)))
    return libm("sqrt", total)


@udf(aliases=["array_cosine_similarity"], prepare=_rounding)
def list_cosine_similarity(a: Vector, b: Vector, *, state: Convert) -> Real | None:
    """The cosine of the angle between two vectors.

    >>> list_cosine_similarity([1, 0], [0, 2])
    0.0
    """
    return _cosine(a, b, state)


@udf(aliases=["array_cosine_distance"], prepare=_rounding)
def list_cosine_distance(a: Vector, b: Vector, *, state: Convert) -> Real | None:
    """One less the cosine similarity, written `a <=> b`.

    >>> list_cosine_distance([1, 0], [0, 2])
    1.0
    """
    cosine = _cosine(a, b, state)
    return None if cosine is None else 1.0 - cosine
