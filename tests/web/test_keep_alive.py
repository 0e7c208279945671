"""One timer watches a connection's idle time over all its requests."""

import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.config import open_project

pytestmark = pytest.mark.embedded_only


def test_each_request_starts_the_idle_time_again(serve):
    server = serve(open_project("shop"), env={"RBS_KEEP_ALIVE_SECONDS": 1})
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=10)) as connection:
        first_at = last_at = time.monotonic()
        while last_at < first_at + 1.3:
            last_at = time.monotonic()
            connection.request("GET", "/healthz")
            assert connection.getresponse().read() == b'{"status":"ok"}'
        assert connection.sock.recv(1) == b""
        assert time.monotonic() - last_at >= 1
