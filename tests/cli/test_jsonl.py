"""JSON Lines reads as Python's json module does, whichever of Arrow and Python takes a block."""

import gzip
import json
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.inputs import Inputs
from udfkit.cli.jsonl import file, shape

JSON = pa.json_()
CLEAN = '{"n": 1, "s": {"tags": ["é"]}}\n{"n": null, "s": {"tags": []}}\n'

# The values of a key, line by line, and its type.
TYPES = [
    ([1, None, 2**63 - 1], pa.int64()),
    ([1, 2.5], pa.float64()),
    ([2.5, 1e300, float("inf")], pa.float64()),
    ([1, 2**64], pa.decimal128(38, 0)),
    (["2024-01-02", "2024-01-02T03:04:05+01:00"], pa.string()),
    ([None, None], pa.null()),
    ([[], [None], [1]], pa.list_(pa.int64())),
    ([{"a": 1}, {"a": "x"}], pa.struct({"a": JSON})),
    ([[1], [None, "x"]], pa.list_(JSON)),
    ([1, "1", True, None, [1], {"a": 1}], JSON),
    ([2.5, 2**53 + 1], JSON),
    ([1, 2**53 + 1, 2.5], JSON),
    ([2**64, "12"], JSON),
    ([10**40], JSON),
    (["a", "\ud83d"], JSON),
    ([{}, {}], JSON),
    ([dict.fromkeys(map(str, range(shape.MOST_KEYS + 1)), 1)], JSON),
]


@pytest.fixture(params=[1, 1 << 20], ids=["a line a block", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(file, "BLOCK_BYTES", request.param)


def save(rows, name="in.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def parsed(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(without_nulls, value))
    return (value, isinstance(value, bool))


@pytest.mark.parametrize(("values", "type"), TYPES)
def test_the_type_holds_every_value(udfkit, read, blocks, values, type):
    rows = [{"v": value} for value in values]
    table, said = read(save(rows))
    assert table["v"].type == type
    assert ("kept as JSON" in said) == ("json" in str(type))
    assert parsed(udfkit("run", "in.jsonl", "--format", "jsonl").out) == rows


def test_random_lines_lose_nothing_through_parquet(udfkit, blocks):
    rng = random.Random(1)

    def value(kind, depth):
        kind = kind if rng.random() < 0.97 else rng.randrange(6)
        if rng.random() < 0.2 or depth > 3:
            return None
        if kind == 4:
            return [value(depth, depth + 1) for _ in range(rng.randrange(3))]
        if kind == 5:
            return {f"k{at}": value(at, depth + 1) for at in rng.sample(range(6), 3)}
        return rng.choice([[0, -7, 2**60 + 1], [0.1, 3], ["", 'é"\n'], [True, False]][kind])

    for _ in range(15):
        rows = [value(5, 0) for _ in range(12)]
        rows = [{"id": 0} | row for row in rows if isinstance(row, dict)]
        names = save(rows[:5], "1.jsonl"), save(rows[5:], "2.jsonl")
        assert udfkit("run", *names, "-o", "t.parquet", "--traceback").status == 0
        out = udfkit("run", "t.parquet", "--format", "jsonl").out
        assert without_nulls(parsed(out)) == without_nulls(rows)


def test_a_late_key_is_a_column(read, blocks):
    table, said = read(save([{"a": 1}, {"a": 2}, {"b": {"x": 1}}, {"b": {"y": 2**70}}]))
    structs = [None, None, {"x": 1, "y": None}, {"x": None, "y": Decimal(2**70)}]
    assert (table.to_pydict(), said) == ({"a": [1, 2, None, None], "b": structs}, "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.ndjson", CLEAN.strip().encode()),
        ("in.json", CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("in.JSONL", CLEAN.replace("\n", "\n  ").encode()),
        ("in.log.gz", gzip.compress(CLEAN.encode())),
    ],
    ids=["no last line end", "from Windows", "indented", "compressed"],
)
def test_names_and_spellings(udfkit, blocks, name, content):
    Path(name).write_bytes(content)
    assert udfkit("run", name, "-o", "t.ndjson.zst") == (0, "", "")
    assert udfkit("run", "t.ndjson.zst", "--format", "jsonl").out == CLEAN


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"a": 1', "Expecting ',' delimiter at character 8"),
        (b'{"a": 1}{"a": 2}', "Extra data"),
        (b'{"a":\n1}', "Expecting value"),
        (b"null", "not an object"),
        (b'{"a": "\xff"}', "not utf-8"),
        (b'{"\\ud800": 1}', "not valid Unicode"),
        pytest.param(b'{"a": ' + b"[" * 100_000, "deeply nested", id="deep"),
    ],
)
def test_a_bad_line_is_an_error_with_its_number(udfkit, blocks, line, cause):
    Path("in.jsonl").write_bytes(b'{"a": 1}\n\n' + line + b'\n{"a": 1}\n')
    status, out, err = udfkit("run", "in.jsonl")
    assert (status, out) == (1, "")
    assert "in.jsonl, line 3: " in err and cause in err


@pytest.mark.parametrize(
    ("line", "remark"),
    [('{"a": 1, "a": 2}', "repeats a key"), ('{"a": 12345678901234567.89}', "nearest float")],
)
def test_a_loss_is_noted(read, blocks, line, remark):
    Path("in.jsonl").write_text(f'{{"a": 0.5}}\n{line}\n{line}\n')
    said = read("in.jsonl")[1]
    assert "line 2" in said and said.count(remark) == 1


def test_a_query_names_the_line_of_a_failing_row(udfkit, blocks):
    Path("in.jsonl").write_text('{"s": "1", "t": 1}\n\n{"s": "x", "t": "y"}\n')
    assert udfkit("run", "in.jsonl", "-s", "7 AS n") == (0, "n\n7\n7\n", "")
    assert "row 2 (line 3)" in udfkit("run", "in.jsonl", "-s", "s::INT").err


def test_regular_lines_go_through_arrow_a_few_at_a_time(udfkit, tmp_path, monkeypatch):
    Path("in.jsonl").write_text(f'{{"n": 1, "s": "{"x" * 200}"}}\n' * 100_000)
    slow, with_python = [], file.JsonLinesFile._with_python
    monkeypatch.setattr(
        file.JsonLinesFile,
        "_with_python",
        lambda self, block: slow.append(block.first_line) or with_python(self, block),
    )
    inputs = Inputs(["in.jsonl"], CsvOptions(), tmp_path)
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in inputs.read(inputs.survey(["n", "s"]))]
    assert slow == [1] and len(held) > 5 and max(held) < 8_000_000
