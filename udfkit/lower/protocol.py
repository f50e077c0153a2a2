"""Stubs for operations that syntax needs and Python has no name for. `stdlib` implements them."""

from typing import Any


def spend(fuel: int) -> None:
    """Count work done, and now and then see whether the run has been interrupted."""


def descend(levels: int) -> None:
    """Count a recursive call, or its return, and decline before the stack runs out."""


def new_header() -> Any:
    """The address of an empty list."""


def copy_into(target: Any, items: Any) -> Any:
    """Append `items` to the list `target`."""


def spread(target: Any, mapping: Any) -> None:
    """Add `**mapping` to the dict `target`."""


def concatenate(*pieces: str) -> Any:
    """Join the pieces of an f-string."""


def numeral_modulo(modulus: int, text: str | bytes, base: int = 10) -> Any:
    """`int(text, base) % modulus`, without ever holding the integer."""


def split_item(value: str | bytes, index: int, sep: Any = None, maxsplit: int = -1) -> Any:
    """`value.split(sep, maxsplit)[index]`, without making the list."""


def rsplit_item(value: str | bytes, index: int, sep: str | bytes, maxsplit: int = -1) -> Any:
    """The same of `rsplit`."""


def split_count(value: str | bytes, sep: str | bytes | None = None, maxsplit: int = -1) -> Any:
    """`len(value.split(sep, maxsplit))`, likewise."""


def split_pieces(value: str | bytes, sep: str | bytes | None = None, maxsplit: int = -1) -> Any:
    """`value.split(sep, maxsplit)` as an iterable for one pass."""


def count_items(items: Any) -> Any:
    """`len(list(items))`, without making the list."""


def exact_bool(value: bool) -> Any:
    """A bool as it is. Any other type is refused."""


def characters_among(text: str, members: bytes) -> Any:
    """A text's characters, in order, but for the ASCII ones that are not `members`."""


def exactly(items: Any, count: int, starred: bool) -> Any:
    """`items` as a list of `count` values to unpack, or of at least that many if `starred`."""


def pointer_field(pointer: Any, name: str) -> Any:
    """Read a field of the structure that `pointer` points to."""


def construct(cls: type, *args: Any, **named: Any) -> Any:
    """Call a class of the user's."""


def set_attribute(owner: Any, name: str, value: Any) -> None:
    """`owner.name = value`, for an object of the user's."""


def load(cell: Any) -> Any:
    """What a shared variable holds. Its cell is a list, which is empty while it is unbound."""


def store(cell: Any, value: Any) -> None:
    """Assign to a shared variable."""


def iterable(items: Any) -> Any:
    """A union with a member that opens, in the form that a loop is best compiled for."""


def resumable(items: Any) -> Any:
    """An iterator that keeps its place from one use to the next, as a generator's record cannot."""


def advance(iterator: Any) -> Any:
    """A generator of what is left in a resumable iterator."""


def signed_power(base: Any, exponent: Any) -> Any:
    """`base ** exponent`, where the exponent is likely to be negative."""


def as_builtin(value: Any, target: Any) -> Any:
    """The int or the float that `target` takes a library's number for, or else the number."""


def columns(rows: Any) -> Any:
    """`zip(*rows)` as a tuple, to be unpacked."""


def pandas_timestamp(ticks: int, unit: str, zone: Any) -> Any:
    """The `pd.Timestamp` at so many ticks since the epoch. Its unit and its zone are constants."""


def pandas_timedelta(ticks: int, unit: str) -> Any:
    """The `pd.Timedelta` of so many ticks. Its unit is a constant."""


def item_as_attribute(row: Any, name: str) -> Any:
    """`row.name`, for a keyed record whose class has no such attribute."""


def with_item(row: Any, key: Any, item: Any) -> Any:
    """A keyed record as it is after `row[key] = item`."""


def as_dict(row: Any) -> Any:
    """A keyed record as a dict that cannot be changed, for the operations that need a table."""


def members(items: Any) -> Any:
    """A set's members as a list, in an order that is only good for making a set again."""
