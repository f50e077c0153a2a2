"""Random function bodies from the compiled language, each compared with CPython.

A body is imported from a file, which may be edited before it is compiled. Afterwards the state
around it is changed, and the code must stay right for as long as its record of reads holds.
"""

import importlib.util
import random
import re
import sys
import tempfile
import textwrap
import warnings
from pathlib import Path

from fuzz import object_columns
from support.harness import Compiled, agrees

from udfkit.lower import Refusal

# A grammar as data. <i> is an int expression and <I> an int variable. The other kinds are f: float,
# b: bool, s: str, o: int | None, l: list[int], d: dict[int, int], t: a pair, g: an iterable of
# ints, r: a Tally, and u: anything.
VARIABLES = {"i": "abc", "f": "x", "b": "p", "s": "sw", "o": "o", "l": "lm", "d": "d", "t": "t"}
VARIABLES |= {"u": "u", "r": "rq"}
LITERALS = {
    "i": "0 ; 1 ; 2 ; 3 ; 7 ; (-1) ; (-5) ; 10 ; 255 ; 2147483648 ; 4611686018427387904 ; True",
    "f": "0.0 ; (-0.0) ; 0.5 ; 2.675 ; (-3.0) ; 1e18 ; 1e308",
    "b": "True ; False",
    "s": "'' ; 'a' ; '12' ; ' b c' ; 'ß'",
    "o": "None ; 0 ; 4",
    "l": "[] ; [1, 2, 3] ; [0]",
    "d": "{} ; {1: 2, 3: 4}",
    "t": "(0, 'a') ; PAIR",
    "g": "<L> ; range(3) ; (4, 5) ; TABLE",
    "r": "Tally()",
    "u": "None ; 1 ; 1.0 ; 'a'",
}
EXPRESSIONS = {
    "i": """<i> + <i> ; <i> - <i> ; <i> * <i> ; <i> // <i> ; <i> % <i> ; <i> // 3 ; <i> % 8 ; -<i>
        <i> & <i> ; <i> | <i> ; <i> ^ <i> ; <i> & 255 ; <i> >> 3 ; <i> << 2 ; <i> << <i> % 70
        abs(<i>) ; <i> ** 2 ; (<i> * <i> + <i>) % 1000003 ; (<i> * <i>) & 0xFFFFFFFFFFFFFFFF
        min(<i>, <i>) ; max(<g>, default=<i>) ; sum(<g>) ; len(<s>) ; len(<l>) ; <l>[<i>] ; <L>[-1]
        <L>.pop() ; <d>[<i>] ; <D>.get(<i>, <i>) ; <D>.pop(<i>, 0) ; <t>[0] ; int(<f>) ; int(<s>)
        <o> or <i> ; <o> + 1 ; <i> and <i> ; <i> if <b> else <i> ; <b> + <b> ; (<I> := <i>)
        clamp(<i>) ; clamp(high=<i>, n=<i>) ; push(<L>, <i>) ; checked(<i>) ; <s>.find(<s>)
        TABLE[<i>] ; digits(<i>) ; next(iter(<g>), <i>) ; (lambda k, j=<i>: k - j)(<i>) ; round(<f>)
        <R>.count ; <R>.add(<i>) ; Level(<i> % 3) + 1 ; Level(<i>).value ; weigh(b=<i>, a=<i>)
        RATE ; getattr(OPTIONS, 'rate', <i>) ; OPTIONS.steps[<i> % 2] ; Rule.fee ; RULE.charge(<i>)
        RATES.get(<i>, <i>) ; BANDS[<i> % 2].count ; halve(<i>) ; capped(<i>) ; triple(<i>)
        rated(<i>) ; push(listed(<i> % 3), 1) ; len(listed(1)) ; fibonacci(<i> % 60)
        len(str(Size.BIG))""",
    "f": """<f> + <f> ; <f> - <i> ; <i> * <f> ; <f> / <f> ; <i> / <i> ; <f> // <f> ; <f> % <i>
        -<f> ; abs(<f>) ; float(<i>) ; max(<f>, <i>) ; <f> if <b> else <i> ; <f> or <f>
        product(<f>, <i>) ; product(<i>, <i>) ; triple(<f>)""",
    "b": """<i> < <i> ; <i> == <i> ; <i> <= <i> < <i> ; <f> >= <i> ; <f> != <f> ; <s> < <s>
        <u> == <u> ; <O> is None ; <O> is not None and <O> > <i> ; not <u> ; <b> and <b>
        <b> or <b> ; <i> in <l> ; <i> in (1, 2, 7) ; <i> not in <d> ; <s> in <s> ; <l> == <l>
        isinstance(<U>, int) ; isinstance(<U>, str) and <U> > 'a' ; any(k > <i> for k in <g>)
        all(<g>) ; <t> < <t> ; <b> is True ; <b> ^ <b> ; <i> in KEYS ; hasattr(OPTIONS, 'new')""",
    "s": """<s> + <s> ; <s>[<i>:] ; <s>[:<o>] ; <s>[<i>] ; str(<i>) ; <s>.strip() ; <t>[1]
        f"{<I>}-{<S>}" ; <s> or <s> ; <s> if <b> else <s> ; <s> * (<i> % 3)
        ('%d' if <b> else '<%3d>') % <i> ; Level(<i> % 3).name""",
    "o": "<i> ; <i> if <b> else None ; <d>.get(<i>) ; <o> and <o> ; <o> or <o> ; (<O> := <o>)",
    "l": """[<i>, <i>] ; <l> + <l> ; <l>[<i>:] ; <l>[::-1] ; list(<g>) ; [k + <i> for k in <g>]
        [k for k in <g> if <b>] ; [*<g>, <i>] ; <l> if <b> else <l> ; <l> or <l> ; sorted(<g>)
        [k * j for k in <g> for j in <g>] ; <R>.seen ; [(<I> := <I> + k) for k in <g>]""",
    "d": "{<i>: <i>, <i>: <i>} ; {<i> + k: <i> for k in <g>} ; {**<d>, <i>: <i>}",
    "t": "(<i>, <s>) ; <t> if <b> else <t>",
    "g": """<l> ; range(<i> % 5) ; (<i>, <i>) ; (k - <i> for k in <g>) ; evens(<g>) ; reversed(<l>)
        map(clamp, <g>) ; filter(None, <g>) ; <d>.values() ; (k - j for k, j in zip(<g>, <g>))
        (k * j for k, j in enumerate(<g>)) ; map(lambda k: k + <I>, <g>) ; RATES.values()""",
    "r": "Tally(<i>) ; Tally(seen=<l>) ; <R> if <b> else <R>",
    "u": "<i> ; <f> ; <s> ; <o> ; <b> ; <u> if <b> else <u> ; <u> or <u> ; <u> and <u>",
}
SIMPLE = """<I> = <i> ; <I> = <i> ; <I> += <i> ; <I> *= <i> ; <F> = <f> ; <F> += <i> ; <B> = <b>
    <S> = <s> ; <S> += <s> ; <O> = <o> ; <U> = <u> ; <U> = <u> ; <L> = <l> ; <L> = <L> ; <T> = <t>
    <I>, <I> = <i>, <i> ; <I>, <S> = <t> ; <I>, *<L> = <l> ; <I> = <L>[<i>] = <i> ; <L> += [<i>]
    <L>[<i>] += <i> ; <L>[0], <I> = <i>, <i> ; <L>.append(<i>) ; <D> = <d> ; <D>[<i>] = <i>
    del <D>[<i>] ; del <L>[<i>] ; assert <b> ; <R> = <r> ; <R>.count += <i> ; <R>.add(<i>)
    y = <u> ; y = <i> ; <U> = y ; if <b>: del y ; if <b>: return <u> ; if <b>: raise <E>"""
