"""Functions of arrays, against NumPy called for each row."""

import numpy as np
import pyarrow as pa
import pytest
from timing import best, duration

import udfkit as uk

WIDTH = 384


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    return np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))


@pytest.mark.parametrize("other", ["another column", "one query"])
def test_cosine(figure, scaled, other):
    """NumPy is given ready-made views of the rows."""
    rows = scaled(100_000)
    a, b = np.random.default_rng(0).standard_normal((2, rows, WIDTH), np.float32)
    table = pa.table([pa.FixedSizeListArray.from_arrays(x.ravel(), WIDTH) for x in (a, b)], [*"ab"])
    is_query = other == "one query"
    call = uk.udf(cosine, strict=True)(uk.col("a"), b[0] if is_query else uk.col("b"))
    plan, views = (
        uk.compile(table.schema, {"r": call}),
        (list(a), [b[0]] * rows if is_query else list(b)),
    )

    def by_numpy():
        return list(map(cosine, *views))

    assert plan(table)["r"].to_pylist() == by_numpy()
    assert not plan.replayed

    def measure():
        theirs, ours = best(by_numpy, lambda: plan(table, threads=1), rounds=3)
        return theirs / ours, f"{duration(theirs / rows)} against {duration(ours / rows)}"

    label = f"NumPy's time for the cosine of {WIDTH} float32s with {other}, over udfkit's"
    figure(label, measure, at_least=10)
