"""Sends a reply in one write.

Through ASGI, uvicorn writes the head and then the body, and checks each header again. That is a fifth of a read's cost.
"""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

import msgspec
from starlette.types import Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from rbs_core.model.errors import Refusal
from rbs_core.model.request import new_request_id
from rbs_core.web.protocol.requests import Cycle


def cycle_of(send: Send) -> Cycle:
    """The state of one request. `send` is the one that the server gave the application."""
    cycle: Cycle = send.__self__  # type: ignore[attr-defined]
    return cycle


def header_lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """Headers as they are sent. None may hold a line break."""
    return b"".join([b"%s: %s\r\n" % header for header in headers])


async def send_whole(send: Send, status: int, lines: bytes, body: bytes) -> None:
    """Sends the status, the `header_lines` and the body."""
    cycle = cycle_of(send)
    if cycle.flow.write_paused and not cycle.disconnected:
        await cycle.flow.drain()
    if cycle.disconnected or cycle.transport.is_closing():
        cycle.disconnected = True
        return
    for header in cycle.default_headers:
        lines += b"%s: %s\r\n" % header
    if not cycle.keep_alive:
        lines += b"connection: close\r\n"
    head = b"%s%scontent-length: %d\r\n\r\n" % (STATUS_LINE[status], lines, len(body))
    cycle.response_started = cycle.response_complete = True
    cycle.waiting_for_100_continue = False
    cycle.transport.write(head if cycle.scope["method"] == "HEAD" else head + body)
    cycle.wake()
    if not cycle.keep_alive:
        cycle.transport.close()
    cycle.on_response()


def refusal_body(refusal: Refusal, request_id: str) -> dict[str, Any]:
    """The JSON body of every HTTP error."""
    return {
        "message": str(refusal),
        "errorCode": refusal.code,
        "httpStatusCode": refusal.status,
        "requestId": request_id,
        **({"retryable": False} if refusal.is_lasting else {}),
    }


def bare_refusal(refusal: Refusal, *, keep_alive: bool) -> bytes:
    """A whole HTTP response, for a request that never reaches a route."""
    request_id = new_request_id()
    body = msgspec.json.encode(refusal_body(refusal, request_id))
    head = (
        f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}\r\n"
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\nx-request-id: {request_id}\r\n"
        f"access-control-allow-origin: *\r\nconnection: {'keep-alive' if keep_alive else 'close'}\r\n\r\n"
    )
    return head.encode() + body
