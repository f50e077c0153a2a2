"""Containers and iteration, compiled and compared with CPython."""

import bisect
import enum
import functools
import heapq
import itertools
import math
import operator
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.harness import DECLINED, Compiled, agrees, check

from udfkit.lower import Refusal, Wide, from_source
from udfkit.stdlib.containers import reductions

SMALL = st.integers(-6, 6)
INTS = st.lists(st.integers(-20, 20), max_size=40)
FLOATS = st.lists(st.floats(allow_nan=False), max_size=20)
TEXT = st.text("abé€", max_size=10)
WORDS = st.lists(TEXT, max_size=15)
CASES = []


def case(*strategies):
    def add(function):
        CASES.append(pytest.param(function, st.tuples(*strategies), id=function.__name__))
        return function

    return add


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int


@case(INTS, FLOATS)
def reduces(xs: list[int], ys: list[float]):
    return (
        (sum(xs), sum(ys), sum(x > 0 for x in xs), sum((y for y in ys), 0.5)),
        (min(xs, default=None), max(ys, default=0), max(xs, key=abs, default=-1)),
        (any(xs), all(x < 9 for x in xs), next((x for x in xs if x > 3), None)),
        (min(len(xs), -3, key=abs), functools.reduce(operator.xor, xs, 1)),
        min(xs),
    )


