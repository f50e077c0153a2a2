"""The built-in functions that reduce an iterable to one value."""

import functools
import operator
import sys
from typing import Any

from udfkit.lower import Refusal, checked, decline, implements, is_constant, protocol, type_of
from udfkit.lower.lattice import lift
from udfkit.lower.overloads import special
from udfkit.lower.types import BOOL, Value
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.numeric_lists import float_sum, holds_floats, holds_numbers
from udfkit.native import extreme_float
from udfkit.stdlib.containers.equality import has_own_comparisons
from udfkit.stdlib.containers.sorting import check_ordered
from udfkit.stdlib.containers.unordered import has_no_twins, in_any_order, is_unordered
from udfkit.stdlib.iterators import Omitted

__udfkit_unchecked__ = True

_IS_COMPENSATED = sys.version_info >= (3, 12)
_COMPENSATES_INTEGERS = sys.version_info >= (3, 14)


@checked
def _compensated_sum(iterable: Any, start: int | float) -> Any:
    """Neumaier's summation, which CPython takes up once the total is a float."""
    total, error, is_plain = start, 0.0, True
    for item in iterable:
        if type(item) not in (bool, int, float):
            if error:
                decline()
            total, is_plain = total + item, False
        elif type(total) is float and (isinstance(item, float) or _COMPENSATES_INTEGERS):
            if not is_plain:
                decline()  # After an item of another class, CPython may never take it up again.
            rounded = total + item
            large, small = (total, item) if abs(total) >= abs(item) else (item, total)
            total, error = rounded, error + (large - rounded + small)
        else:
            total = total + item
    if isinstance(total, float) and error != 0 and error - error == 0:
        return total + error
    return total


def _narrowed(item: Any) -> Any:
    """CPython leaves its loop for floats, and does not return, at an integer past a word."""
    return word(item) if type(item) is int else item


@implements(protocol.count_items, fold=False)
def count_items(items: Any) -> int:
    """No run lasts for 2**63 rounds, so there is no test to keep LLVM from merging them."""
    count = 0
    for _ in in_any_order(items):
        count += 1
    return count


@special(protocol.exact_bool, fold=False)
def exact_bool(code: Any, value: Value) -> Value:
    if lift(value.type) is not BOOL:
        raise Refusal(f"a {value.type} is no bool")
    return value


@implements(sum)
@checked
def total(iterable: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str | bytes):
        raise TypeError
    is_number = type(start) is int or type(start) is float
    if _IS_COMPENSATED and is_number and not is_unordered(iterable):
        return _compensated_sum(map(_narrowed, iterable), _narrowed(start))
    if type(start) in (int, float) and holds_floats(type_of(iterable)) and iterable:
        return float_sum(iterable, float(start))
    # Floats are added to 0.0, so that no round has to ask whether the total is still an int.
    # The flags are None or True, so that one which is never set is known at compile time.
    takes_floats, floats = _is_zero(start) and not is_unordered(iterable), 0.0
    has_floats = has_others = None
    for item in in_any_order(iterable):
        if takes_floats and type(item) is float and has_others is None:
            floats, has_floats = floats + item, True
            continue
        start, has_floats, has_others = (start if has_floats is None else floats) + item, None, True
        if is_unordered(iterable) and not isinstance(start, int):
            decline()
    return start if has_floats is None else floats


def _is_zero(start: Any) -> bool:
    return type(start) is int and is_constant(start) and start == 0


def _extreme(iterable: Any, key: Any, default: Any, is_least: bool) -> Any:
    if key is None and isinstance(iterable, list) and holds_numbers(type_of(iterable)) and iterable:
        is_real = holds_floats(type_of(iterable))
        if is_real and (found := extreme_float(iterable, is_least)) == found:
            return found
        # With nothing to test for being the first, a round has no branch.
        found = iterable[0]
        for item in iterable:
            found = item if (item < found if is_least else item > found) else found
        return found
    best = None
    for item in in_any_order(iterable):
        rank = item if key is None else key(item)
        if is_unordered(iterable):
            check_ordered(rank)
            may_differ = key is not None or not has_no_twins(type_of(item))
            if has_own_comparisons(rank) or (may_differ and best is not None and rank == best[0]):
                decline()
        if best is None or (rank < best[0] if is_least else rank > best[0]):
            best = rank, item
    if best is not None:
        return best[1]
    if default is Omitted:
        raise ValueError
    return default


@implements(min)
def least_of(iterable: Any, /, *, key: Any = None, default: Any = Omitted) -> Any:
    return _extreme(iterable, key, default, True)


@implements(max)
def greatest_of(iterable: Any, /, *, key: Any = None, default: Any = Omitted) -> Any:
    return _extreme(iterable, key, default, False)


@implements(min)
def least(first: Any, second: Any, /, *others: Any, key: Any = None) -> Any:
    if key is not None:
        return _extreme((first, second, *others), key, Omitted, True)
    for other in (second, *others):
        first = other if other < first else first
    return first


@implements(max)
def greatest(first: Any, second: Any, /, *others: Any, key: Any = None) -> Any:
    if key is not None:
        return _extreme((first, second, *others), key, Omitted, False)
    for other in (second, *others):
        first = other if other > first else first
    return first


def _has_one(iterable: Any, truth: bool) -> bool:
    found = False
    for item in in_any_order(iterable):
        if bool(item) == truth:
            found = True
            # In CPython's order for a set, one of the rest may come first, and fail.
            if not is_unordered(iterable):
                break
    return found


@implements(any)
def any_true(iterable: Any, /) -> bool:
    return _has_one(iterable, True)


@implements(all)
def all_true(iterable: Any, /) -> bool:
    return not _has_one(iterable, False)


@implements(functools.reduce)
def reduce(function: Any, iterable: Any, initial: Any = Omitted, /) -> Any:
    if function is operator.add and type(initial) is float and holds_floats(type_of(iterable)):
        return float_sum(iterable, initial)
    so_far = None if initial is Omitted else (initial,)
    for item in iterable:
        so_far = (item if so_far is None else function(so_far[0], item),)
    if so_far is None:
        raise TypeError
    return so_far[0]
