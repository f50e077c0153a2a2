"""Only the very code that CPython runs is compiled, wherever it was written."""

import ast
import importlib.util
import linecache
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import udfkit
from udfkit.lower import Refusal
from udfkit.lower.source import definition

EDITS = [
    ("return timedelta(hours=n)", "hours", "minutes"),
    ("return n + 1", "1", "2"),
    ("return n + 1", "1", "1.0"),
    ("return n * 0.0", "0.0", "-0.0"),
    ("return n in {1, 2}", "2", "3"),
    ("return f'{n!r}'", "!r", "!s"),
    ("return [n, n]", "[n, n]", "(n, n)"),
    ("return g(n, g(n), n)", "g(n), n", "g(n, n)"),
    ("return lambda: n < 1", "<", "<="),
    ("for i in n:\n  if i:\n   g()\n  h()", "\n  h", "\n   h"),
    ("try:\n  g()\n  h()\n except E: pass", "try:\n  g()\n", "g()\n try:\n"),
    ("assert n > 0", ">", "<"),
]


def imported(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def source_of(function):
    return ast.unparse(definition(function))


@pytest.mark.parametrize(("body", "old", "new"), EDITS)
def test_an_edit_after_import_is_refused(body, old, new, tmp_path):
    module = imported(path := tmp_path / "edited.py", f"def f(n):\n {body}\n")
    path.write_text(f"def f(n):\n {body.replace(old, new)}\n")
    with pytest.raises(Refusal, match="has changed since it was loaded"):
        definition(module.f)


def test_an_edit_elsewhere_in_the_file_does_no_harm(tmp_path):
    module = imported(path := tmp_path / "moved.py", "f = lambda n: n + 1\n")
    path.write_text("g = lambda n: n + 2\nf = lambda n: n + 1  # One more.\n")
    assert source_of(module.f) == "lambda n: n + 1"


def test_each_lambda_on_a_line():
    # fmt: off
    a, b, c = lambda n: 1, lambda n: 2, lambda n: lambda n: n.real
    d, e = (lambda n: None), (lambda m:
                              None)
    # fmt: on
    assert list(map(source_of, (a, b, c, c(0), d, e))) == [
        *("lambda n: 1", "lambda n: 2", "lambda n: lambda n: n.real", "lambda n: n.real"),
        *("lambda n: None", "lambda m: None"),
    ]


def test_what_surrounds_a_function_is_allowed_for():
    class Account:
        def rate(self, n):
            assert n > self.__floor, "rewritten by pytest"
            return super().rate(os.path.join(n)), [lambda: self.__rate for _ in n], 1e999 * 0

    def recursive(n):
        return recursive(n)

    assert definition(Account.rate).name == "rate"
    assert definition(recursive).name == "recursive"


def test_a_notebook_s_cell_is_compiled_a_statement_at_a_time(monkeypatch):
    cell = "import math\nf = max([\n    lambda n: math.floor(\n        n),\n])\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (1, None, cell.splitlines(True), "<cell>"))
    for statement in ast.parse(cell).body:
        exec(compile(ast.Interactive([statement]), "<cell>", "single"), scope := {})
    assert source_of(scope["f"]) == "lambda n: math.floor(n)"


def run(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_command_with_no_columns_in_its_code():
    command = (
        "from udfkit.lower.source import definition; a, b = lambda: 1, lambda: 2\n"
        "print(definition(a).body.value, definition(b).body.value)"
    )
    assert run("-X", "no_debug_ranges", "-Bc", command, "-c", "other") == "1 2"


def copy_tree(source, target, **options):
    """Wine lacks the call that `shutil.copy2` makes."""
    return shutil.copytree(source, target, copy_function=shutil.copyfile, **options)


@pytest.fixture
def copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return copy_tree(Path(udfkit.__file__).parent, tmp_path / "udfkit", ignore=ignored)


def test_udfkit_s_folder_is_swapped_for_an_older_one(copy):
    script = """if 1:
        import os, time
        from udfkit.jit import installation
        from udfkit.lower import source
        installation._LOADED = time.time() + 60  # As if both had been installed long before.
        print(installation.is_replaced(source.__file__))
        os.rename("udfkit", "withdrawn"), os.rename("older", "udfkit")
        print(installation.is_replaced(source.__file__))
    """
    copy_tree(copy, copy.with_name("older"))
    assert run("-c", script, cwd=copy.parent).split() == ["False", "True"]


def test_udfkit_is_upgraded_under_a_running_process(copy):
    script = """if 1:
        import ast, pathlib
        from udfkit.lower import Refusal, source
        from udfkit.stdlib.times import calendars
        path = pathlib.Path(calendars.__file__).resolve()
        assert path.is_relative_to(pathlib.Path.cwd())
        path.write_text("\\n" * 7 + path.read_text().replace("y1 - 1", "y1"))
        print(source.definition(calendars.isleap).name)
        try:
            source.definition(calendars.leapdays)
        except Refusal as refusal:
            print(refusal.reason)
    """
    assert run("-c", script, cwd=copy.parent).splitlines() == [
        "isleap",
        "the source of leapdays() has changed since it was loaded",
    ]


def test_udfkit_is_imported_from_a_zip(copy):
    archive = shutil.make_archive(str(copy.parent / "packed"), "zip", copy.parent, "udfkit")
    script = f"""if 1:
        import sys; sys.path.insert(0, {archive!r})
        import pyarrow as pa, udfkit as uk
        @uk.udf(strict=True)
        def size(text: str) -> int:
            return len(text) + 1
        print(".zip" in uk.__file__, size(pa.array(["ab"]))[0])
    """
    assert run("-c", script) == "True 3"


def test_a_python_newer_than_any_tested_compiles_only_built_ins_unless_told(monkeypatch):
    def tripled(n: int) -> int:
        return 3 * n

    def plan(**options):
        r = udfkit.udf(tripled, **options)(udfkit.col("n"))
        return udfkit.compile(table.schema, {"r": r, "s": "upper(CAST(n AS VARCHAR) || 'a')"})

    table = pa.table({"n": [2]})
    monkeypatch.setattr("udfkit.lower.source.NEWEST_PYTHON", (3, 10))
    with pytest.warns(udfkit.FallbackWarning, match="knows Python only up to 3.10"):
        assert (cautious := plan())(table).to_pylist() == [{"r": 6, "s": "2A"}]
    assert cautious.replayed == {"tripled": 1}
    monkeypatch.setenv("UDFKIT_UNTESTED_PYTHON", "1")
    assert plan(strict=True)(table)["r"].to_pylist() == [6]
