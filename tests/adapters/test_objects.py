"""Columns of Python objects reach a function as they are, and SQL as equal values or not at all."""

import dataclasses
import datetime as dt
import enum
import math
import pickle
import uuid
import warnings
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, TypedDict
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import udfkit as uk

pytestmark = pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")

LIMA, OSLO = ZoneInfo("America/Lima"), ZoneInfo("Europe/Oslo")
NOON = dt.datetime(2031, 3, 4, 12)


class Point(NamedTuple):
    x: int
    label: str


@dataclasses.dataclass
class Dose:
    amount: Decimal


@dataclasses.dataclass
class DailyDose(Dose):
    times: int = 2


@dataclasses.dataclass
class Percent:
    share: float

    def __post_init__(self):
        self.share /= 100


class Order(TypedDict, total=False):
    count: int
    note: str


class Color(str, enum.Enum):  # noqa: UP042
    RED = "red"


def shown(annotation):
    def text(value):
        return repr(value)

    text.__annotations__ = {"value": annotation, "return": str}
    return uk.udf(text)


COLUMNS = [
    (dt.datetime, [NOON.replace(tzinfo=LIMA), NOON.replace(tzinfo=OSLO), NOON]),
    (dt.datetime, [dt.datetime(2031, 3, 30, 2, 30, tzinfo=OSLO)]),  # The clocks skip it.
    (dt.datetime, [NOON.replace(fold=1)]),
    (dt.datetime, [NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=1), "CET"))]),
    (dt.datetime, [NOON.replace(tzinfo=dateutil.tz.gettz("Europe/Oslo"))]),
    (list[dt.datetime], [[NOON.replace(tzinfo=LIMA)], [NOON.replace(tzinfo=OSLO)]]),
    (list[dt.date], [[NOON.date(), NOON], []]),
    (dt.time, [dt.time(8, tzinfo=dt.UTC)]),
    (dt.timedelta, [dt.timedelta.max]),
    (Decimal, [Decimal("2.5"), Decimal("0.125"), Decimal("1E+3"), Decimal("-0")]),
    (Decimal, [Decimal("Infinity")]),
    (Decimal, [Decimal("2.5"), 0, Decimal("0.125")]),
    (list[Decimal | None], [[Decimal("2.5"), pd.NA, Decimal("0.125")]]),
    (dict[str, Decimal], [{"a": Decimal(1)}, {"b": Decimal("0.5")}, {}]),
    (dict[int, list[str]], [{2: ["a"], 1: []}]),
    (list[float | None], [[0.5, math.nan, None]]),
    (list[str | None], [["a", math.nan]]),
    (tuple[str, int], [("-", 3), ("=", 1)]),
    (Point, [Point(1, "a")]),
    (list[Dose], [[Dose(Decimal(1))], [Dose(Decimal("0.5"))]]),
    (Dose, [DailyDose(Decimal(1))]),
    (Percent, [Percent(50.0)]),
    (Order, [{"count": 1}, {"count": 2, "note": "a"}]),
    (Order, [{"note": "a", "count": 2}]),
    (dict[str, int], [Counter("aab")]),
    (Sequence[int], [(1, 2), [3]]),
    (dt.datetime, [pd.Timestamp(5_000_000_042)]),
    (int, [2**200, -1, True]),
    (str, [Color.RED, "red", "\ud800"]),
    (uuid.UUID, [uuid.UUID(int=7)]),
]


@pytest.mark.parametrize(("annotation", "values"), COLUMNS, ids=range(len(COLUMNS)))
def test_a_function_sees_the_objects_themselves(annotation, values):
    text, column = shown(annotation), pd.Series([*values, None], dtype=object)
    frame, call = column.to_frame("x"), text(uk.col("x"))
    plan = uk.compile(frame, {"r": call})
    streamed = plan.stream([frame]).read_all()["r"].to_pandas()
    for result in text(column), uk.evaluate(call, frame), plan(frame)["r"], streamed:
        assert result.dropna().tolist() == list(map(repr, values))
    assert uk.verify(text, column)


def test_objects_that_arrow_holds_stay_compiled():
    @uk.udf(strict=True)
    def total(
        basket: dict[str, int], part: tuple[str, Decimal], at: Point, note: str | None
    ) -> int:
        return sum(basket.values()) + len(part[0]) + int(part[1]) + at.x + (note is None)

    columns = {
        "basket": [{"fig": 2}, {"oat": 1, "rye": 4}],
        "part": [("a", Decimal("1.5")), ("bc", Decimal("20.0"))],
        "at": [{"label": "", "x": 100}, {"x": 200, "label": ""}],
        "note": math.nan,
    }
    frame = pd.DataFrame(columns)
    assert total(**frame).tolist() == [105, 228]
    assert uk.evaluate('total(basket, part, "at", note)', frame).tolist() == [105, 228]
    report = uk.verify(total, frame)
    assert report and report.native and not report.replays


