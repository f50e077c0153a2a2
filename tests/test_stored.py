"""Stored forms to and from Arrow arrays of every layout, and to and from Python's values."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa
import pytest
from support import samples
from support.oracle import same

from udfkit.stored import from_python, from_stored, is_supported, logical, to_python, to_stored

LAYOUTS = [
    (pa.large_string(), pa.string()),
    (pa.string_view(), pa.string()),
    (pa.dictionary(pa.int8(), pa.large_string()), pa.string()),
    (pa.binary_view(), pa.binary()),
    (pa.decimal32(7, 2), pa.decimal128(7, 2)),
    (pa.decimal64(15, 2), pa.decimal128(15, 2)),
    (pa.large_list(pa.large_binary()), pa.list_(pa.binary())),
    (pa.struct([("a", pa.string_view())]), pa.struct([("a", pa.string())])),
]


@pytest.mark.parametrize("layout, plain", LAYOUTS + [(t, t) for t in samples.TYPES], ids=str)
def test_round_trip_through_a_slice(layout, plain):
    values = [None, *samples.values(plain, random.Random(0)), None]
    array = from_stored(values, layout)
    array.validate(full=True)
    assert (array.type, logical(layout), is_supported(layout)) == (layout, plain, True)
    assert same(to_stored(pa.chunked_array([array[:0], array[2:]])), values[2:])


def test_fixed_size_lists():
    array = pa.array([[1, 2], None, [None, 4]], pa.list_(pa.int8(), 2))
    assert to_stored(array[1:]) == [None, [None, 4]]
    assert from_stored(to_stored(array), array.type) == array


@pytest.mark.parametrize(
    "value, type",
    [
        ("é", pa.string()),
        (Decimal("-12345678901234567890123456789012.345678"), pa.decimal128(38, 6)),
        (dt.date(1969, 12, 31), pa.date32()),
        (dt.date(1969, 12, 31), pa.date64()),
        (dt.time(23, 59, 1), pa.time32("s")),
        (dt.datetime(1955, 11, 5, 6, 0, 0, 1), pa.timestamp("ns")),
        (dt.datetime(2021, 7, 1, tzinfo=dt.UTC), pa.timestamp("ms", "-03:30")),
        (dt.timedelta(days=-1, seconds=5), pa.duration("s")),
        ([{"a": "x"}, None], pa.list_(pa.struct([("a", pa.string())]))),
        ([("k", 1)], pa.map_(pa.string(), pa.int8())),
    ],
    ids=str,
)
def test_python_values_agree_with_pyarrow(value, type):
    [stored] = to_stored(pa.array([value], type))
    assert from_python(value, type) == stored
    assert to_python(stored, type) == value


def test_a_value_that_python_lacks_is_shown_as_stored():
    assert to_python(b"\xff", pa.string()) == b"\xff"
    assert to_python(2**31 - 1, pa.date32()) == 2**31 - 1


@pytest.mark.parametrize(
    "type", [pa.float16(), pa.decimal256(50, -1), pa.list_(pa.bool8())], ids=str
)
def test_unsupported(type):
    assert not is_supported(type)
