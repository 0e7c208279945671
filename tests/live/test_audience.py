"""How the changes of a busy collection are handed out, on a clock that only the watchers advance."""

import asyncio
from contextlib import contextmanager

import pytest

from rbs_core.concurrency.fair_queue import FairQueue
from rbs_core.live.audience import Audience, AudienceLimits
from rbs_core.live.updates import Update
from tests.support.waiting import PATIENCE


class Room:
    """Audiences that share a queue, and the order in which their watchers were written to."""

    def __init__(self):
        self.now = 0.0
        self.writes = []
        self.queue = FairQueue()

    def audience(self, size, seconds_each=0.0, lookups=(), **limits):
        limits = AudienceLimits(rest_until_seconds=0, clock=lambda: self.now, **limits)
        audience = Audience("key", self.queue, limits)
        audience.watchers = {Listener(self, audience, seconds_each): lookups for _ in range(size)}
        return audience


class Listener:
    def __init__(self, room, audience, seconds):
        self.versions = []
        self._room, self._audience, self._seconds = room, audience, seconds

    @contextmanager
    def gathering(self):
        yield
        self._room.writes.append(self._audience)
        self._room.now += self._seconds

    def on_update(self, update):
        self.versions.append(update.key + update.version)

    def on_gap(self):
        del self._audience.watchers[self]


def add(audience, *versions, is_own=True, is_looked_up=False):
    for key, version in versions:
        audience.add(Update(key, None, version), is_own=is_own, is_looked_up=is_looked_up)


async def sent(audience):
    future = asyncio.get_running_loop().create_future()
    audience.wake_when_sent(future)
    await future


@pytest.fixture
def room():
    return Room()


async def test_a_small_audience_does_not_wait_for_a_large_one(room):
    crowd, other = room.audience(2000), room.audience(1)
    add(crowd, "a1")
    add(other, "b1")
    await sent(crowd)
    assert (room.writes.index(other), len(room.writes)) == (1, 2001)


@pytest.mark.parametrize(("size", "versions"), [(2, ["a1", "b1", "a2"]), (1000, ["b1", "a2"])])
async def test_only_a_large_audience_skips_versions(room, size, versions):
    audience = room.audience(size)
    add(audience, "a1", "b1", "a2")
    await sent(audience)
    assert [watcher.versions for watcher in audience.watchers] == [versions] * size


async def test_every_version_of_a_lookup_comes_once_and_in_its_place(room):
    audience = room.audience(1000, lookups=["m", "c"])
    add(audience, "a1", "b1")
    add(audience, "m1", "m2", "x1", is_own=False, is_looked_up=True)
    add(audience, "c1", "c2", is_looked_up=True)
    add(audience, "a2")
    await sent(audience)
    assert {tuple(watcher.versions) for watcher in audience.watchers} == {("b1", "m1", "m2", "c1", "c2", "a2")}


async def test_those_whom_two_slow_rounds_do_not_reach_are_given_up(room):
    audience = room.audience(10, seconds_each=0.25, max_round_seconds=0.8)
    for version, kept in (("a1", 10), ("a2", 4), ("a3", 4)):
        add(audience, version)
        await sent(audience)
        assert [watcher.versions[-1] for watcher in audience.watchers] == [version] * kept


async def test_one_that_leaves_during_a_slow_round_is_not_given_up(room):
    audience = room.audience(2, seconds_each=1)
    add(audience, "a1")
    first, leaving = audience.watchers
    gaps = []
    leaving.on_gap = lambda: gaps.append(leaving)
    await sent(audience)
    first.on_update = lambda update: audience.watchers.pop(leaving)
    add(audience, "a2")
    await sent(audience)
    assert gaps == []


async def test_a_job_that_fails_stops_no_other(room, caplog):
    def failing():
        yield
        raise RuntimeError

    room.queue.add(failing())
    audience = room.audience(3)
    add(audience, "a1")
    await asyncio.wait_for(sent(audience), PATIENCE)
    assert "RuntimeError" in caplog.text


@pytest.mark.parametrize(("keys", "kept"), [("a" * 30, 1), ("abcdefghijklmnopqrstuvwxyz", 0)])
async def test_waiting_changes_are_bounded_by_skipping_and_then_by_giving_up(room, keys, kept):
    audience = room.audience(1, max_pending_bytes=5000)
    add(audience, *(f"{key}1" for key in keys))
    await sent(audience)
    assert len(audience.watchers) == kept


async def test_tasks_that_wait_for_their_turn_go_on_a_few_at_a_time(room):
    tasks = [asyncio.create_task(room.queue.turn("crowd")) for _ in range(500)]
    await asyncio.create_task(room.queue.turn("other"))
    assert sum(task.done() for task in tasks) < 100
    await asyncio.gather(*tasks)
