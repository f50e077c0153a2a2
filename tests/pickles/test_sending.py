"""Pickles, loaded by a process that has neither the sender's files nor its functions."""

import copy
import linecache
import pickle
import subprocess
import sys
import threading
import warnings
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import udfkit as uk

HELPERS = """
OFFSET = 1000

def shifted(n):
    return n + OFFSET
"""

BESIDE = """
from dataclasses import dataclass

@dataclass(frozen=True)
class Box:
    side: int

    def area(self):
        return self.side * self.side
"""

SENDER = """
from __future__ import annotations

import decimal, enum, functools, pickle, re, urllib.parse
from decimal import Decimal
from typing import NamedTuple

import cloudpickle, pyarrow as pa, udfkit as uk
import helpers
from beside import Box

PASSWORD = "not for the workers"
RATES = {"a": 2, "b": 3}
WORD = re.compile("[a-z]+")

class Level(enum.IntEnum):
    LOW = 1

class Pair(NamedTuple):
    word: str
    n: int

@functools.cache
def rate(word):
    return RATES.get(word, 0)

def times(k):
    return lambda n: n * k

double = times(2)

@uk.udf(strict=True)
def factorial(n: int) -> int:
    return 1 if n < 2 else n * factorial(n - 1)

@uk.udf(strict=True)
def score(word: str, n: int) -> Pair:
    pair = Pair(WORD.match(word).group(), rate(word) * double(n) + Box(n).area())
    return pair._replace(n=pair.n + Level.LOW.value)

@uk.udf(strict=True)
def apply(n: int) -> int:
    return helpers.shifted(60 // n)

@uk.udf(strict=True, returns=pa.decimal128(9, 5))
def third(n: int) -> Decimal:
    return Decimal(n) / 3

@uk.udf
def quoted(word: str) -> str:
    return urllib.parse.quote(word + " ")

schema = pa.schema({"word": pa.string(), "n": pa.int64()})
select = {"s": "score(word, n)", "f": factorial(uk.col("n")), "t": "third(n)", "a": "abs(n)"}
with decimal.localcontext(prec=3):
    plan = uk.compile(schema, select, "n > 1")
sent = {
    "plan": plan,
    "filter": uk.Filter(schema, "apply(n) > 1020", on_error="null"),
    "projector": uk.Projector(schema, {"a": "apply(n)"}),
    "function": score,
    "expression": quoted(uk.col("word")),
}
RATES["a"], helpers.OFFSET = 100, 0

@uk.udf
def score(word: str, n: int) -> int:
    return 0

pickles = [pickle.dumps(sent), pickle.dumps(sent), cloudpickle.dumps(sent)]
assert not any(PASSWORD.encode() in each for each in pickles)
with open("sent", "wb") as file:
    pickle.dump(pickles, file)
"""

RECEIVER = """
import pickle, traceback, warnings
import pyarrow as pa, udfkit as uk

@uk.udf
def abs(n: int) -> int:
    return -1

with open("sent", "rb") as file:
    got, *others = map(pickle.loads, pickle.load(file))
batch = pa.record_batch({"word": ["a", "b1", "c"], "n": [4, 2, 0]})
seen = {
    "plan": got["plan"](batch).to_pydict(),
    "replayed": got["plan"].replayed,
    "compiled once": all(other["plan"] is got["plan"] for other in others),
    "sent on": pickle.loads(pickle.dumps(got["plan"]))(batch) == got["plan"](batch),
    "function on columns": uk.evaluate(got["function"](uk.col("word"), 1), batch)[0].as_py(),
    # After that: once a cached helper has answers of its own, it is no longer compiled.
    "function": tuple(got["function"]("a", 1)),
}
kept = got["filter"].evaluate(batch)
seen["projector"] = got["projector"].evaluate(batch, kept).to_pydict()
with warnings.catch_warnings(action="ignore"):
    seen["expression"] = uk.evaluate(got["expression"], batch).to_pylist()
try:
    got["projector"].evaluate(batch)
except uk.EvaluationError as error:
    seen["failing line"] = traceback.extract_tb(error.__cause__.__traceback__)[-1].line
with open("seen", "wb") as file:
    pickle.dump(seen, file)
"""


def test_a_script_s_functions_and_plans_stay_native_without_its_files(tmp_path):
    files = {"sender.py": SENDER, "helpers.py": HELPERS, "beside.py": BESIDE}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, "sender.py"], cwd=tmp_path, check=True)
    for name in files:
        (tmp_path / name).unlink()
    subprocess.run([sys.executable, "-c", RECEIVER], cwd=tmp_path, check=True)

    assert pickle.loads((tmp_path / "seen").read_bytes()) == {
        "plan": {
            "s": [{"word": "a", "n": 33}, {"word": "b", "n": 5}],
            "f": [24, 2],
            "t": [Decimal("1.33"), Decimal("0.667")],
            "a": [4, 2],
        },
        "replayed": {},
        "compiled once": True,
        "sent on": True,
        "function": ("a", 202),
        "function on columns": {"word": "a", "n": 202},
        "projector": {"a": [1030]},
        "expression": ["a%20", "b1%20", "c%20"],
        "failing line": "return helpers.shifted(60 // n)",
    }


