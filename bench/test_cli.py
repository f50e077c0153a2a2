"""`udfkit run` on a CSV file against a pandas script, each as a whole process."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import pandas as pd
import pyarrow as pa
import pytest
import tables
from timing import best, ratio

COLUMNS = ["carrier", "flight", "tailnum", "origin", "dest", "arr_delay", "distance"]
FUNCTIONS = """
def airport(code: str) -> str:
    return f"to {code.strip().title()}"

def status(delay: float, distance: int) -> str:
    return "late" if delay > 15 + distance / 100 else "on time"
"""
SCRIPT = """
import pandas as pd
from mine import *
df = pd.read_csv("in.csv")
{}
df.to_csv("pandas.csv", index=False)
"""
JOBS = {
    "a function of a row": (
        "df['r'] = df.apply(lambda row: status(row.arr_delay, row.distance), axis=1)",
        ["--udfs", "mine.py", "-s", "*", "status(arr_delay, distance) AS r"],
    ),
    "a function of a column": (
        "df['r'] = df.dest.apply(airport)",
        ["--udfs", "mine.py", "-s", "*", "airport(dest) AS r"],
    ),
    "arithmetic and a filter": (
        "df = df[df.distance > 500].assign(r=lambda df: df.distance * 2)",
        ["-s", "*", "distance * 2 AS r", "-w", "distance > 500"],
    ),
}


@pytest.mark.parametrize("is_cached", [False, True], ids=["first", "again"])
@pytest.mark.parametrize("name", JOBS)
def test_against_a_pandas_script(figure, scaled, tmp_path, name, is_cached):
    rows, (line, flags) = scaled(200_000), JOBS[name]
    flights = pa.ipc.open_file(str(tables.cached("flights", 2 * rows))).read_all()
    frame = flights.select(COLUMNS).drop_null()[:rows].to_pandas()
    frame.to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "mine.py").write_text(FUNCTIONS)

    def run(*arguments):
        cache = tmp_path / "cache" if is_cached else tempfile.mkdtemp(dir=tmp_path)
        settings = os.environ | {"UDFKIT_CACHE_DIR": str(cache), "UDFKIT_COMPILE": "auto"}
        subprocess.check_call([sys.executable, *arguments], cwd=tmp_path, env=settings)

    theirs = partial(run, "-c", SCRIPT.format(line))
    ours = partial(run, "-m", "udfkit", "run", "in.csv", *flags, "-o", "udfkit.csv")
    state = "run again" if is_cached else "from an empty cache"
    label = f"{name.capitalize()}, {state}"
    figure(label, lambda: ratio(*best(theirs, ours, rounds=5)), table="cli")
    assert pd.read_csv(tmp_path / "udfkit.csv").equals(pd.read_csv(tmp_path / "pandas.csv"))
