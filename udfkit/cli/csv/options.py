"""The flags that settle what a CSV file leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CsvOptions:
    """Each field is the flag of the same name. None leaves the choice to the file."""

    encoding: str | None = None
    delimiter: str | None = None
    skip_lines: int | None = None
    header_rows: int | None = None
    skip_footer: int | None = None
    pad_rows: bool = False
    keep_blank_rows: bool | None = None
    clean_text: bool = False
    decimal: str | None = None
    date_order: str | None = None
    nulls: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
