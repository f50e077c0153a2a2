"""Runs the examples in built-ins' docstrings through the binder and the interpreter."""

import datetime as dt
import doctest
from collections import defaultdict
from decimal import Decimal
from functools import cache

import pyarrow as pa

import udfkit as uk
from udfkit.expr import bound
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.expr.interpreter import Failure, error_of, evaluate_row
from udfkit.stored import to_python


@cache
def definitions():
    """Each definition of a built-in, once."""
    functions = uk.registry.functions(builtin=True).values()
    return list(dict.fromkeys(d for f in functions for d in f.definitions if d.builtin))


def family_of(definition):
    return definition.module.partition(".")[2]


def value_of(expression, outcomes=None):
    """The Python value of an expression that reads no column."""
    [root] = bind(pa.schema([]), {"value": tree_of(expression)}).roots
    [outcome] = evaluate_row([root], None, outcomes)
    if isinstance(outcome, Failure):
        raise error_of(outcome, 0)
    return to_python(outcome, root.type)


def run_examples(definition, outcomes=None):
    """The report of the examples that failed: empty if none did."""

    def caller(name):
        return lambda *args, **named: value_of(uk.fn[name](*args, **named), outcomes)

    names = {name: caller(name) for name in uk.registry.functions(builtin=True)}
    names |= {name: getattr(dt, name) for name in ("date", "datetime", "time", "timedelta", "UTC")}
    names |= {"Decimal": Decimal, "sql": lambda text: value_of(text, outcomes)}
    test = doctest.DocTestParser().get_doctest(definition.doc, names, definition.name, None, 0)
    report = []
    doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(
        test, out=report.append
    )
    return "".join(report)


@cache
def example_arguments(name):
    """The (type, stored form) pairs that the examples of a function give each parameter."""
    outcomes, seen = {}, defaultdict(list)
    for definition in uk.registry.functions(builtin=True)[name.lower()].definitions:
        run_examples(definition, outcomes)
    for node in outcomes:
        if isinstance(node, bound.Call) and node.function.name == name:
            for baked in node.function.baked:
                seen[baked.name].append((baked.type, baked.value))
            for parameter, arg in zip(node.function.parameters, node.args):
                if not isinstance(outcomes.get(arg), Failure | None):
                    seen[parameter.name].append((parameter.type, outcomes[arg]))
    return seen
