"""Reads a request: its token, headers and payload in each form that RBS's SDKs send, and where it comes from."""

import base64
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from rbs_core.gateway.bodies import read_whole
from rbs_core.model.addresses import is_within, parse_address
from rbs_core.model.errors import BadRequest, TooLarge
from rbs_core.model.jsontext import parse_json
from rbs_core.model.request import Request, new_request_id
from rbs_core.model.settings import Network

MAX_BODY_BYTES = 6 << 20

Query = Mapping[str, str]

_TOO_LARGE = f"the body is larger than 6 MiB ({MAX_BODY_BYTES} bytes)"
# A + that was not escaped arrives as a space.
_TO_PLAIN_BASE64 = str.maketrans("-_ ", "+/+", "\r\n=")
_TUNNELLED = re.compile(r"x-(?!forwarded-).*|accept-language|idempotency-key|prefer|traceparent")


def read_query(scope: Scope) -> Query:
    """The query's parameters. Of those with one name, the last counts."""
    query = scope["query_string"]
    return dict(parse_qsl(query.decode(errors="replace"), keep_blank_values=True)) if query else {}


def read_headers(scope: Scope) -> dict[str, str]:
    """The HTTP headers, by their names in lower case."""
    return {name.decode(): value.decode("utf-8", "replace") for name, value in scope["headers"]}


def token_in(headers: Mapping[str, str]) -> str:
    """The token that the headers carry, or "" if they have none."""
    return headers.get("x-rbs-token") or _bearer(headers.get("authorization", ""))


def read_request(scope: Scope, query: Query, trusted_proxies: Sequence[Network], received_at: int) -> Request:
    """All that any route reads from a request before its body. It refuses nothing."""
    headers = read_headers(scope)
    request = Request(new_request_id(), received_at, _source_address(scope, trusted_proxies), headers=headers)
    request.token = query.get("auth") or token_in(headers)
    if query:
        tunnelled = _tunnelled_headers(query.get("headers", ""))
        request.token = request.token or tunnelled.get("x-rbs-token", "")
        request.headers = tunnelled | headers
        request.target_service_id = query.get("targetServiceId", "")
        request.related_user_id = query.get("relatedUserId", "")
        request.culture = query.get("culture", "")
        request.delay = query.get("delayInMilliseconds", "")
        request.platform = query.get("platform", "")
    return request


async def read_body(request: Request, receive: Receive) -> bytes:
    """The whole body, which is refused if it is larger than MAX_BODY_BYTES."""
    declared = request.headers.get("content-length", "0")
    if len(declared) > 6 and float(declared) > MAX_BODY_BYTES:
        raise TooLarge(_TOO_LARGE)
    return await read_whole(receive, MAX_BODY_BYTES, _TOO_LARGE)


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


def _source_address(scope: Scope, trusted_proxies: Sequence[Network]) -> str:
    """Each trusted proxy vouches for the entry to its left in X-Forwarded-For. Anyone may have written the rest."""
    address = _canonical(scope["client"][0]) if scope["client"] else "0.0.0.0"
    if not trusted_proxies:
        return address
    forwarded = b",".join(value for name, value in scope["headers"] if name == b"x-forwarded-for")
    for entry in reversed(forwarded.decode("latin-1").split(",")):
        if not is_within(address, trusted_proxies):
            break
        try:
            address = _canonical(_without_port(entry.strip()[:100]))
        except ValueError:
            break
    return address


@lru_cache(maxsize=4096)
def _canonical(address: str) -> str:
    return str(parse_address(address))


def _without_port(entry: str) -> str:
    if entry.startswith("["):
        return entry[1:].partition("]")[0]
    return entry.partition(":")[0] if entry.count(":") == 1 else entry
