"""Functions inside DuckDB: by its C API, and by its Python hook with the same results."""

import datetime as dt
import gc
import itertools
import subprocess
import sys
import textwrap
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pytest

import udfkit as uk
import udfkit.duckdb
from udfkit.adapters.hosted import Hosted

HAS_C_API = int(duckdb.__version__.split(".")[0]) >= 2
native_only = pytest.mark.skipif(not HAS_C_API, reason="DuckDB 2 opens the way to its C API")
NO_DOWNLOADS = {"autoinstall_known_extensions": False}


@pytest.fixture
def native(monkeypatch):
    """A connection on which no vector may go through the hook."""
    if not HAS_C_API:
        pytest.skip(native_only.kwargs["reason"])
    monkeypatch.delattr(Hosted, "__call__")
    with udfkit.duckdb.connect(config=NO_DOWNLOADS) as connection:
        yield connection


@pytest.fixture
def hook():
    with duckdb.connect(config=NO_DOWNLOADS) as connection:
        yield connection


@pytest.fixture(params=["native", "hook"])
def connection(request):
    return request.getfixturevalue(request.param)


def values(connection, query, *parameters):
    return [value for (value,) in connection.execute(query, parameters).fetchall()]


@uk.udf
def same(x):
    return x


@uk.udf
def tail(email: str) -> str:
    return email[email.index("@") + 1 :]


@uk.udf
def plus(a: int, b: int) -> int:
    return a + b


@uk.udf
def weighted(values: list[float], weights: list[float], unit: int) -> float:
    return sum(v * w for v, w in zip(values, weights)) / sum(weights) * unit


@uk.udf
def gaps(values: list[int | None]) -> int:
    return len([value for value in values if value is None])


TEXT = "repeat('é', i % 3) || repeat('ab', i % 23)"
SCALARS = [
    (pa.bool_(), "i % 3 = 0"),
    (pa.int8(), "i % 200 - 100"),
    (pa.uint16(), "i * 13"),
    (pa.int32(), "-i"),
    (pa.uint64(), "18446744073709551615 - i"),
    (pa.float32(), "i / 8"),
    (pa.float64(), "i / 7"),
    (pa.string(), TEXT),
    (pa.binary(), f"encode({TEXT} || chr(0))"),
    (pa.date32(), "DATE '1965-01-01' + i::INT"),
    (pa.time64("us"), "TIME '01:02:03.456789' + to_seconds(i)"),
    (pa.timestamp("us"), "make_timestamp(i * 987654321987)"),
    (pa.timestamp("s"), "make_timestamp(i * 1000000)"),
    (pa.timestamp("us", "Asia/Tokyo"), "to_timestamp(i * 1000)"),
    (pa.decimal128(4, 1), "(i - 2500) * 0.1"),
    (pa.decimal128(9, 2), "(i - 2500) * 3.01"),
    (pa.decimal128(18, 3), "(i - 2500) * 1234567890.123"),
    (pa.decimal128(38, 2), "(i - 2500) * 12345678901234567890123.45"),
]
NUMBERED = [(f"f{at}", *scalar) for at, scalar in enumerate(SCALARS)]
RECORD = pa.struct((name, type) for name, type, _ in NUMBERED)
FIELDS = ", ".join(f"{n}: if(i % 19 = {n[1:]}, NULL, {sql})" for n, _, sql in NUMBERED)
INNER = pa.struct({'a "b"': pa.list_(pa.string()), "c": pa.map_(pa.string(), pa.bool_())})
INNERS = """list_transform(range(i % 4), lambda j: if(j = 2, NULL,
    {'a "b"': [repeat('x', j * 13), NULL][1:i % 3], c: MAP {'k' || j: j = 1}}))"""


@pytest.mark.parametrize(
    ("type", "sql"),
    [SCALARS[7], (RECORD, f"{{{FIELDS}}}"), (pa.list_(INNER), INNERS)],
    ids=["text", "scalars", "nested"],
)
def test_values_come_back_as_they_went(connection, type, sql):
    uk.register(uk.udf(lambda x: x, name="same", returns=type), connection, types=[type])
    sql_type = connection.from_arrow(pa.table({"x": pa.nulls(0, type)})).types[0]
    connection.execute(f"CREATE TABLE t (i BIGINT, x {sql_type})")
    connection.execute(f"INSERT INTO t SELECT i, if(i % 11 = 5, NULL, {sql}) FROM range(5000) r(i)")
    for rows in (
        "t",
        "t WHERE i % 11 <> 5",
        "t WHERE i % 97 < 2",
        "(FROM t ORDER BY hash(i) LIMIT 2100)",
        "(SELECT x FROM t WHERE i = 7), range(3000)",
        "(SELECT unnest([x, NULL, x]) AS x FROM t)",
    ):
        table = connection.sql(f"SELECT same(x) AS y, x FROM {rows}").to_arrow_table()
        assert table["y"].equals(table["x"]) and table.num_rows
        assert values(
            connection, f"SELECT bool_and(same(x) IS NOT DISTINCT FROM x) FROM {rows}"
        ) == [True]


