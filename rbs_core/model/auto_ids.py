"""The names that take the place of {auto}: ULIDs, made here as the libraries are slow or not monotonic."""

import secrets
import threading

from rbs_core.model import clock

_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
# By the ten bits that each stands for.
_PAIRS = [first + second for first in _LETTERS for second in _LETTERS]
# Turns random bytes into random letters.
_LETTER_OF_BYTE = _LETTERS.encode() * 8
_RANDOM_LETTERS = 12
_COUNTS = 1 << 20


class AutoIds:
    """Gives ULIDs. Those of one millisecond count up from a random number, so that they sort as they were made."""

    def __init__(self, now: clock.Clock = clock.now) -> None:
        self._now = now
        self._lock = threading.Lock()
        self._moment = -1
        # The last id: all but four of its letters, and the number that those stand for.
        self._start, self._count = "", 0

    def next(self) -> str:
        with self._lock:
            now = self._now()
            self._count += 1
            if now != self._moment or self._count == _COUNTS:
                self._begin(now)
            return f"{self._start}{_PAIRS[self._count >> 10]}{_PAIRS[self._count & 1023]}"

    def _begin(self, now: int) -> None:
        random = secrets.token_bytes(_RANDOM_LETTERS + 3)
        time = "".join([_PAIRS[now >> shift & 1023] for shift in (40, 30, 20, 10, 0)])
        self._moment, self._start = now, time + random[:_RANDOM_LETTERS].translate(_LETTER_OF_BYTE).decode()
        # From the lower half, which leaves room to count.
        self._count = int.from_bytes(random[_RANDOM_LETTERS:]) % (_COUNTS // 2)


new_auto_id = AutoIds().next
