"""Queries from the command line, through the engine."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"

UDFS = """
import udfkit as uk

@uk.udf
def cli_share(n: int) -> int:
    return 100 // n
"""


@pytest.fixture(autouse=True)
def files(udfkit):
    Path("t.csv").write_text("n,word,day\n1,a,01/02/2024\n\n0,b,01/02/2024\n4,c,01/02/2024\n")
    Path("mine.py").write_text(UDFS)


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        # The ambiguous dates are never looked at.
        (["--select", "n + 1 AS m", "--select", "word"], "m,word\n2,a\n1,b\n5,c\n"),
        (["-s", "word", "-w", "n > 0", "-w", "n < 4"], "word\na\n"),
        (["-s", "word", "-w", "n > 9"], "word\n"),
        (["-s", "7 AS seven"], "seven\n7\n7\n7\n"),
        (["-w", "n > 1", "--date-order", "dmy"], "n,word,day\n4,c,2024-02-01\n"),
        (
            ["-s", "*", "n + 1 AS n", "-w", "n > 1", "--type", "day=text"],
            "n,word,day\n5,c,01/02/2024\n",
        ),
        (["-s", "* EXCLUDE (DAY, n)"], "word\na\nb\nc\n"),
        (["-s", "* exclude day", "-w", "n > 1"], "n,word\n4,c\n"),
        (["-s", "word", "--limit", "2"], "word\na\nb\n"),
        (["-s", "word", "--limit", "0"], "word\n"),
        (["-s", "word", "-w", "n <> 1", "--limit", "1"], "word\nb\n"),
        # The second row would fail.
        (["--udfs", "mine.py", "-s", "cli_share(n) AS s", "--limit", "1"], "s\n100\n"),
        (["--udfs", "mine.py", "-s", "n", "-w", "cli_share(n) > 0", "--limit", "1"], "n\n1\n"),
        (["--udfs", "mine.py", "-s", "cli_share(n) AS s", "-w", "n > 0"], "s\n100\n25\n"),
    ],
)
def test_queries(udfkit, argv, expected):
    assert udfkit("run", "t.csv", *argv) == (0, expected, "")


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["-s", "wrod"], 'Did you mean "word"'),
        (["-s", "* EXCLUDE (wrod)"], 'no column "wrod" to exclude. Did you mean "word"'),
        (["-s", "* EXCLUDE (n, word, day)"], "leaves no column"),
        (["-s", "* EXCLUDE (n"], 'expected ")"'),
        (["-s", "n.*"], '"n" is int64'),
        (["-s", "n", "-w", "cli_share(n) > 0", "--limit", "2"], "row 2"),
        (["-s", "n +"], "n +"),
        (["-s", "n", "n"], "two outputs are named 'n'"),
        (["-s", "cli_share(n)"], "t.csv, row 2 (line 4): cli_share(n=0) failed: ZeroDivisionError"),
    ],
)
def test_errors_are_short(udfkit, argv, cause):
    status, out, err = udfkit("run", "t.csv", "--udfs", "mine.py", *argv)
    assert (status, out) == (1, "")
    assert cause in err and err.count("\n") <= 4


@pytest.mark.parametrize("name", ["dotted.csv", "dotted.parquet"])
def test_a_name_with_a_dot_needs_no_quotes(udfkit, name):
    Path("dotted.csv").write_text("sepal.length\n5\n")
    udfkit("run", "dotted.csv", "-o", "dotted.parquet")
    assert udfkit("run", name, "-s", "sepal.length + 1 AS n").out == "n\n6\n"


def test_a_struct_s_fields(udfkit):
    rows = [{"id": 1, "user": {"id": 7, "at": {"x.y": 2}}}, {"id": 2, "user": None}]
    pq.write_table(pa.Table.from_pylist(rows), "t.parquet")
    assert udfkit("run", "t.parquet", "-s", "id", "USER.at.*").out == "id,x.y\n1,2\n2,\n"
    assert udfkit("run", "t.parquet", "-s", "user.* EXCLUDE (at)").out == "id\n7\n\n"
    assert "two outputs are named 'id'" in udfkit("run", "t.parquet", "-s", "*", "user.*").err
    assert "two outputs are named 'id'" in udfkit("run", "t.parquet", "-s", "id", "user.*").err


def test_a_limit_spans_files_and_reads_no_more(udfkit):
    pq.write_table(pa.table({"n": [0.5, 1.5]}), "1.parquet")
    pq.write_table(pa.table({"n": [2**60 + 1]}), "2.parquet")  # No float holds it.
    out = udfkit("run", "1.parquet", "1.parquet", "2.parquet", "--limit", "3").out
    assert out == "n\n0.5\n1.5\n0.5\n"


def test_a_failing_row_counts_from_the_start_of_its_file(udfkit):
    pq.write_table(pa.table({"n": [1] * 10}), "1.parquet")
    pq.write_table(pa.table({"n": [1] * 100_000 + [0]}), "2.parquet")
    Path("out.csv").write_text("old")
    query = ["run", "*.parquet", "--udfs", "mine.py", "-s", "cli_share(n) AS s", "-o", "out.csv"]

    status, _, err = udfkit(*query)
    assert status == 1 and "2.parquet, row 100001: " in err
    assert Path("out.csv").read_text() == "old"

    assert udfkit(*query, "--on-error", "null") == (0, "", "udfkit: 1 of 100,011 rows failed.\n")
    assert Path("out.csv").read_text().endswith("100\n\n")


@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_pipe_gets_every_batch_before_a_failure_in_order(udfkit, threads, format):
    numbers = range(200_000, -1, -1)
    pq.write_table(pa.table({"n": numbers}), "n.parquet", row_group_size=20_000)
    query = "--udfs", "mine.py", "-s", "n", "-w", "cli_share(n) >= 0", "--format", format
    status, out, err = udfkit("run", "n.parquet", *query, "--threads", threads)
    assert status == 1 and "row 200001: " in err
    assert [*map(int, re.findall(r"\d+", out))] == [*numbers[:-1]]


@pytest.mark.parametrize(
    ("show", "word"), [("plan", "fold"), ("source", "def "), ("llvm", "define")]
)
def test_explain(udfkit, show, word):
    status, out, _ = udfkit("explain", "t.csv", "-s", "n + 1 AS m", "--show", show)
    assert status == 0 and word in out


def test_the_manual_s_examples():
    """`cat` makes the file that it shows; any other command must print what follows it."""
    sessions = "".join(re.findall(r"```console\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.MULTILINE)
    assert steps
    for command, shown in steps:
        program, *argv = shlex.split(command)
        if program == "cat":
            Path(*argv).write_text(shown)
        else:
            done = subprocess.run([sys.executable, "-m", program, *argv], capture_output=True)
            assert (done.stdout + done.stderr).decode().replace(os.linesep, "\n") == shown


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("kind", "columns", "few"), [("parquet", 1, 10**6), ("arrow", 20, 50_000)])
def test_ten_times_the_rows_take_no_more_memory(kind, columns, few):
    script = (
        "import sys, udfkit.cli; assert not udfkit.cli.main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peaks = []
    for rows in 10 * few, few, 10 * few:  # The first fills the cache of compiled code.
        table = pa.table({f"c{at}": pa.arange(0, rows) for at in range(columns)})
        {"parquet": pq.write_table, "arrow": feather.write_feather}[kind](table, "big")
        argv = ["run", "big", "-s", "*", "c0 + 1 AS c0", "-w", "c0 > 0", "-o", f"out.{kind}"]
        argv += "--threads", "1"  # The allocator keeps some megabytes for each thread that starts.
        peaks.append(int(subprocess.check_output([sys.executable, "-c", script, *argv])))
    assert peaks[2] <= 1.2 * peaks[1]


def test_a_file_s_lambdas_and_plain_functions_are_called_by_name(udfkit, tmp_path):
    lines = (
        "import udfkit as uk",
        "cli_twice = uk.udf(lambda n: 2 * n)",
        "cli_loud = lambda word: word.upper()",
        "def length(word): return -1",
        "def cli_helper(options: object): pass",
    )
    (tmp_path / "plain.py").write_text("\n".join(lines))
    items = "cli_twice(n) AS a", "cli_loud(word) AS b", "length(word) AS c"
    ran = udfkit("run", "t.csv", "--udfs", "plain.py", "-s", *items, "--limit", "1")
    assert ran == (0, "a,b,c\n2,A,1\n", "")


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (
            ["-s", "sum(n) AS total", "--group-by", "n > 0 AS some"],
            "some,total\ntrue,10\nfalse,0\n",
        ),
        (["-s", "count(*) AS rows", "--group-by"], "rows\n6\n"),
        (["-g", "word", "--limit", "2"], "word\na\nb\n"),
        (["-s", "lead(word, 3) OVER () AS later", "--limit", "2"], "later\na\nb\n"),
        (["-s", "unnest(range(1, n)) AS i", "--limit", "2"], "i\n1\n2\n"),
    ],
)
def test_groups_span_files(udfkit, argv, expected):
    Path("u.csv").write_text(Path("t.csv").read_text())
    assert udfkit("run", "t.csv", "u.csv", *argv)[:2] == (0, expected)


def test_a_failing_group_is_found_in_its_file(udfkit):
    Path("u.csv").write_text("n,word,day\n2,a,\n-5,d,\n5,d,\n")
    status, _, err = udfkit(
        "run", "t.csv", "u.csv", "-w", "n <> 0", "-s", "1 // sum(n)", "-g", "word"
    )
    assert status == 1
    assert re.search(r"u\.csv, row 2 .* in the group of word='d' failed", err)


def test_pandas_is_imported_only_for_a_function_that_needs_it(tmp_path):
    pytest.importorskip("pandas")
    (tmp_path / "t.csv").write_text("at\n2024-01-01 00:00:00.000000007\n")
    (tmp_path / "f.py").write_text("def nanos(at) -> int:\n    return at.nanosecond\n")
    script = "import sys, udfkit.cli; udfkit.cli.main(sys.argv[1:]); print('pandas' in sys.modules)"
    for select, printed in ("year(at)", "2024 False"), ("nanos(at)", "7 True"):
        argv = "run", "t.csv", "--udfs", "f.py", "-s", f"{select} AS r"
        shown = subprocess.check_output([sys.executable, "-c", script, *argv], text=True)
        assert shown.split() == ["r", *printed.split()]