def test_overloads_and_options_travel():
    @uk.udf(name="sent_twice", strict=True)
    def twice(n: int) -> int:
        return 2 * n

    @twice.overload
    def _(text: str) -> str:
        return text + text

    again = pickle.loads(pickle.dumps(twice))
    assert again is not twice and repr(again) == repr(twice)
    assert (again(2), again("a")) == (4, "aa")


def test_a_class_is_left_alone_in_the_process_that_sent_it():
    class Scale:
        def of(self, n):
            return 3 * n

    @uk.udf
    def sent_scaled(n: int) -> int:
        return Scale().of(n)

    method = Scale.of
    assert copy.deepcopy(sent_scaled)(2) == 6 and Scale.of is method


def test_built_ins_go_by_name():
    upper = uk.registry.functions(builtin=True)["upper"]
    assert pickle.loads(pickle.dumps(upper)) is upper
    found = pickle.loads(pickle.dumps(uk.registry.lookup("upper", [pa.string()])))
    assert found(pa.array(["a"])).to_pylist() == ["A"]


def test_a_plan_of_built_ins_holds_no_code():
    plan = uk.compile(pa.schema({"n": pa.int64()}), {"m": "n + 1"}, on_error="null")
    assert len(sent := pickle.dumps(plan)) < 2000
    assert pickle.loads(sent)(pa.table({"n": [1, 2**63 - 1]}))["m"].to_pylist() == [2, None]


def test_what_cannot_travel_is_named():
    lock = threading.Lock()

    @uk.udf
    def sent_locked(n: int) -> int:
        with lock:
            return n

    with pytest.raises(uk.InputError, match=r"cannot be sent.*lock"):
        pickle.dumps(sent_locked)


def test_a_notebook_s_cell(monkeypatch):
    cell = "@uk.udf(strict=True)\ndef sent_cell(n: int) -> int:\n    return n + STEP\n"
    scope = {"__name__": "__main__", "uk": uk, "STEP": 5}
    with monkeypatch.context() as patch:
        patch.setitem(linecache.cache, "<cell 1>", (1, None, cell.splitlines(True), "<cell 1>"))
        exec(compile(cell, "<cell 1>", "exec"), scope)
        sent = pickle.dumps(scope["sent_cell"])
    assert pickle.loads(sent)(pa.array([1, None])).to_pylist() == [6, None]


def test_prepared_and_batch_functions_and_lambdas():
    @uk.udf(strict=True, prepare=lambda base: base * base)
    def sent_prepared(n: int, base: int, *, state: int) -> int:
        return n + state

    @uk.udf(batch=True, returns=pa.int64())
    def sent_batch(n: pa.Array) -> pa.Array:
        return pc.negate(n)

    table = pa.table({"n": [1], "ns": [[1, 2]]})
    select = {"p": "list_transform(ns, lambda x: sent_prepared(x, 3))", "b": "sent_batch(n)"}
    plan = pickle.loads(pickle.dumps(uk.compile(table.schema, select)))
    assert plan(table).to_pydict() == {"p": [[10, 11]], "b": [-1]}


def test_a_module_that_cannot_travel_goes_by_name(tmp_path, monkeypatch):
    (tmp_path / "sent_module.py").write_text(
        "import threading, udfkit as uk\nLOCK = threading.Lock()\n"
        "@uk.udf\ndef sent_guarded(n: int) -> int:\n    with LOCK:\n        return n\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from sent_module import sent_guarded

    assert pickle.loads(pickle.dumps(sent_guarded)) is sent_guarded
    with pytest.warns(uk.FallbackWarning):
        plan = uk.compile(pa.schema({"n": pa.int64()}), {"m": "sent_guarded(n)"})
    with warnings.catch_warnings(action="ignore"):
        assert pickle.loads(pickle.dumps(plan))(pa.table({"n": [7]}))["m"].to_pylist() == [7]


def test_what_pip_put_in_any_folder_goes_by_name_and_a_script_beside_it_by_value(tmp_path):
    files = {
        "vendored/__init__.py": "def shifted(n):\n    return n + len('installed text')\n",
        "vendored-1.0.dist-info/RECORD": "vendored/__init__.py,,\n",
        "beside.py": "def scaled(n):\n    return n * len('loose text')\n",
        "sender.py": "import pickle, udfkit as uk\n"
        "from beside import scaled\nfrom vendored import shifted\n"
        "@uk.udf\ndef f(n: int) -> int:\n    return shifted(scaled(n))\n"
        "with open('sent', 'wb') as file:\n    pickle.dump(f, file)\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, "sender.py"], cwd=tmp_path, check=True)
    sent = (tmp_path / "sent").read_bytes()
    assert b"loose text" in sent
    assert b"installed text" not in sent
