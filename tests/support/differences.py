"""Where built-ins differ from DuckDB on purpose, and inputs that the oracle cannot guess."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import pyarrow as pa

from udfkit import BindError
from udfkit.native import HUGEINT, float32_text


class Difference(NamedTuple):
    names: str
    """The functions, with spaces between them; "*" is all."""
    reason: str
    applies: Callable[..., bool] = lambda row: True
    """Gets an `oracle.Row` on which the two disagree."""


def _leaves(value, type):
    """Each scalar in a stored form that is not null, with its type."""
    if value is None:
        return []
    if not pa.types.is_nested(type):
        return [(value, type)]
    places = range(len(value)) if pa.types.is_struct(type) else [0] * len(value)
    return [leaf for part, at in zip(value, places) for leaf in _leaves(part, type.field(at).type)]


def _given(row):
    return [leaf for pair in zip(row.args, row.types) for leaf in _leaves(*pair)]


def _they_write_a_float_as_a_double(row):
    text = repr(row.theirs)
    for value, type in _given(row):
        if type == pa.float32():
            shortest = float32_text(abs(value))
            text = text.replace(repr(abs(value)), shortest)
    return text == repr(row.ours) != repr(row.theirs)


def _fractional(row):
    return [
        arg / 10 ** getattr(type, "scale", 0)
        for type, arg in zip(row.types, row.args)
        if arg is not None and (pa.types.is_floating(type) or pa.types.is_decimal(type))
    ]


def _nanoseconds(interval):
    months, days, nanoseconds = interval
    return (months * 30 + days) * 86_400 * 10**9 + nanoseconds


def _has_microseconds(row):
    per_millisecond = {"us": 10**3, "ns": 10**6}
    return any(
        value % per_millisecond.get(type.unit, 1)
        for value, type in _given(row)
        if pa.types.is_timestamp(type)
    )


def _has_timestamp(row):
    return any(map(pa.types.is_timestamp, row.types))


def _only_they_fail(row):
    return row.they_failed and not row.we_failed


DIFFERENCES = [
    Difference(
        "make_timestamptz",
        "Seconds past 2**31 carry, as any smaller number of them does.",
        lambda row: _only_they_fail(row) and len(row.args) > 5 and abs(row.args[5]) >= 2**31 - 1,
    ),
    Difference(
        "jaro_winkler_similarity",
        "The last bit can differ, where DuckDB's build fuses a multiplication and an addition.",
        lambda row: None not in (row.ours, row.theirs) and abs(row.ours - row.theirs) < 2e-16,
    ),
    Difference(
        "epoch epoch_ms epoch_us hour minute second millisecond microsecond nanosecond timezone"
        " timezone_hour timezone_minute strftime date_part",
        "These take a timestamp of any unit over its whole range, not just that of nanoseconds.",
        lambda row: _only_they_fail(row) and _has_timestamp(row),
    ),
    Difference(
        "timezone timezone_hour timezone_minute date_part",
        "The offset of a date is 0, like that of a timestamp with no zone.",
        lambda row: _only_they_fail(row) and pa.date32() in row.types and row.ours == 0,
    ),
    Difference(
        "cast",
        "A timestamp with a zone casts to a time: what the zone's clocks show.",
        lambda row: _only_they_fail(row) and _has_timestamp(row) and pa.types.is_time(row.type),
    ),
    Difference(
        "* /",
        "An interval times a huge fractional number can differ by a fraction of a second.",
        lambda row: (
            pa.types.is_interval(row.type)
            and None not in (row.ours, row.theirs)
            and any(not 1e-3 < abs(x) < 1e3 or abs(row.ours[1]) > 1e6 for x in _fractional(row))
            and row.ours[:2] == row.theirs[:2]
            and abs(row.ours[2] - row.theirs[2]) < 10**9
        ),
    ),
    Difference(
        "+ - date_add make_date make_timestamp make_timestamp_ns make_timestamptz",
        "Arrow has no infinite date or timestamp: the least and the greatest are like any other.",
        lambda row: (
            (pa.types.is_date(row.type) or pa.types.is_timestamp(row.type))
            and abs(row.ours or 0) >= 2 ** (row.type.bit_width - 1) - 1
        ),
    ),
    Difference(
        "timezone",
        "AT TIME ZONE gives microseconds for seconds and milliseconds, not nanoseconds.",
        lambda row: (
            any(getattr(type, "unit", "") in ("s", "ms") for type in row.types)
            and pa.types.is_timestamp(row.type)
            and (row.theirs is None or row.theirs == row.ours * 1000)
        ),
    ),
    Difference(
        "epoch date_part",
        "The seconds of a timestamp with a zone are rounded once, which can change the last bit.",
        lambda row: (
            any(getattr(type, "tz", None) for type in row.types)
            and isinstance(row.ours, float)
            and math.isclose(row.ours, row.theirs, rel_tol=1e-15, abs_tol=1e-15)
        ),
    ),
    Difference(
        "date_diff date_sub",
        "Weeks, and days before 1970, are counted alike with a zone and without.",
        lambda row: (
            any(getattr(type, "tz", None) for type in row.types)
            and (b"yearweek" in row.args or "yearweek" in str(row.call) or -1 in row.args)
            and abs(row.ours - row.theirs) == 1
        ),
    ),
    Difference(
        "to_hours to_minutes to_seconds to_milliseconds to_microseconds * /",
        "Arrow's interval holds 292 years of hours, minutes and seconds, not 292,000.",
        lambda row: pa.types.is_interval(row.type) and row.we_failed != row.they_failed,
    ),
    Difference(
        "list_dot_product list_negative_dot_product list_distance "
        "list_cosine_similarity list_cosine_distance",
        "Each product is rounded before it is added, on every processor. The last bits may differ.",
        lambda row: (
            None not in (row.ours, row.theirs)
            and math.isclose(row.ours, row.theirs, rel_tol=1e-14, abs_tol=1e-15)
        ),
    ),
    Difference(
        "list_distinct list_intersect",
        "Items stay in the order in which they first come.",
        lambda row: sorted(map(repr, row.ours or [])) == sorted(map(repr, row.theirs or [])),
    ),
    Difference(
        "*",
        "Arrow has no infinite date, so the greatest is like any other as an argument too.",
        lambda row: any(t == pa.date32() and abs(day) >= 2**31 - 1 for day, t in _given(row)),
    ),
    Difference(
        "list_contains list_resize map_contains map_contains_value",
        "A null argument gives null, whatever the other is.",
        lambda row: None in row.args and row.ours is None and not row.we_failed,
    ),
    Difference(
        "map",
        "Arrow has no map with keys of the null type, so those of `map()` are integers.",
        lambda row: not row.args,
    ),
    Difference(
        "*",
        "HUGEINT is decimal128(38, 0), so a result of 39 digits is out of range.",
        lambda row: row.type == HUGEINT and row.ours is None and abs(row.theirs or 0) >= 10**38,
    ),
    Difference(
        "cast",
        "A few odd texts differ: '+-1' and 'nan(1)' are not floats, and '1e1.' is no integer.",
        lambda row: row.args in ([b"+-1"], [b"nan(1)"], [b"1e1."]),
    ),
    Difference(
        "cast",
        "A time that a space cuts short, as in '01: 2:03', fails. DuckDB drops the rest.",
        lambda row: isinstance(row.args[0], bytes) and b": " in row.args[0],
    ),
    Difference(
        "+ -",
        "A null operand gives null, even if the other decimal does not fit the result's type.",
        lambda row: None in row.args and row.they_failed and not row.we_failed,
    ),
    Difference(
        "*",
        "The text of a FLOAT is always the shortest. For a few, DuckDB writes that of the DOUBLE.",
        _they_write_a_float_as_a_double,
    ),
    Difference(
        "nfc_normalize strip_accents",
        "Text goes on after a NUL. DuckDB ends it there unless it is all ASCII.",
        lambda row: b"\0" in row.args[0] and row.theirs == row.ours.partition(b"\0")[0],
    ),
    Difference(
        "cast",
        "A date casts to seconds or milliseconds over their range, not just that of microseconds.",
        lambda row: (
            _only_they_fail(row)
            and row.types == [pa.date32()]
            and row.type in (pa.timestamp("s"), pa.timestamp("ms"))
            and abs(row.args[0]) * 86_400 * 10**6 >= 2**63
        ),
    ),
    Difference(
        "cast",
        "A timestamp in nanoseconds casts to one in seconds.",
        lambda row: (
            _only_they_fail(row)
            and (row.types, row.type) == ([pa.timestamp("ns")], pa.timestamp("s"))
        ),
    ),
    Difference(
        "list_avg",
        "The sum of integers or decimals becomes a float before it is divided: a last bit differs.",
        lambda row: (
            None not in (row.ours, row.theirs)
            and math.isclose(row.ours, row.theirs, rel_tol=2.0**-51)
        ),
    ),
    Difference(
        "greatest least",
        "Of equal intervals, such as 1 day and 24 hours, the result is the first.",
        lambda row: (
            pa.types.is_interval(row.type)
            and None not in (row.ours, row.theirs)
            and _nanoseconds(row.ours) == _nanoseconds(row.theirs)
        ),
    ),
    Difference(
        "date_sub",
        "An 'isoyear' is 12 months with a zone too, and digits below a millisecond count.",
        lambda row: (
            any(getattr(type, "tz", None) for type in row.types)
            and None not in (row.ours, row.theirs)
            and abs(row.ours - row.theirs) == 1
            and ("isoyear" in f"{row.call}{row.args}" or _has_microseconds(row))
        ),
    ),
    Difference(
        "round_even",
        "Rounding to more places than a float has leaves it as it is, to the last bit.",
        lambda row: (
            isinstance(row.theirs, float)
            and row.ours == row.args[0]
            and math.isclose(row.ours, row.theirs, rel_tol=2.0**-51)
        ),
    ),
    Difference(
        "list_median",
        "The median of FLOATs or decimals is a DOUBLE.",
        lambda row: row.type == pa.float64() != row.their_type,
    ),
    Difference(
        "format printf",
        "Every digit of a huge float is exact, where DuckDB's are right only to about the 20th.",
        lambda row: any(isinstance(arg, float) and 1e23 < abs(arg) < math.inf for arg in row.args),
    ),
    Difference(
        "strftime",
        "%Z of a timestamp with a zone is the zone's name, whichever argument comes first.",
        lambda row: "%Z" in str(row.call) and row.ours == (row.theirs or b"") + b"UTC",
    ),
    Difference(
        "regexp_extract_all",
        "A null argument gives null, even beside a bad pattern from a column.",
        lambda row: None in row.args and _only_they_fail(row),
    ),
    Difference(
        "%",
        "Decimals that need over 38 digits together are divided as floats: by zero, giving NaN.",
        lambda row: _only_they_fail(row) and row.type == pa.float64() and row.args[1] == 0,
    ),
    Difference(
        "-",
        "The days and the time between two instants have one sign, even just before 1970.",
        lambda row: (
            pa.types.is_interval(row.type)
            and None not in (row.ours, row.theirs)
            and row.theirs[1] * row.theirs[2] < 0
            and _nanoseconds(row.ours) == _nanoseconds(row.theirs)
        ),
    ),
    Difference(
        "array_push_front",
        "Where two structs have different fields, those of the list's come first.",
        lambda row: pa.types.is_struct(row.types[1]) and row.type != row.their_type,
    ),
    Difference(
        "ceil floor",
        "HUGEINT is a decimal, so its result is exact, where DuckDB's is a DOUBLE.",
        lambda row: row.type == HUGEINT,
    ),
    Difference(
        "greatest least",
        "The result is one of the arguments, so -0.0 keeps its sign.",
        lambda row: (
            "-0.0" in repr(row.ours) and repr(row.ours).replace("-0.0", "0.0") == repr(row.theirs)
        ),
    ),
]

IN_JSON = {
    "A path with no `$` or `/` is one key, whatever it holds.": [
        (r"""'{"a\"": {"b": 1}, "a\"/b": 2}' -> 'a"/b'""", "2"),
        (r"""'{"a\\": 1}' -> 'a\'""", "1"),
    ],
    "A subscript of digits is a key in an object.": [("""('{"1": 2}'::JSON)['1']""", "2")],
    "`->` binds tighter than a comparison.": [("'[]' -> 0 IS NULL", True)],
    "JSON that meets a VARCHAR becomes one.": [("""'"x"'::JSON = lower('X')""", False)],
    "TRY_CAST to a nested type is `json_transform`.": [
        ("""TRY_CAST('["1.5"]'::JSON AS INT[])""", [2])
    ],
    "An integer of any size is true.": [("'18446744073709551616'::JSON::BOOLEAN", True)],
    "A tuple is a struct.": [("row_to_json((1, 2))", "[1,2]")],
    "A document is text or a nested value.": [("json_valid('{'::BLOB)", BindError)],
}
"""For each reason, SQL and udfkit's value or error."""

