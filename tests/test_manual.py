import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "['unknown', 'gold']"),
        ("docs/tutorial.md", "postage is native."),
        ("docs/python.md", ""),
        ("docs/plans.md", ""),
        ("docs/expressions.md", ""),
        ("docs/groups.md", ""),
        ("docs/json.md", ""),
        ("docs/numpy.md", ""),
        ("docs/optimizer.md", "Running"),
        ("docs/pandas.md", "total is native."),
    ],
)
def test_the_examples_run(page, printed, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    (script := tmp_path / "examples.py").write_text("\n".join(blocks), "utf-8")
    run = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True)
    assert (run.returncode, run.stderr, run.stdout.partition("\n")[0]) == (0, "", printed)
