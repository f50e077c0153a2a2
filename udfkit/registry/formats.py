"""The number of the pickles' format, and where the names in older formats have gone.

Format 1 has no number. It names a built-in by its module and the index of its overload, so a new
overload goes after the old ones. It also holds `Signature`, `Slot` and the kinds, field by field.
"""

from typing import Any

from udfkit.errors import InputError

FORMAT = 2

_FAMILIES = {
    "numbers": "bits casts decimals numerals numeric transcendental",
    "text": "digests templates _graphemes _re2 _wildcards text_display text_encodings"
    " text_graphemes text_joining text_paths text_similarity",
    "time": "_moments time_arithmetic time_casts time_formats time_parts time_units time_values",
    "nested": "list_aggregates list_search lists maps nested_casts nested_parsing structs vectors",
}
_MOVED_SINCE_1 = {
    **{
        name: f"{family}.{name.removeprefix(f'{family}_')}"
        for family, names in _FAMILIES.items()
        for name in names.split()
    },
    "patterns": "text.regexps",
    "text": "text.strings",
    "text_patterns": "text.wildcards",
    "_nested": "nested._common",
    "_time_reading": "time._reading",
    "_time_writing": "time._writing",
}
"""The modules of `udfkit_functions`."""


class Stamp:
    """Goes first in a pickle, so that its format is checked before any other name is looked up."""

    def __reduce__(self) -> tuple[Any, ...]:
        return check, (FORMAT,)


def check(format: int) -> int:
    if format > FORMAT:
        raise InputError(
            f"this was pickled in format {format}, by a newer udfkit. This one reads formats up to "
            f"{FORMAT}: upgrade it."
        )
    return format


def current_module(name: str) -> str:
    """Today's name for a module that format 1 names."""
    package, _, rest = name.partition(".")
    is_moved = package == "udfkit_functions" and rest in _MOVED_SINCE_1
    return f"{package}.{_MOVED_SINCE_1[rest]}" if is_moved else name
