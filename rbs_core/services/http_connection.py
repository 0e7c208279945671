"""One HTTP/1.1 connection to a service's handler, which carries one call at a time.

The general clients take several times the CPU for a call, or rewrite the URL and bound a reply's headers more tightly.
"""

import asyncio
import zlib
from typing import cast

import httptools

from rbs_core.gateway.http_client import MAX_HEADER_BYTES, MAX_HEADERS
from rbs_core.model.errors import BadGateway
from rbs_core.model.reply import Answer
from rbs_core.services.answers import HEADER_LIMITS, MAX_REPLY_BYTES, TOO_LARGE_A_REPLY, kept_headers

_NOT_HTTP = f"the service hung up, or did not answer in HTTP with {HEADER_LIMITS}"
# It makes zlib take both the gzip and the deflate encoding.
_EITHER_WRAPPER = zlib.MAX_WBITS | 32


class HttpConnection(asyncio.Protocol):
    """Writes a request, and reads its answer. The `on_` methods are the parser's callbacks."""

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        # A connection serves one service, and its answers are not forwarded, so a sloppy one can smuggle nothing.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )
        self._answer: asyncio.Future[Answer] | None = None
        self._failure = _NOT_HTTP
        self._headers: list[tuple[str, str]] = []
        self._has_headers = False
        self._parts: list[bytes] = []
        self._size = 0
        # Since the last callback. The parser would gather an endless header.
        self._pending_bytes = 0

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def send(self, request: bytes) -> asyncio.Future[Answer]:
        """The answer fails with BadGateway. A caller that stops waiting for it must close the connection."""
        self._answer = asyncio.get_running_loop().create_future()
        if self.is_open:
            self._transport.write(request)
        else:
            self._fail()
        return self._answer

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._pending_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail()
        if self._pending_bytes > 2 * MAX_HEADER_BYTES:
            self._fail()

    def connection_lost(self, error: Exception | None) -> None:
        is_framed = self._header("content-length") or "chunked" in self._header("transfer-encoding")
        if self._has_headers and not (is_framed or error):
            self._finish()
        self._fail()
        # The two refer to each other.
        del self._parser

    def on_message_begin(self) -> None:
        if self._answer is None or self._answer.done():
            raise BadGateway("nothing was asked")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._pending_bytes = 0
        if len(self._headers) == MAX_HEADERS or len(name) + len(value) > MAX_HEADER_BYTES:
            raise BadGateway(_NOT_HTTP)
        if not self._has_headers:
            self._headers.append((name.decode(errors="replace").lower(), value.strip().decode(errors="replace")))

    def on_headers_complete(self) -> None:
        self._has_headers = True

    def on_body(self, part: bytes) -> None:
        self._pending_bytes = 0
        self._parts.append(part)
        self._size += len(part)
        if self._size > MAX_REPLY_BYTES:
            self._failure = TOO_LARGE_A_REPLY
            raise BadGateway(TOO_LARGE_A_REPLY)

    def on_message_complete(self) -> None:
        # An answer such as 103 Early Hints comes before the real one.
        if self._parser.get_status_code() >= 200:
            self._finish()
            # A service that answers before it has read the request would take the rest for the next one.
            if not self._parser.should_keep_alive() or self._transport.get_write_buffer_size():
                self.close()
        self._headers, self._has_headers, self._parts, self._size, self._pending_bytes = [], False, [], 0, 0

    def _header(self, wanted: str) -> str:
        for name, value in self._headers:
            if name == wanted:
                return value.lower()
        return ""

    def _finish(self) -> None:
        if self._answer is None or self._answer.done():
            return
        try:
            body = _decoded(b"".join(self._parts), self._header("content-encoding"))
        except BadGateway as error:
            self._answer.set_exception(error)
        else:
            self._answer.set_result(Answer(self._parser.get_status_code(), kept_headers(self._headers), body))

    def _fail(self) -> None:
        self.close()
        if self._answer is not None and not self._answer.done():
            self._answer.set_exception(BadGateway(self._failure))


def _decoded(body: bytes, encoding: str) -> bytes:
    """Core asks for no compression, but some services compress whatever they are asked."""
    if not body or encoding not in ("gzip", "deflate"):
        return body
    decompressor = zlib.decompressobj(_EITHER_WRAPPER)
    try:
        decoded = decompressor.decompress(body, MAX_REPLY_BYTES + 1)
    except zlib.error:
        raise BadGateway(f"the service's answer is not in the {encoding} encoding that it names") from None
    if len(decoded) > MAX_REPLY_BYTES:
        raise BadGateway(TOO_LARGE_A_REPLY)
    if not decompressor.eof or decompressor.unused_data:
        raise BadGateway(f"the service's answer is not one whole {encoding} stream")
    return decoded
