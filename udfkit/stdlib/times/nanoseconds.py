"""Python's own times have no digits below a microsecond. A value that has is left to pandas."""

from datetime import datetime, timedelta
from typing import Any

from udfkit.lower import decline, implements
from udfkit.native import nanoseconds


@implements(nanoseconds.in_pandas, fold=False)
def in_pandas(class_name: str, count: int, tz: Any = None) -> Any:
    decline()


@implements(nanoseconds.spare_nanoseconds, fold=False)
def spare_nanoseconds(value: datetime | timedelta) -> int:
    return 0
