"""Direct calls on the columns of Arrow and NumPy."""

import dataclasses
import datetime as dt
import decimal
import subprocess
import sys
import types
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.adapters import calls


@uk.udf
def scaled(x: int, by: int = 2, *, plus: int = 0) -> int:
    return x * by + plus


@uk.udf
def halved(x: float) -> float | None:
    return None if x < 0 else x / 2


@uk.udf
def twice(text: str) -> str:
    return text + text


@uk.udf
def day_after(moment: dt.datetime) -> dt.datetime:
    return moment + dt.timedelta(days=1)


class Exported:
    """Has nothing but one method of the PyCapsule interface."""

    def __init__(self, data, method):
        setattr(self, method, getattr(data, method))


def test_arrow_columns_come_back_in_kind():
    array, chunked = pa.array([1, None, 3]), pa.chunked_array([[10], [20, 30]])
    assert scaled(array) == pa.array([2, None, 6])
    assert scaled(array[1:], 3, plus=1) == pa.array([None, 10])
    assert scaled(array, by=chunked) == pa.chunked_array([[10, None, 90]])
    assert scaled(5, plus=array) == pa.array([11, None, 13])
    assert scaled(array, None) == pa.nulls(3, pa.int64())
    assert scaled(chunked[:0]) == pa.chunked_array([], pa.int64())
    assert scaled(4) == scaled(np.int64(4)) == 8


def test_a_plain_datetime_keeps_its_zone():
    @uk.udf
    def hours_after(hours: int, moment: dt.datetime) -> int:
        return moment.hour + hours

    for zone in ZoneInfo("Asia/Tokyo"), dt.timezone(dt.timedelta(hours=-3)), dt.UTC:
        moment = dt.datetime(2024, 1, 1, 5, tzinfo=zone)
        assert hours_after(pa.array([1]), moment).to_pylist() == [6]


def test_capsules():
    assert scaled(Exported(pa.array([1]), "__arrow_c_array__")) == pa.array([2])
    assert scaled(Exported(pa.chunked_array([[1]]), "__arrow_c_stream__")).to_pylist() == [2]
    batch = pa.record_batch({"x": [1, 2]})
    plan = uk.compile(Exported(batch.schema, "__arrow_c_schema__"), {"y": "x + 1"})
    for method in "__arrow_c_array__", "__arrow_c_stream__":
        assert plan(Exported(batch, method)).to_pydict() == {"y": [2, 3]}
    assert uk.compile(Exported(batch, "__arrow_c_stream__")).schema == batch.schema
    stream = plan.stream(Exported(batch, "__arrow_c_stream__"))
    assert stream.read_all().to_pydict() == {"y": [2, 3]}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: scaled(pa.array([1]), pa.array([1, 2])), uk.InputError, "length: 1 and 2"),
        (lambda: scaled(pa.array(["a"])), uk.BindError, r'no "scaled" takes \(string\)'),
        (lambda: scaled(pa.array([1, 2**62])), uk.EvaluationError, "row 1: scaled"),
        (lambda: scaled(np.array([1j])), uk.InputError, "complex128"),
        (lambda: scaled(np.array([1, "a"], object)), uk.InputError, "object values"),
        (lambda: twice(np.array([b"a", "a"], object)), uk.InputError, "mixes bytes and str"),
        (lambda: day_after(np.array([dt.date.min, dt.datetime.max])), uk.InputError, "mixes date"),
        (lambda: day_after(np.array([2**32], "M8[D]")), uk.InputError, "out of range"),
        (lambda: day_after(np.array([2**60], "M8[h]")), uk.InputError, "out of range"),
        (lambda: scaled(np.ones((2, 3), int), np.ones((3, 2), int)), uk.InputError, "shape"),
        (lambda: uk.evaluate("1", pa.chunked_array([[1]])), uk.InputError, "as a table"),
        (lambda: uk.evaluate("1", [1]), uk.InputError, "not list"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()


RATE = 1
TABLE = {"rates": [1]}
settings = types.ModuleType("settings")
settings.rate = 1


class Config:
    rate = 1


@dataclasses.dataclass(slots=True)
class Slotted:
    rate: int


SLOTTED = Slotted(1)


def helper(holder):
    return RATE + holder.rate


def test_a_call_sees_current_constants(monkeypatch):
    local = 1

    @uk.udf(strict=True)
    def total(x: int) -> int:
        return x + helper(SLOTTED) + TABLE["rates"][0] + settings.rate + Config.rate + local

    def rebind():
        nonlocal local
        local = 2

    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "RATE", 2),
        lambda: TABLE["rates"].insert(0, 2),
        lambda: monkeypatch.setattr(settings, "rate", 2),
        lambda: monkeypatch.setattr(Config, "rate", 2),
        lambda: monkeypatch.setattr(SLOTTED, "rate", 2),
        rebind,
        lambda: monkeypatch.setitem(globals(), "helper", lambda holder: 100),
    ]
    for change in changes:
        change()
        assert total(pa.array([0])).to_pylist() == [total(0)]


def test_a_call_sees_the_decimal_context():
    @uk.udf(returns=pa.decimal128(38, 30))
    def third(x: int) -> decimal.Decimal:
        return decimal.Decimal(x) / 3

    for digits in 5, 7:
        with decimal.localcontext(prec=digits):
            assert third(pa.array([1])).to_pylist() == [third(1)]


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_calling_again_compiles_nothing():
    seen = []

    @uk.udf
    def noted(x: int) -> int:
        seen.append(x)
        return x

    for function in scaled, noted:
        site = calls._site(function, (pa.int64(),), ())
        first = site.current()
        function(pa.array([1, 2]))
        assert site.current() is first
    assert seen == [1, 2]


NUMBERS = np.arange(12)


@pytest.mark.parametrize(
    "array",
    [NUMBERS, NUMBERS[::-3], NUMBERS.astype(">i8"), NUMBERS.reshape(3, 4).T, NUMBERS[:0]],
)
def test_numpy_layouts(array):
    result = scaled(array)
    assert type(result) is np.ndarray and result.flags.writeable
    np.testing.assert_array_equal(result, array * 2, strict=True)


def test_numpy_nulls():
    masked = np.ma.array([1, 2**62, 3, 4], mask=[False, True, False, False])
    assert scaled(masked[:3]).tolist() == [2, None, 6]
    assert np.ma.isMaskedArray(scaled(masked[::2])) and scaled(masked).dtype == np.int64
    result = halved(np.array([1.0, -1.0, np.nan]))
    assert result.mask.tolist() == [False, True, False] and np.isnan(result[2])
    assert scaled(NUMBERS[:2], np.array(3), plus=pa.array([1, None])) == pa.array([1, None])


@pytest.mark.parametrize("dtype", ["U", object] + ["T"] * hasattr(np.dtypes, "StringDType"))
def test_numpy_text(dtype):
    assert twice(np.array(["é", "a\0b", ""], dtype)).tolist() == ["éé", "a\0ba\0b", ""]


@pytest.mark.parametrize("unit", ["h", "s", "D"])
def test_numpy_times(unit):
    moments = np.array(["2024-02-28", "NaT"], f"M8[{unit}]")
    np.testing.assert_array_equal(day_after(moments), np.array(["2024-02-29", "NaT"], "M8[us]"))


def test_hosts_are_imported_on_use():
    check = (
        "import sys, udfkit; print({'pandas', 'polars', 'duckdb', 'datafusion'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
