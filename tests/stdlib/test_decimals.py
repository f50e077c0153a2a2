"""Compiled `Decimal` against CPython's."""

import decimal
import itertools
import math
import random
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.harness import Compiled, agrees, check

from udfkit.lower import Refusal, Wide
from udfkit.native import plain_decimal
from udfkit.native.conversions import decimal_from_units, decimal_to_units
from udfkit.stdlib.decimals.number import split_product

MODES = [getattr(decimal, name) for name in dir(decimal) if name.startswith("ROUND_")]
MONEY = ["0", "-0.00", "1", "-1.00", "2.5", "-3.5", "0.005", "19.99", "1234567.895", "100", "7.25"]
MONEY += ["1E+3", "-0.0000001"]
LONG = [f"{Decimal(n) / 7}" for n in (1, -22, 10**9)] + ["9" * 28, "9223372036854775808"]
CONTEXTS = [
    decimal.Context(),
    decimal.Context(prec=5, rounding=decimal.ROUND_FLOOR, capitals=0),
    decimal.Context(prec=50, traps=[decimal.Inexact]),
]


def numbers(count, seed):
    """Runs of 0, 5 and 9 make the ties and the carries."""
    rng = random.Random(seed)
    for _ in range(count):
        alphabet = rng.choice(["0123456789", "09", "05", "9", "0001"])
        digits = "".join(rng.choices(alphabet, k=rng.choice([1, 2, 4, 9, 18, 19, 20, 28, 29, 37])))
        yield f"{rng.choice('+-')}{digits}e{rng.choice([0, -2, rng.randint(-45, 20)])}"


def arithmetic(which: int, a: str, b: str):
    x, y = Decimal(a), Decimal(b)
    if which == 0:
        return str(x + y), str(x - y)
    if which == 1:
        return str(x * y)
    if which == 2:
        return str(x / y)
    if which == 3:
        return str(x // y)
    if which == 4:
        return str(x % y)
    return x < y, x == y, x >= y


@pytest.mark.parametrize("context", CONTEXTS, ids=["default", "short", "trapping"])
def test_arithmetic(context):
    ordinary = context is not CONTEXTS[2]
    with decimal.localcontext(context):
        compiled = Compiled(arithmetic)
        for which in range(6):
            for pair in itertools.product(MONEY + LONG * (which not in (3, 4)), repeat=2):
                assert agrees(compiled, arithmetic, (which, *pair)) or not ordinary, pair
            for pair in zip(numbers(1500, 1), numbers(1500, 2)):
                agrees(compiled, arithmetic, (which, *pair))


def test_integers_and_constants():
    def mixed(a: str, n: int):
        x = Decimal(a)
        results = [
            x * n,
            n - x,
            1 + x / 100,
            x / Decimal("-0.4"),
            x / 3,
            -x,
            +x,
            abs(x),
            Decimal(n),
        ]
        return [str(result) for result in results], x > n, n == x, bool(x), x.adjusted()

    check(mixed, itertools.product([*MONEY, *LONG, *numbers(200, 3)], [0, 1, -7, -(2**63)]), 20)


def test_powers():
    def power(a: str, n: int):
        return str(Decimal(a) ** n)

    bases = ["1.05", "-1.00", "1", "1.0041666", "0.5", "2", "10", *LONG, *numbers(100, 4)]
    bases = [base for base in bases if Decimal(base)]
    check(power, itertools.product(bases, [0, 1, 2, 3, 12, 360, -1, -2, -360]), 20)


@pytest.mark.parametrize("precision", [1, 5, 28, 30])
def test_annuities(precision):
    def factors(rate: str, months: int):
        growth = 1 + Decimal(rate) / 1200
        return (
            str(growth**-months),
            str(growth**months),
            str((-growth) ** round(Decimal(months % 9), 1)),
        )

    rng = random.Random(precision)
    rates = [f"{rng.uniform(0, 40):.{rng.randrange(4)}f}" for _ in range(1500)]
    with decimal.localcontext(prec=precision):
        check(factors, [(rate, rng.randrange(1, 481)) for rate in rates])


def test_a_product_is_split_exactly():
    def parts(a: Wide, b: Wide, drop: int):
        return split_product(a, b, drop)

    rng, compiled = random.Random(0), Compiled(parts)
    for drop, _ in itertools.product(range(1, 39), range(200)):
        a = rng.choice([10**38 - 1, 10**37, rng.randrange(10**38)])
        b = rng.choice([10**drop - 1, 5 * 10 ** (drop - 1), rng.randrange(10**drop)])
        assert compiled(a, b, drop) == divmod(a * b, 10**drop)


def test_rounding():
    def rounded(which: int, a: str, places: int, mode: str):
        x = Decimal(a)
        if which == 0:
            return str(x.quantize(Decimal(1).scaleb(-places), rounding=mode))
        if which == 1:
            return str(round(x, places))
        return str(x.to_integral_value(mode)), str(x.normalize())

    values = [*MONEY, *LONG, *numbers(150, 5)]
    check(rounded, itertools.product(range(3), values, [-2, 0, 2, 20], [*MODES, "nearest"]))


def test_conversions():
    def whole(a: str):
        x = Decimal(a)
        return int(x), round(x), math.floor(x), math.ceil(x)

    def real(a: str, b: float):
        return float(Decimal(a)), Decimal(a) < b, b == Decimal(a)

    def exact(a: float):
        return str(Decimal(a)), str(Decimal.from_float(a))

    def units(a: Wide, scale: int, other: int):
        return decimal_to_units(decimal_from_units(a, scale), other)

    check(whole, [(a,) for a in MONEY + LONG[:3]])
    check(real, itertools.product([*MONEY, *LONG, *numbers(100, 6)], [0.0, 2.5, 0.1, math.inf]), 2)
    check(exact, [(a,) for a in (0.0, -0.0, 2.5, 1e22, -0.375, 0.1, 5e-324, math.nan)], 3)
    scales = [0, 2, 19, 38]
    check(units, itertools.product([0, -5, 1200, 2**63, 1 - 10**38], scales, scales))


def test_parsing():
    def parse(text: str):
        return repr(Decimal(text))

    def plain(text: bytes):
        return plain_decimal(text)

    parser, scanner = Compiled(parse), Compiled(plain)
    for text in ["", "-", ".", "n/a", " 1_0.5e-3\n", "1234567890.12345678", "12345678901", "1e"]:
        assert agrees(parser, parse, (text,))
    pieces = [*"0019..-+eE_ /:\0٣", "12345", "inf", "NaN", "s", "\x1c"]

    @settings(max_examples=400, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(pieces), max_size=7).map("".join))
    def compare(text):
        agrees(parser, parse, (text,))
        assert agrees(scanner, plain, (text.encode(),))

    compare()


