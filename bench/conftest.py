"""The benchmarks' options, and how a figure gets into the results."""

import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
os.environ["UDFKIT_COMPILE"] = "eager"  # Or small work would time the interpreter.

PACKAGES = "udfkit-arrow numba pyarrow duckdb polars datafusion numexpr"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="every axis for every workload")
    parser.addoption("--scale", type=float, default=1, help="multiplies all sizes, for a trial")
    parser.addoption("--functions", metavar="FILE", help="a module of row functions, with CASES")


def pytest_ignore_collect(collection_path, config):
    """The hosts' own UDFs are slow, so they run only with --full, or when their file is named."""
    return (collection_path.name == "test_hosts.py" and not config.getoption("full")) or None


@pytest.fixture(scope="session")
def scaled(pytestconfig):
    return lambda size: max(2, round(size * pytestconfig.getoption("scale")))


@pytest.fixture
def figure(benchmark):
    """Records what `measure` gives, a ratio and the amounts behind it, beside its target."""

    def record(label, measure, *, at_most=None, at_least=None, table="figures"):
        ratio, detail = benchmark.pedantic(measure, rounds=1)
        assert ratio > 0
        benchmark.extra_info.update(
            table=table, label=label, ratio=ratio, detail=detail, at_most=at_most, at_least=at_least
        )

    return record


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_machine_info(config, machine_info):
    versions = machine_info["versions"] = {}
    for name in PACKAGES.split():
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "unknown"
    versions["Gandiva"] = "absent"
    if python := os.environ.get("GANDIVA_PYTHON"):
        command = [python, "-c", "import pyarrow; print(pyarrow.__version__)"]
        versions["Gandiva"] = subprocess.check_output(command, text=True).strip()
    machine_info["scale"] = config.getoption("scale")