COMPOUND = [
    "if <b>:\n<block>",
    "if <u>:\n<block>\nelse:\n<block>",
    "if <O> is None:\n<block>\nelif <b>:\n<block>",
    "for <I> in bounded(<g>):\n<loop>",
    "for <I> in (<i>, <i>):\n<loop>",
    "for <I> in range(<i> % 4):\n<loop>\nelse:\n<block>",
    "while (fuel := fuel - 1) > 0 and <b>:\n<loop>",
    "try:\n<block>\nexcept <E>:\n<block>",
    "try:\n<block>\nexcept (<E>, <E>):\n<block>\nexcept Exception:\n<block>\nelse:\n<block>",
    "try:\n<block>\nexcept <E> as e:\n<block>\n    raise",
    "try:\n<block>\nfinally:\n<block>",
    "with suppress(<E>):\n<block>",
    "match <u>:\n case 0 | None:\n<block>\n case int(<I>) if <b>:\n<block>\n case str():\n<block>",
    "match <l>:\n case [<I>]:\n<block>\n case [1, *<L>]:\n<block>",
    "def inner(k):\n    return k + <I> + <i>\n<simple>\n<I> = inner(<i>)",
    "def bump(k):\n    nonlocal c\n    c += k\n    return c\n<simple>\n<I> = <i> + bump(<i>)",
    "lazy = (k + <I> for k in <g>)\n<simple>\n<L> = list(lazy)",
    "rule = Rule()\nrule.update(lambda: <I>)\n<simple>\n<I> += 1\n<I> = rule.check()",
    "kept = Rule().join(k + <I> for k in <g>)\n<simple>\n<I> -= 1\n<L> = list(kept)",
    "late = next(iter(()), lambda: <I>)\n<simple>\n<I> += 1\n<I> = late()",
    "late = [lambda: <I> + k for k in <g>]\n<simple>\n<L> = [call() for call in late]",
    "<L> = [sum(k) for k in repeat(<g>, 2)]",
    "lazy = enumerate(<l> if <b> else None)\n<simple>",
    "lazy = (k for k in (<o> and <l>))\n<simple>",
    "rest = iter(<l>)\n<I> = next(rest, 0)\n<simple>\n<I> = sum(rest) + next(rest, 5)",
]
ERRORS = "ValueError ; ZeroDivisionError ; LookupError ; KeyError ; TypeError ; ArithmeticError"
PRELUDE = """
import enum
import functools
import types
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, repeat

TABLE, PAIR = [3, -1, 4], (1, "b")
Level = enum.IntEnum("Level", "LOW MID HIGH", start=0)

@dataclass
class Tally:
    count: int = 0
    seen: list = field(default_factory=list)

    def add(self, n):
        self.count += n
        return self.count

def clamp(n, high=9):
    return high if n > high else n

def weigh(**named):
    return named["a"] - 2 * named.get("b", 0)

def push(items, n):
    items.append(n)
    return len(items)

def checked(n):
    if n < 0:
        raise ValueError("negative")
    return n

def digits(n):
    return 1 if -10 < n < 10 else 1 + digits(n // 10)

def evens(items):
    for n in items:
        if n % 2 == 0:
            yield n

def bounded(items):
    return islice(items, 4)

class Rule:
    fee = 2

    def charge(self, n):
        return n + self.fee

    def update(self, check):
        self.check = check

    def join(self, items):
        return items

class Size(enum.Enum):
    BIG = 1

    def __str__(self):
        return "x" * RATE

def absolute(function):
    @functools.wraps(function)
    def wrapper(*args, **named):
        return abs(function(*args, **named))
    return wrapper

@absolute
def halve(n, by=2):
    return n // by

@functools.cache
def triple(n):
    return 3 * n

@functools.lru_cache
def product(m, n):
    return m * n

@functools.cache
def rated(n):
    return n * RATE

@functools.cache
def listed(n):
    return [n]

@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

RATE, RATES, RULE, BANDS = 2, {1: 5, 2: 6}, Rule(), [Tally(1), Tally(2)]
OPTIONS, KEYS = types.SimpleNamespace(rate=3, steps=[1, 2]), RATES.keys()
capped = functools.partial(clamp, high=4)
"""
CHANGES = """RATE += 1 ; RATES[0] = 9 ; RATES[1] += 1 ; TABLE[0] += 1 ; TABLE.append(2)
    RULE.fee = 7 ; RULE.charge = abs ; Rule.charge = lambda self, n: 0 ; BANDS[1].count += 1
    OPTIONS.rate = 0 ; OPTIONS.new = 1 ; OPTIONS.steps[1] += 1 ; PAIR = (2, 'c') ; abs = int
    clamp.__defaults__ = (1,) ; capped.keywords['high'] = 0 ; halve.__wrapped__.__defaults__ = (3,)
    checked.__code__ = digits.__code__ ; Tally.add = lambda self, n: n ; listed(1).append(0)
    listed.cache_clear() ; product(1.0, 1.0) ; product(2, 1) ; Rule.fee += 1"""
