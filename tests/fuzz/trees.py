"""Random expressions over data of every layout: plans against the interpreter and DuckDB.

The interpreter sees each of a few distinct rows once. A plan sees them many times over, in an
order that puts the first failure anywhere in a word, a block or a thread's share.
"""

import functools
import random
import warnings
from unittest import mock

import pyarrow as pa
from fuzz import trees_duckdb
from fuzz.layouts import Builder, unaligned
from fuzz.trees_grower import ROWS, Grower
from support.switching import switching_at

import udfkit as uk
from udfkit.expr.bind import bind
from udfkit.expr.interpreter import Failure, error_of, evaluate_row
from udfkit.expr.render import render
from udfkit.runtime import scheduler
from udfkit.stored import to_stored

TREES = 24
LENGTHS = [0, 1, 7, 63, 64, 65, 127, 129, 200, 300, 1023, 1024, 1025, 2049]


def fuzz(seed):
    grower = Grower(random.Random(seed), is_narrow=seed % 4 != 0)
    trees = [grower.grow() for _ in range(TREES)]
    return TREES, trees_duckdb.faults(grower) + plan_faults(grower, trees)


def plan_faults(grower, trees, place=unaligned):
    """How plans of the trees differ from the interpreter. `place` makes each input buffer."""
    rng, faults = grower.rng, []
    # Of many outputs, one fails on nearly every row, so a plan that raises gets only a few.
    for on_error, outputs in ("null", trees), ("raise", rng.sample(trees[-12:], 2)):
        where = grower.condition() if rng.random() < 0.4 else None
        turn = rng.choice([0, 0, 1500, scheduler.WORTH_FAST_FORMS])
        with (
            mock.patch.multiple(scheduler, _WORTH_A_THREAD=1, SMALL=64, WORTH_FAST_FORMS=turn),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", uk.FallbackWarning)
            faults += _Trial(grower, outputs, where, on_error).faults(Builder(rng, place))
    return faults


class _Trial:
    def __init__(self, grower, trees, where, on_error):
        self.rng, self.trees, self.where, self.on_error = grower.rng, trees, where, on_error
        select = {f"r{at}": tree for at, tree in enumerate(trees)}
        self._compile = functools.partial(
            uk.compile,
            grower.schema,
            {name: uk.Expression(tree) for name, tree in select.items()},
            where and uk.Expression(where),
            on_error=on_error,
        )
        self.plan = self._compile()
        self.schema = pa.schema(map(grower.schema.field, self.plan.columns or ["c0"]))
        self.columns = {name: grower.columns[name] for name in self.schema.names}
        query = bind(grower.schema, select, where)
        self.outcomes = [self._interpret(query, grower.columns, row) for row in range(ROWS)]

    def _interpret(self, query, columns, row):
        """The outputs of a row, None if it is dropped, or the failures that it may report."""
        outcomes = evaluate_row(query.roots, lambda column: columns[column.name][row])
        condition = outcomes.pop(0) if query.where else True
        reached = outcomes if condition is True else [condition]
        failure = next((each for each in reached if isinstance(each, Failure)), None)
        if failure and self.on_error == "raise":
            return failure
        if condition is True:
            return [None if isinstance(each, Failure) else each for each in outcomes]
        return None

    def faults(self, builder):
        rng = self.rng
        fine = [row for row in range(ROWS) if not isinstance(self.outcomes[row], Failure)]
        for turn in range(2 if self.on_error == "null" else 4):
            length = rng.choice(LENGTHS[:10] if turn % 2 else LENGTHS)
            head = rng.choice([length, rng.randint(0, length), max(length - 2, 0)]) * bool(fine)
            rows = rng.choices(fine, k=head) + rng.choices(range(ROWS), k=length - head)
            columns = [[values[row] for row in rows] for values in self.columns.values()]
            data = rng.choice([builder.table, builder.batch])(self.schema, columns)
            fault = self._fault(self.plan, data, rows, rng.choice([1, 2, 3]))
            if turn == 1 and not fault:
                with switching_at(random.Random(length).randint(0, length)):
                    fault = self._fault(self._compile(), data, rows, 1)
            if fault:
                types = ", ".join(f"{field.name}: {field.type}" for field in self.schema)
                where = self.where and render(self.where)
                return [f"{fault}\n  where {where}, on_error={self.on_error}\n  {types}"]
        return []

    def _fault(self, plan, data, rows, threads):
        outcomes = [self.outcomes[row] for row in rows]
        errors = (error_of(o, at) for at, o in enumerate(outcomes) if isinstance(o, Failure))
        expected, shown = next(errors, None), list(map(render, self.trees))
        try:
            result = plan(data, threads=threads)
        except uk.EvaluationError as error:
            if expected is not None and error.row == expected.row:
                is_explained = error.__cause__ is not None
                return None if is_explained else f"{shown}: {error!r} has no cause"
            return f"{shown}: {error!r}, not {expected!r}"
        if expected is not None:
            return f"{shown}: no error, not {expected!r}"
        result.validate(full=True)
        kept = [row for row in rows if self.outcomes[row] is not None]
        if len(result) != len(kept):
            return f"{len(result)} rows, not {len(kept)}"
        for at, (tree, column) in enumerate(zip(self.trees, result.columns)):
            wanted = {row: repr(self.outcomes[row][at]) for row in set(kept)}
            for row, value in zip(kept, to_stored(column)):
                if repr(value) != wanted[row]:
                    given = {n: v[row] for n, v in self.columns.items() if n in render(tree)}
                    return f"{render(tree)} on {given}: {value!r}, not {wanted[row]}"
        return None
