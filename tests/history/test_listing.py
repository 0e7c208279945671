"""DOCUMENT_HISTORY."""

import pytest

from tests.history.calls import HISTORY, history_of, pages_of, random_text
from tests.support.config import open_project


@pytest.fixture(scope="module")
def server(shared):
    return shared.serve(open_project("listed"), open_project("listed2"))


@pytest.fixture(scope="module")
def admin(server):
    return server.admin("listed")


def test_it_gives_each_change_newest_first_across_deletes(shared, server, admin):
    ada, bob = server.user("listed", "ada"), server.user("listed", "bob").on(shared.peer())
    first = ada.put("/notes/a", {"v": 1}).response
    second = bob.put("/notes/a", {"w": 2}).response
    ada.put("/notes/a/beneath/a", {})
    server.admin("listed2").put("/notes/a", {"of": "another project"})
    bob.delete("/notes/a")
    assert [change["type"] for change in history_of(admin, "/notes/a")] == ["DELETED", "UPDATED", "CREATED"]
    ada.put("/notes/a", {"v": 3})

    again, deleted, updated, created = history_of(admin, "notes/a/")

    assert (again["type"], again["data"], deleted["data"]) == ("CREATED", {"v": 3}, None)
    assert created == {
        "type": "CREATED",
        "data": {"v": 1},
        "updateToken": first["updateToken"],
        "changedAt": first["updatedAt"],
        "changedBy": {"identity": "member", "userId": "ada"},
    }
    assert (updated["data"], updated["updateToken"]) == ({"v": 1, "w": 2}, second["updateToken"])
    assert history_of(admin, "/notes/never") == []


def test_a_page_ends_by_its_count_also_within_one_batch(admin):
    for _ in range(3):
        admin.call("WRITE_BATCH", {"writes": [{"put": {"path": "/counts/a", "increment": {"n": 1}}}] * 70})
    pages = pages_of(admin, "/counts/a")
    assert list(map(len, pages)) == [100, 100, 10]
    assert [change["data"]["n"] for page in pages for change in page] == list(range(210, 0, -1))


def test_a_page_of_a_large_document_ends_by_its_bytes(admin):
    text = random_text(200_000)
    admin.put("/large/a", {"n": 0, "text": text})
    for _ in range(11):
        admin.put("/large/a", {}, increment={"n": 1})
    pages = pages_of(admin, "/large/a")
    assert list(map(len, pages)) == [5, 5, 2]
    assert [change["data"] for page in pages for change in page] == [{"n": n, "text": text} for n in range(11, -1, -1)]


def test_bad_calls_are_refused(server, admin):
    admin.call("WRITE_BATCH", {"writes": [{"put": {"path": "/counts/b", "data": {}}}] * 100})
    admin.put("/counts/b", {})
    token = admin.call(HISTORY, {"path": "/counts/b"})["_paginationToken"]
    assert admin.send(HISTORY, {"path": "/counts/c", "_paginationToken": token}).status == 400
    assert admin.send(HISTORY, {"path": "/counts"}).status == 400
    assert server.user("listed", "ada").send(HISTORY, {"path": "/counts/b"}).status == 403
