"""Extension types, and layouts that no result has, are read as the plain types that they match."""

import math
import uuid
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Annotated

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.native import Stored, Unchecked
from udfkit.stored import from_stored, logical, to_stored


class Tagged(pa.ExtensionType):
    """Like most that are defined in Python, it has no hash."""

    def __init__(self, storage):
        super().__init__(storage, "udfkit.tests.tagged")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls(storage)


def wrapped(values, type):
    return type.wrap_array(pa.array(values, type.storage_type))


def runs(values, type=None, ends="int32"):
    return pa.RunEndEncodedArray.from_arrays(pa.array([1, 3, 4], ends), pa.array(values, type))


KEY = uuid.UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")
LONG = Decimal("-" + "9" * 36 + ".25")
OVERLAPPING = [2, 0, 0, 1], [1, 3, 0, 2], [1, None, 3]
THIRD = pa.array([False, False, True, False])
READ = {
    "json": (wrapped(["1", None, "[]", "{}"], pa.json_(pa.string_view())), ["1", None, "[]", "{}"]),
    "uuid": (wrapped([KEY.bytes, None] * 2, pa.uuid()), [KEY, None] * 2),
    "bool8": (wrapped([0, 1, -3, None], pa.bool8()), [False, True, True, None]),
    "python's": (wrapped([1, None, 3, 4], Tagged(pa.int64())), [1, None, 3, 4]),
    "tensor": (
        wrapped([[1, 2], None] * 2, pa.fixed_shape_tensor(pa.int8(), [2])),
        [[1, 2], None] * 2,
    ),
    "decimal256": (pa.array([LONG, None, 0, 1], pa.decimal256(38, 2)), [LONG, None, 0, 1]),
    "short decimal256": (pa.array([-5, None, 0, 1], pa.decimal256(3, 2)), [-5, None, 0, 1]),
    "list view": (
        pa.ListViewArray.from_arrays(*OVERLAPPING, mask=THIRD),
        [[3], [1, None, 3], None, [None, 3]],
    ),
    "large list view": (
        pa.LargeListViewArray.from_arrays(*OVERLAPPING),
        [[3], [1, None, 3], [], [None, 3]],
    ),
    "runs": (runs(["a", None, "b"], ends="int16"), ["a", None, None, "b"]),
    "runs of bools": (runs([True, False, None], ends="int64"), [True, False, False, None]),
    "runs in a list": (
        pa.ListArray.from_arrays([0, 2, 2, 3, 4], runs([1, None, 2])),
        [[1, None], [], [None], [2]],
    ),
    "runs in a dictionary": (
        pa.DictionaryArray.from_arrays([3, 1, None, 0], runs([1, None, 2])),
        [2, None, None, 1],
    ),
    "halves in a struct": (
        pa.StructArray.from_arrays([pa.array(np.float16([1, 2, 3, 0.5]))], ["h"], mask=THIRD),
        [{"h": 1}, {"h": 2}, None, {"h": 0.5}],
    ),
}
CHOICES = [pa.array([5, None, 6, None]), pa.array(["a", "b", None, "c"])]
CODES = pa.array([7, 2, 7, 2], pa.int8())
SPARSE = pa.UnionArray.from_sparse(CODES, CHOICES, type_codes=[2, 7])
DENSE = pa.UnionArray.from_dense(CODES, pa.array([2, 0, 3, 1], pa.int32()), CHOICES, None, [2, 7])
UNREAD = {
    "sparse union": (SPARSE, [False, True, True, True]),
    "dense union": (DENSE, [True, False, False, True]),
    "union in a struct": (
        pa.StructArray.from_arrays([DENSE], ["u"], mask=THIRD),
        THIRD.to_pylist(),
    ),
    "union in runs": (runs(SPARSE[:3]), [False, True, True, True]),
    "union in an extension": (Tagged(DENSE.type).wrap_array(DENSE), [True, False, False, True]),
    "withheld": (wrapped([None] * 4, pa.opaque(pa.null(), "geometry", "vendor")), [True] * 4),
}


def sliced(array, expected):
    """Chunks that start inside the array, one of them longer than a word."""
    if pa.types.is_dictionary(array.type):
        long = array.take([0, 1, 2, 3] * 20)
    else:
        long = pa.concat_arrays([array] * 20)
    column = pa.chunked_array([array[2:], array[:0], long[1:]])
    return pa.table({"x": column, "n": range(len(column))}), expected[2:] + (expected * 20)[1:]


@pytest.mark.parametrize("name", READ)
def test_is_read_as_its_logical_type(name):
    table, expected = sliced(*READ[name])
    plain = logical(table["x"].type)

    @uk.udf(returns=plain, strict=True)
    def same(value: Stored) -> Unchecked[Stored]:
        return value

    select = {"copy": same(uk.col("x")), "missing": "x IS NULL", "passed": "x"}
    result = uk.compile(table.schema, select, "n <> 0")(table)
    result.validate(full=True)
    assert result.schema.types == [plain, pa.bool_(), table["x"].type]
    assert result["copy"].to_pylist() == expected[1:]
    assert result["missing"].to_pylist() == [value is None for value in expected[1:]]
    assert to_stored(result["passed"]) == to_stored(result["copy"]) == to_stored(table["x"])[1:]


@pytest.mark.parametrize("name", UNREAD)
def test_any_other_type_is_asked_only_whether_it_is_null(name):
    table, expected = sliced(*UNREAD[name])
    assert uk.evaluate("x IS NULL", table).to_pylist() == expected
    assert [value is None for value in to_stored(table["x"])] == expected
    with pytest.raises(uk.BindError, match=r'"x" has type .* IS NULL'):
        uk.evaluate("x = x", table)


