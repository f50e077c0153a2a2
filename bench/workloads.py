"""The workloads of the matrix, each in the form that each engine takes."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple


class Workload(NamedTuple):
    kind: str
    source: str
    columns: str
    select: str
    """SQL. It is also Polars' form, unless `polars` gives a better one."""
    python: Callable
    """One row's value. For the kind "user function", udfkit runs this and not the SQL."""
    where: str | None = None
    keep: Callable | None = None
    """`where`, for one row."""
    polars: Callable | None = None
    datafusion: str | None = None
    """Its SQL, if that is not `select`. Empty if it has none."""
    pyarrow: Callable | None = None
    numexpr: str | None = None
    numba: tuple[Callable, str] | None = None
    """A loop that fills `out` and gives the count of its rows, and the type of `out`."""
    gandiva: tuple | None = None
    """A tree of (function, *arguments), in which a text is a column if there is one so named."""
    gandiva_where: tuple | None = None


def keys_loop(out, order, part, supplier):
    for i in range(len(out)):
        out[i] = order[i] + part[i] - supplier[i]
    return len(out)


def curve_loop(out, price, units):
    for i in range(len(out)):
        out[i] = (price[i] * 0.5 + units[i]) * (price[i] - units[i] * 3.0) + 7.0
    return len(out)


def rebate_loop(out, price, units):
    for i in range(len(out)):
        out[i] = price[i] * (1.0 if units[i] < 10.0 else 0.9 if units[i] < 30.0 else 0.8)
    return len(out)


def sample_loop(out, price, draw):
    count = 0
    for i in range(len(out)):
        out[count] = price[i] * 2.0
        count += draw[i] < 1.0
    return count


def fare_loop(out, distance):
    for i in range(len(out)):
        miles = distance[i]
        out[i] = 49.0 + min(miles, 500) * 0.21 + max(miles - 500, 0) * 0.08
    return len(out)


def fare(distance: int) -> float:
    total = 49.0 + min(distance, 500) * 0.21
    if distance > 500:
        total += (distance - 500) * 0.08
    return total


def first_word(l_shipinstruct: str) -> str:
    return l_shipinstruct.partition(" ")[0].lower()


def word_count(l_comment: str) -> int:
    return len(l_comment.split(" "))


def serial(tailnum: str) -> int | None:
    found = re.search(r"N(\d+)", tailnum)
    return int(found[1]) if found else None


def price_range(prices: list[float]) -> float:
    return max(prices) - min(prices)


def flies_far(record: str) -> bool:
    return json.loads(record)["route"]["miles"] > 1000


def route_of(pl, name, type):
    decoded = pl.col("record").str.json_decode(pl.Struct({"route": pl.Struct({name: type})}))
    return decoded.struct["route"].struct[name]


HUBS = ("ATL", "ORD", "DFW", "DEN", "LAX", "SFO", "CLT", "MIA", "SEA", "IAH")

