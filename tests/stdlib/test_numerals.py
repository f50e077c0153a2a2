import enum
import itertools
import math
import random
import struct
from decimal import Decimal, localcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.harness import Compiled, agrees, check

from udfkit import native
from udfkit.lower import Refusal, Wide

RNG = random.Random(0)
SOME = settings(max_examples=300, derandomize=True, deadline=None, database=None)
INTEGERS = [0, 1, -1, 7, 42, -999, 1000, 10**8 - 1, 10**8, -(10**16), 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, 1.5, 2.675, -0.0004, 1e-5, 9.9999995, 999.5, 1234567.891, 1e15, 1e16]
FLOATS += [1e22, 1e23, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 1 / 3, 100.0]
FLOATS += [math.inf, -math.inf, math.nan]
WRITTEN = """
0 7 -7 +7 007 -0 12345678 -12345678 123456789 999999999999999999 -9223372036854775808 1_000 1__0
_1 1_ - + +-1 1- 1.5 -2.5 .5 5. . -. 1.2.3 1e3 1E-3 1e 1e+ e1 .e1 1.e1 1e1_0 1_.5 1._5 0x1F
0X_1f 0x 0_x1 -0x1 0x1__f 0b101 0b2 0o17 0_0 01 z Z9 1,5 / : ٤٢ -１.５ ² 1é inf -Infinity +nan
infinit nane 1e400 1e-400 0e999999999999999999999 1e-999999999999999999999 123456789012345.6
999999999999999 9999999999999999 .000000000000001 127.5 49e-2 0.05e1
"""
NUMERALS = WRITTEN.split()
NUMERALS += [
    "",
    " ",
    " 12\n",
    "1 2",
    "\x1c1",
    "\x1c١",
    "\u20037\xa0",
    "1\0",
    "0x1f ",
    "0" * 70 + "1",
]


def random_floats(count, form="d"):
    found = struct.unpack(f"{count}{form}", RNG.randbytes(count * struct.calcsize(form)))
    return [value for value in found if math.isfinite(value)]


def near_midpoints(pairs):
    """The exact middle of each pair of neighbours, and texts just to each side of it."""
    with localcontext(prec=1200):
        for low, high in pairs:
            middle = (Decimal(low) + Decimal(high)) / 2
            yield from (f"{middle:.{places}e}" for places in (16, 18, 19, 25))
            yield from map(str, (middle, middle.next_minus(), middle.next_plus()))


def singles(values):
    return [(value,) for value in values]


def test_int_of_text():
    def parse(text: str):
        return int(text)

    def parse_bytes(text: bytes):
        return int(text)

    check(parse, singles(NUMERALS))
    check(parse, [(str(2**63),), ("9" * 60,), ("0" * 5000,)], declined=3)
    check(parse_bytes, [(text.encode(),) for text in NUMERALS])
    runs = [sign + "918273645091827364"[:size] for sign in ("", "-") for size in range(7, 19)]
    spoiled = [
        run[:at] + mark + run[at + 1 :] for run in runs for at in (1, 6, 9) for mark in "/:_"
    ]
    check(parse, singles(runs + spoiled))


def test_int_in_a_base():
    def parse(text: str, base: int):
        return int(text, base=base)

    def digest(text: str):
        return int(text, 16) % 1000, int(text[:24], 16) >> 60

    short = [text for text in NUMERALS if len(text) < 12]
    check(parse, itertools.product(short, [0, 1, 2, 8, 10, 16, 36, 37]))
    check(digest, singles(["ff", "f" * 16, "-" + "e" * 24, "g", "", "0xf", "9e" * 32]))


def test_the_remainder_of_a_long_numeral():
    def rest(text: str, modulus: int):
        return int(text) % 97, int(len(text) / 2) % 3, int(text, 36) % modulus

    def computed(text: str, modulus: int):
        return int(text, 16) % 10**8, int(text, 36) % (modulus + 1)

    texts = ["7", "-12", "3214282912345698765432161182", "9" * 600, "9" * 30 + "!"]
    for function in rest, computed:
        check(function, itertools.product([*texts, "z" * 40], [1, 97, 2**32 - 1, 2**32, 2**42 - 1]))
    check(rest, [("12", 0), ("12", -5), ("12", 2**40)])


