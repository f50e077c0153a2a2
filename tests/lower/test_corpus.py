"""Row functions as people write them, and corners where a compiler is tempted to differ."""

import enum
import functools
import hashlib
import heapq
import html
import itertools
import os
import posixpath
import re
import statistics
import string
import subprocess
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from typing import NamedTuple
from urllib import parse

import numpy as np
import pyarrow as pa
import pytest
from support.harness import DECLINED, Compiled, check

import udfkit as uk
from udfkit.lower import Refusal

INTS = [(n,) for n in (-3, 0, 1, 2, 3, 7, 1_700_000_000_123_456_789)]
SMALL = INTS[:-1]
TEXTS = [(s,) for s in ("", "free", "pro", "12", "aab  <c> w1", "x/.a/b.tar.gz", "/.rc", "é 1,2")]
LISTS = [(xs,) for xs in ([], [4], [1, 2, 2], [9, -3, 5, 5], [1, 10, 100, 7, 3])]
URLS = [
    "HTTP://u:p@Ex.COM:80/a;b/c;d?x=1&x=%C3%A9+z&y=&w#f?g",
    "a/b;c?%zz=%ff",
    "//h",
    "m:a@b",
    "é ~",
]
CASES = {}


def on(rows):
    return lambda function: CASES.setdefault(function, rows) and function


class Tier(enum.Enum):
    FREE = "free"
    PRO = "pro"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


@dataclass
class Stats:
    count: int = 0
    seen: list = field(default_factory=list)

    def __post_init__(self):
        if self.count < 0:
            raise ValueError("negative")


class Scaler:
    def __init__(self, mean):
        self.mean = mean

    def __call__(self, x):
        return x - self.mean

    @functools.cached_property
    def is_off(self):
        return False


class Money(NamedTuple):
    cents: int

    def __add__(self, other):
        return Money(self.cents + other.cents)


class BadRow(ValueError):
    def __init__(self, row):
        super().__init__(f"bad: {row}")
        self.row = row


SCALER, NUMPY_ZERO = Scaler(3), np.float64(0)
PRICES = {Tier.FREE: 0.0, Tier.PRO: 9.5}
PLANS = {"free": {"text": "{} left", "cap": 5}, "pro": {"text": "{:,} used", "cap": 2.5}}
WORDS = {f"w{n}": f"word{n}" for n in range(17)}


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **named):
        return 2 * function(*args, **named)

    return wrapper


@doubled
def weigh(n, **options):
    return n * options.get("by", 1)


@on(TEXTS)
def enums(text: str):
    level = Level(len(text) % 2 + 1)
    return (
        level * 2,
        level.name,
        [t.value for t in Tier],
        PRICES[Tier(text)],
        Tier[text.upper()].name,
    )


@on(SMALL)
def objects(n: int):
    stats = alias = Stats(n)
    alias.count += 1
    alias.seen.append(n)
    return stats.count, stats.seen, Scaler(n)(1), SCALER(n), (Money(n) + Money(1)).cents


@on(SMALL)
def descriptors_and_keywords(n: int):
    return 1 if SCALER.is_off else 0, weigh(n), weigh(n, **{"by": 3}), 10**-n


@on(TEXTS)
def final_blocks(text: str):
    log = []
    for turn in range(3):
        try:
            if turn == 1:
                continue
            with suppress(KeyError):
                log.append(PLANS[text]["cap"] * 2)
            if turn == 2:
                return log, int(text)
        except ValueError as error:
            if text:
                raise error
        finally:
            log.append(turn)
    return log, None


@on(LISTS)
def shared_variables(xs: list[int]):
    total, scale = 0, 1

    def add(x):
        nonlocal total
        total += x * scale

    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    later = itertools.islice((x * scale for x in xs), 3)
    scale = 2
    for x in xs:
        add(x)
    return list(later), [total := total + x for x in xs], total, factorial(len(xs))


@on(LISTS)
def iterators(xs: list[int]):
    rest, squares = iter(xs), (x * x for x in range(len(xs)))
    items = list(xs)
    return next(rest, 0), list(rest), list(rest), sum(squares), sum(squares), [*items, items.pop()]


@on(TEXTS)
def chosen_templates(text: str):
    for short, long in WORDS.items():
        text = re.sub(rf"\b{short}\b", long, text) if short < "w10" else text
    plan = PLANS.get(text, PLANS["free"])
    return PLANS[text]["text"].format(1234) if text in PLANS else re.sub(
        r"\d" if text[:1] == "1" else r"\s", "", text
    ), plan["cap"] * 1.5