class Span(NamedTuple):
    length: dt.timedelta
    halves: list[dt.timedelta]


def test_intervals(connection):
    @uk.udf
    def span(length: dt.timedelta) -> Span:
        return Span(length, [length / 2] * 2)

    uk.register(span, connection)
    query = "SELECT span(x) FROM (VALUES (INTERVAL '3 days 2 seconds'), (NULL)) t(x)"
    length = dt.timedelta(3, 2)
    assert values(connection, query) == [{"length": length, "halves": [length / 2] * 2}, None]
    assert values(connection, query.replace("span(x)", "span(x).length")) == [length, None]


def test_a_result_of_a_fixed_size(connection):
    @uk.udf(returns=pa.list_(pa.float32(), 2))
    def signs(x: float) -> list[float]:
        return [x, -x]

    uk.register(signs, connection)
    assert values(connection, "SELECT signs(unnest([1, NULL, 2]))") == [(1, -1), None, (2, -2)]


def test_a_type_that_is_not_copied_natively_takes_the_hook():
    connection = udfkit.duckdb.connect()
    uk.register(same, connection, types=[pa.uuid()])
    assert values(connection, "SELECT same(x) = x FROM (SELECT uuid() AS x)") == [True]


def test_overloads(connection):
    @uk.udf
    def twice(x: int) -> int:
        return 2 * x

    @twice.overload
    def _(x: str, between: str) -> str:
        return x + between + x

    uk.register(twice, connection)
    assert connection.sql("SELECT twice(4), twice('a', '-')").fetchall() == [(8, "a-a")]
    uk.register(plus, connection, name="twice")
    with pytest.raises(duckdb.BinderException):
        connection.sql("SELECT twice(4)")


@uk.udf
def shown(first, *rest) -> str:
    return str(first) + " " + str(len(rest))


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_parameters_with_no_exact_type_are_typed_by_each_call(native):
    @uk.udf
    def gross(net, rate=1) -> float:
        return net * (1 + rate)

    @uk.udf
    def cents(price: Decimal) -> int:
        return int(price * 100)

    for function in gross, cents, shown:
        uk.register(function, native)
    query = "SELECT gross(x, 0.5), gross(x::INT), cents(1.25), cents(x::DECIMAL(30)) FROM t"
    native.execute("CREATE TABLE t AS SELECT 3e0 AS x")
    assert native.sql(query).fetchall() == [(4.5, 6.0, 125, 300)]
    assert values(native, "SELECT gross(x, ?) FROM t", 2) == [9.0]
    native.execute("SET TimeZone = 'Asia/Tokyo'")
    query = """SELECT shown(NULL), shown([1, 2]::INT[2], 'a', NULL), shown(to_timestamp(0)),
        shown(to_hours(3000000))"""
    assert native.sql(query).fetchall() == [
        ("None 0", "[1, 2] 2", "1970-01-01 09:00:00+09:00 0", "125000 days, 0:00:00 0")
    ]
    with pytest.raises(duckdb.BinderException, match=r'no "cents" takes \(string\)'):
        native.sql("SELECT cents('a')")
    with pytest.raises(duckdb.BinderException, match="No function matches"):
        native.sql("SELECT gross(1, net := 2)")
    with pytest.raises(duckdb.BinderException, match=r"argument 2\. Cast the argument"):
        native.sql("SELECT shown(1, uuid())")


def test_types_are_asked_for_where_no_call_can_give_them(connection, hook):
    for function, host in (same, connection), (shown, hook):
        with pytest.raises(uk.InputError, match=r"no annotation for .* as in types="):
            uk.register(function, host)


