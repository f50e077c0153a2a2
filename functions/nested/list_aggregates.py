"""Reducing a list to one value. Null items are passed over, and a list of no others gives null."""

import functools
import math
import operator
from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    HUGEINT,
    Constant,
    Float64,
    HugeInt,
    Integer,
    ShapesCode,
    Stored,
    T,
    Unchecked,
    Units,
    Utf8,
    checked_add,
    extreme_float,
    libm,
    wide,
)
from udfkit_functions._calls import Convert, caster, resolve
from udfkit_functions._ordering import Test, key_of, precedence
from udfkit_functions.nested._common import Items

Reals = list[Float64 | None]


def _fold(items: Any, combine: Any, start: Any = None) -> Any:
    so_far = None
    for item in items:
        if item is not None:
            earlier = start if so_far is None else so_far
            so_far = item if earlier is None else combine(earlier, item)
    return so_far


def _extreme(items: Any, precedes: Test, is_least: bool) -> Any:
    """Among floats with no NaN, SQL's order is the processor's."""
    if items and isinstance(items[0], float) and (best := extreme_float(items, is_least)) == best:
        return best
    return _fold(items, lambda a, b: b if (precedes(b, a) if is_least else precedes(a, b)) else a)


def _exact_sum(items: Any) -> int | None:
    return _fold(items, lambda a, b: checked_add(a, b, 128), wide(0))


def _real_sum(items: Any) -> float | None:
    if None in items or not items:
        return _fold(items, operator.add, 0.0)
    return functools.reduce(operator.add, items, 0.0)  # `sum` may round otherwise.


def _count(items: Any) -> int:
    return len(items) - items.count(None)


@udf
def list_sum(items: list[Integer | None]) -> HugeInt | None:
    """The sum of the items.

    >>> sql("list_sum([1, NULL, 2])"), sql("list_sum([0.5e0, 2])")
    (Decimal('3'), 2.5)
    """
    return _exact_sum(items)


@list_sum.overload(returns=lambda items: pa.decimal128(38, items.value_type.scale))
def _sum_of_decimals(items: list[Units | None]) -> Stored | None:
    return _exact_sum(items)


@list_sum.overload
def _sum_of_reals(items: Reals) -> float | None:
    return _real_sum(items)


@list_sum.overload(returns=HUGEINT)
def _sum_of_booleans(items: list[bool | None]) -> Stored | None:
    return _fold(items, operator.add, 0)


@udf
def list_avg(items: Reals) -> float | None:
    """The mean of the items.

    >>> list_avg([1, None, 2])
    1.5
    """
    total = _real_sum(items)
    return None if total is None else total / _count(items)


@list_avg.overload
def _mean_of_integers(items: list[Integer | None]) -> float | None:
    total = _exact_sum(items)
    return None if total is None else float(total) / _count(items)


@list_avg.overload(prepare=lambda items_type: 10.0**items_type.value_type.scale)
def _mean_of_decimals(items: list[Units | None], *, state: float) -> float | None:
    total = _exact_sum(items)
    return None if total is None else float(total) / (_count(items) * state)


@udf
def list_product(items: Reals) -> float | None:
    """The product of the items.

    >>> list_product([2, 3])
    6.0
    """
    return _fold(items, operator.mul)


@udf
def list_count(items: Items) -> Unchecked[int]:
    """How many items are not null.

    >>> list_count([1, None])
    1
    """
    return _count(items)


def _item_precedence(items_type: pa.DataType) -> Test:
    return precedence(items_type.value_type)


@udf(prepare=_item_precedence)
def list_min(items: Items, *, state: Test) -> T | None:
    """The least item.

    >>> list_min(["b", "a"])
    'a'
    """
    return _extreme(items, state, True)


@udf(prepare=_item_precedence)
def list_max(items: Items, *, state: Test) -> T | None:
    """The greatest item.

    >>> list_max([1, 3, 2])
    3
    """
    return _extreme(items, state, False)


@udf
def list_first(items: Items) -> T | None:
    """The first item, even if it is null.

    >>> list_first([1, 2])
    1
    """
    return items[0] if items else None


@udf
def list_last(items: Items) -> T | None:
    """The last item, even if it is null.

    >>> list_last([1, 2])
    2
    """
    return items[-1] if items else None


@udf
def list_any_value(items: Items) -> T | None:
    """The first item that is not null.

    >>> list_any_value([None, 2])
    2
    """
    return next((item for item in items if item is not None), None)


@udf
def list_bool_and(items: list[bool | None]) -> bool | None:
    """Whether all the items are true.

    >>> list_bool_and([True, None])
    True
    """
    return _fold(items, operator.and_)


@udf
def list_bool_or(items: list[bool | None]) -> bool | None:
    """Whether any item is true.

    >>> list_bool_or([False, True])
    True
    """
    return _fold(items, operator.or_)


@udf
def list_bit_and(items: list[Integer | None]) -> Integer | None:
    """The bits that all the items have.

    >>> list_bit_and([6, 3])
    2
    """
    return _fold(items, operator.and_)


@udf
def list_bit_or(items: list[Integer | None]) -> Integer | None:
    """The bits that any item has.

    >>> list_bit_or([6, 3])
    7
    """
    return _fold(items, operator.or_)


