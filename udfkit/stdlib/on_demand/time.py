"""The calendar functions of `time`, by way of `datetime`, wherever the two agree."""

import math
import re
import time
from datetime import UTC, datetime
from typing import Any

from udfkit.lower import Refusal, Static, compile_time, decline, external, implements
from udfkit.stdlib.times.local import saving_flag
from udfkit.stdlib.times.moments import time_tuple
from udfkit.system import MKTIME_READS_ZONE

_read_zone_again = external("tzset", [], None)
_FIRST, _END = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (1001, 9998))


@compile_time
def _require_only(letters: str, format: str) -> None:
    for letter in re.findall("%-?(.?)", format, re.DOTALL):
        if not letter or letter not in letters:
            raise Refusal(f"`%{letter}` is compiled for `datetime`, but not for `time`")


def _whole(seconds: float) -> int:
    return math.floor(seconds) if _FIRST < seconds < _END else decline()


def _moment(fields: Any) -> datetime:
    """The C library takes fields that are out of range, and does not check the weekday."""
    try:
        moment = datetime(*fields[:6])
    except ValueError:
        return decline()
    return moment if moment.year > 1000 and moment.timetuple()[6:8] == fields[6:8] else decline()


@implements(time.gmtime, fold=False)
def in_utc(seconds: int | float, /) -> Any:
    return time_tuple(datetime.fromtimestamp(_whole(seconds), UTC), 0)


@implements(time.localtime, fold=False)
def in_local_zone(seconds: int | float, /) -> Any:
    whole = _whole(seconds)
    return time_tuple(datetime.fromtimestamp(whole), saving_flag(whole))


@implements(time.mktime, fold=False)
def from_local_zone(fields: time.struct_time, /) -> float:
    if MKTIME_READS_ZONE:
        _read_zone_again()
    moment = _moment(fields)
    seconds = moment.timestamp()
    is_certain = seconds == moment.replace(fold=1).timestamp() and seconds != -1
    return seconds if is_certain and fields[8] in (-1, saving_flag(int(seconds))) else decline()


@implements(time.strftime, fold=False)
def write(format: Static[str], fields: time.struct_time, /) -> str:
    _require_only("aAbBcdDeFHIjmMpRSTUwWxXyY%", format)
    return _moment(fields).strftime(format)


@implements(time.strptime, fold=False)
def read(text: str, format: Static[str], /) -> Any:
    _require_only("bBdfHImMpSyY%", format)
    try:
        return datetime.strptime(text, format).timetuple()
    except ValueError:
        # A leap second, and the 29th of February with no year, are no errors here.
        if "60" in text or "61" in text or "29" in text:
            decline()
        raise
