import itertools
import random

from support.harness import check

from udfkit import native
from udfkit.lower import Wide

EDGES = [0, 1, -1, 2, -3, 7, 63, 64, 2**31, -(2**32), 2**63 - 1, -(2**63)]
PAIRS = list(itertools.product(EDGES, repeat=2))


def test_division():
    def divide(a: int, b: int):
        return a // 10, a % 10, a // 2**40, divmod(a, 100), a % b, a // b

    check(divide, PAIRS, declined=1)


def test_wide_division():
    def divide(a: Wide, b: Wide):
        return divmod(a, b), a // 1000, a % 10**20, a.bit_length()

    rng = random.Random(0)
    numbers = [rng.getrandbits(rng.randrange(1, 128)) * rng.choice([1, -1]) for _ in range(150)]
    check(divide, itertools.product([*numbers, *EDGES, 2**127 - 1, 2**64, 2**64 - 1], repeat=2))


def test_shifts():
    def shift(a: int, b: int):
        return a >> b, a << b

    check(shift, itertools.product([0, 1, -1, 12345], [-1, 0, 1, 31, 48]))


def test_fixed_widths():
    def fixed(a: int, b: int):
        product = native.checked_multiply(a, b, 128)
        wrapped = native.wrap(product, 8), native.wrap(a, 64, False), native.wrap(a, 32, False)
        return product, wrapped, native.checked_add(a, b), native.checked_subtract(a, b)

    check(fixed, PAIRS)


def test_a_wide_constant_lets_a_variable_grow():
    def power_of_ten(n: int):
        power = native.wide(1)
        for _ in range(n):
            power *= 10
        return power

    check(power_of_ten, [(0,), (19,), (38,)])
