"""What callers, a service and watchers saw. Times are of one monotonic clock, unless a record says otherwise."""

from collections import defaultdict
from math import inf
from time import monotonic, time
from typing import Any, Literal, TypeVar

from msgspec import Struct, field

from torture.timeline import Injection, active, clock_error

Data = dict[str, Any]
R = TypeVar("R", bound=Struct)

# The server counts whole milliseconds.
_PRECISION_SECONDS = 0.0015


class Write(Struct):
    """One document's part of an operation. The data that it leaves holds `op`, so each version names its write."""

    op: str
    kind: Literal["put", "delete", "batch", "increment"]
    path: str
    began: float
    # When it was first acknowledged. One that never was may take effect at any later time, or not at all.
    ended: float = inf
    # The updateToken of each reply.
    tokens: list[str] = []

    @property
    def is_acknowledged(self) -> bool:
        return self.ended < inf

    def acknowledge(self, meta: Data) -> None:
        self.ended = min(self.ended, monotonic())
        self.tokens.append(meta["updateToken"])


class Read(Struct):
    """A CONSISTENT_DOCUMENT that was answered."""

    path: str
    began: float
    ended: float
    # None for a 404.
    op: str | None


class Event(Struct):
    op: str
    is_acknowledged: bool = False
    # Of each arrival at the service.
    delivery_ids: list[str] = []


class Change(Struct):
    delivery_id: str
    path: str
    type: str
    old: Data | None
    new: Data | None
    token: str


class Arrival(Struct):
    """One attempt at delivering a feature's event to the service. Its times are of the wall clock."""

    action: str
    delivery_id: str
    payload: Data
    at: float
    answered_at: float = inf
    # Of a schedule's run.
    due: float = 0


class Use(Struct):
    """A call with one of a login's tokens, which was either accepted or a 401."""

    process: str
    began: float
    ended: float
    is_accepted: bool


class Logout(Struct):
    user_id: str
    process: str
    began: float = inf
    ended: float = inf
    uses: list[Use] = []


class Watch(Struct):
    """One watch on one connection."""

    process: str
    path: str
    # Each document's path and updateToken as they came, with None for REMOVED.
    frames: list[tuple[str, str | None]] = []
    # So many of them were the snapshot.
    snapshot_size: int = 0
    # The updateTokens that its query gave at the end, by path. None if the server had closed the connection by then.
    query: dict[str, str] | None = None


class Recovery(Struct):
    """How long a process took to work again."""

    process: str
    after: str
    seconds: float
    allowed_seconds: float
    # To write and read the notes, or to get an event and a change to their witnesses.
    task: str = "serve"


class History(Struct):
    faults: list[Injection] = []
    writes: list[Write] = []
    reads: list[Read] = []
    events: dict[str, Event] = {}
    # In the order of their arrival at the subscriber.
    changes: list[Change] = []
    logouts: list[Logout] = []
    watches: list[Watch] = []
    recoveries: list[Recovery] = []
    # Replies, frames, exits and tracebacks that no fault excuses.
    surprises: list[str] = []
    # The data of every document at the end, by path.
    documents: dict[str, Data] = {}
    arrivals: list[Arrival] = []
    # The records that the modules in features/ define, by the name of their class.
    records: dict[str, list[Any]] = {}
    # When the workload was stopped.
    stopped_at: float = inf
    # The wall clock's time when the monotonic clock showed 0.
    epoch: float = field(default_factory=lambda: time() - monotonic())

    def all(self, kind: type[R]) -> list[R]:
        return self.records.get(kind.__name__, [])

    def add(self, record: R) -> R:
        self.records.setdefault(type(record).__name__, []).append(record)
        return record

    def replace(self, kind: type[R], records: list[R]) -> None:
        self.records[kind.__name__] = records

    def arrivals_by_op(self, action: str) -> dict[str, list[Arrival]]:
        found = defaultdict(list)
        for arrival in self.arrivals:
            if arrival.action == action:
                found[arrival.payload["op"]].append(arrival)
        return found

    def clock_error(self, since: float, until: float) -> float:
        """The most seconds by which a process's clock was wrong between these times of the wall clock."""
        return clock_error(self.faults, since - self.epoch, until - self.epoch)

    def is_early(self, moment: float, due: float, since: float, until: float) -> bool:
        """Whether `moment` is before `due` by more than any clock was wrong between the two other times."""
        return moment < due and due - moment > _PRECISION_SECONDS + self.clock_error(since, until)

    def may_be_stale(self, began: float, ended: float) -> bool:
        """During a failover, only CONSISTENT_DOCUMENT must see every acknowledged write."""
        return bool(active(self.faults, began, ended, "mongo", "network"))

    def operations(self) -> dict[str, int]:
        def count(*kinds: str) -> int:
            return len({write.op for write in self.writes if write.kind in kinds})

        return {
            "writes": count("put", "delete"),
            "batches": count("batch"),
            "increments": count("increment"),
            "events": len(self.events),
            "consistent reads": len(self.reads),
            "logouts": len(self.logouts),
            "uses of tokens": sum(len(logout.uses) for logout in self.logouts),
            **{
                records[0].counted_as: len(records)
                for records in self.records.values()
                if records and hasattr(records[0], "counted_as")
            },
            "runs of schedules": len({arrival.delivery_id for arrival in self.arrivals if arrival.due}),
        }
