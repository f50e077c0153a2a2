"""Formats, folders and globs in; files, pipes and terminals out."""

import os
import signal
import subprocess
import sys
import threading
import time
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from udfkit.cli import overlap
from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.csv.rows import Rows
from udfkit.cli.inputs import Inputs
from udfkit.cli.outputs import open_output

COMMAND = [sys.executable, "-m", "udfkit", "run"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")

TABLE = pa.table(
    {
        "n": [1, None],
        "text": ['a,"b"\n', ""],
        "money": [Decimal("1.50"), None],
        "at": [datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 2, 3, 4, 5, 60)],
        "list": [[1, None], None],
        "struct": [{"day": date(2024, 1, 2)}, None],
        "bytes": [b"a\xff", None],
        "span": [timedelta(seconds=90), None],
    }
)


def parquet(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name)
    return name


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows", "t.FEATHER"])
@pytest.mark.parametrize("rows", [0, 2])
def test_round_trip(udfkit, read, name, rows):
    pq.write_table(TABLE[:rows], "in.parquet")
    assert udfkit("run", "in.parquet", "-o", name) == (0, "", "")
    os.rename(name, "no-suffix")
    assert read("no-suffix")[0].equals(TABLE[:rows])


def test_csv_into_a_pipe(udfkit):
    pq.write_table(TABLE, "in.parquet")
    assert udfkit("run", "in.parquet").out == (
        "n,text,money,at,list,struct,bytes,span\n"
        '1,"a,""b""\n",1.50,2024-01-02 03:04:00,"[1, null]","{""day"": ""2024-01-02""}",'
        "a\\xFF,0:01:30\n"
        ',"",,2024-01-02 03:04:05.000060,,,,\n'
    )


@pytest.mark.parametrize("name", ["t.tsv", "t.csv.gz", "t.csv.zst"])
def test_text_round_trip(udfkit, read, name):
    udfkit("run", parquet("in.parquet", a=[1, 2], b=["x\ty", "z,"]), "-o", name)
    assert read(name)[0].to_pydict() == {"a": [1, 2], "b": ["x\ty", "z,"]}


def test_an_arrow_file_takes_changing_dictionaries(udfkit, read):
    for word in "xy":
        words = pa.array([word]).dictionary_encode()
        parquet(f"in/{word}.parquet", a=words, b=pa.ListArray.from_arrays([0, 1], words))
    assert udfkit("run", "in", "-o", "t.arrow").status == 0
    assert read("t.arrow")[0].to_pydict() == {"a": ["x", "y"], "b": [["x"], ["y"]]}


def test_folders_and_globs(udfkit):
    for number in 10, 2:
        parquet(f"in [1]/year={number}/part.parquet", a=[number])
    for clutter in "_SUCCESS", ".part.parquet", "README.md":
        Path("in [1]", clutter).touch()
    for pattern in "in [1]", "**/part.parquet", "in*/year=*":
        assert udfkit("run", pattern).out == "a,year\n2,2\n10,10\n"
    udfkit("run", "in [1]", "-o", "in [1]/all.csv")
    assert Path("in [1]/all.csv").read_text() == "a,year\n2,2\n10,10\n"


@pytest.mark.parametrize("pattern", ["d", "d/*.csv"])
def test_an_output_never_replaces_a_file_of_a_folder(udfkit, pattern):
    Path("d").mkdir()
    Path("d/jan.csv").write_text("a\n1\n")
    Path("d/feb.csv").write_text("a\n2\n")
    status, _, err = udfkit("run", pattern, "-o", "d/../d/jan.csv")
    assert status == 1 and "would be overwritten" in err
    assert Path("d/jan.csv").read_text() == "a\n1\n"
    assert udfkit("run", "d/jan.csv", "d/feb.csv", "-o", "d/jan.csv").status == 0
    assert Path("d/jan.csv").read_text() == "a\n1\n2\n"


