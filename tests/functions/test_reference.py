"""The reference of the built-ins says what their definitions do."""

import runpy
from pathlib import Path


def test_the_page_is_not_stale():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "generate_functions.py"))
    is_fresh = generator["PAGE"].read_text(encoding="utf-8") == generator["page"]()
    assert is_fresh, "docs/functions.md is stale: run `python docs/generate_functions.py`"
