"""Redis is there, and refuses some commands."""

import asyncio
import re
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from redis import Redis as RedisClient

from rbs_core.model.errors import Unavailable
from rbs_core.storage.backends import open_backend
from rbs_core.storage.cluster.redis_errors import ACL
from tests.storage.pairs import share_channels, share_counters, shared, until_all_is_shared
from tests.storage.redis_relay import relaying
from tests.support.waiting import eventually
from tools.databases import Redis, free_port

pytestmark = pytest.mark.cluster_only

PAGE = Path(__file__).parents[2] / "docs/operations/cluster.md"


@pytest.fixture
def start_redis(tmp_path):
    started = []

    def start(*options):
        started.append(Redis(tmp_path / f"redis-{len(started)}", options))
        started[-1].start()
        return started[-1]

    yield start
    for redis in started:
        redis.kill()


def run(redis, command):
    with RedisClient.from_url(redis.url) as client:
        return client.execute_command(*command.split())


@asynccontextmanager
async def two_processes(settings, url):
    settings = replace(settings, redis_url=url)
    async with open_backend(settings) as one, open_backend(settings) as other:
        yield one, other


def complaints(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


async def test_the_documented_acl_is_enough(settings, start_redis, caplog):
    redis = start_redis()
    [command] = re.findall(r"^ACL SETUSER .*", PAGE.read_text(), re.MULTILINE)
    assert command.endswith(ACL)
    run(redis, command)

    async with two_processes(settings, f"redis://rbs:PASSWORD@127.0.0.1:{redis.port}/3") as pair:
        assert await shared(*pair) == (True, True)

    assert complaints(caplog) == []
    assert run(redis, "ACL LOG") == []


@pytest.mark.parametrize(
    ("code", "harm", "cure"),
    [
        ("OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
        ("READONLY", "REPLICAOF 127.0.0.1 {unused_port}", "REPLICAOF NO ONE"),
        ("NOREPLICAS", "CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"),
        ("NOPERM", "ACL SETUSER default -eval", "ACL SETUSER default +eval"),
        ("NOPERM", "ACL SETUSER default resetkeys", "ACL SETUSER default allkeys"),
    ],
)
async def test_messages_pass_while_counting_is_refused(settings, start_redis, caplog, code, harm, cure):
    redis, gaps = start_redis(), []
    async with two_processes(settings, redis.url) as (one, other):
        other.signals.on_gap(lambda: gaps.append("gap"))
        other.signals.listen("news", lambda message: None)
        await other.signals.listening()
        run(redis, harm.format(unused_port=free_port()))

        for count in (1, 2, 3):
            assert (await one.counters.count("private", 60_000))[0] == count
            assert await one.signals.publish("news", b"a") == 1
            await other.signals.listening()

        assert gaps == []
        [line] = complaints(caplog)
        assert f"rate limits count in each process: Redis answered {code}. " in line
        assert "private" not in line
        run(redis, cure)
        await until_all_is_shared(one, other)


async def test_messages_pass_while_redis_loads_its_data(settings, start_redis, caplog):
    redis = start_redis("--enable-debug-command", "local", "--loading-process-events-interval-bytes", "1024")
    run(redis, "DEBUG POPULATE 100000")
    run(redis, "CONFIG SET key-load-delay 1000")
    with RedisClient.from_url(redis.url) as client:
        client.connection_pool.get_connection().send_command("DEBUG", "RELOAD")
        eventually(lambda: run(redis, "INFO persistence")["loading"])

    async with two_processes(settings, redis.url) as pair:
        assert await shared(*pair) == (False, True)

    assert {"Redis answered LOADING" in line for line in complaints(caplog)} == {True}


async def test_counting_goes_on_without_channels(settings, start_redis, caplog):
    redis = start_redis()
    run(redis, "ACL SETUSER default resetchannels")
    async with two_processes(settings, redis.url) as (one, other):
        other.signals.listen("private-user", lambda message: None)
        for _ in range(3):
            with pytest.raises(Unavailable):
                await one.signals.publish("private-user", b"private message")
            with pytest.raises(Unavailable):
                await other.signals.listening()
            assert await share_counters(one, other)

        assert {line.split()[0] for line in complaints(caplog) if ACL in line} == {"Publishing", "Subscribing"}
        assert len(complaints(caplog)) == 2
        assert "private" not in caplog.text
        run(redis, "ACL SETUSER default allchannels")
        await other.signals.listening()
        assert await one.signals.publish("private-user", b"a") == 1


async def test_a_reply_that_quotes_the_message_is_not_logged(settings, start_redis, caplog):
    async with two_processes(settings, start_redis("--rename-command", "PUBLISH", "").url) as pair:
        with pytest.raises(Unavailable) as refusal:
            await pair[0].signals.publish("private-user", b"private message")
        assert await share_counters(*pair)

    assert len(complaints(caplog)) == 1
    assert "private" not in caplog.text + str(refusal.value)


async def test_a_cluster_of_one_shard_counts_many_names_at_once(settings, start_redis, caplog):
    redis = start_redis("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    run(redis, "CLUSTER ADDSLOTSRANGE 0 16383")
    eventually(lambda: b"cluster_state:ok" in run(redis, "CLUSTER INFO"))

    async with two_processes(settings, redis.url) as pair:
        assert all(await asyncio.gather(*(share_counters(*pair) for _ in range(20))))
        assert await share_channels(*pair)

    assert complaints(caplog) == []


async def test_a_process_leaves_a_demoted_primary_that_keeps_its_connections(settings, start_redis):
    old, new = start_redis(), start_redis()
    async with (
        relaying(old.port) as name,
        open_backend(replace(settings, redis_url=f"redis://127.0.0.1:{name.port}")) as early,
        open_backend(replace(settings, redis_url=new.url)) as late,
    ):
        assert await shared(early, early) == (True, True)

        name.target_port = new.port
        run(old, f"REPLICAOF 127.0.0.1 {new.port}")

        await until_all_is_shared(early, late)
        await until_all_is_shared(late, early)


async def test_a_process_that_never_stops_counting_leaves_a_demoted_primary_too(settings, start_redis):
    old, new = start_redis(), start_redis()
    async with (
        relaying(old.port, round_trip_seconds=0.02) as name,
        open_backend(replace(settings, redis_url=f"redis://127.0.0.1:{name.port}")) as busy,
        open_backend(replace(settings, redis_url=new.url)) as late,
    ):

        async def keep_counting():
            while True:
                await busy.counters.count("calls", 60_000)

        assert await share_counters(busy, busy)
        counting = asyncio.create_task(keep_counting())
        try:
            name.target_port = new.port
            run(old, f"REPLICAOF 127.0.0.1 {new.port}")

            await until_all_is_shared(busy, late)
        finally:
            counting.cancel()
