"""Every built-in is documented, and the examples in its docstring hold."""

import pytest
from support.docstrings import definitions, family_of, run_examples

import udfkit as uk

DOCUMENTED = [definition for definition in definitions() if ">>>" in definition.doc]


@pytest.mark.parametrize("definition", DOCUMENTED, ids=lambda d: f"{family_of(d)}-{d.name}")
def test_examples_hold(definition):
    report = run_examples(definition)
    assert not report, report


def test_every_name_has_an_example():
    functions = uk.registry.functions(builtin=True)
    bare = [n for n, f in functions.items() if not any(">>>" in d.doc for d in f.definitions)]
    assert bare == ["."]  # Written `column.field`, so it needs a column.
