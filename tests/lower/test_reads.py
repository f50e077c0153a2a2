"""The record of what lowering read notices each change to it, and no other."""

import calendar
import decimal
import importlib.util
import locale
import os
import sys
import types
from unittest import mock
from urllib import parse

import numba
import numpy as np
import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.lower import INT, Refusal, Session, compile_time, freeze, from_source, watch

WORLD = """
import calendar, collections, dataclasses, decimal, enum, functools, operator, types
RATE, UNREAD, LOG = 2, 0, []
TABLE, NESTED = {1: 2}, {1: [1, 2]}
KEYS, GET, ADD = TABLE.keys(), operator.attrgetter("rate"), functools.partial(sum, NESTED[1])
OPTIONS, module = types.SimpleNamespace(rate=2), types.ModuleType("settings")
module.rate = 2
CONTEXT = decimal.Context(prec=5)

class Tariff:
    fee, steps = 1, [1]
    def price(self): return self.fee

@dataclasses.dataclass(slots=True)
class Band:
    low: int

class Size(enum.Enum):
    SMALL = 1
    def __str__(self): return str(RATE)

class Offer(Tariff): pass
class Steps(list): pass

@functools.cache
def loaded(): return [1]

@functools.cache
def product(m, n): return m * n

Size.SMALL.weight = 1
TARIFF, BANDS = Tariff(), [Band(1), Band(2)]

def helper(n, by=1, *, more=[1]): return n * by + more[0]
def other(n, by=1, *, more=[1]): return 0

def enclose():
    held = 1
    return lambda: held

enclosed, helper.rate = enclose(), 1
"""
CHANGES = {
    "RATE": "RATE = 3",
    "abs(n)": "abs = other",
    "n in KEYS": "TABLE[5] = 1",
    "TABLE.get(n, 0)": "TABLE[1] = 2.0",
    "NESTED[1][n]": "NESTED[1].append(1)",
    "ADD()": "NESTED[1][0] = 5",
    "getattr(OPTIONS, 'rate', 1)": "OPTIONS.rate = 3",
    "hasattr(OPTIONS, 'new')": "OPTIONS.new = 3",
    "GET(OPTIONS)": "del OPTIONS.rate",
    "module.rate": "module.rate = 3",
    "TARIFF.price()": "TARIFF.price = enclosed",
    "TARIFF.price() + 1": "Tariff.price = lambda self: 0",
    "Tariff().price()": "Tariff.fee = 3",
    "Tariff().steps[n]": "Tariff.steps.append(2)",
    "1 if TARIFF else 0": "Tariff.__bool__ = lambda self: False",
    "BANDS[n].low": "BANDS[1].low = 3",
    "Size(n).weight": "Size.SMALL.weight = 3",
    "helper(n)": "helper.__code__ = other.__code__",
    "helper(n) + 1": "helper.__defaults__ = (2,)",
    "helper(n) + 2": "helper.__kwdefaults__['more'][0] = 2",
    "helper.rate": "helper.rate = 2",
    "enclosed()": "enclosed.__closure__[0].cell_contents = 2",
    "CONTEXT.prec": "CONTEXT.prec = 6",
    "isinstance(TARIFF, Offer)": "TARIFF.__class__ = Offer",
    "str(Size.SMALL)": "RATE = 3",
    "f'{Size(n)}'": "RATE = 3",
    "'{0[0].rate}'.format((OPTIONS,))": "OPTIONS.rate = 3",
    "loaded()[n]": "loaded().append(2)",
    "product(n, 2)": "product(1.0, 2)",
}


def written(text):
    return from_source(WORLD + text, {"__name__": __name__})


def reads_of(function):
    session = Session()
    session.lower(function, INT)
    return session.reads


@pytest.mark.parametrize("copy", [freeze, lambda function: function], ids=["frozen", "live"])
@pytest.mark.parametrize("read", CHANGES)
def test_a_change_is_noticed(read, copy):
    function = written(f"def f(n): return {read}")
    reads = reads_of(copy(function))
    exec("UNREAD = OPTIONS.unread = module.unread = 1; LOG.append(1)", function.__globals__)
    assert reads.holds()
    exec(CHANGES[read], function.__globals__)
    assert not reads.holds()


@pytest.mark.parametrize("read", ["str([OPTIONS])", "[OPTIONS] == [module]", "STEPS[n]"])
def test_what_would_be_read_with_no_record_is_refused(read):
    with pytest.raises(Refusal):
        reads_of(written(f"STEPS = Steps([1])\ndef f(n): return {read}"))


