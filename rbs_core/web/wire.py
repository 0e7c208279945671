"""Reads a request: its token, headers and payload in each form that RBS's SDKs send, and where it comes from."""

import base64
import re
from collections.abc import Collection, Mapping
from typing import Any, Final
from urllib.parse import parse_qsl

from rbs_core.gateway.bodies import read_whole
from rbs_core.model.addresses import Networks, canonical_address
from rbs_core.model.clock import Clock
from rbs_core.model.errors import BadRequest, TooLarge
from rbs_core.model.jsontext import parse_json
from rbs_core.model.request import Request
from rbs_core.model.settings import Network
from rbs_core.web.protocol.exchange import Exchange

MAX_BODY_BYTES = 6 << 20

Query = Mapping[str, str]
NO_QUERY: Final[Query] = {}

_TOO_LARGE = f"the body is larger than 6 MiB ({MAX_BODY_BYTES} bytes)"
# A + that was not escaped arrives as a space.
_TO_PLAIN_BASE64 = str.maketrans("-_ ", "+/+", "\r\n=")
_TUNNELLED = re.compile(r"x-(?!forwarded-).*|accept-language|idempotency-key|prefer|traceparent")


class RequestParser:
    """Reads all that any route needs of a request before its body. It refuses nothing."""

    def __init__(self, trusted_proxies: Collection[Network], now: Clock) -> None:
        self._proxies = Networks(trusted_proxies) if trusted_proxies else None
        self._now = now

    def parse(
        self, exchange: Exchange, query: Query, route: Any = "user", project_id: str = "", action_name: str = ""
    ) -> Request:
        """`route` is the TokenKind that the request's path takes."""
        headers = exchange.headers
        source_ip = _forwarded_address(exchange, self._proxies) if self._proxies else exchange.peer_address
        request = Request(
            exchange.id,
            self._now(),
            source_ip,
            route,
            exchange.method,
            project_id,
            action_name,
            token_in(headers),
            headers,
        )
        if query:
            tunnelled = _tunnelled_headers(query.get("headers", ""))
            request.token = query.get("auth") or request.token or tunnelled.get("x-rbs-token", "")
            request.headers = tunnelled | headers
            request.target_service_id = query.get("targetServiceId", "")
            request.related_user_id = query.get("relatedUserId", "")
            request.culture = query.get("culture", "")
            request.delay = query.get("delayInMilliseconds", "")
            request.platform = query.get("platform", "")
        return request


def read_query(query: bytes) -> Query:
    """The query's parameters. Of those with one name, the last counts."""
    return dict(parse_qsl(query.decode(errors="replace"), keep_blank_values=True)) if query else NO_QUERY


def token_in(headers: Mapping[str, str]) -> str:
    """The token that the headers carry, or "" if they have none."""
    return headers.get("x-rbs-token") or _bearer(headers.get("authorization", ""))


async def read_body(exchange: Exchange) -> bytes:
    """The whole body, which is refused if it is larger than MAX_BODY_BYTES."""
    declared = exchange.headers.get("content-length", "0")
    if len(declared) > 6 and float(declared) > MAX_BODY_BYTES:
        raise TooLarge(_TOO_LARGE)
    return await read_whole(exchange.receive, MAX_BODY_BYTES, _TOO_LARGE)


def decode_base64(text: str, field: str) -> bytes:
    """Takes either alphabet, with or without padding. `field` names the text in the refusal."""
    plain = text.translate(_TO_PLAIN_BASE64)
    try:
        return base64.b64decode(plain + "=" * (-len(plain) % 4), validate=True)
    except ValueError:
        raise BadRequest(f"{field} is not base64") from None


def _bearer(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else authorization


def _tunnelled_headers(text: str) -> dict[str, str]:
    """What `?headers=` holds. It cannot stand in for the headers that describe the HTTP message itself."""
    if not text:
        return {}
    try:
        found = parse_json(text.encode() if text.lstrip().startswith("{") else decode_base64(text, "headers"))
    except BadRequest:
        return {}
    if not isinstance(found, dict):
        return {}
    return {
        name.lower(): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in found.items()
        if isinstance(value, str | int | float) and _TUNNELLED.fullmatch(name.lower())
    }


def _forwarded_address(exchange: Exchange, proxies: Networks) -> str:
    """Each trusted proxy vouches for the entry to its left in X-Forwarded-For. Anyone may have written the rest."""
    address = exchange.peer_address
    forwarded = b",".join(value for name, value in exchange.raw_headers if name.lower() == b"x-forwarded-for")
    for entry in reversed(forwarded.decode("latin-1").split(",")):
        if address not in proxies:
            break
        try:
            address = canonical_address(_without_port(entry.strip()[:100]))
        except ValueError:
            break
    return address


def _without_port(entry: str) -> str:
    if entry.startswith("["):
        return entry[1:].partition("]")[0]
    return entry.partition(":")[0] if entry.count(":") == 1 else entry
