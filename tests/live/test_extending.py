"""A window grows by an extend frame, and stays equal to the start of its query."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.clients import Window, error_for, frames_until_synced, open_live, sync
from tests.support.config import open_project

BY_N = {"field": "n"}


@pytest.fixture(scope="module")
def server(shared):
    return shared.serve(open_project("extending"))


@pytest.fixture
def user(server):
    return server.anonymous("extending")


@pytest.fixture
def socket(user):
    with open_live(user) as socket:
        yield socket


def fill(user, count):
    path = f"/users/{user.user_id}/items"
    for start in range(0, count, 100):
        writes = [{"put": {"path": f"{path}/d{n}", "data": {"n": n}}} for n in range(start, min(start + 100, count))]
        user.call("WRITE_BATCH", {"writes": writes})
    return path


def test_it_sends_only_the_further_documents_and_passes_a_thousand(user, socket):
    path, window = fill(user, 1005), Window()
    socket.send({"type": "watch", "id": "w", "path": path, "orderBy": BY_N, "limit": 1000})
    sync(socket, {"w": window})
    socket.send({"type": "extend", "id": "w", "limit": 1003})
    assert [(frame["index"], frame["document"]["data"]["n"]) for frame in frames_until_synced(socket)] == [
        (n, n) for n in (1000, 1001, 1002)
    ]
    user.put(f"{path}/d1002", {"seen": True})
    user.put(f"{path}/d1003", {"seen": True})
    assert [frame["path"] for frame in frames_until_synced(socket)] == [f"{path}/d1002"]


def test_it_may_come_before_the_snapshot_and_amid_writes(user, socket):
    path, window, rng = fill(user, 40), Window(), random.Random(1)

    def write():
        for _ in range(5):
            user.put(f"{path}/d{rng.randrange(50)}", {"n": rng.randrange(40)})

    socket.send({"type": "watch", "id": "w", "path": path, "orderBy": BY_N, "limit": 1})
    with ThreadPoolExecutor(1) as pool:
        for limit in range(3, 60, 6):
            writing = pool.submit(write)
            socket.send({"type": "extend", "id": "w", "limit": limit})
            writing.result()
            sync(socket, {"w": window})
            first = user.call("QUERY_DOCUMENTS", {"path": path, "orderBy": BY_N, "limit": limit})
            assert window.documents == first["data"]


@pytest.mark.parametrize("fields", [{}, {"orderBy": BY_N}, {"orderBy": BY_N, "limit": 6}])
def test_it_needs_a_lower_limit_to_raise(user, socket, fields):
    socket.send({"type": "watch", "id": "w", "path": fill(user, 1), **fields})
    frames_until_synced(socket)
    assert error_for(socket, {"type": "extend", "id": "w", "limit": 5})[:2] == ("w", "BAD_REQUEST")


def test_it_does_nothing_for_a_watch_that_has_ended(socket):
    socket.send({"type": "extend", "id": "gone", "limit": 5})
    assert frames_until_synced(socket) == []
