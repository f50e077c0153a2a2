"""The decorator: names, overloads, state, batches, packs, and what it refuses."""

import collections
import importlib
import os
import pkgutil
import subprocess
import sys
from decimal import Decimal
from typing import Annotated, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.interpreting import run, values

import udfkit as uk
import udfkit_functions
from udfkit.native import Constant, Integer, Requested, T
from udfkit.registry import lookup

N = {"n": [1, None, 3]}


def test_null_kinds():
    def plain(a: int) -> int: ...
    def never(a: int | None, b: int = 0) -> int: ...
    def internal(a: int) -> int | None: ...

    kinds = [lookup(uk.udf(f).name, [pa.int8()]).nulls.name for f in (plain, never, internal)]
    assert kinds == ["NULL_IF_NULL", "NEVER", "INTERNAL"]


def test_plain_values_expressions_and_sql():
    @uk.udf(aliases=["grow"])
    def scale(n: int, by: int = 2, *more: int, plus: int = 0) -> int:
        """Scales."""
        return n * by + sum(more) + plus

    assert (scale(4), scale.__doc__) == (8, "Scales.")
    assert repr(scale) == "<udf scale(n: int, by: int = 2, *more: int, plus: int = 0) -> int>"
    assert values(scale(uk.col("n"), plus=1), N) == [3, None, 7]
    assert values("GROW(n, 10, 1, 1)", N) == [12, None, 32]
    assert values("scale(by := 3, n := n)", N) == [3, None, 9]


def test_an_expression_keeps_the_function_that_made_it():
    def adder(step):
        @uk.udf(aliases=[f"add{step}"])
        def bump(n: int) -> int:
            return n + step

        return bump

    one, ten = adder(1), adder(10)
    assert values(one(ten(uk.col("n"))), N) == [12, None, 14]
    assert values("bump(n)", N) == [11, None, 13]
    with pytest.raises(uk.BindError, match=r'no function "add1"\. Did you mean "add10"'):
        run("add1(n)", N)


def test_users_shadow_names_but_not_operators():
    def zero(a: int, b: int = 0) -> int:
        return 0

    uk.udf(zero, name="abs", aliases=["+", "add", "cast", "nullif"])
    assert values("abs(n) + add(n, n) + nullif(n, n) + CAST(n AS INT) + @n", N) == [2, None, 6]


def test_overloads():
    @uk.udf
    def kind(x: float) -> str:
        return "float"

    for word in "old", "int":  # As when a notebook's cell runs again.

        @kind.overload
        def _(x: int, word: str = word) -> str:
            return word

    assert (kind(1), kind(1.0)) == ("int", "float")
    assert (values("kind(n)", N)[0], values("kind(n / 2)", N)[0]) == ("int", "float")
    assert [d.strict for d in uk.udf(kind, strict=True).definitions] == [True, True]


def test_generic_functions_learn_their_types():
    @uk.udf
    def width(a: Integer, b: Integer, *, a_type: pa.DataType) -> int:
        return a_type.bit_width

    @uk.udf
    def pair(a: T, b: T) -> list[T]:
        return [a, b]

    columns = {"a": pa.array([1], pa.int8()), "b": pa.array([1], pa.int16())}
    assert values("width(a, 1) + width(a, b)", columns) == [24]
    assert run("pair(a, b)", columns).type == pa.list_(pa.int16())


def test_returns_sees_types_and_constants():
    @uk.udf(returns=lambda price, places: pa.decimal128(price.precision, places))
    def cut(price: Decimal, places: Constant[int]) -> Decimal:
        return round(price, places)

    columns = {"p": [Decimal("1.234")], "n": [1]}
    assert run("cut(p, 3 - 2)", columns) == pa.chunked_array(
        [[Decimal("1.2")]], pa.decimal128(4, 1)
    )
    assert values("cut(p, NULL)", columns) == [None]
    with pytest.raises(uk.BindError, match="places: constant int"):
        run("cut(p, n)", columns)
    with pytest.raises(uk.BindError, match="needs a constant, but 1 // 0 failed"):
        run("cut(p, 1 // 0)", columns)


def test_state_is_prepared_once_for_each_value():
    prepared = []

    def parse(digits):
        prepared.append(digits)
        return int(digits)

    @uk.udf(prepare=parse)
    def plus(n: int, digits: str, *, state: int) -> int:
        return n + state

    columns = {"n": [1, 2, 3, 4], "s": ["10", "20", "10", "x"]}
    assert values("plus(n, '5') + plus(n, '5')", columns) == [12, 14, 16, 18]
    assert values("TRY(plus(n, s))", columns) == [11, 22, 13, None]
    assert plus(1, "20") == 21
    assert prepared == ["5", "10", "20", "x"]
    with pytest.raises(uk.BindError, match="plus: ValueError: invalid literal"):
        run("plus(n, 'y')", columns)
    with pytest.raises(uk.EvaluationError, match=r"plus\(n=4, digits='9223372036854775804'\)"):
        run("plus(n, '9223372036854775804')", columns)


def test_a_constant_overload_wins_where_it_fits():
    @uk.udf
    def how(n: int) -> str:
        return "column"

    @how.overload
    def _(n: Constant[int]) -> str:
        return "constant"

    results = [values(f"TRY(how({n}))", N)[0] for n in ("n", "1 + 1", "1 // 0")]
    assert results == ["column", "constant", None]