def test_a_stream_in_the_older_framing(read):
    options = pa.ipc.IpcWriteOptions(use_legacy_format=True)
    with pa.ipc.new_stream("old", TABLE.schema, options=options) as writer:
        writer.write_table(TABLE)
    assert read("old")[0].equals(TABLE)


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows"])
def test_columns_that_share_a_name(udfkit, name):
    pq.write_table(pa.table([[1, 2], ["x", "y"], [3, 4]], names=["n", "n", "k"]), "in.parquet")
    assert udfkit("run", "in.parquet", "-o", name) == (0, "", "")
    assert udfkit("run", name).out == "n,n,k\n1,x,3\n2,y,4\n"
    assert udfkit("run", name, "-w", "k = 4").out == "n,n,k\n2,y,4\n"
    assert udfkit("run", name, "-s", "n_1").out == "n_1\nx\ny\n"
    assert udfkit("run", name, "--format", "jsonl").out.startswith('{"n": 1, "n_1": "x", "k": 3}')


def test_text_that_a_spreadsheet_would_run(udfkit):
    cells = ["=1+1", " @x", "+49", "-a,b", "-5", "-", "a=b", None]
    parquet("in.parquet", **{"=n": [-1e-9] * 8, "text": pa.array(cells).dictionary_encode()})
    _, out, err = udfkit("run", "in.parquet", "-s", "text")
    assert out.startswith("text\n=1+1\n")
    assert err.count("--for-spreadsheet") == 1 and "'=1+1'" in err
    kept = ["'=1+1", "' @x", "'+49", '"\'-a,b"', "-5", "-", "a=b", ""]
    expected = "'=n,text\n" + "".join(f"-1e-9,{cell}\n" for cell in kept)
    assert udfkit("run", "in.parquet", "--for-spreadsheet") == (0, expected, "")
    assert udfkit("run", "in.parquet", "-o", "t.parquet") == (0, "", "")


def test_schemas_that_differ(read):
    parquet("1.parquet", a=pa.array([1], pa.int8()), b=pa.array(["x"]).dictionary_encode())
    parquet("2.parquet", B=["y"], a=[2.5], c=[True])
    Path("3.csv").write_text("b,a\n1.50,3\n")
    table, said = read("1.parquet", "2.parquet", "3.csv")
    assert table.to_pydict() == {"a": [1, 2.5, 3], "b": ["x", "y", "1.50"], "c": [None, True, None]}
    assert "column 'c' is not in 1.parquet and 1 more" in said


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows", "t.csv"])
@pytest.mark.parametrize("wanted", [[], ["b"], ["a", "c"]])
def test_only_wanted_columns_are_read(udfkit, tmp_path, name, wanted):
    udfkit("run", parquet("in.parquet", a=[1, 2], b=[3, 4], c=[5, 6]), "-o", name)
    inputs = Inputs([name], CsvOptions(), tmp_path)
    schema = inputs.survey(wanted)
    [piece] = inputs.read(schema)
    assert (piece.batch.column_names, len(piece.batch)) == (wanted, 2)
    assert not wanted or next(piece.source.batches(schema)).column_names == wanted


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("nothing.csv", "nothing.csv matches no file"),
        ("empty", "holds no Parquet, Arrow, CSV or JSON Lines file"),
        ("cut.parquet", "cannot read cut.parquet"),
        ("text.parquet", "text.parquet is damaged"),
        ("1.parquet 2.parquet", "'a' is int64 in 1.parquet, but string in 2.parquet"),
        ("1.parquet -o out.xlsx", "--format"),
        ("1.parquet -o out.jsonl --for-spreadsheet", "is for CSV and TSV"),
        ("1.parquet -o no/out.csv", "there is no folder no"),
        ("1.parquet -o empty", "is a folder"),
        ("1.parquet --udfs none.py", "no such file"),
        ("1.parquet --udfs raises.py", "raises.py, line 2: ZeroDivisionError"),
        ("1.parquet --udfs syntax.py", "syntax.py, line 1: SyntaxError"),
    ],
)
def test_errors_are_short(udfkit, argv, cause):
    parquet("1.parquet", a=[1])
    parquet("2.parquet", a=["x"])
    Path("empty").mkdir()
    Path("cut.parquet").write_bytes(Path("1.parquet").read_bytes()[:-20])
    Path("text.parquet").write_text("a\n1\n")
    Path("raises.py").write_text("x = 0\n1 / x\n")
    Path("syntax.py").write_text("def\n")
    status, out, err = udfkit("run", *argv.split())
    assert (status, out) == (1, "")
    assert cause in err and err.count("\n") <= 2


