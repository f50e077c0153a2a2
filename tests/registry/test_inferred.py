"""Functions with no annotations, or only some: their types come from the columns and the body."""

import datetime as dt
import enum
import pickle
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, NotRequired, TypedDict

import pyarrow as pa
import pytest

import udfkit as uk

TABLE = pa.table(
    {
        "n": [3, 0, None],
        "x": [1.5, -2.0, None],
        "s": ["a b", "é", None],
        "at": [dt.datetime(2024, 1, 2, 3), dt.datetime(1999, 12, 31), None],
        "items": [[1, None], [], None],
        "point": pa.array(
            [{"x": 1, "tag": "p"}, {"x": None, "tag": "q"}, None],
            pa.struct({"x": pa.int64(), "tag": pa.string()}),
        ),
        "cost": [Decimal("1.50"), Decimal("0.25"), None],
    }
)


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Pair(NamedTuple):
    left: int
    right: str


@dataclass
class Box:
    side: float


def run(body, arguments, **options):
    uk.udf(body, name="inferred", **{"strict": True, "skip_nulls": True, **options})
    plan = uk.compile(TABLE.schema, {"r": f"inferred({arguments})"})
    result = plan(TABLE)["r"]
    assert not plan.replayed or not options.get("strict", True)
    return result.type, result.to_pylist()


def letters(s):
    yield from s


def report(n):
    found = {"n": n}
    if n:
        found["half"] = n / 2
    found["n"] += 1
    return found


@pytest.mark.parametrize(
    ("body", "arguments", "type", "values"),
    [
        (lambda n: n + 1, "n", pa.int64(), [4, 1]),
        (lambda n: n + 1, "x", pa.float64(), [2.5, -1.0]),
        (lambda n, rate: n * (1 + rate), "x, 0.5", pa.float64(), [2.25, -3.0]),
        (lambda n, rate: str(n * rate), "cost, 0.5", pa.string(), ["0.750", "0.125"]),
        (lambda n: 1 if n else 0.5, "n", pa.float64(), [1.0, 0.5]),
        (lambda n: n > 0 or None, "n", pa.bool_(), [True, None]),
        (letters, "s", pa.list_(pa.string()), [["a", " ", "b"], ["é"]]),
        (lambda s: s.split(), "s", pa.list_(pa.string()), [["a", "b"], ["é"]]),
        (lambda at: at.date(), "at", pa.date32(), [dt.date(2024, 1, 2), dt.date(1999, 12, 31)]),
        (lambda items: items.count(None), "items", pa.int64(), [1, 0]),
        (lambda p: p.tag * (p["x"] or 2), "point", pa.string(), ["p", "qq"]),
        (lambda p: "x" in p and p.get("y", len(p)), "point", pa.int64(), [2, 2]),
        (
            lambda p: [k for k, v in p.items() if v],
            "point",
            pa.list_(pa.string()),
            [["x", "tag"], ["tag"]],
        ),
        (lambda n: Size.LARGE if n else Size.SMALL, "n", pa.string(), ["l", "s"]),
        (
            lambda n: (n, "a"),
            "n",
            pa.struct({"f0": pa.int64(), "f1": pa.string()}),
            [{"f0": 3, "f1": "a"}, {"f0": 0, "f1": "a"}],
        ),
        (
            lambda n: Pair(n, "a"),
            "n",
            pa.struct({"left": pa.int64(), "right": pa.string()}),
            [{"left": 3, "right": "a"}, {"left": 0, "right": "a"}],
        ),
        (lambda x: Box(x), "x", pa.struct({"side": pa.float64()}), [{"side": 1.5}, {"side": -2.0}]),
        (
            lambda n: report(n),
            "n",
            pa.struct({"n": pa.int64(), "half": pa.float64()}),
            [{"n": 4, "half": 1.5}, {"n": 1, "half": None}],
        ),
        (lambda s: {s: len(s)}, "s", pa.map_(pa.string(), pa.int64()), [[("a b", 3)], [("é", 1)]]),
    ],
)
def test_the_result_is_inferred(body, arguments, type, values):
    assert run(body, arguments) == (type, [*values, None])


def test_a_parameter_sees_none():
    assert run(lambda n: n is None, "n", skip_nulls=False) == (pa.bool_(), [False, False, True])


def test_some_annotations():
    def padded(s: str, width):
        return s.ljust(width or 0, ".")

    assert run(padded, "s, n + 2", skip_nulls=False)[1] == ["a b..", "é.", None]


def test_an_integer_that_a_float_cannot_hold_fails_its_row():
    with pytest.raises(uk.EvaluationError, match=r"row 0.*cannot hold this integer"):
        run(lambda n: 2**53 + n if n else 0.5, "n")


def test_the_type_follows_the_constants_of_the_day():
    def scaled(n):
        return n * factor

    factor, function = 2, uk.udf(scaled, skip_nulls=True)
    assert uk.evaluate(function(uk.col("n")), TABLE).type == pa.int64()
    factor = 0.5
    assert uk.evaluate(function(uk.col("n")), TABLE).to_pylist() == [1.5, 0.0, None]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (lambda n: "none" if n == 0 else n, "may be int or str"),
        (lambda n: Decimal(n), "scale is not known"),
        (lambda n: id(n), r"id\(\) is not compiled"),
    ],
)
def test_a_plan_asks_for_a_type_that_it_cannot_infer(body, reason):
    with pytest.raises(uk.CompileError, match=f"(?s){reason}.*returns="):
        run(body, "n")


def test_returns_gives_the_type():
    kind = pa.decimal128(5, 1)
    assert run(lambda n: Decimal(n), "n", returns=kind) == (kind, [3, 0, None])


def test_it_pickles():
    sent = pickle.loads(pickle.dumps(uk.udf(lambda p: p.tag.upper(), skip_nulls=True)))
    assert uk.evaluate(sent(uk.col("point")), TABLE).to_pylist() == ["P", "Q", None]


class Point(TypedDict):
    x: int | None
    tag: str


class Note(TypedDict):
    text: str
    extra: NotRequired[float]


def test_typed_dicts_and_enums():
    def noted(point: Point) -> Note:
        if point["x"] is None:
            return {"text": point["tag"]}
        return {"text": point["tag"] * 2, "extra": point["x"] / 2}

    def other(size: Size) -> Size:
        return Size.SMALL if size is Size.LARGE else Size.LARGE

    notes = [{"text": "pp", "extra": 0.5}, {"text": "q", "extra": None}, None]
    assert run(noted, "point")[1] == notes
    assert run(other, "if(n = 0, 's', 'l')")[1] == ["s", "l", "s"]
    with pytest.raises(uk.EvaluationError, match="'a b' is not a valid Size"):
        run(other, "s")


def test_a_decimal_constant_stays_one_but_sql_s_fraction_is_a_float():
    @uk.udf
    def times_rate(n: int, rate) -> str:
        return repr(n * rate)

    table, tenth = pa.table({"n": [3]}), Decimal("0.1")
    assert times_rate(table["n"], tenth).to_pylist() == ["Decimal('0.3')"]
    assert uk.evaluate(times_rate(uk.col("n"), tenth), table).to_pylist() == ["Decimal('0.3')"]
    assert uk.evaluate("times_rate(n, 0.1)", table).to_pylist() == [repr(3 * 0.1)]
