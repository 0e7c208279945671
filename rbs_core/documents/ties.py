"""Documents that last while a socket does.

A tie is a record beside its document, so that a put which names no socket neither reads nor writes one. It names the
document's `order`, which a document that is created again does not have.
"""

import asyncio
from dataclasses import dataclass
from functools import partial

from msgspec import Struct

from rbs_core.documents.lapses import note_lapse, tie_lapse_key
from rbs_core.documents.writes import keys_to_write, live_row, remove
from rbs_core.gateway.protocols import UserSockets
from rbs_core.project.call import Call
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Row
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

_TIES_IN_A_STEP = 100


class Tie(Struct, frozen=True):
    """Says that a document is to be deleted when a socket closes."""

    document_key: str
    document_order: str
    connection_id: str


TIES = Table(
    "tie",
    Tie,
    key=lambda tie: (tie.document_key,),
    order=lambda tie: tie.document_order,
    partition=lambda tie: (tie.connection_id,),
)


@dataclass(frozen=True)
class WhileConnected:
    """The socket that a put names."""

    sockets: UserSockets
    call: Call
    connection_id: str

    def keys(self, document_key: str) -> list[str]:
        """What a transaction must load to tie this document."""
        return [TIES.key(document_key), self.sockets.key_of(self.connection_id)]

    def tie(self, transaction: Transaction, row: Row) -> None:
        """Ties a document in place of any earlier tie. Raises Conflict unless the socket is the caller's, and open."""
        self.sockets.add_tie(transaction, self.call, self.connection_id)
        earlier = TIES.get(transaction, TIES.key(row.key))
        if earlier and earlier.document_order != row.order:
            note_lapse(transaction, tie_lapse_key(row.key, earlier.document_order))
        TIES.put(transaction, Tie(row.key, row.order, self.connection_id))


class TiedDocuments:
    """Deletes the documents of sockets that have closed."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def delete_some(self, connection_id: str) -> bool:
        """Deletes some of a closed socket's documents, and says whether more may be left."""
        ties = await TIES.scan(self._store, connection_id, limit=_TIES_IN_A_STEP)
        await asyncio.gather(
            *(
                self._store.commit([key, *keys_to_write([tie.document_key])], partial(_delete, key, connection_id))
                for key, tie in ties.items()
            )
        )
        return len(ties) == _TIES_IN_A_STEP


def _delete(key: str, connection_id: str, transaction: Transaction) -> None:
    tie = TIES.get(transaction, key)
    if tie is None or tie.connection_id != connection_id:
        return
    TIES.delete(transaction, key)
    row = live_row(transaction, tie.document_key)
    if row and row.order == tie.document_order:
        remove(transaction, row, author=None)
    else:
        note_lapse(transaction, tie_lapse_key(tie.document_key, tie.document_order))
