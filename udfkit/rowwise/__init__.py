"""`uk.apply`: any Python function, as it stands, on each value or row of a user's own data.

Compiled code gives a result for each row that it can. CPython then runs the function itself, on
the user's own objects, for the rows that are left: those that fail, decline, or reach a cut.

    entry            the public functions
    job              what is asked, and CPython's way to do it, which small work never leaves
    kernel           compiles a call for the columns that it reads, and runs it
    run              the order of the two halves
    objects          Python objects as Arrow columns
    results          compiled values as Arrow columns, and those as Python objects again
    columns, arrow   the data of Arrow, Polars and NumPy
    pandas           pandas's data, with `pandas_columns` to compile for it and `dtypes` for results
    groups           pandas's groups and windows
"""

import functools
from importlib import import_module
from typing import Any

from udfkit.adapters.columns import is_column
from udfkit.registry.function import CALLERS, Caller


@functools.cache
def _columns() -> Any:
    """Imported on use: it brings the compiler with it."""
    return import_module(f"{__name__}.columns")


CALLERS.append(Caller(is_column, lambda *call: _columns().on_columns(*call), True))
