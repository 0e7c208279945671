"""A request that asks for another protocol: a WebSocket gets the transport, and any other offer is passed over."""

import httptools

from rbs_core.model.errors import BadRequest
from rbs_core.web.protocol.exchange import RawHeaders


def asks_for_websocket(method: bytes, headers: RawHeaders) -> bool:
    """For a request in which the parser has found an upgrade. It refuses a CONNECT."""
    if method == b"CONNECT":
        raise BadRequest("this server is no proxy")
    offers = {value.rstrip().lower() for name, value in headers if name.lower() == b"upgrade"}
    return method == b"GET" and b"websocket" in offers


def head_without_offer(parser: httptools.HttpRequestParser, url: bytes, headers: RawHeaders) -> bytes:
    """The parser drops the body of a request that offers HTTP/2, as Java's client does. So this is parsed instead."""
    first_line = b"%s %s HTTP/%s" % (parser.get_method(), url, parser.get_http_version().encode())
    lines = [b"%s: %s" % (name, value) for name, value in headers if name.lower() != b"upgrade"]
    return b"\r\n".join([first_line, *lines, b"", b""])