def test_a_failure_has_its_usual_message_and_leaves_the_function_whole(connection):
    uk.register(tail, connection)
    uk.register(tail, connection, name="lenient", on_error="null")
    rows = "(SELECT if(i = 4100, 'no at sign in this one', 'a@' || i) AS x FROM range(5000) t(i))"
    message = (
        r"EvaluationError: row 4: tail\(email='no at sign in this one'\) failed: ValueError: s"
    )
    for _ in range(2):
        with pytest.raises(duckdb.InvalidInputException, match=message):
            values(connection, f"SELECT max(tail(x)) FROM {rows}")
        assert values(connection, "SELECT tail(unnest(['a@b', NULL]))") == ["b", None]
    assert values(connection, f"SELECT count(lenient(x)) FROM {rows}") == [4999]
    assert values(connection, f"SELECT count(TRY(tail(x))) FROM {rows}") == [4999]


def test_replays_on_several_threads(connection):
    @uk.udf
    def digits(n: int) -> str:
        return str(3 ** (200 if n % 5000 == 0 else 2))

    uk.register(digits, connection)
    connection.execute("SET threads = 4; CREATE TABLE t AS FROM range(500000) t(i)")

    def total(_):
        return values(connection.cursor(), "SELECT sum(length(digits(i))) FROM t")[0]

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(total, range(3))) == {499900 + 100 * len(str(3**200))}


def test_a_function_that_runs_in_cpython_is_called_once_for_a_row(connection):
    counter = itertools.count()

    @uk.udf
    def ticket(limit: int) -> int:
        if (number := next(counter)) == limit:
            raise ValueError("sold\0out")
        return number

    with pytest.warns(uk.FallbackWarning):
        uk.register(ticket, connection)
    assert values(connection, "SELECT ticket(5) FROM range(3)") == [0, 1, 2]
    with pytest.raises(duckdb.InvalidInputException, match="ValueError: sold"):
        values(connection, "SELECT ticket(5) FROM range(9)")
    assert next(counter) == 6


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_a_function_may_run_a_query_that_calls_it(native):
    @uk.udf
    def nest(depth: int) -> str:
        return f"({values(native.cursor(), 'SELECT nest(?)', depth - 1)[0]})" if depth else ""

    uk.register(nest, native)
    native.execute("SET threads = 1")
    assert values(native, "SELECT nest(i) FROM range(3) t(i)") == ["", "()", "(())"]


def test_vectors_run_without_python(native):
    uk.register(tail, native)
    native.execute("SET threads = 1")
    query = "SELECT count(DISTINCT tail('a@' || i % 7)) FROM range(?) t(i)"

    def calls_for(rows):
        events = []
        sys.setprofile(lambda frame, event, _: events.append(event))
        try:
            assert values(native, query, rows) == [7]
        finally:
            sys.setprofile(None)
        return events.count("call")

    calls_for(5000)
    assert calls_for(200_000) == calls_for(5000)


def test_long_values(connection):
    uk.register(tail, connection)
    query = "SELECT length(tail('@' || repeat('x', n))) FROM unnest([9, 20000000, 0]) t(n)"
    for _ in range(2):
        assert values(connection, query) == [9, 20_000_000, 0]


def test_aggregates(connection):
    uk.register(weighted, connection)
    uk.register(gaps, connection)
    connection.execute(
        "CREATE TABLE t AS FROM VALUES (1, 2, 1), (1, 8, 2), (1, NULL, 9), (2, 5, NULL) t(k, x, w)"
    )
    query = "SELECT weighted(x, w, 10), gaps(x) FROM t GROUP BY k ORDER BY k"
    assert connection.sql(query).fetchall() == [(60, 1), (None, 0)]
    assert values(connection, "SELECT weighted([1, 3], [1, 1], 1)") == [2]
    assert values(connection.cursor(), "SELECT gaps(list(x ORDER BY w)) FROM t") == [1]
    if HAS_C_API:
        query = "SELECT gaps(x) OVER (ORDER BY rowid ROWS 1 PRECEDING) FROM t"
        assert values(connection, query) == [0, 0, 1, 1]
    uk.register(plus, connection, name="gaps")
    assert values(connection, "SELECT gaps(1, 2)") == [3]


def test_a_generator_is_a_list_to_unnest(connection):
    @uk.udf(strict=True)
    def words(text: str) -> Iterator[str]:
        yield from text.split()

    uk.register(words, connection)
    assert values(connection, "SELECT unnest(words('a ' || i)) FROM range(2) t(i)") == [*"a0a1"]
    assert values(connection, "FROM unnest(words('a b'))") == ["a", "b"]