@case(INTS, TEXT, st.booleans())
def zips(xs: list[int], text: str, strict: bool):
    return (
        list(zip(text, xs, range(9))),
        list(zip((1, 2.5, "c"), reversed(xs), reversed(text))),
        "-".join(filter(None, (text, text[1:] if strict else None))),
        list(map(operator.mul, xs, filter(None, xs))),
        [x * w for x, w in zip(reversed(xs * 3), itertools.cycle((1, 3, 7)))],
        [x for _, x in zip(xs[:2], (10 // x for x in [1, 2, 0]))],
        [a for a, _ in zip(xs, text, strict=strict)],
    )


@case(INTS, SMALL)
def iterates(xs: list[int], n: int):
    return (
        list(itertools.chain(xs, (n,))),
        list(itertools.accumulate(xs)),
        list(itertools.pairwise(xs)),
        list(zip(xs, itertools.cycle((1, 3)))),
        list(itertools.takewhile(lambda x: x < n, itertools.dropwhile(lambda x: x > n, xs))),
        (list(itertools.combinations(xs[:4], 2)), list(range(2, 20, 3)[n::-2])),
        list(itertools.product(xs[:2], "ab")),
        list(itertools.islice(itertools.count(n), 1, n, 2)),
    )


@case(INTS, INTS, SMALL, TEXT)
def compares(xs: list[int], ys: list[int], n: int, text: str):
    return (
        (xs == ys, xs != ys[:1], xs < ys, xs >= xs[:n], (n, text) == (1, ""), (n, 1) < (0, 2.5)),
        (n == text, n != text, xs == (n,), n in xs, n in (len(xs), 1.0, None, text)),
        (n in range(1, 5), n in range(5, -5, -2), n / 2 in range(3), text in range(2)),
        (Version(n, 1) == Version(1, 1), Version(n, 2) < Version(1, n), Point(n, 1) == (1, 1)),
        n < text if n == 6 else None,
    )


@case(INTS, SMALL)
def makes_tuples(xs: list[int], n: int):
    row, point = tuple(xs), Point(n, 2)._replace(y=n * 2)
    return (
        (
            len(row),
            list(row[1:n]),
            list(row + (1,)),
            row == (1, 2),
            row < (n,),
            bool(row),
            n in row,
        ),
        (point, replace(Version(1, 2), minor=n).minor, list((n, 1) * n)),
        ("a", "b", "c", "d", "e", "f")[n],
        (n, 2.5, "x", None, n)[n],
    )


@case(INTS, SMALL, SMALL)
def changes_lists(xs: list[int], i: int, j: int):
    ys = xs.copy()
    ys.insert(i, 0.5)
    ys += [i] * j
    ys.extend(ys)
    ys[i:j] = (7, 8)
    del ys[j::3]
    ys.reverse()
    zs = xs + ys
    zs *= 2
    return ys.pop(), ys.pop(i), ys.count(j), ys, zs, zs.remove(i), zs.index(j, i)


@case(INTS, WORDS, FLOATS, st.booleans())
def sorts(xs: list[int], words: list[str], ys: list[float], reverse: bool):
    pairs = [(x % 3, -x) for x in xs]
    pairs.sort(key=operator.itemgetter(0), reverse=reverse)
    ordered = sorted(xs)
    found = bisect.bisect_left(ordered, 3), bisect.bisect((1, 5, 9), len(xs))
    return pairs, ordered, found, sorted(pairs), sorted(words, key=len), sorted(ys, reverse=True)


@case(INTS, WORDS)
def fills_dicts(xs: list[int], words: list[str]):
    counts, groups = {}, {}
    for word in words:
        counts[word] = counts.get(word, 0) + 1
        groups.setdefault(len(word), []).append(word)
    buckets, sides = {n: [] for n in range(3)}, {True: [], False: []}
    for x in xs:
        buckets[x % 3].append(x)
        sides[x > 0].append(x)
    rows = {tuple(xs[:n]) for n in range(4)}
    squares = {x: x * x for x in xs}
    dropped = [squares.pop(x + 1, None) for x in xs[::3]]
    squares |= {1.0: 0, False: 2}
    return (
        (list(counts.items()), list(groups.values()), dropped, list(reversed(squares))),
        (len(squares), 2 in squares, 4 in squares.values(), squares == dict(squares)),
        (list(buckets.values()), sides[True], len(rows)),
        (squares.popitem(), counts[""]),
    )


@case(INTS, TEXT)
def counts(xs: list[int], text: str):
    letters, groups, totals = Counter(text), defaultdict(list), defaultdict(int)
    for x in xs:
        groups[x % 3].append(x)
        totals[x % 4] += x
    record = {"text": text, **totals, "size": len(xs)}
    record["size"] += 1
    return (
        list(record.items()),
        letters.most_common(2),
        letters["a"],
        list(groups.items()),
        list(totals.items()),
    )


@case(INTS, INTS)
def combines_sets(xs: list[int], ys: list[int]):
    a, b = set(xs), {y for y in ys if y}
    a.discard(0)
    b ^= {1, 2}
    return (
        (sorted(list(a | b)), sorted(a & b), sorted(a - b), sorted(b), len(a), 3 in a),
        (a == b, a <= b, a.isdisjoint(ys), max(a, default=0)),
        (sum(x * x for x in a), any(x > 5 for x in b), len({x % 3 for x in a})),
    )


MODES = ("MAIL", "SHIP", "REG AIR", "", "é")
LONGER = {"a" * 8: 1, "a" * 9: 2, "ab" * 16: 3, "é" * 4: 4}
MANY = {"ab"[n % 2] * n: n for n in range(40)}
MIXED = MappingProxyType({1: "int", 2.5: "real", "a": None, (1, "a"): "pair", None: 0, 2**60: 1})
NESTED = {"a": {1: 2.0}, "b": {n: n / 2 for n in range(-9, 9)}}
SPARSE = frozenset(n**3 for n in range(-50, 50))


@case(st.sampled_from([*MODES, *LONGER, *MANY, "MAIL\0", "REG AIRS"]), st.integers(-30, 70))
def looks_up_constants(text: str, n: int):
    return (
        (text in MODES, LONGER.get(text), MANY.get(text, -1), text in MANY.keys()),  # noqa: SIM118
        (n in {1, 2, 3, 62}, n in [-5, 0, 9, 69], n in SPARSE, n * 1.0 in SPARSE, n in (1, 7)),
        (MIXED.get(n / 2), MIXED.get(text, 5), MIXED.get((n, text)), n in MANY.values()),
        NESTED[text][n] if text in NESTED else {0: "a", 1: "b", 2: "c", 5: "d"}.get(n),
    )


Color = enum.Enum("Color", "RED GREEN")
DAYS = {date(2024, 1, n): n for n in range(1, 20, 2)}
MOMENTS = {datetime(2024, 1, 3), datetime(2024, 1, 4, 1, tzinfo=timezone(timedelta(hours=1)))}
PRICES = {Decimal("1.0"): "one", Decimal("2.50"): "more", 3: "three"}
OTHERS = {Color.RED: 1, Version(1, 2): 2, timedelta(2): 3}


@case(st.integers(1, 6))
def hashes_other_classes(n: int):
    return (
        (DAYS.get(date(2024, 1, n)), datetime(2024, 1, n) in MOMENTS),
        datetime(2024, 1, n, tzinfo=UTC) in MOMENTS,
        (PRICES.get(n), PRICES.get(Decimal(n) / 2), OTHERS.get(timedelta(n))),
        (OTHERS.get(Color.RED if n > 2 else Color.GREEN), OTHERS.get(Version(1, n))),
    )


@pytest.mark.parametrize(("function", "rows"), CASES)
def test_agrees_with_cpython(function, rows):
    compiled = Compiled(function)

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(rows)
    def run(args):
        assert agrees(compiled, function, args)

    run()


def test_equal_numbers_are_one_key():
    def distinct(a: Wide, b: float):
        return len({a, b}), b in {2**63, -(2**63), 2**53 + 1, *range(9)}

    rows = [(1, 1.0), (0, -0.0), (2**53 + 1, 2.0**53), (2**62, 2.0**62), (0, math.inf)]
    check(distinct, rows)


def test_a_constant_of_many_keys():
    codes = {f"key {n}": n for n in range(100_000)}

    def code(text: str):
        return codes.get(text)

    check(code, [("key 0",), ("key 99999",), ("key 100000",), ("",)])


def test_compensated_sum_is_that_of_newer_pythons():
    def total(xs: list[float]):
        return reductions._compensated_sum(xs, 0)

    compiled = Compiled(total)
    rows = [0.1] * 10, [1.0, 1e100, 1.0, -1e100], [math.inf, 1.0], []
    assert [compiled(xs) for xs in rows] == [1.0, 2.0, math.inf, 0]


def test_what_depends_on_identity_or_on_the_algorithm_is_declined():
    def risky(xs: list[float], which: int):
        if which == 0:
            return xs[0] in xs
        return sorted(xs) if which == 1 else max(set(xs), key=abs)

    compiled = Compiled(risky)
    rows = ([math.nan], 0), ([2.0, math.nan, 1.0], 1), ([1.0, -1.0], 2)
    assert [compiled(*row) for row in rows] == [DECLINED] * 3


SHARED_LIST, SHARED_SET = [3, 1], {1}


def stores(n: int):
    MANY["a"] = n


def drops(n: int):
    return NESTED["a" if n else "b"].pop(n)


def adds(n: int):
    SHARED_SET.add(n)


def reorders(n: int):
    SHARED_LIST.sort()


def changes_what_it_zips(n: int):
    xs = [n, 2]
    for at, x in zip(iter(range(2)), reversed(xs)):
        xs[at] = x
    return xs


def lists_a_set(n: int):
    return list({n, 1})


@pytest.mark.parametrize(
    "function", [stores, drops, adds, reorders, changes_what_it_zips, lists_a_set]
)
def test_refused(function):
    with pytest.raises(Refusal, match=r"constant from outside|is changed in|order of a set"):
        Compiled(function)


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 1


class Ranked:
    """With `is_lax`, its `<` is `<=`, and so a sort's result depends on the algorithm."""

    def __init__(self, rank, place=0, is_lax=False):
        self.rank, self.place, self.is_lax = rank, place, is_lax

    def __lt__(self, other):
        return self.rank <= other.rank if self.is_lax else self.rank < other.rank

    def __eq__(self, other):
        return self.rank == other.rank


STOCK, TALLY = MappingProxyType({1: 5}), MappingProxyType(Counter([1]))


def corners(xs: list[int], step: int):
    seen, thinned, counts = list(xs), list(xs), Counter(xs)
    seen.sort(key=lambda x: seen.count(x), reverse=True)
    del thinned[1::step]
    counts.update(STOCK)
    short, pairs = [0], []
    for pair in itertools.zip_longest(xs, short, "é"):
        pairs.append(pair)
        short.extend(xs if len(pairs) == 2 else [])
    level, is_frozen = Level(xs[0] & 1), isinstance(frozenset(xs) | counts.keys(), frozenset)
    levels = sum([level, Level.HIGH]), level in range(1, step), xs[level]
    return seen, thinned, counts[1], pairs, is_frozen, levels, next(itertools.count(step > 0, 0.5))


def test_corners():
    check(corners, [([3, 1, 1, 2, 2, 2], 2**63 - 1), ([2, 1], -(2**63))])


def test_a_class_need_not_obey_the_laws_of_order():
    def places(xs: list[float], is_lax: bool):
        items = [Ranked(x, at, is_lax) for at, x in enumerate(xs)]
        return items[0] in items and [item.place for item in sorted(items, reverse=True)]

    compiled, ties = Compiled(places), [1.0, 1.0, 2.0, 1.0, 0.0, 2.0]
    assert agrees(compiled, places, (ties, False))
    rows = (ties, True), ([math.nan], False), ([2.0, math.nan, 1.0], False)
    assert [compiled(*row) for row in rows] == [DECLINED] * 3


def test_a_sum_is_compensated_only_where_cpython_does_it():
    def sums(start: Wide, x: float, which: int):
        if which:
            return sum([Level(which), x, 1.0, -x])
        return sum([x, 4096.0, -x], start)

    check(sums, [(0, 1e30, 0), (2**64, 1e30, 0), (0, 1e30, 1)], declined=2)


def test_long_runs_of_changes_take_linear_time():
    """In quadratic time, each of these would take minutes."""

    def churn(count: int, text: str):
        members, queue, window, total = set(range(20)), deque(range(count)), deque(maxlen=count), 0
        for n in range(2 * count):
            members.add(-1)
            members.discard(-1)
            window.append(n)
        while queue:
            total += queue.popleft()
        queue.append(len(members))
        return (
            total,
            list(queue),
            window[0],
            sum(a == b for a, b in itertools.zip_longest(text, text)),
        )

    def drain(count: int):
        numbers = dict.fromkeys(range(count))
        return sum(numbers.popitem()[0] for _ in range(count))

    check(churn, [(1, ""), (9, "aé"), (500_000, "é" * 500_000)])
    check(drain, [(200,), (500_000,)], declined=1)


def test_a_change_before_an_iterator_starts_is_noticed():
    def late(n: int):
        numbers, queue = {0: 0}, deque([0])
        keys, items = iter(numbers), iter(queue)
        numbers[n % 2] = 1
        if n == 2:
            queue.append(n)
        return list(keys), list(items)

    check(late, [(0,), (1,), (2,)], declined=2)


def grows_what_it_groups(n: int):
    xs = [n]
    for key, _ in itertools.groupby(xs):
        xs.append(min(key + 1, 9))


def groups_by_what_changes(n: int):
    seen = []
    for key, _ in itertools.groupby([n, n], key=lambda x: x + len(seen)):
        seen.append(key)


def heaps_a_class(n: int):
    return heapq.nsmallest(2, [Ranked(n), Ranked(n)])[0].place


def reads_a_counter_by_proxy(n: int):
    return TALLY[n]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (grows_what_it_groups, "is changed in"),
        (groups_by_what_changes, "the key of `groupby`"),
        (heaps_a_class, "comparisons of its own"),
        (reads_a_counter_by_proxy, "mappingproxy has no compiled form"),
    ],
)
def test_what_could_differ_is_refused(function, reason):
    with pytest.raises(Refusal, match=reason):
        Compiled(function)


LAZY = [
    "(k for k in d.values())",
    "(k for k in members)",
    "(k for k in queue)",
    "enumerate(d)",
    "map(abs, d)",
    "filter(None, d.keys())",
    "zip(d, queue)",
    "itertools.islice(d.items(), 3)",
    "itertools.chain(d, queue)",
    "itertools.product(d, items)",
    "itertools.combinations(items, 1)",
]


@pytest.mark.parametrize("iterator", LAZY)
def test_a_container_that_changes_before_its_iterator_starts(iterator):
    source = f"""def late(n: int):
        d, members, queue, items = {{1: 2}}, {{1}}, deque([1]), [1]
        lazy = {iterator}
        if n:
            d[n] = 0
            members.add(n)
            queue.append(n)
            items.append(n)
        return sorted(lazy)"""
    late = from_source(source, {"itertools": itertools, "deque": deque})
    check(late, [(0,)])
    check(late, [(5,)], declined=1)
