"""Measurements that need a process of their own: `python fresh.py MEASUREMENT [ARGUMENTS]`."""

import re
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from timing import seconds


def first_result(columns, select, expected):
    import udfkit as uk

    table, results = pa.table(columns), []
    took = seconds(lambda: results.append(uk.compile(table.schema, select)(table)))
    assert results[0][0].to_pylist() == [expected]
    return took


def shape(name, size):
    import shapes

    make = getattr(shapes, name)
    first_result(*make(shapes.SHAPES[make][1]))
    print(first_result(*make(int(size))))


def text_function():
    """The second function uses the primitives of the first."""
    import udfkit as uk

    @uk.udf(strict=True)
    def scheme(url: str) -> str:
        head, found, _ = url.lower().partition(":")
        return head.strip() if found else ""

    @uk.udf(strict=True)
    def host(email: str) -> str | None:
        _, found, tail = email.strip().partition("@")
        return tail.lower() if found else None

    first_result({"x": ["HTTP://a"]}, {"r": scheme(uk.col("x"))}, "http")
    print(first_result({"x": [" a@B.org"]}, {"r": host(uk.col("x"))}, "b.org"))


def literal():
    first_result({"a": [1]}, {"r": "a - 1"}, 0)
    print(*(first_result({"a": [1]}, {"r": f"a * {n} + 1"}, n + 1) for n in (3, 5, 7, 9)))


def in_gandiva(branches):
    """`a + b`, or the computed CASE of that many branches."""
    from engines import gandiva_projector

    sys.setrecursionlimit(20_000)
    batch, tree = pa.record_batch({"a": [1], "b": [5]}), "b"
    for n in reversed(range(int(branches))):
        tree = ("if", ("less_than", "a", 7 * n + 1), ("add", "b", n), tree)
    tree = ("add", "a", "b") if tree == "b" else tree
    gandiva_projector(batch.schema, ("subtract", "a", "b"))
    results = []
    print(seconds(lambda: results.extend(gandiva_projector(batch.schema, tree).evaluate(batch))))
    assert results[0].to_pylist() == [6]


def memory(rows):
    """How far the peak of resident memory rises during one call, and the output's size."""
    import udfkit as uk

    def resident(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    table = pa.table(dict(zip("ab", np.random.default_rng(0).random((2, int(rows))))))
    plan = uk.compile(table.schema, {"r": "sqrt(a * a + b * b) + abs(a - b)"})
    plan(table.slice(0, 10), threads=1)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident("VmRSS")
    result = plan(table, threads=1)
    print(resident("VmHWM") - before, result.nbytes)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
