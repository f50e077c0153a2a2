"""The ways in which text spells numbers, dates, times and truth, and how to read each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from udfkit.cli.cells import join
from udfkit.cli.matching import all_match, may_hold, search, shapes
from udfkit.errors import InputError

# Null among numbers or dates. Among words, "NA" is Namibia.
MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", r"\N"])

TYPES = {
    "text": pa.string(),
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}

POINT, COMMA = "--decimal .", "--decimal ,"
DAY_FIRST, MONTH_FIRST = "--date-order dmy", "--date-order mdy"
RIVALS = {POINT: COMMA, COMMA: POINT, DAY_FIRST: MONTH_FIRST, MONTH_FIRST: DAY_FIRST}


@dataclass(frozen=True)
class Spelling:
    type: pa.DataType
    pattern: str  # It is tried on shapes, and so cannot tell one digit from another, but for 0.
    convert: Callable[[pa.Array, pa.DataType], pa.Array]
    convention: str | None = None  # the flag that chooses it over a rival that looks the same

    def read(self, cells: pa.Array) -> pa.Array:
        return self.convert(cells, self.type)

    def fits(self, cells: pa.Array, their_shapes: list[str] | None = None) -> bool:
        if not all_match(their_shapes or shapes(cells), self.pattern):
            return False
        try:
            self.read(cells)
        except pa.ArrowInvalid:
            return False
        return True


def looks_like_value(cell: str) -> bool:
    """Whether a person would take the cell for a number, an amount, a date or a time."""
    return bool(_VALUE.fullmatch(cell.strip()))


def looks_like_date(value: str) -> bool:
    """Whether a cell that looks like a value is a date or a time, rather than a number."""
    return bool(re.search(rf"\d[-/:]\d|\d\.\d\d?\.\d|{_MONTH}", value))


def _plain(mark: str) -> str:
    number = rf"-?(?:\d+(?:e[-+]\d+)?|\d*[{mark}]\d*(?:e[-+]?\d+)?|nan|inf|infinity)"
    clock = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
    moment = rf"\d{{4}}-\d\d-\d\d(?:[T ]{clock} ?(?:Z|UTC|\+00:?(?:00)?)?)?"
    return f"(?i:true|false|{number}|{clock}|{moment})"


PLAIN = {mark: _plain(mark) for mark in "., "}
"""For a decimal mark, the one plain spelling of each value.

Only other cells could mean something else: 192.168.100.200, +49, 2E10, 1.2.2024.
"""
_LONG = r".{16}|[eE][-+]?\d{3}"
"""A float holds any 15 digits, unless an exponent takes them out of its range."""


def may_be_rounded(their_shapes: list[str]) -> bool:
    return any(map(re.compile(_LONG).search, their_shapes))


def is_rounded(cells: pa.Array, floats: pa.Array) -> pa.Array | None:
    """Which cells, if any, have other significant digits than the floats that they were read as."""
    if (doubtful := search(cells, _LONG)) is None:
        return None
    doubtful = doubtful.fill_null(False)
    written, read = (
        pc.utf8_trim(pc.replace_substring_regex(text.filter(doubtful), r"[eE].*|\D", ""), "0")
        for text in (cells, floats.cast(pa.string()))
    )
    return pc.replace_with_mask(doubtful, doubtful, pc.not_equal(written, read))


def parse_type(name: str) -> pa.DataType:
    if sizes := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", name.lower()):
        precision, scale = map(int, sizes.groups())
        if scale <= precision and 0 < precision <= 38:
            return pa.decimal128(precision, scale)
    if name.lower() not in TYPES:
        raise InputError(f"--type takes {', '.join(TYPES)} or decimal(P,S), not {name!r}.")
    return TYPES[name.lower()]


def inferred() -> list[Spelling]:
    """The spellings that show a column's type, the narrowest first."""
    return [
        Spelling(pa.bool_(), "(?i:true|false)", _truth),
        *_numbers(pa.int64(), _INTEGER),
        Spelling(pa.decimal128(38, 0), r"-?(?:0|[1-9]\d{0,37})", pc.cast),
        *_numbers(pa.float64(), _REAL),
        *_moments(TYPES["date"]),
        *_moments(TYPES["timestamp"]),
        *_moments(pa.timestamp("ns")),
        *_moments(TYPES["timestamptz"]),
        *_moments(pa.timestamp("ns", "UTC")),
        Spelling(TYPES["time"], _CLOCK, _time),
    ]


