"""Watches without a server, on a socket whose reader the test holds back."""

import asyncio
import json
from contextlib import nullcontext

import pytest

from rbs_core.concurrency.periodic import repeating
from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.documents.queries.ordering import OrderBy
from rbs_core.documents.queries.runner import QueryRunner
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.live import watch
from rbs_core.live.audience import AudienceLimits
from rbs_core.live.feed import ChangeFeed
from rbs_core.live.frames import WatchFrame
from rbs_core.live.quota import WatchLimits, WatchQuota
from rbs_core.live.view import View
from rbs_core.model import clock
from tests.live.clients import Copy, Window
from tests.queries.in_process import call_to
from tests.rules.definitions import define, rule
from tests.support.waiting import PATIENCE

# Each is a part of the snapshot by itself.
LARGE = {name: {"text": "x" * 600_000} for name in "abc"}


class Client:
    """One watch on /items, and its socket."""

    def __init__(self, store, feed, quota, limits, *, is_reading, view=None):
        self.copy, self.errors, self.close_code = Copy(), [], None
        self.reading = asyncio.Event()
        if is_reading:
            self.reading.set()
        self._store = store
        self.context = watch.WatchContext(self, feed, quota, limits, store.now, asyncio.Lock())
        self.watch = watch.Watch("w", view or self.view(), self.context, lambda: None)
        self._frames = []

    def view(self, **where):
        return View(
            QueryRunner(self._store, PageTokens(b"s" * 32), QueryLimits()), call_to(), WatchFrame("w", "/items", where)
        )

    @property
    def is_backed_up(self):
        return not self.reading.is_set()

    def send(self, text):
        self._frames.append(json.loads(text))

    def gathering(self):
        return nullcontext()

    def gather_this_turn(self):
        pass

    async def drain(self):
        await self.reading.wait()

    def close(self, code, reason):
        self.close_code = code
        self.watch.end()

    def apply_frames(self):
        """Says whether there were any."""
        frames, self._frames = self._frames, []
        for frame in frames:
            if frame["type"] == "error":
                self.errors.append(frame["errorCode"])
            else:
                self.copy.apply(frame)
        return bool(frames)

    @property
    def names(self):
        self.apply_frames()
        return {document["_documentKey"] for document in self.copy.documents.values()}


class Recorder:
    """A watcher that keeps what the feed gives it."""

    def __init__(self):
        self.updates = []

    def gathering(self):
        return nullcontext()

    def on_update(self, update):
        self.updates.append(update)


async def until(probe):
    async with asyncio.timeout(PATIENCE):
        while not probe():  # noqa: ASYNC110
            await asyncio.sleep(0.002)


@pytest.fixture
def limits():
    return WatchLimits()


@pytest.fixture
def quota(limits):
    return WatchQuota(limits.max_documents_in_a_process)


@pytest.fixture
async def feed(backend):
    feed = ChangeFeed(backend.store, backend.signals, AudienceLimits())
    async with repeating(feed.follow, 0.1):
        yield feed


@pytest.fixture
async def begin(store, feed, quota, limits):
    clients = []

    def begin(is_reading=True):
        clients.append(Client(store, feed, quota, limits, is_reading=is_reading))
        return clients[-1]

    yield begin
    for client in clients:
        client.watch.end()
    assert quota.documents == 0


@pytest.mark.parametrize("is_reloaded", [False, True])
async def test_a_snapshot_waits_for_its_reader_and_leaves_no_gap(shop, feed, begin, is_reloaded):
    await shop.write(LARGE)
    client = begin(is_reading=False)
    await until(lambda: client.names)
    for writes in ({"a": {"n": 1}, "b": None, "c": {"n": 1}, "gone": {}}, {"c": {"n": 2}, "gone": None, "new": {}}):
        await shop.write(writes)
    await feed.catch_up("shop/items", "shop/items/a")
    assert client.names == {"a"}
    if is_reloaded:
        client.watch.change_view(client.view())
    client.reading.set()
    await until(lambda: client.names == {"a", "c", "new"} and "n" in client.copy.documents["/items/a"]["data"])
    assert client.copy.documents["/items/c"]["data"]["n"] == 2


@pytest.mark.parametrize("limits", [WatchLimits(max_waiting_bytes=1 << 20)])
async def test_too_many_changes_behind_a_snapshot_close_with_1013(shop, begin):
    await shop.write({"first": {}})
    client = begin(is_reading=False)
    await until(lambda: client.names)
    await shop.write(LARGE)
    await until(lambda: client.close_code == 1013)


