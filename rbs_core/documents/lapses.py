"""Notes the end of an account or a socket, so that no rewind brings back a document that would have gone with it.

The change log tells of the documents that did go. A Lapse is for those that someone had deleted before.
"""

from collections.abc import Sequence

from msgspec import Struct

from rbs_core.coordination.history_bounds import read_bounds
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table, time_in, time_order
from rbs_core.storage.transaction import ROWS_IN_A_STEP, Transaction


class Lapse(Struct, frozen=True):
    """What some documents belonged to ended at this time."""

    key: str
    at: int


LAPSES = Table("lapse", Lapse, order=lambda lapse: time_order(lapse.at, lapse.key), exported=False)


def account_lapse_key(project_id: str, names: Sequence[str]) -> str:
    """The key in LAPSES for an entry of deleteWithAccount, with the user's id filled in."""
    return LAPSES.key("account", project_id, *("{}" if name.startswith("{") else name for name in names))


def tie_lapse_key(key: str, order: str) -> str:
    """The key in LAPSES for a document that was tied to a socket."""
    return LAPSES.key("tie", key, order)


def note_lapse(transaction: Transaction, key: str) -> None:
    """Stores a Lapse under one of those keys."""
    LAPSES.put(transaction, Lapse(key, transaction.now), key)


async def drop_old_lapses(store: Store) -> bool:
    """Deletes some that are older than the history, and says whether more may be left."""
    oldest = await store.scan(LAPSES.group(), None, ROWS_IN_A_STEP)
    earliest = (await read_bounds(store)).earliest if oldest else 0
    keys = [row.key for row in oldest if time_in(row.order) < earliest]

    def drop(transaction: Transaction) -> None:
        for key in keys:
            if (lapse := LAPSES.get(transaction, key)) and lapse.at < earliest:
                LAPSES.delete(transaction, key)

    if keys:
        await store.commit(keys, drop)
    return len(keys) == ROWS_IN_A_STEP
