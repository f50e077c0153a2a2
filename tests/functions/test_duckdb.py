"""Every built-in against real DuckDB, and compiled against interpreted. `-k FAMILY` picks one."""

from collections import defaultdict

import pyarrow as pa
import pytest
from support import oracle
from support.differences import NOT_COMPARED
from support.docstrings import definitions, family_of

import udfkit as uk
from udfkit.stored import to_stored

OUTPUTS_A_PLAN = 25
COMPARED = [
    d
    for d in definitions()
    if not d.volatile
    and not {d.name, d.body.__name__, family_of(d).partition(".")[0]} & NOT_COMPARED.keys()
]
FAMILIES = defaultdict(list)
for definition in COMPARED:
    FAMILIES[family_of(definition)].append(definition)


@pytest.mark.parametrize(
    "definition", COMPARED, ids=lambda d: f"{family_of(d)}-{d.name}-{d.body.__name__}"
)
def test_interpreter_agrees_with_duckdb(definition):
    results = [oracle.disagreements(call) for call in oracle.calls(definition)]
    compared = [rows for rows in results if rows is not None]
    assert compared, f"DuckDB took none of {len(results)} calls of {definition.describe()}"
    problems = [oracle.describe(row) for rows in compared for row in rows[:2]]
    assert not problems, "\n".join(problems[:12])


@pytest.mark.parametrize("family", FAMILIES)
def test_compiled_agrees_with_interpreter(family):
    expected = []
    for definition in FAMILIES[family]:
        for call in oracle.calls(definition)[: None if oracle.FULL else 2]:
            try:
                expected.append((call, oracle.interpret(call)[1]))
            except uk.BindError:
                continue
    problems = []
    for first in range(0, len(expected), OUTPUTS_A_PLAN):
        group = expected[first : first + OUTPUTS_A_PLAN]
        tables = [call.table for call, _ in group]
        table = pa.table({name: t[name] for t in tables for name in t.column_names})
        select = {f"r{at}": uk.Expression(call.tree) for at, (call, _) in enumerate(group)}
        result = uk.compile(table.schema, select=select, on_error="null")(table)
        for (call, values), column in zip(group, result.columns):
            problems += [
                f"{call} on {[v[row] for _, v in call.columns.values()]}: {got!r}, not {want!r}"
                for row, (got, want) in enumerate(zip(to_stored(column), values))
                if not oracle.same(got, want)
            ][:1]
    assert not problems, "\n".join(problems[:20])
