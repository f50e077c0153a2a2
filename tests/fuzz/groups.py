"""Random aggregates and windows: the built-ins against DuckDB, and users' against a plain loop."""

import math
import random
from collections.abc import Iterator
from itertools import pairwise

import duckdb
import pyarrow as pa

import udfkit as uk
from udfkit.stored import from_stored, logical, to_stored

_DAY = 86_400 * 10**6
COLUMNS = {
    "i": (pa.int64(), [-(2**61), -3, 0, 1, 2, 3, 4, 7, 2**61]),
    "n": (pa.int32(), range(-40, 400)),
    "u": (pa.uint8(), [0, 1, 2, 254, 255]),
    "x": (pa.float64(), [n / 4 for n in range(-20, 60)]),
    "f": (pa.float64(), [-math.inf, -1.5, -0.0, 0.0, 2.0, math.inf, math.nan]),
    "m": (pa.decimal128(9, 2), [-150, 0, 25, 100, 199, 200, 99_999]),
    "w": (pa.decimal128(30, 2), [-(10**25), -1, 0, 100, 2**64, 2**64 + 100]),
    "b": (pa.bool_(), [False, True]),
    "s": (pa.string(), [b"", b"a", b"a\0", b"B", "é".encode(), b"long enough", b"long enough 2"]),
    "c": (pa.dictionary(pa.int8(), pa.string()), [b"z", b"x", b"y"]),
    "d": (pa.date32(), [-1, 0, 1, 2, 28, 30, 58, 59, 88, 89]),
    "t": (pa.timestamp("us"), [n * _DAY // 3 for n in range(-5, 200, 3)]),
}
_KEYS = [*COLUMNS, "n % 3", "upper(s)", "x > 2"]
_TESTS = ["b", "x > 1", "s <> 'a'", "n IS NULL", "false"]
_TAKES = {
    "count": [*COLUMNS, "*"],
    "sum": [*"inuxmwb", "n * 2", "u::UBIGINT", "x::FLOAT"],
    "avg": [*"nuxm"],
    "min": [*"inuxfmbscdt", "x::FLOAT"],
    "max": [*"inxfwbscdt"],
    "median": [*"nx"],
    **dict.fromkeys(["stddev", "var_pop"], ("n", "x")),
    **dict.fromkeys(["bool_and", "bool_or"], ("b", "n > 0")),
    "product": ["sign(x)::DOUBLE"],
    "bit_xor": [*"nu"],
}
_IN_ORDER = {
    **dict.fromkeys(["first", "last", "list", "any_value"], tuple("inxmbscdt")),
    "string_agg": ["s", "c, '; '"],
}
_DISTANCES = {
    **dict.fromkeys("in", ("0", "1", "3", "100")),
    **dict.fromkeys("xfm", ("0", "0.5", "2")),
    **dict.fromkeys("dt", ("INTERVAL 1 DAY", "INTERVAL 30 HOUR", "INTERVAL 1 MONTH")),
}


@uk.udf(name="fuzzed_digest", strict=True)
def digest(values: list[int], weights: list[float | None]) -> float:
    return sum(at * v * (w or 0.5) for at, (v, w) in enumerate(zip(values, weights), 1))


@uk.udf(name="fuzzed_trail", strict=True)
def trail(texts: list[str]) -> Iterator[str]:
    for before, text in pairwise(["", *texts]):
        yield before[:2] + text


def fuzz(seed):
    rng = random.Random(seed)
    tables = [_table(rng, rows) for rows in (0, 1, 9, 60, rng.choice([300, 3_000]))]
    checks = [_grouped(rng), _windowed(rng), _users(rng)]
    faults = [fault for check in checks for table in tables for fault in check(table)]
    return len(checks) * len(tables), faults[:5]


def _table(rng, rows):
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name, (type, pool) in COLUMNS.items():
        holes = rng.choice([0, 0, 0.2, 0.9])
        values = [None if rng.random() < holes else rng.choice(pool) for _ in range(rows)]
        cuts = [0, *sorted(rng.randint(0, rows) for _ in range(rng.randrange(3))), rows]
        chunks = [from_stored([None, *values[a:b]], type)[1:] for a, b in pairwise(cuts)]
        columns[name] = pa.chunked_array(chunks, type)
    return pa.table(columns)


def _order(rng, keys=_KEYS, least=0):
    ways = ["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
    return [key + rng.choice(ways) for key in rng.sample(keys, rng.randint(least, least or 2))]


def _clause(words, items):
    return f" {words} {', '.join(items)}" if items else ""


def _filter(rng):
    return f" FILTER (WHERE {rng.choice(_TESTS)})" if rng.random() < 0.25 else ""


def _grouped(rng):
    """Each call is a pair of texts. DuckDB's breaks ties by the row's number."""
    keys, calls = rng.sample(_KEYS, rng.randrange(3)), []
    for _ in range(5):
        name, args = rng.choice([*_TAKES.items(), *_IN_ORDER.items()])
        arg, test = rng.choice(args), _filter(rng)
        if name in _TAKES:
            distinct = "DISTINCT " * (arg != "*" and rng.random() < 0.3)
            calls.append([f"{name}({distinct}{arg}){test}"] * 2)
        else:
            orders = [order := _order(rng), [*order, "id"]]
            calls.append([f"{name}({arg}{_clause('ORDER BY', o)}){test}" for o in orders])
    return _against_duckdb(rng, calls, keys, f"{_clause('GROUP BY', keys)} ORDER BY min(id)")


def _windowed(rng):
    calls = [_window(rng, rng.sample(_KEYS, rng.randrange(3))) for _ in range(4)]
    return _against_duckdb(rng, calls, None, " ORDER BY id")


def _window(rng, keys):
    order, frame, kinds = _order(rng), "", _TAKES
    match kind := rng.choice(["rows", "rows", "range", "default", "rank", "shift"]):
        case "rows":
            frame, kinds = _frame(rng, "ROWS", ["0", "1", "2", "5", "40"]), _TAKES | _IN_ORDER
        case "range":
            order = _order(rng, list(_DISTANCES), 1)
            frame = _frame(rng, "RANGE", _DISTANCES[order[0][0]])
    name, args = rng.choice(list(kinds.items()))
    call = f"{name}({rng.choice(args)}){'' if name in ('first', 'last') else _filter(rng)}"
    if kind == "rank":
        call = rng.choice(["rank()", "dense_rank()"])
    elif kind == "shift":
        shifted = rng.choice(["s", "x, 2", "n, 1, -1", "t, 0", "s, -3, upper(c)"])
        call = rng.choice([f"lag({shifted})", f"lead({shifted})", "row_number()"])
    orders = order, [*order, "id"] if kind in ("rows", "shift") else order
    partition = _clause("PARTITION BY", keys)
    return [f"{call} OVER ({partition}{_clause('ORDER BY', o)}{frame})" for o in orders]


def _frame(rng, unit, distances):
    def edge(side, unbounded):
        if side == 0:
            return "CURRENT ROW"
        distance = "UNBOUNDED" if side == unbounded and rng.random() < 0.4 else None
        return f"{distance or rng.choice(distances)} {'PRECEDING' if side < 0 else 'FOLLOWING'}"

    start, end = sorted(rng.choices([-1, -1, 0, 1], k=2))
    return f" {unit} BETWEEN {edge(start, -1)} AND {edge(end, 1)}"


def _against_duckdb(rng, calls, keys, tail):
    where = rng.choice([None, None, *_TESTS[:3]])
    select = {f"r{at}": ours for at, (ours, _) in enumerate(calls)}
    plan = uk.compile(_table(rng, 0).schema, select, where, group_by=keys)
    texts = [*(keys or ()), *(theirs for _, theirs in calls)]

    def check(table):
        plain = table.set_column(10, "c", table["c"].cast(pa.string()))
        query = f"SELECT {', '.join(texts)} FROM given WHERE {where or 'true'}{tail}"
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("given", plain)
            expected = connection.sql(query).to_arrow_table()
        result = plan(table)
        result.validate(full=True)
        for text, ours, theirs in zip(texts, result.columns, expected.columns, strict=True):
            context = f"{text} by {keys} where {where}, on {len(table)} rows"
            if len(theirs) > theirs.null_count and logical(ours.type) != logical(theirs.type):
                yield f"{context}: {ours.type}, but DuckDB gives {theirs.type}"
            else:
                yield from _differences(context, to_stored(ours), to_stored(theirs))

    return check


def _users(rng):
    keys, order = rng.sample([*"ubcdw"], rng.randrange(3)), rng.sample([*"inmst"], rng.randrange(3))
    is_descending, is_filtered, is_distinct = (rng.random() < 0.3 for _ in range(3))
    start, end = -rng.randrange(4), rng.randrange(3)
    ordered = [uk.col(key).desc() if is_descending else key for key in order]
    folded, scanned = digest(uk.col("n"), uk.col("x")), trail(uk.col("s"))
    if is_filtered:
        folded, scanned = folded.filter(uk.col("b")), scanned.filter(uk.col("b"))
    schema = _table(rng, 0).schema
    by_group = (folded.distinct() if is_distinct else folded).order_by(*ordered)
    grouped = uk.compile(schema, {"r": by_group}, group_by=keys)
    windows = {"frame": folded.over(keys, ordered, rows=(start, end))}
    windowed = uk.compile(schema, windows | {"scan": scanned.over(keys, ordered)})

    def kept(rows, name):
        return [row for row in rows if row[name] is not None and (row["b"] or not is_filtered)]

    def fold(rows, is_distinct=False):
        pairs = [(row["n"], row["x"]) for row in kept(rows, "n")]
        pairs = list(dict.fromkeys(pairs)) if is_distinct else pairs
        return digest(*map(list, zip(*pairs))) if pairs else None

    def check(table):
        groups = {} if keys else {(): []}
        for row in table.to_pylist():
            groups.setdefault(tuple(row[key] for key in keys), []).append(row)
        expected = {"frame": [None] * len(table), "scan": [None] * len(table)}
        for rows in groups.values():
            for key in reversed(order):
                present = (row for row in rows if row[key] is not None)
                present = sorted(present, key=lambda row: row[key], reverse=is_descending)
                rows[:] = present + [row for row in rows if row[key] is None]
            for at, row in enumerate(rows):
                expected["frame"][row["id"]] = fold(rows[max(at + start, 0) : at + end + 1])
            for row, value in zip(some := kept(rows, "s"), trail([row["s"] for row in some])):
                expected["scan"][row["id"]] = value
        expected["r"] = [fold(rows, is_distinct) for rows in groups.values()]
        results = grouped(table).to_pydict() | windowed(table).to_pydict()
        for name, values in expected.items():
            context = f"{name} of {by_group} by {keys}, rows {start} to {end}, on {len(table)} rows"
            yield from _differences(context, results[name], values)

    return check


def _differences(context, ours, theirs):
    if len(ours) != len(theirs):
        yield f"{context}: {len(ours)} rows, and not {len(theirs)}"
    elif wrong := [at for at, pair in enumerate(zip(ours, theirs)) if not _is_close(*pair)]:
        yield f"{context}: row {wrong[0]} is {ours[wrong[0]]!r:.200}, not {theirs[wrong[0]]!r:.200}"


def _is_close(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return (a != a and b != b) or math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)
    return a == b
