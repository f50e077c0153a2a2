"""Moves out of the loop what all rows have in common, and swaps costly operations for cheap ones.

No rule changes a result by one bit.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import pyarrow as pa

from udfkit.expr import bound
from udfkit.optimize.facts import Facts, reads_clock
from udfkit.optimize.rewriting import Rewritten, apply, comparison, operator
from udfkit.optimize.tables import tabulate
from udfkit.registry.resolved import Resolved
from udfkit.stored import family, limits

_ROUNDING = {"<": math.ceil, ">=": math.ceil, "<=": math.floor, ">": math.floor}
"""For a whole x, `x < 2.5` is `x < 3` and `x > 2.5` is `x > 2`."""
_AGAINST_NUMBER: dict[str, Callable[[float, float], bool]] = {
    "=": lambda x, number: x == number,
    "<>": lambda x, number: x != number,
    "<": lambda x, number: x < number,
    "<=": lambda x, number: x <= number,
    ">": lambda x, number: not x <= number,
    ">=": lambda x, number: not x < number,
}
"""In SQL, NaN follows every number."""
_EXACT_IN_DOUBLE = 2**53
_NORMAL_IN_FLOAT = range(-125, 127)
"""Exponents whose power of two, and its reciprocal, even a 32-bit float holds."""


def hoist(query: bound.Query, facts: Facts) -> Rewritten:
    def rule(node: bound.Node) -> bound.Node | None:
        if isinstance(node, bound.Case):
            return tabulate(node, facts.compiler)
        if isinstance(node, bound.Call) and node.function.builtin:
            return _invariant(node, facts) or _reciprocal(node) or _uncast(node) or _ordered(node)
        return None

    return apply(query, rule)


def _invariant(node: bound.Call, facts: Facts) -> bound.Node | None:
    """Arithmetic on the clock. With values of fixed size it is quick, so it needs no guard."""
    function = node.function
    if not all(isinstance(arg, bound.Literal | bound.Invariant) for arg in node.args):
        return None
    is_timely = reads_clock(function) or any(isinstance(a, bound.Invariant) for a in node.args)
    types = node.type, *(arg.type for arg in node.args)
    is_fixed = all(pa.types.is_primitive(type) or pa.types.is_decimal128(type) for type in types)
    if is_timely and is_fixed and not facts.is_volatile(node) and facts.compiler(function).is_whole:
        return bound.Invariant(node.type, node.args, function)
    return None


def _reciprocal(node: bound.Call) -> bound.Node | None:
    """`x / 8` as `x * 0.125`: both round the same real number."""
    match node.function.name, node.args:
        case "/", (dividend, bound.Literal(value=float(divisor))) if dividend.type == node.type:
            mantissa, exponent = math.frexp(divisor)
            is_exact = abs(mantissa) == 0.5 and exponent in _NORMAL_IN_FLOAT
            if is_exact and pa.types.is_floating(node.type):
                factor = bound.Literal(node.type, (), 1 / divisor)
                return bound.Call(node.type, (dividend, factor), operator("*", node.type))
    return None


def _uncast(node: bound.Call) -> bound.Node | None:
    """A comparison of a widened value with a literal, as one in the value's own type."""
    found = comparison(node)
    if not found or bound.builtin_name(found.subject) != "cast" or len(found.subject.args) != 1:
        return None
    (cast, symbol, literal), [value] = found, found.subject.args
    if not _is_widening(value.type, cast.type) or not math.isfinite(literal.value):
        return None
    exact = Fraction(literal.value) * 10 ** _scale(value.type) / 10 ** _scale(cast.type)
    if exact.denominator != 1 and symbol not in _ROUNDING:
        return None
    units, (low, high) = _ROUNDING.get(symbol, math.floor)(exact), limits(value.type)
    if not low <= units <= high:
        return None
    operands = value, bound.Literal(value.type, (), units)
    return bound.Call(node.type, operands, operator(symbol, value.type))


def _ordered(node: bound.Call) -> bound.Node | None:
    """A comparison of a float with a literal that is a number, as one instruction and not three."""
    found = comparison(node)
    if not found or not pa.types.is_floating(found.literal.type) or math.isnan(found.literal.value):
        return None
    function = _against_number(found.symbol, found.literal.type)
    return bound.Call(node.type, (found.subject, found.literal), function)


@functools.cache
def _against_number(symbol: str, type: pa.DataType) -> Resolved:
    return replace(operator(symbol, type), entry=_AGAINST_NUMBER[symbol])


def _is_widening(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether the cast keeps every value exactly."""
    if pa.types.is_integer(source) and target == pa.float64():
        return limits(source)[1] <= _EXACT_IN_DOUBLE
    if not (_is_exact(source) and _is_exact(target)) or _scale(target) < _scale(source):
        return False
    (low, high), factor = limits(target), 10 ** (_scale(target) - _scale(source))
    return all(low <= limit * factor <= high for limit in limits(source))


def _is_exact(type: pa.DataType) -> bool:
    return pa.types.is_integer(type) or (family(type) == "decimal" and type.scale >= 0)


def _scale(type: pa.DataType) -> int:
    return getattr(type, "scale", 0)
