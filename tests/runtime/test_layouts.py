"""Every layout is read in place and written again, however it is sliced or chunked."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.native import Stored, Unchecked

TEXT = ["", "a", "twelve bytes", "thirteen byte", "é日" * 20, None]
STRUCT = pa.struct([("n", pa.int8()), ("s", pa.list_(pa.string())), ("b", pa.bool_())])
VALUES = {
    pa.null(): [None],
    pa.bool_(): [True, False, None],
    pa.int8(): [-128, 127, None],
    pa.uint32(): [0, 2**32 - 1, None],
    pa.uint64(): [0, 2**64 - 1, None],
    pa.float32(): [0.5, float("inf"), None],
    pa.date64(): [date(1969, 1, 1), None],
    pa.timestamp("ns", "Asia/Tokyo"): [datetime(1950, 1, 1), None],
    pa.decimal32(9, 2): [Decimal("-9999999.99"), None],
    pa.decimal128(18, 0): [Decimal(1 - 10**18), Decimal(7), None],
    pa.decimal128(38, 0): [Decimal(1 - 10**38), Decimal(2**64), None],
    pa.month_day_nano_interval(): [(-1, -2, -3), (1, 2, 2**62), None],
    pa.string(): TEXT,
    pa.large_string(): TEXT,
    pa.string_view(): TEXT,
    pa.binary(3): [b"abc", b"\0\xff\0", None],
    pa.dictionary(pa.int8(), pa.string()): TEXT,
    pa.list_(pa.int64()): [[], [1, None], None, list(range(70))],
    pa.large_list(pa.list_(pa.bool_())): [[[True], None, []], None],
    pa.list_(pa.string(), 2): [["a", None], None],
    pa.map_(pa.string(), pa.float64()): [[("k", 1.0), ("l", None)], [], None],
    STRUCT: [{"n": 1, "s": ["x", None], "b": True}, {"n": None, "s": None, "b": None}, None],
}


@pytest.mark.parametrize("kind", VALUES, ids=str)
def test_round_trip(kind):
    @uk.udf(returns=kind, strict=True)
    def same(value: Stored) -> Unchecked[Stored]:
        return value

    whole = pa.array((VALUES[kind] * 1100)[:1100], kind)
    column = pa.chunked_array([whole[3:70], whole[:0], whole[1:]])
    table = pa.table({"x": column, "n": range(len(column))})
    select = {"copy": same(uk.col("x")), "passed": "x"}
    result = uk.compile(table.schema, select, "n % 7 <> 2")(table)
    result.validate(full=True)
    assert result.schema.types == [kind, kind]
    kept = [value for n, value in enumerate(column.to_pylist()) if n % 7 != 2]
    assert result["copy"].to_pylist() == result["passed"].to_pylist() == kept


def _text(offsets):
    buffers = [None, pa.array(offsets, pa.int32()).buffers()[1], pa.py_buffer(b"abcd")]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


@pytest.mark.parametrize(
    "column",
    [
        _text([0, 2**30, 4]),
        _text([0, -5, 4]),
        pa.DictionaryArray.from_arrays([0, 2**30], ["a"], safe=False),
    ],
    ids=["past the end", "negative", "index"],
)
def test_malformed_input_is_an_error(column):
    with pytest.raises(uk.InputError, match="malformed"):
        uk.evaluate("x = 'a'", pa.table({"x": column}))


def test_a_wild_index_under_a_null_is_never_followed():
    valid, indices = pa.py_buffer(b"\x01"), pa.array([0, 2**30], pa.int32()).buffers()[1]
    kind = pa.dictionary(pa.int32(), pa.string())
    column = pa.DictionaryArray.from_buffers(kind, 2, [valid, indices], pa.array(["a"]))
    assert uk.evaluate("x = 'a'", pa.table({"x": column})).to_pylist() == [True, None]


def test_invalid_utf8_fails_only_where_it_matters():
    table = pa.table({"x": pa.array([b"ok", b"\xff"]).view(pa.string())})
    assert uk.evaluate("x = 'ok'", table).to_pylist() == [True, False]
    with pytest.raises(uk.EvaluationError, match=r"row 1.*UnicodeDecodeError"):
        uk.evaluate("upper(x)", table)
