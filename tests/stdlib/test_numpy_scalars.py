import datetime
import itertools
import math
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from support.harness import Compiled
from support.numpy_cases import compare

import udfkit as uk
from udfkit.lower import Refusal

RNG = random.Random(0)
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 0.1, 1e300, 5e-324, math.inf, -math.inf, math.nan]
FLOATS += [RNG.uniform(-1, 1) * 10 ** RNG.randrange(-3, 9) for _ in range(8)]
INTS = [0, 1, -1, 2, 7, -8, 63, 64, 127, 200, -129, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
ARITHMETIC = ["+", "-", "*", "/", "//", "%", "**", "<", "==", ">="]

numpy_2 = pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 promotes by value")


def test_floats_divide_to_infinity():
    forms = "np.float64(a) {} b", "a {} np.float64(b)"
    expressions = [form.format(op) for op in ARITHMETIC for form in forms]
    expressions += ["divmod(np.float64(a), b)", "-np.float64(a)", "abs(np.float64(a))"]
    compare("a: float, b: float", expressions, list(itertools.product(FLOATS, repeat=2)))


def test_integers_wrap():
    expressions = [f"np.int64(a) {op} b" for op in (*ARITHMETIC, "&", "^", "<<", ">>")]
    expressions += ["~np.int64(a)", "abs(np.int64(a))", "np.int64(a) ** 0.5", "np.int64(a) ** 2"]
    compare("a: int, b: int", expressions, list(itertools.product(INTS, repeat=2)), declined=0.01)


@numpy_2
def test_classes_are_promoted():
    classes = "bool_", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float32", "float64"
    pairs = list(itertools.product(classes, repeat=2))
    expressions = [
        f"np.int64(a).astype(np.{x}) {op} np.int64(b).astype(np.{y})"
        for (x, y), op in zip(pairs[1::2], itertools.cycle(ARITHMETIC))
    ]
    compare("a: int, b: int", expressions, list(itertools.product(INTS, repeat=2)), declined=0.25)


@numpy_2
def test_pythons_numbers_are_weak():
    expressions = [
        *("np.float32(x) * 0.1", "n - np.float32(x)", "np.float32(x) ** 1.5", "np.float32(x) % 3"),
        *("np.float32(x) == x", "np.int8(100) + n", "np.uint8(3) < n", "np.int8(1) / n"),
        *("np.uint64(5) - n", "np.int16(3) * x", "np.bool_(n) + True", "np.bool_(x) * n"),
    ]
    compare("n: int, x: float", expressions, list(itertools.product(INTS, FLOATS)), declined=0.25)


@numpy_2
def test_built_ins():
    expressions = [
        *("int(np.float64(x))", "float(np.int64(n))", "round(np.float64(x))", "not np.int64(n)"),
        *("str(np.float64(x))", "repr(np.int64(n))", "f'{np.float64(x):8.2f}{np.bool_(n)!r}'"),
        *("str(np.float32(x))", "f'{np.float32(x)}'", "'%d %x %s' % (m := np.int64(n), m, m)"),
        *("max(np.float64(x), 0)", "min(n, np.int64(3))", "sum([np.float64(x), 1, 0.1])"),
        *(
            "isinstance(np.float64(x), float)",
            "isinstance(np.int64(n), int)",
            "np.float64(x) == ''",
            "np.int64(n) == [1]",
        ),
        *(
            "{1: 'a', 0.5: 'b'}.get(np.float64(x))",
            "{np.int64(n): 1, 7: 2}[7]",
            "np.int8(7) in {n}",
        ),
        *(
            "RATES.get(n)",
            "np.float64(x).is_integer()",
            "np.float64(str(x))",
            "SCALE * np.int64(n)",
        ),
        *("sorted([np.float64(x), np.float64(2), np.float64(n)])[0]", "np.int32(x)"),
    ]
    names = {"RATES": {np.int64(7): np.float64(0.5)}, "SCALE": np.float64(2.5)}
    compare("n: int, x: float", expressions, list(zip(INTS * 2, FLOATS)), declined=0.25, **names)


def test_functions_in_c_take_scalars_for_numbers():
    expressions = [
        *("math.sqrt(np.int64(n))", "math.floor(np.int64(n))", "math.log(np.float32(x))"),
        *("math.gcd(np.int64(n), 12)", "'abc'[np.int64(n)]", "'abcdef'[np.int64(n) :]"),
        *("[4, 5][np.int64(n)]", "len(range(np.int64(n)))", "'ab' * np.uint8(n % 3)"),
        *("str(date(2024, 1, np.int64(n % 40)))", "str(Decimal(np.float64(0.5)) + 1)"),
        *("str(timedelta(1) * np.int64(n % 9))", "inserted(np.int64(n % 3))"),
    ]

    def inserted(number):
        items = [np.int64(5)]
        items.insert(number, number)
        return items[0]

    names = {"date": datetime.date, "timedelta": datetime.timedelta, "Decimal": Decimal}
    rows = list(zip(INTS, FLOATS))
    compare("n: int, x: float", expressions, rows, declined=0.25, inserted=inserted, **names)


def days(n: int):
    return datetime.timedelta(days=np.int64(n)).days


def to_decimal(n: int):
    return str(Decimal(np.int64(n)))


@pytest.mark.parametrize("function", [days, to_decimal])
def test_what_cpython_does_otherwise_is_refused(function):
    with pytest.raises(Refusal):
        Compiled(function)


def test_an_error_state_that_raises_is_refused():
    def ratio(x: float):
        return float(np.float64(1) / x)

    with np.errstate(divide="raise"), pytest.raises(Refusal, match="divide='raise'"):
        Compiled(ratio)


def test_arithmetic_is_vectorised():
    @uk.udf(strict=True)
    def ratio(n: int, x: float) -> float:
        a, b = np.int64(n), np.float64(x)
        return np.sqrt(a * a / b) if b > 0 else np.maximum(-b, 1)

    batch = pa.record_batch({"n": [3, 4], "x": [4.0, -2.0]})
    plan = uk.compile(batch.schema, {"r": ratio(uk.col("n"), uk.col("x"))})
    assert plan(batch)["r"].to_pylist() == [1.5, 2.0]
    assert " x double> @llvm.sqrt" in plan.llvm_ir
