"""SQL text in DuckDB's dialect, as a tree.

The grammar is written here: a general SQL parser rewrites calls, groups operators unlike DuckDB,
overflows Python's stack on a few dozen nested calls, and takes longer to import than udfkit.
"""

# ruff: noqa: SIM905

import functools

import pyarrow as pa

from udfkit import limits
from udfkit.expr.nodes import Column, Expr
from udfkit.expr.sql.operands import call, operand, plain_literal
from udfkit.expr.sql.operators import Level, Rule, operators
from udfkit.expr.sql.tokens import END, STRING, Tokens
from udfkit.expr.sql.types import read_type

AGGREGATES = frozenset(
    """any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null
    arg_min arg_min_null argmax argmin array_agg avg bit_and bit_or bit_xor bitstring_agg bool_and
    bool_or corr count count_if count_star countif covar_pop covar_samp cume_dist dense_rank entropy
    favg fill first first_value fsum geomean group_concat histogram histogram_exact kahan_sum
    kurtosis kurtosis_pop lag last last_value lead list listagg mad max max_by mean median min
    min_by mode nth_value ntile percent_rank product quantile quantile_cont quantile_disc rank
    rank_dense regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy
    regr_syy reservoir_quantile row_number sem skewness stddev stddev_pop stddev_samp string_agg sum
    sumkahan var_pop var_samp variance weighted_avg""".split()
)
"""Aggregate and window functions. They parse as calls: a user's function may take the name."""


@functools.lru_cache(maxsize=128)
def parse(text: str) -> Expr:
    """One expression."""
    tokens = Tokens(text)
    tree = _read(tokens)
    _finish(tokens)
    return tree


def parse_select_item(text: str) -> tuple[str, Expr]:
    """The name and the tree of `EXPR AS name`, `name: EXPR`, or an EXPR that is its own name."""
    tokens = Tokens(text)
    name = None
    if tokens.key != "LAMBDA" and tokens.is_name() and tokens.peek() == ":":
        name = tokens.take()
        tokens.take()
    tree = _read(tokens)
    if name is None and tokens.accept("AS"):
        name = tokens.take() if tokens.key == STRING else tokens.name()
    _finish(tokens)
    if name is None:
        name = tree.path[-1] if isinstance(tree, Column) else text.strip()
    return name, tree


def parse_type(text: str) -> pa.DataType:
    """The Arrow type that SQL calls `text`, such as `DECIMAL(9, 2)[]`. ParseError if none."""
    tokens = Tokens(text)
    type = read_type(tokens)
    tokens.expect(END)
    return type


def _expression(tokens: Tokens, floor: int) -> Rule[Expr]:
    left = yield from operand(tokens)
    return (yield from operators(tokens, left, floor, call))


def _read(tokens: Tokens) -> Expr:
    """Run the rules, keeping those that wait for an operand on a list and off Python's stack."""
    waiting = [_expression(tokens, Level.OR)]
    answer = None
    while True:
        try:
            floor = next(waiting[-1]) if answer is None else waiting[-1].send(answer)
        except StopIteration as done:
            waiting.pop()
            answer = done.value
            if not waiting:
                return answer
        else:
            if answer := plain_literal(tokens):
                continue
            # An operand in parentheses waits twice for one level of the tree.
            limits.check(len(waiting) // 2, limits.TREE_DEPTH, "the expression's depth")
            waiting.append(_expression(tokens, floor))


def _finish(tokens: Tokens) -> None:
    if tokens.key != END and (tokens.key, tokens.peek()) != (";", END):
        tokens.unexpected("an operator or the end")
