"""REWIND: what it skips, who hears of it, and how it goes beside other calls. test_model.py has the rest."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.filling import fill
from rbs_core.model import clock
from tests.history.calls import REWIND, data_at, history_of, mark, rewind
from tests.live.clients import open_live, watch
from tests.support.services import FakeService, project_with
from tests.support.waiting import eventually

CHANGED = "rbs.core.event.DOCUMENT_CHANGED"


@pytest.fixture(scope="module")
def audit(mode):
    with FakeService("acme.audit") as service:
        yield service


@pytest.fixture(scope="module")
def server(shared, audit):
    project = project_with(
        "undo",
        audit,
        subscriptions=[{"subscriptionPath": "/heard", "subscriberId": audit.id}],
        accounts={"roleNames": ["member"], "deleteWithAccount": ["/users/{userId}", "/teams/{team}/seats/of-{userId}"]},
        documentSchemas=[{"path": "/strict/{id}", "schema": {"required": ["name"]}}],
    )
    shared.serve(project | {"documentSchemas": []}, audit.manifest()).admin("undo").put("/strict/a", {"v": 1})
    return shared.serve(project, audit.manifest())


@pytest.fixture(scope="module")
def admin(server):
    return server.admin("undo")


def test_watchers_and_subscribers_hear_that_it_is_a_rewind(server, admin, audit):
    admin.put("/heard/kept", {"v": 1})
    before = mark()
    admin.put("/heard/kept", {"v": 2})
    admin.put("/heard/added", {})
    with open_live(server.anonymous("undo")) as socket:
        watch(socket, "/heard")
        assert rewind(admin, "/heard", before) == (1, 1, 0)
        admin.put("/heard/kept", {"v": 3})
        frames = [socket.receive() for _ in range(3)]
    assert [(each["change"], each.get("rewind")) for each in frames] == [
        ("SET", True),
        ("REMOVED", True),
        ("SET", None),
    ]
    heard = [call.payload for call in audit.wait_for(CHANGED, 6)]
    rewound = {each["path"]: (each["oldData"], each["data"]) for each in heard if "rewind" in each}
    assert rewound == {"/heard/kept": ({"v": 2}, {"v": 1}), "/heard/added": ({}, None)}


def test_an_ordered_watch_hears_it_too(server, admin):
    admin.put("/ranked/kept", {"v": 1})
    before = mark()
    admin.put("/ranked/kept", {"v": 2})
    admin.put("/ranked/added", {"v": 3})
    with open_live(server.anonymous("undo")) as socket:
        watch(socket, "/ranked", orderBy={"field": "v"})
        assert rewind(admin, "/ranked", before) == (1, 1, 0)
        frames = [socket.receive() for _ in range(2)]
    assert [(each["change"], each.get("rewind")) for each in frames] == [("SET", True), ("REMOVED", True)]


def test_it_goes_past_the_schemas_and_back_to_a_changes_own_time(admin):
    mark()
    admin.put("/strict/a", {"name": "A"})
    assert rewind(admin, "/strict/a", history_of(admin, "/strict/a")[1]["changedAt"]) == (1, 0, 0)
    assert data_at(admin, "/strict/a") == {"v": 1}


def test_it_skips_all_of_a_deleted_account(admin):
    admin.call("PUT_ACCOUNT", {"userId": "ada"})
    own = ("/users/ada", "/users/ada/notes/a", "/teams/t/seats/of-ada")
    deleted_before = ("/users/ada/notes/b", "/teams/u/seats/of-ada")
    for path in (*own, *deleted_before, "/users/bob"):
        admin.put(path, {})
    before = mark()
    for path in (*deleted_before, "/users/bob"):
        admin.delete(path)
    admin.call("DELETE_ACCOUNT", {"userId": "ada"})
    while_waiting = mark()
    eventually(lambda: not any(data_at(admin, path) is not None for path in own))

    assert rewind(admin, "/users", while_waiting) == (0, 0, 2)
    assert rewind(admin, "/users", before) == (1, 0, 3)
    assert rewind(admin, "/teams", before) == (0, 0, 2)
    assert admin.list("/users").response["data"] == ["/users/bob"]


def test_it_skips_what_was_tied_to_a_socket_that_has_closed(server, admin):
    ada = server.anonymous("undo")
    with open_live(ada) as staying:
        with open_live(ada) as closing:
            for name, socket in (("deleted", closing), ("again", closing), ("went", closing), ("open", staying)):
                ada.put(f"/online/{name}", {"v": 1}, whileConnected=socket.connection_id)
            before = mark()
            for name in ("deleted", "again", "open"):
                ada.delete(f"/online/{name}")
            ada.put("/online/again", {"v": 2}, whileConnected=staying.connection_id)
        eventually(lambda: data_at(admin, "/online/went") is None)
        eventually(lambda: admin.call(REWIND, {"path": "/online", "to": before, "dryRun": True})["skipped"] == 3)
        assert rewind(admin, "/online", before) == (1, 0, 3)
        assert admin.list("/online").response["data"] == ["/online/open", "/online/again"]
    eventually(lambda: admin.list("/online").response["data"] == [])


def test_many_documents_go_in_steps_beside_other_writes(shared, admin):
    fill(admin, "/many", 1100, lambda number: {"n": number})
    listed = admin.list("/many").response["data"]
    before = mark()
    admin.call("DELETE_COLLECTION", {"collectionPath": "/many"})
    fill(admin, "/many", 1300, lambda number: {"n": -1})
    admin.put("/many/d0000000/beneath/a", {})
    other = admin.on(shared.peer())
    with ThreadPoolExecutor(1) as pool:
        rewinding = pool.submit(admin.call, REWIND, {"path": "/many", "to": before})
        written = 0
        while not rewinding.done():
            written += other.put("/beside/a", {}, increment={"n": 1}).status == 200
            assert other.put("/many/d0000007", {"seen": True}).status == 200
    assert rewinding.result() == {"restored": 1100, "deleted": 201, "skipped": 0}
    assert data_at(admin, "/beside/a") == {"n": written}
    assert admin.list("/many").response["data"] == listed
    assert admin.call("COUNT_DOCUMENTS", {"path": "/many", "sum": ["n"]})["sum"] == {"n": sum(range(1100))}


def test_only_what_differs_counts(admin):
    for name in ("back", "true"):
        admin.put(f"/same/{name}", {"a": 1, "b": 2})
    before = mark()
    admin.put("/same/back", {"a": None})
    token = admin.put("/same/back", {"a": 1}).response["updateToken"]
    admin.put("/same/true", {"a": True})
    admin.put("/same/brief", {})
    admin.delete("/same/brief")
    assert rewind(admin, "/same", before) == (1, 0, 0)
    assert admin.read("/same/back").response["updateToken"] == token


def test_bad_calls_are_refused_by_their_cause(server, admin):
    ahead = clock.iso_time(clock.now() + clock.HOUR)
    for to, cause in (("yesterday", "RFC 3339"), (ahead, "future"), ("2001-01-01T00:00:00+02:00", "earliest is 20")):
        reply = admin.send(REWIND, {"path": "/", "to": to})
        assert reply.status == 400
        assert cause in reply.http.text
    assert server.anonymous("undo").send(REWIND, {"path": "/", "to": mark()}).status == 403
