"""Every type of column has a text, and JSON, at any depth and from any slice."""

import json
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from udfkit.cli.cells import as_json, as_text
from udfkit.errors import InputError

INT = pa.int64()
CODES, MEMBERS = (
    pa.array([5, 5, 3], pa.int8()),
    [pa.array([None] * 3, INT), pa.array(["z", "a", "b"])],
)
LISTS = [
    pa.list_(INT),
    pa.large_list(INT),
    pa.list_(INT, 2),
    pa.list_view(INT),
    pa.large_list_view(INT),
]


def column(value, type=None):
    """The value and a null, as a slice."""
    return pa.array([value, value, None], type)[1:]


def extension(type, value):
    return type.wrap_array(column(value, type.storage_type))


def runs(values):
    return pa.RunEndEncodedArray.from_arrays([2, 5], values)[1:3]


# A column of a value and a null, that value's text, and its JSON if that is not the text quoted.
CASES = [
    (column(True), "true", "true"),
    (column(2**64 - 1, pa.uint64()), "18446744073709551615", "18446744073709551615"),
    (column(2.0), "2", "2.0"),
    (column(-float("inf")), "-inf", "-Infinity"),
    (column(1.5).cast(pa.float16()), "1.5", "1.5"),
    (column(Decimal("1.50"), pa.decimal256(50, 2)), "1.50", "1.50"),
    (column(Decimal("1.50"), pa.decimal32(5, 2)), "1.50", "1.50"),
    (column('é"\\\n\x01', pa.string_view()), 'é"\\\n\x01', None),
    (column(b"a\xff", pa.binary(2)), r"a\xFF", None),
    (column(253_402_300_800, pa.timestamp("s")), "10000-01-01 00:00:00", None),
    (column(1, pa.timestamp("ns", "UTC")), "1970-01-01 00:00:00.000000001Z", None),
    (column(10**12 + 1, pa.timestamp("s", "UTC")), "33658-09-27 01:46:41Z", None),
    (column(2**63 - 1, pa.timestamp("ms")), "292278994-08-17 07:12:55.807", None),
    (column(-(2**31), pa.date32()), "-5877641-06-23", None),
    (column(0, pa.date64()), "1970-01-01", None),
    (column(61, pa.time32("s")), "00:01:01", None),
    (column(-1, pa.duration("us")), str(timedelta(microseconds=-1)), None),
    (column(1, pa.duration("ns")), "0:00:00.000000001", None),
    (column(86_400 * 10**12, pa.duration("s")), "1000000000000 days, 0:00:00", None),
    (
        column((1, 2, 10**18 + 1), pa.month_day_nano_interval()),
        "1 months 2 days 1000000000.000000001 seconds",
        None,
    ),
    (column((0, 0, 10**10), pa.month_day_nano_interval()), "0 months 0 days 10 seconds", None),
    (column((0, 0, 0), pa.month_day_nano_interval()), "0 months 0 days 0 seconds", None),
    (column("a").dictionary_encode(), "a", None),
    (runs(pa.array([[1], None])), "[1]", "[1]"),
    (pa.UnionArray.from_sparse(CODES, MEMBERS, type_codes=[3, 5])[1:], "a", None),
    (
        pa.UnionArray.from_dense(
            CODES, pa.array([0, 2, 0], pa.int32()), MEMBERS, type_codes=[3, 5]
        )[1:],
        "b",
        None,
    ),
    (extension(pa.uuid(), UUID(int=7).bytes), str(UUID(int=7)), None),
    (extension(pa.bool8(), 1), "true", "true"),
    (extension(pa.json_(), '{"a":\n1.10}'), '{"a":\n1.10}', '{"a":1.10}'),
    (extension(pa.fixed_shape_tensor(INT, [2]), [1, 2]), "[1, 2]", "[1, 2]"),
    *((column([1, None], type), "[1, null]", "[1, null]") for type in LISTS),
    (column([(1, "a")], pa.map_(INT, pa.string())), '[[1, "a"]]', '{"1": "a"}'),
    (column({}, pa.struct([])), "{}", "{}"),
    (
        column((1, 2), pa.struct([("a", INT), ("a", INT)])),
        '{"a": 1, "a_1": 2}',
        '{"a": 1, "a_1": 2}',
    ),
]


@pytest.mark.parametrize(("values", "text", "code"), CASES, ids=[str(c[0].type) for c in CASES])
def test_a_column_has_text_and_json(values, text, code):
    code = code or json.dumps(text, ensure_ascii=False)
    assert as_text(values).to_pylist() == [text, None]
    assert as_json(values).to_pylist() == [code, None]
    assert len(as_text(values[:0])) == 0
    nested = pa.ListArray.from_arrays([0, 2], pa.StructArray.from_arrays([values], ["v"]))
    assert as_json(nested).to_pylist() == [f'[{{"v": {code}}}, {{"v": null}}]']


@pytest.mark.skipif(not hasattr(pa, "month_interval"), reason="this pyarrow cannot make them")
def test_the_older_intervals():
    months = pa.array([5], pa.int32()).view(pa.month_interval())
    day_time = pa.array([2 + (1500 << 32)]).view(pa.day_time_interval())
    assert as_text(months).to_pylist() == ["5 months 0 days 0 seconds"]
    assert as_text(day_time).to_pylist() == ["0 months 2 days 1.5 seconds"]


def test_a_json_column_cannot_add_keys_to_its_line():
    with pytest.raises(InputError, match="not JSON"):
        as_json(extension(pa.json_(), '1, "admin": true'))