def test_an_output_survives_a_failure_midway(udfkit):
    parquet("1.parquet", a=[0.5])
    parquet("2.parquet", a=[2**60 + 1])
    Path("out.csv").write_text("old")
    status, _, err = udfkit("run", "1.parquet", "2.parquet", "-o", "out.csv")
    assert status == 1 and "2.parquet" in err
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["1.parquet", "2.parquet", "out.csv"]


@posix
def test_an_output_keeps_its_mode_and_its_links(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with open_output(link) as file:
        file.write(b"new")
    assert link.is_symlink() and target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_output_survives_a_signal(udfkit, stop):
    parquet("in.parquet", a=range(100_000))
    Path("out.parquet").write_text("old")
    with subprocess.Popen(
        [*COMMAND, *["in.parquet"] * 2000, "-o", "out.parquet"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".*.part")):
            time.sleep(0.01)
        process.send_signal(stop)
        assert (process.wait(), process.stderr.read()) == (130, b"udfkit: interrupted\n")
    assert Path("out.parquet").read_text() == "old"
    assert sorted(os.listdir()) == ["in.parquet", "out.parquet"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_codec_does_not_hide_why_a_write_failed(udfkit):
    Path("out.csv.bz2").symlink_to("/dev/full")
    status, _, err = udfkit("run", parquet("in.parquet", a=range(400_000)), "-o", "out.csv.bz2")
    assert status == 1 and "No space left" in err


def test_a_helper_stops_reading_when_the_run_does(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n" + "1,x\n" * 10)
    records = Rows(path, path.name, CsvOptions())._records()
    has_begun, seen = threading.Event(), []

    def slow_blocks():
        yield "first"
        for record in records:
            seen.append(record)
            has_begun.set()
            overlap._is_over.wait(60)

    with overlap.allowed(2):
        assert next(overlap.ahead(slow_blocks())) == "first" and has_begun.wait(60)
    assert len(seen) == 1


@pytest.mark.parametrize("flags", [("--limit", "5"), ("-s", "*", "1 // (a - 7)")])
def test_rows_that_are_read_ahead_in_vain_get_no_note(udfkit, flags):
    Path("t.csv").write_text("a,b\n1,1\n7,1\n" + "1,1\n" * 350_000 + "1,NA\n")
    assert "'NA' is read as null" in udfkit("run", "t.csv", "-o", "all.parquet").err
    assert "NA" not in udfkit("run", "t.csv", "--threads", "2", *flags).err


def test_from_a_pipe_into_one_that_closes():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-"], **pipes) as process:
        process.stdin.write(b"a;b\n" + b"1;2,5\n" * 100_000)
        process.stdin.close()
        assert process.stdout.read(10) == b"a,b\n1,2.5\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


def on_a_terminal(*argv):
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, *argv], stdout=terminal, stderr=terminal, check=True)
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    return shown


@posix
def test_a_terminal_gets_a_table_or_progress(udfkit):
    parquet("in.parquet", n=range(50), text=["東京", "\x1b[2J"] * 25)
    lines = on_a_terminal("in.parquet").splitlines()
    assert lines[:5] == [
        "    n  text",
        "int64  string",
        "─────  ───────",
        "    0  東京",
        "    1  \\x1b[2J",
    ]
    assert lines[43:] == ["The first 40 rows. Use -o or a pipe for all."]
    assert "50 rows of 50" in on_a_terminal("in.parquet", "-o", "out.csv")


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_reading_holds_a_small_part_of_the_file(udfkit, tmp_path, suffix):
    udfkit("run", parquet("in.parquet", a=pa.arange(0, 4_000_000)), "-o", f"t.{suffix}")
    inputs = Inputs([f"t.{suffix}"], CsvOptions(), tmp_path)
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in inputs.read(inputs.survey(["a"]))]
    assert len(held) > 10 and max(held) < 8_000_000
