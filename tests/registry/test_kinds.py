"""What each annotation accepts, what the body then sees, and which results it refuses."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, NamedTuple, Optional
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from support.interpreting import run, values

import udfkit as uk
from udfkit import native

OSLO = ZoneInfo("Europe/Oslo")
NOON = dt.datetime(1960, 7, 1, 12)


class Name(NamedTuple):
    first: str
    last: str | None


@dataclass(kw_only=True)
class Box:
    sides: list[float]
    owner: Name


NAME = pa.struct([("first", pa.string()), ("last", pa.string())])
BOX = pa.struct([("sides", pa.list_(pa.float64())), ("owner", NAME)])


def define(body, takes, gives, **options):
    body.__annotations__ = {"x": takes, "return": gives}
    return uk.udf(body, name="f", **options)


@pytest.mark.parametrize(
    "annotation, type, value, seen",
    [
        (int, pa.uint64(), 2**64 - 1, 2**64 - 1),
        (int | None, pa.null(), None, None),
        (Optional[int], pa.int8(), None, None),  # noqa: UP045
        (float, pa.int16(), 3, 3.0),
        (float, pa.decimal64(5, 2), Decimal("1.25"), 1.25),
        (Annotated[int, pa.int32()], pa.int8(), 3, 3),
        (str, pa.dictionary(pa.int8(), pa.string()), "é", "é"),
        (bytes, pa.binary(2), b"ab", b"ab"),
        (dt.date, pa.date64(), NOON.date(), NOON.date()),
        (dt.datetime, pa.timestamp("ns"), NOON, NOON),
        (dt.datetime, pa.timestamp("s", "Europe/Oslo"), 0, dt.datetime(1970, 1, 1, 1, tzinfo=OSLO)),
        (dt.time, pa.time32("ms"), 1, dt.time(microsecond=1000)),
        (dt.timedelta, pa.duration("s"), -1, dt.timedelta(seconds=-1)),
        (dt.timedelta, pa.month_day_nano_interval(), (0, 2, 1000), dt.timedelta(2, 0, 1)),
        (Decimal, pa.decimal128(38, 2), Decimal("1" * 36), Decimal("1" * 36 + ".00")),
        (Decimal, pa.int32(), 7, Decimal(7)),
        (list[float | None], pa.large_list(pa.int8()), [1, None], [1.0, None]),
        (dict[str, int], pa.map_(pa.string(), pa.int8()), [("a", 1)], {"a": 1}),
        (tuple[str, str | None], NAME, ("a", None), ("a", None)),
        (
            Name,
            pa.struct({"n": pa.int8(), "LAST": pa.string(), "first": pa.string()}),
            (1, "z", "a"),
            Name("a", "z"),
        ),
        (Box, BOX, ([1.0], ("a", None)), Box(sides=[1.0], owner=Name("a", None))),
        (native.Utf8, pa.string(), "é", "é".encode()),
        (native.Unscaled, pa.decimal32(5, 2), Decimal("1.25"), native.Unscaled(125, 5, 2)),
        (native.Ticks, pa.timestamp("ms", "UTC"), 5, native.Ticks(5, 1000, "UTC")),
    ],
)
def test_the_body_sees_what_its_annotation_promises(annotation, type, value, seen):
    define(lambda x: repr(x), annotation, str)
    assert values("f(c)", {"c": pa.array([value], type)}) == [repr(seen)]


@pytest.mark.parametrize(
    "annotation, type, value, reason",
    [
        (dt.time, pa.time64("ns"), 1, "below a microsecond"),
        (dt.date, pa.date32(), 2**31 - 1, "Error"),
        (list[int], pa.list_(pa.int64()), [None], "holds a null"),
        (Name, NAME, (None, "z"), "holds a null"),
    ],
)
def test_a_value_that_the_annotation_cannot_hold_fails(annotation, type, value, reason):
    define(lambda x: 0, annotation, int)
    with pytest.raises(uk.EvaluationError, match=reason):
        run("f(c)", {"c": pa.array([value], type)})


@pytest.mark.parametrize(
    "annotation, returns, result, type, expected",
    [
        (float, None, 3, pa.float64(), 3.0),
        (int, pa.uint8(), 255, pa.uint8(), 255),
        (native.Float32, None, 0.5, pa.float32(), 0.5),
        (str, pa.large_string(), "é", pa.large_string(), "é"),
        (str | None, None, None, pa.string(), None),
        (dt.datetime, None, NOON, pa.timestamp("us"), NOON),
        (
            dt.datetime,
            pa.timestamp("s", "UTC"),
            NOON.replace(tzinfo=OSLO),
            None,
            NOON.replace(tzinfo=OSLO),
        ),
        (dt.time, None, dt.time(1, 2, 3, 4), pa.time64("us"), dt.time(1, 2, 3, 4)),
        (dt.timedelta, None, dt.timedelta(-1, 1), pa.duration("us"), dt.timedelta(-1, 1)),
        (Decimal, pa.decimal128(4, 2), Decimal("-99.9000"), None, Decimal("-99.90")),
        (
            tuple[int, bool],
            None,
            (1, True),
            pa.struct({"f0": pa.int64(), "f1": pa.bool_()}),
            {"f0": 1, "f1": True},
        ),
        (
            Box,
            None,
            Box(sides=[1], owner=Name("a", None)),
            BOX,
            {"sides": [1.0], "owner": {"first": "a", "last": None}},
        ),
        (dict[str, int], None, {"a": 1}, pa.map_(pa.string(), pa.int64()), [("a", 1)]),
    ],
)
def test_results(annotation, returns, result, type, expected):
    define(lambda x: result, int, annotation, returns=returns)
    column = run("f(c)", {"c": [1]})
    assert (column.type, column.to_pylist()) == (returns or type, [expected])


@pytest.mark.parametrize(
    "annotation, returns, result",
    [
        (int, None, 2**63),
        (int, None, 1.0),
        (int, None, None),
        (int, pa.uint8(), -1),
        (float, None, "1"),
        (bool, None, 1),
        (str, None, b"a"),
        (str, None, "\ud800"),
        (bytes, pa.binary(2), b"abc"),
        (dt.date, None, NOON),
        (dt.datetime, None, NOON.replace(tzinfo=OSLO)),
        (dt.datetime, pa.timestamp("us", "UTC"), NOON),
        (dt.datetime, pa.timestamp("s"), NOON.replace(microsecond=1)),
        (dt.datetime, pa.timestamp("ns"), dt.datetime.min),
        (Decimal, pa.decimal128(4, 2), Decimal("1.005")),
        (Decimal, pa.decimal128(4, 2), Decimal("100")),
        (Decimal, pa.decimal128(4, 2), Decimal("NaN")),
        (Decimal, pa.decimal128(4, 2), Decimal("1e-999999999")),
        (list[int], None, [1, None]),
        (list[int], pa.list_(pa.int64(), 2), [1]),
        (tuple[int, int], None, (1, 2, 3)),
        (native.Stored, pa.list_(pa.int8()), [300]),
    ],
    ids=ascii,
)
def test_a_result_that_does_not_fit_fails(annotation, returns, result):
    define(lambda x: result, int, annotation, returns=returns)
    with pytest.raises(uk.EvaluationError, match=r"row 0: f\(x=1\) failed"):
        run("f(c)", {"c": [1]})


@pytest.mark.parametrize(
    "annotation, type",
    [
        (int, pa.float64()),
        (native.Int8, pa.int16()),
        (str, pa.int8()),
        (dt.date, pa.timestamp("s")),
    ],
)
def test_no_narrowing(annotation, type):
    define(lambda x: 0, annotation, int)
    with pytest.raises(uk.BindError, match=r"Its signatures are:\n    f\(x: "):
        uk.registry.lookup("f", [type])
