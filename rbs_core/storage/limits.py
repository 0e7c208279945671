"""The sizes and waits of the storage layer that a test may shorten."""

from dataclasses import dataclass

from rbs_core.model.settings import Settings
from rbs_core.storage.transaction import ROWS_IN_A_STEP


@dataclass(frozen=True)
class StorageLimits:
    """Hand a server another instance through its Overrides."""

    # How many rows a migration converts in one transaction, and how often it logs its progress.
    migration_step_rows: int = ROWS_IN_A_STEP
    migration_progress_seconds: float = 5.0
    # How often an embedded store erases from its files what was deleted.
    erase_seconds: float = 5.0
    # For the rows that an embedded store keeps in memory.
    row_cache_bytes: int = 16 << 20
    # How long a write in a cluster waits for a row that another transaction holds.
    conflict_seconds: float = 5.0
    # That of MongoDB 8.0. An older one gets a transaction's writes in several commands.
    bulk_write_wire_version: int = 25
    # A process of version 0.1 takes its leader lease within 1.5 s of its lapse, so none is alive if it stays free.
    old_lease_free_seconds: float = 2.0
    # How long a start waits for that.
    old_lease_wait_seconds: float = 10.0


DEFAULT_LIMITS = StorageLimits()


def storage_limits(settings: Settings) -> StorageLimits:
    """As `Core.limits`, which does not exist yet while the store is being opened."""
    return next((each for each in settings.overrides.limits if isinstance(each, StorageLimits)), DEFAULT_LIMITS)
