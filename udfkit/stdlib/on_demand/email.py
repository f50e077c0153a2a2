"""The dates of mail and HTTP headers, in the form that RFC 5322 asks writers to use."""

import re
from datetime import datetime, timedelta, timezone

from udfkit.lower import decline, implements

_NAMES = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_MONTHS = {name: at + 1 for at, name in enumerate(_NAMES.split("|"))}
_DATE = re.compile(
    rf"(?:[A-Z][a-z][a-z], )?(\d\d?) ({_NAMES}) ([1-9]\d\d\d) (\d\d):(\d\d):(\d\d) "
    r"(?:GMT|UTC?|([+-])(\d\d)(\d\d))",
    re.ASCII,
)


@implements("email.utils.parsedate_to_datetime", fold=False)
def read_date(data: str) -> datetime:
    if not (found := _DATE.fullmatch(data)):
        return decline()
    day, month, year, hour, minute, second, sign, hours, minutes = found.groups("0")
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    is_unknown = sign == "-" and not offset
    zone = None if is_unknown else timezone(-offset if sign == "-" else offset)
    clock = int(hour), int(minute), int(second)
    return datetime(int(year), _MONTHS[month], int(day), *clock, tzinfo=zone)