@pytest.mark.parametrize(
    "read, owner, name, value",
    [
        ("len(sys.argv)", sys, "argv", []),
        ("os.path.basename('a')", os.path, "basename", str.upper),
        ("parse.urlparse('a:b;c' * n).params", parse, "uses_params", ["a"]),
        ("0", os, "environ", {"TZ": "Europe/Zurich"}),
    ],
)
def test_a_change_to_a_library_is_noticed(read, owner, name, value):
    reads = reads_of(from_source(f"def f(n): return {read}", globals()))
    assert reads.holds()
    with mock.patch.object(owner, name, value):
        assert not reads.holds()


def test_what_only_a_cut_branch_reads_is_left_out():
    function = written("def f(n):\n if n < 0:\n  LOG.append(n)\n return n * RATE")
    session = Session()
    assert session.lower_partly(function, INT).instance
    function(-1)
    assert session.reads.holds()
    assert session.reads.labels == ["RATE"]


def test_the_cost_of_a_check_counts_the_items_of_containers():
    function = written("TABLE = dict.fromkeys(range(500), 1)\ndef f(n): return TABLE[n]")
    assert 1900 < reads_of(function).checks_for(10**6) < 2010


def test_library_code_is_lowered_again_when_what_it_watches_changes():
    setting = [1]
    namespace = {"__name__": "udfkit.example", "get": compile_time(lambda: watch(setting.copy)[0])}
    function = from_source("def f(n): return get()", namespace)
    first, recalled = Session().lower(function, INT), reads_of(function)
    assert Session().lower(function, INT) is first
    setting[0] = 2
    assert not recalled.holds()
    assert Session().lower(function, INT).result.value == 2


def seen_by_calls(body):
    function, column = uk.udf(body), pa.array([1, 2, 3])
    assert function(column).to_pylist() == [body(n) for n in (1, 2, 3)]
    yield
    assert function(column).to_pylist() == [body(n) for n in (1, 2, 3)]


def test_a_call_sees_the_first_weekday():
    def second_week(month: int) -> int:
        return calendar.monthcalendar(2024, month)[1][0]

    try:
        for _ in seen_by_calls(second_week):
            calendar.setfirstweekday(calendar.SUNDAY)
    finally:
        calendar.setfirstweekday(calendar.MONDAY)


def test_settings_of_the_process_are_read():
    function = written("def f(n): return calendar.month_name[n]")
    first, reads = locale.setlocale(locale.LC_TIME), reads_of(function)
    with decimal.localcontext(prec=3):
        assert not reads.holds()
    assert reads.holds()
    try:
        locale.setlocale(locale.LC_TIME, "C.UTF-8" if first == "C" else "C")
        assert not reads.holds()
    except locale.Error:
        pytest.skip("there is only one locale")
    finally:
        locale.setlocale(locale.LC_TIME, first)


def test_numpy_s_way_of_printing_is_read():
    reads = reads_of(from_source("def f(n): return repr(np.float64(n))", {"np": np}))
    with np.printoptions(legacy="1.13"):
        assert not reads.holds()
    assert reads.holds()


def test_a_replay_sees_what_compiled_code_never_reads():
    settings = types.SimpleNamespace(fallback=1)

    def guarded(n: int) -> int:
        try:
            return int(float((n << 62) ** 20))
        except OverflowError:
            return settings.fallback

    for _ in seen_by_calls(guarded):
        settings.fallback = 2


@pytest.mark.parametrize("name", ["profile", "calendar", "dateutil", "scipy"])
def test_a_module_with_a_library_s_name_is_the_user_s(name, tmp_path, monkeypatch):
    (path := tmp_path / f"{name}.py").write_text("RATE = 2\ndef scale(n): return n * RATE\n")
    spec = importlib.util.spec_from_file_location(name, path)
    spec.loader.exec_module(own := importlib.util.module_from_spec(spec))
    if name not in sys.modules:
        monkeypatch.setitem(sys.modules, name, own)

    def scaled(n: int) -> int:
        return own.scale(n) + own.RATE

    for _ in seen_by_calls(scaled):
        own.RATE = 5


def test_the_python_of_a_jitted_function():
    jitted = numba.njit(lambda n: n + 1)

    def unwrapped(n: int) -> int:
        return jitted.py_func(n)

    assert uk.udf(unwrapped, strict=True)(pa.array([1])).to_pylist() == [2]
