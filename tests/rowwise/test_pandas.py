"""`uk.apply` and `engine=uk` give what pandas gives."""

import pprint
import traceback
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rowwise.analysts import NATIVE, counts, scaled, trips
from rowwise.same import assert_same, by_pandas, python_calls

import udfkit as uk

IS_PANDAS_2 = pd.__version__ < "3"
has_engines = pytest.mark.skipif(IS_PANDAS_2, reason="engine= came with pandas 3")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("name", NATIVE)
def test_unchanged_code_is_native(name):
    if name == "filled" and IS_PANDAS_2:
        pytest.skip("pandas 2 may let a change to a row through to the frame")
    function, data = NATIVE[name]
    data = data.set_axis(range(100, 100 + len(data)))
    assert_same(uk.apply(data, function, strict=True), by_pandas(data, function))
    assert python_calls(function, lambda: uk.apply(data, function)) * 2 < len(data)
    longer = pd.concat([data] * 5)
    assert_same(uk.apply(longer, function), by_pandas(longer, function))


@pytest.mark.parametrize("name", ["as_dict", "as_list", "rate"])
def test_expand(name):
    function, data = NATIVE[name]
    data = pd.concat([data] * 5)
    got = uk.apply(data, function, result_type="expand", strict=True)
    assert_same(got, by_pandas(data, function, result_type="expand"))


def test_more_arguments():
    got = uk.apply(trips["stops"], scaled, args=(3,), kwargs={"plus": 0.5}, strict=True)
    assert_same(got, trips["stops"].apply(scaled, args=(3,), plus=0.5))


def test_annotations_are_not_believed():
    @uk.udf
    def size(text: str) -> int:
        return len(str(text)) / 2

    assert_same(uk.apply(trips["rider"], size), trips["rider"].apply(size.__wrapped__))


def test_skip_nulls():
    got = uk.apply(trips["rider"], lambda text: text.upper(), skip_nulls=True, strict=True)
    assert_same(got, trips["rider"].map(str.upper, na_action="ignore"))


def test_returns_gives_an_arrow_dtype():
    got = uk.apply(trips, lambda row: row.stops or None, returns=pa.int8(), strict=True)
    assert (got.dtype, got.tolist()[:2]) == (pd.ArrowDtype(pa.int8()), [pd.NA, 3])


@pytest.mark.parametrize("strict", [False, True])
def test_a_categorical_is_mapped_by_category(strict):
    def shout(kind):
        return str(kind).upper()

    assert_same(uk.apply(trips["kind"], shout, strict=strict), trips["kind"].apply(shout))
    if not IS_PANDAS_2:  # Which passes over what is missing.
        with pytest.raises(uk.EvaluationError, match="row 3: "):
            uk.apply(trips["kind"], lambda kind: kind.upper(), strict=strict)


@has_engines
def test_as_an_engine():
    function, data = NATIVE["rate"]
    assert_same(data.apply(function, axis=1, engine=uk), data.apply(function, axis=1))
    got = trips["rider"].map(str.split, na_action="ignore", engine=uk)
    assert_same(got, trips["rider"].map(str.split, na_action="ignore"))
    with pytest.raises(uk.InputError, match="axis=1"):
        data.apply(function, engine=uk)


def inverse(n):
    return 1 / n


@has_engines
def test_an_engine_raises_the_function_s_own_exception():
    with pytest.raises(ZeroDivisionError) as caught:
        pd.Series([1, 0, 0], list("abc")).map(inverse, engine=uk)
    assert caught.value.__notes__ == ["It was raised for row 1 at index 'b'."]
    assert traceback.extract_tb(caught.tb)[-1].name == "inverse"


def test_an_error_names_its_row_and_shows_only_the_user_s_frames():
    data = pd.Series([1, 0, 0], list("abc"))
    with pytest.raises(uk.EvaluationError, match=r"row 1: inverse\(0\) at index 'b' fa") as caught:
        uk.apply(data, inverse)
    assert len(traceback.extract_tb(caught.tb)) <= 2
    assert [x.name for x in traceback.extract_tb(caught.value.__cause__.__traceback__)] == [
        "inverse"
    ]
    assert_same(
        uk.apply(data, inverse, on_error="null"), pd.Series([1, np.nan, np.nan], data.index)
    )


