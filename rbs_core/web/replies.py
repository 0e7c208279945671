"""Sends each kind of reply that is all in memory, in one write."""

from collections.abc import Awaitable, Iterable
from typing import Any
from urllib.parse import quote

import msgspec

from rbs_core.model.action import parse_action
from rbs_core.model.errors import MethodNotAllowed, RateLimited, Refusal
from rbs_core.model.reply import Reply
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.protocol.responses import header_lines, refusal_body

Headers = Iterable[tuple[bytes, bytes]]

# Pages of any origin may call the paths that start so.
OPEN_TO_BROWSERS = ("/user/", "/public/", "/sdk/")
JSON_HEADERS = (
    (b"content-type", b"application/json"),
    # Replies hold tokens and private data, and a URL may be all that tells two callers apart.
    (b"cache-control", b"no-store"),
)
# A service's file must not run as a page of core's origin.
_INERT = (
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"sandbox; default-src 'none'; style-src 'unsafe-inline'"),
)
_CORS = (
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"*"),
)
_JSON_LINES, _INERT_LINES, _CORS_LINES = map(header_lines, (JSON_HEADERS, _INERT, _CORS))
_CACHE_HIT, _CACHE_MISS = b"x-rbs-cache: hit\r\n", b"x-rbs-cache: miss\r\n"


def send_json(exchange: Exchange, value: Any, status: int = 200, headers: Headers = ()) -> Awaitable[None]:
    """Sends any value as JSON."""
    return _send(exchange, status, _JSON_LINES + header_lines(headers), msgspec.json.encode(value))


def send_reply(exchange: Exchange, reply: Reply, action_name: str) -> Awaitable[None]:
    """Sends an action's elements, or the file or the result id that takes their place."""
    if reply.result_id:
        return send_json(exchange, {"resultId": reply.result_id}, 202, [(b"preference-applied", b"respond-async")])
    lines = cors_lines(exchange)
    if parse_action(action_name).type == "get":
        lines += _CACHE_HIT if reply.is_from_cache else _CACHE_MISS
    if reply.file:
        cache_control = _for_one_browser(reply.elements[0].headers.get("cache-control", "no-store"))
        headers = [(b"content-type", reply.file.content_type.encode()), (b"cache-control", cache_control.encode())]
        return exchange.send(200, header_lines(headers) + _INERT_LINES + lines, reply.file.body)
    return exchange.send(200, _JSON_LINES + lines, msgspec.json.encode(reply.elements))


def send_refusal(exchange: Exchange, refusal: Refusal) -> Awaitable[None]:
    """Sends an HTTP error."""
    headers = []
    if isinstance(refusal, RateLimited):
        headers.append((b"retry-after", b"%d" % refusal.retry_after_seconds))
    if isinstance(refusal, MethodNotAllowed):
        headers.append((b"allow", refusal.allowed.encode()))
    return send_json(exchange, refusal_body(refusal, exchange.id), refusal.status, headers)


def send_redirect(exchange: Exchange, url: str) -> Awaitable[None]:
    """Sends a browser on. Both this URL and the one that it came from may hold a secret."""
    location = quote(url, safe="%!#$&'()*+,/:;=?@[]").encode()
    headers = ((b"location", location), (b"cache-control", b"no-store"), (b"referrer-policy", b"no-referrer"))
    return _send(exchange, 302, header_lines(headers), b"")


def send_preflight(exchange: Exchange, methods: str) -> Awaitable[None]:
    """Tells a browser that a page of any origin may use these methods."""
    # The headers are echoed, as * would not cover Authorization.
    asked = exchange.headers.get("access-control-request-headers", "*")
    allowed = (
        (b"access-control-allow-methods", methods.encode()),
        (b"access-control-allow-headers", asked.encode()),
        (b"access-control-max-age", b"86400"),
    )
    return _send(exchange, 200, header_lines(allowed), b"")


def cors_lines(exchange: Exchange) -> bytes:
    """The CORS headers, if the request's path is open to browsers."""
    return _CORS_LINES if exchange.path.startswith(OPEN_TO_BROWSERS) else b""


def _send(exchange: Exchange, status: int, lines: bytes, body: bytes) -> Awaitable[None]:
    return exchange.send(status, lines + cors_lines(exchange), body)


def _for_one_browser(cache_control: str) -> str:
    """A shared cache cannot tell callers apart by their tokens, so it may keep only what is public."""
    named = {directive.strip().lower() for directive in cache_control.split(",")}
    return cache_control if named & {"public", "private", "no-store"} else f"private, {cache_control}"
