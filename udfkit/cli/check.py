"""`udfkit check`: compiled code against this machine's CPython, and the facts for a bug report."""

import runpy
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

import udfkit as uk
from udfkit import system
from udfkit.cli.terminal import count
from udfkit.jit import cache
from udfkit.version import VERSION

_PACKAGES = "numba", "llvmlite", "numpy", "pyarrow"
_FEATURES = "avx2", "avx512f", "bmi2", "fma", "sha", "neon", "sha2", "sve"


def check(arguments: Namespace) -> None:
    for label, fact in _facts().items():
        print(f"{label:11}{fact}")
    print(flush=True)
    tests, failed = _tests(), 0
    for name, test in tests.items():
        try:
            problem = test()
        except Exception as error:
            if arguments.traceback:
                raise
            problem = f"{type(error).__name__}: {error}"
        failed += bool(problem)
        print(f"{name:11}{f'FAILED: {problem}' if problem else 'ok'}", flush=True)
    if failed:
        raise uk.Error(f"{failed} of {len(tests)} checks failed. Please report this output.")


def _facts() -> dict[str, str]:
    processor = system.processor()
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    cores = count(system.core_count(), "core")
    return {
        "udfkit": VERSION,
        "python": sys.version + ("" if has_gil else ", with the GIL off"),
        "packages": ", ".join(f"{name} {version(name)}" for name in _PACKAGES),
        "system": processor.triple,
        "processor": f"{processor.name}, {cores}: {' '.join(filter(processor.has, _FEATURES))}",
        "cache": f"{cache.folder()}{' (not used: others can write to it)' * cache.is_refused()}",
    }


def _tests() -> dict[str, Callable[[], str | None]]:
    """Each gives what is wrong, if anything is."""
    # Under another name, so that the front end reads its functions as it would a user's.
    samples = runpy.run_module("udfkit.cli.samples", run_name="samples")
    return {
        **{f.__name__: partial(_function, f, rows) for f, rows in samples["FUNCTIONS"].items()},
        "sql": partial(_sql, samples["ROW"], samples["SQL"]),
        "threads": _threads,
        "errors": _errors,
    }


def _function(body: Callable[..., Any], values: list[Any]) -> str | None:
    report = uk.verify(uk.udf(body, strict=True), pa.array(values))
    is_compiled = report.native and report.replays < report.rows // 2
    return None if report.ok and is_compiled and not report.failures else str(report)


def _sql(row: dict[str, Any], answers: dict[str, Any]) -> str | None:
    table = pa.Table.from_pylist([row])
    [got] = uk.compile(table.schema, {text: text for text in answers})(table).to_pylist()
    return "; ".join(f"{text} gives {got[text]!r}" for text in got if got[text] != answers[text])


def _threads() -> str | None:
    n = np.arange(1_500_000)
    table = pa.table({"n": pa.array(n, mask=n % 11 == 0)})
    got = uk.compile(table.schema, {"r": "n * 3 + 1"}, where="n % 3 <> 0")(table, threads=2)
    is_right = np.array_equal(got["r"], n[(n % 3 != 0) & (n % 11 != 0)] * 3 + 1)
    return None if is_right else "the rows differ from NumPy's"


def _errors() -> str | None:
    table = pa.table({"n": [1, 2**62]})
    try:
        uk.compile(table.schema, {"r": "n * 4"})(table)
    except uk.EvaluationError as error:
        return None if error.row == 1 else str(error)
    return "an overflow went unnoticed"
