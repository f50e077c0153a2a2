"""SQL's names for Arrow types, read and written.

A type that DuckDB lacks goes by Arrow's own name, quoted: `"duration[ms]"`, `"large_string"`.
"""

import re
from collections.abc import Callable
from functools import cache

import pyarrow as pa

from udfkit import limits
from udfkit.expr.sql.tokens import NUMBER, QUOTED, RESERVED, Tokens

# Each unit of INTERVAL, and the built-in that makes so many of it.
INTERVAL_UNITS = {
    spelling: f"to_{plural.lower()}"
    for singular, plural in [
        *((unit, unit + "S") for unit in ("MICROSECOND", "MILLISECOND", "SECOND", "MINUTE")),
        *((unit, unit + "S") for unit in ("HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR")),
        ("DECADE", "DECADES"),
        ("CENTURY", "CENTURIES"),
        ("MILLENNIUM", "MILLENNIA"),
    ]
    for spelling in (singular, plural)
}

_ABSENT = "BIGNUM VARINT BIT BITSTRING ENUM GEOMETRY UHUGEINT UINT128 TIMETZ UNION"


@cache
def _names() -> dict[pa.DataType, list[str]]:
    """The first name of each type is the one that is written."""
    table = {
        pa.bool_(): "BOOLEAN BOOL LOGICAL",
        pa.int8(): "TINYINT INT1",
        pa.int16(): "SMALLINT INT2 INT16 SHORT",
        pa.int32(): "INTEGER INT INT4 INT32 SIGNED INTEGRAL",
        pa.int64(): "BIGINT INT8 INT64 LONG OID",
        pa.decimal128(38, 0): "HUGEINT INT128",
        pa.uint8(): "UTINYINT UINT8",
        pa.uint16(): "USMALLINT UINT16",
        pa.uint32(): "UINTEGER UINT32",
        pa.uint64(): "UBIGINT UINT64",
        pa.float32(): "FLOAT FLOAT4 REAL",
        pa.float64(): "DOUBLE FLOAT8",
        pa.decimal128(18, 3): "DECIMAL DEC NUMERIC",
        pa.string(): "VARCHAR TEXT STRING CHAR CHARACTER BPCHAR NVARCHAR NCHAR",
        pa.binary(): "BLOB BYTEA BINARY VARBINARY",
        pa.date32(): "DATE",
        pa.time64("us"): "TIME",
        pa.time64("ns"): "TIME_NS",
        pa.timestamp("s"): "TIMESTAMP_S",
        pa.timestamp("ms"): "TIMESTAMP_MS",
        pa.timestamp("us"): "TIMESTAMP DATETIME TIMESTAMP_US",
        pa.timestamp("ns"): "TIMESTAMP_NS",
        pa.timestamp("us", "UTC"): "TIMESTAMPTZ",
        pa.timestamp("ns", "UTC"): "TIMESTAMPTZ_NS",
        pa.month_day_nano_interval(): "INTERVAL",
        pa.uuid(): "UUID GUID",
        pa.json_(): "JSON",
    }
    return {type: names.split() for type, names in table.items()}


@cache
def simple_types() -> dict[str, pa.DataType]:
    return {name: type for type, names in _names().items() for name in names}


def read_type(tokens: Tokens, depth: int = 1) -> pa.DataType:
    limits.check(depth, limits.TYPE_DEPTH, "the nesting of a type")
    type = _element(tokens, depth)
    while tokens.key in ("[", "ARRAY"):
        depth += 1
        limits.check(depth, limits.TYPE_DEPTH, "the nesting of a type")
        tokens.accept("ARRAY")
        size = -1
        if tokens.accept("["):
            size = -1 if tokens.key == "]" else _integer(tokens, "an array's size", 1, 100_000)
            tokens.expect("]")
        type = pa.list_(type, size)
    return type


