"""A file that holds disk space back, since SQLite needs space even to delete."""

import os
from contextlib import suppress
from pathlib import Path

RESERVE_NAME = "reserve"

_BLOCK_BYTES = 256 << 10


class Reserve:
    """Takes space from the file system, and gives it back."""

    def __init__(self, folder: Path) -> None:
        self._descriptor = os.open(folder / RESERVE_NAME, os.O_CREAT | os.O_WRONLY, 0o600)
        self.size = os.fstat(self._descriptor).st_size
        # A file system that compresses would set nothing aside for zeros.
        self._block = os.urandom(_BLOCK_BYTES)

    def close(self) -> None:
        os.close(self._descriptor)

    def grow_to(self, size: int) -> None:
        """Raises OSError if the disk has no room, and then keeps what it got."""
        while self.size < size:
            self.size += os.pwrite(self._descriptor, self._block[: size - self.size], self.size)

    def shrink_to(self, size: int) -> None:
        """Gives back all beyond this size."""
        if size < self.size:
            os.ftruncate(self._descriptor, size)
            self.size = size

    def approach(self, size: int) -> None:
        """Takes this size, or as much of it as the disk has room for."""
        self.shrink_to(size)
        with suppress(OSError):
            self.grow_to(size)
