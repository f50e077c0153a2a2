"""`uk.apply`: any Python function, as it stands, on each value or row of a user's own data.

Compiled code gives a result for each row that it can. CPython then runs the function itself, on
the user's own objects, for the rows that are left: those that fail, decline, or reach a cut.

    kernel    compiles a call for the columns that it reads, and runs it
    run       the order of the two halves, and errors
    objects   Python objects as Arrow columns
    results   compiled values as Arrow columns, and those as Python objects again
    arrow     the data of Arrow, Polars and NumPy
    pandas    pandas's data, and `dtypes` its results
    groups    pandas's groups and windows
"""

import functools
from importlib import import_module
from typing import Any

from udfkit.adapters.columns import is_column
from udfkit.registry.function import CALLERS, Caller


@functools.cache
def _entry() -> Any:
    """Imported on use: it brings the compiler with it."""
    return import_module(f"{__name__}.entry")


CALLERS.append(Caller(is_column, lambda *call: _entry().on_columns(*call)))
