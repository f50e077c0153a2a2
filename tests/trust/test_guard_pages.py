"""Compiled code stays within its inputs, its outputs, its temporaries and its arena."""

import signal

import pytest

GUARDED = """
    import random, sys
    import pyarrow as pa
    import udfkit as uk
    from trust import guards
    guards.install()
"""
CLEAN = """
    assert not guards.allocated, "compiled code leaks"
    assert guards.uses == {"input", "output", "scratch", "malloc"}
"""
STRAYS = {
    "input": "uk.evaluate('a + 1', pa.table({'a': too_short}))",
    "arena": "uk.evaluate('overrun(a)', pa.table({'a': [1]}))",
}


@pytest.mark.parametrize("stray", STRAYS)
def test_the_guards_catch_a_stray_access(scripts, stray):
    prelude = """
        import resource
        from udfkit.lowlevel.arena import allocate
        from udfkit.lower import PADDING

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        guards._rng.random = lambda: 0
        block = guards.Block(8, "input")
        overstated = pa.foreign_buffer(block.address, 16)
        too_short = pa.Array.from_buffers(pa.int64(), 2, [None, overstated])

        @uk.udf(strict=True)
        def overrun(n: int) -> int:
            return allocate(n)[n + PADDING + 1]
    """
    scripts.run(GUARDED, prelude, STRAYS[stray], code=-signal.SIGSEGV)


def test_layouts(scripts, is_full):
    script = """
        from support import samples
        from fuzz.layouts import Builder, any_layout
        from udfkit.native import Stored, Unchecked
        from udfkit.stored import to_stored

        rng = random.Random(0)
        builder = Builder(rng, guards.place)
        kinds = [(any_layout(t, rng), samples.values(t, rng)) for t in samples.TYPES * 4]
        kinds = kinds if sys.argv[1] == "True" else rng.sample(kinds, 8)
        kinds += [(pa.binary(3), [b"abc"]), (pa.list_(pa.string_view(), 2), [[b"x" * 13, None]])]
        for kind, pool in kinds:
            @uk.udf(returns=kind, strict=True)
            def same(value: Stored) -> Unchecked[Stored]:
                return value

            schema = pa.schema({"x": kind})
            plan = uk.compile(schema, {"copy": same(uk.col("x"))})
            for rows in (0, 1, 2, 8, 63, 64, 65, 1025):
                values = rng.choices([*pool, None], k=rows)
                result = plan(builder.table(schema, [values]))
                result.validate(full=True)
                assert repr(to_stored(result["copy"])) == repr(values), kind
        del result  # A small one is a parcel, which compiled code allocates.
    """
    scripts.run(GUARDED, script, CLEAN, args=[is_full])


def test_shortcuts(scripts):
    """Prefilters, padded tails, pieces, parcels and streamed outputs."""
    script = """
        from fuzz.layouts import Builder
        from udfkit.runtime import worker
        from udfkit.runtime import scheduler
        from udfkit.stored import to_stored

        worker._CACHE_BYTES, scheduler._WORTH_A_THREAD, scheduler.SMALL = 0, 1, 128
        rng, needle = random.Random(0), "n" * 32
        builder = Builder(rng, guards.place)
        schema = pa.schema({"s": pa.string(), "n": pa.int8(), "d": pa.decimal128(20, 0)})
        flat = {
            "s = 'a'": lambda s, n: s == b"a",
            "s = 'abcdefgh'": lambda s, n: s == b"abcdefgh",
            f"contains(s, '{needle}')": lambda s, n: needle.encode() in s,
            "-n": lambda s, n: -n,
            "n * 2e0": lambda s, n: n * 2.0,
            "-d": lambda s, n: -n,
        }
        joined = {"s || '-' || s": lambda s, n: s + b"-" + s}
        plans = [(uk.compile(schema, {x: x for x in cases}), cases) for cases in (flat, joined)]
        assert plans[0][0].source.count("sift") >= 3 and "flush" in plans[0][0].source
        assert "pieces" in plans[1][0].source
        for turn in range(200):
            # A prefilter runs on the first 64 rows once the last row is long enough.
            rows = rng.choice([1, 63, 64, 65, 65, 65, 127, 129, 1025, 2113])
            texts = rng.choices([b"", b"a", b"abcdefgh", needle.encode()], [9, 9, 2, 1], k=rows)
            texts[-1] = b"z" * rng.choice([0, 7, 32, 64, 95, 96, 97])
            numbers = rng.choices(range(-99, 99), k=rows)
            data = rng.choice([builder.table, builder.batch])(schema, [texts, numbers, numbers])
            for plan, cases in plans:
                result = plan(data, threads=rng.choice([1, 2]))
                for name, expected in cases.items():
                    assert to_stored(result[name]) == list(map(expected, texts, numbers)), name
        del result
    """
    scripts.run(GUARDED, script, CLEAN)


def test_fast_forms(scripts):
    """Gathered rows, plain lists, runs of text, and text that is built in its output."""
    script = """
        from fuzz.layouts import Builder
        from udfkit.runtime import scheduler
        from udfkit.stored import to_stored

        scheduler.WORTH_FAST_FORMS, scheduler.SMALL = 0, 64
        rng = random.Random(0)
        builder = Builder(rng, guards.place)
        kinds = [pa.string(), pa.int32(), pa.list_(pa.string()), pa.list_(pa.float64()), pa.int64()]
        schema = pa.schema(zip(["s", "n", "w", "f", "k"], kinds))
        cases = {
            "s": lambda s, n: s,
            "upper(s)": lambda s, n: s.upper(),
            "-n": lambda s, n: -n,
            "list_sum(f)": lambda s, n: n % 10 + 1.0,
            "replace(w[2], 'a', 'bb')": lambda s, n: s.replace(b"a", b"bb"),
        }
        plan = uk.compile(schema, {x: x for x in cases}, "k < 10")
        for turn in range(100):
            rows = rng.choice([1, 63, 64, 65, 129, 1025, 2113])
            texts = [b"a" * rng.choice([0, 1, 31, 32, 33, 64, 65]) for _ in range(rows)]
            numbers, most = rng.choices(range(99), k=rows), rng.choice([10, 12, 40, 400])
            keys = rng.choices(range(most), k=rows)
            ones = [[1.0] * (n % 10 + 1) for n in numbers]
            columns = [texts, numbers, [[b"", s] for s in texts], ones, keys]
            result = plan(rng.choice([builder.table, builder.batch])(schema, columns))
            kept = [(s, n) for s, n, k in zip(texts, numbers, keys) if k < 10]
            for name, expected in cases.items():
                assert to_stored(result[name]) == [expected(*row) for row in kept], name
        for word in "gathered(", "vetted(", "copied in runs", "arena_in_output":
            assert word in plan.source
        del result
    """
    scripts.run(GUARDED, script, CLEAN)


def test_built_ins(scripts, is_full):
    script = """
        from fuzz.trees import TREES, plan_faults
        from fuzz.trees_grower import Grower, callable_definitions

        is_full, rng = sys.argv[1] == "True", random.Random(0)
        chosen = callable_definitions() if is_full else rng.sample(callable_definitions(), TREES)
        faults = []
        for first in range(0, len(chosen), TREES):
            print(*(definition.name for definition in chosen[first : first + TREES]), flush=True)
            grower = Grower(random.Random(first))
            calls = filter(None, map(grower.call, chosen[first : first + TREES]))
            faults += plan_faults(grower, [*calls, *(grower.grow() for _ in "abc")], guards.place)
        assert not faults, "\\n".join(faults)
    """
    scripts.run(GUARDED, script, CLEAN, args=[is_full])
