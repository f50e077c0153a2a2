"""What udfkit needs of other libraries, and what it says when one is too old."""

import configparser
import subprocess
import sys
from pathlib import Path

import pytest

from udfkit.adapters.versions import FLOORS

ROOT = Path(__file__).parents[2]


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize(("name", "floor"), FLOORS.items())
def test_each_floor_is_declared_and_has_a_tox_environment(name, floor):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = {
        extra.replace("[sql]", "").split(",")[0]
        for extra in setup["options.extras_require"].values()
    }
    assert f"{name}>={floor}" in extras
    assert f"{name}=={floor}{'.0' * (2 - floor.count('.'))}\n" in (ROOT / "tox.ini").read_text()


@pytest.mark.parametrize(
    ("name", "old", "use"),
    [
        ("pandas", "2.1.4", "f(pandas.Series([1]))"),
        ("polars", "1.9.0", "f(polars.col('a'))"),
        ("duckdb", "1.4.0", "import udfkit.duckdb"),
        ("datafusion", "51.0.0", "uk.register(f, datafusion.SessionContext())"),
    ],
)
def test_an_older_host_is_named(name, old, use):
    pytest.importorskip(name)
    start = f"import {name}, udfkit as uk; {name}.__version__ = {old!r}; f = uk.udf(lambda x: x)"
    message = f"InputError: udfkit needs {name} {FLOORS[name]} or later, and this is {old}."
    assert message in run(f"{start}; {use}").stderr


WITHOUT = """
import pkgutil, sys
sys.modules["re2"] = sys.modules["cryptography"] = None

import pyarrow as pa, udfkit as uk, udfkit.cli, udfkit.gandiva, udfkit_functions
for module in pkgutil.walk_packages(udfkit_functions.__path__, "udfkit_functions."):
    __import__(module.name)
table = pa.table({"t": ["ab"]})
print(uk.evaluate("t ILIKE 'A_%' AND t GLOB 'a[b]' AND md5(t) < sha256(t)", table)[0])
print(len(udfkit.gandiva.get_registered_function_signatures()) > 1000)
uk.evaluate("regexp_matches(t, 'a')", table)
"""


def test_only_their_own_functions_need_re2_and_cryptography():
    done = run(WITHOUT)
    assert done.stdout.split() == ["True", "True"], done.stderr
    assert "re2" in done.stderr.splitlines()[-1]
