"""Writes replies, each with its request id."""

from collections.abc import Awaitable, Iterable
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.types import Scope, Send

from rbs_core.model.errors import MethodNotAllowed, RateLimited, Refusal
from rbs_core.model.reply import Reply
from rbs_core.web.protocol.whole_reply import header_lines, refusal_body, send_whole

Headers = Iterable[tuple[bytes, bytes]]

_OPEN_TO_BROWSERS = ("/user/", "/public/", "/sdk/")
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


class Replier:
    """Sends the one reply to a request, in one write."""

    __slots__ = ("_request_id", "_scope", "_send")

    def __init__(self, scope: Scope, send: Send, request_id: str) -> None:
        self._scope = scope
        self._send = send
        self._request_id = request_id

    async def json(self, value: Any, status: int = 200, headers: Headers = ()) -> None:
        await self._whole(msgspec.json.encode(value), status, _JSON_LINES + header_lines(headers))

    def action(self, reply: Reply, is_get: bool) -> Awaitable[None]:
        """Sends an action's elements, or the file or the result id that takes their place."""
        cache = (_CACHE_HIT if reply.is_from_cache else _CACHE_MISS) if is_get else b""
        if reply.result_id:
            return self.json({"resultId": reply.result_id}, 202, [(b"preference-applied", b"respond-async")])
        if reply.file:
            cache_control = _for_one_browser(reply.elements[0].headers.get("cache-control", "no-store"))
            headers = [(b"content-type", reply.file.content_type.encode()), (b"cache-control", cache_control.encode())]
            return self._whole(reply.file.body, 200, header_lines(headers) + _INERT_LINES + cache)
        return self._whole(msgspec.json.encode(reply.elements), 200, _JSON_LINES + cache)

    async def refusal(self, refusal: Refusal) -> None:
        headers = []
        if isinstance(refusal, RateLimited):
            headers.append((b"retry-after", b"%d" % refusal.retry_after_seconds))
        if isinstance(refusal, MethodNotAllowed):
            headers.append((b"allow", refusal.allowed.encode()))
        await self.json(refusal_body(refusal, self._request_id), refusal.status, headers)

    async def redirect(self, url: str) -> None:
        """Sends a browser on. Both this URL and the one that it came from may hold a secret."""
        location = quote(url, safe="%!#$&'()*+,/:;=?@[]").encode()
        headers = ((b"location", location), (b"cache-control", b"no-store"), (b"referrer-policy", b"no-referrer"))
        await self._whole(b"", 302, header_lines(headers))

    async def preflight(self, methods: str) -> None:
        """Tells a browser that a page of any origin may use these methods."""
        # The headers are echoed, as * would not cover Authorization.
        asked = dict(self._scope["headers"]).get(b"access-control-request-headers", b"*")
        allowed = (
            (b"access-control-allow-methods", methods.encode()),
            (b"access-control-allow-headers", asked),
            (b"access-control-max-age", b"86400"),
        )
        await self._whole(b"", 200, header_lines(allowed))

    def _whole(self, body: bytes, status: int, lines: bytes) -> Awaitable[None]:
        """It adds the `common_headers`."""
        cors = _CORS_LINES if is_open_to_browsers(self._scope) else b""
        return send_whole(
            self._send, status, b"%sx-request-id: %s\r\n%s" % (lines, self._request_id.encode(), cors), body
        )


def common_headers(scope: Scope, request_id: str) -> Headers:
    """What every reply carries: its request id, and the CORS headers if its route is open to browsers."""
    id_header = (b"x-request-id", request_id.encode())
    return (id_header, *_CORS) if is_open_to_browsers(scope) else (id_header,)


def _for_one_browser(cache_control: str) -> str:
    """A shared cache cannot tell callers apart by their tokens, so it may keep only what is public."""
    named = {directive.strip().lower() for directive in cache_control.split(",")}
    return cache_control if named & {"public", "private", "no-store"} else f"private, {cache_control}"


def is_open_to_browsers(scope: Scope) -> bool:
    """Whether pages of any origin may call this path."""
    path: str = scope["path"]
    return path.startswith(_OPEN_TO_BROWSERS)
