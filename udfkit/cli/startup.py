"""pyarrow imports pandas for its first array of objects, which can outlast a whole query."""

import sys

import pyarrow as pa


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_from_arrow() -> None:
    """Let pyarrow look for it once, in vain. Other code can still import it."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([""])
    finally:
        sys.meta_path.remove(finder)
