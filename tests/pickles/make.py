"""Writes the stored pickles of one format for the running Python: `python make.py FORMAT`.

Run it with the release that introduced the format, and never write a stored file again.
"""

from __future__ import annotations

import decimal
import pickle
import re
import sys
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, NamedTuple

import pyarrow as pa

import udfkit as uk

RATES = {"a": 2, "b": 3}
WORD = re.compile("[a-z]+")
SCHEMA = pa.schema({"n": pa.int64(), "s": pa.string()})
REVERSE = uk.registry.lookup("reverse", [pa.string()])


class Pair(NamedTuple):
    word: str
    n: int


@dataclass(frozen=True)
class Box:
    side: Annotated[int, pa.int32()]
    marks: list[str]


def rate(word):
    return RATES.get(word, 0)


@uk.udf(strict=True)
def weighed(s: str, n: int | None = None) -> Pair | None:
    found = WORD.match(s)
    return found and Pair(REVERSE(s), rate(found[0]) * (n or 1))


@uk.udf(strict=True)
def boxed(n: int) -> Box:
    return Box(n, ["x"] * n)


@uk.udf(strict=True, returns=pa.decimal128(10, 4))
def third(n: int) -> Decimal:
    return Decimal(n) / 3


@uk.udf(strict=True, aliases=["twice"])
def doubled(n: int) -> int:
    return 2 * n


@doubled.overload
def _(s: str) -> str:
    return s + s


def made():
    select = {"pair": "weighed(s, n)", "box": "boxed(n)", "third": "third(n)", "up": "upper(s)"}
    with decimal.localcontext(prec=3):
        plan = uk.compile(SCHEMA, select, where="n > 0")
    return {
        "function": weighed,
        "overloads": doubled,
        "upper": uk.registry.lookup("upper", [pa.string()]),
        "length": uk.registry.lookup("length", [pa.list_(pa.int64())]),
        "round": uk.registry.lookup("round", [pa.decimal128(9, 3)]),
        "year": uk.registry.lookup("year", [pa.date32()]),
        "expression": uk.when(uk.col("n") > 1).then(doubled(uk.col("s"))).otherwise("z"),
        "plan": plan,
        "filter": uk.Filter(SCHEMA, "twice(n) > 2"),
        "projector": uk.Projector(SCHEMA, {"half": "6 // n", "s": "twice(s)"}, on_error="null"),
    }


if __name__ == "__main__":
    name = "format{}-python{}.{}.pickle".format(sys.argv[1], *sys.version_info)
    stored = {label: pickle.dumps(value) for label, value in made().items()}
    Path(__file__).with_name(name).write_bytes(pickle.dumps(stored))