def test_names_stay_text(connection):
    name = 'x"(a) AS 1; --'
    call = uk.register(gaps, connection, name=name)
    relation = connection.sql("SELECT [1, NULL] AS x")
    assert relation.select(call(duckdb.ColumnExpression("x"))).fetchall() == [(1,)]


def test_registering_again_from_any_cursor(connection):
    uk.register(tail, connection, name="f")
    connection.execute("PREPARE old AS SELECT f('a@' || i) FROM range(1) t(i)")
    with connection.cursor() as cursor:
        uk.register(plus, cursor, name="F")
    gc.collect()
    assert values(connection.cursor(), "SELECT f(1, 2)") == [3]
    with pytest.raises(duckdb.BinderException):
        connection.sql("SELECT f('a@b')")
    with pytest.raises(uk.BindError):
        uk.register(tail, connection, name="f", types=["DATE"])
    assert values(connection, "SELECT f(1, 2)") == [3]
    uk.register(tail, connection, name="f")
    assert values(connection, "SELECT f('a@b')") == ["b"]


def test_registering_disturbs_no_result_and_no_transaction(native):
    native.execute("CREATE TABLE t (x INT); BEGIN; INSERT INTO t VALUES (1)")
    assert native.execute("FROM range(100000)").fetchone() == (0,)
    uk.register(plus, native)
    assert native.fetchone() == (1,)
    assert values(native.commit(), "SELECT plus(x, 1) FROM t") == [2]


def test_the_name_of_an_extension_s_function_loads_no_extension(connection, tmp_path):
    connection.execute("SET extension_directory = ?", [str(tmp_path)])  # Any load would now fail.
    for _ in range(2):
        uk.register(tail, connection, name="host")
    assert values(connection, "SELECT host('a@b')") == ["b"]
    assert values(connection, "SELECT current_setting('autoload_known_extensions')") == [True]


def test_a_closed_connection_is_refused(connection):
    connection.close()
    with pytest.raises(uk.InputError, match="closed"):
        uk.register(plus, connection)


def is_unlocked(path):
    code = f"import duckdb; duckdb.connect({str(path)!r})"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_a_file_is_unlocked_with_its_last_connection(tmp_path):
    first, second = (udfkit.duckdb.connect(tmp_path / "db") for _ in range(2))
    uk.register(gaps, first)
    first.close()
    uk.register(plus, second)
    assert values(second, "SELECT plus(gaps([NULL]), 1)") == [2]
    assert not is_unlocked(tmp_path / "db")
    del second
    assert is_unlocked(tmp_path / "db")
    with udfkit.duckdb.connect(tmp_path / "db", read_only=True) as reader:
        assert values(reader, "SELECT count(*) FROM duckdb_functions() WHERE NOT internal") == [0]
        uk.register(gaps, reader)
        assert values(reader, "SELECT gaps(NULL::INT)") == [1]
    assert is_unlocked(tmp_path / "db")


@native_only
def test_the_code_of_a_closed_database_is_freed():
    from udfkit.adapters.duckdb import native

    with udfkit.duckdb.connect() as connection:
        before = set(native._functions)
        uk.register(plus, connection)
        assert values(connection, "SELECT plus(i, 1) FROM range(1) t(i)") == [1]
        (function,) = map(weakref.ref, native._functions - before)
    uk.register(plus, udfkit.duckdb.connect())
    assert function() is None


SCRIPT = """
import os, signal, threading
import duckdb, udfkit as uk, udfkit.duckdb

@uk.udf
def orbit(n: int) -> int:
    while n:
        n = n * 5 % 1009
    return n

connection = udfkit.duckdb.connect()
uk.register(orbit, connection)
connection.execute("CREATE TABLE t AS SELECT 1 + i % 7 AS n FROM range(500000) r(i)")
"""


def run(tmp_path, code):
    (tmp_path / "script.py").write_text(SCRIPT + textwrap.dedent(code))
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.split()


@native_only
def test_ctrl_c_stops_endless_calls_and_the_process_exits_cleanly(tmp_path):
    code = """
        for threads in 1, 4:
            connection.execute(f"SET threads = {threads}; SELECT orbit(0)")
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                connection.execute("SELECT sum(orbit(n)) FROM t").fetchall()
            except (duckdb.Error, RuntimeError) as error:  # DuckDB may see it first.
                assert "interrupted" in str(error).lower()
                print(connection.execute("SELECT sum(orbit(n // 8)) FROM t").fetchone()[0])
        unfinished = connection.execute("SELECT orbit(n // 8) FROM t")
    """
    assert run(tmp_path, code) == ["0", "0"]