@udf
def list_bit_xor(items: list[Integer | None]) -> Integer | None:
    """The bits that an odd number of the items have.

    >>> list_bit_xor([6, 3])
    5
    """
    return _fold(items, operator.xor)


@udf(prepare=lambda items_type: key_of(items_type.value_type))
def list_mode(items: Items, *, state: Convert) -> T | None:
    """The most frequent item; of several, the one that comes first.

    >>> list_mode([1, 2, 2])
    2
    """
    tally: dict[Any, tuple[Any, int]] = {}
    for item in items:
        if item is not None:
            first, count = tally.get(state(item), (item, 0))
            tally[state(item)] = first, count + 1
    return max(tally.values(), key=lambda pair: pair[1])[0] if tally else None


@udf
def list_median(items: Reals) -> float | None:
    """The middle item in order, or the mean of the middle two.

    >>> list_median([4, 1, 2, 9])
    3.0
    """
    ordered = sorted(item for item in items if item is not None and item == item)
    count = _count(items)
    if count // 2 >= len(ordered):
        return math.nan if count else None
    low, high = ordered[(count - 1) // 2], ordered[count // 2]
    return low * 0.5 + high * 0.5 if count % 2 == 0 else low


def _variance(items: Any, lost: int) -> float | None:
    """By Welford's method, with `lost` degrees of freedom."""
    count, mean, squares = 0, 0.0, 0.0
    for item in items:
        if item is not None:
            count, distance = count + 1, item - mean
            mean += distance / count
            squares += distance * (item - mean)
    if count <= lost:
        return None
    return squares / (count - lost) if count > 1 else 0.0


def _deviation(items: Any, lost: int) -> float | None:
    variance = _variance(items, lost)
    return None if variance is None else libm("sqrt", variance)


@udf
def list_var_samp(items: Reals) -> float | None:
    """The variance of the items, as a sample.

    >>> list_var_samp([1, 3])
    2.0
    """
    return _variance(items, 1)


@udf
def list_var_pop(items: Reals) -> float | None:
    """The variance of the items, as a population.

    >>> list_var_pop([1, 3])
    1.0
    """
    return _variance(items, 0)


@udf
def list_stddev_samp(items: Reals) -> float | None:
    """The standard deviation of the items, as a sample.

    >>> list_stddev_samp([1, 3, 5])
    2.0
    """
    return _deviation(items, 1)


@udf
def list_stddev_pop(items: Reals) -> float | None:
    """The standard deviation of the items, as a population.

    >>> list_stddev_pop([1, 3])
    1.0
    """
    return _deviation(items, 0)


def _item_text(items_type: pa.DataType) -> Convert:
    return caster(items_type.value_type, pa.string())


def _joined(items: Any, separator: bytes, text_of: Convert) -> bytes | None:
    texts = [text for item in items if (text := text_of(item)) is not None]
    return separator.join(texts) if texts else None


@udf(prepare=_item_text)
def list_string_agg(items: Items, *, state: Convert) -> Utf8 | None:
    """The items as text, with commas between them.

    >>> list_string_agg([1, None, 2])
    '1,2'
    """
    return _joined(items, b",", state)


@udf(prepare=_item_text)
def array_to_string(
    items: Items, separator: ShapesCode[Utf8] | None, *, state: Convert
) -> Utf8 | None:
    """The items as text, with `separator` between them. An empty list gives empty text.

    >>> array_to_string(["a", "b"], "-")
    'a-b'
    """
    return _joined(items, b"," if separator is None else separator, state) if items else b""


def _aggregate(items: pa.DataType, name: str) -> Any:
    name = _SYNONYMS.get(name.lower(), name.lower())
    if name not in _AGGREGATES:
        raise ValueError(f'no aggregate "{name}" among {", ".join(_AGGREGATES)}')
    return resolve(f"list_{name}", items)


_AGGREGATES = (
    *("any_value", "avg", "bit_and", "bit_or", "bit_xor", "bool_and", "bool_or", "count", "first"),
    *("last", "max", "median", "min", "mode", "product", "stddev_pop", "stddev_samp"),
    *("string_agg", "sum", "var_pop", "var_samp"),
)
_SYNONYMS = {
    **{"mean": "avg", "arbitrary": "first", "stddev": "stddev_samp", "variance": "var_samp"},
    **{"group_concat": "string_agg", "listagg": "string_agg"},
}


def _aggregation(items_type: pa.DataType, name: str) -> tuple[Convert, Convert]:
    found = _aggregate(items_type, name)
    return caster(items_type, found.parameters[0].type), found.entry


@udf(
    aliases=["list_aggr", "array_aggregate", "array_aggr", "aggregate"],
    returns=lambda items, name: _aggregate(items, name).result,
    prepare=_aggregation,
)
def list_aggregate(
    items: Items, name: Constant[str], *, state: tuple[Convert, Convert]
) -> Unchecked[Stored] | None:
    """The aggregate that `name` names: 'min' is `list_min`, and so on.

    >>> list_aggregate([1, 2], "min"), list_aggregate([1, 2], "count")
    (1, 2)
    """
    convert, aggregate = state
    return aggregate(convert(items))
