"""Long IN lists, which skip a node for each literal, and ANY and ALL, against DuckDB."""

import duckdb
import pyarrow as pa
import pytest
from support import oracle
from support.interpreting import values

import udfkit as uk

TABLE = pa.table(
    {
        "small": pa.array([-128, 3, 127, None], pa.int8()),
        "big": pa.array([2**64 - 1, 3, 2**63, None], pa.uint64()),
        "x": [3.0, 3.5, -0.0, None],
        "s": ["3", "127", "1000", None],
    }
)
NUMBERS = ", ".join(map(str, range(100)))
TEXTS = ", ".join(f"'{n}'" for n in range(100))


@pytest.mark.parametrize("column", TABLE.column_names)
@pytest.mark.parametrize(
    "candidates",
    [NUMBERS, TEXTS, f"{NUMBERS}, NULL", f"1000, {NUMBERS}, -128", f"{NUMBERS}, {2**64 - 1}, big"],
    ids=["numbers", "texts", "null", "wider", "column"],
)
def test_a_long_list(column, candidates):
    sql = f"{column} IN ({candidates})"
    assert values(sql, TABLE) == oracle.ask_duckdb(sql, TABLE)[1]


@pytest.mark.parametrize("test", ["= ANY", "> ALL", "<> ALL", "< SOME"])
def test_a_comparison_with_each_item(test):
    lists = [[1, 2], [], None, [3, None], [2, None], [2]]
    table = pa.table({"n": [2] * 6 + [None] * 6, "items": lists * 2, "at": range(12)})
    sql = f"n {test}(items)"
    answer = duckdb.sql(f'SELECT {sql} FROM "table" ORDER BY "at"').fetchall()
    assert values(sql, table) == [value for (value,) in answer]
    assert uk.evaluate(sql, table).to_pylist() == values(sql, table)
