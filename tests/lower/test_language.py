"""The language itself: each function runs compiled and in CPython, on the rows given with it."""

import enum
import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from support.harness import DECLINED, Compiled, check

from udfkit.lower import Refusal, from_source

MAX, MIN = 2**63 - 1, -(2**63)
SMALL = [(n,) for n in range(-3, 13)]
PAIRS = list(itertools.product([-7, -1, 0, 1, 2, 9], repeat=2))
OPTIONAL = [(None,), (0,), (5,), (-2,)]
CASES = {}


def on(rows):
    def register(function):
        CASES[function] = rows
        return function

    return register


@on(PAIRS)
def arithmetic(a: int, b: int):
    return a + b, a - b, a * b, -a, ~a, a & b, a | b, a ^ b, a // 3, a % 7, a >> 1, a << 2, a // b


@on(PAIRS)
def comparisons(a: int, b: int):
    return a < b <= 2, a == b, not a, a and b, a or b, a < 0.5, (a > 0) + (b > 0), a is None


@on(SMALL)
def becomes_float(n: int):
    total = 0
    for k in range(n):
        total += k * 0.5
    return total


@on(OPTIONAL)
def optionals(x: int | None):
    return (x or 0) + 1, x if x is not None and x > 0 else "none", None if x is None else -x


@on(OPTIONAL)
def none_in_arithmetic(x: int | None):
    try:
        return x + 1
    except TypeError:
        return -1


@on(SMALL)
def loops(n: int):
    count = 0
    while n > 1:
        n -= 1
        if n % 2:
            continue
        for k in range(n, 0, -2):
            if k == 4:
                break
            count += k
        else:
            count += 100
    else:
        count += 1000
    return count


@on(SMALL[4:])
def assigned_in_loop(n: int):
    for k in range(n):
        last = k * 2
    return last


@on(PAIRS)
def exceptions(a: int, b: int):
    try:
        try:
            if a < 0:
                raise KeyError(f"{a} is negative")
            assert a != 9, "nine"
            value = a // b
        except ZeroDivisionError:
            if a == 1:
                raise
            value = -1
        else:
            value += 100
    except LookupError:
        return None
    return value


def helper(x, scale=2, *, shift=0):
    return x * scale + shift


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@on(SMALL)
def calls(n: int):
    def plus(x, y=1):
        return x + y + n

    twice = lambda f, x: f(f(x))  # noqa: E731
    return helper(n), helper(n, 0.5, shift=1), twice(plus, 3), fibonacci(n), helper(*(n, 3))


def evens(limit):
    for k in range(limit):
        if k % 2 == 0:
            yield k
    yield from (100, 200)


@on(SMALL)
def generators(n: int):
    found = [a * b for a in evens(n) if (c := a + 1) > 1 and c for b in range(a % 3)]
    pairs = tuple((a, b) for a, b in zip((n, 1.5), ("x", None)))
    return found, pairs, list(enumerate(evens(n), 1))


