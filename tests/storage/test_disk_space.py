"""An embedded store erases what leaves the history, gives its space back, and stays usable on a full disk."""

import random
import re
import resource
import sqlite3
import sys
from contextlib import closing

import pytest

from rbs_core.files.limits import FileLimits
from rbs_core.storage.limits import StorageLimits
from tests.files.helpers import download, drive, upload
from tests.history.calls import mark, rewind
from tests.support.config import open_project
from tests.support.overrides import FileClock, server_with
from tests.support.waiting import eventually
from torture.disks import FileSizeLimit, open_disk

pytestmark = pytest.mark.embedded_only

SHOP = open_project(
    "shop",
    indexes=[{"collection": "/notes", "fields": ["title"]}],
    accounts={"roleNames": ["member"], "deleteWithAccount": ["/users/{userId}"]},
)
QUICK = StorageLimits(erase_seconds=0.1)
MEGABYTE = 1 << 20


def text(seed, size):
    return random.Random(seed).randbytes(size // 2).hex()


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir() if file.is_file())


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir() if file.is_file())


def metric(admin, name):
    lines = admin.server.http.get("/metrics", headers={"authorization": f"Bearer {admin.token}"}).text.splitlines()
    [value] = [line.split()[1] for line in lines if line.startswith(f"{name} ")]
    return float(value)


def is_ready(server):
    return server.http.get("/readyz").status_code == 200