def test_a_digit_is_narrow():
    def total(text: str):
        found = 0
        for character in text:
            found = int(character) * 2 + found % 1000
        return found

    check(total, singles(["", "0123456789", "12/", "1:", "1٤2", "²"]))


def test_float_of_text():
    def parse(text: str):
        return float(text)

    edges = [0.0, 5e-324, 2.225073858507201e-308, 2.0**53, 1e23, 1.0]
    pairs = [(x, math.nextafter(x, math.inf)) for x in edges + random_floats(300)]
    texts = [*NUMERALS, *map(repr, FLOATS + random_floats(2000))]
    texts += near_midpoints([*pairs, (1.7976931348623157e308, 2**1024)])
    texts += [f"{RNG.gauss(0, 10 ** RNG.randrange(12)):.{n % 12}f}" for n in range(2000)]
    texts += [f"{n}e{power}" for n in (1, 25, 10**19 - 1) for power in range(-350, 312)]
    check(parse, singles(texts))


def test_any_text_is_read_as_cpython_reads_it():
    def parse(text: str, as_float: bool):
        return float(text) if as_float else int(text)

    compiled = Compiled(parse)

    @SOME
    @given(st.text("0123456789._-+eE ٣", max_size=12), st.booleans())
    def compare(text, as_float):
        assert agrees(compiled, parse, (text, as_float))

    compare()


def test_sql_integers():
    def parse(text: bytes, signed: bool):
        return native.parse_integer(text) if signed else native.parse_integer(text, False)

    large = [f"{n}{tail}" for n in (2**63 - 1, -(2**63), 2**64 - 1) for tail in ("", ".5", "0e-1")]
    texts = [text.encode() for text in [*NUMERALS, *large, "0x" + "f" * 16, "0x" + "f" * 50]]
    check(parse, itertools.product(texts, [True, False]))


def test_float32():
    def parse(text: bytes):
        return native.parse_float32(text)

    def spell(value: float):
        return native.float32_text(value)

    codes = [0, 1, 0x7FFFFF, 0x7F7FFFFE, *(RNG.getrandbits(30) for _ in range(100))]
    pairs = [struct.unpack("2f", struct.pack("2I", code, code + 1)) for code in codes]
    texts = [*NUMERALS, *near_midpoints([*pairs, (2**128 - 2**104, 2**128)])]
    check(parse, [(text.encode(),) for text in texts])
    near = [10.0**n * (1 + k * 2**-24) for n in range(-5, 18) for k in (-2, -1, 0, 2)]
    check(spell, singles(near + [10 ** RNG.uniform(-5, 17) for _ in range(300)]))
    check(spell, singles(FLOATS + random_floats(300, "f") + [2.0**n for n in range(-149, 128)]))


def test_shortest_text():
    def spell(value: float):
        return str(value)

    powers = [2.0**n for n in range(-1074, 1024)] + [float(f"1e{n}") for n in range(-323, 309)]
    powers += [math.nextafter(10.0**n, to) for n in range(-6, 18) for to in (0, math.inf)]
    powers += [10 ** RNG.uniform(-5, 17) for _ in range(2000)] + [2.0**53 + 2, 2.0**53 + 8]
    check(spell, singles(FLOATS + powers + random_floats(3000) + [n / 100 for n in range(999)]))


def test_integers_as_text():
    def spell(n: int, w: Wide):
        return str(n), f"{n:02d} {n:+012,} {n:é^9} {n > 3} {n > 3:3} {None} {w} {w:#_x}", bin(n)

    check(spell, itertools.product(INTEGERS, [0, 10**19, 2**64, 10**36, -(2**127)]))


def test_constant_specs():
    def spell(x: float, text: str, width: int):
        numbers = f"{x} {x:.2f} {x:,.1f} {x:.1%} {x:10.3e} {x:g} {x:z.0f} {width:.1f}"
        return numbers, f"{text:>{width}}|{text:*^7.2}|{text!r}|{text!a}|{x:{width}.{width}f}"

    check(spell, itertools.product(FLOATS, ["", "größe", "it's\n\x7f\u200b🙂", "'\"\\"], [0, 9]))


def specs(kinds):
    parts = (
        ["", "", "<", ">", "^", "=", "*<", "0=", "0>", "é^"],
        ["", "", "+", "-", " "],
        ["", "", "", "z"],
        ["", "", "#"],
        ["", "", "0"],
        ["", "1", "8", "9", "13", "40"],
        ["", "", ",", "_"],
        ["", "", "", ".0", ".1", ".3", ".14", ".17", ".40"],
        ["", *kinds],
    )
    return ["".join(map(RNG.choice, parts)) for _ in range(1500)]