@on(SMALL)
def lists(n: int):
    items, rows = [], [[] for _ in range(2)]
    for k in range(n):
        items.append(k if k % 3 else None)
        rows[k % 2].append(k * 0.5)
    alias = items
    alias.append("end")
    first, *rest = items
    table = list(range(3))
    table[-1] = 2.5
    return first, rest[::-2], rows, table, [*rest, 1], items[n // 2]


class Point(NamedTuple):
    x: int
    y: int = 0

    @property
    def total(self):
        return self.x + self.y


@dataclass
class Box:
    side: float

    def volume(self):
        return self.side * self.side * self.side


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@on(PAIRS)
def records(a: int, b: int):
    point, colour = Point(a, y=b) if b else Point(a), Colour.RED if a > 0 else Colour.BLUE
    return point.total, point[1], Box(a * 0.5).volume(), colour is Colour.RED, colour.value


@on(PAIRS)
def matching(a: int, b: int):
    match Point(a, b) if a else [b, b, 3]:
        case Point(1 | 2, y) if y > 0:
            return y
        case Point(x=-1):
            return "minus one"
        case [0, *rest]:
            return rest
        case (int(x), 0) | (x, 9):
            return x * 1.5
        case _:
            return None


BANDS = [(10, 0.0), (20, 0.5), (float("inf"), 1)]
SQUARES = [k * k for k in range(100)]


@on(SMALL)
def constants(n: int):
    total = 0
    for square in SQUARES:
        total += square
    for upper, rate in BANDS:
        if n * 3 <= upper:
            return rate, total, SQUARES[n], BANDS[n % 3]


@on([("",), ("abc",), ("aé日😀" * 20,)])
def text(s: str):
    out = ""
    for char in s:
        out += char + "-"
    return out, len(s), s == "abc", s.encode().decode(), [b + 1 for b in s.encode()]


@on([(MAX, MAX), (MIN, 3), (12345678901234567, -98765432109876)])
def reduced_products(a: int, b: int):
    return (a * b + 1) % 1_000_000_007, (a * 31 ^ b) & 0xFFFFFFFF


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_equals_cpython(function):
    check(function, CASES[function])


def test_overflow_declines_and_no_except_hides_it():
    def add(a: int, b: int):
        try:
            return (a + b) // 2
        except Exception:
            return 0

    assert Compiled(add)(MAX, MAX) is DECLINED


def test_untaken_overflow_does_not_decline():
    def pick(a: int):
        return a + 1 if a < 0 else a - 1

    check(pick, [(MAX,), (MIN,)])


def test_unbound_variable_and_runaway_recursion_decline():
    assert Compiled(assigned_in_loop)(0) is DECLINED

    def down(n: int):
        return fibonacci(n)

    assert Compiled(down)(10**6) is DECLINED


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("SEEN.append(n)", "constant from outside"),
        ("print(n)", r"print\(\) is not compiled"),
        ("g = (k for k in [n])\n    return list(g), list(g)", "more than once"),
        ("with open(n): pass", "`with` is compiled only"),
        ("global SEEN; SEEN = n", "'SEEN' is assigned, and outlives the call"),
    ],
)
def test_refusal_names_the_construct_and_the_line(body, reason):
    function = from_source(f"def f(n: int):\n    {body}\n", {"SEEN": []})
    with pytest.raises(Refusal, match=reason) as refusal:
        Compiled(function)
    assert "line 2" in str(refusal.value)


@pytest.mark.parametrize(
    "iterators",
    [
        "itertools.repeat(iter(text), 2)",
        "[iter(text)] * 2",
        "(iter(text),) * 2",
        "dict.fromkeys('ab', iter(text)).values()",
        "filter(list, map(iter, text))",
        "sorted(map(iter, text), key=list)",
        "itertools.accumulate(map(iter, text), itertools.chain)",
        "(x for pair in itertools.pairwise(map(iter, text)) for x in pair)",
        "(x for x, _ in itertools.zip_longest('', text, fillvalue=iter(text)))",
        "map(functools.partial(lambda kept, _: kept, iter(text)), 'ab')",
    ],
)
def test_the_library_never_starts_an_iterator_again(iterators):
    source = f"def f(text: str):\n    return [len(list(each)) for each in {iterators}]\n"
    with pytest.raises(Refusal, match="an iterator"):
        Compiled(from_source(source, {"itertools": itertools, "functools": functools}))


def add_row(rows, n):
    rows.append(row := [n])
    return row


def test_a_list_that_a_helper_stores_and_returns_stays_one_list():
    def same_type(n: int):
        add_row(rows := [], n).append(2)
        return rows

    def wider_type(n: int):
        add_row(rows := [], n).append(0.5)
        return rows

    check(same_type, [(1,)])
    with pytest.raises(Refusal, match="would have to hold"):
        Compiled(wider_type)