def _element(tokens: Tokens, depth: int) -> pa.DataType:
    if tokens.accept("STRUCT", "(") or tokens.accept("ROW", "("):
        fields: dict[str, pa.Field] = {}
        while not fields or (tokens.accept(",") and tokens.key != ")"):
            if tokens.text.lower() in fields:
                tokens.fail(f'the field "{tokens.text}" is given twice')
            name = tokens.name()
            fields[name.lower()] = pa.field(name, read_type(tokens, depth + 1))
        tokens.expect(")")
        return pa.struct(fields.values())
    if tokens.accept("MAP", "("):
        start, key = tokens.position, read_type(tokens, depth + 1)
        if pa.types.is_null(key):
            tokens.fail("a map's keys cannot be null", start)
        tokens.expect(",")
        item = read_type(tokens, depth + 1)
        tokens.expect(")")
        return pa.map_(key, item)
    if not tokens.is_name():
        tokens.unexpected("a type")
    name = tokens.text.upper()
    if name not in simple_types():
        return _arrow_type(tokens)
    tokens.take()
    type = simple_types()[name]
    if name == "DOUBLE":
        tokens.accept("PRECISION")
    elif type == pa.string():
        tokens.accept("VARYING")
    elif name == "INTERVAL" and tokens.key in INTERVAL_UNITS:
        tokens.take()
    if tokens.accept("("):
        type = _modified(tokens, name, type)
        tokens.expect(")")
    if name in ("TIME", "TIMESTAMP"):
        if tokens.accept("WITH", "TIME", "ZONE"):
            if name == "TIME":
                tokens.fail("Arrow has no TIME WITH TIME ZONE", tokens.position - 4)
            return pa.timestamp("ns" if type.unit == "ns" else "us", "UTC")
        tokens.accept("WITHOUT", "TIME", "ZONE")
    return type


def _modified(tokens: Tokens, name: str, type: pa.DataType) -> pa.DataType:
    """The type for `name(...)`."""
    if name in ("DECIMAL", "DEC", "NUMERIC"):
        precision = _integer(tokens, "a decimal's precision", 1, 38)
        scale = _integer(tokens, "its scale", 0, precision) if tokens.accept(",") else 0
        return pa.decimal128(precision, scale)
    if name == "FLOAT":
        return type if _integer(tokens, "a float's precision", 1, 53) <= 24 else pa.float64()
    if name in ("TIMESTAMP", "DATETIME"):
        digits = _integer(tokens, "a timestamp's precision", 0, 9)
        return pa.timestamp(("s", "ms", "us", "ns")[(digits + 2) // 3])
    if type != pa.string():
        tokens.fail(f"{name} takes no size or precision")
    _integer(tokens, "a length", 0, 2**31)
    return type


def _integer(tokens: Tokens, what: str, low: int, high: int) -> int:
    text = tokens.text
    if tokens.key != NUMBER or not text.isdigit() or len(text) > 10 or not low <= int(text) <= high:
        tokens.fail(f"{what} must be from {low} to {high}")
    return int(tokens.take())


def _arrow_type(tokens: Tokens) -> pa.DataType:
    quoted, name = tokens.key == QUOTED, tokens.take()
    if quoted and (zoned := re.fullmatch(r"timestamp\[(s|ms|us|ns), tz=(.+)\]", name)):
        return pa.timestamp(*zoned.groups())
    try:
        return pa.type_for_alias(name)
    except ValueError:
        if name.upper() in _ABSENT.split():
            tokens.fail(f"the type {name.upper()} is not supported", tokens.position - 1)
        from difflib import get_close_matches

        near = get_close_matches(name[:40].upper(), simple_types(), 1)
        hint = f". Did you mean {near[0]}?" if near else ""
        tokens.fail(f'no type "{name[:40]}"{hint}', tokens.position - 1)


def write_flat_type(type: pa.DataType) -> str:
    if pa.types.is_decimal128(type):
        return f"DECIMAL({type.precision}, {type.scale})"
    return _names()[type][0] if type in _names() else quote(str(type), '"')


def write_type(type: pa.DataType, flat: Callable[[pa.DataType], str] = write_flat_type) -> str:
    if pa.types.is_list(type):
        return f"{write_type(type.value_type, flat)}[]"
    if pa.types.is_fixed_size_list(type):
        return f"{write_type(type.value_type, flat)}[{type.list_size}]"
    if pa.types.is_map(type):
        return f"MAP({write_type(type.key_type, flat)}, {write_type(type.item_type, flat)})"
    if pa.types.is_struct(type):
        fields = (f"{write_name(field.name)} {write_type(field.type, flat)}" for field in type)
        return f"STRUCT({', '.join(fields)})"
    return flat(type)


def write_name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name.upper() not in RESERVED
    return name if plain else quote(name, '"')


def quote(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark
