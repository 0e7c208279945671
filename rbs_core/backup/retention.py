"""Keeps the history within its time and its bytes, and deletes what has left it once every reader has had it."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from rbs_core.backup.summary import IMPORTS
from rbs_core.coordination.history_bounds import (
    BOUNDS_KEY,
    CLOCK_TOLERANCE,
    HISTORY_BOUNDS,
    HistoryBounds,
    bounds_in,
    is_misdated,
    read_bounds,
)
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.model import clock
from rbs_core.storage.change_log import END_OF_TIME, RecordMetadata
from rbs_core.storage.interfaces import Store
from rbs_core.storage.transaction import Transaction

TRIM_SECONDS = 1.0

# On a full disk the history gives way little by little, and not for what is too little to help.
_BYTES_IN_A_STEP_WHEN_FULL = 512 << 10
_BYTES_KEPT_WHEN_FULL = 64 << 10
# Beyond what a delete adds, it may cost the history so many times that. The disk counts as full until a write of a few
# times the size of the last refused one fits.
_FURTHER_SHARE_WHEN_FULL = 4


@dataclass(frozen=True)
class RetentionLimits:
    """How many records one run measures, drops from the history, and deletes, at most."""

    records_in_a_step: int = 500


async def start_history(core: Core) -> None:
    """Stores the bounds of a store that has none: one that is new, imported, or from an older version."""
    store = core.store
    if await store.get(BOUNDS_KEY):
        return
    last = await store.settle()
    imported = max((moment.last_position for moment in await IMPORTS.read_all(store)), default=0)
    oldest = await store.list_records(imported, 1)
    position = oldest[0].position - 1 if oldest else last
    earliest = min([core.now(), *(record.written_at for record in oldest)])

    def decide(transaction: Transaction) -> None:
        if not transaction.get(BOUNDS_KEY):
            HISTORY_BOUNDS.put(transaction, HistoryBounds(position, earliest, measured=position))

    await store.commit([BOUNDS_KEY], decide)


async def trim_change_log(core: Core) -> bool:
    """Takes one step, and says whether there may be more to do."""
    limit = core.limits(RetentionLimits).records_in_a_step
    bounds = await read_bounds(core.store)
    # It deletes what the run before has dropped, which gives watches the time to read even a history of no length.
    has_deleted = await _delete_dropped(core, bounds, limit)
    has_more = await _move_bounds(core, bounds, limit)
    return has_more or has_deleted


async def _bytes_when_full(store: Store, bounds: HistoryBounds) -> int | None:
    """The size to which this step brings the history if the disk is still full, or None if it need not give way."""
    goal = _BYTES_KEPT_WHEN_FULL if store.wants_room else bounds.ceiling
    # While a reader keeps the oldest records in the log, dropping more would free nothing.
    if goal is None or await _has_records_up_to(store, bounds.position):
        return None
    return max(goal, bounds.size - _BYTES_IN_A_STEP_WHEN_FULL)


async def _has_records_up_to(store: Store, position: int) -> bool:
    return any(record.position <= position for record in await store.list_records(0, 1))


async def _delete_dropped(core: Core, bounds: HistoryBounds, limit: int) -> bool:
    """Says whether there is more to delete. A reader is a record with a `log_position`."""
    if not await _has_records_up_to(core.store, bounds.position):
        return False
    positions = [bounds.position]
    for table in core.get(Features).tables:
        if table.log_position:
            positions += map(table.log_position, await table.read_all(core.store))
    count = await core.store.trim(min(positions), END_OF_TIME, limit)
    return count > 0 and await _has_records_up_to(core.store, min(positions))


async def _move_bounds(core: Core, before: HistoryBounds, limit: int) -> bool:
    """Measures the newest records and drops the oldest. Says whether the next step should follow at once."""
    store = core.store
    last = await store.settle()
    added = await store.list_records(before.measured, limit) if last > before.measured else []
    oldest = await store.list_records(before.position, 1) if last > before.position else []
    if oldest and _may_drop(core, before, added, oldest[0]):
        oldest = await store.list_records(before.position, limit)
    bytes_when_full, wants_room = await _bytes_when_full(store, before), store.wants_room

    def moved(bounds: HistoryBounds, now: int, is_full: bool) -> HistoryBounds:
        most_bytes = core.settings.history_bytes
        if is_full and bytes_when_full is not None:
            most_bytes = min(most_bytes, bytes_when_full)
        bounds = replace(bounds, ceiling=_lowered_ceiling(bounds, added) if is_full else None)
        if added:
            bounds = replace(bounds, size=bounds.size + sum(each.size for each in added), measured=added[-1].position)
        if oldest and is_misdated(oldest[0], now) and oldest[0].position > bounds.misdated_position:
            bounds = replace(bounds, misdated_at=now, misdated_position=last)
        older_than = now - core.settings.history_seconds * clock.SECOND
        return _without_oldest(bounds, oldest, now, older_than, most_bytes)

    def decide(transaction: Transaction) -> HistoryBounds:
        bounds = bounds_in(transaction)
        if (bounds.position, bounds.measured) != (before.position, before.measured):
            return before
        HISTORY_BOUNDS.put(
            transaction, after := moved(bounds, transaction.now, wants_room or transaction.is_making_room)
        )
        return after

    if moved(before, core.now(), wants_room or before.ceiling is not None) == before:
        return False
    after = await store.commit([BOUNDS_KEY], decide)
    dropped = after.position - before.position
    is_giving_way = after.ceiling is not None and (dropped > 0 or before.ceiling is None)
    return len(added) == limit or dropped >= limit or is_giving_way


def _may_drop(core: Core, bounds: HistoryBounds, added: list[RecordMetadata], oldest: RecordMetadata) -> bool:
    """False for a history that is within its bounds, which spares most steps the reading of its older records."""
    now, size = core.now(), bounds.size + sum(record.size for record in added)
    is_old = oldest.written_at < now - core.settings.history_seconds * clock.SECOND or is_misdated(oldest, now)
    return is_old or size > core.settings.history_bytes or core.store.wants_room or bounds.ceiling is not None


def _lowered_ceiling(bounds: HistoryBounds, added: list[RecordMetadata]) -> int:
    ceiling = bounds.ceiling or bounds.size + _BYTES_KEPT_WHEN_FULL
    return max(ceiling - _FURTHER_SHARE_WHEN_FULL * sum(record.size for record in added), _BYTES_KEPT_WHEN_FULL)


def _without_oldest(
    bounds: HistoryBounds, oldest: list[RecordMetadata], now: int, older_than: int, most_bytes: int
) -> HistoryBounds:
    position, earliest, size = bounds.position, bounds.earliest, bounds.size
    for record, written_at in zip(oldest, reversed([*_latest_times(bounds, oldest, now)]), strict=True):
        is_within_bounds = written_at >= older_than and size <= most_bytes
        if is_within_bounds or record.position > bounds.measured or bounds.is_held(record.written_at, now):
            break
        position, earliest, size = record.position, max(earliest, written_at), size - record.size
    # An earliest time that was stored while the clock ran ahead would refuse every rewind.
    if earliest > now + CLOCK_TOLERANCE:
        earliest = now
    return replace(bounds, position=position, earliest=earliest, size=size)


def _latest_times(bounds: HistoryBounds, records: list[RecordMetadata], now: int) -> Iterator[int]:
    """By when each record was written, newest first. One that is dated in the future is no newer than the next."""
    latest = now
    for record in reversed(records):
        if not is_misdated(record, now):
            latest = record.written_at
        elif record.position <= bounds.misdated_position:
            latest = min(latest, bounds.misdated_at)
        yield latest
