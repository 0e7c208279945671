"""The bytes of HTTP responses."""

import time
from collections.abc import Iterable
from email.utils import formatdate
from functools import lru_cache
from http.client import responses
from typing import Any

import msgspec

from rbs_core.model.errors import Refusal
from rbs_core.model.request import new_request_id

CLOSE_LINE = b"connection: close\r\n"


@lru_cache(maxsize=16)
def first_lines(status: int, seconds: float) -> bytes:
    """The status line, and the Date header for these whole seconds since the epoch."""
    return f"HTTP/1.1 {status} {responses.get(status, '')}\r\ndate: {formatdate(seconds, usegmt=True)}\r\n".encode()


def header_lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """Headers as they are sent. Raises ValueError for a line break, which would let a value pass for more headers."""
    lines = [b"%s: %s\r\n" % header for header in headers]
    text = b"".join(lines)
    if not text.count(b"\r") == text.count(b"\n") == len(lines):
        raise ValueError("a header holds a line break")
    return text


def refusal_body(refusal: Refusal, request_id: str) -> dict[str, Any]:
    """The JSON body of every HTTP error."""
    return {
        "message": str(refusal),
        "errorCode": refusal.code,
        "httpStatusCode": refusal.status,
        "requestId": request_id,
        **({"retryable": False} if refusal.is_lasting else {}),
    }


def bare_refusal(refusal: Refusal, request_id: str = "", *, keep_alive: bool) -> bytes:
    """A whole HTTP response, for a request that no route answers."""
    request_id = request_id or new_request_id()
    body = msgspec.json.encode(refusal_body(refusal, request_id))
    head = (
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\nx-request-id: {request_id}\r\n"
        f"access-control-allow-origin: *\r\nconnection: {'keep-alive' if keep_alive else 'close'}\r\n\r\n"
    )
    return first_lines(refusal.status, time.time() // 1) + head.encode() + body
