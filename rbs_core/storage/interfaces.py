"""What a backend provides. Every method raises Unavailable when its database cannot be reached in time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence, Set
from dataclasses import dataclass
from typing import Protocol, TypeVar

from rbs_core.model.clock import DAY, Clock
from rbs_core.storage.change_index import ChangeIndex
from rbs_core.storage.change_log import RecordMetadata
from rbs_core.storage.format import Format
from rbs_core.storage.rows import Record, Row, RowMetadata
from rbs_core.storage.spans import Chunk, Span
from rbs_core.storage.transaction import Transaction

T = TypeVar("T")
Listener = Callable[[bytes], None]

# The channel that a backend notifies after each commit that changes a document.
CHANGES = "changes"
# A checkpoint that nobody forgets may be dropped after so long.
CHECKPOINT_LIFETIME = 7 * DAY


class Store(Protocol):
    """Durable rows, and the log of changes to documents."""

    @property
    def now(self) -> Clock:
        """The clock by which rows are written and expire."""

    @property
    def change_index(self) -> ChangeIndex:
        """Searches the change log."""

    @property
    def wants_room(self) -> bool:
        """Whether a delete or a logout does not fit on the full disk, so that the history must give way."""

    async def commit(self, keys: Collection[str], decide: Callable[[Transaction], T], size: int = 0) -> T:
        """Runs `decide` on the rows of `keys`, and stores what it writes: atomically, durably and in isolation.

        `decide` may run more than once, so it must do nothing but use its transaction. If it raises, it stores
        nothing. `size` is about how many bytes the call brings.
        """

    async def get(self, key: str, *, consistent: bool = False) -> Row | None:
        """A consistent read misses no acknowledged write, even during a failover."""

    async def get_few(self, keys: Sequence[str], *, consistent: bool = False) -> list[Row | None]:
        """As several calls of `get` at once."""

    async def get_many(self, keys: Collection[str]) -> dict[str, Row]:
        """In a round trip of its own, so that it holds up no `get`."""

    async def metadata_of(self, keys: Collection[str]) -> list[RowMetadata]:
        """That of the rows which these keys have, in no particular order. It takes at most ROWS_IN_A_STEP keys."""

    async def keys(self, after: str, before: str, limit: int) -> list[RowMetadata]:
        """The rows between two keys, both left out, by key."""

    async def scan(self, group: str, after: str | None, limit: int, *, descending: bool = False) -> list[RowMetadata]:
        """The rows of a group by order, from just past `after` in that direction."""

    async def read_span(self, span: Span, limit: int, substrings: Sequence[bytes] = ()) -> Chunk:
        """Up to `limit` of a span's first rows. If there are `substrings`, it may pass over rows that hold none."""

    async def read_targets(self, span: Span, limit: int) -> Chunk:
        """The rows at which a span's first `limit` index entries point."""

    async def count(self, group: str, after: str, before: str, limit: int) -> int:
        """The rows of a group between two orders, up to `limit`."""

    async def groups_before(self, prefix: str, order: str) -> set[str]:
        """The groups that start with `prefix` and have a row before an order. It looks at one row of each."""

    async def due(self, now: int, limit: int) -> list[RowMetadata]:
        """The rows whose deadline has come, earliest first."""

    async def settle(self) -> int:
        """Gives a position to all that is committed, and returns the last position of the change log."""

    async def changes(self, after: int, limit: int) -> list[Record]:
        """Settled records, in order. They stop early so as to hold at most MAX_RECORD_BYTES, or one record."""

    async def list_records(self, after: int, limit: int) -> list[RecordMetadata]:
        """Settled records, in order and without their changes."""

    async def trim(self, position: int, older_than: int, limit: int) -> int:
        """Drops the oldest records, while they are both older and at or before `position`. Says how many.

        It stops early as `changes` does, so that other writes need not wait for long.
        """

    async def restore_log(self, record: Record | None, last_position: int) -> None:
        """For an import: stores a record at its own position, and has later ones follow `last_position`."""

    async def raise_versions_past(self, version: str) -> None:
        """For an import: makes every later version higher than this one, whatever the clocks say."""

    async def home(self) -> str:
        """Text that stays the same for this store, and differs for a copy of it, unless that is of the whole disk."""

    async def ping(self) -> None:
        """Returns if the store can be read and written."""


class Snapshot(Protocol):
    """All of a store at one moment."""

    format: Format
    # That of the change log's last record.
    last_position: int
    # No version that the store had given out is higher.
    latest_version: str
    # An estimate.
    row_count: int

    def rows(self) -> AsyncIterator[list[Row]]:
        """Every row, a few at a time, in no particular order."""

    def records(self, after: int) -> AsyncIterator[Record]:
        """The change log past a position, in order."""


class Counters(Protocol):
    """Counts that may be lost. It never fails."""

    async def count(self, name: str, window: int) -> tuple[int, int]:
        """Adds one. Returns the count in this window, which its first call opened, and the milliseconds left of it."""


class Checkpoints(Protocol):
    """Counts of how far some work has got, which cost far less than a commit.

    They outlast a killed process, but are lost with the machine's power or with Redis's memory.
    """

    async def advance(self, name: str, count: int) -> int:
        """Raises a count, which starts at 0, to at least this one, and gives it. A name holds letters and digits."""

    def forget(self, name: str) -> None:
        """Drops a count. It never fails."""


class Signals(Protocol):
    """Messages between processes, which are lost while Redis is down."""

    def listen(self, channel: str, listener: Listener) -> None: ...

    def forget(self, channel: str, listener: Listener) -> None: ...

    async def listening(self) -> None:
        """Returns once every `listen` so far is in effect, or raises Unavailable."""

    def on_gap(self, callback: Callable[[], None]) -> None:
        """It is called when messages may have been missed."""

    def publish(self, channel: str, message: bytes) -> Awaitable[int]:
        """Messages arrive in the order of these calls. Gives how many processes listen, or raises Unavailable."""

    def notify(self, channel: str, topics: Set[int] = frozenset()) -> None:
        """Wakes those who would otherwise find out by polling. Its message holds the topics. It never fails."""


@dataclass(frozen=True)
class Backend:
    """The storage of one mode, opened."""

    store: Store
    counters: Counters
    checkpoints: Checkpoints
    signals: Signals
    # Where the data is, for people. It holds no password.
    description: str
    # Other processes may use the same store.
    is_shared: bool
