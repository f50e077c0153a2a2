"""The digits below a microsecond, which only pandas's subclasses of Python's times can hold."""

import importlib
from typing import Any


def in_pandas(class_name: str, nanoseconds: int, **options: Any) -> Any:
    """A `pd.Timestamp` or a `pd.Timedelta`. ValueError if pandas is not installed."""
    try:
        pandas = importlib.import_module("pandas")
    except ImportError:
        raise ValueError("without pandas, Python cannot hold digits below a microsecond") from None
    return getattr(pandas, class_name)(nanoseconds, **options)


def spare_nanoseconds(value: Any) -> int:
    """What a datetime or a timedelta holds beyond its microseconds."""
    spare = getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0)
    if spare != spare:
        raise ValueError("NaT is not a time: return None for a null")
    return spare
