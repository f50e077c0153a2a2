"""The oldest release of each host that udfkit works with."""

import re
from types import ModuleType

from udfkit.errors import InputError

FLOORS = {
    "datafusion": "52",
    "duckdb": "1.4.1",
    "pandas": "2.2",
    "polars": "1.32",
    "pyspark": "4.1",
}


def is_at_least(library: ModuleType, version: str) -> bool:
    is_mislabelled = (library.__name__, library.__version__) == ("polars", "0.50.0")
    return _numbers("1.32.1" if is_mislabelled else library.__version__) >= _numbers(version)


def require(library: ModuleType) -> None:
    """Raise InputError for a release that is too old."""
    name = library.__name__
    if not is_at_least(library, FLOORS[name]):
        raise InputError(
            f"udfkit needs {name} {FLOORS[name]} or later, and this is {library.__version__}. "
            f'Upgrade it: pip install "{name}>={FLOORS[name]}"'
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