EDITS = [
    *((r"\b\d\b", "4"), (r"\b[abc]\b(?!:)", "b"), (" < ", " <= "), (r" \+ ", " - ")),
    *(("high=", "n="), ("Value", "Key"), (r"(?m)^    (?=    )", ""), (r"(?m)^(?=    )", "    ")),
]
START = {"c": "1", "p": "a > b", "w": "'w'", "l": "[a, b]", "m": "[]", "d": "{a: b}", "t": "(a, s)"}
START |= {"u": "o", "fuel": "6", "r": "Tally()", "q": "Tally(a)"}
VALUES = (
    [0, 1, 2, 3, -1, -7, 12, 2**31, 2**63 - 1],
    [0, 1, 1, 2, 5, -2, 100, -(2**63)],
    [0.0, 1.5, -2.5, 3.0, 1e300, float("nan"), float("inf")],
    ["", "7", "abc", " -3 ", "añb"],
    [None, None, 0, 2, -1],
)


def _options(text):
    return [option.strip() for option in re.split(" ; |\n", text)]


class Writer:
    def __init__(self, rng):
        self.rng = rng

    def fill(self, template, depth, in_loop=False):
        def part(found):
            kind = found[1]
            if kind in ("block", "loop"):
                return textwrap.indent(self.block(depth - 1, in_loop or kind == "loop"), "    ")
            if kind == "simple":
                return self.statement(0, in_loop)
            if kind == "E":
                return self.rng.choice(_options(ERRORS))
            if kind.isupper():
                return self.rng.choice(VARIABLES[kind.lower()])
            return self.expression(kind, self.rng.choice([0, 1, 1, 2]))

        return re.sub(r"<(\w+)>", part, template)

    def expression(self, kind, depth):
        if depth <= 0:
            if kind in VARIABLES and self.rng.random() < 0.7:
                return self.rng.choice(VARIABLES[kind])
            return self.fill(self.rng.choice(_options(LITERALS[kind])), 0)
        template = self.rng.choice(_options(EXPRESSIONS[kind]))
        inner = re.sub(
            "<([a-z])>", lambda m: self.expression(m[1], self.rng.randrange(depth)), template
        )
        return f"({self.fill(inner, 0)})"

    def statement(self, depth, in_loop):
        if depth > 0 and self.rng.random() < 0.5:
            return self.fill(self.rng.choice(COMPOUND), depth, in_loop)
        if in_loop and self.rng.random() < 0.25:
            return self.fill(f"if <b>: {self.rng.choice(['break', 'continue'])}", 0)
        return self.fill(self.rng.choice(_options(SIMPLE)), 0)

    def block(self, depth, in_loop=False):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.rng.choice([1, 1, 2])))