def test_specs_known_only_at_run_time():
    def of_float(value: float, spec: str):
        return format(value, spec)

    def of_integer(value: int, spec: str):
        return format(value, spec)

    def of_text(value: str, spec: str):
        return format(value, spec)

    floats = FLOATS * 8 + random_floats(30) + [RNG.gauss(0, 1e4) for _ in range(60)]
    for function, values, kinds in (
        (of_float, floats, "eEfFgG%d"),
        (of_integer, INTEGERS, "bcdoxXfs"),
        (of_text, ["", "ab", "größe"], "sd"),
    ):
        compiled = Compiled(function)
        for spec, _ in itertools.product([*specs(kinds), ".", ",_", "5 ", "dd", "é"], range(4)):
            args = RNG.choice(values), spec
            if not agrees(compiled, function, args):
                with pytest.raises((ValueError, OverflowError)):
                    function(*args)


def test_templates():
    def fill(n: int, x: float, text: str | None):
        return (
            "%d|%5d|%-05d|%+.3d|%#06x|%o|%%|%s" % (n, n, n, n, n, n, n > 0),  # noqa: UP031
            "%f|%08.2f|% e|%#g|%-7s|%.2r" % (x, x, x, n, text, text),  # noqa: UP031
            "<%s>" % text,  # noqa: UP031
            "{} {:>{}} {{}} {name!r:>8} {pair[1]:.1f}".format(x, n, 6, name=text, pair=(n, x)),
            f"{n}{text}{n.real}",
        )

    def mistaken(x: float, text: str):
        return "%d %c" % (x, text) if x else "%d" % text  # noqa: UP031

    check(fill, itertools.product(INTEGERS[:7], FLOATS, [None, "é"]))
    check(mistaken, itertools.product([0.0, -2.7, math.nan], ["5", "55"]))


def test_a_wrong_template_is_left_to_cpython():
    def fill(n: int):
        return "{} {}".format(n)  # noqa: F524

    with pytest.raises(Refusal, match="no argument fits"):
        Compiled(fill)


def test_containers_as_text():
    def spell(items: list[float | None], text: str):
        return str(items), f"{(text, 1)} {(text,)}", repr(text.encode())

    check(spell, [([], "a"), ([1.5, None], "é'")])


def test_integers_as_bytes():
    def convert(n: int, size: int, order: str, signed: bool):
        data = n.to_bytes(size, order, signed=signed)
        return data, int.from_bytes(data, order, signed=signed), int.from_bytes(data)

    check(convert, itertools.product([*INTEGERS, 128], [1, 8, 9], ["big", "little"], [False, True]))


def test_random_numbers_are_spread_evenly():
    def draw(count: int):
        return [native.random() for _ in range(count)]

    compiled = Compiled(draw)
    values = compiled(5000) + compiled(5000)
    assert len(set(values)) == len(values)
    assert 0 <= min(values) < 0.01 and 0.99 < max(values) < 1
    assert sum(values) / len(values) == pytest.approx(0.5, abs=0.03)


class Shown(enum.Enum):
    ONE, TWO = 1, 2

    def __str__(self):
        return "by str"

    def __format__(self, spec):
        return "by format"


def test_a_format_method_is_not_passed_over():
    def show(n: int):
        return f"{Shown(n)}"

    check(show, [(1,), (2,)])


def test_widths_and_precisions_that_are_arguments():
    def starred(width: int, places: int, n: int):
        numbers = "%0*d|%*.*f|%.*x" % (width, n, width, places, n / 3, places, n)  # noqa: UP031
        return numbers, "%*s|%-*.*r|%*c" % (width, n, width, places, "é", width, 65)  # noqa: UP031

    check(starred, list(itertools.product([-7, -1, 0, 9], [-2, 0, 1, 5], [0, -42])))


def test_widths_in_the_millions_are_compiled():
    def wide_field(spec: str):
        return format(-2.5, spec)[-12:], len(format(-2.5, spec))

    for spec in "é^12000000", "012000001,.1f", ".12000000f", "#.12000000g", ".2000000000g":
        assert Compiled(wide_field)(spec) == wide_field(spec)