def declared(type: pa.DataType) -> list[Spelling]:
    """The spellings of a type that --type names, with those too loose to show it by themselves."""
    if type == pa.bool_():
        return [Spelling(type, r"(?i:true|false|yes|no|[tfyn]|\d)", _truth)]
    if type == TYPES["time"]:
        return [Spelling(type, _CLOCK, _time)]
    if pa.types.is_temporal(type):
        serial = Spelling(type, r"\d{5}(?:[.,]\d+)?", _serial)
        compact = Spelling(type, _COMPACT, partial(_moment, _COMPACT))
        return [*_moments(type, year=r"\d{4}|\d\d"), compact, serial]
    return [] if type == pa.string() else list(_numbers(type, _AMOUNT))


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-−]?[.,]?\d[\d.,:/'’\s+TZEe-]*(?:[)%$€£¥]|\s[A-Za-z°]{1,3})?"
    rf"|(?:\d\d?[ -])?{_MONTH}[ -]\d[\d,:\s]*|NaN|-?[iI]nf(?:inity)?"
)

# Numbers. A leading zero or a long "+49..." marks a code, which stays text.
_GAPS = "\u00a0\u202f'’"
_WHOLE = rf"(?:0|[1-9]\d{{0,37}}|[1-9]\d{{0,2}}(?:[GROUP{_GAPS}]\d{{3}})+)"
_INTEGER = rf"[-−]?{_WHOLE}|\+[1-9]\d{{0,5}}"
_REAL = (
    rf"{_INTEGER}|[-−+]?(?:{_WHOLE}[MARK]\d*|[MARK]\d+)(?:[eE][-+]?\d+)?"
    r"|[-−+]?\d[eE][-+]?\d+|[-+]?(?i:nan|inf|infinity)"
)
_SIGNS = r"[-−+$€£¥\s\x{a0}]*"
_DIGITS = rf"(?:\d*|[1-9]\d{{0,2}}(?:[GROUP {_GAPS}]\d{{2,3}})*[GROUP {_GAPS}]\d{{3}})"
_BODY = rf"{_SIGNS}{_DIGITS}(?:[MARK]\d*)?{_SIGNS}"
_AMOUNT = rf"{_REAL}|{_BODY}|\({_BODY}\)"


def _numbers(type: pa.DataType, pattern: str) -> Iterator[Spelling]:
    for convention, mark, group in (POINT, ".", ","), (COMMA, ",", "."):
        local = pattern.replace("MARK", mark).replace("GROUP", group)
        yield Spelling(type, local, partial(_number, mark, group), convention)


def _number(mark: str, group: str, cells: pa.Array, type: pa.DataType) -> pa.Array:
    if mark == ".":
        try:
            return cells.cast(type)
        except pa.ArrowInvalid:
            pass
    rewrites = {
        f"[{group}{_GAPS} +$€£¥]": "",
        f"[{mark}]": ".",
        "−": "-",
        r"^\((.*)\)$|^(.*)-$": r"-\1\2",
        r"^(-?\d+)\.0*$": r"\1",
    }
    for pattern, replacement in rewrites.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells.cast(type)


def _truth(cells: pa.Array, type: pa.DataType) -> pa.Array:
    if may_hold(cells.drop_null(), b"23456789"):
        raise pa.ArrowInvalid("only 0 and 1 are truth values")
    return pc.match_substring_regex(cells, "^[tTyY1]")


