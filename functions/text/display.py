"""Numbers for people to read: sizes and bars."""

from udfkit import udf
from udfkit.native import Int64, wide

_EIGHTHS = " ▏▎▍▌▋▊▉"
_WIDEST_BAR = 1000


def _size(count: int, step: int, units: list[str]) -> str:
    sign, size, tenths, unit = "-" if count < 0 else "", abs(wide(count)), 0, -1
    while size >= step and unit < len(units) - 1:
        size, tenths, unit = size // step, size % step * 10 // step, unit + 1
    if unit < 0:
        return f"{sign}{size} {'byte' if size == 1 else 'bytes'}"
    return f"{sign}{size}.{tenths} {units[unit]}"


@udf(aliases=["formatReadableSize"])
def format_bytes(size: Int64) -> str:
    """A number of bytes, in powers of 1,024.

    >>> format_bytes(16_000)
    '15.6 KiB'
    """
    return _size(size, 1024, ["KiB", "MiB", "GiB", "TiB", "PiB"])


@udf(name="formatReadableDecimalSize")
def format_decimal_bytes(size: Int64) -> str:
    """A number of bytes, in powers of 1,000.

    >>> sql("formatReadableDecimalSize(16000)")
    '16.0 kB'
    """
    return _size(size, 1000, ["kB", "MB", "GB", "TB", "PB"])


@udf
def bar(x: float, low: float, high: float, width: float = 80.0) -> str:
    """A bar that is empty for `low`, and `width` characters long for `high`.

    >>> bar(5, 0, 10, 7)
    '███▌   '
    """
    if not 1 <= width <= _WIDEST_BAR:
        raise ValueError(f"the width must be from 1 to {_WIDEST_BAR}")
    if not x > low or high != high:
        filled = 0.0
    else:
        filled = width if x >= high else width * (x - low) / (high - low)
    if not filled <= 2 * _WIDEST_BAR:
        raise ValueError("the length of the bar is not finite")
    whole, eighths = divmod(int(filled * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths].strip()).ljust(int(width))
