"""The history is bounded by time and by bytes, and knows from when on it is whole."""

import dataclasses

import pytest

from rbs_core.backup.retention import start_history, trim_change_log
from rbs_core.backup.summary import IMPORTS, Moment
from rbs_core.coordination.history_bounds import holding_history, read_bounds
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.model.clock import DAY, HOUR, MINUTE, iso_time
from rbs_core.model.errors import BadRequest
from rbs_core.model.settings import Overrides
from rbs_core.storage.backends import open_backend
from rbs_core.storage.rows import Change, Row

START = 1_800_000_000_000


@dataclasses.dataclass
class Clock:
    time: int = START

    def __call__(self):
        return self.time


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def core(settings, clock):
    settings = dataclasses.replace(settings, history_seconds=3600, history_bytes=3500, overrides=Overrides(clock))
    async with open_backend(settings) as backend:
        yield Core(settings, backend, [], None, None, [], given=[Features()])


async def write(core, clock, at, size=1):
    def decide(transaction):
        version = transaction.next_version()
        transaction.record(Change("shop/a/b", None, Row("shop/a/b", b"1" * size), version, at, None))
        transaction.put(Row("shop/a/b"))

    clock.time = at
    await core.store.commit([], decide)
    await core.store.settle()


async def kept_at(core, clock, time):
    """The positions in the log once trimming has caught up."""
    clock.time = time
    for _ in range(2):
        while await trim_change_log(core):
            continue
    return [record.position for record in await core.store.list_records(0, 100)]


async def test_the_oldest_go_when_their_time_or_the_bytes_run_out(core, clock):
    await start_history(core)
    for minute in range(1, 6):
        await write(core, clock, START + minute * MINUTE, size=1000)

    assert await kept_at(core, clock, START + 6 * MINUTE) == [3, 4, 5]
    bounds = await read_bounds(core.store)
    assert bounds.earliest == START + 2 * MINUTE
    assert bounds.size == sum(record.size for record in await core.store.list_records(0, 100))

    assert await kept_at(core, clock, START + HOUR + 4 * MINUTE) == [4, 5]
    assert await kept_at(core, clock, START + DAY) == []
    bounds = await read_bounds(core.store)
    assert (bounds.position, bounds.earliest, bounds.size) == (5, START + 5 * MINUTE, 0)


async def test_a_hold_keeps_what_came_after_its_time_until_it_ends(core, clock):
    await start_history(core)
    for second in range(1, 7):
        await write(core, clock, START + second * 1000, size=2000)

    async with holding_history(core.store, core.node, START + 2500):
        assert await kept_at(core, clock, START + 7000) == [3, 4, 5, 6]

    assert await kept_at(core, clock, START + 7000) == [6]
    with pytest.raises(BadRequest, match=iso_time(START + 5000)):
        async with holding_history(core.store, core.node, START + 2500):
            pass


async def test_a_hold_that_is_not_renewed_lapses(core, clock):
    await start_history(core)
    await write(core, clock, START + 1)

    async with holding_history(core.store, core.node, START):
        assert await kept_at(core, clock, START + DAY) == []


async def test_a_record_that_is_dated_in_the_future_holds_up_nothing(core, clock):
    await start_history(core)
    for at in (START + 365 * DAY, START + MINUTE, START + 2 * MINUTE, START + 365 * DAY):
        await write(core, clock, at)

    assert await kept_at(core, clock, START + 3 * MINUTE) == [1, 2, 3, 4]
    assert await kept_at(core, clock, START + HOUR + MINUTE + 1) == [3, 4]
    assert (await read_bounds(core.store)).earliest == START + MINUTE
    assert await kept_at(core, clock, START + HOUR + 3 * MINUTE + 1) == []
    assert (await read_bounds(core.store)).earliest == START + 3 * MINUTE


@pytest.mark.parametrize(("imported", "earliest"), [(0, START), (1, START + MINUTE), (2, START + 2 * MINUTE)])
async def test_the_history_of_a_store_without_bounds_starts_after_its_import(core, clock, imported, earliest):
    await write(core, clock, START)
    await write(core, clock, START + MINUTE)
    if imported:
        await core.store.commit(
            [], lambda transaction: IMPORTS.put(transaction, Moment(imported, "", ""), "#imports/a")
        )
    clock.time = START + 2 * MINUTE

    await start_history(core)

    bounds = await read_bounds(core.store)
    assert (bounds.position, bounds.earliest) == (imported, earliest)
