"""Gandiva's functions of numbers, decimals and times. SAME holds the real Gandiva's answers."""

from decimal import Decimal

import pyarrow as pa
import pytest
from gandiva import trees

import udfkit.gandiva as gandiva

pytestmark = pytest.mark.filterwarnings("error::udfkit.FallbackWarning")

FAILS = "fails"
NAN, INF, DAY = float("nan"), float("inf"), 86_400_000
JAN_31, FEB_28 = 1_675_123_200_000, 1_677_542_400_000
TS, DATE, TIME = "timestamp[ms]", "date64", "time32[ms]"

# A function, its parameters' types and then its result's, and rows of arguments and then a result.
SAME = [
    ("add", ["int64"] * 3, [(2**63 - 1, 1, -(2**63)), (None, 1, None)]),
    ("multiply", ["uint64"] * 3, [(2**64 - 1, 2**64 - 1, 1)]),
    ("subtract", ["uint8"] * 3, [(1, 2, 255)]),
    ("divide", ["double"] * 3, [(1, 4, 0.25), (1, 0, FAILS), (None, 0, None)]),
    ("div", ["float"] * 3, [(1, 0.1, 10.0), (-7.5, 2, -3.0)]),
    ("mod", ["int64", "int32", "int32"], [(-7, 3, -1), (2**33 + 5, 0, 5)]),
    ("negative", ["int32"] * 2, [(5, -5), (-(2**31), FAILS)]),
    ("factorial", ["int32", "int64"], [(20, 2432902008176640000), (21, FAILS), (-1, FAILS)]),
    ("log", ["int32", "int32", "double"], [(2, 8, 3.0), (2, 0, -INF), (1, 2, FAILS)]),
    ("sin", ["int64", "double"], [(2**63 - 1, pytest.approx(0.5303352662202238, rel=1e-14))]),
    ("round", ["double", "int32", "double"], [(-2.5, 0, -3.0), (1.005, 2, 1.0), (1250, -2, 1300)]),
    ("round", ["int32"] * 3, [(-15, -1, -20), (5, 3, 5), (2 * 10**9, -10, 0)]),
    ("castINT", ["double", "int32"], [(2.5, 3), (-2.5, -3), (0.49999999999999994, 0)]),
    ("castFLOAT4", ["int64", "float"], [(2**60 + 2**36 + 1, 2.0**60 + 2**37)]),
    ("equal", ["double", "double", "bool"], [(NAN, NAN, False), (0.0, -0.0, True)]),
    ("less_than", [(38, 0), (38, 38), "bool"], [("9" * 38, ".5", False), ("0", "1E-38", True)]),
    ("greater_than", [(5, 2), (5, 1), "bool"], [("1.51", "1.5", True), ("1.50", "1.5", False)]),
    ("is_distinct_from", ["int8", "int8", "bool"], [(None, None, False), (None, 0, True)]),
    ("greatest", ["int16"] * 4, [(1, 3, 2, 3), (1, None, 2, None)]),
    ("is not true", ["double", "bool"], [(None, True), (0, True), (NAN, False)]),
    ("add", [(5, 2), (5, 1), (38, 1)], [("1.25", "1.5", "2.8"), ("-1.25", "0", "-1.3")]),
    ("multiply", [(38, 20), (38, 20), (38, 6)], [("1.5", "-2.0000005", "-3.000001")]),
    ("divide", [(10, 2), (7, 4), (22, 10)], [("2", "-3", "-0.6666666667"), ("1", "0", FAILS)]),
    ("divide", [(38, 18)] * 3, [("2000", "-3000", "-0.666666666666666667")]),
    ("ceil", [(5, 2), (5, 0)], [("1.01", "2"), ("-1.99", "-1")]),
    ("castDECIMAL", ["double", (5, 2)], [(1.005, "1.00"), (999.995, "0"), (NAN, "0")]),
    ("castDECIMALNullOnOverflow", [(5, 2), (3, 1)], [("1.25", "1.3"), ("99.95", None)]),
    ("year", [TS, "int64"], [(-1, 1969)]),
    ("year", [TS, TS], [(1_700_000_000_123, 1_672_531_200_000)]),
    ("extractDow", [DATE, "int64"], [(3 * DAY, 1), (0, 5)]),
    ("extractEpoch", [TS, "int64"], [(-1, 0), (-1500, -1)]),
    ("date_trunc_Century", [TS, TS], [(946_684_800_000, -2_177_452_800_000)]),
    ("add_months", [TS, "int32", TS], [(JAN_31 + 7, 1, FEB_28 + 7)]),
    ("date_diff", [DATE, "int64", DATE], [(0, 2, -2 * DAY)]),
    ("timestampdiffMonth", [TS, TS, "int32"], [(FEB_28, JAN_31, -1), (1500, 31 * DAY, 0)]),
    ("months_between", [TS, TS, "double"], [(FEB_28 + 5000, JAN_31, 1.0), (DAY, 0, 1 / 31)]),
    ("next_day", [TS, "string", DATE], [(0, "TH", 7 * DAY), (5, "FR", DAY), (0, "th", FAILS)]),
    ("to_utc_timestamp", [TS, "string", TS], [(0, "Asia/Tokyo", -32_400_000), (0, "utc", FAILS)]),
    ("to_time", ["double", TIME], [(-1.5, DAY - 1500), (86401.5, 1500)]),
    ("to_time", ["uint32", TIME], [(2**32 - 1, 61_366_296)]),
]
BETTER = [
    ("divide", ["int64"] * 3, [(-(2**63), -1, -(2**63)), (-7, 2, -3)]),
    ("mod", ["int64"] * 3, [(-(2**63), -1, 0)]),
    ("pmod", ["int64"] * 3, [(-7, -3, -1), (2**63 - 1, 10, 7)]),
    ("nvl", ["int32"] * 3, [(None, None, None), (None, 1, 1)]),
    ("castBIGINT", ["double", "int64"], [(NAN, FAILS), (1e19, FAILS), (-(2.0**63), -(2**63))]),
    ("round", [(5, 2), "int32", (5, 2)], [("255", -1, "260"), ("1.25", 1, "1.3"), ("1", -99, "0")]),
    ("add", [(2, 0), (2, 0), (3, 1)], [("1", "2", "3"), ("99", "1", FAILS)]),
    ("to_time", ["int64", TIME], [(2**63 - 1, 55_807_000)]),
]


