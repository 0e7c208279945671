"""An event in a batch is stored if and only if the batch commits."""

from collections.abc import Iterator, Sequence
from random import Random

from msgspec import Struct

from torture.client import all_of
from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import History
from torture.project import ORDERED, ORDERS
from torture.versions import Documents


class Order(Struct):
    """A batch of an event and a document that must not exist yet."""

    counted_as = "batches with events"

    op: str
    path: str
    status: int | None = None


class StoredOrder(Struct):
    """A batch whose document exists at the end."""

    op: str


class BatchEvents(Feature):
    def operations(self) -> dict[Operation, float]:
        return {self._compete_for_a_path: 1}

    def is_warm(self) -> bool:
        return any(order.status == 409 for order in self._history.all(Order))

    async def probe(self, core: Core) -> None:
        await self._order(core, f"{ORDERS}/{next(self._names)}")

    async def read_the_end(self) -> None:
        found = await self._client.query(self._cores[0], {"path": ORDERS})
        self._history.replace(StoredOrder, [StoredOrder(document["data"]["op"]) for document in found])

    async def _compete_for_a_path(self, random: Random, cores: Sequence[Core]) -> None:
        path = f"{ORDERS}/{next(self._names)}"
        await all_of(self._order(cores[0], path), self._order(cores[-1], path))

    async def _order(self, core: Core, path: str) -> None:
        order = self._history.add(Order(next(self._names), path))
        # The event goes first, so that it must be undone when the put fails.
        writes = [
            {"event": {"action": ORDERED, "payload": {"op": order.op}}},
            {"put": {"path": path, "data": {"op": order.op}, "ifNotExist": True}},
        ]
        order.status = (await self._client.send(core, "WRITE_BATCH", {"writes": writes}, also=[409])).status


def events_commit_with_their_batches(history: History, documents: Documents) -> Iterator[str]:
    arrivals, stored = history.arrivals_by_op(ORDERED), {order.op for order in history.all(StoredOrder)}
    for order in history.all(Order):
        is_stored, delivery_ids = order.op in stored, {arrival.delivery_id for arrival in arrivals[order.op]}
        if order.status and is_stored != (order.status == 200):
            yield f"the batch {order.op} got a {order.status}, which its document belies"
        if len(delivery_ids) != is_stored:
            outcome = "committed" if is_stored else "did not commit"
            yield f"the batch {order.op} {outcome}, and its event made {len(delivery_ids)} deliveries"