# Dates and times.
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    "(?:[ \u202f]?(?P<half>[AaPp])[Mm])?"
)
_ZONE = r" ?(?:UTC|Z|(?P<zone>[-+]\d\d(?::?\d\d)?))"
_COMPACT = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
_DATES = {
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.]DAY": None,
    r"DAY\.(?P<month>\d\d?)\.YEAR": None,
    r"DAY[-/](?P<month>\d\d?)[-/]YEAR": DAY_FIRST,
    r"(?P<month>\d\d?)[-/]DAY[-/]YEAR": MONTH_FIRST,
    rf"DAY[ -](?P<month>{_MONTH})[ -]YEAR": None,
    rf"(?P<month>{_MONTH}) DAY,? YEAR": None,
}


def _moments(type: pa.DataType, year: str = r"\d{4}") -> Iterator[Spelling]:
    if type == pa.date32():
        time = ""
    else:
        time = f"(?:T|,? +){_CLOCK}{_ZONE}" if type.tz else f"(?:(?:T|,? +){_CLOCK})?"
    for date, convention in _DATES.items():
        pattern = date.replace("DAY", r"(?P<day>\d\d?)").replace("YEAR", f"(?P<year>{year})") + time
        yield Spelling(type, pattern, partial(_moment, pattern), convention)


def _moment(pattern: str, cells: pa.Array, type: pa.DataType) -> pa.Array:
    """Rewrites the cells in ISO 8601, which Arrow checks and reads."""
    try:
        return cells.cast(type)
    except pa.ArrowInvalid:
        parts = _parts(pattern, cells)
    year = pc.replace_substring_regex(parts["year"], r"^(69|[7-9]\d)$", r"19\1")
    year = pc.replace_substring_regex(year, r"^(\d\d)$", r"20\1")
    prefix = pc.utf8_lower(pc.utf8_slice_codeunits(parts["month"], 0, 3))
    named = pc.index_in(prefix, pa.array(_MONTHS))
    month = pc.coalesce(pc.add(named, 1).cast(pa.string()), parts["month"])
    pieces = [year, "-", _two(month), "-", _two(parts["day"])]
    if "hour" in parts:
        pieces += [" ", _clock(parts)]
    if "zone" in parts:
        pieces.append(pc.utf8_rpad(parts["zone"], 1, "Z"))
    return join(*pieces).cast(type)


def _time(cells: pa.Array, type: pa.DataType) -> pa.Array:
    return join("1970-01-01 ", _clock(_parts(_CLOCK, cells))).cast(TYPES["timestamp"]).cast(type)


def _clock(parts: dict[str, pa.Array]) -> pa.Array:
    hour, half = _two(parts["hour"]).cast(pa.int64()), pc.utf8_lower(parts["half"])
    hour = pc.if_else(pc.and_(pc.not_equal(half, ""), pc.equal(hour, 12)), 0, hour)
    hour = pc.if_else(pc.equal(half, "p"), pc.add(hour, 12), hour).cast(pa.string())
    fraction = pc.utf8_rpad(pc.utf8_rtrim(parts["fraction"], "0"), 1, "0")
    return join(_two(hour), ":", _two(parts["minute"]), ":", _two(parts["second"]), ".", fraction)


def _serial(cells: pa.Array, type: pa.DataType) -> pa.Array:
    """A spreadsheet's days since 30 December 1899, to the millisecond."""
    days = pc.subtract(pc.replace_substring(cells, ",", ".").cast(pa.float64()), 25_569)
    ticks = pc.round(pc.multiply(days, 86_400_000)).cast(pa.int64())
    return ticks.cast(pa.timestamp("ms")).cast(type)


def _parts(pattern: str, cells: pa.Array) -> dict[str, pa.Array]:
    groups = pc.extract_regex(cells, f"^{pattern}$")
    return {field.name: part for field, part in zip(groups.type, groups.flatten())}


def _two(digits: pa.Array) -> pa.Array:
    return pc.utf8_lpad(digits, 2, "0")
