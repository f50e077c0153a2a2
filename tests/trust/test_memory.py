"""Many calls, and many plans, leave memory flat."""

import ctypes
import gc
import inspect
import linecache
import sys

import pytest

from udfkit.lower import from_source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MEASURING = """
    import gc, mmap, sys
    from typing import Annotated
    import pyarrow as pa
    import udfkit as uk

    def resident():
        gc.collect()
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE

    def growth(step, warming, count):
        for turn in range(warming):
            step(turn)
        before = resident()
        for turn in range(warming, warming + count):
            step(turn)
        print(resident() - before)

    @uk.udf(strict=True)
    def label(text: str, n: int) -> str:
        return text.upper() + str(n**9 % 7 // n)

    DATA = pa.record_batch({"s": ["a", "é" * 40, None], "n": [1, 2**40, 3], "p": ["a%", "_", "%"]})
    COUNT = int(sys.argv[1])
"""


def test_calls(scripts, is_full):
    script = """
        @uk.udf(batch=True)
        def same(text: Annotated[pa.Array, pa.string()]) -> Annotated[pa.Array, pa.string()]:
            return text

        plain = uk.compile(DATA.schema, {"r": "label(s, n)", "like": "s LIKE p"})
        mixed = uk.compile(DATA.schema, {"r": "same(label(s, n - 1))"})

        def step(turn):
            plain(DATA)
            if turn % 10 == 0:
                mixed(DATA[1:])
                try:
                    mixed(DATA)
                except uk.EvaluationError:
                    pass

        growth(step, 3_000, COUNT)
    """
    # Less than a leak of one small object in each call would take.
    count, allowed = (1_000_000, 2**22) if is_full else (20_000, 2**19)
    assert int(scripts.run(MEASURING, script, args=[count])) < allowed


def test_plans(scripts, is_full):
    script = """
        def step(turn):
            # A divisor is compiled in. The code for each is loaded while warming, and then stays.
            select = {"r": f"n + {turn}", "q": f"n // {turn % 20 + 2}"}
            uk.compile(DATA.schema, select, f"n > {-turn}")(DATA)

        growth(step, 60, COUNT)
    """
    count, allowed = (10_000, 2**24) if is_full else (150, 2**21)
    assert int(scripts.run(MEASURING, script, args=[count])) < allowed


def test_plans_that_each_have_a_loop_of_their_own(scripts, is_full, tmp_path):
    script = """
        import ctypes, functools
        from udfkit.jit import units
        from udfkit.jit import llvm
        from udfkit.lower import function

        # Whatever has a bound is kept small, so that it is full long before the measuring begins.
        units.MAX_IDLE_UNITS, llvm._LIBRARIES_OF_A_JIT = 8, 4
        uk.evaluate("n // 2", DATA)
        caches = [x for x in gc.get_objects() if type(x) is functools._lru_cache_wrapper]
        caches = [cache for cache in caches if cache.cache_info().maxsize]

        class Heap(ctypes.Structure):
            _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped f g used i j".split()]

        heap = ctypes.CDLL(None).mallinfo2
        heap.restype = Heap

        def resident():
            # Bytes in use, and not pages, of which a few more or less would hide a small leak.
            gc.collect()
            return heap().used + heap().mapped

        def step(turn):
            uk.evaluate(f"n // {turn + 3}", DATA)
            if turn % 8 == 7:
                function._shared.clear()
                for cache in caches:
                    cache.cache_clear()

        growth(step, 24, COUNT)
    """
    if not hasattr(ctypes.CDLL(None), "mallinfo2"):
        pytest.skip("asks glibc what is allocated")
    count = 1000 if is_full else 32
    variables = {"PYTHONMALLOC": "malloc", "UDFKIT_CACHE_DIR": tmp_path / "cache"}
    grown = int(scripts.run(MEASURING, script, args=[count], **variables))
    print(f"{grown // count} bytes for each plan")
    # llvmlite loses 1.5 KB in each pass builder, and a vectorised loop takes two.
    assert grown < 2**17 + 2 * 1600 * count


def test_the_compiler_is_freed_at_exit_along_with_its_modules(scripts):
    """A module that outlasts that collection has its globals set to None, and is walked again."""
    script = """
        import os

        class Probe:
            def __del__(self, write=os.write):
                write(1, b"again" if self.scope["lower"] is None else b"once")

        plan = uk.compile(DATA.schema, {"r": "label(s, n)"})
        kept = [plan(DATA) for _ in range(20)]
        from udfkit.jit import numba_bridge
        numba_bridge.probe = Probe()
        numba_bridge.probe.scope = vars(numba_bridge)
    """
    assert scripts.run(MEASURING, script, args=[0]) == "once"


def test_generated_source_goes_with_its_code():
    kept, before = from_source("def f():\n    return -1\n", {}), len(linecache.cache)
    for number in range(5000):
        from_source(f"def f():\n    return {number}\n", {})
        if number % 100 == 0:
            gc.collect(1)
    assert len(linecache.cache) < 2 * before + 1000
    assert inspect.getsource(kept).endswith("return -1\n")


def test_a_plan_keeps_no_global_that_its_function_does_not_read(scripts):
    script = """
        import weakref
        import pyarrow as pa
        import udfkit as uk

        large, STEP = pa.table({"n": range(9)}), 2

        @uk.udf(strict=True)
        def stepped(n: int) -> int:
            return n + STEP

        plan, gone = uk.compile(large.schema, {"r": "stepped(n)"}), weakref.ref(large)
        del large
        assert gone() is None
        assert plan(pa.table({"n": [1]}))["r"].to_pylist() == [3]
    """
    scripts.run(script)
