"""Reads a request's whole body, up to a limit."""

import mmap

from rbs_core.gateway.routes import Receive
from rbs_core.model.errors import BadRequest, TooLarge

_MAX_HEAP_BYTES = 128 << 10


async def read_whole(receive: Receive, max_bytes: int, too_large: str) -> bytes:
    """The body. `too_large` is the message that refuses one of more than `max_bytes`."""
    parts, size, has_more = [], 0, True
    while has_more and size <= _MAX_HEAP_BYTES:
        part, has_more = await _next_part(receive, max_bytes - size, too_large)
        parts.append(part)
        size += len(part)
    if not has_more:
        return b"".join(parts)
    # The system gets mapped memory back at once. The heap would stay as large as a flood of stalled bodies made it.
    with mmap.mmap(-1, max_bytes) as body:
        body.write(b"".join(parts))
        parts.clear()
        while has_more:
            del part  # Or it would be held twice during the wait.
            part, has_more = await _next_part(receive, max_bytes - body.tell(), too_large)
            body.write(part)
        return body[: body.tell()]


async def _next_part(receive: Receive, room: int, too_large: str) -> tuple[bytes, bool]:
    message = await receive()
    if message["type"] == "http.disconnect":
        raise BadRequest("the connection ended before the body did")
    if len(message["body"]) > room:
        raise TooLarge(too_large)
    return message["body"], message["more_body"]
