"""How long the first result takes, and what a long plan holds."""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from engines import python_of
from shapes import SHAPES
from timing import best, ratio

import udfkit as uk

needs_gandiva = pytest.mark.skipif(not python_of("Gandiva"), reason="Gandiva is absent")


@cache
def fresh(*args, python=sys.executable):
    """The seconds that fresh.py prints, given an empty kernel cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python, Path(__file__).with_name("fresh.py"), *map(str, args)]
        printed = subprocess.check_output(command, env=os.environ | {"UDFKIT_CACHE_DIR": folder})
    return [float(word) for word in printed.split()]


def in_gandiva(branches):
    return fresh("in_gandiva", branches, python=python_of("Gandiva"))


@pytest.mark.parametrize("shape", SHAPES)
def test_growth(figure, scaled, shape):
    size, what = scaled(SHAPES[shape][0]), SHAPES[shape][2]
    label = f"First result of {what.format(size)}, over that at a tenth of the size"
    sizes = size, max(size // 10, 2)
    figure(label, lambda: ratio(*(fresh("shape", shape.__name__, n)[0] for n in sizes)), at_most=12)


@uk.udf(strict=True)
def indexed(text: str) -> int:
    return sum(text[at] == "a" for at in range(len(text)))


@uk.udf(strict=True)
def appended(text: str) -> int:
    made = ""
    for character in text:
        made += character.upper()
    return made.count("A")


@pytest.mark.parametrize(
    ("function", "what"), [(indexed, "`s[i]`"), (appended, "`out += c.upper()`")], ids=["at", "add"]
)
def test_growth_of_a_loop(figure, scaled, function, what):
    size = scaled(100_000)
    tables = [pa.table({"s": ["é" + "a bc defg " * n]}) for n in (size, max(size // 10, 1))]
    plan = uk.compile(tables[0].schema, {"r": function(uk.col("s"))})
    assert plan(tables[0])["r"].to_pylist() == [size]
    label = f"A loop of {what} over {10 * size:,} characters, over that at a tenth of the size"
    figure(label, lambda: ratio(*best(*(partial(plan, x) for x in tables))), at_most=12)


@needs_gandiva
def test_case_against_gandiva(figure, scaled):
    size = scaled(2000)
    label = f"First result of a CASE of {size:,} computed branches, over Gandiva's"
    figure(
        label, lambda: ratio(*fresh("shape", "computed_case", size), *in_gandiva(size)), at_most=1
    )


@needs_gandiva
def test_text_function(figure):
    label = "First result of a text function, its primitives cached, over Gandiva's of `a + b`"
    figure(label, lambda: ratio(*fresh("text_function"), *in_gandiva(0)), at_most=15)


def test_new_literal(figure):
    def measure():
        first, *later = fresh("literal")
        return ratio(min(later), first)

    figure("First result with a new literal, over that with the first literal", measure)


@uk.udf(batch=True)
def negated(numbers: Annotated[pa.Array, int]) -> Annotated[pa.Array, int]:
    return pc.negate(numbers)


def test_buffers(figure):
    """Each call of a batch function is a stage."""
    table = pa.table({"a": [1]})

    def buffers(stages):
        plan = uk.compile(table.schema, {"r": "negated(" * stages + "a" + ")" * stages})
        assert plan(table)["r"].to_pylist() == [(-1) ** stages]
        return len(plan._executable.schedulers[0].program.temporaries)

    def measure():
        long, short = buffers(50), buffers(5)
        return long / short, f"{long} against {short}"

    figure("Buffers between 50 stages, over those between 5", measure, at_most=1)