def stored(value, type):
    is_decimal = isinstance(type, tuple) and value not in (None, FAILS)
    return Decimal(value) if is_decimal else value


@pytest.mark.parametrize(("name", "types", "rows"), SAME + BETTER)
def test_function(name, types, rows):
    *columns, expected = ([stored(v, t) for v in values] for t, values in zip(types, zip(*rows)))
    batch = trees.batch_of({f"x{at}": column for at, column in enumerate(zip(types, columns))})
    projector = trees.projector(gandiva, batch.schema, [(name, types[-1], *batch.schema.names)])
    for row, wanted in enumerate(expected):
        if wanted == FAILS:
            with pytest.raises(pa.ArrowException):
                projector.evaluate(batch.slice(row, 1))
        else:
            assert trees.values(projector.evaluate(batch.slice(row, 1))[0]) == [wanted]


def test_a_seed_gives_gandivas_stream_to_each_call_across_batches():
    batch = trees.batch_of({"x": ("int8", [0] * 500)})
    draw = "rand", "double", ("literal", "int32", -5)
    for _ in range(2):
        projector = trees.projector(gandiva, batch.schema, [draw, draw])
        first, twin = projector.evaluate(batch.slice(0, 2))
        rest, _ = projector.evaluate(batch)
        assert first.to_pylist() == twin.to_pylist() == [0.7039012858801154, 0.43297846464875706]
        assert (rest[0].as_py(), rest[-1].as_py()) == (0.987322736652153, 0.8855956144922597)


def test_a_column_of_seeds_cannot_start_streams_without_end():
    batch = trees.batch_of({"seed": ("int32", list(range(5000)))})
    projector = trees.projector(gandiva, batch.schema, [("rand", "double", "seed")])
    assert len(set(projector.evaluate(batch.slice(0, 3))[0].to_pylist())) == 3
    with pytest.raises(pa.ArrowException, match="at most 4096"):
        projector.evaluate(batch)


def test_each_use_of_random_draws_anew():
    batch = trees.batch_of({"x": ("int8", [0] * 50)})
    arrays = trees.projector(gandiva, batch.schema, [("random", "double")] * 2).evaluate(batch)
    assert len({value for array in arrays for value in array.to_pylist() if 0 <= value < 1}) == 100


@pytest.mark.skipif(not hasattr(pa, "month_interval"), reason="this pyarrow lacks the types")
def test_intervals_are_read_computed_and_returned():
    months, day_time = pa.month_interval(), pa.day_time_interval()
    batch = pa.record_batch(
        {
            "m": pa.array([0, 25, None, -36], pa.int32()).view(months),
            "s": ["", "P1Y1DT1H2M3.5S", None, "1742461111"],
        }
    ).slice(1)
    period = "castINTERVALDAY", day_time, "s"
    outputs = [
        ("negative", months, "m"),
        ("castINT", "int32", "m"),
        ("castBIGINT", "int64", ("negative", day_time, period)),
        ("extractDay", "int64", period),
    ]
    negated, *counts = trees.projector(gandiva, batch.schema, outputs).evaluate(batch)
    assert negated == pa.array([-25, None, 36], pa.int32()).view(months)
    assert [array.to_pylist() for array in counts] == [
        [2, None, -3],
        [-90_123_500, None, -1_742_461_111],
        [1, None, 20],
    ]
