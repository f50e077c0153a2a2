"""Lists that are read in place, and the other annotations that stand for a list."""

from collections.abc import Generator, Iterable, Iterator, Sequence

import pyarrow as pa
import pytest

import udfkit as uk

ROWS = [[3, 1, 2], [], [7], list(range(70, 0, -1)), None, [5, 4]]


def changes(items: list[int]) -> list[int]:
    rest, start = items[1:], items[:2]
    rest.sort()
    start.append(-1)
    items.reverse()
    if items:
        items[0] += 100
    return items + rest + start


def widens(items: list[int]) -> float:
    items.append(0.5)
    return sum(items[1:])


def running(items: Sequence[int]) -> Iterator[int | None]:
    total = 0
    for item in items:
        total += item
        yield total if total % 3 else None


def doubled(items: Iterable[int]) -> Generator[str, None, None]:
    return (str(2 * item) for item in items)


def after_first(items: Iterator[int]) -> Sequence[int]:
    next(items, None)
    return tuple(items)


def outcome(function, row):
    result = None if row is None else function(iter(row) if function is after_first else list(row))
    return list(result) if isinstance(result, Iterable) else result


@pytest.mark.parametrize("type", [pa.list_(pa.int64()), pa.list_view(pa.int32())], ids=str)
def test_each_call_has_a_list_of_its_own(type):
    functions = [changes, widens, running, doubled, after_first]
    table = pa.table({"xs": pa.array([[0], *ROWS], type)})[1:]
    select = {f.__name__: uk.udf(f, strict=True)(uk.col("xs")) for f in functions}
    plan = uk.compile(table.schema, select)
    assert plan(table).to_pydict() == {f.__name__: [outcome(f, r) for r in ROWS] for f in functions}
    assert table["xs"].to_pylist() == ROWS
    assert not plan.replayed


@pytest.mark.parametrize("nullable", [True, False])
def test_a_null_item_is_seen_whatever_the_schema_says(nullable):
    type = pa.list_(pa.field("item", pa.int64(), nullable))
    lists = pa.array([[1, 2], [3, None], [4]]).view(pa.list_(pa.int64()))
    lists = pa.Array.from_buffers(type, 3, lists.buffers()[:2], children=[lists.values])
    select = {"own": uk.udf(widens, strict=True)(uk.col("xs")), "max": "list_max(xs)"}
    table = pa.table({"xs": lists})
    plan = uk.compile(table.schema, select, on_error="null")
    assert plan(table).to_pydict() == {"own": [2.5, None, 0.5], "max": [2, 3, 4]}
    with pytest.raises(uk.EvaluationError, match=r"row 1: widens\(items=\[3, None\]\).*a null"):
        uk.compile(table.schema, select)(table)
