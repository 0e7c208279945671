"""Sets one process's time of day. The machine's clock, and every monotonic one, stay as they are."""

import mmap
import time
from pathlib import Path

_NANOSECONDS = 1_000_000_000


class Clock:
    """Its offset is in a file, which outlasts a restart of the process."""

    def __init__(self, file: Path) -> None:
        self.file = file
        file.write_bytes(bytes(8))
        self._offset = _shared_integer(file)

    def set_ahead(self, seconds: float) -> None:
        self._offset[0] = round(seconds * _NANOSECONDS)


def follow(file: Path) -> None:
    """Makes this process tell the time by that clock."""
    offset, true_time = _shared_integer(file), time.time_ns
    time.time_ns = lambda: true_time() + offset[0]
    time.time = lambda: time.time_ns() / _NANOSECONDS


def _shared_integer(file: Path) -> memoryview:
    with file.open("r+b") as opened:
        return memoryview(mmap.mmap(opened.fileno(), 0)).cast("q")
