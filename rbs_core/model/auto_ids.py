"""The names that take the place of {auto}: ULIDs, made here as the libraries are slow or not monotonic."""

import secrets
import threading

from rbs_core.model import clock

_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
# By the ten bits that each stands for.
_PAIRS = [first + second for first in _LETTERS for second in _LETTERS]
_PAIRS_IN_AN_ID = 13
_RANDOM_BITS = 80


class AutoIds:
    """Gives ULIDs. Those of one millisecond count up from a random number, so that they sort as they were made."""

    def __init__(self, now: clock.Clock = clock.now) -> None:
        self._now = now
        self._lock = threading.Lock()
        self._last = 0

    def next(self) -> str:
        with self._lock:
            now = self._now()
            if now == self._last >> _RANDOM_BITS:
                self._last += 1
            else:
                self._last = now << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS)
            number = self._last
        return "".join([_PAIRS[number >> shift & 1023] for shift in range(10 * (_PAIRS_IN_AN_ID - 1), -1, -10)])


new_auto_id = AutoIds().next
