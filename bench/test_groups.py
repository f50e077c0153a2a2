"""Aggregates, scans and windows: time a row as the rows grow, and memory.

Run as a script with a case's name and a number of rows, it prints that case's bytes.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from timing import best, ratio

import udfkit as uk

CASES = {
    "an aggregate": ("longest_run(x)", "key"),
    "an aggregate of tiny groups": ("longest_run(x)", "pair"),
    "a scan": ("capped_balance(x) OVER (PARTITION BY key)", None),
    "a scan in order": ("capped_balance(x) OVER (PARTITION BY key ORDER BY moment)", None),
    "a running sum": ("sum(x) OVER (PARTITION BY key ROWS UNBOUNDED PRECEDING)", None),
    "a rolling function": ("longest_run(x) OVER (ROWS 9 PRECEDING)", None),
}


@uk.udf(strict=True)
def longest_run(values: list[float]) -> int:
    longest = run = 0
    for value in values:
        run = run + 1 if value > 0.5 else 0
        longest = max(longest, run)
    return longest


@uk.udf(strict=True)
def capped_balance(amounts: list[float]) -> Iterator[float]:
    balance = 0.0
    for amount in amounts:
        balance = min(max(balance + amount - 0.45, 0.0), 2.0)
        yield balance


def prepared(case, rows):
    """A plan, and its table. `key` makes 20,000 groups, and `pair` one for every two rows."""
    rng, (select, group_by) = np.random.default_rng(0), CASES[case]
    highs = {"key": 20_000, "pair": rows // 2, "moment": 10**14}
    columns = {name: high for name, high in highs.items() if name in f"{select} {group_by}"}
    table = pa.table(
        {n: rng.integers(0, h, rows) for n, h in columns.items()} | {"x": rng.random(rows)}
    )
    table = pa.Table.from_batches(table.to_batches(2**17))
    return uk.compile(table.schema, {"r": select}, group_by=group_by), table


@pytest.mark.parametrize("case", CASES)
def test_time_per_row_is_level(figure, scaled, case):
    (plan, large), (_, small) = (prepared(case, scaled(n * 10**6)) for n in (20, 2))

    def measure():
        long, short = best(lambda: plan(large, threads=1), lambda: plan(small, threads=1), rounds=4)
        return ratio(long / len(large), short / len(small))

    figure(f"Time a row of {case} at 20 million rows, over that at 2 million", measure, at_most=1.5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("case", CASES)
def test_peak_memory(figure, scaled, case):
    def measure():
        # Arrow's own pool keeps what is freed, which would count as held.
        environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
        command = [sys.executable, __file__, case, str(scaled(20_000_000))]
        held, read = map(int, subprocess.check_output(command, env=environment).split())
        return max(held, 1) / read, f"{held / 1e6:.0f} against {read / 1e6:.0f} MB"

    figure(f"Peak memory of {case}, less its result, over the columns read", measure, at_most=3)


def resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


if __name__ == "__main__":
    plan, table = prepared(sys.argv[1], int(sys.argv[2]))
    plan(table[:5_000])
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts afresh.
    before, result = resident("VmRSS"), plan(table)
    print(resident("VmHWM") - before - result.nbytes, table.nbytes)
