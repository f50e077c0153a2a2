"""Pickles that released versions wrote still load and run, and newer formats are refused."""

import datetime as dt
import pickle
import pickletools
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import udfkit as uk
import udfkit.gandiva
from udfkit.registry import formats
from udfkit.registry.namespaces import builtin_definitions

HERE = Path(__file__).parent
PYTHON = "python{}.{}".format(*sys.version_info)
BATCH = pa.record_batch({"n": [2, 0, 1], "s": ["a1", "B", "b"]})


@pytest.fixture(params=sorted(HERE.glob(f"*-{PYTHON}.pickle")), ids=lambda path: path.stem)
def written(request):
    return pickle.loads(request.param.read_bytes())


@pytest.fixture(params=["as written", "sent on"])
def load(request, written):
    def load(label):
        value = pickle.loads(written[label])
        return pickle.loads(pickle.dumps(value)) if request.param == "sent on" else value

    return load


def test_a_function(load):
    assert load("function")(BATCH["s"], BATCH["n"]).to_pylist() == [
        {"word": "1a", "n": 4},
        None,
        {"word": "b", "n": 3},
    ]


def test_overloads(load):
    doubled = load("overloads")
    assert doubled(BATCH["n"]).to_pylist() == [4, 0, 2]
    assert doubled(BATCH["s"]).to_pylist() == ["a1a1", "BB", "bb"]


@pytest.mark.parametrize(
    ("label", "given", "expected"),
    [
        ("upper", "é", "É"),
        ("length", [1, 2], 2),
        ("round", Decimal("2.500"), Decimal(3)),
        ("year", dt.date(1999, 1, 2), 1999),
    ],
)
def test_a_built_in(load, label, given, expected):
    assert load(label)(pa.array([given])).to_pylist() == [expected]


def test_an_expression(load):
    assert uk.evaluate(load("expression"), BATCH).to_pylist() == ["a1a1", "z", "z"]


def test_a_plan(load):
    assert load("plan")(BATCH).to_pydict() == {
        "pair": [{"word": "1a", "n": 4}, {"word": "b", "n": 3}],
        "box": [{"side": 2, "marks": ["x", "x"]}, {"side": 1, "marks": ["x"]}],
        "third": [Decimal("0.667"), Decimal("0.333")],
        "up": ["A1", "B"],
    }


def test_a_filter_and_a_projector(load):
    projector, selection = load("projector"), load("filter").evaluate(BATCH)
    assert projector.evaluate(BATCH, selection).to_pydict() == {"half": [3], "s": ["a1a1"]}
    assert projector.evaluate(BATCH)["half"].to_pylist() == [3, None, 6]


def test_every_built_in_is_found_by_its_signature():
    definitions = list(dict.fromkeys(d for _, d in builtin_definitions()))
    assert udfkit.gandiva and len(definitions) > 700
    assert pickle.loads(pickle.dumps(uk.Function(definitions))).definitions == definitions


def test_new_pickles_name_no_signature_and_no_module_of_built_ins():
    @uk.udf
    def size(text: str) -> int:
        return len(text)

    payload = pickle.dumps([size, uk.registry.lookup("upper", [pa.string()])])
    words = repr([argument for _, argument, _ in pickletools.genops(payload)])
    assert "registry.pickling" in words
    assert not [x for x in ("Signature", "Slot", "kinds", "udfkit_functions") if x in words]


@pytest.mark.parametrize("value", [uk.col("a") + 1, uk.registry.lookup("upper", [pa.string()])])
def test_a_newer_format_is_refused(monkeypatch, value):
    with monkeypatch.context() as patch:
        patch.setattr(formats, "FORMAT", formats.FORMAT + 1)
        payload = pickle.dumps(value)
    with pytest.raises(uk.InputError, match=f"format {formats.FORMAT + 1}, by a newer udfkit"):
        pickle.loads(payload)
