"""Whatever bytes a service answers with, and however they are split, the call gets an answer or a 502."""

import asyncio
import gzip
import json
import socket
import zlib
from contextlib import suppress

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from rbs_core.model.errors import BadGateway
from rbs_core.services.answers import element_of
from rbs_core.services.http_connection import HttpConnection
from tests.fuzz.strategies import damaged, examples

BODY = json.dumps({"data": list(range(20)), "errors": []}).encode()
OK = b"HTTP/1.1 200 OK\r\nx-a: b\r\ncontent-type: application/json\r\n"
COMPRESSED = {b"gzip": gzip.compress(BODY, mtime=0), b"deflate": zlib.compress(BODY)}


def framed(body, headers=b""):
    return OK + headers + b"content-length: %d\r\n\r\n" % len(body) + body


FRAMED = [
    framed(BODY),
    b"HTTP/1.1 103 Early Hints\r\nlink: a\r\n\r\n" + framed(BODY),
    OK + b"transfer-encoding: chunked\r\n\r\n%x;a=b\r\n%s\r\n0\r\nx-c: d\r\n\r\n" % (len(BODY), BODY),
    *(framed(body, b"content-encoding: %s\r\n" % name) for name, body in COMPRESSED.items()),
]
answers = st.sampled_from([*FRAMED, OK + b"\r\n" + BODY, b"HTTP/1.1 101 Switching\r\nupgrade: a\r\n\r\n"])


def answer_to(text, cut=0):
    """What a connection makes of the text, which arrives in two parts before the service hangs up. None is a 502."""

    async def exchange():
        ours, theirs = socket.socketpair()
        _, connection = await asyncio.get_running_loop().create_connection(HttpConnection, sock=ours)
        with theirs, suppress(ConnectionError):
            answer = connection.send(b"")
            for part in (text[:cut], text[cut:]):
                theirs.sendall(part)
                await asyncio.sleep(0)
                await asyncio.sleep(0)
        try:
            return await asyncio.wait_for(answer, 15)
        except BadGateway:
            return None
        finally:
            connection.close()

    unhandled = []
    with asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(lambda loop, context: unhandled.append(context))
        outcome = runner.run(exchange())
    assert not unhandled
    return outcome


@examples(2)
@given(answers.flatmap(damaged), st.integers(0, 200))
def test_a_damaged_answer_is_read_alike_however_it_is_split(text, cut):
    answer = answer_to(text)
    assert answer_to(text, cut) == answer
    if answer:
        assert all(value.isprintable() for value in answer.headers.values())
        with suppress(BadGateway):
            assert msgspec.json.encode(element_of("acme.cart", answer))


@given(st.sampled_from(FRAMED), st.data())
def test_an_answer_that_is_cut_short_is_never_taken(text, data):
    assert answer_to(text).body == BODY
    assert answer_to(text[: data.draw(st.integers(0, len(text) - 1))]) is None


@given(st.sampled_from(sorted(COMPRESSED)), st.data())
def test_a_compressed_body_that_is_cut_short_is_never_taken(encoding, data):
    body = COMPRESSED[encoding][: data.draw(st.integers(1, len(COMPRESSED[encoding]) - 1))]
    assert answer_to(OK + b"content-encoding: %s\r\n\r\n" % encoding + body) is None
