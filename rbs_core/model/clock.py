"""Times are whole milliseconds since the epoch."""

import re
import time
from collections.abc import Callable
from datetime import date
from functools import lru_cache

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# The last that has a year of four digits.
LATEST = 253_402_300_799_999

_RFC_3339 = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)"
    r"(?:[Tt ]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.(\d++))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d)))?",
    re.ASCII,
)
_DAYS_IN_400_YEARS = 146_097


# Gives the time. A server is handed one, so that tests can move it.
Clock = Callable[[], int]


def now() -> int:
    return time.time_ns() // 1_000_000


@lru_cache(maxsize=4096)
def iso_time(moment: int) -> str:
    return f"{_iso_second(moment // SECOND)}.{moment % SECOND:03}Z"


@lru_cache(maxsize=256)
def _iso_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def parse_time(text: str) -> tuple[int, bool]:
    """An RFC 3339 time, or a date as its first moment in UTC. Raises ValueError.

    It gives the last millisecond that is not after that time, and whether that is the time exactly.
    """
    match = _RFC_3339.fullmatch(text)
    if match is None:
        raise ValueError("not an RFC 3339 time or date")
    year, month, day, hour, minute, second, fraction, sign, offset_hours, offset_minutes = match.groups("0")
    # RFC 3339 has a year 0, which `date` lacks. The calendar repeats every 400 years.
    cycles, year_in_cycle = divmod(int(year) - 2000, 400)
    days = (date(2000 + year_in_cycle, int(month), int(day)) - date(1970, 1, 1)).days + cycles * _DAYS_IN_400_YEARS
    offset = int(offset_hours) * HOUR + int(offset_minutes) * MINUTE
    start_of_minute = days * DAY + int(hour) * HOUR + int(minute) * MINUTE + (offset if sign == "-" else -offset)
    if second == "60":  # A leap second lies between two of the clock's milliseconds.
        return start_of_minute + MINUTE - 1, False
    return start_of_minute + int(second) * SECOND + int(fraction[:3].ljust(3, "0")), not fraction[3:].strip("0")
