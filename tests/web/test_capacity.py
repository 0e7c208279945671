"""How a flooded process shares its memory and its turns."""

import asyncio
from dataclasses import dataclass
from functools import partial

from rbs_core.gateway.admission import AdmissionLimits, ConcurrencyLimit
from rbs_core.model.errors import Overloaded
from rbs_core.web.protocol.capacity import CONNECTION_BYTES, Capacity
from rbs_core.web.protocol.limits import HttpLimits
from tests.gateway.test_admission import visit

BODY_BYTES = 10 * CONNECTION_BYTES


@dataclass(eq=False)
class Peer:
    is_being_served: bool = False
    is_cut: bool = False

    def evict(self):
        self.is_cut = True


def joined(capacity, count):
    peers = [Peer() for _ in range(count)]
    for peer in peers:
        capacity.join(peer)
    return peers


def test_connections_take_their_memory_from_the_oldest_body_that_is_still_arriving():
    capacity = Capacity(HttpLimits(max_held_bytes=4 * BODY_BYTES), on_refusal=lambda: None)
    holders = served, older, newer = joined(capacity, 3)
    served.is_being_served = True
    assert all(capacity.hold(peer, BODY_BYTES) for peer in holders)

    idle = joined(capacity, 7)
    assert not older.is_cut
    idle += joined(capacity, 1)

    assert [peer for peer in holders + idle if peer.is_cut] == [older]
    assert not capacity.hold(newer, 3 * BODY_BYTES)


async def test_refused_peers_that_are_overdue_get_more_of_each_turn():
    capacity, resumed = Capacity(HttpLimits(overdue_after_seconds=-1), on_refusal=lambda: None), []
    for peer in range(3000):
        capacity.defer_reading(partial(resumed.append, peer))

    counts = []
    for _ in range(3):
        await asyncio.sleep(0)
        counts.append(len(resumed))

    assert counts == [600, 1200, 3000]


async def test_past_a_full_queue_a_call_is_refused_at_once_and_those_that_wait_are_served():
    limit = ConcurrencyLimit(AdmissionLimits(max_running=1, max_waiting=2, max_wait_seconds=60))
    async with limit:
        *waiting, late = [asyncio.create_task(visit(limit)) for _ in range(3)]
        await asyncio.sleep(0)
        assert isinstance(late.exception(), Overloaded)
    assert await asyncio.gather(*waiting) == ["served"] * 2