def test_equal_calls_resolve_to_one_object():
    first, second = (lookup("+", [pa.int8(), pa.int64()]).resolved for _ in range(2))
    assert first is second is lookup("add", [pa.int64(), pa.int64()]).resolved


def test_batch_functions_get_the_rows_of_each_distinct_state():
    sizes = []

    @uk.udf(batch=True, prepare=lambda suffix: suffix.upper())
    def ends(
        text: Annotated[pa.Array, str], suffix: str, *, state: str
    ) -> Annotated[pa.Array, bool]:
        sizes.append(len(text))
        return pc.ends_with(text, state)

    entry = lookup("ends", [pa.string(), pa.string()]).resolved.entry
    result = entry(pa.array(["aB", "aB", "aC"]), pa.array(["b", "c", "b"]))
    assert (result.to_pylist(), sizes) == ([True, False, False], [2, 1])
    assert values("ends(s, 'b')", {"s": ["aB", None]}) == [True, None]


def test_a_batch_result_has_a_value_for_each_row():
    @uk.udf(batch=True)
    def twice(n: int) -> int:
        return pa.concat_arrays([n, n])

    with pytest.raises(uk.EvaluationError, match="2 values for 1 rows"):
        run("twice(n)", N)


def test_annotations_as_text_may_name_local_classes():
    class Point(NamedTuple):
        x: "int"

    @uk.udf
    def first(points: "list[Point]") -> "int | None":
        return points[0].x

    assert values("first(p)", {"p": [[{"x": 4}]]}) == [4]


def test_a_namespace_picks_by_result_type():
    @uk.udf
    def convert(n: int) -> Requested[Integer]:
        return n

    space = uk.registry.Registry()
    space.add(convert.definitions[0], "castINT")
    assert space.lookup("CASTint", [pa.int64()], pa.int8()).resolved.result == pa.int8()
    assert space.get("sqrt") is None
    assert uk.registry.namespace("another").get("convert") is convert
    with pytest.raises(uk.BindError, match="-> string"):
        space.lookup("castint", [pa.int64()], pa.string())


def bare(amount, rate=0.5): ...
def unknown(x: set[int]) -> int: ...
def either(x: int | str) -> int: ...
def misspelt(x: "Intt") -> int: ...  # noqa: F821
def money(x: int) -> Decimal: ...
def fine(x: int) -> int: ...
def keywords(**x: int) -> int: ...


@pytest.mark.parametrize(
    "body, options, message",
    [
        (bare, {"batch": True}, "a batch function needs annotations"),
        (unknown, {}, "annotation of x, no Arrow type stands for set"),
        (either, {}, "use `.overload`"),
        (misspelt, {}, "'Intt' is not defined"),
        (money, {}, "returns=pa.decimal128"),
        (keywords, {}, "**keywords"),
        (fine, {"returns": pa.string()}, "cannot be stored as string"),
        (fine, {"returns": lambda y: y}, "asks for `y`"),
        (fine, {"prepare": lambda x: x}, "`*, state`"),
        (fine, {"nmae": "f"}, "no option nmae="),
        ("fine", {}, "A name goes in name="),
    ],
)
def test_bad_definitions(body, options, message):
    with pytest.raises(uk.CompileError) as caught:
        uk.udf(body, **options)
    assert message in str(caught.value)


PACK = """
from udfkit import udf

@udf(name="size")
def of_text(x: str) -> int: return len(x)

@udf(name="size")
def of_number(x: int) -> int: return x
"""
USER = """
import sys, udfkit as uk
assert not {"udfkit_functions", "numba", "llvmlite", "pandas"} & set(sys.modules)
print(uk.registry.functions()["size"].definitions[-2].body.__name__)
"""


def test_a_pack_is_found_through_its_entry_point(tmp_path):
    (tmp_path / "pack.py").write_text(PACK)
    (info := tmp_path / "pack-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pack\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[udfkit.functions]\npack = pack\n")
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", USER], env=env, text=True) == "of_text\n"


def test_the_table_of_built_ins_has_each_module_s_names():
    found = collections.defaultdict(set)
    for module in pkgutil.walk_packages(udfkit_functions.__path__, "udfkit_functions."):
        importlib.import_module(module.name)
    for name, function in uk.registry.functions(builtin=True).items():
        for definition in filter(lambda each: each.builtin, function.definitions):
            found[definition.module.partition(".")[2]].add(name.replace(" ", "_"))
    assert found == {module: set(names.split()) for module, names in udfkit_functions.NAMES.items()}


NAMED_IN_TURN = """
import sys, pyarrow as pa, udfkit as uk
uk.registry.lookup("date_add", [pa.date32(), pa.month_day_nano_interval()])
assert "udfkit_functions.operators" not in sys.modules
print([d.describe() for d in uk.registry.functions()["+"].definitions])
"""


def test_built_ins_load_by_name_and_overloads_keep_their_order():
    said = subprocess.check_output([sys.executable, "-c", NAMED_IN_TURN], text=True)
    plus = uk.registry.functions()["+"].definitions
    assert said.strip() == str([definition.describe() for definition in plus])
    assert plus[0].module == "udfkit_functions.operators"
