import itertools
import math
import random

import pytest
from support.harness import check

from udfkit import native
from udfkit.lower import Wide

RNG = random.Random(0)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 0.1, 710.0, -1e15, 5e-324, 1.7976931348623157e308]
SPECIAL += [math.inf, -math.inf, math.nan]
ORDINARY = [RNG.uniform(-1, 1) * 10 ** RNG.randrange(-3, 9) for _ in range(40)]
FLOATS = SPECIAL + ORDINARY
PAIRS = list(itertools.product(FLOATS, repeat=2))
UNARY = """acos acosh asin asinh atan atanh cbrt cos cosh degrees erf erfc exp exp2 expm1 fabs frexp
isfinite isinf isnan log log10 log1p log2 modf radians sin sinh sqrt tan tanh ulp"""


def outcome(function, *args):
    try:
        return function(*args)
    except ValueError:
        return "domain"
    except OverflowError:
        return "range"
    except ZeroDivisionError:
        return "zero"


@pytest.mark.parametrize("part", range(3))
def test_functions_of_one_float(part):
    functions = tuple(getattr(math, name) for name in UNARY.split()[part::3])

    def apply(x: float):
        return tuple(outcome(function, x) for function in functions)

    check(apply, [(x,) for x in FLOATS])


def test_functions_of_two_floats():
    functions = math.atan2, math.copysign, math.fmod, math.remainder, math.pow, math.log
    functions += math.nextafter, math.isclose, divmod

    def apply(x: float, y: float):
        return tuple(outcome(function, x, y) for function in functions)

    check(apply, [*PAIRS, (0.3, 0.1), (6.0, 0.1), (1 - 2**-53, 1.0)])


def test_float_operators():
    def operate(x: float, n: int):
        return x // n, n % x, x**n, math.ldexp(x, n), x.is_integer()

    def power(x: float, y: float):
        return x**y

    check(operate, itertools.product(FLOATS, [0, 1, -2, 7, 2000]))
    check(power, [(x, y) for x, y in PAIRS if not (-math.inf < x < 0 and y % 1 > 0)])
    check(power, [(-8.0, 0.5)], declined=1)


def test_to_integers():
    def convert(x: float):
        return int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x)

    check(convert, [(x,) for x in [*FLOATS, 1.5, -(2.0**63)]], declined=1)


def test_round_to_places():
    def rounded(x: float, places: int):
        return round(x, places), round(x, 2), round(x, ndigits=-1)

    halves = [(RNG.randrange(10**6) + 0.5) / 10 ** RNG.randrange(5) for _ in range(300)]
    large = [RNG.uniform(2**51, 2**55) / 100 for _ in range(100)]
    values = [*FLOATS, *halves, *large, 2.675, 25.0, 0.125]
    check(rounded, itertools.product(values, [-22, -2, 0, 1, 3, 4, 15, 22, 23, 323, 400]))


def test_lengths_and_sums():
    def measure(x: float, y: float):
        total = math.fsum([x, y, 1e-9, -x, y * 2**-53])
        return math.hypot(x, y), math.hypot(x, y, 3), total, math.prod([x, y])

    check(measure, itertools.product([0.0, 3.0, 4.0, *ORDINARY], repeat=2))


def test_wide_integers_as_floats():
    def convert(n: Wide):
        return float(n), n * 0.5, 1.5 - n, n > 1e25, n.bit_count()

    ties = [(2**53 + 1 << 40) + n for n in (-1, 0, 1)]
    numbers = [RNG.getrandbits(bits) for bits in range(1, 128)]
    check(convert, [(sign * n,) for n in numbers + ties for sign in (1, -1)] + [(-(2**127),)])


def whole_numbers(a: int, b: int):
    return math.gcd(a, b), math.lcm(a, b), round(a, -1), round(a * 50, -2), a**2, math.isqrt(a)


def counting(a: int, b: int):
    return math.comb(a, b), math.perm(a, b), math.factorial(b), a**b, outcome(pow, a, 65537, b)


def negative_powers(a: int, b: int):
    return a**-2, pow(a, 0), math.isqrt(3037000499**2 + b)


@pytest.mark.parametrize("function", [whole_numbers, counting, negative_powers])
def test_integer_functions(function):
    check(function, itertools.product([-15, -1, 0, 1, 2, 5, 12, 25, 35], [-3, -1, 0, 1, 6, 10]))


def test_libm_never_raises():
    def apply(x: float, y: float):
        rounded = tuple(native.libm(name, x) for name in ("floor", "rint", "round", "sqrt", "log"))
        return rounded, native.libm("fmod", x, y), native.libm("pow", x, y), native.divide(x, y)

    check(apply, PAIRS)


def test_gamma_and_distance():
    def apply(x: float):
        return math.gamma(x), math.lgamma(x), math.dist((x, 1), (2.5, x))

    check(apply, [(0.5,), (7.0,), (-3.3,), (-2.0,)], declined=1)


@pytest.mark.skipif(not hasattr(math, "sumprod"), reason="it is new in Python 3.12")
def test_sum_of_products():
    def dot(p: list[float], q: list[float]):
        return math.sumprod(p, q)

    rng = random.Random(1)
    values = [sign * x for x in (0.0, 0.1, 1 / 3, 7.0, 1e17, 1e40, 1e-30) for sign in (1, -1)]
    rows = [(rng.choices(values, k=n), rng.choices(values, k=n)) for n in [1, 2, 5, 40] * 500]
    check(dot, [*rows, ([1.0], []), ([], []), ([math.inf], [0.0])], declined=2)
