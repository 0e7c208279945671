"""What a process takes on at once, with its bounds made small. The same code holds them in both modes."""

import asyncio
import json
import os
import select
import signal
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPResponse

import pytest

from rbs_core.web.protocol.capacity import Capacity
from rbs_core.web.protocol.limits import HttpLimits
from tests.support.overrides import server_with
from tests.support.services import FakeService, data, project_with
from tests.support.waiting import eventually

pytestmark = pytest.mark.embedded_only

KIB = 1024
PING = "rbs.core.request.PING"
WAIT = "acme.slow.request.WAIT"
HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"
SERVED, REFUSED = (200, None), (503, "UNAVAILABLE")
# More than the system's buffers take for a peer that does not read.
LARGE_REPLY = "x" * 6_000_000
ECHO = "acme.slow.request.ECHO"


@pytest.fixture
def service():
    with FakeService("acme.slow") as running:
        yield running


@pytest.fixture
def start(deploy, service):
    """start(max_connections=4) gives a user of a server with these HttpLimits."""

    def start_with(**limits):
        deployment = deploy(project_with("shop", service), service.manifest())
        deployment.program = server_with(HttpLimits(**limits))
        return deployment.start().anonymous("shop")

    return start_with


@pytest.fixture
def send():
    """send(user, text) gives a new connection that has sent it, and takes in little until it is read."""
    with ExitStack() as stack:

        def connect_and_send(user, text):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 * KIB)
            connection.settimeout(15)
            connection.connect(("127.0.0.1", user.server.port))
            connection.sendall(text)
            return connection

        yield connect_and_send


def request(user, action, payload=None, headers=""):
    body = json.dumps(payload or {})
    head = f"POST /user/action/shop/{action} HTTP/1.1\r\nauthorization: {user.token}\r\n{headers}"
    return f"{head}content-length: {len(body)}\r\n\r\n{body}".encode()


def outcome_on(connection):
    with HTTPResponse(connection) as reply:
        reply.begin()
        body = reply.read()
    return reply.status, json.loads(body)["errorCode"] if reply.status >= 400 else None


def rest_of(connection):
    """All that comes until the server closes it."""
    parts = []
    with suppress(ConnectionError):
        while part := connection.recv(1 << 20):
            parts.append(part)
    return b"".join(parts)


def readable(connections, seconds=0):
    return select.select(connections, [], [], seconds)[0]


@contextmanager
def frozen(server):
    """What is sent meanwhile reaches it in one turn."""
    server.process.signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    yield
    server.process.signal(signal.SIGCONT)


def test_past_the_calls_under_way_a_call_is_refused_unrun_until_one_ends(start, send, service):
    user, gate = start(max_calls_under_way=2), service.hold(WAIT)
    # Calls that only wait for their senders do not count.
    stalled = [send(user, request(user, PING)[:-1]) for _ in range(3)]
    assert user.send("PING").status == 204
    waiting = [send(user, request(user, WAIT)) for _ in range(2)]
    service.wait_for(WAIT, 2)

    put = {"path": "/notes/a", "data": {"text": "x" * 500 * KIB}}
    refused = send(user, request(user, "rbs.core.request.PUT_DOCUMENT", put))
    assert outcome_on(refused) == REFUSED
    assert user.server.http.get("/healthz").status_code == user.server.http.get("/readyz").status_code == 200
    for closing in (b"HEAD / HTTP/1.1\r\n\r\n", request(user, PING, headers="expect: 100-continue\r\n")[:-2]):
        assert b"connection: close" in rest_of(send(user, closing))

    gate.open()
    assert [outcome_on(each) for each in waiting] == [SERVED] * 2
    refused.sendall(request(user, PING))
    assert outcome_on(refused) == SERVED
    assert user.read("/notes/a").status == 404
    assert not readable(stalled)


def test_past_the_calls_of_one_turn_a_call_is_refused_and_its_connection_goes_on(start, send):
    user = start(max_calls_in_a_turn=3, resumed_in_a_flood=1)
    connections = [send(user, HEALTH) for _ in range(8)]
    assert [outcome_on(each) for each in connections] == [SERVED] * 8

    with frozen(user.server):
        for connection in connections:
            connection.sendall(request(user, PING))

    assert sorted(map(outcome_on, connections)) == [SERVED] * 3 + [REFUSED] * 5
    for connection in connections:
        connection.sendall(request(user, PING))
        assert outcome_on(connection) == SERVED


async def test_turns_take_fewer_calls_only_while_many_refused_peers_wait():
    capacity, resumed = Capacity(HttpLimits(overdue_after_seconds=60), on_refusal=lambda: None), []

    def admitted_in_this_turn():
        return sum(capacity.admit_call(0) for _ in range(100))

    for peer in range(2200):
        capacity.defer_reading(partial(resumed.append, peer))
    turns = []
    for _ in range(4):
        turns.append((len(resumed), admitted_in_this_turn()))
        await asyncio.sleep(0)

    assert turns == [(0, 16), (150, 16), (300, 100), (2200, 100)]
    assert resumed == list(range(2200))


def test_refusals_do_not_pile_up_for_a_peer_that_never_reads(start, send, service):
    user = start(max_calls_under_way=1)
    service.hold(WAIT)
    send(user, request(user, WAIT))
    service.wait_for(WAIT)
    deaf = send(user, b"")

    with suppress(ConnectionError):
        deaf.sendall(b"GET / HTTP/1.1\r\n\r\n" * 1_000_000)

    assert rest_of(deaf).count(b"HTTP/1.1 503") < 100_000


