"""Each reply reaches its own caller, whole and in its turn, whatever else the server is doing."""

import asyncio
import json
import socket
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from http.client import parse_headers

import pytest
import uvloop

from rbs_core.web.protocol.capacity import Capacity
from rbs_core.web.protocol.limits import HttpLimits, WebSocketLimits
from rbs_core.web.protocol.server import HttpServer
from rbs_core.web.protocol.streaming import Stream
from rbs_core.web.protocol.websocket import OpenSockets
from tests.support.waiting import PATIENCE, eventually


class Client:
    def __init__(self, address):
        self.socket = socket.create_connection(address, PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.input = self.socket.makefile("rb")

    def get(self, *paths):
        self.socket.sendall("".join(f"GET {path} HTTP/1.1\r\n\r\n" for path in paths).encode())

    def reply(self):
        """The status, the headers and the body."""
        first_line = self.input.readline()
        assert first_line, "the connection ended with no reply"
        headers = parse_headers(self.input)
        return int(first_line.split()[1]), headers, self.input.read(int(headers["content-length"]))

    def close(self):
        self.input.close()
        self.socket.close()


class Served:
    """An HTTP server on a thread of its own. /stuck never answers, and /TURNS/TIMES/NAME repeats its name."""

    def __init__(self, stack):
        self.capacity = Capacity(HttpLimits(), lambda: None)
        self.stuck_calls = 0
        # The server calls it just before it hands over a reply.
        self.before_reply = lambda: None
        self._stack = stack
        self._listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._address = self._listener.getsockname()
        started = Future()
        self._thread = threading.Thread(target=lambda: uvloop.run(self._serve(started)), daemon=True)
        self._thread.start()
        self._loop, self._server = started.result(PATIENCE)

    def connect(self):
        client = Client(self._address)
        self._stack.callback(client.close)
        return client

    def begin_stuck_call(self):
        """Replies are gathered only while another call is under way."""
        client = self.connect()
        client.get("/stuck")
        eventually(lambda: self.stuck_calls)
        return client

    def stop_without_patience(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(lambda: (self._server.interrupt(), self._server.interrupt()))
            self._thread.join(PATIENCE)
        assert not self._thread.is_alive()

    async def _serve(self, started):
        server = HttpServer(self._answer, self.capacity, OpenSockets(WebSocketLimits()), 60)
        started.set_result((asyncio.get_running_loop(), server))
        await server.serve([self._listener])

    async def _answer(self, exchange):
        if exchange.path == "/stuck":
            self.stuck_calls += 1
            await asyncio.Event().wait()
        elif exchange.path.startswith("/header/"):
            _, _, form, value = exchange.path.split("/")
            start = {"type": "http.response.start", "status": 200, "headers": [(b"x-note", value.encode())]}
            await Stream(exchange, b"").send({**start, "body": b""} if form == "whole" else start)
        else:
            _, turns, times, name = exchange.path.split("/")
            for _ in range(int(turns)):
                await asyncio.sleep(0)
            self.before_reply()
            await exchange.send(200, b"", name.encode() * int(times))


@pytest.fixture
def served():
    with ExitStack() as stack:
        served = Served(stack)
        yield served
        served.stop_without_patience()


def test_concurrent_callers_that_send_ahead_each_get_their_own_replies_in_order(served):
    served.begin_stuck_call()
    clients = [served.connect() for _ in range(100)]
    # A few are larger than all that may wait to be written together.
    asked = [
        [((number + place) % 3, 60_000 if number % 25 == place else 1, f"{number}.{place};") for place in range(10)]
        for number in range(len(clients))
    ]

    for client, requests in zip(clients, asked, strict=True):
        client.get(*(f"/{turns}/{times}/{name}" for turns, times, name in requests))

    with ThreadPoolExecutor(4) as pool:
        bodies = list(pool.map(lambda client: [client.reply()[2].decode() for _ in range(10)], clients))
    assert bodies == [[name * times for _, times, name in requests] for requests in asked]


def test_a_reply_that_is_ready_reaches_a_client_that_has_closed_its_sending_half(served):
    served.begin_stuck_call()
    client = served.connect()
    served.before_reply = lambda: client.socket.shutdown(socket.SHUT_WR)

    client.get("/0/1/mine")

    assert client.reply()[2] == b"mine"


def test_a_reply_that_is_ready_goes_ahead_of_the_refusal_of_what_follows(served):
    served.begin_stuck_call()
    client = served.connect()
    served.before_reply = lambda: client.socket.sendall(b"GET nonsense\0\r\n\r\n")

    client.get("/0/1/mine")

    assert client.reply()[2] == b"mine"
    assert client.reply()[0] == 400


def test_the_rest_of_a_body_needs_no_room_once_its_reply_is_ready(served):
    served.capacity.limits = HttpLimits(max_held_bytes=20_000)
    served.begin_stuck_call()
    client, unsent = served.connect(), [b"x" * 30_000]
    served.before_reply = lambda: unsent and client.socket.sendall(unsent.pop())

    client.socket.sendall(b"POST /0/1/early HTTP/1.1\r\ncontent-length: 30000\r\n\r\n")

    assert client.reply()[2] == b"early"
    client.get("/0/1/next")
    assert client.reply()[2] == b"next"


@pytest.mark.parametrize("form", ["whole", "streamed"])
@pytest.mark.parametrize("line_break", ["%0D%0A", "%0A", "%0D"])
def test_a_header_with_a_line_break_is_never_sent(served, form, line_break):
    client = served.connect()

    client.get(f"/header/{form}/a{line_break}x-added:b")

    status, headers, _ = client.reply()
    assert (status, headers["x-note"], headers["x-added"]) == (500, None, None)


def test_a_call_that_outlasts_the_wait_of_a_stop_gets_a_503(served):
    client = served.begin_stuck_call()

    served.stop_without_patience()

    status, headers, body = client.reply()
    assert (status, headers["connection"], json.loads(body)["errorCode"]) == (503, "close", "UNAVAILABLE")
