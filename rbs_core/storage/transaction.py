"""What a call sees of the store while it decides what to write."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Protocol, TypeVar

from rbs_core.storage.rows import Change, Row

T = TypeVar("T")

MAX_GROUP_KEYS = 1000
MAX_RECORD_BYTES = 4 << 20
ROWS_IN_A_STEP = 500
# No transaction commits later than this after its snapshot.
MAX_TRANSACTION_SECONDS = 10
VERSION_LENGTH = 29
VERSION_PREFIX_LENGTH = 24


# It gets the topics of a group's changes, once those are committed.
OnChanges = Callable[[set[int]], None]


def version_prefix(seconds: int, tick: int, salt: int) -> str:
    """How a group's versions start. It sorts by time, and the salt tells apart groups that ran at the same time."""
    return f"{seconds:08x}{tick:08x}{salt:08x}"


def last_version_at(seconds: int, tick: int) -> str:
    """No version of that time or an earlier one is higher."""
    return f"{seconds:08x}{tick:08x}".ljust(VERSION_LENGTH, "f")


def time_in_version(version: str) -> tuple[int, int]:
    """The seconds and the tick that `version_prefix` was given."""
    return int(version[:8], 16), int(version[8:16], 16)


def version_before(version: str, seconds: int) -> str:
    """Text that sorts before the versions of the last so many seconds up to this one."""
    return f"{int(version[:8], 16) - seconds:08x}"


class Sized(Protocol):
    """A row's key, and the bytes of its data."""

    @property
    def key(self) -> str: ...

    @property
    def size(self) -> int: ...


class TooCostly(BaseException):
    """Ends a call's attempt on the event loop. No `decide` may take it for an error of its own."""


class Transaction:
    """One call's view of the store. It sees the earlier calls of its group, and its own writes."""

    __slots__ = (
        "_is_in_thread",
        "_on_change",
        "_rows",
        "callbacks",
        "changed_bytes",
        "changes",
        "is_making_room",
        "next_version",
        "now",
        "writes",
    )

    def __init__(
        self,
        rows: Mapping[str, Row | None],
        now: int,
        next_version: Callable[[], str],
        on_change: Callable[["Transaction"], None],
        is_in_thread: bool = False,
    ) -> None:
        self._rows = rows
        self._on_change = on_change
        self._is_in_thread = is_in_thread
        self.now = now
        # Gives a version that is unique, and higher than that of every write acknowledged before this call began.
        self.next_version = next_version
        self.writes: dict[str, Row | None] = {}
        self.changes: list[Change] = []
        self.callbacks: list[Callable[[], object]] = []
        # Of the documents before and after each change, also of those that were undone.
        self.changed_bytes = 0
        # The disk is full and someone has deleted a document, which frees nothing if the history grows by as much.
        self.is_making_room = False

    def get(self, key: str) -> Row | None:
        """Only for the keys that the call named or wrote. A row past its deadline is returned too."""
        return self.writes[key] if key in self.writes else self._rows[key]

    def put(self, row: Row) -> None:
        self.writes[row.key] = row

    def delete(self, key: str) -> None:
        self.writes[key] = None

    def record(self, change: Change) -> None:
        """Adds a document's change to the change log."""
        self.changes.append(change)
        self.changed_bytes += size_of(change)
        self._on_change(self)

    def leave_event_loop(self) -> None:
        """For a call that is about to do costly work. It starts again in a thread, unless it is in one."""
        if not self._is_in_thread:
            raise TooCostly

    def after_commit(self, callback: Callable[[], object]) -> None:
        """For waking others. It is not called if the outcome of the commit is unknown, and it must not raise."""
        self.callbacks.append(callback)

    def undo(self) -> None:
        """Forgets all that this call has done so far."""
        self.writes, self.changes, self.callbacks = {}, [], []


def size_of(change: Change) -> int:
    """About how many bytes a change takes in full. Besides its data, that is its key, five times over at most."""
    if change.delta:
        return 5 * len(change.key) + change.delta.size
    return (
        5 * len(change.key) + (len(change.old.data) if change.old else 0) + (len(change.new.data) if change.new else 0)
    )


def in_steps(rows: Iterable[Sized], most_bytes: int = MAX_RECORD_BYTES) -> Iterator[tuple[list[str], int]]:
    """Splits rows into parts that each suit one transaction. Gives each part's keys, and its bytes."""
    for chunk, size in in_chunks(rows, attrgetter("size"), ROWS_IN_A_STEP, most_bytes):
        yield [row.key for row in chunk], size


def rows_in_chunks(rows: Iterable[Row], most_rows: int = ROWS_IN_A_STEP) -> Iterator[list[Row]]:
    """As `in_steps`, for rows that are loaded already."""
    return (chunk for chunk, _ in in_chunks(rows, lambda row: len(row.data), most_rows, MAX_RECORD_BYTES))


def in_chunks(
    items: Iterable[T], measure: Callable[[T], int], most_items: int, most_bytes: int
) -> Iterator[tuple[list[T], int]]:
    """Splits items into lists within both limits, and gives each with its bytes. An item over the limit goes alone."""
    chunk: list[T] = []
    total = 0
    for item in items:
        size = measure(item)
        if chunk and (len(chunk) == most_items or total + size > most_bytes):
            yield chunk, total
            chunk, total = [], 0
        chunk.append(item)
        total += size
    if chunk:
        yield chunk, total
