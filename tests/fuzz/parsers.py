"""Mangled numbers, dates, formats and patterns, read by udfkit's own parsers and by the oracles."""

import functools
import random
import re
import warnings
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import parse_qsl, urlparse

import duckdb
import pyarrow as pa
from stdlib.test_patterns import random_pattern
from stdlib.test_times import FORMATS
from support.harness import Compiled, agrees

import udfkit as uk
from udfkit.lower import Refusal

ROWS = 400
NUMBERS = ["0", "-17", "1_000", "3.25", "-.5e-3", "1e22", "9007199254740993", " 42 ", "inf", "0x1f"]
MOMENTS = ["2024-02-29", "1969-12-31 23:59:59.5", "2020-01-05T01:02:03+05:30", "2020-W53-7"]
SPECS = ["", ">8", "*^+12,.2f", "#010x", "z.3e", "_d", ".1%", "0=9.4g"]
URLS = ["https://u@Host:80/a;b?x=1&y=%C3%A9+z#f", "a/b?c", "//h/%41"]
CASTS = {
    **dict.fromkeys(["BIGINT", "DOUBLE", "DECIMAL(12, 3)"], NUMBERS),
    **dict.fromkeys(["DATE", "TIMESTAMP"], MOMENTS),
}
DELIBERATE = re.compile(r"\+-|[eE].*\.|\d{4}.*[eE]|[eE][-+]?\d{3}|:[-+ ]| [-+]")
"""Texts on which udfkit and DuckDB are known to differ: odd numerals, and times cut short."""


def mangled(rng, samples, alphabet="01259 -+:._eTZ"):
    text = list(rng.choice(samples))
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        at = rng.randrange(len(text) + 1)
        text[at : at + rng.randrange(2)] = rng.choice(["", *alphabet])
    return "".join(text)


def number(text: str, which: int):
    return int(text, 0) if which == 0 else float(text) if which == 1 else str(Decimal(text))


def moment(text: str, format: str):
    return str(datetime.strptime(text, format) if format else datetime.fromisoformat(text))


def formatted(x: float, n: int, spec: str):
    return format(n, spec) if n % 2 else format(x, spec)


def address(url: str):
    parts = urlparse(url)
    return tuple(parts), parts.hostname, parts.port, parse_qsl(parts.query, True)


def _moment_row(rng):
    format = rng.choice(["", rng.choice(FORMATS)])
    at = datetime.fromtimestamp(rng.uniform(-2e9, 4e9), UTC)
    return mangled(rng, [at.strftime(format)] if format else MOMENTS), format


def _formatted_row(rng):
    x = rng.gauss(0, 1) * 10.0 ** rng.randrange(-8, 20)
    return x, int(x) % 2**62 - 500, mangled(rng, SPECS, "<=+#0,._efgx%")


ROW_MAKERS = {
    number: lambda rng: (mangled(rng, NUMBERS), rng.randrange(3)),
    moment: _moment_row,
    formatted: _formatted_row,
    address: lambda rng: (mangled(rng, URLS, "/:;?#@%&=+ 1Aé[\t"),),
}
_compiled = functools.cache(Compiled)


def _against_cpython(function, compiled, rows):
    for row in rows:
        try:
            agrees(compiled, function, row)
        except AssertionError as fault:
            yield str(fault)


def _patterns(rng):
    pattern = random_pattern(rng)

    def matches(text: str):
        return [(found.span(), found.groups()) for found in pattern.finditer(text)]

    rows = [("".join(rng.choices("aabbcAé1 \n", k=rng.randrange(9))),) for _ in range(ROWS)]
    try:
        return [f"{pattern}: {x}" for x in _against_cpython(matches, Compiled(matches), rows)]
    except Refusal:
        return []


def _casts(rng):
    kind, samples = rng.choice(list(CASTS.items()))
    texts = [mangled(rng, samples) for _ in range(ROWS)]
    table = pa.table({"s": [text for text in texts if not DELIBERATE.search(text)]})
    sql = f"CAST(TRY_CAST(s AS {kind}) AS VARCHAR)"
    wanted = duckdb.from_arrow(table).project(sql).fetchall()
    for text, got, (want,) in zip(
        table["s"], uk.evaluate(sql, table).to_pylist(), wanted, strict=True
    ):
        if got != want:
            yield f"{text.as_py()!r} as {kind}: {got!r}, but DuckDB {want!r}"


def fuzz(seed):
    rng = random.Random(seed)
    with warnings.catch_warnings(action="ignore"):
        faults = [*_patterns(rng), *_casts(rng)]
        for function, make in ROW_MAKERS.items():
            rows = [make(rng) for _ in range(ROWS)]
            faults += _against_cpython(function, _compiled(function), rows)
    return ROWS * (len(ROW_MAKERS) + 2), faults
