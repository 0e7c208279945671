"""Bad requests, queries and frames: no 500, hang or traceback."""

import itertools
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from websockets.frames import Frame, Opcode

from tests.fuzz.strategies import conditions, damaged, encoded, mutated, paths, scalars
from tests.live.clients import open_live
from tests.support.sockets import connect

FIELDS = ("n", "tags", "n.x", "createdAt", "updatedAt", "_documentKey")

wheres = conditions(FIELDS) | mutated({"n": {"GT": 1}})
orders = st.fixed_dictionaries({"field": st.sampled_from(FIELDS), "descending": st.booleans()})


@given(
    wheres, st.fixed_dictionaries({}, optional={"orderBy": orders, "limit": st.just(1), "_paginationToken": scalars})
)
def test_a_query_is_answered_or_is_a_400(user, where, rest):
    assert user.send("QUERY_DOCUMENTS", {"path": "/notes", "where": where, **rest}).status in (200, 400)


@given(st.data())
def test_a_live_socket_outlasts_any_frame(user, data):
    watch = {"type": "watch", "id": 1, "path": data.draw(st.just("/notes") | paths), "where": data.draw(wheres)}
    text = data.draw(st.just(encoded(watch)) | mutated(watch).map(encoded) | damaged(encoded(watch)))
    with open_live(user) as live:
        live.send_frames(Frame(Opcode.TEXT, text.decode(errors="replace").encode()))
        live.send({"type": "watch", "id": "last", "path": "/none/none"})
        while (frame := live.receive())["id"] != "last":
            assert frame.get("errorCode", "BAD_REQUEST") == "BAD_REQUEST"
        assert frame["type"] == "snapshot"


def test_a_call_is_answered_whatever_an_instance_sends_first(server, user):
    @given(st.data())
    def call(data):
        reply = {"type": "reply", "id": "ID", "status": 200, "body": {"data": 1, "errors": []}}
        full = reply | {"headers": {"x-a": "b", "cache-control": "no-store", "vary": "x-a", "x-rbs-errorcode": "0"}}
        text = data.draw(mutated(full).map(encoded) | damaged(encoded(full))).decode(errors="replace")
        sending = pool.submit(user.send, "acme.dial.get.IT", {"n": next(numbers)})
        while (frame := instance.receive())["type"] != "call":
            assert frame["type"] == "error"
        instance.send_frames(Frame(Opcode.TEXT, text.replace("ID", frame["id"]).encode()))
        instance.send(reply | {"id": frame["id"]})
        assert sending.result().http.status_code == 200

    numbers = itertools.count()
    with ThreadPoolExecutor(1) as pool, connect(server.service("shop", "acme.dial"), "/service/socket") as instance:
        assert instance.receive() == {"type": "ready"}
        call()


@given(st.data())
def test_damaged_http_is_answered_or_closed(server, data):
    start = b"POST /user/action/shop/rbs.core.request.PING?headers=e30 HTTP/1.1\r\n"
    requests = [
        start + b"content-length: 2\r\nexpect: 100-continue\r\n\r\n{}",
        start + b"transfer-encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nx-a: b\r\n\r\n",
        start + b"connection: upgrade\r\nupgrade: h2c\r\ncontent-length: 2\r\n\r\n{}",
        b"GET /socket HTTP/1.1\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n",
        b"OPTIONS /user/action HTTP/1.1\r\naccess-control-request-headers: a\r\n\r\n",
        b"HEAD http://localhost/console/ HTTP/1.0\r\n\r\n",
    ]
    text = b"".join(data.draw(st.lists(st.sampled_from(requests), min_size=1, max_size=3)))
    with socket.create_connection(("127.0.0.1", server.port), timeout=15) as connection, suppress(ConnectionError):
        connection.sendall(data.draw(st.just(text) | damaged(text)))
        assert server.http.get("/healthz").status_code == 200
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
        assert b"HTTP/1.1 500" not in connection.makefile("rb").read()