async def test_a_reader_that_is_behind_skips_to_the_last_version(shop, feed, begin):
    await shop.write({"a": {"n": 0}})
    client = begin()
    await until(lambda: client.names and not client.watch.is_reading)
    client.reading.clear()
    seen = []
    for n in range(1, 10):
        await shop.write({"a": {"n": n}})
        await feed.catch_up("shop/items")
        seen.append(client.apply_frames())
    assert sum(seen) <= 1

    client.reading.set()
    await client.watch.flush()
    assert client.apply_frames()
    assert client.copy.documents["/items/a"]["data"] == {"n": 9}


@pytest.mark.parametrize("limits", [WatchLimits(max_waiting_bytes=1 << 20)])
async def test_the_watches_of_a_reader_that_is_behind_share_one_bound(shop, begin):
    await shop.write({"a": {}})
    client = begin(is_reading=False)
    await until(lambda: client.names)
    other = watch.Watch("other", client.view(), client.context, lambda: None)
    await shop.write({"a": LARGE["a"]})
    await until(lambda: client.close_code == 1013)
    other.end()


async def test_a_gap_in_the_change_log_closes_with_1013(shop, store, backend, quota, limits):
    feed = ChangeFeed(store, backend.signals, AudienceLimits())
    client = Client(store, feed, quota, limits, is_reading=True)
    await until(lambda: not client.names and client.copy.is_complete)
    await shop.write({"a": {}})
    await store.trim(await store.settle(), store.now() + clock.DAY, 100)
    async with repeating(feed.follow, 0.1):
        await until(lambda: client.close_code == 1013)


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        (WatchLimits(max_documents_in_a_watch=2), "TOO_LARGE"),
        (WatchLimits(max_documents_in_a_process=2), "UNAVAILABLE"),
    ],
)
async def test_a_watch_ends_when_it_holds_too_many(shop, begin, quota, code):
    await shop.write({"a": {}, "b": {}})
    client = begin()
    await until(lambda: client.names)
    await shop.write({"c": {}})
    await until(lambda: client.names == {"a", "b"} and client.errors)
    assert (client.errors, client.close_code, quota.documents) == ([code], None, 0)


@pytest.mark.parametrize("key", ["shop/items", "shop/items/a"])
async def test_a_commit_wakes_the_feed_that_watches_it_with_no_poll(shop, backend, key):
    feed, watcher = ChangeFeed(backend.store, backend.signals, AudienceLimits(), poll_seconds=3600), Recorder()
    async with repeating(feed.follow, 0.1):
        await feed.add(watcher, key)
        for count in (1, 2, 3):
            await shop.write({"a": {"n": count}})
            await until(lambda count=count: len(watcher.updates) == count)
    assert [update.key for update in watcher.updates] == ["shop/items/a"] * 3


async def test_a_change_is_encoded_once_however_many_watch_it(shop, feed):
    first, second = Recorder(), Recorder()
    await feed.add(first, "shop/items")
    await feed.add(second, "shop/items/a")
    await shop.write({"a": {}})
    await feed.catch_up("shop/items", "shop/items/a")
    assert first.updates[0].set_suffix is second.updates[0].set_suffix


@pytest.mark.parametrize("limits", [WatchLimits(slice_seconds=0)])
async def test_other_calls_get_turns_while_many_documents_are_removed(shop, begin, quota):
    await shop.write({f"d{n}": {} for n in range(20)})
    client = begin()
    await until(lambda: client.names and client.copy.is_complete)
    client.watch.change_view(client.view(n={"EX": True}))
    seen = set()
    async with asyncio.timeout(PATIENCE):
        while quota.documents:
            seen.add(quota.documents)
            await asyncio.sleep(0)
    assert (len(seen), client.names) == (20, set())


async def test_a_feed_that_is_behind_skips_versions_but_none_of_a_lookup(shop, backend):
    feed = ChangeFeed(backend.store, backend.signals, AudienceLimits(slow_round_seconds=0))
    watching, looking_up = Recorder(), Recorder()
    await feed.add(watching, "shop/items")
    await feed.add(looking_up, "shop/others", ["shop/items/a"])
    for count in (1, 2, 3):
        await shop.write({"a": {"n": count}})
    async with repeating(feed.follow, 0.1):
        await feed.catch_up("shop/items", "shop/others")
    assert [update.document.value_of("n") for update in watching.updates] == [3]
    assert [update.document.value_of("n") for update in looking_up.updates] == [1, 2, 3]