def test_every_half_float():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    found = uk.evaluate("x::DOUBLE", pa.table({"x": halves})).to_numpy()
    assert list(map(repr, found.tolist())) == list(map(repr, halves.tolist()))
    assert math.isnan(found[-1])


def test_json_is_text_wherever_text_is_taken():
    @uk.udf(strict=True)
    def listed(text: str) -> Annotated[str, pa.json_()]:
        return f"[{text}]"

    table = pa.table({"j": wrapped(['"a"', None], pa.json_(pa.large_string()))})
    select = {
        "made": listed(uk.col("j")),
        "kept": "coalesce(j, j)",
        "mixed": "coalesce(j, upper('b'))",
        "text": "j::VARCHAR",
        "joined": "upper(j) || j",
        "items": "array_to_string([j, j], '-')",
        "name": "typeof(j)",
    }
    result = uk.compile(table.schema, select)(table)
    assert result.schema.types == [pa.json_()] * 2 + [pa.string()] * 5
    first = ['["a"]', '"a"', '"a"', '"a"', '"A""a"', '"a"-"a"', "JSON"]
    assert list(result.to_pylist()[0].values()) == first


def test_uuids_in_sql_as_duckdb_has_them():
    texts = [str(KEY), "{" + KEY.hex.upper() + "}", "-" + "0" * 32, "g" * 32, "0 " * 16, "{}", None]
    keys = [KEY.bytes, bytes(16), b"\x80" * 16, b"\x7f" * 16, b"\xff" * 16, None, bytes(16)]
    table = pa.table({"k": wrapped(keys, pa.uuid()), "t": texts})
    select = ["k::VARCHAR", "TRY_CAST(t AS UUID)", f"k = '{KEY}'", f"k < '{KEY}'", "typeof(k)"]
    select += ["k::BLOB", "k::BLOB::UUID", f"k IN ('{KEY}', '{KEY.hex}')", "[k, k]::VARCHAR"]
    plan = uk.compile(table.schema, {sql: sql for sql in select})
    expected = duckdb.from_arrow(table).select(", ".join(select)).fetchall()
    assert [tuple(row.values()) for row in plan(table).to_pylist()] == expected
    assert not plan.replayed


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_a_function_takes_and_gives_uuids():
    @uk.udf
    def following(key: uuid.UUID) -> uuid.UUID:
        return uuid.UUID(int=key.int + 1)

    assert following(READ["uuid"][0]).to_pylist() == [following(KEY), None] * 2


def test_an_index_outside_its_child_is_refused():
    buffers = [None, *(pa.array([n], pa.int32()).buffers()[1] for n in (0, 1))]
    view = pa.Array.from_buffers(
        pa.list_view(pa.int8()), 1, buffers, children=[pa.array([1], "i1")]
    )
    np.frombuffer(buffers[2], np.int32)[0] = 2
    with pytest.raises(uk.InputError, match="malformed"):
        uk.evaluate("len(x)", pa.table({"x": view}))


def test_long_decimals_are_exact():
    texts = ["1.25", "-0.05", "0", "-" + "7" * 47 + ".55", "1" + "0" * 40, str(2**64), "-12345.5"]
    values = [Decimal(text if "." in text else text + ".00") for text in texts]
    column = pa.array([None, *values], pa.decimal256(50, 2))[1:]

    @uk.udf(strict=True)
    def digits(x: Decimal) -> int:
        return len(f"{x:.2f}")

    expected = {
        "digits(x)": digits,
        "x + 1.005": lambda x: x + Decimal("1.005"),
        "3 - x": lambda x: 3 - x,
        "x * -2.5": lambda x: x * Decimal("-2.5"),
        "x % 0.7": lambda x: x % Decimal("0.7"),
        "round(x)": lambda x: x.quantize(1, ROUND_HALF_UP),
        "round(x, 1)": lambda x: x.quantize(Decimal("0.1"), ROUND_HALF_UP),
        "trunc(x, -2)": lambda x: math.trunc(x / 100) * 100,
        "floor(x)": math.floor,
        "ceil(x)": math.ceil,
        "-abs(x)": lambda x: -abs(x),
        "x < -0.04": lambda x: x < Decimal("-0.04"),
        "greatest(x, 1)": lambda x: max(x, 1),
        "x / 2": lambda x: float(x) / 2,
        "x::VARCHAR": lambda x: f"{x:.2f}",
        "TRY_CAST(x AS INT)": lambda x: x.quantize(1, ROUND_HALF_UP) if abs(x) < 2**31 else None,
    }
    table = pa.table({"x": column})
    plan = uk.compile(table.schema, {sql: sql for sql in expected})
    plan(table[:3])
    assert not plan.replayed
    result = plan(table)
    result.validate(full=True)
    with localcontext(prec=99):
        assert result.to_pydict() == {sql: list(map(f, values)) for sql, f in expected.items()}
    assert from_stored(to_stored(column), column.type) == column


def test_a_result_keeps_what_its_type_promises():
    required = pa.field("n", pa.int64(), nullable=False)
    entries = pa.map_(pa.string(), pa.list_(required), keys_sorted=True)

    @uk.udf(returns=pa.struct([required, ("m", entries)]), strict=True)
    def nested(n: int) -> tuple[int | None, dict[str | None, list[int | None]]]:
        return None if n == 1 else n, {None if n == 2 else "b": [None if n == 3 else n], "a": []}

    result = nested(pa.array([0, None]))
    assert result.to_pylist() == [{"n": 0, "m": [("a", []), ("b", [0])]}, None]
    assert result.field("n").null_count == 0
    for n, name in enumerate(["n", "key", "n"], 1):
        with pytest.raises(uk.EvaluationError, match=f'None for "{name}"'):
            nested(pa.array([n]))
