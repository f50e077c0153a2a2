"""`pd.isna`, and the constants `pd.NA` and `pd.NaT`.

What those two do with another value nearly always depends on its class alone. So pandas is asked
at compile time, with samples of that class, and the row is declined if the answers differ.
"""

import inspect
import itertools
import math
import operator
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import BOOL, Refusal, folding, status
from udfkit.lower.expressions import Expressions
from udfkit.lower.operators import SYMBOLS
from udfkit.lower.overloads import special
from udfkit.lower.types import Const, Type, Union, Value, constant, known
from udfkit.stdlib.containers.hashing import STAND_INS

NAType, NaTType = type(pd.NA), type(pd.NaT)

_NEVER_MISSING = (
    *(int, str, bytes, date, time, timedelta, tuple, dict, set, frozenset, np.integer, np.bool_),
    Decimal,  # One that is not finite has no compiled form.
)
_NUMBERS = 0, 1, -1, 7
_MOMENTS = datetime(2001, 2, 3), datetime(2001, 2, 3, tzinfo=UTC)
_SAMPLES: dict[type, tuple[Any, ...]] = {
    **{cls: tuple(map(cls, _NUMBERS)) for cls in (int, Decimal, timedelta, pd.Timedelta, np.int64)},
    **{cls: tuple(map(cls, (*_NUMBERS, 0.5, math.nan, math.inf))) for cls in (float, np.float64)},
    str: ("", "a", "%s"),
    date: (date(2001, 2, 3),),
    time: (time(),),
    datetime: _MOMENTS,
    pd.Timestamp: tuple(map(pd.Timestamp, _MOMENTS)),
}
_NAT_METHODS = [NaTType.isoformat] + [
    method
    for name, method in vars(NaTType).items()
    if inspect.isroutine(method) and name[0] != "_" and name not in ("now", "today", "utcnow")
]

folding.IMMUTABLE_CLASSES += NAType, NaTType
STAND_INS[NAType] = STAND_INS[NaTType] = lambda _: (None, "missing")


def _verdict(kind: Type) -> bool | None:
    """Whether values of a type are missing, if all are or none is."""
    if isinstance(kind, Const):
        found = pd.isna(kind.value)
        return bool(found) if isinstance(found, bool | np.bool_) else None
    is_present = issubclass(kind.python, _NEVER_MISSING) and kind.python is not np.timedelta64
    return False if is_present else None


@special(pd.isna, fold=False)
def _is_missing(code: Expressions, value: Value) -> Value:
    def test(member: Value) -> Value:
        if (verdict := _verdict(member.type)) is not None:
            return constant(verdict)
        # pandas 2 has an option that counts infinity as missing.
        if not issubclass(member.type.python, float | np.floating) or pd.isna(math.inf):
            raise Refusal(f"pandas.isna({member.type}) is not compiled")
        number = code.invoke(float, member)
        return code.invoke(operator.ne, number, number)

    return code.split(value, test)


@special(pd.notna, fold=False)
def _is_present(code: Expressions, value: Value) -> Value:
    return code.invoke(operator.not_, _is_missing(code, value))


def _outcome(target: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """A call's result as a constant, or the class of its exception."""
    try:
        return constant(target(*args, **named))
    except Exception as error:
        return type(error)


def _with_marker(target: Any, code: Expressions, /, *args: Value, **named: Value) -> Value | None:
    kinds = [value.type for value in (*args, *named.values())]
    if any(isinstance(kind, Union) for kind in kinds):
        return None
    if not any(kind.python in (NAType, NaTType) for kind in kinds):
        if target in _NAT_METHODS:  # A union's method is paired with each of its members.
            raise code.fail(status.DECLINED)
        return None
    if not all(isinstance(value.type, Const) for value in named.values()):
        raise code.fail(status.DECLINED)
    if flag := next((value for value in args if value.type is BOOL), None):

        def given(truth: bool) -> Value | None:
            fixed = (constant(truth) if value is flag else value for value in args)
            return _with_marker(target, code, *fixed, **named)

        return code.branch(flag, lambda: given(True), lambda: given(False))
    keywords = {name: known(value) for name, value in named.items()}
    calls = itertools.product(*(_samples(value.type) for value in args))
    match list({_outcome(target, call, keywords) for call in calls}):
        case [Value() as result] if folding.is_immutable(known(result)):
            return result
        case [error] if not isinstance(error, Value) and not issubclass(error, Warning):
            raise code.fail(error)
    raise code.fail(status.DECLINED)


def _samples(kind: Type) -> tuple[Any, ...]:
    if isinstance(kind, Const) and folding.is_immutable(kind.value):
        return (kind.value,)
    return _SAMPLES.get(kind.python, ())


for _target in (
    *(*SYMBOLS, operator.neg, operator.pos, operator.invert, divmod),
    *(abs, bool, float, format, int, len, repr, round, str, *_NAT_METHODS),
):
    special(_target, fold=False, keywords=True, first=True)(partial(_with_marker, _target))