NOT_COMPARED = {
    "json": "The samples hold no documents, so test_json.py compares the whole family.",
    "_date_of_struct": "No sample has its fields; the example of make_date covers it.",
    "_from_first_before": "Only a call by name reaches it, as in test_times.py.",
    "_from_first_through": "Likewise.",
    "struct_contains": "DuckDB takes only a tuple, which test_nested.py gives it.",
    "struct_position": "Likewise.",
    **dict.fromkeys(
        [
            *("_long_to_exact", "_long_to_float", "_long_to_text", "_add_long", "_subtract_long"),
            *("_multiply_long", "_negate_long", "_abs_long", "_remainder_long", "_round_long"),
            *("_trunc_long", "_floor_long", "_ceil_long"),
        ],
        "DuckDB lacks the type, so test_other_types.py compares it with Python's Decimal.",
    ),
    **dict.fromkeys(
        ["_uuid_to_text", "_text_to_uuid", "_uuid_to_blob", "_blob_to_uuid"],
        "No sample has the type, which test_other_types.py compares.",
    ),
    **dict.fromkeys(
        [
            *("_date64_to_date", "_date64_to_timestamp", "_date64_to_text", "_date_to_date64"),
            *("_timestamp_to_date64", "_text_to_date64", "_time_to_time", "_text_to_duration"),
            *("_duration_to_duration", "_duration_to_interval", "_duration_to_text"),
            "_interval_to_duration",
        ],
        "DuckDB lacks the type, so test_times.py compares the cast with pyarrow's.",
    ),
    "map": "DuckDB cannot give `map()` to Arrow. test_nested.py compares the rest.",
    "in": "The binder makes it from a long IN list, which test_bind.py compares.",
    ".": "The binder makes it from `record.name`, which test_bind.py compares.",
}
"""Functions that DuckDB cannot be asked for by name. Volatile ones are left out unasked."""