def test_formats():
    def formats(a: str):
        x = Decimal(a)
        return f"{x}|{x:,}|{x:f}|{x:,.2f}|{x:+012.1f}|{x:é^11.0%}|{x: z.1f}|{x:<9}|{x:%}"

    check(formats, [(a,) for a in [*MONEY, *LONG, "0E+2", "-0.04"]])
    check(formats, [(a,) for a in numbers(200, 7)], 40)


def test_what_is_refused():
    def scientific(a: str):
        return f"{Decimal(a):.2e}"

    with pytest.raises(Refusal, match="formatted with"):
        Compiled(scientific)
    with decimal.localcontext(Emax=99), pytest.raises(Refusal, match="range of exponents"):
        Compiled(arithmetic)


CENT = Decimal("0.01")
RATES = {"EUR": Decimal("1.0842"), "JPY": Decimal("0.006713")}
BRACKETS = [(Decimal(10_000), Decimal("0.1")), (Decimal(50), Decimal("0.05"))]


def converted(a: str, n: int):
    amount = Decimal(a) * RATES["EUR" if n > 0 else "JPY"]
    return decimal_to_units(amount.quantize(CENT, rounding=decimal.ROUND_HALF_UP), 2)


def accumulated(a: str, n: int):
    balance, total = Decimal(a), 0
    for _ in range(n):
        balance *= 1 + Decimal("0.05") / 12
        total += balance
    return str(balance), str(total)


def collected(a: str, n: int):
    items = [Decimal(a) * rate for floor, rate in BRACKETS if Decimal(a) < floor] + [CENT * n]
    return str(sum(items)), str(max(items)), [str(x) for x in sorted(items)], Decimal(a) in items


def keyed(a: str, n: int):
    seen = {Decimal(a), Decimal(n), Decimal("1.0")}
    return len(seen), n in {Decimal(a)}, Decimal(a) in {Decimal("2.50"), Decimal(100), CENT}


def optional(a: str, n: int):
    x = Decimal(a) if n else None
    return str(x or Decimal(0)), x == None, isinstance(x, Decimal), str(max(Decimal(a), 0))  # noqa: E711


def printed(a: str, n: int):
    x = Decimal(a)
    return "%s %.2f" % (x, x), "{:.1f}".format(x), f"{x!r}", str(Decimal(str(n / 8)))  # noqa: UP031, UP032


@pytest.mark.parametrize("function", [converted, accumulated, collected, keyed, optional, printed])
def test_among_the_rest_of_the_language(function):
    check(function, itertools.product(MONEY, [0, 1, 30]))
