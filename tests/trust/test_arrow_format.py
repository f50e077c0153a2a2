"""Whatever the columnar format and the C data interface allow, and no more, is assumed."""

import ctypes
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.layouts.buffers import ArrowArray
from udfkit.native import Stored, Unchecked

NULLS = pa.table(
    {
        "e": pa.array([[None], [], None], pa.list_(pa.null())),
        "r": pa.array([{"a": None}] * 3, pa.struct([("a", pa.null())])),
        "s": [["a"]] * 3,
    }
)
OF_THE_NULL_TYPE = {
    "e::INT[][]": [[None], [], None],
    "e::VARCHAR": ["[NULL]", "[]", None],
    "r::STRUCT(a VARCHAR)": [{"a": None}] * 3,
    "list_concat(e, s)": [[None, "a"], ["a"], ["a"]],
    "coalesce(e, s)": [[None], [], ["a"]],
}


@pytest.mark.filterwarnings("error")
def test_the_null_type_inside_another():
    plan = uk.compile(NULLS.schema, {sql: sql for sql in OF_THE_NULL_TYPE})
    assert plan(NULLS).to_pydict() == OF_THE_NULL_TYPE


def _reimported(array, change):
    """As another library might hand it over."""
    exported = ArrowArray()
    array._export_to_c(ctypes.addressof(exported))
    change(exported)
    return pa.Array._import_from_c(ctypes.addressof(exported), array.type)


def _uncounted(array):
    array.null_count = -1


def _without_data(array):
    array.buffers[2] = None


def _under(values):
    """A list whose child is `values`, whole."""
    return pa.ListArray.from_arrays([0, len(values)], values)


NO_TEXT = pa.Array.from_buffers(pa.string(), 0, [None, None, pa.py_buffer(b"")])
SLICED = pa.array(["x", "y", "a", None, "b"])[1:]
ODD = {
    "nulls not counted": _reimported(pa.array(["a", None]), _uncounted),
    "no nulls, not counted": _reimported(pa.array(["a", "b"]), _uncounted),
    "no data buffer": _reimported(pa.array(["", None]), _without_data),
    "a child with no buffers": _under(NO_TEXT),
    "an empty dictionary": pa.DictionaryArray.from_arrays(pa.nulls(2, pa.int8()), NO_TEXT),
    "a dictionary of a dictionary": pa.DictionaryArray.from_arrays(
        [2, 1, 1], SLICED.dictionary_encode()
    ),
    "a dictionary in a list": _under(SLICED.dictionary_encode()[1:]),
    "a dictionary of lists": pa.DictionaryArray.from_arrays([0, None, 0], _under(SLICED)),
    "offsets of a struct and its child": pa.StructArray.from_arrays([SLICED], ["f"])[1:],
    "offsets of a fixed list and its child": pa.FixedSizeListArray.from_arrays(SLICED, 2)[1:],
    "lists of no items": pa.array([[], None], pa.list_(pa.int8(), 0)),
    "values of no bytes": pa.array([b"", None], pa.binary(0)),
    "a struct of no fields": pa.array([{}, None], pa.struct([])),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_but_legal_arrays(name):
    @uk.udf(returns=ODD[name].type, strict=True)
    def same(value: Stored) -> Unchecked[Stored]:
        return value

    result = uk.evaluate(same(uk.col("x")), pa.record_batch({"x": ODD[name]}))
    result.validate(full=True)
    assert result.to_pylist() == ODD[name].to_pylist()


def test_a_dictionary_as_a_result():
    @uk.udf(returns=pa.dictionary(pa.int8(), pa.decimal64(9, 0)), strict=True)
    def same(value: int) -> Unchecked[Stored]:
        return value

    assert same(pa.array([1, None, 1])).to_pylist() == [Decimal(1), None, Decimal(1)]
    with pytest.raises(uk.LimitError, match="129 entries"):
        same(pa.array(range(129)))


UNCOMMON = {
    "extension": pa.array([uuid.UUID(int=1).bytes] * 2, pa.uuid()),
    "list view": pa.array([[1], [2]], pa.list_view(pa.int8())),
    "run-end encoded": pa.RunEndEncodedArray.from_arrays([2], ["a"]),
    "union": pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]),
    "extension in a list": pa.ListArray.from_arrays([0, 1, 2], pa.array(["1", "2"], pa.json_())),
    "negative scale": pa.array([100, 200], pa.decimal128(5, -2)),
}


@pytest.mark.parametrize("name", UNCOMMON)
def test_other_types_pass_through_and_are_asked_is_null(name):
    table = pa.table({"x": UNCOMMON[name], "n": [1, 2]})
    assert uk.compile(table.schema, where="n = 2")(table).to_pylist() == table[1:].to_pylist()
    assert uk.evaluate("x IS NULL", table).to_pylist() == [False, False]
