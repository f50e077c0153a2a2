"""The cache on disk never serves stale or damaged code, and its troubles cost only time."""

import os
import shutil
import signal

import pytest

from udfkit.jit import cache

PROGRAM = """
    import sys
    import pyarrow as pa
    import udfkit as uk
    from udfkit.jit import llvm

    compiled, compile = [], llvm.object_code
    llvm.object_code = lambda module: compiled.append(module) or compile(module)
    RATE = 3

    def helper(n):
        return n + 1

    @uk.udf(strict=True)
    def scaled(n: int) -> int:
        return helper(n) * RATE

    print(uk.evaluate("scaled(n)", pa.table({"n": [4]}))[0], bool(compiled))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("UDFKIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_two_processes_fill_it_and_later_ones_never_run_stale_code(scripts, folder):
    both = [scripts.start(PROGRAM), scripts.start(PROGRAM)]
    assert [scripts.finish(process).split()[0] for process in both] == ["15", "15"]
    assert scripts.run(PROGRAM) == "15 False"
    edits = [("* RATE", "- RATE", 2), ("n + 1", "n + 2", 18), ("RATE = 3", "RATE = 4", 20)]
    for old, new, result in edits:  # The loop keeps its shape, so Numba is not needed again.
        edited = PROGRAM.replace(old, new), "print('numba' in sys.modules)"
        assert scripts.run(*edited).split() == [str(result), "True", "False"]
    upgraded = "import llvmlite; llvmlite.__version__ += '.1'"
    assert scripts.run(upgraded, PROGRAM) == "15 True"


BUILT_INS = """
    import sys
    import pyarrow as pa
    import udfkit as uk

    table = pa.table({"n": [7, 9], "s": ["a b", "Ü"], "z": ["Asia/Tokyo", "UTC"]})
    def show(*expressions):
        for text in expressions:
            plan = uk.compile(table, {"r": text}, where="n > 0")
            symbols = [unit.symbol for unit in plan._units]
            print(plan(table)["r"].to_pylist(), plan.replayed, symbols)

    show("n * 2 + length(s)", "lower(s) || n", "string_split(s, ' ')", "n::DECIMAL(9, 2) * 1.5")
    print("udfkit.stdlib.text.cases" in sys.modules)
    show("hour(timezone(z, TIMESTAMP '2020-01-01'))", "exp(n)")  # These name things of a process.