@on(TEXTS)
def text_helpers(text: str):
    digest = int(hashlib.md5(text.encode()).hexdigest(), 16)
    runs = [(key, len(list(run))) for key, run in itertools.groupby(text)]
    path = posixpath.splitext(text), posixpath.dirname(text)
    return digest % 97, runs, path, html.escape(string.capwords(text))


@on(LISTS[1:])
def summaries(xs: list[int]):
    ranks, values = zip(*enumerate(xs))
    means = statistics.mean(xs), statistics.mean([x / 10 for x in xs]), statistics.median(xs)
    return means, heapq.nlargest(2, xs), sum(ranks), list(itertools.zip_longest(values, "ab"))


@on([(url,) for url in URLS])
def urls(url: str):
    parts = parse.urlparse(url)
    query = list(parse.parse_qs(parts.query, True).items())
    return tuple(parts), parts.hostname, parts.port, query, parse.quote_plus(url)


@on(TEXTS)
def own_exceptions(text: str):
    try:
        if len(text) > 3:
            raise BadRow(f"{text[:3]!r} has {1 // (len(text) - 4)}")
    except BadRow:
        return "bad"
    query = parse.parse_qs(f"a={text}")
    return query.get("a", [None])[0], (query.get("b") or [None])[0]


@on(SMALL)
def reads_a_list_that_is_always_empty(n: int):
    nothing = []
    return nothing[n]


@on(LISTS)
def queues(xs: list[int]):
    window, heap, sums = deque(maxlen=2), [], []
    for x in xs:
        window.append(x)
        heapq.heappush(heap, x)
        sums.append(sum(window) // True)
    prefix = posixpath.commonprefix([str(x) for x in xs[1:]])
    return sums, heapq.heappop(heap), heap, window.popleft(), list(window), prefix


@on(INTS)
def large_quotients(n: int):
    return n / 10**9, -n / 1_000_003, n / 2**20


@on(SMALL)
def decimal_contexts(n: int):
    with localcontext() as context:
        context.prec = 5
        short = Decimal(1) / n
    return str(short), str(Decimal(1) / n)


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_agrees_with_cpython(function):
    check(function, CASES[function])


def test_stop_iteration_in_a_generator_is_left_to_cpython():
    def first(xs: list[int]):
        return list(next(iter(xs)) for _ in range(2))

    compiled = Compiled(first)
    assert (compiled([1]), compiled([])) == ([1, 1], DECLINED)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_numpy_constant_divides_as_numpy_does():
    def divided(n: int):
        return float(n / NUMPY_ZERO)

    check(divided, [(1,), (-1,), (0,)])


def zips_one_iterator(xs: list[int]):
    items = iter(xs)
    return list(zip(items, items, strict=False))


def _twice():
    items = [0]
    return items, items


def widens_an_alias(n: int):
    a, b = _twice()
    a.append("text")
    return b


@pytest.mark.parametrize("function", [zips_one_iterator, widens_an_alias])
def test_refused_rather_than_wrong(function):
    with pytest.raises(Refusal, match=r"test_corpus\.py"):
        Compiled(function)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("annotation", "make", "want"),
    [
        (int, lambda n: Level.HIGH if n else Level.LOW, [1, 2]),
        (int, lambda n: n > 0, [0, 1]),
        (int, np.int32, [0, 5]),
        (float, np.float32, [0.0, 5.0]),
        (bool, np.bool_, [False, True]),
    ],
)
def test_results_that_stand_for_numbers(annotation, make, want):
    def result(n: int) -> annotation:
        return make(n)

    assert uk.udf(result)(pa.array([0, 5])).to_pylist() == want


PROGRAM = """
import dataclasses, pyarrow as pa, udfkit as uk
@dataclasses.dataclass
class Box:
    n: int
    def __init__(self, n): self.n = n + 1
@uk.udf(strict=True)
def f(n: int) -> int: return (lambda k: k * 2)(Box(n).n)
print(f(pa.array([1, 2])).to_pylist())
"""


def test_a_program_on_the_command_line():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout == "[4, 6]\n", done.stderr


def test_cells_of_a_notebook(tmp_path):
    cells = [PROGRAM, f"%%time{PROGRAM.replace('* 2', '* 3')}"]
    shell = "from IPython import InteractiveShell as Shell; shell = Shell.instance()"
    script = f"{shell}\nfor cell in {cells!r}: shell.run_cell(cell, store_history=True)"
    settings = {**os.environ, "IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=settings
    )
    assert done.stdout.startswith("[4, 6]\n[6, 9]\n"), done.stdout
