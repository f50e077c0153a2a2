"""`pd.to_numeric` of one value."""

import re
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Static, decline, implements
from udfkit.stdlib.containers.equality import by_member

_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_EXACT_DIGITS = 15
"""Past these, pandas may round otherwise than `float` does."""
_NOT_A_NUMBER = re.compile(r"[^\0]*?[^-+.0-9\sAEFINTYaefinty\0]")


def _to_number(value: Any, errors: str) -> Any:
    if isinstance(value, int | float):
        return value
    if value is None or value == "":
        return np.float64(np.nan)
    if len(value) <= _EXACT_DIGITS and _PLAIN.fullmatch(value):
        return np.float64(float(value)) if "." in value else np.int64(int(value))
    return np.float64(np.nan) if errors == "coerce" and _NOT_A_NUMBER.match(value) else decline()


@implements(pd.to_numeric, fold=False)
def to_numeric(arg: int | float | str | None, errors: Static[str] = "raise") -> Any:
    if errors != "raise" and errors != "coerce":
        decline()
    return by_member(_to_number, arg, errors)
