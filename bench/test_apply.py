"""`uk.apply` against pandas's own, from frame to frame, on functions written for pandas."""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tables
from timing import best, ratio, seconds

import udfkit as uk


def status(row):
    if pd.isna(row["arr_delay"]):
        return "lost"
    return "late" if row["arr_delay"] > 15 + row["distance"] / 100 else "on time"


FUNCTIONS = {
    "a row, with branches": (None, status),
    "a row, with NumPy": (None, lambda row: np.log1p(row.distance) * np.sqrt(row.hour)),
    "a column of text": ("dest", lambda code: f"to {code.strip().title()}"),
    "a column of timestamps": ("departure", lambda moment: moment.weekday() >= 5),
    "a column of JSON": ("record", lambda text: json.loads(text)["route"]["to"]),
}
SCRIPT = """
import numpy as np, pandas as pd
def cost(row):
    return row["n"] * 0.5 if row["n"] % 7 else 0.0
frame = pd.DataFrame({{"n": np.arange({rows})}})
{call}
"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_against_pandas(figure, scaled, name):
    rows, (column, function) = scaled(2**18), FUNCTIONS[name]
    frame = pa.ipc.open_file(str(tables.cached("flights", rows))).read_pandas()
    data, axis = (frame[column], {}) if column else (frame, {"axis": 1})
    jobs = lambda: data.apply(function, **axis), lambda: uk.apply(data, function, threads=1)
    assert jobs[0]().equals(jobs[1]())
    figure(f"A function of {name}", lambda: ratio(*best(*jobs, rounds=2)), table="apply")


@pytest.mark.parametrize("rows", [1_000, 100_000, 1_000_000])
def test_a_whole_script(figure, scaled, rows):
    def run(call):
        with tempfile.TemporaryDirectory() as folder:
            settings = os.environ | {"UDFKIT_CACHE_DIR": folder, "UDFKIT_COMPILE": "auto"}
            script = SCRIPT.format(rows=scaled(rows), call=call)
            return seconds(
                lambda: subprocess.check_call([sys.executable, "-c", script], env=settings)
            )

    calls = "frame.apply(cost, axis=1)", "import udfkit as uk; uk.apply(frame, cost)"
    label = f"A whole script on {scaled(rows):,} rows, from an empty cache"
    figure(label, lambda: ratio(*(min(map(run, [call] * 2)) for call in calls)), table="apply")