_REGEXES = ["b", "(a)(b)?", "", r"(\d+)(\W)", "^(.)|(c)$", "(A*)(.)", "("]
_PARTS = "year month day hour week quarter isoyear second ms us century decade millennium minute"
_PARTS += " dow isodow doy yearweek epoch julian timezone Years nothing"
_FORMATS = ["%Y-%m-%d", "%x %X", "%H:%M:%S.%g", "%d", "%y", "%j", "%-H %z %Z", "%f %n", "%%%"]
_FORMATS += ["%a %A %b %B %p %I %-d %-m %-y", "%G %V %u %U %W %w %-j"]

_LIKE_PATTERNS = ["%", "a%", "%c", "%b%", "a%c", "_", "a_c%", "%_ö_e", "%a%b%c", "%!%%", "!a%", ""]

_ENDS = [0, 1, 7, -3, 12] + [
    datetime(2024, month, 31, tzinfo=zone) for month in (1, 3, 5) for zone in (None, UTC)
]
# DuckDB fails every row if any vector in the column holds a null.
_VECTORS = [[], [1.0, 2.0], [0.0, -0.0], [0.1, 3e30], [2.675, -7.5], [1.5, 0.1, -3.0], [0.3] * 3]

ARGUMENTS = {
    **{(name, end): _ENDS for name in ("range", "generate_series") for end in ("start", "stop")},
    **{
        (f"list_{name}", side): _VECTORS
        for name in ("dot_product", "negative_dot_product", "distance")
        + ("cosine_similarity", "cosine_distance")
        for side in "ab"
    },
    **{(name, "pattern"): _LIKE_PATTERNS for name in ("~~", "~~*", "like_escape", "ilike_escape")},
    ("~~~", "pattern"): ["*", "a*", "*c", "?", "[a-c]*", "*[!a-z]", "gr??e", "*\\\\", "[é]", "[a"],
    **{
        (f"{no}{i}like_escape", "escape"): ["!", "", "!!"] for no in ("", "not_") for i in ("", "i")
    },
    # After one row that is out of range, DuckDB fails all the others too.
    **{
        ("make_timestamptz", field): [-80, -2, 0, 1, 2, 12, 29, 31, 59, 100, 1969, 2024]
        for field in ("year", "month", "day", "hour", "minute", "seconds")
    },
    ("array_length", "dimension"): [1],
    ("decode", "on_error"): ["strict", "ignore", "REPLACE", "other"],
    ("bar", "width"): [1.0, 7.0, 2.5, 80.0, 0.5, 1001.0],
    **{
        (f"regexp_{name}", parameter): values
        for name in ("matches", "full_match", "extract", "extract_all", "replace", "split_to_array")
        for parameter, values in {
            "pattern": _REGEXES,
            "options": ["", "i", "s", "g", "l", "k"],
            "group": [0, 1, 2, -1, 3],
            "template": ["", "-", r"<\1\0>", "\\"],
        }.items()
    },
    ("*", "part"): _PARTS.split(),
    ("*", "zone"): ["Europe/Berlin", "america/new_york", "UTC", "Asia/Kathmandu", "Nowhere/Land"],
    **{(name, "format"): _FORMATS for name in ("strftime", "strptime", "try_strptime")},
    ("*", "places"): [0, 1, 2, 5, 15, 400, -1, -2, -3, -5, -18, -19, -20, -400],
    ("binom", "n"): [0, 1, 5, 40, 125, 131, 200, -1],
    ("binom", "k"): [0, 1, 2, 20, 62, 199, -1],
    ("factorial", "n"): [-1, 0, 1, 5, 20, 21, 33, 34, 1000],
}
"""Python values for a (function, parameter), in place of the samples of its type.

Constants, and arguments that `prepare=` reads, come from here and from the docstring's examples.
"""