"""


def test_a_later_process_makes_the_same_code_of_built_ins_without_lowering_them(scripts, folder):
    first, second = (scripts.run(BUILT_INS).splitlines() for _ in range(2))
    assert (first.pop(4), second.pop(4)) == ("True", "False")
    assert first == second
    assert first[1].startswith("['a b7', 'ü9'] {}")
    edited = "from udfkit.jit import installation; installation.source_stamp = str"
    assert scripts.run(edited, BUILT_INS).splitlines()[4] == "True"


def test_a_later_process_lowers_a_user_s_function_but_not_the_library_under_it(scripts, folder):
    script = """
        import pyarrow as pa
        import udfkit as uk
        from udfkit.lower import Session, instance_cache

        instance_cache._SLOW_SECONDS = 0
        lowered, lower = [], Session._new_instance
        Session._new_instance = lambda *args: lowered.append(args[1].name) or lower(*args)

        @uk.udf(strict=True)
        def host(email: str) -> str:
            return email.partition("@")[2].lower()

        plan = uk.compile(table := pa.table({"s": ["a.b@ÄB.org"]}), {"r": "host(s)"})
        print(ascii(plan(table)["r"].to_pylist()), [unit.symbol for unit in plan._units])
        print("host" in lowered, "convert_each" in lowered)
    """
    first, second = (scripts.run(script).splitlines() for _ in range(2))
    assert first[0] == second[0] and first[0].startswith(ascii(["äb.org"]))
    assert (first[1], second[1]) == ("True True", "True False")
    assert scripts.run(script.replace('"@"', '"."')).startswith(ascii(["b@äb.org"]))


def test_the_first_compile_makes_each_routine_once_with_no_cache(scripts, folder):
    folder.write_text("A file is in the folder's way.")
    count = """
        import collections, threading
        from udfkit.jit import llvm

        made, emit = collections.Counter(), llvm.object_code
        def counted(module):
            made.update(f.name for f in module.functions if not f.is_declaration)
            made["aside"] |= threading.current_thread() is not threading.main_thread()
            return emit(module)
        llvm.object_code = counted
    """
    two_threads = """
        import pyarrow as pa
        import udfkit as uk
        from udfkit.jit import loops
        from udfkit.runtime import payoff

        payoff.is_eager, payoff.Account.pays = lambda: False, lambda *_: True
        both, prepare = threading.Barrier(2, timeout=60), loops.prepare
        loops.prepare = lambda *args: (prepare(*args), both.wait())
        print(uk.apply(pa.arange(0, 10**6), lambda n: n * 3, threads=2)[5])
        print(made["aside"], max(made.values()))
    """
    assert scripts.run(count, two_threads).splitlines() == ["15", "1 1"]


def test_a_writer_that_is_killed_harms_no_later_run(scripts, folder):
    dying = """
        import os, pathlib, signal

        def replace(partial, path):
            os.truncate(partial, partial.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

        pathlib.Path.replace = replace
    """
    scripts.run(dying, PROGRAM, code=-signal.SIGKILL)
    assert [path.suffix for path in folder.iterdir()] == [".partial"]
    assert scripts.run(PROGRAM) == "15 True"
    for path in folder.glob("*.entry"):  # As a machine that loses its power may leave them.
        os.truncate(path, path.stat().st_size // 2)
    assert scripts.run(PROGRAM) == "15 True"
    assert scripts.run(PROGRAM) == "15 False"


def test_a_full_disk_costs_only_time(scripts, folder):
    full = """
        import resource, sys
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    """
    assert scripts.run(full, PROGRAM) == "15 True"
    assert not list(folder.iterdir())


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "changed": lambda path: path.write_bytes(path.read_bytes().replace(b"code", b"mode")),
    "another key's": lambda path: shutil.copy(path.with_stem("other"), path),
    "writable by others": lambda path: path.chmod(0o602),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_a_miss_and_is_replaced(folder, damage):
    cache.store("key", b"code")
    cache.store("other", b"other code")
    DAMAGE[damage](folder / "key.entry")
    assert cache.load("key") is None
    cache.store("key", b"code")
    assert cache.load("key") == b"code"


def test_the_folder_is_private_and_a_shared_one_is_left_alone(folder):
    cache.store("key", b"code")
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]
    folder.chmod(0o770)
    cache.store("other", b"code")
    assert cache.load("key") is None
    assert [path.name for path in folder.iterdir()] == ["key.entry"]


def test_a_read_only_folder_is_still_read(folder):
    cache.store("key", b"code")
    folder.chmod(0o500)
    cache.store("other", b"code")
    assert cache.load("key") == b"code"
    folder.chmod(0o700)


def test_a_folder_that_cannot_be_made_is_a_miss(folder):
    folder.write_text("a file")
    cache.store("key", b"code")
    assert cache.load("key") is None


def test_the_least_recently_used_entries_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3_500)
    a, b, c, d = map(cache.digest, "abcd")
    for age, key in enumerate([a, b, c]):
        cache.store(key, bytes(1000))
        os.utime(folder / f"{key}.entry", (age, age))
    cache.load(a)
    cache.store(d, bytes(1000))
    assert {path.stem for path, _ in cache.entries()} == {a, c, d}


def test_only_its_own_files_are_removed(folder, monkeypatch):
    key = cache.digest("a")
    theirs = {"udfkit_udfs.py", "diary.entry", "film.mp4.partial", f"{key}.entry.bak"}
    folder.mkdir(0o700)

    def fill():
        for name in *theirs, f"{key}.entry", f"udfkit_{key}.py", f"{key}.entry.1.2.partial":
            (folder / name).write_text("text")
            os.utime(folder / name, (0, 0))

    fill()
    cache.clear()
    assert set(os.listdir(folder)) == theirs
    fill()
    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    cache.store(key, b"code")
    assert set(os.listdir(folder)) == theirs
