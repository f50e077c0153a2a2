"""The `json` module."""

from udfkit.stdlib.on_demand.json import loading, writing  # noqa: F401  (They register.)
