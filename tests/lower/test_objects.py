"""Users' classes, and calls that spread or name their arguments, beside CPython."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import pytest
from support.harness import Compiled, check

import udfkit as uk
from udfkit.lower import Refusal, from_source
from udfkit.registry import Registry

NUMBERS = [(n,) for n in (-3, 0, 1, 2, 5, 9)]
ABSENT = object()
DEFAULTS, RATES = [1, 2], {1: 10}


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __add__(self, other):
        return Money(self.cents + other.cents) if isinstance(other, Money) else NotImplemented

    def __radd__(self, other):
        return Money(self.cents - other)

    def __iadd__(self, other):
        self.cents += other
        return self

    def __eq__(self, other):
        return self.cents % 2 == other.cents % 2 if isinstance(other, Money) else NotImplemented

    def __lt__(self, other):
        return self.cents < other

    def __contains__(self, divisor):
        return self.cents % divisor

    def __repr__(self):
        return f"{self.cents}c"

    def __len__(self):
        return self.cents & 1


class Tip(Money):
    def __radd__(self, other):
        return Money(7)


class Wildcard:
    def __eq__(self, other):
        return True


class Rule(ABC):
    uses = 0

    def __init__(self, limit):
        super().__init__()
        self.__limit = limit

    @abstractmethod
    def score(self, n):
        self.uses += 1
        return n - self.__limit


class Doubled(Rule):
    def __init__(self, limit):
        super().__init__(limit + 1)

    def score(self, n):
        return 2 * super().score(n) + self.uses


@dataclass
class Band:
    low: int
    high = 0

    def __post_init__(self):
        self.high = self.low + 10


BANDS = [Band(1), Band(2)]


class Point(NamedTuple):
    x: int
    y: int = 4


def in_place(n: int):
    total = alias = Money(n)
    total += 2
    return alias.cents, total.cents


def reflected(n: int):
    return (1 + Money(n)).cents, (Money(n) + Tip(1)).cents, 2 > Money(n)  # noqa: SIM300


def equality(n: int):
    maybe = Wildcard() if n > 1 else None
    return Money(n) != Money(1), Money(n) == n, None == Wildcard(), maybe == None  # noqa: E711, SIM300


def truth(n: int):
    return 3 in Money(n), 3 not in Money(n), bool(Money(n))


def text(n: int):
    return str(Money(n)), f"{Money(n)} {Tip(n)!r:>5}"


def inheritance(n: int):
    return Doubled(n).score(3), Doubled(n).__class__.__name__


def attributes(n: int):
    point = Point(n)
    found = (
        getattr(point, "x", -1),
        getattr(point, "z", -1),
        hasattr(n, "real"),
        hasattr(point, "z"),
    )
    return found, BANDS[n % 2].high, point._asdict()["x"], dict(a=n, b=2)["a"]


def constants(n: int):
    items, rate = DEFAULTS[:], RATES.get(n, ABSENT)
    items.append(n)
    return items, 0 if rate is ABSENT else rate + 1


def patterns(n: int):
    match deque([n, 1]):
        case [first, _] if isinstance(first, int if n > 1 else str):
            return first
    return None


def late_binding(n: int):
    def update(function):
        return function

    read = update(lambda: n)
    n += 1
    return read()


@pytest.mark.parametrize(
    "function",
    [
        *(in_place, reflected, equality, truth, text, inheritance),
        *(attributes, constants, patterns, late_binding),
    ],
)
def test_agrees_with_cpython(function):
    check(function, NUMBERS)


def test_a_list_is_spread_over_the_parameters():
    def ordinal(text: str):
        parts = [int(part) for part in text.split("-")]
        return date(*parts).toordinal(), Point(*parts[2:]), Point(*parts[1:])

    check(ordinal, [("2024-02-29",), ("2023-02-29",), ("x",), ("2024-02",)], declined=1)


def test_a_failed_import_is_left_to_cpython():
    def missing(n: int):
        if n > 5:
            from math import nothing  # noqa: F401
        return n

    check(missing, NUMBERS, declined=1)


class Twice:
    def __get__(self, owner, cls):
        return 0 if owner is None else 2 * owner.cents


class Fee(Money):
    doubled = Twice()


@Registry().udf
def describe(value: int) -> int:
    return 1


@describe.overload
def _(value: float) -> int:
    return 2


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return describe(n / 2)", "has overloads"),
        ("return Fee(n).doubled", "descriptor 'doubled'"),
        ("return max(*range(n))", "length that is not known"),
        ("try: return 1 // n\n    except 5: pass", "not a class of exceptions"),
        ("with localcontext(prec=0): pass", "context is not valid"),
    ],
)
def test_refusals(body, reason):
    source = f"from decimal import localcontext\ndef f(n: int):\n    {body}\n"
    with pytest.raises(Refusal, match=reason):
        Compiled(from_source(source, globals()))


def test_an_overload_with_an_unknown_option_is_a_compile_error():
    with pytest.raises(uk.CompileError, match="no option return_type="):
        describe.overload(return_type=int)