async def test_what_a_window_reads_follows_its_limit(shop, store, feed, quota, limits):
    await shop.write({f"d{n}": {"n": n} for n in range(600)})
    await shop.index(["n"])
    call = call_to(indexes=[{"collection": "/items", "fields": ["n"]}])
    view = View(shop.runner, call, WatchFrame("w", "/items", order_by=OrderBy("n"), limit=5))
    shop.store.rows_read = 0
    client = Client(store, feed, quota, limits, is_reading=True, view=view)
    window = client.watch
    await window.flush()
    assert len(client.names) == 5
    assert 0 < shop.store.rows_read < 50
    for writes, most_rows in (({"d300": {"n": 200}, "d301": None}, 0), ({"d0": None}, 20)):
        shop.store.rows_read = 0
        await shop.write(writes)
        await feed.catch_up("shop/items", "shop/items/a")
        await window.flush()
        assert shop.store.rows_read <= most_rows
    assert client.names == {"d1", "d2", "d3", "d4", "d5"}
    window.end()
    assert quota.documents == 0


@pytest.mark.parametrize("limits", [WatchLimits(documents_in_a_read=2)])
async def test_a_reload_in_the_middle_of_an_ordered_snapshot_is_mended_by_changes(shop, store, feed, quota, limits):
    await shop.write({name: {"n": n, "kind": name in "bdef"} for n, name in enumerate("abcdef")})
    frame = WatchFrame("w", "/items", order_by=OrderBy("n"), limit=4)
    client = Client(store, feed, quota, limits, is_reading=False, view=View(shop.runner, call_to(), frame))
    window, client.copy = client.watch, Window(4)
    await until(client.apply_frames)
    narrower = define("/items/{id}", rule({"old.kind": {"EQ": True}}, read=True))
    window.change_view(View(shop.runner, call_to(accessDefinitions=[narrower]), frame))
    client.reading.set()
    await window.flush()
    client.apply_frames()
    assert client.copy.names == list("bdef")
    window.end()


async def test_equal_windows_share_the_read_that_refills_them(shop, store, feed, quota, limits):
    await shop.write({f"d{n}": {"n": n} for n in range(100)})
    await shop.index(["n"])

    def window(limit):
        view = View(shop.runner, shop.call, WatchFrame("w", "/items", order_by=OrderBy("n"), limit=limit))
        return Client(store, feed, quota, limits, is_reading=True, view=view)

    clients = [window(limit) for limit in [2] * 30 + [3]]
    for client in clients:
        await client.watch.flush()
    shop.store.rows_read = 0
    await shop.write({"d0": None})
    await feed.catch_up("shop/items")
    for client in clients:
        await client.watch.flush()
        client.watch.end()
    assert [client.names for client in clients] == [{"d1", "d2"}] * 30 + [{"d1", "d2", "d3"}]
    assert 0 < shop.store.rows_read < 60


@pytest.mark.parametrize("limits", [WatchLimits(max_wait_for_a_refill_seconds=-1)])
async def test_a_window_that_is_kept_waiting_for_two_refills_is_closed_with_1013(shop, store, feed, quota, limits):
    await shop.write({f"d{n}": {"n": n} for n in range(5)})
    view = View(shop.runner, shop.call, WatchFrame("w", "/items", order_by=OrderBy("n"), limit=1))
    client = Client(store, feed, quota, limits, is_reading=True, view=view)
    await client.watch.flush()
    for name, close_code in (("d0", None), ("d1", 1013)):
        await shop.write({name: None})
        await feed.catch_up("shop/items")
        await client.watch.flush()
        assert client.close_code == close_code


async def test_lookups_that_change_nothing_cost_a_waiting_watch_no_second_read(shop, store, backend, quota, limits):
    feed = ChangeFeed(store, backend.signals, AudienceLimits())
    ruled = define("/items/{id}", rule({"lookup.room.open": {"EQ": True}})) | {"lookups": {"room": "/rooms/a"}}
    await feed.add(Recorder(), "shop/others")
    await shop.write({"a": {}})
    await shop.write({"a": {"open": True}}, "/rooms")
    view = View(shop.runner, call_to(accessDefinitions=[ruled]), WatchFrame("w", "/items"))
    client = Client(store, feed, quota, limits, is_reading=True, view=view)
    await until(lambda: client.names and client.copy.is_complete)
    await shop.write({"a": {"visits": 1}}, "/rooms")
    shop.store.rows_read = 0
    async with repeating(feed.follow, 0.1):
        await feed.catch_up("shop/items")
        await client.watch.flush()
        assert shop.store.rows_read == 0
        await shop.write({"a": {"open": False}}, "/rooms")
        await until(lambda: client.names and client.errors == ["ACCESS_DENIED"])
