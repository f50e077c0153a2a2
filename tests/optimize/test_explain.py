"""What a plan says of itself, and of one row."""

import pprint
import re

import pyarrow as pa
import pytest
from support import udfs  # noqa: F401  (It defines functions.)

import udfkit as uk

TABLE = pa.table({"unused": [0.5] * 4, "a": [2**62, 8, None, 1], "b": [1, 0, 2, 9]})
SELECT = {"o": "if(b > 1, halvings(a), a // b)"}


@uk.udf
def dumped(n: int) -> str:
    return pprint.pformat(n)


@uk.udf(strict=True)
def there_and_back(n: int) -> int:
    return n * 4 // 4


def test_explain():
    select = {"o": "there_and_back(a) + (1 + 2)", "q": "dumped(there_and_back(a))"}
    with pytest.warns(uk.FallbackWarning):
        plan = uk.compile(TABLE.schema, select, disable=["prune"])
    plan(TABLE)
    text = re.sub(r"[\d,]+ µs", "_ µs", plan.explain())
    for part in [
        "Columns\n  a: int64\n\n",
        "Expressions\n  o: int64 = there_and_back(a) + CAST(1 + 2 AS int64)\n",
        "  fold: 2 actions, _ µs\n    o: int64 = there_and_back(a) + 3\n  prune: disabled\n",
        "  share: 1 action, _ µs\n    $1: int64 = there_and_back(a)\n    o: int64 = $1 + 3\n",
        "  hoist: 0 actions, _ µs\n  recycle: 0 actions, _ µs\n  lifespans: 0 actions, _ µs\n",
        "there_and_back(int64) -> int64: native, speculable, can fail, ",
        "dumped(int64) -> string: in CPython, volatile, 3 calls so far; not compiled: ",
        "  2: outputs, row by row",
    ]:
        assert part in text
    assert re.search(r"there_and_back.* [12] calls? replayed", text)
    assert re.search(r"not compiled: .*pformat", text)


TRACES = {
    1: """row 1
where
  b < 9 -> TRUE
    b -> 0
o: int64
  CASE WHEN b > 1 THEN halvings(a) ELSE a // b END -> failed
    b > 1 -> FALSE
      b -> 0
    halvings(a) -> not reached
    a // b -> failed: ZeroDivisionError: ...
      a -> 8
      b -> 0""",
    2: """row 2
where
  b < 9 -> TRUE
    b -> 2
o: int64
  CASE WHEN b > 1 THEN halvings(a) ELSE a // b END -> NULL
    b > 1 -> TRUE
      b -> 2
    halvings(a) -> NULL
      a -> NULL
    a // b -> not reached""",
    3: """row 3
where
  b < 9 -> FALSE
    b -> 9
o: int64
  CASE WHEN b > 1 THEN halvings(a) ELSE a // b END -> not reached""",
}


@pytest.fixture(scope="module")
def plan():
    return uk.compile(TABLE.schema, SELECT, "b < 9")


@pytest.mark.parametrize("row", TRACES)
def test_trace(plan, row):
    for data in TABLE.to_batches()[0], pa.concat_tables([TABLE[:1], TABLE[1:]]).select(["b", "a"]):
        assert re.sub("(?<=Error: ).*", "...", plan.trace(data, row)) == TRACES[row]


@pytest.mark.parametrize("row", [-1, 4, "0", True])
def test_trace_of_no_such_row(plan, row):
    with pytest.raises(uk.InputError, match="there is no row"):
        plan.trace(TABLE, row)


def test_repr(plan):
    assert repr(plan).splitlines() == [
        "<udfkit.Plan",
        "  where b < 9",
        "  o: int64 = CASE WHEN b > 1 THEN halvings(a) ELSE a // b END>",
    ]