def test_sql_reads_equal_values_or_refuses():
    bills = pd.DataFrame({"net": [Decimal("4.5"), Decimal("1200.75")]})
    plan = uk.compile(bills, {"twice": "net + net"})
    assert plan(bills[:1])["twice"].tolist() == [Decimal(9)]
    with pytest.raises(uk.InputError, match=r"net: decimal128\(6, 2\) cannot hold"):
        plan(pd.DataFrame({"net": [Decimal("0.125")]}))
    ticks = pd.DataFrame({"t": [pd.Timestamp(5_000_000_042)], "d": [pd.Timedelta(7)]}, dtype=object)
    assert uk.evaluate("epoch_ns(t)", ticks).tolist() == [5_000_000_042]
    assert uk.evaluate("[d]", ticks).tolist() == [[pd.Timedelta(7)]]
    for n in 2**70, -(2**200):
        assert uk.evaluate("n + 1", pd.DataFrame({"n": [n, 0]})).tolist() == [n + 1, 1]
    visits = pd.DataFrame({"v": [[NOON.replace(tzinfo=zone)] for zone in (LIMA, OSLO)]})
    with pytest.raises(uk.InputError, match=r"Oslo.* would become .*Lima"):
        uk.evaluate("hour(v[1])", visits)


def test_any_column_is_asked_is_null():
    columns = {"o": [object(), None], "z": [1j, math.nan], "u": [uuid.UUID(int=7), None]}
    columns["t"] = [dt.time(8, tzinfo=dt.UTC), pd.NaT]
    frames = pd.DataFrame(columns), pl.DataFrame({"o": pl.Series(columns["o"], dtype=pl.Object)})
    for frame in frames:
        plan = uk.compile(frame, {name: f"{name} IS NULL" for name in frame.columns})
        assert plan(frame).to_numpy().T.tolist() == [[False, True]] * len(frame.columns)


def test_is_null_beside_a_call_on_objects_that_arrow_cannot_hold():
    frame, x = pd.DataFrame({"x": [2**200, None]}), uk.col("x")
    plan = uk.compile(frame, {"text": shown(int)(x), "blank": "x IS NULL"})
    assert plan(frame)["blank"].tolist() == [False, True]


def test_a_failure_shows_the_object_and_leaves_it_whole():
    @uk.udf
    def last(doses: list[Decimal]) -> int:
        return 1 // int(doses.pop())

    doses = pd.Series([[Decimal(1)], [Decimal("0.5")]])
    with pytest.raises(uk.EvaluationError, match=r"row 1: last\(doses=\[Decimal\('0.5'\)\]\)"):
        last(doses)
    assert doses.map(len).tolist() == [1, 1]
    with pytest.raises(uk.InputError, match="mixes int and str"):
        shown(int)(np.array([1, "a"], object))


def test_verify_compares_with_the_objects():
    report = uk.verify(shown(float), pd.Series([1.5, 2], dtype=object))
    assert "row 1: text(2) gives '2.0', but CPython gives '2'" in repr(report)


def is_blank(value):
    return value != value


def by_isnan(x: float) -> int:
    return 0 if math.isnan(x) else 1


def by_helper(x: float) -> int:
    return 0 if is_blank(x) else 1


def by_none(x: float) -> int:
    return 0 if x is None else 1


def never_nan(x: float | None) -> int:
    return 0 if x != x else 1


def by_both(x: float | None) -> int:
    return 0 if x is None or math.isnan(x) else 1


def in_a_loop(x: float) -> int:
    return sum(math.isfinite(float(each)) for each in (x, 1.0))


def by_identity(x: float) -> int:
    return 0 if x is np.nan else 1


def by_class(x: float) -> int:
    return 1 if isinstance(x, float) else 0


def after_a_change(x: float) -> int:
    x = x * math.inf
    return 0 if math.isnan(x) else 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (by_isnan, r"by_isnan\(\) tests `math.isnan\(x\)`.* add `\| None` .* test `x is None`"),
        (by_helper, "tests `value != value`"),
        (by_none, "tests `x is None`.* without a call"),
        (never_nan, "as None, never as NaN"),
        (in_a_loop, r"tests `math.isfinite\(float\(each\)\)`"),
        (by_identity, "tests `x is np.nan`"),
        (by_class, None),
        (by_both, None),
        (after_a_change, None),
    ],
)
def test_a_test_that_no_missing_value_reaches_is_warned_of(body, message):
    function, frame = uk.udf(body), pd.DataFrame({"x": [1.0, math.nan]})
    with warnings.catch_warnings(action="error"):
        function(frame["x"][:1]), function(frame["x"].to_numpy())
        if message is None:
            assert function(frame["x"])[0] == 1
            return
    for call in lambda: function(frame["x"]), lambda: uk.evaluate(function(uk.col("x")), frame):
        with pytest.warns(UserWarning, match=message) as caught:
            call()
        assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", [lambda table: table, pa.Table.to_pandas])
def test_columns_that_share_a_name_pass_through(kind):
    table = pa.table([[10, 30], [1, 2], ["a", "b"]], ["s", "id", "s"])
    table = table if kind is not pa.Table.to_pandas else table.set_column(2, "s", [[20, 40]])
    plan = uk.compile(kind(table), where="id = 2")
    assert plan(kind(table)).equals(kind(table)[1:])
    wider = table.add_column(0, "more", [[0, 0]])
    assert pickle.loads(pickle.dumps(plan))(wider).equals(table[1:])
    assert plan.stream([kind(wider)]).read_all().equals(table[1:])
    with pytest.raises(uk.BindError, match="ambiguous"):
        uk.compile(table, where="s IS NULL")
    with pytest.raises(uk.InputError, match='named "s"'):
        plan(kind(table.select([0, 1])))
