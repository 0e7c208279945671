"""Two versions never write to one store."""

import gzip
import json
import sqlite3
import threading
from contextlib import closing, contextmanager

import msgspec
import pytest
from pymongo import MongoClient

from rbs_core.storage.format import FORMAT_KEY, FORMAT_VERSION, Format
from rbs_core.storage.limits import StorageLimits
from tests.formats.released import lay_down_store, run_command, set_clock
from tests.support.config import open_project
from tests.support.waiting import eventually

NEWER = f"format version {FORMAT_VERSION + 1}"


@contextmanager
def database_of(deployment):
    if deployment.is_cluster:
        with MongoClient(deployment.env["RBS_MONGO_URL"], w="majority") as client:
            yield client.get_database()
    else:
        with closing(sqlite3.connect(deployment.folder / ".rbs/rbs.sqlite3", isolation_level=None)) as connection:
            yield connection


def backend_version(deployment):
    """The number by which version 0.1 refuses a store."""
    with database_of(deployment) as database:
        if deployment.is_cluster:
            return database.meta.find_one({"_id": "format"})["version"]
        return database.execute("PRAGMA user_version").fetchone()[0]


def claim_for_a_newer_version(deployment):
    mark = msgspec.msgpack.encode(Format(FORMAT_VERSION, target=FORMAT_VERSION + 1))
    with database_of(deployment) as database:
        if deployment.is_cluster:
            database.rows.update_one({"_id": FORMAT_KEY}, {"$set": {"data": mark}})
        else:
            database.execute("UPDATE rows SET data = ? WHERE key = ?", (mark, FORMAT_KEY))


@contextmanager
def renewing_the_old_leader_lease(deployment):
    """As a live process of version 0.1 does."""
    done = threading.Event()

    def renew():
        with database_of(deployment) as database:
            while not done.wait(0.05):
                lease = {"holder": "old", "until": {"$add": ["$$NOW", 1000]}}
                database.meta.update_one({"_id": "leader"}, [{"$set": lease}], upsert=True)

    thread = threading.Thread(target=renew)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_an_export_changes_nothing_and_a_start_shuts_out_the_released_version(deploy):
    deployment = deploy(open_project("blog"))
    lay_down_store(deployment)

    def header_of_an_export():
        assert run_command(deployment, "export", "backup.gz").status == 0
        header = json.loads(gzip.decompress((deployment.folder / "backup.gz").read_bytes()).splitlines()[0])
        return header["version"], header["storeFormat"]

    assert (header_of_an_export(), backend_version(deployment)) == ((2, 1), 1)
    deployment.start()
    assert (header_of_an_export(), backend_version(deployment)) == ((2, FORMAT_VERSION), FORMAT_VERSION)


@pytest.mark.cluster_only
def test_a_start_is_refused_while_a_released_process_lives(deploy):
    deployment = deploy(open_project("blog"))
    expected = lay_down_store(deployment)
    limits = StorageLimits(old_lease_free_seconds=0.5, old_lease_wait_seconds=2)
    set_clock(deployment, expected["killedAt"], limits)

    with renewing_the_old_leader_lease(deployment):
        assert "Stop all processes of that version" in deployment.refused_start()

    assert backend_version(deployment) == 1
    assert deployment.start().admin("blog").read("/notes/a").status == 200


@pytest.mark.embedded_only
def test_a_start_that_lacks_the_secret_leaves_a_released_store_as_it_was(deploy):
    deployment = deploy(open_project("blog"))
    lay_down_store(deployment)
    secret = deployment.folder / ".rbs/secret"

    secret.write_text("short")
    assert "is damaged" in deployment.refused_start()
    secret.unlink()
    assert "is missing" in deployment.refused_start()

    assert backend_version(deployment) == 1


def test_a_newer_store_is_neither_served_nor_exported(deploy):
    deployment = deploy(open_project("shop"))
    deployment.start().stop()
    claim_for_a_newer_version(deployment)

    assert NEWER in deployment.refused_start()
    assert NEWER in run_command(deployment, "export", "backup.gz").stderr
    assert not (deployment.folder / "backup.gz").exists()


@pytest.mark.cluster_only
def test_a_running_process_stops_writing_to_a_newer_store(serve):
    server = serve(open_project("shop"))
    admin = server.admin("shop")
    assert admin.put("/notes/before", {}).status == 200

    claim_for_a_newer_version(server.deployment)

    assert admin.put("/notes/after", {}).refusal == (503, "UNAVAILABLE")
    assert [server.http.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
    with database_of(server.deployment) as database:
        assert database.rows.distinct("_id", {"group": "shop/notes"}) == ["shop/notes/before"]
    assert eventually(lambda: NEWER in server.process.stdout)
    assert server.stop() == 0
    assert server.process.stdout.count(NEWER) == 1
