"""Watches through a server. The writes go to another process, and a last one shows what did not arrive before it."""

import json

import pytest
from websockets.frames import Frame, Opcode

from tests.live.clients import error_for, next_change, open_live, watch
from tests.rules.definitions import define, rule
from tests.support.config import open_project, role

ROLES = [role("member", "rbs.core.request.*"), role("listener", "*.USER_CONNECT_TO_SOCKET")]


def ruled(*names):
    readable = define("/people/{name}", rule({"path.name": {"IN": names}}))
    return open_project("ruled-watches", accessDefinitions=[readable])


@pytest.fixture(scope="module")
def server(shared):
    return shared.serve(open_project("watches", roles=ROLES), ruled("b", "d"))


@pytest.fixture(scope="module")
def writer(server, shared):
    return shared.peer().admin("watches")


@pytest.fixture
def socket(server):
    with open_live(server.user("watches", "ada")) as opened:
        yield opened


def test_a_document_is_followed_from_before_it_exists(socket, writer):
    assert watch(socket, "/notes/a", 7) == []
    writer.put("/notes/b", {})
    writer.put("/notes/a/beneath/x", {})
    writer.put("/notes/a", {"n": 1})
    document = writer.read("/notes/a").response
    assert socket.receive() == {"type": "change", "id": 7, "change": "SET", "path": "/notes/a", "document": document}
    assert watch(socket, "/notes/a") == [document]
    writer.delete("/notes/a")
    assert {next_change(socket), next_change(socket)} == {(7, "REMOVED", "/notes/a"), ("w", "REMOVED", "/notes/a")}


def test_documents_enter_and_leave_a_filter(socket, writer):
    writer.put("/tasks/open", {"done": False})
    writer.put("/tasks/done", {"done": True})
    assert watch(socket, "/tasks", where={"done": {"EQ": False}}) == [writer.read("/tasks/open").response]
    writer.put("/tasks/done", {"n": 1})
    writer.delete("/tasks/done")
    writer.put("/tasks/open/beneath/x", {"done": False})
    writer.server.admin("ruled-watches").put("/tasks/elsewhere", {"done": False})
    writer.put("/tasks/open", {"done": True})
    assert next_change(socket) == ("w", "REMOVED", "/tasks/open")
    writer.put("/tasks/open", {"done": False})
    assert next_change(socket) == ("w", "SET", "/tasks/open")


def test_expiry_and_a_collection_delete_remove(socket, writer):
    watch(socket, "/brief")
    writer.put("/brief/a", {}, ttlInSeconds=2)
    writer.put("/brief/b", {})
    assert [next_change(socket)[1:] for _ in range(3)] == [
        ("SET", "/brief/a"),
        ("SET", "/brief/b"),
        ("REMOVED", "/brief/a"),
    ]
    writer.call("DELETE_COLLECTION", {"collectionPath": "/brief"})
    assert next_change(socket) == ("w", "REMOVED", "/brief/b")


def test_a_socket_holds_100_watches_and_unwatch_frees_one(socket, writer):
    for number in range(100):
        socket.send({"type": "watch", "id": number, "path": f"/many/d{number}"})
    assert {socket.receive()["id"] for _ in range(100)} == set(range(100))
    watch_id, code, message = error_for(socket, {"type": "watch", "id": "more", "path": "/many"})
    assert (watch_id, code, "100" in message) == ("more", "BAD_REQUEST", True)
    socket.send({"type": "unwatch", "id": "unknown"})
    socket.send({"type": "unwatch", "id": 0})
    watch(socket, "/many/other", 0)
    writer.put("/many/d0", {})
    writer.put("/many/other", {})
    assert next_change(socket) == (0, "SET", "/many/other")


def test_a_bad_frame_names_its_cause_and_ends_no_watch(socket, writer):
    watch(socket, "/kept")
    for frame, watch_id, cause in [
        ([], None, "object"),
        ({"type": "listen", "id": "x"}, "x", "listen"),
        ({"type": "watch", "path": "/a"}, None, "id"),
        ({"type": "watch", "id": {}, "path": "/a"}, None, "id"),
        ({"type": "watch", "id": "x"}, "x", "path"),
        ({"type": "watch", "id": "x", "path": "/"}, "x", "path"),
        ({"type": "watch", "id": "x", "path": "/a/.."}, "x", "path"),
        ({"type": "watch", "id": "x", "path": "/a", "limit": 1}, "x", "limit"),
        ({"type": "watch", "id": "x", "path": "/a", "where": {"n": {"NEAR": 1}}}, "x", "NEAR"),
        ({"type": "watch", "id": "w", "path": "/a"}, "w", "in use"),
    ]:
        error = error_for(socket, frame)
        assert error[:2] == (watch_id, "BAD_REQUEST")
        assert cause in error[2]
    socket.send_frames(Frame(Opcode.TEXT, b"{"), Frame(Opcode.BINARY, b"\xff"))
    assert ["JSON" in socket.receive()["message"] for _ in range(2)] == [True, True]
    writer.put("/kept/a", {})
    assert next_change(socket) == ("w", "SET", "/kept/a")


def test_a_watch_needs_its_permission(server):
    with open_live(server.user("watches", "bob", "listener")) as socket:
        assert error_for(socket, {"type": "watch", "id": 1, "path": "/notes"})[:2] == (1, "PERMISSION_DENIED")


def test_the_rules_decide_what_is_shown_also_after_a_reload(server):
    admin, others = server.admin("ruled-watches"), open_project("watches", roles=ROLES)
    for name in "ab":
        admin.put(f"/people/{name}", {})
    with open_live(server.anonymous("ruled-watches")) as socket:
        for path in ("/secrets", "/people/a"):
            assert error_for(socket, {"type": "watch", "id": 1, "path": path})[:2] == (1, "ACCESS_DENIED")
        assert [document["path"] for document in watch(socket, "/people")] == ["/people/b"]
        admin.put("/people/c", {})
        admin.delete("/people/c")
        admin.put("/people/d", {})
        assert next_change(socket) == ("w", "SET", "/people/d")
        assert server.reload(others, ruled("a", "d"))
        assert {next_change(socket)[1:] for _ in range(2)} == {("SET", "/people/a"), ("REMOVED", "/people/b")}
        assert server.reload(others, open_project("ruled-watches", accessDefinitions=[]))
        assert socket.receive()["errorCode"] == "ACCESS_DENIED"


def test_frames_that_are_written_together_arrive_whole_and_in_order(socket, writer):
    sizes = [0, 200, 70_000, 1, 65_000, 300]
    watch(socket, "/gathered")
    writes = [{"put": {"path": f"/gathered/d{size}", "data": {"text": "x" * size}}} for size in sizes]
    writer.call("rbs.core.request.WRITE_BATCH", {"writes": writes})
    assert [len(socket.receive()["document"]["data"]["text"]) for _ in sizes] == sizes


@pytest.mark.parametrize(
    ("watch_id", "operand", "named"),
    [("w", "\ud83d", "w"), (7, json.loads("[" * 70 + "]" * 70), 7), ("\ud83d", "", None)],
    ids=["a lone surrogate", "deep nesting", "a lone surrogate in the id"],
)
def test_the_error_for_json_that_is_refused_names_its_watch(socket, watch_id, operand, named):
    frame = {"type": "watch", "id": watch_id, "path": "/notes", "where": {"text": {"EQ": operand}}}
    assert error_for(socket, frame)[:2] == (named, "BAD_REQUEST")