def test_a_rare_path_costs_only_its_rows_and_acts_once_in_order():
    seen = []

    def noted(n):
        if n % 1000 == 7:
            seen.append(n)
        return 1 // (n - 2500)

    with pytest.warns(uk.FallbackWarning, match="part of noted"), pytest.raises(uk.EvaluationError):
        uk.apply(pd.Series(range(5000)), noted)
    assert seen == [7, 1007, 2007]
    with warnings.catch_warnings(action="ignore"):
        assert python_calls(noted, lambda: uk.apply(pd.Series(range(2000)), noted)) == 2


TOTAL = 0


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_a_rare_path_that_writes_what_the_others_read():
    state = {"last": 0}

    def carried(n):
        if n < 0:
            state["last"] = -n
        return state["last"]

    def running(n):
        global TOTAL
        if n < 0:
            TOTAL -= n
        return TOTAL

    data = pd.Series([1, -7, 1, -2, 1])
    assert uk.apply(data, carried).tolist() == [0, 7, 7, 2, 2]
    assert uk.apply(data, running).tolist() == [0, 7, 7, 9, 9]


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_a_change_to_the_user_s_own_objects_is_made():
    lists, dicts = pd.Series([[2, 1], [3]]), pd.Series([{"a": 1}, {"a": 2}])

    def marked(found):
        found["b"] = 0
        return found

    uk.apply(lists, lambda items: items.append(0))
    uk.apply(dicts, marked)
    assert (lists[1], dicts[1]) == ([3, 0], {"a": 2, "b": 0})


def test_each_call_sees_the_globals_of_the_day():
    rates, factor = pd.Series({"Oslo": 1.0, "Lima": 2.0, "Pune": 3.0}), 2

    def cost(city):
        return rates[city] * factor

    for change in range(3):
        assert_same(uk.apply(trips["city"], cost, strict=True), trips["city"].apply(cost))
        if change:
            factor = 3
        else:
            rates["Lima"] = 7.0


def test_one_warning_lists_all_that_does_not_compile():
    def wrapped(text):
        print(end="")
        short = pprint.pformat(text)[1:-1]
        if short == "Lima":
            return id(text) * 0
        return len(short)

    with pytest.warns(uk.FallbackWarning) as caught:
        got = uk.apply(trips["city"], wrapped)
    assert_same(got, trips["city"].apply(wrapped))
    [message] = [str(warning.message) for warning in caught]
    lines = 'print(end="")', "short = pprint.pformat(text)[1:-1]", "return id(text) * 0"
    assert [line.strip() for line in message.splitlines() if line.startswith("    ")] == [*lines]
    assert "pprint.pformat() is not compiled" in message


def test_code_with_no_source():
    function = eval("lambda row: row.won + 1")
    with pytest.warns(uk.FallbackWarning, match="source"):
        assert_same(uk.apply(counts, function), counts.apply(function, axis=1))


def test_explain():
    assert uk.explain(lambda row: row.km if row["rider"] else 0, trips).splitlines() == [
        "lambda is native.",
        "  reads 'rider': " + ("str | float" if pd.__version__ >= "3" else "str | None"),
        "  reads 'km': float",
        "  returns int | float",
    ]
    assert "print() is not compiled" in uk.explain(lambda x: print(x), trips["km"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axis": 0}, "axis is 1"),
        ({"result_type": "reduce"}, "expand"),
        ({"returns": int}, "Arrow"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.apply(counts, len, **options)


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_an_accessor_is_not_a_column():
    data = pd.DataFrame({"cat": ["a"], "n": [1]})
    with pytest.raises(uk.EvaluationError, match="Can only use \\.cat accessor"):
        uk.apply(data, lambda row: row.cat)


def test_a_lookup_by_cases_sees_a_change_to_its_table():
    table = pd.DataFrame({"key": ["a", "b"], "n": [1, 2]})

    def total(key):
        return table[table.key == key].n.sum()

    for _ in range(2):
        keys = pd.Series(["b", "a", "c"])
        assert_same(uk.apply(keys, total, strict=True), keys.apply(total))
        table.loc[1, "n"] = 7
