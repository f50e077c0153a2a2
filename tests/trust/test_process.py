"""udfkit as a guest in a busy process: threads, children, signals, and functions that run away."""

import math
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import udfkit as uk
from udfkit.jit import llvm
from udfkit.lower import from_source
from udfkit.runtime import scheduler


@pytest.fixture(autouse=True)
def always_worth_a_thread(monkeypatch):
    monkeypatch.setattr(scheduler, "_WORTH_A_THREAD", 1)


def _plan(function, **options):
    return uk.compile(pa.schema({"n": pa.int64()}), {"r": function(uk.col("n"))}, **options)


def _rows(*values):
    return pa.record_batch({"n": pa.array(values, pa.int64())})


def _seconds_to_stop(plan, rows, threads=1):
    # The kernel sends this signal, since a thread of ours might never get the GIL to send one.
    before, began = signal.signal(signal.SIGALRM, signal.default_int_handler), time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.15)
            plan(rows, threads=threads)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    return time.monotonic() - began - 0.15


def test_one_plan_from_eight_threads_while_others_compile():
    @uk.udf(strict=True)
    def tagged(n: int) -> str:
        return f"<{n**5 % 1000 // (n + 1 and 1)}>"  # Declines some rows, and fails for -1.

    plan = _plan(tagged, where="n % 3 <> 0 AND n <> 7")

    def call(thread):
        for turn in range(12):
            values = [*range(thread, thread + (100, 9_000)[turn % 2]), 2**40 + 1]
            expected = [tagged(n) for n in values if n % 3 and n != 7]
            assert plan(_rows(*values), threads=turn % 3 + 1)["r"].to_pylist() == expected
            with pytest.raises(uk.EvaluationError, match=f"row {thread}:"):
                plan(_rows(*values[:thread], -1, -1))

    def compile(first):
        for divisor in range(first, first + 4):
            assert uk.evaluate(f"n // {divisor}", _rows(1000)).to_pylist() == [1000 // divisor]

    with ThreadPoolExecutor(11) as pool:
        calls = [pool.submit(call, thread) for thread in range(8)]
        for future in calls + [pool.submit(compile, first) for first in (11, 11, 13)]:
            future.result()


def test_code_that_is_in_memory_does_not_wait_for_a_compile():
    def run(divisor):
        return uk.compile(_rows(1).schema, {"r": f"n - {divisor}"})(_rows(9))["r"].to_pylist()

    assert run(1) == [8]
    with ThreadPoolExecutor(1) as pool, llvm.LOCK:
        assert pool.submit(run, 2).result(timeout=30) == [7]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_works_after_its_parent_used_threads(scripts, method):
    script = """
        import multiprocessing, sys, threading
        import pyarrow as pa
        import udfkit as uk
        from udfkit.runtime import scheduler

        scheduler._WORTH_A_THREAD = 1
        TABLE = pa.table({"n": range(50_000)})

        @uk.udf(strict=True)
        def large(n: int) -> int:
            return n**9 % 7 // (n % 1000 != 999)

        def work(plan):
            assert plan(TABLE, threads=3)["r"][49_998].as_py() == large(49_998)
            assert uk.evaluate("n // 9", TABLE, threads=3)[18].as_py() == 2

        def keep_busy(plan):
            while not done.is_set():
                plan(TABLE, threads=3)
                uk.evaluate("n // 5", TABLE[:1])

        if __name__ == "__main__":
            plan = uk.compile(TABLE.schema, {"r": "large(n)"}, on_error="null")
            work(plan)
            done = threading.Event()
            threading.Thread(target=keep_busy, args=[plan]).start()
            for _ in range(5 if sys.argv[1] == "fork" else 1):
                child = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=[plan])
                child.start()
                child.join(120)
                print(child.exitcode)
                child.kill()
            done.set()
    """
    assert set(scripts.run(script, args=[method]).split()) == {"0"}


FIRST_COMPILE = """
    import atexit, os, signal, sys, threading
    import pyarrow as pa
    import udfkit as uk

    def work():
        print(uk.apply(pa.arange(0, 3), lambda n: n + 1, strict=True).to_pylist())
"""


@pytest.fixture
def cold(scripts, tmp_path):
    """What a script prints, with an empty cache."""
    return lambda script: scripts.run(FIRST_COMPILE, script, UDFKIT_CACHE_DIR=tmp_path / "cache")


@pytest.mark.parametrize(
    "script",
    [
        "atexit.register(work)",
        "threading.Thread(target=lambda: threading.main_thread().join() or work()).start()",
    ],
)
def test_the_first_compile_after_the_main_thread_has_ended(cold, script):
    assert cold(script) == "[1, 2, 3]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forks_during_the_first_compile(cold):
    script = """
        import faulthandler

        faulthandler.dump_traceback_later(300, exit=True)
        (thread := threading.Thread(target=work)).start()
        while thread.is_alive():
            os.waitpid(os.fork() or os._exit(0), 0)
            thread.join(0.02)
    """
    assert cold(script) == "[1, 2, 3]"


@pytest.mark.parametrize("module", ["numba.core.compiler", "udfkit.stdlib.on_demand.json.loading"])
def test_ctrl_c_in_an_import_of_the_first_compile(cold, module):
    script = f"""
        import json

        class Interrupter:
            def find_spec(self, name, *_):
                if name == {module!r}:
                    sys.meta_path.remove(self)
                    signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.meta_path.insert(0, Interrupter())
        for _ in range(2):
            try:
                print(uk.apply(pa.array(["[]"]), lambda s: len(json.loads(s)), strict=True)[0])
            except KeyboardInterrupt:
                print("stopped")
    """
    assert cold(script).split() == ["stopped", "0"]


def test_garbage_is_finalized_at_exit_while_python_is_whole(scripts):
    script = """
        class Log:
            def __del__(self):
                import json

                print(json.dumps(bool(open)))

        work()
        log = Log()
        log.cycle = log
        del log
    """
    assert scripts.run(FIRST_COMPILE, script).splitlines() == ["[1, 2, 3]", "true"]


# Each of these is quick for 0, and never ends for 1.


def forever(n: int) -> int:
    while True:
        if n == 0:
            return n


def swallowing(n: int) -> int:
    while n:
        try:
            n = forever(n)
        except Exception:
            continue
    return n


def long_range(n: int) -> int:
    total = 0
    for step in range(n << 60):
        total = (total * 31 + step) % 1009
    return total


def long_sum(n: int) -> int:
    return sum(step % 3 == 5 for step in range(n << 60)) + (-1.5 in range(n << 60))


def branching(n: int) -> int:
    return branching(n + 1) ^ branching(n + 1) if 0 < n < 100 else 0


def backtracking(n: int) -> int:
    return len(re.findall(r"(a*)*\1b", "a" * 200 * n))


def large_steps(n: int) -> int:
    text, total = "ab" * 3_000_000 * n, 0
    while text:
        total ^= text.count("ba", total & 1)
    return total


def replayed(n: int) -> int:
    n <<= 200
    while n:
        pass
    return n


def uncompiled(n: int) -> int:
    while eval("n"):
        pass
    return n


def batch(n: Annotated[pa.Array, int]) -> Annotated[pa.Array, pa.int64()]:
    while pc.max(n).as_py():
        pass
    return n


ENDLESS = [forever, swallowing, long_range, long_sum, branching, backtracking, large_steps]
ENDLESS += [replayed, uncompiled, batch]


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("body", ENDLESS, ids=lambda body: body.__name__)
def test_ctrl_c_stops_a_call_within_a_second(body, threads):
    plan = _plan(uk.udf(body, batch=body is batch), on_error="null")
    quick, endless = _rows(0), _rows(*[1] * 20_000)
    plan(quick)
    assert _seconds_to_stop(plan, endless, threads) < 1
    assert plan(quick)["r"].to_pylist() == [0]


def test_ctrl_c_stops_a_small_call_that_repeats_another_thread_s():
    plan = _plan(uk.udf(forever))
    with ThreadPoolExecutor(1) as pool:
        list(pool.map(plan, [_rows(0)] * 12))
    assert plan._executable.schedulers[0].repeaters
    assert _seconds_to_stop(plan, _rows(1), None) < 1
    assert plan(_rows(0))["r"].to_pylist() == [0]


SCANS = {
    "spaces == other": " ",
    "spaces < other": " ",
    "spaces.startswith(other)": " ",
    "'ab' in spaces": " ",
    "spaces.rfind(other[:40] + 'a')": " ",
    "spaces.count('  ')": " ",
    "len(spaces.strip())": " ",
    "len(spaces.rstrip())": "\N{EM SPACE}",
    "spaces.isspace()": " \N{EM SPACE}",
    "spaces.istitle()": " ",
    "len(spaces.encode().decode())": " \N{EM SPACE}",
    "len(spaces.replace(' ', ''))": " ",
    "len(spaces.encode().translate(None, b' '))": " ",
    "len(spaces.splitlines())": " ",
    "spaces in {'a': 1, 'b': 2, other: 3}": " ",
    "sorted([other, spaces] * 50)[0] == ''": " ",
    "sum(math.sin(ord(c) + turn) > 0 for c in spaces)": " ",
    "sum(math.sin(byte + turn) > 0 for byte in reversed(spaces.encode()))": " ",
}
SCANNING = """
def scanning(way: int, wide: bool) -> int:
    text = ("\\u2003" if wide else " ") * 20_000_000
    copy, total = text[:1] + text[1:], 0
    for turn in range(10**12):
        spaces, other = text[turn & 1 :], copy[turn & 1 :]
{cases}
    return total
"""


def test_ctrl_c_stops_a_loop_whose_every_round_scans_a_long_value():
    cases = (f"        if way == {n}: total += {scan}" for n, scan in enumerate(SCANS))
    body = from_source(SCANNING.format(cases="\n".join(cases)), {"math": math, "__name__": "scans"})
    schema = pa.schema({"way": pa.int64(), "wide": pa.bool_()})
    plan = uk.compile(schema, {"r": uk.udf(body, strict=True)(uk.col("way"), uk.col("wide"))})
    for way, (scan, characters) in enumerate(SCANS.items()):
        for character in characters:
            rows = pa.record_batch([[way], [character != " "]], schema=schema)
            assert _seconds_to_stop(plan, rows) < 1, (scan, character)


@pytest.mark.parametrize("sql", ["s = s || ''", "contains(trim(s), 'ab')", "length(ltrim(s))"])
def test_ctrl_c_stops_built_ins_on_a_column_of_long_rows(sql):
    long = pa.array([" " * 50_000_000], pa.string_view())
    views = pa.py_buffer(long.buffers()[1].to_pybytes()[:16] * 3000)
    column = pa.Array.from_buffers(long.type, 3000, [None, views, long.buffers()[2]])
    rows = pa.record_batch({"s": column})
    assert _seconds_to_stop(uk.compile(rows.schema, {"r": sql}), rows) < 1


@pytest.mark.parametrize("body", [forever, replayed], ids=lambda body: body.__name__)
def test_a_failure_stops_the_threads_that_have_later_rows(body):
    rows, function = _rows(*[0] * 4000, 2, *[0] * 200, *[1] * 20_000), uk.udf(body)
    plan = uk.compile(rows.schema, {"r": function(uk.col("n") // (2 - uk.col("n")))})
    with pytest.raises(uk.EvaluationError, match="row 4000"):
        plan(rows, threads=3)


def test_runaway_recursion_is_an_error_even_on_a_small_stack(scripts):
    script = """
        import threading
        import pyarrow as pa, pytest
        import udfkit as uk

        @uk.udf(strict=True)
        def depth(n: int) -> int:
            return 0 if n == 0 else 1 + depth(n - 1) * len(str(n)[:1])

        def work():
            assert plan(pa.table({"n": [5, 600]}))["r"].to_pylist() == [5, 600]
            with pytest.raises(uk.EvaluationError, match="row 1.*RecursionError"):
                plan(pa.table({"n": [5, -1]}))
            print("done")

        plan = uk.compile(pa.schema({"n": pa.int64()}), {"r": "depth(n)"})
        work()
        threading.stack_size(2**19)
        threading.Thread(target=work).start()
    """
    assert scripts.run(script).split() == ["done", "done"]


def test_a_value_past_the_limit_is_refused_before_it_is_made(scripts):
    script = """
        import resource
        import pyarrow as pa, pytest
        import udfkit as uk
        from udfkit.limits import VALUE_SIZE

        resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30,) * 2)

        @uk.udf(strict=True)
        def size(way: int, n: int) -> int:
            if way < 2:
                return len("a" * n) if way else len([1.5] * n)
            if way < 4:
                return len("a".zfill(n)) if way == 2 else len(bytes(n))
            n = min(n, 10**17)
            if way < 6:
                return len(f"{way:0{n},}" if way == 4 else f"{'a':é^{n}}")
            if way < 8:
                return len("%*s" % (-n, "a") if way == 6 else "{:{}.1f}".format(0.5, n))
            return len(format(1, "1000000000000") if way == 8 else "%*d" % (10**12, 1))

        def refused(sql, way, n):
            table = pa.table({"way": [0, way], "n": [3, n]})
            assert uk.evaluate(sql, table, on_error="null")[1].as_py() is None
            with pytest.raises(uk.EvaluationError, match="row 1.*(larger than|cannot have)"):
                uk.evaluate(sql, table)
            # Not getrusage, whose peak starts at that of the process that ran this one.
            peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
            assert peak < 2**20, (sql, way, n)

        for n in VALUE_SIZE + 2, 10**12, 2**63 - 1:
            for way in range(10):
                refused("size(way, n)", way, n)
            refused("repeat('a', n)", 0, n)
            refused("range(n)", 0, n)
            refused("lpad('a', if(n > 3, 2000000000, 3)::INT, 'é')", 0, n)
            # Constants, which the optimizer would like to work out.
            refused(f"if(n > 3, size(1, {n}), 0)", 0, n)
            refused(f"if(n > 3, repeat('a', {n}), '')", 0, n)
    """
    scripts.run(script)


def test_text_past_2_gib_splits_a_table_and_is_refused_for_a_batch(is_full):
    if not is_full:
        pytest.skip("needs UDFKIT_FULL_SIZE=1")
    rows = _rows(*[2**20] * 2100)
    plan = uk.compile(rows.schema, {"r": "repeat('a', n)"})
    column = plan(pa.table(rows))["r"]
    assert column.num_chunks > 1
    assert pc.binary_length(column).to_pylist() == [2**20] * 2100
    del column
    with pytest.raises(uk.LimitError, match="large_string"):
        plan(rows)
    assert plan(_rows(2))["r"].to_pylist() == ["aa"]