def pages_with_secrets(folder):
    return len({found.start() // 4096 for found in re.finditer(b"-secret|secret secret", stored_bytes(folder))})


def fill(caller):
    """Writes until the disk is full, and says how many documents it took."""
    for count in range(1000):
        reply = caller.put(f"/bulk/{count % 4}/notes/{count}", {"text": text(count, 100_000)})
        if reply.is_refusal:
            assert (reply.refusal, "disk is full" in reply.message) == ((503, "UNAVAILABLE"), True)
            return count
    raise AssertionError("the disk never filled")


def test_what_leaves_the_history_is_erased_and_its_space_given_back(deploy):
    deployment = deploy(SHOP)
    clock, data = FileClock(deployment.folder), deployment.folder / ".rbs"
    deployment.program = server_with(QUICK, clock=clock, longest_pause=0.05)
    admin = deployment.start("--history-seconds", "600").admin("shop")
    for number in range(120):
        size = random.Random(number).choice([20, 300, 3000, 150_000])
        admin.put(f"/notes/path-secret{number}", {"title": f"title-secret{number}", "text": "secret " * (size // 7)})
        admin.put(f"/notes/kept{number}", {"title": f"title-kept{number}", "text": "old-secret"})
    for number in range(120):
        admin.put(f"/notes/kept{number}", {"text": "new"})
        admin.call("DELETE_DOCUMENT", {"path": f"/notes/path-secret{number}"})
    assert b"title-secret7" in stored_bytes(data)
    assert pages_with_secrets(data) > 1000
    eventually(lambda: metric(admin, "rbs_history_bytes") > 100_000)
    began_at = metric(admin, "rbs_history_earliest_timestamp_seconds")

    clock.advance(601_000)

    eventually(lambda: size_of(data) < MEGABYTE)
    # A page that SQLite rebalanced may keep a piece of a row, as docs/operations/disk-space.md says.
    eventually(lambda: pages_with_secrets(data) <= 2)
    assert admin.read("/notes/kept7").response["data"] == {"title": "title-kept7", "text": "new"}
    assert metric(admin, "rbs_history_bytes") == 0
    assert metric(admin, "rbs_history_earliest_timestamp_seconds") > began_at


def test_an_older_file_is_rewritten_in_place_once_there_is_room(deploy, limited):
    deployment = deploy(SHOP)
    file = deployment.folder / ".rbs/rbs.sqlite3"
    server = deployment.start()
    server.admin("shop").put("/notes/a", {"text": text(0, 900_000)})
    server.stop()
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA secure_delete = OFF; CREATE TABLE old (text);"
            "INSERT INTO old VALUES (printf('%.*c', 3000000, 'x') || 'left behind'); DROP TABLE old;"
        )
    inode, usual = file.stat().st_ino, deployment.program

    deployment.program = limited(usual, MEGABYTE // 2)
    assert len(server.start().admin("shop").read("/notes/a").response["data"]["text"]) == 900_000
    eventually(lambda: "Cannot rewrite" in server.process.stdout)
    server.kill()
    assert b"left behind" in stored_bytes(file.parent)

    deployment.program = usual
    assert len(server.start().admin("shop").read("/notes/a").response["data"]["text"]) == 900_000
    assert b"left behind" not in stored_bytes(file.parent)
    assert (file.stat().st_ino, file.stat().st_size < 3 * MEGABYTE) == (inode, True)


@pytest.fixture
def limited():
    """Gives a program that runs another under a limit on the size of files."""
    launcher = (
        "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, ({}, resource.RLIM_INFINITY)); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    return lambda program, size: (sys.executable, "-c", launcher.format(size), *program)


@pytest.mark.parametrize("may_mount", [True, False], ids=["tmpfs-if-allowed", "size-limit"])
def test_on_a_full_disk_reads_deletes_and_logouts_work(deploy, tmp_path, limited, may_mount):
    deployment = deploy(SHOP)
    deployment.program = server_with(QUICK, longest_pause=0.1)
    with open_disk(tmp_path / "data", may_mount=may_mount) as disk:
        server = deployment.start("--data", tmp_path / "data")
        admin, ada, bob = server.admin("shop"), server.anonymous("shop"), server.anonymous("shop")
        admin.call("PUT_ACCOUNT", {"userId": "eve", "roleNames": ["member"]})
        admin.put("/users/eve/notes/a", {})
        for number in range(30):
            admin.put(f"/bulk/{number % 4}/notes/old{number}", {"text": text(number, 100_000)})
        disk.shrink(server.process.pid)
        fill(admin)

        assert not is_ready(server)
        assert ada.send("LOGOUT_USER").status == 204
        assert ada.read("/bulk/0/notes/old0").refusal == (401, "AUTH_FAILED")
        assert bob.put("/notes/small", {}).refusal == (503, "UNAVAILABLE")

        if isinstance(disk, FileSizeLimit):
            limit, _ = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
            deployment.program = limited(deployment.program, limit)
        server.kill()
        server.start()

        assert bob.read("/bulk/0/notes/old0").response["data"] == {"text": text(0, 100_000)}
        assert bob.send("LOGOUT_USER").status == 204
        assert admin.send("DELETE_ACCOUNT", {"userId": "eve"}).status == 204
        assert admin.send("DELETE_DOCUMENT", {"path": "/bulk/0/notes/old0"}).status == 204
        assert admin.send("DELETE_DOCUMENT", {"path": "/bulk/1", "recursive": True}).status == 204
        assert admin.send("DELETE_COLLECTION", {"collectionPath": "/bulk/2/notes"}).status == 204
        eventually(lambda: admin.read("/users/eve/notes/a").failure)
        assert (
            admin.read("/bulk/1/notes/old1").failure == admin.read("/bulk/2/notes/old2").failure == (404, "NOT_FOUND")
        )
        eventually(lambda: is_ready(server))
        assert admin.put("/notes/small", {}).failure is None
        server.kill()


@pytest.mark.parametrize("may_mount", [True, False], ids=["tmpfs-if-allowed", "size-limit"])
def test_a_full_disk_keeps_the_history_until_someone_deletes_and_recovers_with_room(deploy, tmp_path, may_mount):
    deployment = deploy(SHOP)
    deployment.program = server_with(QUICK, longest_pause=0.1)
    with open_disk(tmp_path / "data", may_mount=may_mount) as disk:
        server = deployment.start("--data", tmp_path / "data")
        admin = server.admin("shop")
        for version in ("the first version", *(text(number, 100_000) for number in range(10))):
            admin.put("/notes/a", {"text": version})
        disk.shrink(server.process.pid)
        fill(admin)
        assert not is_ready(server)

        disk.grow()

        assert is_ready(server)
        assert admin.put("/notes/b", {"text": text(0, 900_000)}).failure is None
        assert server.stop() == 0
        assert b"the first version" in stored_bytes(tmp_path / "data")


def test_a_delete_on_a_full_disk_costs_the_history_only_a_few_times_its_size(deploy, tmp_path):
    deployment = deploy(drive())
    deployment.program = server_with(QUICK, FileLimits(removal_delay=0), longest_pause=0.1)
    with open_disk(tmp_path / "data", may_mount=True) as disk:
        server = deployment.start("--data", tmp_path / "data")
        admin = server.admin("drive")
        admin.put("/notes/deleted", {"text": text(0, 20_000)})
        admin.put("/notes/filler", {"text": text(1, 200_000)})
        upload(admin, "/files/a", b"the first file")
        before = mark()
        upload(admin, "/files/a", b"the second file")
        for number in range(20):
            admin.put(f"/notes/{number}", {"text": text(number, 100_000)})
        disk.shrink(server.process.pid)
        written = (22 + fill(admin)) * 100_000
        eventually(lambda: metric(admin, "rbs_history_bytes") > written)

        admin.delete("/notes/deleted")

        eventually(lambda: metric(admin, "rbs_history_bytes") < written)
        disk.grow()
        assert rewind(admin, "/files", before) == (1, 0, 0)
        assert download(admin, "/files/a").content == b"the first file"
        server.kill()
