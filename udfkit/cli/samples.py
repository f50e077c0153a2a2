"""What `udfkit check` runs: whatever leans on the C library, the processor or Python's version."""

import base64
import hashlib
import math
import random
import re
import struct
import zlib
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

_ROWS = range(700)
_random = random.Random(1)
_WORDS = "Straße", "ΟΔΥΣΣΕΥΣ", "ann@Example.org", "x-12", "日本語", "  pad ", "İi", "a" * 70, ""
_TEXTS = [" ".join(_random.choices(_WORDS, k=at % 5)) if at % 17 else None for at in _ROWS]
_REALS = [_random.uniform(0.001, 1) * 10 ** (at % 6 - 3) for at in _ROWS]
_FLOATS = [x for x in struct.unpack("700d", _random.randbytes(5600)) if math.isfinite(x)]
_INTEGERS = [_random.randrange(-(2 ** (at % 62)), 2 ** (at % 62)) for at in _ROWS]
_MOMENTS = [datetime(1971, 1, 1) + timedelta(0, _random.randrange(2 * 10**9)) for _ in _ROWS]
_AMOUNTS = [Decimal(_random.randrange(-(10**15), 10**15)).scaleb(-2) for _ in _ROWS]
_PARIS, _ADDRESS = ZoneInfo("Europe/Paris"), re.compile(r"(\w+)@(\w+)\.(?:org|com)|-(\d+)")


def texts(s: str) -> str:
    return "|".join(sorted(word.upper() for word in s.split())) + s.title()[:9] + str(s.find("pad"))


def patterns(s: str) -> str:
    found = _ADDRESS.search(s)
    return (found[0] if found else "") + re.sub(r"\s+", "_", s)


def digests(s: str) -> list[bytes]:
    data = s.encode()
    sums = [hashlib.sha256(data).digest(), hashlib.sha1(data).digest()]
    return [*sums, zlib.crc32(data).to_bytes(4), base64.b64encode(data)]


def times(t: datetime) -> str:
    there = t.replace(tzinfo=UTC).astimezone(_PARIS)
    here = datetime.fromtimestamp(there.timestamp())
    read = datetime.strptime(t.isoformat(), "%Y-%m-%dT%H:%M:%S")
    return f"{there:%a %d %B %Y %H:%M %Z %j} {here} {read + timedelta(days=45)}"


def decimals(d: Decimal) -> str:
    return f"{round(d * Decimal('1.0725') / 7, 2)} {d:,.1f}"


def numerals(x: float) -> str:
    return f"{x!r} {x:.3e} {x:g} {float(repr(x)) == x}"


def integers(n: int) -> int:
    """A long loop looks at the clock, and the largest cubes are handed to CPython."""
    total = (n * 6364136223846793005 + 1) % 1_000_000_007 + n // 7 + n.bit_count()
    for i in range(20_000 if n % 50 == 0 else 9):
        total = (total * 31 + i) % 1_000_003
    return total + (n >> 30) ** 3 % 1009


def formulas(x: float) -> float:
    return math.sin(x) + math.cos(x) - math.atan2(x, 0.7) + math.exp(-x) + math.log(x) * x**1.7


def floats(x: float) -> list[float]:
    return [
        *(math.tan(x), math.asinh(x), math.acosh(1 + x), math.cbrt(x), math.erf(x), math.sinh(x)),
        *(math.expm1(x), math.log1p(x), math.log10(x), math.exp2(x), math.remainder(x, 0.3)),
        *(math.hypot(x, 2.5), math.frexp(x)[0], math.ldexp(x, -1070), math.nextafter(x, 0.0)),
        *(round(x, 2), x % 0.3, x // 0.3, float(round(x)), math.fmod(x, 0.1), x * 0.1 + 0.3),
    ]


FUNCTIONS: dict[Any, list[Any]] = {
    **dict.fromkeys([texts, patterns, digests], _TEXTS),
    **{times: _MOMENTS, decimals: _AMOUNTS, numerals: _FLOATS + _REALS, integers: _INTEGERS},
    **dict.fromkeys([formulas, floats], _REALS),
}
ROW = {"s": "ab-12", "x": 2.5, "d": Decimal("12345678901234567890.55"), "t": datetime(1969, 7, 20)}
SQL = {
    "upper(s) || split_part(s, '-', 2)": "AB-1212",
    "s LIKE '%b-1%'": True,
    "round(x)": 3.0,
    "random() <> random()": True,
    "CAST(d * 3 AS VARCHAR)": "37037036703703703671.65",
    "strftime(t, '%Y/%m/%-d')": "1969/07/20",
}