def source(rng):
    """A function that returns every variable that it mentions, so that no effect goes unseen."""
    while True:
        writer = Writer(rng)
        code = f"{writer.statement(2, False)}\n{writer.block(1)}"
        used = set(re.findall(r"(?<![\w'%])[a-z]+\b", code))
        shown = {"d": "list(d.items())", "r": "r.count, r.seen", "q": "q.count, q.seen"}
        lines = [f"{name} = {value}" for name, value in START.items() if name in used]
        names = (name for name in "".join(VARIABLES.values()) if name in used)
        lines += ["if a > 1: y = b"] if "y" in used else []
        lines += [code, f"return [{''.join(shown.get(name, name) + ', ' for name in names)}]"]
        lines[-1] = lines[-1].replace("[", "(").replace("]", ")")
        head = "def body(a: int, b: int, x: float, s: str, o: int | None):\n"
        text = head + textwrap.indent("\n".join(lines), "    ") + "\n"
        try:
            compile(text, "", "exec")
        except SyntaxError:  # Such as `:=` in a comprehension's iterable.
            continue
        return text


def edited(rng, text):
    """The text with one small change, as its author might save it."""
    places = [(found, new) for old, new in EDITS for found in re.finditer(old, text)]
    found, new = rng.choice(places)
    return text[: found.start()] + new + text[found.end() :]


def imported(path, text):
    path.write_text(PRELUDE + text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
    try:
        exec(compile(PRELUDE + text, path, "exec"), vars(module))
    finally:
        del sys.modules[path.stem]
    return module.body


def check(seed, folder):
    """Raises AssertionError, with the source, on any difference. False if the body was refused."""
    rng, path, done = random.Random(seed), Path(folder, f"body{seed}.py"), []

    def compare(count):
        rows = (tuple(map(rng.choice, VALUES)) for _ in range(count))
        return sum(agrees(compiled, function, row) for row in rows)

    def change():
        done.append(rng.choice(_options(CHANGES)))
        exec(done[-1], function.__globals__)

    with warnings.catch_warnings(action="ignore"):
        function = imported(path, text := source(rng))
    if rng.random() < 0.1:
        done.append(edited(rng, text))
        path.write_text(PRELUDE + done[-1], encoding="utf-8")
    exec("rated(1), rated(2)", function.__globals__)
    change()
    try:
        compiled = Compiled(function)
        agreed = compare(60)
        for _ in range(12):
            change()
            if not compiled.reads.holds():
                break
            compare(10)
    except Refusal:
        return False
    except Exception as error:
        raise AssertionError("\n".join([f"seed {seed}: {error!r}", text, *done])) from error
    return agreed > 0


def fuzz(seed):
    try:
        if seed % 10 == 9:
            return object_columns.check(random.Random(seed)), []
        with tempfile.TemporaryDirectory() as folder:
            return check(seed, folder), []
    except AssertionError as fault:
        return 1, [str(fault)]