def test_past_the_connections_the_oldest_that_is_not_being_served_is_cut(start, send, service):
    user, gate = start(max_connections=4), service.hold(WAIT)
    waiting = send(user, request(user, WAIT))
    service.wait_for(WAIT)
    slow = [send(user, b"POST /user") for _ in range(3)]

    assert user.send("PING").status == 204

    assert rest_of(slow[0]) == b""
    assert not readable(slow[1:])
    gate.open()
    assert outcome_on(waiting) == SERVED


def test_slow_senders_keep_out_only_large_calls_and_only_for_a_while(start, send, service):
    user, gate = start(max_held_bytes=300 * KIB, evictable_after_seconds=0.3), service.hold(WAIT)
    large = {"text": "x" * 200 * KIB}
    waiting = send(user, request(user, WAIT, large))
    service.wait_for(WAIT)
    assert outcome_on(send(user, request(user, PING, large))) == REFUSED
    assert user.send("PING").status == 204
    gate.open()
    assert outcome_on(waiting) == SERVED

    slow = send(user, request(user, WAIT, large)[:-1])
    # Its bytes must have their room before the next large call comes, or it is the one to be refused.
    assert user.send("PING").status == 204
    assert not readable([slow], seconds=0.5)

    eventually(lambda: outcome_on(send(user, request(user, ECHO, large))) == SERVED, seconds=5)
    assert readable([slow], seconds=5)
    assert len(service.calls(WAIT)) == 1


def test_a_call_holds_its_room_after_its_sender_hangs_up(start, send, service):
    user, gate = start(max_held_bytes=300 * KIB), service.hold(WAIT)
    large = {"text": "x" * 200 * KIB}
    gone = send(user, request(user, WAIT, large))
    service.wait_for(WAIT)

    gone.close()

    assert user.send("PING").status == 204
    assert outcome_on(send(user, request(user, PING, large))) == REFUSED
    gate.open()
    eventually(lambda: outcome_on(send(user, request(user, PING, large))) == SERVED)


def test_async_calls_hold_a_bounded_amount_of_payloads_also_when_they_come_together(start, send, service):
    user, gate = start(), service.hold(WAIT)
    async_call = request(user, WAIT, LARGE_REPLY, headers="prefer: respond-async\r\n")
    connections = [send(user, async_call[:-1]) for _ in range(14)]

    for connection in connections:
        connection.sendall(async_call[-1:])

    assert sorted(map(outcome_on, connections)) == [(202, None)] * 11 + [REFUSED] * 3
    gate.open()
    eventually(lambda: outcome_on(send(user, async_call)) == (202, None))


def test_a_peer_that_trickles_or_stops_reading_is_cut_while_others_are_served(start, send, service):
    user, gate = start(grace_seconds=1), service.hold(WAIT)
    behind_a_slow_call = send(user, request(user, WAIT) + HEALTH[:5])
    deaf = [send(user, request(user, ECHO, LARGE_REPLY, each)) for each in ("", "connection: close\r\n")]
    eventually(lambda: len(readable(deaf)) == 2)
    trickling = send(user, request(user, PING, LARGE_REPLY)[:1000])
    while not readable([trickling], 0.1):
        trickling.sendall(b"x")
        assert user.send("PING").status == 204

    assert outcome_on(trickling) == (408, "TOO_SLOW")
    time.sleep(1.2)  # What the system's buffers took may have earned one more period.
    assert all(len(rest_of(each)) < len(LARGE_REPLY) for each in deaf)
    gate.open()
    assert outcome_on(behind_a_slow_call) == SERVED


def test_unread_replies_take_at_most_twice_the_room(start, send, service):
    user = start(max_held_bytes=3 << 20, evictable_after_seconds=60)
    service.on(ECHO, data(LARGE_REPLY))
    deaf = [send(user, request(user, ECHO, headers="connection: close\r\n")) for _ in range(8)]
    eventually(lambda: len(readable(deaf)) == len(deaf))
    assert user.send("PING").status == 204

    assert 1 <= sum(len(rest_of(each)) > len(LARGE_REPLY) for each in deaf) < len(deaf)
    assert user.call(ECHO, "x" * 1000 * KIB) == LARGE_REPLY


def test_a_connection_is_bounded_in_requests_sent_ahead_and_in_headers_and_its_trailers_are_ignored(
    start, send, service
):
    user, gate = start(), service.hold(WAIT)
    handshake = f"GET /socket?auth={user.token} HTTP/1.1\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n".encode()
    last = request(user, PING, headers="connection: close\r\n")
    assert rest_of(send(user, HEALTH * 64 + last)).count(b"HTTP/1.1 200") == 65
    # A refusal would pass for the reply to the first call.
    for unacceptable in (HEALTH * 65, handshake, b"GET http://[ HTTP/1.1\r\n\r\n"):
        assert rest_of(send(user, request(user, WAIT) + unacceptable)) == b""

    # The calls of the connections that were cut end without a traceback.
    gate.open()
    eventually(lambda: sum(line.get("action") == WAIT for line in user.server.log) == 3)

    def with_headers(count):
        return b"GET /healthz HTTP/1.1\r\n" + b"a:\r\n" * count

    assert outcome_on(send(user, with_headers(256) + b"\r\n")) == SERVED
    assert outcome_on(send(user, with_headers(257) + b"\r\n")) == (413, "TOO_LARGE")
    assert outcome_on(send(user, with_headers(300))) == (413, "TOO_LARGE")

    chunked = f"POST /user/action/shop/{PING} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n0\r\n"
    assert outcome_on(send(user, f"{chunked}x-rbs-token: {user.token}\r\n\r\n".encode())) == (401, "AUTH_FAILED")
