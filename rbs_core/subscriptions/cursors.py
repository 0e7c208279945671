"""How far each subscriber has read the change log.

A subscriber has one cursor, however many paths it subscribes to, so that a change beneath two of them arrives once.
"""

import dataclasses
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.model.path import split_names
from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import parse_path_pattern
from rbs_core.project.project import Project
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import range_beneath
from rbs_core.storage.spans import Span
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import ROWS_IN_A_STEP, Transaction

# The channel that is notified when a reload has changed the subscriptions.
SUBSCRIPTIONS_CHANGED = "cursors"

_MAX_CURSORS = 100_000
_NEVER = 2**63


class Cursor(Struct, frozen=True, dict=True):
    """One subscriber's place in the change log."""

    project_id: str
    service_id: str
    # For each subscribed path, the position up to which it needs no changes.
    positions: dict[str, int]
    # For a path that has left the template, the position at which it did. It still gets the changes up to there.
    ends: dict[str, int] = {}

    @property
    def position(self) -> int:
        """The position up to which none of its paths needs the log."""
        return min(self.positions.values(), default=_NEVER)

    def wants(self, names: tuple[str, ...], position: int) -> bool:
        """Whether the change to this document at this position is still to be sent.

        A new path that replays the log repeats changes that an older path has already sent. Otherwise the last change
        that the subscriber gets would not be the document's latest.
        """
        paths = self._paths.matching(names)
        return any(self.positions[path] < position <= self.ends.get(path, _NEVER) for path in paths)

    @cached_property
    def _paths(self) -> PathIndex[str]:
        return _index_of(tuple(self.positions))

    def moved_to(self, position: int) -> "Cursor":
        """The cursor after reading up to `position`, without the paths that have reached their end."""
        moved = {path: max(at, position) for path, at in self.positions.items()}
        positions = {path: at for path, at in moved.items() if at < self.ends.get(path, _NEVER)}
        return replace(self, positions=positions, ends={path: self.ends[path] for path in positions.keys() & self.ends})

    def following(self, starts: dict[str, int], latest: int) -> "Cursor":
        """The cursor for the paths of `starts`. A new path starts where that says, and others end at `latest`."""
        passed: dict[str, int] = {}
        for path, at in self.positions.items():
            passed[_canonical(path)] = min(at, passed.get(_canonical(path), at))
        ends = {path: self.ends.get(path, latest) for path in passed.keys() - starts.keys()}
        return replace(self, positions=starts | passed, ends=ends).moved_to(0)


CURSORS = Table(
    "cursor",
    Cursor,
    key=lambda cursor: (cursor.project_id, cursor.service_id),
    order=lambda cursor: f"{cursor.project_id}/{cursor.service_id}",
    log_position=lambda cursor: cursor.position,
)


def save_cursor(transaction: Transaction, cursor: Cursor) -> None:
    """Stores a cursor, or deletes one that has no path left."""
    if cursor.positions:
        CURSORS.put(transaction, cursor)
    else:
        CURSORS.delete(transaction, CURSORS.key_of(cursor))


async def all_cursors(store: Store) -> list[Cursor]:
    """The cursors of every project."""
    return list((await CURSORS.scan(store, limit=_MAX_CURSORS)).values())


async def place_cursors(store: Store, project: Project) -> None:
    """Brings a project's cursors in line with its template: new subscriptions start, and removed ones end."""
    latest = await store.settle()
    starts: dict[str, dict[str, int]] = {}
    for subscription in project.template.subscriptions:
        if subscription.subscriber_id in project.services:
            path = _canonical(subscription.subscription_path)
            start = latest if subscription.subscription_starting_position == "LATEST" else 0
            starts.setdefault(subscription.subscriber_id, {}).setdefault(path, start)
    subscribers = starts.keys() | await _subscribers_with_cursors(store, project.id)

    def decide(transaction: Transaction) -> None:
        for service_id in subscribers:
            before = CURSORS.get(transaction, CURSORS.key(project.id, service_id))
            after = (before or Cursor(project.id, service_id, {})).following(starts.get(service_id, {}), latest)
            if after != before:
                save_cursor(transaction, after)

    if subscribers:
        await store.commit([CURSORS.key(project.id, service_id) for service_id in subscribers], decide)


@lru_cache(maxsize=1024)
def _index_of(paths: tuple[str, ...]) -> PathIndex[str]:
    """A subscription covers the documents that its path matches, and all beneath them."""
    return PathIndex((dataclasses.replace(parse_path_pattern(path), rest="beneath"), path) for path in paths)


async def _subscribers_with_cursors(store: Store, project_id: str) -> set[str]:
    after, before = range_beneath(project_id)
    subscribers: set[str] = set()
    while True:
        chunk = await store.read_span(Span(CURSORS.group(), after, before), ROWS_IN_A_STEP)
        subscribers.update(CURSORS.decode(row).service_id for row in chunk.rows)
        if chunk.last is None:
            return subscribers
        after = chunk.last


def _canonical(path: str) -> str:
    """One spelling for all the patterns that cover the same documents. A final {x=**} adds nothing to that."""
    names = split_names(path)[: parse_path_pattern(path).length]
    return "/" + "/".join(f"{{name{place}}}" if name.startswith("{") else name for place, name in enumerate(names))
