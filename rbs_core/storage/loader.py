"""The quick way into a store, for an import."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from rbs_core.storage.rows import Row

# What suits one insert.
ROWS_IN_A_LOAD = 5000
BYTES_IN_A_LOAD = 4 << 20

# Stores rows, given a guard: a row that the store must still hold as it is. It gives False if the guard has changed,
# and then stores nothing, or if a key is taken, and then may store some. Inserts with different guards may overlap.
Insert = Callable[[Row], Awaitable[bool]]


class Loader(Protocol):
    """Inserts many rows at once into a store that is open. It reads none of them first, and logs no change."""

    def prepare(self, rows: Sequence[Row]) -> Insert:
        """Encodes the rows. Any thread may call it, also while an earlier insert is under way."""

    async def flush(self) -> None:
        """Goes before the store's own next commit, which makes the inserted rows durable."""
