"""An embedded store answers reads by key from memory, and that never shows."""

import asyncio
import random

import pytest

from rbs_core.model.recently_used import RecentlyUsed
from rbs_core.storage.embedded import open_sqlite_store
from rbs_core.storage.rows import Row

NOW = 1_800_000_000_000


def waits(reading):
    """Whether a coroutine has to wait for anything."""
    try:
        reading.send(None)
    except StopIteration:
        return False
    reading.close()
    return True


def write(store, key, row):
    return store.commit([key], lambda transaction: transaction.put(row) if row else transaction.delete(key))


@pytest.mark.parametrize("cache_bytes", [0, 4000, 1 << 20])
async def test_reads_by_key_agree_with_ranges_while_rows_change(tmp_path, cache_bytes):
    chance, keys = random.Random(1), [f"p/c/{number}" for number in range(6)]
    async with open_sqlite_store(tmp_path, cache_bytes=cache_bytes) as store:

        async def change(key):
            for number in range(40):
                group, deadline = chance.choice(["a", "a", "a", "b"]), chance.choice([None, None, None, NOW])
                row = Row(key, b"x" * chance.randrange(500), group, key, f"{number:03}", deadline=deadline)
                await write(store, key, row)
                assert await store.get(key) == row
                assert key in [each.key for each in await store.scan(group, None, 10)]
                assert (key in [each.key for each in await store.due(NOW, 10)]) == bool(deadline)

        writing = asyncio.gather(*map(change, keys))
        while not writing.done():
            for listed in await store.keys("p/", "p0", 10):
                assert (await store.get(listed.key)).version >= listed.version
        await writing
        await write(store, keys[0], None)
        assert await store.get_few(keys) == [None, *map((await store.get_many(keys)).get, keys[1:])]


async def test_a_known_row_is_read_without_waiting_until_others_are_due_a_turn(tmp_path):
    async with open_sqlite_store(tmp_path, cache_bytes=1 << 20) as store:
        await write(store, "p/c/a", Row("p/c/a", b"x" * 100_000))
        await store.get("p/c/a")
        await write(store, "p/c/a", Row("p/c/a", b"y" * 100_000))
        assert [waits(store.get("p/c/a")) for _ in range(12)] == [False] * 11 + [True]


async def test_versions_rise_across_restarts_within_one_second(tmp_path):
    def put(transaction):
        transaction.put(Row("p/c/a"))
        return transaction.next_version()

    versions = []
    for _ in range(3):
        async with open_sqlite_store(tmp_path, now=lambda: NOW) as store:
            versions += [await store.commit([], put) for _ in range(3)]
    times = [version[:16] for version in versions]
    assert times == sorted(set(times))


def test_the_cache_keeps_what_is_in_use_within_its_capacity():
    cache = RecentlyUsed(100, len)
    cache.put("used", "x" * 10)
    cache.put("too large", "x" * 51)
    for number in range(100):
        cache.put(number, "x" * 10)
        assert cache.get("used")
    assert cache.get("too large") is None
    assert [number for number in range(91) if cache.discard(number)] == []
    assert cache.discard(99)
    assert cache.get(99) is None