WORKLOADS = {
    "integer sum": Workload(
        "arithmetic", "lineitem", "l_orderkey l_partkey l_suppkey",
        "l_orderkey + l_partkey - l_suppkey",
        lambda a, b, c: a + b - c,
        pyarrow=lambda pc, a, b, c: pc.subtract(pc.add(a, b), c),
        numexpr="l_orderkey + l_partkey - l_suppkey",
        numba=(keys_loop, "int64"),
        gandiva=("subtract", ("add", "l_orderkey", "l_partkey"), "l_suppkey"),
    ),
    "float formula": Workload(
        "arithmetic", "lineitem", "price units",
        "(price * 0.5 + units) * (price - units * 3.0) + 7.0",
        lambda p, u: (p * 0.5 + u) * (p - u * 3.0) + 7.0,
        pyarrow=lambda pc, p, u: pc.add(
            pc.multiply(pc.add(pc.multiply(p, 0.5), u), pc.subtract(p, pc.multiply(u, 3.0))), 7.0
        ),
        numexpr="(price * 0.5 + units) * (price - units * 3.0) + 7.0",
        numba=(curve_loop, "float64"),
        gandiva=("add", ("multiply", ("add", ("multiply", "price", 0.5), "units"),
                         ("subtract", "price", ("multiply", "units", 3.0))), 7.0),
    ),
    "time made up": Workload(
        "arithmetic", "flights", "dep_delay arr_delay",
        "dep_delay - arr_delay",
        lambda a, b: a - b,
        pyarrow=lambda pc, a, b: pc.subtract(a, b),
        gandiva=("subtract", "dep_delay", "arr_delay"),
    ),
    "rebate bands": Workload(
        "branches", "lineitem", "price units",
        "CASE WHEN units < 10 THEN price WHEN units < 30 THEN price * 0.9 ELSE price * 0.8 END",
        lambda p, u: p if u < 10 else p * 0.9 if u < 30 else p * 0.8,
        pyarrow=lambda pc, p, u: pc.multiply(
            p, pc.if_else(pc.less(u, 10.0), 1.0, pc.if_else(pc.less(u, 30.0), 0.9, 0.8))
        ),
        numexpr="price * where(units < 10, 1.0, where(units < 30, 0.9, 0.8))",
        numba=(rebate_loop, "float64"),
        gandiva=("multiply", "price", ("if", ("less_than", "units", 10.0), 1.0,
                                       ("if", ("less_than", "units", 30.0), 0.9, 0.8))),
    ),
    "sample": Workload(
        "filters", "lineitem", "price draw",
        "price * 2.0",
        lambda p, d: p * 2.0,
        where="draw < 1.0",
        keep=lambda p, d: d < 1.0,
        pyarrow=lambda pc, p, d: pc.multiply(pc.filter(p, pc.less(d, 1.0)), 2.0),
        numba=(sample_loop, "float64"),
        gandiva=("multiply", "price", 2.0),
        gandiva_where=("less_than", "draw", 1.0),
    ),
    "flights to hubs": Workload(
        "filters", "flights", "distance dest",
        "distance * 2",
        lambda miles, dest: miles * 2,
        where=f"dest IN {HUBS}",
        keep=lambda miles, dest, hubs=frozenset(HUBS): dest in hubs,
        pyarrow=lambda pc, miles, dest: pc.multiply(
            pc.filter(miles, pc.is_in(dest, pc.cast(HUBS, "string"))), 2
        ),
        gandiva=("multiply", "distance", 2),
        gandiva_where=("in", "dest", HUBS),
    ),
    "tax due": Workload(
        "decimals", "lineitem", "l_extendedprice l_tax l_quantity",
        "l_extendedprice * l_tax + l_quantity",
        lambda price, tax, quantity: price * tax + quantity,
        polars=lambda pl: pl.col("l_extendedprice").cast(pl.Decimal(38, 4)) * pl.col("l_tax")
        + pl.col("l_quantity"),
        pyarrow=lambda pc, price, tax, quantity: pc.add(pc.multiply(price, tax), quantity),
        gandiva=("add:32,4", ("multiply:31,4", "l_extendedprice", "l_tax"), "l_quantity"),
    ),
    "shipping month": Workload(
        "time", "lineitem", "l_shipdate",
        "extract(month FROM l_shipdate)",
        lambda day: day.month,
        pyarrow=lambda pc, day: pc.month(day),
        gandiva=("extractMonth:int64", ("castDATE:date64", "l_shipdate")),
    ),
    "departure hour": Workload(
        "time", "flights", "departure",
        "extract(hour FROM departure)",
        lambda moment: moment.hour,
        pyarrow=lambda pc, moment: pc.hour(moment),
    ),
    "comment search": Workload(
        "text", "lineitem", "l_comment",
        "l_comment LIKE '%deposits%'",
        lambda text: "deposits" in text,
        polars=lambda pl: pl.col("l_comment").str.contains("deposits", literal=True),
        pyarrow=lambda pc, text: pc.match_substring(text, "deposits"),
        gandiva=("like", "l_comment", "%deposits%"),
    ),
    "route name": Workload(
        "text", "flights", "origin dest",
        "lower(origin) || '-' || dest",
        lambda origin, dest: f"{origin.lower()}-{dest}",
        pyarrow=lambda pc, origin, dest: pc.binary_join_element_wise(
            pc.utf8_lower(origin), dest, "-"
        ),
        gandiva=("concatOperator", ("lower", "origin"), "-", "dest"),
    ),
    "tidy comment": Workload(
        "text", "lineitem", "l_comment",
        "replace(trim(l_comment), ' ', '_')",
        lambda text: text.strip(" ").replace(" ", "_"),
        pyarrow=lambda pc, text: pc.replace_substring(pc.utf8_trim(text, " "), " ", "_"),
        gandiva=("replace", ("btrim", "l_comment"), " ", "_"),
    ),
    "order label": Workload(
        "text", "lineitem", "l_orderkey",
        "lpad(CAST(l_orderkey AS VARCHAR), 10, '0')",
        lambda key: f"{key:010}",
        polars=lambda pl: pl.col("l_orderkey").cast(pl.String).str.zfill(10),
        pyarrow=lambda pc, key: pc.ascii_lpad(key.cast("string"), 10, "0"),
    ),
    "instruction in lower case": Workload(
        "text", "lineitem", "l_shipinstruct",
        "lower(l_shipinstruct)",
        str.lower,
        pyarrow=lambda pc, text: pc.utf8_lower(text),
        gandiva=("lower", "l_shipinstruct"),
    ),
    "adverb": Workload(
        "patterns", "lineitem", "l_comment",
        "regexp_matches(l_comment, '[a-z]+ly (final|bold)')",
        lambda text, search=re.compile("[a-z]+ly (final|bold)").search: bool(search(text)),
        polars=lambda pl: pl.col("l_comment").str.contains("[a-z]+ly (final|bold)"),
        datafusion="regexp_like(l_comment, '[a-z]+ly (final|bold)')",
        pyarrow=lambda pc, text: pc.match_substring_regex(text, "[a-z]+ly (final|bold)"),
    ),
    "order total": Workload(
        "lists", "lineitem", "prices",
        "list_sum(prices)",
        sum,
        polars=lambda pl: pl.col("prices").list.sum(),
    ),
    "has a word": Workload(
        "lists", "lineitem", "words",
        "list_contains(words, 'final')",
        lambda words: "final" in words,
        polars=lambda pl: pl.col("words").list.contains("final"),
    ),
    "destination": Workload(
        "JSON", "flights", "record",
        "json_extract_string(record, '$.route.to')",
        lambda record: json.loads(record)["route"]["to"],
        polars=lambda pl: route_of(pl, "to", pl.String),
        datafusion="",
    ),
    "fare": Workload(
        "user function", "flights", "distance",
        "49.0 + CASE WHEN distance > 500 THEN 105.0 + CAST(distance - 500 AS DOUBLE) * 0.08"
        " ELSE CAST(distance AS DOUBLE) * 0.21 END",
        fare,
        polars=lambda pl: 49.0 + pl.col("distance").clip(upper_bound=500) * 0.21
        + (pl.col("distance") - 500).clip(lower_bound=0) * 0.08,
        numexpr="49.0 + where(distance > 500, 105.0 + (distance - 500) * 0.08, distance * 0.21)",
        numba=(fare_loop, "float64"),
        gandiva=("if", ("greater_than", "distance", 500),
                 ("add", 114.0, ("multiply", ("castFLOAT8:double", "distance"), 0.08)),
                 ("add", 49.0, ("multiply", ("castFLOAT8:double", "distance"), 0.21))),
    ),
    "first word": Workload(
        "user function", "lineitem", "l_shipinstruct",
        "lower(split_part(l_shipinstruct, ' ', 1))",
        first_word,
        polars=lambda pl: pl.col("l_shipinstruct").str.splitn(" ", 2).struct[0].str.to_lowercase(),
        pyarrow=lambda pc, text: pc.utf8_lower(
            pc.list_element(pc.split_pattern(text, " ", max_splits=1), 0)
        ),
        gandiva=("lower", ("split_part", "l_shipinstruct", " ", ("castINT:int32", 1))),
    ),
    "word count": Workload(
        "user function", "lineitem", "l_comment",
        "length(l_comment) - length(replace(l_comment, ' ', '')) + 1",
        word_count,
        polars=lambda pl: pl.col("l_comment").str.count_matches(" ", literal=True) + 1,
        pyarrow=lambda pc, text: pc.add(pc.count_substring(text, " "), 1),
    ),
    "serial": Workload(
        "user function", "flights", "tailnum",
        r"TRY_CAST(regexp_extract(tailnum, 'N(\d+)', 1) AS BIGINT)",
        serial,
        polars=lambda pl: pl.col("tailnum").str.extract(r"N(\d+)").cast(pl.Int64),
        datafusion=r"CAST(regexp_match(tailnum, 'N(\d+)')[1] AS BIGINT)",
    ),
    "price range": Workload(
        "user function", "lineitem", "prices",
        "list_max(prices) - list_min(prices)",
        price_range,
        polars=lambda pl: pl.col("prices").list.max() - pl.col("prices").list.min(),
        datafusion="array_max(prices) - array_min(prices)",
    ),
    "flies far": Workload(
        "user function", "flights", "record",
        "CAST(json_extract_string(record, '$.route.miles') AS BIGINT) > 1000",
        flies_far,
        polars=lambda pl: route_of(pl, "miles", pl.Int64) > 1000,
        datafusion="",
    ),
}  # fmt: skip
